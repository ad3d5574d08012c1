//! Saving, loading and copying, through ObjectStream.

use crate::cpython::{AnyResult, PERMIT};
use crate::errors::OrRaise;
use crate::object::{ask_proxy, handle_of};
use crate::results;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView};
use ustream::handles;

/// A C++ object and all that it reaches, as bytes.
#[pyfunction]
fn dumps<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    if let Some(stream) = ask_proxy(object, "_metart_dumps_", ()) {
        return Ok(stream?.cast_into()?);
    }
    Ok(PyBytes::new(object.py(), &handles::dump(handle_of(object)?).or_raise()?))
}

/// The object that `dumps` saved. The module that describes it must be loaded.
#[pyfunction]
fn loads<'py>(data: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let bytes = match data.cast::<PyBytes>() {
        Ok(bytes) => bytes.clone(),
        Err(_) => PyMemoryView::from(data)?.call_method0("tobytes")?.cast_into()?,
    };
    results::to_python(data.py(), handles::load(PERMIT, bytes.as_bytes()).or_raise()?)
}

/// Whether two C++ objects, and all that they reach, hold the same values.
#[pyfunction]
fn equal<'py>(left: &Bound<'py, PyAny>, right: &Bound<'py, PyAny>) -> PyResult<bool> {
    let ask = |proxy, other| ask_proxy(proxy, "_metart_equal_", (other,));
    if let Some(answer) = ask(left, right).or_else(|| ask(right, left)) {
        return answer?.extract();
    }
    handles::equal(handle_of(left)?, handle_of(right)?).or_raise()
}

/// Unless the copy must be deep, the class's own copy constructor comes before ObjectStream.
#[pyfunction]
fn clone<'py>(object: &Bound<'py, PyAny>, must_be_deep: bool) -> AnyResult<'py> {
    let handle = handle_of(object)?;
    let can_copy =
        !must_be_deep && handle.shape().is_place() && handle.ty().check_copyable().is_ok();
    let copy = if can_copy { handle.copied() } else { handles::clone(handle) };
    results::to_python(object.py(), copy.or_raise()?)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module: dumps, loads, equal, clone)
}
