//! Snapshots that leave out what has not changed since the last one.
//!
//! A snapshot spells out every value of a graph, which takes a hundred times as long as comparing
//! the objects' bytes with a copy. So where objects point to each other through plain fields, as the
//! nodes of a tree or a list do, only those that have changed or moved are spelled out again.
//!
//! Invariant: each entry is one that a whole snapshot has, and each that is left out has the value
//! that was last given for its path.

// Reads live objects at their raw addresses.
#[allow(unsafe_code)]
mod live;
mod plan;
mod walk;

use crate::Entry;
use crate::handles::snapshot;
use crate::shape::Shape;
use live::Reader;
use metart::managed::Permit;
use metart::{Ref, Result};
use walk::{Objects, Walk};

/// After each try that fails, twice as many snapshots are whole, up to so many.
const MAX_PAUSE: u32 = 64;

/// A graph with fewer entries is not worth a copy.
const LEAST_ENTRIES: usize = 64;

type Named<'a> = (&'a str, Ref<'a>);

/// Remembers a graph from one snapshot to the next.
#[derive(Default)]
pub struct Watcher {
    objects: Objects,
    is_large: bool,
    pause: u32,
    /// How much of the pause is left.
    waiting: u32,
}

impl Watcher {
    /// Like [`crate::snapshot`], less some entries that are as they last were. Nothing is left out
    /// under a root for which `is_new` holds.
    pub fn snapshot(
        &mut self,
        permit: Permit,
        roots: &[Named],
        names: &[Named],
        is_new: impl Fn(&str) -> bool,
    ) -> Result<Vec<Entry>> {
        if self.is_large && self.waiting == 0 {
            if let Some(entries) = self.changes(permit, roots, names, &is_new) {
                self.pause = 0;
                return entries;
            }
            let pause = (2 * self.pause + 1).min(MAX_PAUSE);
            *self = Watcher { pause, waiting: pause, ..Watcher::default() };
        }
        self.waiting = self.waiting.saturating_sub(1);
        snapshot(permit, roots, names).inspect(|it| self.is_large = it.len() >= LEAST_ENTRIES)
    }

    fn changes(
        &mut self,
        permit: Permit,
        roots: &[Named],
        names: &[Named],
        is_new: &dyn Fn(&str) -> bool,
    ) -> Option<Result<Vec<Entry>>> {
        // No watched object can lie in one that has no pointers, nor lead to it.
        let has_links = |it: &Named| {
            let shape = Shape::of(it.1.ty());
            shape.closure().has_links || shape.is_polymorphic()
        };
        let (linked, lone): (Vec<_>, Vec<_>) = roots.iter().copied().partition(has_links);
        let linked_names: Vec<_> = names.iter().copied().filter(has_links).collect();
        // A statement on other objects leaves the watched ones as they were last listed.
        let entries = match linked.is_empty() {
            true => Vec::new(),
            false => {
                Walk::run(&mut self.objects, Reader::new(permit), &linked, &linked_names, is_new)?
            }
        };
        Some(snapshot(permit, &lone, &[]).map(|lone| [lone, entries].concat()))
    }
}
