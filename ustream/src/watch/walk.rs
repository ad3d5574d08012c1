//! One pass over the watched objects, in the order of `inspect::paths`, so that each gets the same path.

use super::live::LiveReader;
use super::objects::{Edge, Objects, Via};
use super::plan::{FieldKind, ObjectRole};
use crate::inspect::labels::Label;
use crate::inspect::paths::BLOCK_LEN;
use foldhash::HashMap;
use metart::layout::{Collection, Layout};

/// A stream holds a container that lies much deeper as an entry of its own.
const MAX_DEPTH: usize = 6;

/// An object, with the name of its variable.
pub type Named<'a> = (&'a str, metart::Ref<'a>);

/// Each method gives `None` where only a full snapshot can tell. The objects are then of no use.
pub struct Walk<'w> {
    pub objects: &'w mut Objects,
    pub reader: LiveReader,
    /// By an object's address.
    pub names: HashMap<usize, &'w str>,
    /// The object of each root.
    pub roots: Vec<usize>,
    /// The objects that have changed or moved, or lead to one that has moved.
    pub stale: Vec<usize>,
    queue: Vec<usize>,
    reached: usize,
    numbered: usize,
}

impl<'w> Walk<'w> {
    pub fn run(
        objects: &'w mut Objects,
        reader: LiveReader,
        roots: &[Named],
        names: &[Named<'w>],
        is_new: &dyn Fn(&str) -> bool,
    ) -> Option<Walk<'w>> {
        objects.pass += 1;
        // Of two names for one object, the first counts.
        let names = names.iter().rev().map(|&(name, it)| (it.address().addr(), name)).collect();
        let (queue, (found, stale)) = (Vec::with_capacity(objects.count()), Default::default());
        let mut walk =
            Walk { objects, reader, names, roots: found, stale, queue, reached: 0, numbered: 0 };
        roots.iter().try_for_each(|&root| walk.root(root, is_new(root.0)))?;
        let mut next = 0;
        while let Some(&entry) = walk.queue.get(next) {
            walk.visit(entry, entry, 0)?;
            next += 1;
        }
        // A named object that was not reached might hold one that was.
        (walk.objects.end_pass(walk.reached) && walk.names.keys().all(|&it| walk.objects.has(it)))
            .then_some(walk)
    }

    fn root(&mut self, (name, root): Named, is_new: bool) -> Option<()> {
        let layout = self.reader.class_at(Layout::of(root.ty()), root.address())?;
        let (index, pass) =
            (self.objects.find(layout, ObjectRole::Entry, root.address())?, self.objects.pass);
        let object = &mut self.objects[index];
        if std::mem::replace(&mut object.pass, pass) != pass {
            object.is_moved = is_new || object.via.is_some() || object.label.text() != name;
            (object.via, object.label, object.is_public) = (None, Label::named(name), true);
            self.queue.push(index);
        }
        self.roots.push(index);
        Some(())
    }

    /// The object is `entry`, or an element that lies `depth` containers deep in that.
    #[inline]
    fn visit(&mut self, index: usize, entry: usize, depth: usize) -> Option<()> {
        self.reached += 1;
        let object = &mut self.objects[index];
        let has_changed = self.reader.update(&object.plan, object.address, &mut object.copy)?;
        let mut is_stale = has_changed || object.is_moved || object.plan.is_partial;
        if depth > 0 && (object.is_moved || has_changed && object.plan.key.is_some()) {
            self.label_element(index)?;
        }
        if has_changed {
            self.follow_pointers(index)?;
        }
        let before_elements = self.stale.len();
        for edge in 0..self.objects[index].edges.len() {
            let (object, via) = (&self.objects[index], Via { object: index, edge, position: 0 });
            is_stale |=
                match (&object.edges[edge], object.plan.fields[object.plan.edges[edge]].kind) {
                    (_, FieldKind::Elements(it, role)) => {
                        self.visit_elements(it, role, via, entry, depth + 1)?
                    }
                    (&Edge::Object(target), _) => self.reach(target, via, entry)?,
                    _ => false,
                };
        }
        if is_stale {
            self.stale.insert(before_elements, index);
        }
        Some(())
    }

    #[cold]
    fn follow_pointers(&mut self, index: usize) -> Option<()> {
        let (address, plan) = (self.objects[index].address, self.objects[index].plan.clone());
        // Its memory may have been freed, or have gone to an object of another class.
        if plan.role == ObjectRole::Entry
            && self.reader.class_at(plan.layout, address)? != plan.layout
        {
            return None;
        }
        for (edge, field) in plan.edges.iter().map(|&at| &plan.fields[at]).enumerate() {
            let FieldKind::Pointer(pointer) = field.kind else { continue };
            self.objects[index].edges[edge] =
                match self.reader.target(pointer, address.wrapping_add(field.offset))? {
                    Some((layout, target)) => {
                        Edge::Object(self.objects.find(layout, ObjectRole::Entry, target)?)
                    }
                    None => Edge::Null,
                };
        }
        Some(())
    }

