//! One pass over the watched objects, breadth first, so that each gets the path that an outline gives it.

use super::Named;
use super::live::{Contents, Reader};
use super::plan::Plan;
use crate::inspect::names::{Label, Names};
use crate::inspect::{Entry, Leaf};
use crate::shape::Shape;
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::rc::Rc;

struct Object {
    address: *mut u8,
    plan: Rc<Plan>,
    contents: Contents,
    /// The object that each of the plan's pointers leads to.
    targets: Vec<Option<usize>>,
    /// The object and the pointer that first lead to it. A root has none.
    via: Option<(usize, usize)>,
    label: Label,
    is_public: bool,
    /// The last pass that reached it.
    pass: u64,
    /// It has come by its path in that pass.
    is_moved: bool,
}

/// The objects that the last pass reached.
#[derive(Default)]
pub struct Objects {
    all: Vec<Object>,
    vacant: Vec<usize>,
    by_address: BTreeMap<usize, usize>,
    /// By the shape's index.
    plans: HashMap<usize, Option<Rc<Plan>>>,
    pass: u64,
}

/// What a pass lists, in order.
enum Listed {
    Entry(Entry),
    /// An object and a slot, with the slot's path.
    Value(usize, usize, String),
}

pub struct Walk<'w> {
    objects: &'w mut Objects,
    reader: Reader,
    /// By an object's address. Of two names for one object, the first counts.
    names: HashMap<usize, &'w str>,
    queue: Vec<usize>,
    created: Vec<usize>,
    numbered: usize,
    listed: Vec<Listed>,
}

fn entry(path: String, text: String, is_public: bool) -> Listed {
    Listed::Entry(Entry { path, value: Leaf::Value(text), is_public })
}

