//! What Python code may do to a C++ class: derive from it, and set its attributes.

use crate::cpython::{self, class_of, own_class};
use crate::errors::{OrRaise, raised};
use crate::{field, overrides};
use metart::model::python as names;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyType};

/// Refuses a Python class whose member would seem to override a virtual method, and cannot.
#[pyfunction]
#[pyo3(signature = (class, _name, _bases, _members, **_options))]
fn __init__(
    class: &Bound<PyType>,
    _name: &Bound<PyAny>,
    _bases: &Bound<PyAny>,
    _members: &Bound<PyDict>,
    _options: Option<&Bound<PyDict>>,
) -> PyResult<()> {
    if !class.is_subclass(&cpython::object_type(class.py()))? && !cpython::is_exception_class(class)
    {
        let cause = "has the metaclass of C++ classes, and derives from none";
        return Err(raised!(Mismatch, "{class} {cause}"));
    }
    class_of(class).map_or(Ok(()), |base| overrides::find(class, base).map(drop))
}

/// Assigns to a static member. Anything else that a C++ class is given must be callable, so that a
/// misspelt name is noticed.
#[pyfunction]
fn __setattr__(
    class: &Bound<PyType>,
    name: &Bound<PyString>,
    value: &Bound<PyAny>,
) -> PyResult<()> {
    let text = name.to_str()?;
    let spelt = names::unescaped(text);
    let is_python = value.is_callable()
        || value.hasattr("__get__")?
        || text.starts_with("__")
        || own_class(class).is_none();
    match class_of(class).map(|it| it.field(spelt)) {
        Some(Ok(field)) if field.is_static() || !is_python => {
            return field::write(field, None, value);
        }
        Some(Err(unknown)) if !is_python => return Err(unknown).or_raise(),
        _ => {}
    }
    cpython::set_type_attribute(class, name, value)
}

pub fn register(py: Python) -> PyResult<()> {
    let metaclass = cpython::metaclass(py);
    metaclass.setattr("__init__", method_of!(py, __init__)?)?;
    metaclass.setattr("__setattr__", method_of!(py, __setattr__)?)
}
