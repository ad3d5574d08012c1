//! Saving, loading and copying, through ObjectStream.

use crate::errors::OrRaise;
use crate::instance::{OBJECT, arg_of, handle_of};
use crate::raw::{self, method_of};
use crate::results;
use metart::managed::Handle;
use metart::{ErrorKind, Object, Ref};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

fn root<'a>(object: &'a Bound<PyAny>) -> PyResult<Ref<'a>> {
    Ref::new(arg_of(object)?.most_derived()).or_raise()
}

fn adopt(py: Python<'_>, object: Object) -> PyResult<Bound<'_, PyAny>> {
    results::to_python(py, Handle::new(object.into_value()))
}

/// A C++ object and all that it reaches, as bytes.
#[pyfunction]
fn dumps<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    // SAFETY: the user vouches.
    Ok(PyBytes::new(object.py(), &unsafe { ustream::dump(root(object)?) }.or_raise()?))
}

/// The object that `dumps` saved. The module that describes it must be loaded.
#[pyfunction]
fn loads<'py>(data: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = data.py();
    let bytes = match data.cast::<PyBytes>() {
        Ok(bytes) => bytes.clone(),
        Err(_) => pyo3::types::PyMemoryView::from(data)?.call_method0("tobytes")?.cast_into()?,
    };
    // SAFETY: the user vouches for the stream, as for a pickle.
    adopt(py, unsafe { ustream::load(bytes.as_bytes()) }.or_raise()?)
}

/// Whether two C++ objects, and all that they reach, hold the same values.
#[pyfunction]
pub fn equal(left: &Bound<PyAny>, right: &Bound<PyAny>) -> PyResult<bool> {
    // SAFETY: the user vouches.
    unsafe { ustream::equal(root(left)?, root(right)?) }.or_raise()
}

/// Unless the copy must be deep, the copy constructor stands in where ObjectStream refuses.
#[pyfunction]
fn clone<'py>(object: &Bound<'py, PyAny>, must_be_deep: bool) -> PyResult<Bound<'py, PyAny>> {
    // SAFETY: the user vouches.
    match unsafe { ustream::clone(root(object)?) } {
        Err(refusal) if refusal.kind() == ErrorKind::Refused && !must_be_deep => {
            results::to_python(
                object.py(),
                handle_of(object)?.copied().map_err(|_| refusal).or_raise()?,
            )
        }
        copy => adopt(object.py(), copy.or_raise()?),
    }
}

fn pickling(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("metart._pickling")
}

#[pyfunction]
fn __reduce__<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    pickling(object.py())?.call_method1("reduce_object", (object,))
}

#[pyfunction]
#[pyo3(signature = (object, memo = None))]
fn __copy__<'py>(
    object: &Bound<'py, PyAny>,
    memo: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    pickling(object.py())?.call_method1("copy_object", (object, memo))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let (py, class) = (module.py(), OBJECT.bind(module.py()));
    class.setattr("__reduce__", method_of!(py, __reduce__)?)?;
    class.setattr("__copy__", method_of!(py, __copy__)?)?;
    class.setattr("__deepcopy__", method_of!(py, __copy__)?)?;
    raw::add_functions!(module: dumps, loads, equal, clone)
}
