//! Recognises replicated objects among Python values.

use crate::cpython::{self, Replicated};
use crate::errors::OrRaise;
use metart::managed::Handle;
use metart_remote::replica::Reference;
use pyo3::prelude::*;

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
