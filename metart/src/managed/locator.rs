//! [`Locator`]: finds a container's element again after the container has changed.

use super::Handle;
use crate::error::error;
use crate::{Arg, Result, Value, container};
use std::rc::Rc;

/// How many nested containers are followed. The outer ones are then taken to stay in place.
const MAX_DEPTH: usize = 200;

/// Where a value is in its parent.
pub(super) enum Relation {
    Offset(usize),
    Index(usize),
    /// In a node of a list, a set or a map, which stays in place until it is freed. If a custom
    /// allocator would hide that from the hooks, the container is searched for this element.
    Node(Option<*mut u8>),
    /// In the element with this key, of an adapted set or map. Its elements may move.
    Key(Value<'static>),
    /// The value of an `optional` or a `variant`.
    Held,
    /// The result of a library class's `operator[]`.
    Subscript(usize),
    /// The parent is the same braced list, which is valid while these items keep these addresses.
    Items(Vec<(Rc<Handle>, *mut u8)>),
}

pub(super) struct Locator {
    pub parent: Handle,
    relation: Relation,
    depth: usize,
}

#[cold]
fn gone(value: &Arg, parent: &Arg) -> crate::Error {
    let cause = format!("the `{}` that held it has changed", parent.ty());
    error!(Null, "this `{}` is gone: {cause}, so take it from there again", value.ty())
}

impl Locator {
    pub fn new(parent: &Handle, relation: Relation) -> Rc<Locator> {
        if let (Some(outer), Relation::Offset(more)) = (&parent.locator, &relation)
            && let Relation::Offset(offset) = outer.relation
        {
            return Locator::new(&outer.parent, Relation::Offset(offset.wrapping_add(*more)));
        }
        let depth = parent.locator.as_ref().map_or(0, |outer| outer.depth + 1);
        Rc::new(match (depth > MAX_DEPTH).then(|| parent.arg()) {
            Some(Ok(arg)) => Locator { parent: parent.dependent(arg, None), relation, depth: 0 },
            _ => Locator { parent: parent.clone(), relation, depth },
        })
    }

    /// Where `value` is now.
    pub fn locate(&self, value: &Arg) -> Result<*mut u8> {
        if let Relation::Node(None) = self.relation {
            return Ok(value.address());
        }
        let (parent, last) = (self.parent.arg()?, value.address());
        let found = match &self.relation {
            Relation::Offset(offset) => Some(parent.address().wrapping_add(*offset)),
            &Relation::Index(index) => {
                let open = parent.as_container();
                let element = open.map_or_else(|| container::nth(parent, index), |it| it.at(index));
                element.ok().map(|it| it.address())
            }
            &Relation::Node(start) => {
                container::elements(parent)?.any(|it| Some(it.address()) == start).then_some(last)
            }
            Relation::Key(key) => {
                container::find(self.parent.permit(), parent, key.as_arg())?.map(|it| it.address())
            }
            Relation::Held => {
                let held = container::optional(parent).flatten();
                held.filter(|it| it.ty() == value.ty()).map(|it| it.address())
            }
            Relation::Subscript(index) => self.parent.subscript_address(parent, *index)?,
            Relation::Items(items) => {
                let has_stayed =
                    |it: &(Rc<Handle>, _)| it.0.arg().is_ok_and(|a| a.address() == it.1);
                items.iter().all(has_stayed).then_some(last)
            }
        };
        found.ok_or_else(|| gone(value, &parent))
    }
}
