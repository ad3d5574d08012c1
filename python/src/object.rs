//! What every C++ object can do, as a `metart.Object`.

use crate::class;
use crate::cpython::{self, AnyResult, handle_in};
use crate::errors::{OrRaise, raised, type_name};
use metart::managed::{self, Handle};
use metart::print::Style;
use metart::{Arg, Form};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyType};

/// The handle of a value that must stand for something in C++.
pub fn handle_of<'a>(value: &'a Bound<PyAny>) -> PyResult<&'a Handle> {
    match handle_in(value) {
        None => {
            Err(raised!(Mismatch, "a C++ object is needed, not a Python `{}`", type_name(value)))
        }
        Some(handle) if handle.shape().form == Form::Void => Err(raised!(
            Null,
            "this `{}` holds no object: `__init__` was not called",
            type_name(value)
        )),
        Some(handle) => Ok(handle),
    }
}

pub fn arg_of<'a>(value: &'a Bound<PyAny>) -> PyResult<Arg<'a>> {
    handle_of(value)?.arg().or_raise()
}

#[pyfunction]
fn __repr__(object: &Bound<PyAny>) -> String {
    let printed = handle_of(object).ok().and_then(|it| it.print(Style::default()).ok());
    printed.unwrap_or_else(|| format!("<{} that is gone>", type_name(object)))
}

/// `==` where no `operator==` fits. As in RunClass, objects are compared as ObjectStream does, and
/// pointers by address. An object stands for a pointer if it is borrowed, and is no mere value.
#[pyfunction]
pub fn __eq__<'py>(object: &Bound<'py, PyAny>, other: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let found = |value| handle_in(value).and_then(|_| arg_of(value).ok()).map(Arg::most_derived);
    let Some((ours, theirs)) = found(object).zip(found(other)) else {
        return Ok(object.py().NotImplemented().into_bound(object.py()));
    };
    let has_value = || {
        is_value(ours)
            || (ours.shape().is_place()
                && [object, other].iter().all(|it| handle_in(it).is_some_and(Handle::is_owner)))
    };
    let is_same_graph =
        || ustream::handles::equal(handle_of(object)?, handle_of(other)?).or_raise();
    let is_equal = ours.ty() == theirs.ty()
        && (ours.address() == theirs.address()
            || (has_value() && theirs.shape().is_place() && is_same_graph()?));
    Ok(PyBool::new(object.py(), is_equal).to_owned().into_any())
}

fn is_value(object: Arg) -> bool {
    object.shape().is_place() && managed::is_plain_value(object.ty())
}

#[pyfunction]
fn __hash__(object: &Bound<PyAny>) -> PyResult<usize> {
    match arg_of(object)?.most_derived() {
        value if is_value(value) => Err(raised!(
            Mismatch,
            "unhashable type: a `{}` is compared by its value, which can change. For a key, use `metart.address` or `metart.dumps` of it",
            type_name(object)
        )),
        other => Ok(other.address().addr() >> 3),
    }
}

/// The address of a C++ object, or the value of a pointer.
#[pyfunction]
fn address(object: &Bound<PyAny>) -> PyResult<usize> {
    Ok(arg_of(object)?.address().addr())
}

/// Whether Python destroys this object when the last reference to it is dropped.
#[pyfunction]
fn owns(object: &Bound<PyAny>) -> bool {
    handle_in(object).is_some_and(Handle::is_sole_owner)
}

/// Destroys every dropped C++ object that the library can no longer reach.
#[pyfunction]
fn collect() {
    managed::collect(cpython::PERMIT);
}

/// The same object as another class: a base, a class that it really is, or what a `void*` leads to.
#[pyfunction]
fn cast<'py>(object: &Bound<'py, PyAny>, cls: &Bound<'py, PyType>) -> AnyResult<'py> {
    let target =
        cpython::class_of(cls).ok_or_else(|| raised!(Mismatch, "{cls} is no C++ class"))?;
    class::instance(cls.py(), handle_of(object)?.cast(target.ty()).or_raise()?)
}

/// The same C++ object, in a Python class that derives from its own.
#[pyfunction]
fn as_subclass<'py>(object: &Bound<'py, PyAny>, cls: &Bound<'py, PyType>) -> AnyResult<'py> {
    cpython::wrap_as(cls, handle_of(object)?.clone())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let (py, class) = (module.py(), cpython::object_type(module.py()));
    class.setattr("__repr__", method_of!(py, __repr__)?)?;
    class.setattr("__eq__", method_of!(py, __eq__)?)?;
    class.setattr("__hash__", method_of!(py, __hash__)?)?;
    add_functions!(module: address, collect, owns, cast, as_subclass)
}