    /// Records the edge to an object, and returns whether this is the first in this pass.
    #[inline]
    fn arrive(&mut self, index: usize, via: Via) -> Option<bool> {
        let (pass, is_parent_moved) = (self.objects.pass, self.objects[via.object].is_moved);
        let object = Some(&mut self.objects[index]).filter(|it| !it.is_replaced)?;
        let is_first = std::mem::replace(&mut object.pass, pass) != pass;
        if is_first {
            object.is_moved = object.via.replace(via) != Some(via) || is_parent_moved;
        }
        Some(is_first)
    }

    /// Comes to the target of a pointer in `entry`, and returns whether it has moved.
    #[inline]
    fn reach(&mut self, index: usize, via: Via, entry: usize) -> Option<bool> {
        if self.arrive(index, via)? {
            self.queue.push(index);
            let object = &self.objects[index];
            let name = self.names.get(&object.address.addr()).copied();
            if object.is_moved || name.is_some() || !object.label.is_path() {
                self.label_target(index, via, entry, name);
            }
        }
        Some(self.objects[index].is_moved)
    }

    /// The path of an edge, and whether it is public.
    fn path(&self, via: Via) -> (String, bool) {
        let parent = &self.objects[via.object];
        let field = &parent.plan.fields[parent.plan.edges[via.edge]];
        (format!("{}{}", parent.label.text(), field.segment), parent.is_public && field.is_public)
    }

    #[cold]
    fn label_target(&mut self, index: usize, via: Via, entry: usize, name: Option<&str>) {
        let (path, is_public) = self.path(via);
        let outer = Some(&self.objects[entry].label);
        let label =
            name.map_or_else(|| Label::shortened(outer, &path, &mut self.numbered), Label::named);
        let object = &mut self.objects[index];
        // A label that is a number stands for other objects under other roots, so it is always new.
        object.is_moved |= name.is_none() || label.text() != object.label.text();
        (object.label, object.is_public) = (label, is_public);
    }

    #[cold]
    fn label_element(&mut self, index: usize) -> Option<()> {
        let object = &self.objects[index];
        let via = object.via?;
        let key = match &object.plan.key {
            Some(key) => self
                .reader
                .values(&[(String::new(), key, object.address)])?
                .pop()?
                .value
                .to_string(),
            None => via.position.to_string(),
        };
        // A snapshot gives a long text as a digest, but writes a key in full.
        (key.starts_with('"') || !key.contains("digest")).then_some(())?;
        let (path, is_public) = self.path(via);
        let (object, label) = (&mut self.objects[index], Label::named(&format!("{path}[{key}]")));
        object.is_moved |= label.text() != object.label.text();
        (object.label, object.is_public) = (label, is_public);
        Some(())
    }

    /// Returns whether the container's own values are stale.
    fn visit_elements(
        &mut self,
        it: &'static Collection,
        role: ObjectRole,
        via: Via,
        entry: usize,
        depth: usize,
    ) -> Option<bool> {
        let parent = Some(&mut self.objects[via.object]).filter(|_| depth <= MAX_DEPTH)?;
        let at =
            parent.address.wrapping_add(parent.plan.fields[parent.plan.edges[via.edge]].offset);
        let earlier = std::mem::replace(&mut parent.edges[via.edge], Edge::Folded);
        let most = if role == ObjectRole::Element && it.element.is_plain() {
            BLOCK_LEN
        } else {
            usize::MAX
        };
        let Some(addresses) = self.reader.elements(it, at, most)? else { return Some(true) };
        let known = if let Edge::Elements(known) = &earlier { &known[..] } else { &[] };
        let is_stale = !matches!(earlier, Edge::Elements(_)) || known.len() != addresses.len();

        let (mut known, mut elements) =
            (known.iter().copied().peekable(), Vec::with_capacity(addresses.len()));
        for (position, address) in addresses.into_iter().enumerate() {
            let index = known.next_if(|&it| self.objects[it].address == address);
            let index = index.or_else(|| self.objects.find(it.element, role, address))?;
            let position = if role == ObjectRole::Element { position } else { 0 };
            self.arrive(index, Via { position, ..via })?.then_some(())?;
            self.visit(index, entry, depth)?;
            elements.push(index);
        }
        self.objects[via.object].edges[via.edge] = Edge::Elements(elements);
        Some(is_stale)
    }
}
