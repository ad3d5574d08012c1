//! Finds a value again after its container has changed.

use super::Handle;
use crate::error::error;
use crate::{Arg, Error, Result, container};
use std::rc::Rc;

/// Containers within containers that are followed. The outer ones are then taken to stand still.
const MAX_DEPTH: usize = 200;

/// The way from a value to another that depends on it.
pub(super) enum Step {
    /// To what lies at an offset.
    Part(usize),
    Index(usize),
    /// Into the element of a list, a set or a map, which stays where it is until it is freed. Where an
    /// allocator of the library's would hide that, the element is sought at this address.
    Node(Option<*mut u8>),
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
        if let (Some(outer), Step::Part(more)) = (parent.anchor.as_ref(), &step)
            && let Step::Part(offset) = outer.step
        {
            return Anchor::new(&outer.parent, Step::Part(offset.wrapping_add(*more)));
        }
        let depth = parent.anchor.as_ref().map_or(0, |outer| outer.depth + 1);
        Rc::new(match (depth > MAX_DEPTH).then(|| parent.arg()) {
            Some(Ok(arg)) => Anchor { parent: parent.reached(arg, None), step, depth: 0 },
            _ => Anchor { parent: parent.clone(), step, depth },
        })
    }

    /// Where `value` is now.
    pub fn locate(&self, value: &Arg) -> Result<*mut u8> {
        if let Step::Node(None) = self.step {
            return Ok(value.address());
        }
        let (parent, last) = (self.parent.arg()?, value.address());
        let found = match &self.step {
            Step::Part(offset) => Some(parent.address().wrapping_add(*offset)),
            &Step::Index(index) => {
                let open = parent.as_container();
                let element = open.map_or_else(|| container::nth(parent, index), |it| it.at(index));
                element.ok().map(|it| it.address())
            }
            &Step::Node(start) => {
                container::elements(parent)?.any(|it| Some(it.address()) == start).then_some(last)
            }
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
