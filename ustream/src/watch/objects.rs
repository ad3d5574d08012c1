//! The objects that are watched, with what the last pass found of each.

use super::plan::{ObjectRole, WatchPlan};
use crate::inspect::labels::Label;
use foldhash::HashMap;
use metart::layout::Layout;
use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::rc::Rc;

/// What a pointer or a container leads to.
#[derive(Default)]
pub enum Edge {
    #[default]
    Null,
    Object(usize),
    Elements(Vec<usize>),
    /// An array that is long enough to be listed as digests.
    Folded,
}

/// The edge by which a pass first came to an object.
#[derive(Clone, Copy, PartialEq)]
pub struct Via {
    pub object: usize,
    /// An index into that object's edges.
    pub edge: usize,
    /// For an element that goes by its position.
    pub position: usize,
}

pub struct Object {
    pub address: *mut u8,
    pub plan: Rc<WatchPlan>,
    /// Of its own bytes, and then those of its strings.
    pub copy: Vec<u8>,
    /// One for each of its plan's `edges`.
    pub edges: Vec<Edge>,
    /// A root has none.
    pub via: Option<Via>,
    pub label: Label,
    pub is_public: bool,
    /// The last pass that reached it.
    pub pass: u64,
    /// Its path is new in that pass.
    pub is_moved: bool,
    /// Another object has been found at its address.
    pub is_replaced: bool,
}

#[derive(Default)]
pub struct Objects {
    all: Vec<Object>,
    vacant: Vec<usize>,
    by_address: BTreeMap<usize, usize>,
    /// By a layout's index.
    plans: HashMap<(usize, ObjectRole), Option<Rc<WatchPlan>>>,
    /// Counts up from 1.
    pub pass: u64,
    /// In this pass.
    added: Vec<usize>,
    replaced: Vec<usize>,
}

impl Index<usize> for Objects {
    type Output = Object;

    fn index(&self, index: usize) -> &Object {
        &self.all[index]
    }
}

impl IndexMut<usize> for Objects {
    fn index_mut(&mut self, index: usize) -> &mut Object {
        &mut self.all[index]
    }
}

impl Objects {
    pub fn count(&self) -> usize {
        self.by_address.len()
    }

    pub fn has(&self, address: usize) -> bool {
        self.by_address.contains_key(&address)
    }

    /// The index of the object at `address`, which is added if it is new.
    pub fn find(
        &mut self,
        layout: &'static Layout,
        role: ObjectRole,
        address: *mut u8,
    ) -> Option<usize> {
        if let Some(&index) = self.by_address.get(&address.addr()) {
            let known = &mut self.all[index];
            if known.plan.layout == layout && known.plan.role == role {
                return Some(index);
            }
            (known.pass != self.pass).then_some(())?;
            known.is_replaced = true;
            self.replaced.push(index);
        }
        let plan = self.plans.entry((layout.index, role));
        let plan = plan.or_insert_with(|| WatchPlan::of(layout, role).map(Rc::new)).clone()?;
        let object = Object {
            address,
            copy: Vec::new(),
            edges: plan.edges.iter().map(|_| Edge::Null).collect(),
            plan,
            via: None,
            label: Label::named(""),
            is_public: true,
            pass: 0,
            is_moved: true,
            is_replaced: false,
        };
        let index = self.vacant.pop().unwrap_or(self.all.len());
        match self.all.get_mut(index) {
            Some(vacant) => *vacant = object,
            None => self.all.push(object),
        }
        self.by_address.insert(address.addr(), index);
        self.added.push(index);
        Some(index)
    }

    /// Ends a pass that has reached this many objects, and forgets the others. Returns whether none
    /// lies in another, where its path would be that of a field.
    pub fn end_pass(&mut self, reached: usize) -> bool {
        let Objects { all, vacant, by_address, pass, added, replaced, .. } = self;
        vacant.append(replaced);
        if reached < by_address.len() {
            by_address.retain(|_, &mut index| {
                vacant.extend((all[index].pass != *pass).then_some(index));
                all[index].pass == *pass
            });
        }
        let end = |index: usize| all[index].address.addr() + all[index].plan.layout.size;
        added.drain(..).all(|index| {
            let start = all[index].address.addr();
            by_address.range(..start).next_back().is_none_or(|(_, &before)| end(before) <= start)
                && by_address.range(start + 1..).next().is_none_or(|(&next, _)| end(index) <= next)
        })
    }
}
