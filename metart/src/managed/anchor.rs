//! Finds a value again after its container has changed.

use super::Handle;
use super::handle::pointee_address;
use super::profile::Profile;
use super::watch::Watch;
use crate::error::error;
use crate::standard::Container;
use crate::{Arg, Error, Method, Result, Type, container};
use std::cell::Cell;
use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Containers within containers that are followed. The outer ones are then taken to stand still.
const MAX_DEPTH: usize = 200;

/// The way from a value to another that depends on it.
pub(super) enum Step {
    /// To what lies at an offset.
    Part(usize),
    /// To memory that the value may own, while the value stays at this address.
    Beyond(*mut u8),
    /// To memory that the value may own, until a handle frees it.
    Watched(Watch),
    /// To an element, with the adapter of its container if that has one.
    Index(usize, Option<Container>),
    /// To the element of a list, a set or a map that stays at its address until it is removed.
    Node(Cell<Census>),
    /// To what a `unique_ptr` owns, while it holds this address.
    Pointee(*mut u8),
    /// To what an `optional` or a `variant` holds.
    Held,
    /// To an element of a container of the library's own.
    Subscript { size: Method, subscript: Method, index: usize },
}

pub(super) struct Anchor {
    pub parent: Handle,
    step: Step,
    depth: usize,
}

/// The changes that handles have made to node containers. Types may share one.
struct Changes {
    removals: AtomicUsize,
    insertions: AtomicUsize,
}

fn changes(ty: Type) -> &'static Changes {
    static ALL: [Changes; 64] =
        [const { Changes { removals: AtomicUsize::new(0), insertions: AtomicUsize::new(0) } }; 64];
    &ALL[foldhash::fast::FixedState::default().hash_one(ty) as usize % ALL.len()]
}

/// Notes that a value of this type may have lost elements, at any depth.
pub(super) fn note_removal(ty: Type) {
    for &container in &Profile::of(ty).node_containers {
        changes(container).removals.fetch_add(1, Ordering::Relaxed);
    }
}

pub(super) fn note_insertions(container: Type, count: usize) {
    changes(container).insertions.fetch_add(count, Ordering::Relaxed);
}

/// While this stays the same, a node container has lost no element, so none need be searched for.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Census {
    address: *mut u8,
    removals: usize,
    len_less_insertions: usize,
}

impl Census {
    pub fn of(container: Arg) -> Result<Census> {
        let Changes { removals, insertions } = changes(container.ty());
        let len_less_insertions =
            container::len(container)?.wrapping_sub(insertions.load(Ordering::Relaxed));
        Ok(Census {
            address: container.address(),
            removals: removals.load(Ordering::Relaxed),
            len_less_insertions,
        })
    }
}

#[cold]
fn gone(value: &Arg, parent: &Arg) -> Error {
    let (value, parent) = (value.ty(), parent.ty());
    error!(
        Null,
        "this `{value}` is gone: the `{parent}` that held it has changed, so take it from there again"
    )
}

impl Anchor {
    pub fn new(parent: &Handle, step: Step) -> Rc<Anchor> {
        match (parent.anchor.as_ref(), &step) {
            (Some(outer), Step::Part(_) | Step::Beyond(_))
                if matches!(outer.step, Step::Beyond(_)) =>
            {
                return outer.clone();
            }
            (Some(outer), Step::Part(more)) => {
                if let Step::Part(offset) = outer.step {
                    return Anchor::new(&outer.parent, Step::Part(offset.wrapping_add(*more)));
                }
            }
            _ => {}
        }
        let depth = parent.anchor.as_ref().map_or(0, |outer| outer.depth + 1);
        Rc::new(match parent.arg() {
            // A watch stands on its own.
            Ok(arg) if depth > MAX_DEPTH || matches!(step, Step::Watched(_)) => {
                Anchor { parent: parent.reached(arg, None), step, depth: 0 }
            }
            _ => Anchor { parent: parent.clone(), step, depth },
        })
    }

    /// Where `value` is now.
    pub fn locate(&self, value: &Arg) -> Result<*mut u8> {
        let (parent, last) = (self.parent.arg()?, value.address());
        let found = match &self.step {
            Step::Part(offset) => Some(parent.address().wrapping_add(*offset)),
            Step::Watched(watch) => (!watch.is_freed()).then_some(last),
            Step::Beyond(address) => (parent.address() == *address).then_some(last),
            // SAFETY: the parent is a live container of the adapter's type.
            Step::Index(index, Some(it)) => unsafe { it.at(parent.address(), *index) }.ok(),
            Step::Index(index, None) => container::nth(parent, *index).ok().map(|it| it.address()),
            Step::Node(known) => {
                let now = Census::of(parent)?;
                let is_there = now == known.get()
                    || container::elements(parent)?.any(|it| it.address() == last);
                is_there.then(|| known.set(now)).map(|()| last)
            }
            Step::Pointee(address) => (pointee_address(parent) == *address).then_some(last),
            Step::Held => {
                let held = container::optional(parent).flatten();
                held.filter(|it| it.ty() == value.ty()).map(|it| it.address())
            }
            // SAFETY: whoever made this step vouched for the same two calls.
            &Step::Subscript { size, subscript, index } => unsafe {
                match index < size.invoke(parent, ())?.get()? {
                    true => {
                        Some(subscript.invoke(parent, [Arg::integer(index as i128)])?.address())
                    }
                    false => None,
                }
            },
        };
        found.ok_or_else(|| gone(value, &parent))
    }
}
