//! Recognises replicated objects among Python values.

use crate::cpython::{self, Replicated};
use crate::errors::OrRaise;
use metart::Arg;
use metart::heap::Heap;
use metart::managed::Handle;
use metart_remote::replica::Reference;
use pyo3::prelude::*;
use std::cell::Cell;

#[inline]
pub fn reference_in<'a>(value: &'a Bound<PyAny>) -> Option<&'a Reference> {
    Some(value.cast::<Replicated>().ok()?.get().reference(value.py()))
}

/// The local object of a replicated one, as const and up to date.
pub fn handle_in<'a>(value: &'a Bound<PyAny>) -> Option<PyResult<&'a Handle>> {
    let (py, replicated) = (value.py(), value.cast::<Replicated>().ok()?.get());
    let local = replicated.reference(py).read().or_raise().and_then(|it| replicated.local(py, &it));
    local.map(cpython::handle_in).transpose()
}

thread_local!(static CALLS: Cell<usize> = const { Cell::new(0) });

/// Runs a call that is given a replicated object, and may pass its parts on to a callback.
pub fn lending_parts<T>(call: impl FnOnce() -> T) -> T {
    CALLS.set(CALLS.get() + 1);
    let outcome = call();
    CALLS.set(CALLS.get() - 1);
    outcome
}

/// A callback's argument, as const if a change to it could reach a replica and miss the log. What
/// lies on the stack, as an out-parameter does, is no part of one.
pub fn protected(argument: Handle) -> Handle {
    let is_on_heap = |it: Arg| Heap::new().is_in_arena(it.address().addr(), 1);
    let may_be_part = CALLS.get() > 0
        && !argument.is_owner()
        && argument.shape().is_place()
        && argument.fixed().is_some_and(is_on_heap);
    if may_be_part { argument.into_const() } else { argument }
}
