//! Collects cycles that pass through both heaps, as when a listener has an attribute for its source.
//!
//! C++ keeps a front-end object alive, and that has a handle which keeps the C++ object alive. Each such
//! object starts as a *suspect*. The front end finds the handles that only suspects lead to, and those are
//! taken for dropped. A suspect that C++ can still reach is cleared, and the search is repeated.

use super::collector::collect;
use super::mark::ObjectGraph;
use super::tracked::{ALL, Content, Kept, Tracked};
use crate::{Permit, Type};
use petgraph::Direction::Incoming;
use std::rc::Rc;

/// Each search clears at least one suspect. A longer chain than this is left alone.
const MOST_SEARCHES: usize = 8;

/// A front-end object that C++ keeps alive.
pub struct Suspect {
    /// How the front end knows it. See [`super::Peer::id`].
    pub id: usize,
    /// What C++ points to.
    address: usize,
    ty: Option<Type>,
    /// How many pointers to it a scan has to find, to be sure that it has found all.
    holders: usize,
    /// Its record, if the collector may destroy it.
    owned: Option<Rc<Tracked>>,
    /// C++ has a reference to it, which the front end has counted.
    pub is_held: bool,
}

/// A handle that only suspects lead to.
pub struct Unreachable(pub(in crate::managed) Rc<Tracked>);

impl Suspect {
    /// A callable or the like, which is kept while any pointer leads to `address`. There are at least `holders`.
    pub fn behind(id: usize, address: *mut u8, holders: usize) -> Suspect {
        Suspect { id, address: address.addr(), ty: None, holders, owned: None, is_held: true }
    }

    fn of_peer(tracked: &Rc<Tracked>) -> Option<Suspect> {
        let (id, is_held) = tracked.peer().map(|it| (it.id(), it.is_parked()))?;
        let holders = match &*tracked.content.borrow() {
            Content::Share(it) => it.as_arg().use_count().map_or(1, |all| all - 1),
            _ => 1,
        };
        let owned = (!tracked.awaits_library()).then(|| tracked.clone());
        Some(Suspect { id, address: tracked.address(), ty: tracked.ty, holders, owned, is_held })
    }
}

/// Which of the suspects C++ may still use, if the discounted handles are gone.
fn are_alive(suspects: &[Suspect]) -> Vec<bool> {
    let stand_in = |it: &Suspect| {
        let record = Tracked::new(
            it.address,
            it.ty.map_or(1, Type::size),
            it.ty,
            Content::Foreign(Rc::new(Kept(()))),
        );
        record.handles.set(0);
        record
    };
    let records: Vec<_> =
        suspects.iter().map(|it| it.owned.clone().unwrap_or_else(|| stand_in(it))).collect();
    let mut objects = ALL.0.borrow().clone();
    objects.retain(|it| it.is_scanned());
    objects.iter().chain(&records).for_each(|it| it.node.set(u32::MAX));
    let mut graph = ObjectGraph::scan(objects);
    let is_marked = graph.mark();
    let is_alive = |(suspect, record): (&Suspect, &Rc<Tracked>)| {
        let node = record.node.get() as usize;
        let is_unexplained = || {
            suspect.owned.is_none() && graph.neighbours(node, Incoming).count() < suspect.holders
        };
        let is_alive = node < is_marked.len() && (is_marked[node] || is_unexplained());
        if suspect.owned.is_none() {
            record.end();
        }
        is_alive
    };
    suspects.iter().zip(&records).map(is_alive).collect()
}

/// Destroys the objects that only cycles keep alive. The suspects are `others`, and each [`super::Peer`].
///
/// `search` removes the suspects that the front end can reach. It returns the handles that only the
/// remaining ones lead to, and runs no code of the user's.
pub fn collect_cycles(
    permit: Permit,
    others: Vec<Suspect>,
    search: &mut dyn FnMut(&mut Vec<Suspect>) -> Vec<Unreachable>,
) {
    let mut suspects = others;
    suspects.extend(ALL.0.borrow().iter().filter(|it| !it.is_gone()).filter_map(Suspect::of_peer));
    for _ in 0..MOST_SEARCHES {
        let handles = if suspects.is_empty() || super::collector::is_running() {
            Vec::new()
        } else {
            search(&mut suspects)
        };
        if handles.is_empty() {
            return;
        }
        handles.iter().for_each(|it| it.0.discounted.set(it.0.discounted.get() + 1));
        let (count, mut is_alive) = (suspects.len(), are_alive(&suspects).into_iter());
        suspects.retain(|_| is_alive.next() == Some(false));
        if suspects.len() == count {
            drop(std::mem::take(&mut suspects));
            for Unreachable(record) in &handles {
                // An unreachable handle may go at any time now, and must not stand for a reachable one.
                // The others outlive their objects, and have to notice.
                if record.is_dropped() { record.mark_escaped() } else { record.discounted.set(0) }
            }
            collect(permit);
        }
        handles.iter().for_each(|it| it.0.discounted.set(0));
    }
}
