//! `metart.Object`: a Python object that holds a [`Handle`].

use crate::errors::{OrRaise, raised, type_name};
use crate::raw::{self, StaticType, method_of};
use crate::{class, metaclass, streams};
use metart::managed::{self, Handle};
use metart::{Arg, Form};
use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyType};
use std::ffi::c_int;
use std::mem::offset_of;

#[repr(C)]
pub struct Instance {
    head: PyObject,
    handle: Handle,
    weak_references: *mut PyObject,
}

pub static OBJECT: StaticType = StaticType::new();

/// An object of `class` that holds `handle`.
///
/// # Safety
/// `class` derives from [`OBJECT`].
#[inline(always)]
pub unsafe fn wrap(
    py: Python<'_>,
    class: *mut PyTypeObject,
    handle: Handle,
) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: the class's objects begin with an `Instance`, which is filled before it can be seen.
    unsafe {
        let object = raw::owned(py, ffi::PyType_GenericAlloc(class, 0))?;
        (&raw mut (*object.as_ptr().cast::<Instance>()).handle).write(handle);
        Ok(object)
    }
}

/// Like [`wrap`] for a class that [`metaclass::create`] made. Null if there is no memory.
///
/// # Safety
/// It is such a class, and this thread holds the GIL.
#[inline(always)]
pub unsafe fn allocate(class: *mut PyTypeObject, handle: Handle) -> *mut PyObject {
    // SAFETY: its objects are bare `Instance`s, which `PyObject_Free` frees.
    unsafe {
        let instance = ffi::PyObject_New::<Instance>(class);
        if !instance.is_null() {
            (&raw mut (*instance).handle).write(handle);
            (*instance).weak_references = std::ptr::null_mut();
        }
        instance.cast()
    }
}

/// # Safety
/// `object` is an `Instance` that lives for `'a`.
#[inline(always)]
pub unsafe fn handle_at<'a>(object: *mut PyObject) -> &'a Handle {
    // SAFETY: passed on from the caller.
    unsafe { &(*object.cast::<Instance>()).handle }
}

/// Like [`wrap`], for any class.
pub fn wrap_as<'py>(class: &Bound<'py, PyType>, handle: Handle) -> PyResult<Bound<'py, PyAny>> {
    if !class.is_subclass(&OBJECT.bind(class.py()))? {
        return Err(raised!(Mismatch, "{class} is no C++ class"));
    }
    // SAFETY: that has just been checked.
    unsafe { wrap(class.py(), class.as_type_ptr(), handle) }
}

/// The handle in a value, if it is an object of ours. It is void until `__init__` has run.
#[inline(always)]
pub fn handle_in<'a>(value: &'a Bound<PyAny>) -> Option<&'a Handle> {
    // SAFETY: an object of such a class begins with an `Instance`.
    unsafe {
        let class = ffi::Py_TYPE(value.as_ptr());
        let is_ours =
            metaclass::is_made(class) || ffi::PyType_IsSubtype(class, OBJECT.as_ptr()) != 0;
        is_ours.then(|| handle_at(value.as_ptr()))
    }
}

/// The handle of a value that must stand for something in C++.
pub fn handle_of<'a>(value: &'a Bound<PyAny>) -> PyResult<&'a Handle> {
    match handle_in(value) {
        None => {
            Err(raised!(Mismatch, "a C++ object is needed, not a Python `{}`", type_name(value)))
        }
        Some(handle) if handle.shape().form == Form::Void => Err(raised!(
            Null,
            "this `{}` holds no object: a `unique_ptr` has taken it, or `__init__` was not called",
            type_name(value)
        )),
        Some(handle) => Ok(handle),
    }
}

pub fn arg_of<'a>(value: &'a Bound<PyAny>) -> PyResult<Arg<'a>> {
    handle_of(value)?.arg().or_raise()
}

/// Gives an object that `__new__` made its handle.
pub fn initialise(object: &Bound<PyAny>, make: impl FnOnce() -> PyResult<Handle>) -> PyResult<()> {
    let is_void = || handle_in(object).is_some_and(|it| it.shape().form == Form::Void);
    let made = is_void().then(make).transpose()?.filter(|_| is_void());
    let made =
        made.ok_or_else(|| raised!(Mismatch, "`__init__` needs a new `{}`", type_name(object)))?;
    // SAFETY: it is an `Instance`, and nothing keeps a reference to a void handle.
    unsafe { (*object.as_ptr().cast::<Instance>()).handle = made };
    Ok(())
}

unsafe extern "C" fn new(
    class: *mut PyTypeObject,
    _: *mut PyObject,
    _: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: CPython calls this with the GIL, for a class that derives from ours.
    unsafe {
        raw::slot(std::ptr::null_mut(), |py| wrap(py, class, Handle::void()).map(Bound::into_ptr))
    }
}

