//! What every C++ object can do, as a `metart.Object`.

use crate::cpython::{self, AnyResult, handle_in};
use crate::errors::{OrRaise, raised, type_name};
use metart::managed::{self, Handle};
use metart::print::Style;
use metart::{Arg, Form};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyType;
use ustream::handles;

/// The handle of a value that must stand for something in C++.
pub fn handle_of<'a>(value: &'a Bound<PyAny>) -> PyResult<&'a Handle> {
    let name = || type_name(value);
    match handle_in(value) {
        Some(handle) if handle.shape().form != Form::Void => Ok(handle),
        Some(_) => {
            Err(raised!(Null, "this `{}` holds no object: `__init__` was not called", name()))
        }
        None => crate::replicated::handle_in(value).unwrap_or_else(|| {
            Err(raised!(Mismatch, "a C++ object is needed, not a Python `{}`", name()))
        }),
    }
}

/// What a proxy's own `method` gives, if `object` is a proxy.
pub fn ask_proxy<'py>(
    object: &Bound<'py, PyAny>,
    method: &str,
    arguments: impl pyo3::call::PyCallArgs<'py>,
) -> Option<AnyResult<'py>> {
    let is_proxy = handle_in(object).is_none() && object.get_type().hasattr(method).ok()?;
    is_proxy.then(|| object.call_method1(method, arguments))
}

pub fn arg_of<'a>(value: &'a Bound<PyAny>) -> PyResult<Arg<'a>> {
    handle_of(value)?.arg().or_raise()
}

#[pyfunction]
fn __repr__(object: &Bound<PyAny>) -> String {
    let printed = handle_of(object).ok().and_then(|it| it.print(Style::default()).ok());
    printed.unwrap_or_else(|| format!("<{} that is gone>", type_name(object)))
}

/// `==` where no `operator==` fits. Python has no pointers to objects, so an object is compared by
/// its address unless it is a plain value, or Python owns both operands.
#[pyfunction]
pub fn __eq__<'py>(object: &Bound<'py, PyAny>, other: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let found = |value| handle_in(value).and_then(|_| arg_of(value).ok()).map(Arg::most_derived);
    let Some((ours, theirs)) = found(object).zip(found(other)) else {
        return object.py().NotImplemented().into_bound_py_any(object.py());
    };
    let pair = [handle_of(object)?, handle_of(other)?];
    let by_value = is_value(ours) || pair.iter().all(|it| it.is_owner());
    let same_values = if by_value { handles::equal } else { |_: &Handle, _: &Handle| Ok(false) };
    let equal = || managed::builtin_equal(pair[0], pair[1], same_values).or_raise();
    (ours.ty() == theirs.ty() && equal()? == Some(true)).into_bound_py_any(object.py())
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
    metart_remote::collect();
}

/// The same object as another class: a base, a class that it really is, or what a `void*` leads to.
#[pyfunction]
fn cast<'py>(object: &Bound<'py, PyAny>, cls: &Bound<'py, PyType>) -> AnyResult<'py> {
    if let Some(cast) = ask_proxy(object, "_metart_cast_", (cls,)) {
        return cast;
    }
    let target =
        cpython::class_of(cls).ok_or_else(|| raised!(Mismatch, "{cls} is no C++ class"))?;
    let (py, cast) = (cls.py(), handle_of(object)?.cast(target.ty()).or_raise()?);
    // The object of a subclass is itself, unless the class is a base that it hides.
    match handle_of(object)?.peer().is_some_and(|it| it.id() == object.as_ptr().addr()) {
        true if object.is_instance(cls)? => Ok(object.clone()),
        true => (cpython::hooks().class_for)(py, target.ty())?.new_instance(py, cast),
        false => cpython::instance(py, cast),
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let (py, class) = (module.py(), cpython::object_type(module.py()));
    class.setattr("__repr__", method_of!(py, __repr__)?)?;
    class.setattr("__eq__", method_of!(py, __eq__)?)?;
    class.setattr("__hash__", method_of!(py, __hash__)?)?;
    add_functions!(module: address, collect, owns, cast)
}
