//! The objects of a C++ exception class. Python needs them to have the layout of its own exceptions,
//! so each keeps a `metart.Object`, which holds the handle, in its dictionary.

use super::instance::{OBJECT, object_type};
use super::{AnyResult, metaclass};
use pyo3::ffi::{self, PyObject};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};

/// No attribute can be spelled so.
fn key(py: Python<'_>) -> &Bound<'_, pyo3::types::PyString> {
    intern!(py, "C++ object")
}

/// Whether it is, or derives from, the Python class of a C++ exception class.
pub fn is_exception_class(class: &Bound<PyType>) -> bool {
    class.is_subclass_of::<pyo3::exceptions::PyBaseException>().unwrap_or(false)
        && class.is_instance(&metaclass::exception_metaclass(class.py())).unwrap_or(false)
}

/// The `metart.Object` inside `value`, if that is of an exception class. Its dictionary keeps it alive.
#[inline(always)]
pub(super) fn object_inside(value: &Bound<PyAny>) -> Option<*mut PyObject> {
    // SAFETY: the value is a live object.
    (unsafe { ffi::PyExceptionInstance_Check(value.as_ptr()) } != 0).then(|| find_or_add(value))?
}

#[cold]
fn find_or_add(exception: &Bound<PyAny>) -> Option<*mut PyObject> {
    let py = exception.py();
    if !is_exception_class(&exception.get_type()) {
        return None;
    }
    // SAFETY: every exception has a dictionary, and that gives a new reference to it.
    let members = unsafe {
        let members = ffi::PyObject_GenericGetDict(exception.as_ptr(), std::ptr::null_mut());
        Bound::from_owned_ptr_or_err(py, members).ok()?
    };
    let object = members.get_item(key(py)).or_else(|_| {
        let blank = object_type(py).call0()?;
        members.set_item(key(py), &blank).map(|()| blank)
    });
    object.ok().filter(|it| it.get_type_ptr() == OBJECT.as_ptr()).map(|it| it.as_ptr())
}

/// An object of an exception class, whose `__init__` has not run.
pub fn new_exception<'py>(class: &Bound<'py, PyType>) -> AnyResult<'py> {
    let (py, none) = (class.py(), PyTuple::empty(class.py()));
    // SAFETY: the slot takes its class, a tuple and no keywords, and gives a new reference.
    unsafe {
        let new = (*class.as_type_ptr()).tp_new;
        let made = new.map(|it| it(class.as_type_ptr(), none.as_ptr(), std::ptr::null_mut()));
        Bound::from_owned_ptr_or_err(py, made.unwrap_or(std::ptr::null_mut()))
    }
}
