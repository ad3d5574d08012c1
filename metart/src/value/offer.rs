//! [`Offer`]: how a conversion tells a managed handle what became of its object.

use super::{Arg, Value};
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

/// Marks the second word of an [`Arg`] as the address of an offer, not of a [`super::Holding`].
const TAG: usize = 1;

/// Lets a callee take an object over, or a `shared_ptr` share it with its handle.
#[derive(Clone, Default)]
pub(crate) struct Offer {
    pub is_taken: Cell<bool>,
    /// A `shared_ptr` that owns the object.
    pub share: OnceCell<Rc<Value<'static>>>,
}

impl Offer {
    /// The object `arg` as [`Value::offered`] would give it, with this offer on it.
    #[inline]
    pub fn on<'a>(&'a self, mut arg: Arg<'a>) -> Arg<'a> {
        (arg.shape.is_owned, arg.shape.is_literal) = (true, true);
        arg.payload[1] = std::ptr::from_ref(self).expose_provenance() | TAG;
        arg
    }

    pub fn of<'a>(arg: &Arg<'a>) -> Option<&'a Offer> {
        let is_offer = arg.shape.is_owned && arg.shape.is_place() && arg.payload[1] & TAG != 0;
        // SAFETY: `Offer::on` set the word, from a reference that lives for `'a`.
        is_offer.then(|| unsafe { &*std::ptr::with_exposed_provenance(arg.payload[1] & !TAG) })
    }
}
