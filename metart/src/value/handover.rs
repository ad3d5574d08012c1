//! [`Handover`]: how a conversion tells a handle that it has lost, or now shares, its object.

use super::{Arg, Ownership, Value};
use crate::Result;
use crate::error::error;
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

/// Marks the second word of an [`Arg`] as the address of a [`Handover`], not of an [`Ownership`].
const TAG: usize = 1;

/// Lets a callee take an object over, or a `shared_ptr` share it with its handle.
#[derive(Clone, Default)]
pub(crate) struct Handover {
    pub is_taken: Cell<bool>,
    /// A `shared_ptr` that owns the object.
    pub share: OnceCell<Rc<Value<'static>>>,
}

impl Handover {
    /// The object `arg` as [`Value::implicitly_movable`] would give it, with a pointer to this record in it.
    #[inline]
    pub fn on<'a>(&'a self, mut arg: Arg<'a>) -> Arg<'a> {
        if arg.shape.is_place() {
            (arg.shape.is_owned, arg.shape.is_literal) = (true, true);
            arg.payload[1] = std::ptr::from_ref(self).expose_provenance() | TAG;
        }
        arg
    }

    pub fn of<'a>(arg: &Arg<'a>) -> Option<&'a Handover> {
        let is_tagged = arg.shape.is_owned && arg.shape.is_place() && arg.payload[1] & TAG != 0;
        // SAFETY: `Handover::on` set the word, from a reference that lives for `'a`.
        is_tagged.then(|| unsafe { &*std::ptr::with_exposed_provenance(arg.payload[1] & !TAG) })
    }
}

impl Arg<'_> {
    /// The same object, which the handle that owned it will no longer delete.
    pub(crate) fn given_away(mut self) -> Result<Self> {
        let refusal = |cause| Err(error!(Mismatch, "the callee deletes it, and {cause}"));
        if let Some(handover) = Handover::of(&self) {
            if handover.share.get().is_some() || handover.is_taken.replace(true) {
                return refusal("it has another owner");
            }
        } else {
            let is_handle = self.shape.is_place() && self.shape.is_owned;
            let word = if is_handle { self.payload[1] } else { 0 };
            // SAFETY: the word is null, or `Value::implicitly_movable` set it from a borrow that still lasts.
            match unsafe { std::ptr::with_exposed_provenance_mut::<Ownership>(word).as_mut() } {
                Some(ownership @ Ownership::Heap) => *ownership = Ownership::Borrowed,
                Some(_) => return refusal("it was not made by `new`"),
                None => return refusal("so would its handle: move it"),
            }
        }
        self.shape.is_owned = false;
        Ok(self)
    }
}
