//! Saving, loading and copying, through ObjectStream.

use crate::cpython::{self, AnyResult, PERMIT};
use crate::errors::OrRaise;
use crate::object::handle_of;
use crate::results;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyMemoryView};
use ustream::handles;

/// A C++ object and all that it reaches, as bytes.
#[pyfunction]
fn dumps<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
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
fn equal(left: &Bound<PyAny>, right: &Bound<PyAny>) -> PyResult<bool> {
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

pub fn pickling(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(MODULE.get_or_try_init(py, || py.import("metart._pickling").map(Bound::unbind))?.bind(py))
}

#[pyfunction]
fn __reduce__<'py>(object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    pickling(object.py())?.call_method1(intern!(object.py(), "reduce_object"), (object,))
}

#[pyfunction]
#[pyo3(signature = (object, memo = None))]
fn __copy__<'py>(object: &Bound<'py, PyAny>, memo: Option<&Bound<'py, PyAny>>) -> AnyResult<'py> {
    pickling(object.py())?.call_method1(intern!(object.py(), "copy_object"), (object, memo))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let (py, class) = (module.py(), cpython::object_type(module.py()));
    class.setattr("__reduce__", method_of!(py, __reduce__)?)?;
    class.setattr("__copy__", method_of!(py, __copy__)?)?;
    class.setattr("__deepcopy__", method_of!(py, __copy__)?)?;
    add_functions!(module: dumps, loads, equal, clone)
}
