//! Finds a value again after its container has changed.

use super::Handle;
use super::profile::Profile;
use super::reach::pointee_address;
use super::watch::Watch;
use crate::error::error;
use crate::{Arg, Error, Result, Type, container};
use std::cell::Cell;
use std::hash::{BuildHasher, Hash};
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
    Index(usize),
    /// Into the element of a list, a set or a map, which stays at its address until it is removed.
    Node(Watch, Cell<Census>),
    /// To what a `unique_ptr` owns, while it holds this address.
    Pointee(*mut u8),
    /// To what an `optional` or a `variant` holds.
    Held,
    /// To an element of a container of the library's own.
    Subscript(usize),
    /// From a braced list to itself, while these of its items stay at their addresses.
    Items(Vec<(Rc<Handle>, *mut u8)>),
}

pub(super) struct Anchor {
    pub parent: Handle,
    step: Step,
    depth: usize,
}

/// Counts changes by the hash of a key. Two keys that share a counter only cost each other time.
struct Counters([AtomicUsize; 1024]);

impl Counters {
    fn of(&self, key: impl Hash) -> &AtomicUsize {
        &self.0[foldhash::fast::FixedState::default().hash_one(key) as usize % self.0.len()]
    }
}

/// By the type of a node container, how often one may have lost elements that no watch was told of.
static REMOVALS: Counters = Counters([const { AtomicUsize::new(0) }; 1024]);

/// By the address of a node container, how many elements [`note_growth`] has seen it gain or lose.
static GROWTH: Counters = Counters([const { AtomicUsize::new(0) }; 1024]);

/// Notes that a value of this type may have lost elements, at any depth.
pub(super) fn note_removal(ty: Type) {
    for &container in &Profile::of(ty).node_containers {
        REMOVALS.of(container).fetch_add(1, Ordering::Relaxed);
    }
}

/// Notes a change of length that moves no element, and loses none but those whose watches are told.
pub(super) fn note_growth(container: &Arg, before: usize, after: usize) {
    GROWTH.of(container.address()).fetch_add(after.wrapping_sub(before), Ordering::Relaxed);
}

/// While this stays the same, a node container has lost no element, so none need be searched for.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Census {
    address: *mut u8,
    removals: usize,
    len_less_growth: usize,
}

impl Census {
    pub fn of(container: Arg) -> Result<Census> {
        let address = container.address();
        let growth = GROWTH.of(address).load(Ordering::Relaxed);
        Ok(Census {
            address,
            removals: REMOVALS.of(container.ty()).load(Ordering::Relaxed),
            len_less_growth: container
                .as_container()
                .map_or_else(|| container::len(container), |it| Ok(it.len()))?
                .wrapping_sub(growth),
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
            &Step::Index(index) => {
                let open = parent.as_container();
                let element = open.map_or_else(|| container::nth(parent, index), |it| it.at(index));
                element.ok().map(|it| it.address())
            }
            Step::Node(watch, _) if watch.is_freed() => None,
            Step::Node(watch, known) => {
                let now = Census::of(parent)?;
                let is_there = now == known.get()
                    || container::elements(parent)?.any(|it| it.address().addr() == watch.address);
                is_there.then(|| known.set(now)).map(|()| last)
            }
            Step::Pointee(address) => (pointee_address(parent) == *address).then_some(last),
            Step::Held => {
                let held = container::optional(parent).flatten();
                held.filter(|it| it.ty() == value.ty()).map(|it| it.address())
            }
            Step::Subscript(index) => self.parent.array_address(parent, *index)?,
            Step::Items(items) => {
                let has_stayed =
                    |(item, at): &(Rc<Handle>, _)| item.arg().map(|it| it.address() == *at);
                items
                    .iter()
                    .try_fold(true, |all, it| has_stayed(it).map(|it| all && it))?
                    .then_some(last)
            }
        };
        found.ok_or_else(|| gone(value, &parent))
    }
}