impl<'w> Walk<'w> {
    /// The entries of all that has changed or moved, or `None` if only a whole snapshot can tell.
    /// After that, `objects` is of no use. All the roots and names have pointers.
    pub fn run(
        objects: &'w mut Objects,
        reader: Reader,
        roots: &[Named],
        names: &[Named<'w>],
        is_new: &dyn Fn(&str) -> bool,
    ) -> Option<Vec<Entry>> {
        objects.pass += 1;
        let names = names.iter().rev().map(|&(name, it)| (it.address().addr(), name)).collect();
        let queue = Vec::with_capacity(objects.by_address.len());
        let (created, listed) = Default::default();
        let mut walk = Walk { objects, reader, names, queue, created, numbered: 0, listed };
        roots.iter().try_for_each(|&root| walk.root(root, is_new(root.0)))?;
        let mut next = 0;
        while let Some(&index) = walk.queue.get(next) {
            walk.visit(index)?;
            next += 1;
        }
        walk.forget_unreached();
        // An object that was not reached might hold one that was.
        let is_reached = |address| walk.objects.by_address.contains_key(address);
        (walk.names.keys().all(is_reached) && walk.are_apart()).then(|| walk.entries())?
    }

    /// The index of the object at `address`, which is added if it is new.
    fn find(&mut self, shape: &'static Shape, address: *mut u8) -> Option<usize> {
        let Objects { all, vacant, by_address, plans, .. } = &mut *self.objects;
        if let Some(&index) = by_address.get(&address.addr()) {
            return (all[index].plan.shape == shape).then_some(index);
        }
        let plan =
            plans.entry(shape.index).or_insert_with(|| Plan::of(shape).map(Rc::new)).clone()?;
        let (contents, targets, label) = (Contents::default(), Vec::new(), Label::given(""));
        let object = Object {
            address,
            plan,
            contents,
            targets,
            via: None,
            label,
            is_public: true,
            pass: 0,
            is_moved: true,
        };
        let index = vacant.pop().unwrap_or(all.len());
        match all.get_mut(index) {
            Some(place) => *place = object,
            None => all.push(object),
        }
        by_address.insert(address.addr(), index);
        self.created.push(index);
        Some(index)
    }

    fn root(&mut self, (name, root): Named, is_new: bool) -> Option<()> {
        let shape = self.reader.class_at(Shape::of(root.ty()), root.address())?;
        let index = self.find(shape, root.address())?;
        let object = &mut self.objects.all[index];
        let text = if object.pass == self.objects.pass {
            Names::reference(object.label.text())
        } else {
            object.is_moved = is_new || object.via.is_some() || object.label.text() != name;
            (object.via, object.label, object.is_public) = (None, Label::given(name), true);
            object.pass = self.objects.pass;
            self.queue.push(index);
            shape.ty.name().to_owned()
        };
        self.listed.push(entry(name.to_owned(), text, true));
        Some(())
    }

    #[inline]
    fn visit(&mut self, index: usize) -> Option<()> {
        let object = &mut self.objects.all[index];
        let has_changed = self.reader.update(&object.plan, object.address, &mut object.contents)?;
        let mut is_listed = has_changed || object.is_moved || object.contents.is_partial;
        if has_changed {
            self.find_targets(index)?;
        }
        for pointer in 0..self.objects.all[index].targets.len() {
            if let Some(target) = self.objects.all[index].targets[pointer] {
                self.reach(target, (index, pointer));
                is_listed |= self.objects.all[target].is_moved;
            }
        }
        if is_listed {
            self.list(index);
        }
        Some(())
    }

    #[cold]
    fn find_targets(&mut self, index: usize) -> Option<()> {
        let Object { address, plan, .. } = &self.objects.all[index];
        let (address, plan) = (*address, plan.clone());
        // Its memory may have been freed, or have gone to an object of another class.
        (self.reader.class_at(plan.shape, address)? == plan.shape).then_some(())?;
        let mut targets = Vec::with_capacity(plan.pointers.len());
        for slot in plan.pointers.iter().map(|&at| &plan.slots[at]) {
            let pointer = slot.pointer?;
            targets.push(match self.reader.pointer(slot, pointer, address)? {
                null if null.is_null() => None,
                target => {
                    let shape = self.reader.target(pointer, target)?;
                    Some(self.find(shape, target)?)
                }
            });
        }
        self.objects.all[index].targets = targets;
        Some(())
    }

    /// Gives an object its path, if this is the first pointer to it.
    #[inline]
    fn reach(&mut self, index: usize, via: (usize, usize)) {
        let Objects { all, pass, .. } = &mut *self.objects;
        if all[index].pass == *pass {
            return;
        }
        all[index].pass = *pass;
        self.queue.push(index);
        let name = self.names.get(&all[index].address.addr()).copied();
        let is_moved = all[via.0].is_moved || all[index].via != Some(via);
        all[index].is_moved = is_moved;
        if is_moved || name.is_some() || !all[index].label.is_path() {
            self.relabel(index, via, name);
        }
    }

    #[cold]
    fn relabel(&mut self, index: usize, via: (usize, usize), name: Option<&str>) {
        let from = &self.objects.all[via.0];
        let slot = &from.plan.slots[from.plan.pointers[via.1]];
        let is_public = from.is_public && slot.is_public;
        let label = name.map(Label::given).unwrap_or_else(|| {
            let path = format!("{}{}", from.label.text(), slot.segment);
            Label::shortened(Some(&from.label), &path, &mut self.numbered)
        });
        let object = &mut self.objects.all[index];
        // A number stands for other objects under other roots.
        object.is_moved |= name.is_none() || label.text() != object.label.text();
        (object.via, object.label, object.is_public) = (Some(via), label, is_public);
    }

    #[cold]
    fn list(&mut self, index: usize) {
        let object = &self.objects.all[index];
        let mut targets = object.targets.iter().zip(0..);
        for (at, slot) in object.plan.slots.iter().enumerate() {
            let path = format!("{}{}", object.label.text(), slot.segment);
            let is_public = object.is_public && slot.is_public;
            let Some((target, pointer)) = slot.pointer.and_then(|_| targets.next()) else {
                self.listed.push(Listed::Value(index, at, path));
                continue;
            };
            let Some(target) = target.map(|it| &self.objects.all[it]) else {
                self.listed.push(entry(path, "nullptr".to_owned(), is_public));
                continue;
            };
            let (label, class) = (target.label.text(), target.plan.shape.ty.name().to_owned());
            let is_first = target.via == Some((index, pointer));
            if is_first && !self.names.contains_key(&target.address.addr()) {
                self.listed.push(entry(path, class, is_public));
                continue;
            }
            self.listed.extend(is_first.then(|| entry(label.to_owned(), class, is_public)));
            self.listed.push(entry(path, Names::reference(label), is_public));
        }
    }

    fn forget_unreached(&mut self) {
        let Objects { all, vacant, by_address, pass, .. } = &mut *self.objects;
        if self.queue.len() < by_address.len() {
            by_address.retain(|_, &mut index| {
                vacant.extend((all[index].pass != *pass).then_some(index));
                all[index].pass == *pass
            });
        }
    }

    /// Whether no new object lies in another, where its path would be that of a field.
    fn are_apart(&self) -> bool {
        let Objects { all, by_address, .. } = &*self.objects;
        let end = |index: usize| all[index].address.addr() + all[index].plan.shape.size;
        self.created.iter().all(|&index| {
            let start = all[index].address.addr();
            by_address.range(..start).next_back().is_none_or(|(_, &before)| end(before) <= start)
                && by_address.range(start + 1..end(index)).next().is_none()
        })
    }

    /// Has a snapshot take the values, and puts those in their places.
    fn entries(self) -> Option<Vec<Entry>> {
        let slot = |object: usize, at: usize| {
            let object = &self.objects.all[object];
            (object, &object.plan.slots[at])
        };
        // Each goes by its position in the list, which cannot be taken for a part of a path.
        let positions: Vec<_> = (0..self.listed.len()).map(|at| format!("{at}:")).collect();
        let values =
            self.listed.iter().zip(&positions).filter_map(|(listed, name)| match *listed {
                Listed::Value(object, at, _) => {
                    Some((&**name, slot(object, at).1, slot(object, at).0.address))
                }
                Listed::Entry(_) => None,
            });
        let mut placed = Vec::new();
        for Entry { path, value, is_public } in
            self.reader.values(&values.collect::<Vec<_>>()).ok()?
        {
            let (position, rest) =
                path.split_once(':').filter(|_| !matches!(value, Leaf::Unknown(_)))?;
            let position: usize = position.parse().ok()?;
            let Listed::Value(object, at, path) = self.listed.get(position)? else { return None };
            let (object, slot) = slot(*object, *at);
            let is_public = is_public && object.is_public && slot.is_public;
            placed.push((position, Entry { path: format!("{path}{rest}"), value, is_public }));
        }
        placed.extend(self.listed.into_iter().enumerate().filter_map(|(position, it)| match it {
            Listed::Entry(entry) => Some((position, entry)),
            Listed::Value(..) => None,
        }));
        placed.sort_by_key(|it| it.0);
        Some(placed.into_iter().map(|it| it.1).collect())
    }
}
