//! Snapshots that leave out what has not changed since the last one.
//!
//! Formatting a value takes many times as long as comparing its bytes with a copy. So where a graph is
//! made of fields, pointers and ordered containers, only the objects that have changed, or whose path
//! has, are listed again. Any other graph gets a full snapshot each time.
//!
//! Invariant: each value is one that a full snapshot has, and each that is left out is the one that was
//! last given for its path. So `walk` must name objects exactly as `inspect::paths` does.

mod listing;
// Reads live objects at their raw addresses.
#[allow(unsafe_code)]
mod live;
mod objects;
mod plan;
mod walk;

use crate::PathValue;
use crate::handles::snapshot;
use live::LiveReader;
use metart::layout::Layout;
use metart::managed::Permit;
use metart::{Ref, Result};
use objects::Objects;
use walk::{Named, Walk};

/// A graph with fewer values is not worth a copy.
const MIN_VALUES: usize = 64;

/// After each pass that gives up, twice as many snapshots are full ones, up to this many.
const MAX_PAUSE: u32 = 64;

/// Remembers a graph from one snapshot to the next.
#[derive(Default)]
pub struct Watcher {
    objects: Objects,
    /// How many values the last full snapshot had.
    full_len: usize,
    pause: u32,
    /// How much of the pause is left.
    waiting: u32,
}

impl Watcher {
    /// Like [`crate::snapshot`], less some values that are as they last were. Nothing is left out
    /// under a root for which `is_new` holds.
    pub fn snapshot(
        &mut self,
        permit: Permit,
        roots: &[Named],
        names: &[Named],
        is_new: impl Fn(&str) -> bool,
    ) -> Result<Vec<PathValue>> {
        if self.full_len >= MIN_VALUES && self.waiting == 0 {
            // Small roots get a snapshot of their own, so that a statement on one keeps the watched graph.
            let (small, large): (Vec<_>, Vec<_>) = roots.iter().partition(|it| is_small(it.1));
            let names: Vec<_> = names.iter().copied().filter(|it| may_hold_objects(it.1)).collect();
            match self.changes(permit, &large, &names, &is_new) {
                Some(entries) => return Ok([snapshot(permit, &small, &[])?, entries].concat()),
                None => self.pause(),
            }
        }
        self.waiting = self.waiting.saturating_sub(1);
        snapshot(permit, roots, names).inspect(|it| self.full_len = it.len())
    }

    fn pause(&mut self) {
        let pause = (2 * self.pause + 1).min(MAX_PAUSE);
        *self = Watcher { pause, waiting: pause, ..Watcher::default() };
    }

    fn changes(
        &mut self,
        permit: Permit,
        roots: &[Named],
        names: &[Named],
        is_new: &dyn Fn(&str) -> bool,
    ) -> Option<Vec<PathValue>> {
        if roots.is_empty() {
            return Some(Vec::new());
        }
        let walk = Walk::run(&mut self.objects, LiveReader::new(permit), roots, names, is_new)?;
        // Where much changes, a full snapshot is quicker.
        let is_much = walk.stale.len() > MIN_VALUES.max(walk.objects.count() / 4);
        match (walk.objects.pass, is_much) {
            (1, _) => {}
            (_, true) => return None,
            (_, false) => self.pause /= 2,
        }
        walk.values(roots)
    }
}

/// Whether the target of a watched pointer could be it, or lie in it.
fn may_hold_objects(object: Ref) -> bool {
    let layout = Layout::of(object.ty());
    layout.reachable().has_pointers || layout.is_polymorphic()
}

fn is_small(object: Ref) -> bool {
    let layout = Layout::of(object.ty());
    !may_hold_objects(object)
        && (layout.is_plain() || matches!(layout.kind(), metart::layout::LayoutKind::Text { .. }))
}