pub unsafe extern "C" fn deallocate(object: *mut PyObject) {
    // SAFETY: CPython calls this once, for an `Instance` that holds a reference to its class.
    unsafe {
        let (instance, class) = (object.cast::<Instance>(), ffi::Py_TYPE(object));
        if !(*instance).weak_references.is_null() {
            ffi::PyObject_ClearWeakRefs(object);
        }
        (&raw mut (*instance).handle).drop_in_place();
        (*class).tp_free.inspect(|free| free(object.cast()));
        ffi::Py_DECREF(class.cast());
    }
}

/// As for any object, but an unknown name gets the runtime's own message.
unsafe extern "C" fn set_attribute(
    object: *mut PyObject,
    name: *mut PyObject,
    value: *mut PyObject,
) -> c_int {
    // SAFETY: CPython calls this with the GIL, an `Instance` and a string.
    unsafe {
        if ffi::PyObject_GenericSetAttr(object, name, value) == 0 {
            return 0;
        }
        raw::slot(-1, |py| {
            let error = PyErr::fetch(py);
            let (object, name) =
                (Bound::from_borrowed_ptr(py, object), Bound::from_borrowed_ptr(py, name));
            if error.get_type(py).is(py.get_type::<pyo3::exceptions::PyAttributeError>())
                && let Some(class) = metaclass::class_of(&object.get_type())
            {
                class.field(name.extract()?).or_raise()?;
            }
            Err(error)
        })
    }
}

#[pyfunction]
fn __repr__(object: &Bound<PyAny>) -> String {
    match arg_of(object) {
        // SAFETY: the user vouches.
        Ok(arg) => unsafe { arg.print() },
        Err(_) => format!("<{} that is gone>", type_name(object)),
    }
}

/// `==` where no `operator==` fits. As in RunClass, objects are compared as ObjectStream does, and
/// pointers by address. An object stands for a pointer if it is borrowed, and is no mere value.
#[pyfunction]
pub fn __eq__<'py>(
    object: &Bound<'py, PyAny>,
    other: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let found = |value| handle_in(value).and_then(|_| arg_of(value).ok()).map(Arg::most_derived);
    let Some((ours, theirs)) = found(object).zip(found(other)) else {
        return Ok(object.py().NotImplemented().into_bound(object.py()));
    };
    let has_value = || is_value(ours) || (ours.shape().is_place() && owns(object) && owns(other));
    let is_equal = ours.ty() == theirs.ty()
        && (ours.address() == theirs.address()
            || (has_value() && theirs.shape().is_place() && streams::equal(object, other)?));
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
    handle_in(object).is_some_and(Handle::is_owner)
}

/// The same object as another class: a base, a class that it really is, or what a `void*` leads to.
#[pyfunction]
fn cast<'py>(object: &Bound<'py, PyAny>, cls: &Bound<'py, PyType>) -> PyResult<Bound<'py, PyAny>> {
    let target =
        metaclass::class_of(cls).ok_or_else(|| raised!(Mismatch, "{cls} is no C++ class"))?;
    // SAFETY: the user vouches.
    class::instance(cls.py(), unsafe { handle_of(object)?.cast(target.ty()) }.or_raise()?)
}

/// The same C++ object, in a Python class that derives from its own.
#[pyfunction]
fn as_subclass<'py>(
    object: &Bound<'py, PyAny>,
    cls: &Bound<'py, PyType>,
) -> PyResult<Bound<'py, PyAny>> {
    wrap_as(cls, handle_of(object)?.clone())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let py = module.py();
    let slots = [
        (ffi::Py_tp_doc, c"The base of every C++ object.".as_ptr().cast_mut().cast()),
        (ffi::Py_tp_new, new as *mut _),
        (ffi::Py_tp_dealloc, deallocate as *mut _),
        (ffi::Py_tp_setattro, set_attribute as *mut _),
    ];
    // SAFETY: the slots are those of an `Instance`, which has room for weak references.
    let class = unsafe {
        let class = OBJECT.create(
            module,
            c"metart.Object",
            &raw mut ffi::PyBaseObject_Type,
            size_of::<Instance>(),
            &slots,
        )?;
        (*OBJECT.as_ptr()).tp_weaklistoffset = offset_of!(Instance, weak_references) as isize;
        class
    };
    class.setattr("__repr__", method_of!(py, __repr__)?)?;
    class.setattr("__eq__", method_of!(py, __eq__)?)?;
    class.setattr("__hash__", method_of!(py, __hash__)?)?;
    raw::add_functions!(module: address, owns, cast, as_subclass)
}
