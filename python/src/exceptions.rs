//! C++ exceptions as Python ones, and back. `metart._exceptions` holds the Python half.

use crate::cpython::{self, AnyResult, PERMIT, UnderGil, handle_in};
use crate::errors::{self, OrRaise};
use crate::results;
use foldhash::HashSet;
use metart::model::Access;
use metart::{Error, Klass, Type};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple, PyType};
use std::cell::RefCell;
use std::sync::LazyLock;

/// The error that an exception was made from, with which it is thrown again as itself.
#[pyclass(frozen, module = "metart._native")]
struct Caught(Error);

/// The classes that have been seen thrown, and their bases.
static THROWN: LazyLock<UnderGil<RefCell<HashSet<Type>>>> =
    LazyLock::new(|| UnderGil::constant(RefCell::default()));

fn python_half(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("metart._exceptions")
}

/// Whether a class that has no Python class yet gets an exception class, whatever its bases are.
pub fn is_exception(py: Python, ty: Type) -> bool {
    ty.class().is_some_and(|it| it.is_exception) || THROWN.get(py).borrow().contains(&ty)
}

/// Adapts the members of an exception class, and gives its bases. `bases` are those that C++ names.
pub fn prepare<'py>(
    class: Klass,
    bases: Vec<Bound<'py, PyType>>,
    members: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyTuple>> {
    let ancestors: Vec<_> = class.ty().subobjects().iter().map(|it| it.ty.name()).collect();
    let arguments = (class.name(), ancestors, bases, members);
    Ok(python_half(members.py())?.call_method1("prepare", arguments)?.cast_into()?)
}

/// The generator may have had no evidence for this class. An `except` clause looks its class up only
/// after the throw, so that is not too late.
fn note_thrown(py: Python, class: Klass) {
    if !is_exception(py, class.ty()) {
        THROWN.get(py).borrow_mut().insert(class.ty());
        let bases = class.bases().filter(|it| it.1.access == Access::Public);
        bases.filter(|it| it.0.def().is_some()).for_each(|it| note_thrown(py, it.0));
    }
}

/// The Python exception for an error that holds a C++ one.
pub fn from_cpp<'py>(py: Python<'py>, error: &Error, thrown: &metart::Exception) -> AnyResult<'py> {
    let handle = error.thrown_handle(PERMIT);
    let class = handle.as_ref().and_then(|it| Klass::of(it.ty()).ok());
    let class = class.filter(|it| it.def().is_some_and(|it| it.adapter.is_none()));
    let (class, value) = match (class, handle) {
        (Some(class), Some(handle)) => {
            note_thrown(py, class);
            let made = (cpython::hooks().class_for)(py, class.ty())?.bind(py);
            match cpython::is_exception_class(&made) {
                true => (Some(made), Some(cpython::wrap_as(&cpython::object_type(py), handle)?)),
                false => (None, Some(cpython::instance(py, handle)?)),
            }
        }
        (_, handle) => (None, handle.and_then(|it| results::to_view(py, it).ok())),
    };
    let arguments = (&thrown.type_name, &thrown.bases, &thrown.what, class, value);
    let made = python_half(py)?.call_method1("caught", arguments)?;
    made.getattr(intern!(py, "__dict__"))?.set_item("C++ exception", Caught(error.clone()))?;
    Ok(made)
}

/// The C++ exception that a Python one came from, or else a copy of its C++ object, thrown and caught.
pub fn to_cpp(exception: &Bound<PyAny>) -> Option<Error> {
    let members = exception.getattr(intern!(exception.py(), "__dict__")).ok()?;
    match members.get_item("C++ exception") {
        Ok(caught) => Some(caught.cast::<Caught>().ok()?.get().0.clone()),
        Err(_) => Error::throwing(PERMIT, handle_in(exception)?.arg().ok()?),
    }
}

/// Likewise, to come back as the same Python object. One that was lent to the callback ends with
/// it, so its copy comes back instead.
fn raised_to_cpp(py: Python, raised: &PyErr) -> Option<Error> {
    let (exception, error) = (raised.value(py), to_cpp(raised.value(py))?);
    let is_lent = handle_in(exception).is_some_and(|it| !it.is_owner())
        && !exception.hasattr(intern!(py, "C++ exception")).ok()?;
    Some(if is_lent { error } else { error.with_payload(raised.clone_ref(py)) })
}

/// The `type_name`, `bases` and `what` that an object of an exception class would have if it were thrown.
#[pyfunction]
fn describe_exception(exception: &Bound<PyAny>) -> Option<(String, Vec<String>, Option<String>)> {
    let thrown = to_cpp(exception)?.exception()?.clone();
    Some((thrown.type_name, thrown.bases, thrown.what))
}

/// An exception of this class, which holds `object` if that is given.
#[pyfunction]
fn new_exception<'py>(cls: &Bound<'py, PyType>, object: Option<&Bound<PyAny>>) -> AnyResult<'py> {
    match object.and_then(|it| handle_in(it)) {
        Some(handle) => handle.arg().or_raise().and_then(|_| cpython::wrap_as(cls, handle.clone())),
        None => cpython::new_exception(cls),
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    errors::set_conversions(errors::Conversions { from_cpp, to_cpp: raised_to_cpp });
    add_functions!(module: describe_exception, new_exception)
}
