//! Indexing, `len` and loops for the objects of array classes, by NumPy's rules.

use crate::cpython::AnyResult;
use crate::errors::{OrRaise, raised};
use crate::object::{arg_of, handle_of};
use crate::{arguments, protocols, results};
use metart::Klass;
use metart::container::Dimensions;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyMemoryView, PyTuple};

/// Whether the library gives the class an `operator[]`, which then gets any single index.
fn has_subscript(class: Klass) -> bool {
    let is_own = |it: metart::Method| {
        it.is_callable() && it.functions().any(|it| !it.is_implicit && !it.is_template)
    };
    class.method("operator[]").is_ok_and(is_own)
}

pub fn install(class: Klass, members: &Bound<PyDict>) -> PyResult<()> {
    let py = members.py();
    members.set_item("__array__", method_of!(py, __array__)?)?;
    members.set_item("__getitem__", method_of!(py, __getitem__)?)?;
    members.set_item("__setitem__", method_of!(py, __setitem__)?)?;
    if class.ty().protocols().range.is_none() {
        members.set_item("__len__", method_of!(py, __len__)?)?;
        members.set_item("__iter__", method_of!(py, __iter__)?)?;
    }
    Ok(())
}

fn shared_array<'py>(object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    object.py().import("numpy")?.call_method1("asarray", (PyMemoryView::from(object)?,))
}

/// NumPy calls it only if the buffer has failed, and would otherwise hide the reason.
#[pyfunction]
#[pyo3(signature = (object, dtype = None, copy = None))]
fn __array__<'py>(
    object: &Bound<'py, PyAny>,
    dtype: Option<Bound<'py, PyAny>>,
    copy: Option<bool>,
) -> AnyResult<'py> {
    let function = if copy == Some(true) { "array" } else { "asarray" };
    object.py().import("numpy")?.call_method1(function, (shared_array(object)?, dtype))
}

enum Key {
    /// An integer for each dimension.
    Element(Dimensions),
    /// For the class's own `operator[]`.
    Subscript,
    /// A slice, a row or anything else that NumPy takes.
    Other,
}

impl Key {
    fn of(object: &Bound<PyAny>, key: &Bound<PyAny>) -> PyResult<Key> {
        let parts = key.cast::<PyTuple>().map_or(std::slice::from_ref(key), |it| it.as_slice());
        let index =
            |it: &Bound<PyAny>| it.extract().ok().filter(|_| !it.is_instance_of::<PyBool>());
        let indices: Option<Dimensions> = parts.iter().map(index).collect();
        let object = arg_of(object)?;
        let rank = object.array().or_raise()?.raw().shape.len();
        Ok(match indices {
            Some(indices) if indices.len() >= rank => Key::Element(indices),
            Some(indices)
                if indices.len() == 1 && has_subscript(Klass::of(object.ty()).or_raise()?) =>
            {
                Key::Subscript
            }
            _ => Key::Other,
        })
    }
}

#[pyfunction]
fn __getitem__<'py>(object: &Bound<'py, PyAny>, key: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let (py, handle) = (object.py(), handle_of(object)?);
    match Key::of(object, key)? {
        Key::Element(indices) => {
            let element = handle.arg().and_then(|it| it.array()?.get(&indices)).or_raise()?;
            let view = || results::to_view(py, handle.array_element(&indices).or_raise()?);
            results::simple(py, element).unwrap_or_else(view)
        }
        Key::Subscript => protocols::__getitem__(object, key),
        Key::Other => shared_array(object)?.get_item(key),
    }
}

#[pyfunction]
fn __setitem__(object: &Bound<PyAny>, key: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
    match Key::of(object, key)? {
        Key::Element(indices) => {
            arguments::assign(&handle_of(object)?.array_element(&indices).or_raise()?, value)
        }
        Key::Subscript => protocols::__setitem__(object, key, value),
        Key::Other => shared_array(object)?.set_item(key, value),
    }
}

#[pyfunction]
fn __len__(object: &Bound<PyAny>) -> PyResult<isize> {
    let first = arg_of(object)?.array().or_raise()?.raw().shape.first().copied();
    first.ok_or_else(|| raised!(Mismatch, "an array with no dimensions has no length"))
}

#[pyfunction]
fn __iter__<'py>(object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let (py, builtins) = (object.py(), object.py().import("builtins")?);
    let indices = builtins.call_method1("range", (__len__(object)?,))?;
    builtins.call_method1("map", (object.getattr(pyo3::intern!(py, "__getitem__"))?, indices))
}
