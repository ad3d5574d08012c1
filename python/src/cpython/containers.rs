//! Slots through which CPython indexes a view and steps an iterator, with no call in between.

use super::instance::{OBJECT, handle_at};
use super::slots::{StaticType, slot};
use super::{Class, hooks};
use crate::errors::OrRaise;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;
use pyo3::{PyClass, intern};
use std::ffi::c_int;
use std::ptr::null_mut;

/// The base of the views that take an index or a key. What its slots do not cover goes to the
/// methods `_get`, `_set` and `_delete`.
static INDEXED: StaticType = StaticType::new();

unsafe extern "C" fn get(view: *mut PyObject, key: *mut PyObject) -> *mut PyObject {
    // SAFETY: CPython calls this with the GIL, an `Instance` and a key.
    unsafe {
        slot(null_mut(), |py| {
            let key = Borrowed::from_ptr(py, key);
            let slowly = || {
                Python::attach(|_| {
                    Borrowed::from_ptr(py, view).call_method1(intern!(py, "_get"), (key,))
                })
            };
            (hooks().item)(handle_at(view), &key).unwrap_or_else(slowly).map(Bound::into_ptr)
        })
    }
}

unsafe extern "C" fn set(view: *mut PyObject, key: *mut PyObject, value: *mut PyObject) -> c_int {
    // SAFETY: CPython calls this with the GIL, an `Instance`, a key, and a value or null.
    unsafe {
        slot(-1, |py| {
            let (key, value) = (Borrowed::from_ptr(py, key), Borrowed::from_ptr_or_opt(py, value));
            let quick = value.and_then(|value| (hooks().set_item)(handle_at(view), &key, &value));
            let view = Borrowed::from_ptr(py, view);
            let slowly = || match value {
                Some(value) => view.call_method1(intern!(py, "_set"), (key, value)).map(drop),
                None => view.call_method1(intern!(py, "_delete"), (key,)).map(drop),
            };
            quick.unwrap_or_else(|| Python::attach(|_| slowly())).map(|()| 0)
        })
    }
}

unsafe extern "C" fn subscript(object: *mut PyObject, key: *mut PyObject) -> *mut PyObject {
    // SAFETY: CPython calls this with the GIL, an object and a key.
    unsafe {
        slot(null_mut(), |py| {
            let (object, key) = (Borrowed::from_ptr(py, object), Borrowed::from_ptr(py, key));
            let get = || (hooks().subscript)(&object, &key).map(Bound::into_ptr);
            // PyO3 does not know that a slot of ours holds the GIL, until it is told.
            if super::index(&key).is_some() { get() } else { Python::attach(|_| get()) }
        })
    }
}

unsafe extern "C" fn truth(object: *mut PyObject) -> c_int {
    // SAFETY: CPython calls this with the GIL and an `Instance`.
    unsafe { slot(-1, |_| handle_at(object).truth().map(c_int::from).or_raise()) }
}

/// Puts slots in the place of a new class's `__bool__` and `__getitem__`.
pub fn enable_slots(py: Python, class: Class, has_truth: bool, is_sequence: bool) {
    let class = class.bind(py).as_type_ptr();
    // SAFETY: a class that `type` has made has tables of its own, and its objects are `Instance`s.
    unsafe {
        has_truth.then(|| (*(*class).tp_as_number).nb_bool = Some(truth));
        is_sequence.then(|| (*(*class).tp_as_mapping).mp_subscript = Some(subscript));
    }
}

/// A Python class whose objects are iterators.
pub trait Next: PyClass<Frozen = True> + Sync {
    fn next<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>>;
}

unsafe extern "C" fn next<T: Next>(iterator: *mut PyObject) -> *mut PyObject {
    // SAFETY: CPython calls this with the GIL and a `T`.
    unsafe {
        slot(null_mut(), |py| {
            let item = Borrowed::from_ptr(py, iterator).cast_unchecked::<T>().get().next(py)?;
            Ok(item.map_or(null_mut(), Bound::into_ptr))
        })
    }
}

/// Puts a slot in the place of `T`'s own `__next__`.
pub fn enable_next<T: Next>(py: Python) {
    // SAFETY: the slot takes a `T`.
    unsafe { (*py.get_type::<T>().as_type_ptr()).tp_iternext = Some(next::<T>) }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let slots = [(ffi::Py_mp_subscript, get as *mut _), (ffi::Py_mp_ass_subscript, set as *mut _)];
    // SAFETY: the slots take an `Instance`.
    unsafe { INDEXED.create(module, c"metart._native.Indexed", OBJECT.as_ptr(), 0, &slots) }
        .map(drop)
}
