//! Slots through which CPython indexes a view and steps an iterator, with none of PyO3's overhead.

use super::instance::{OBJECT, handle_at};
use super::slots::{StaticType, slot};
use super::{AnyResult, Class, UnderGil, hooks};
use crate::errors::OrRaise;
use pyo3::ffi::{self, PyObject};
use pyo3::intern;
use pyo3::prelude::*;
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
            let slowly = || Borrowed::from_ptr(py, view).call_method1(intern!(py, "_get"), (key,));
            let quick = (hooks().item)(handle_at(view), &key);
            quick.unwrap_or_else(|| Python::attach(|_| slowly())).map(Bound::into_ptr)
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

/// Gives the next item as `tp_iternext` does: null at the end, or with an exception set.
type Next = dyn Fn(Python) -> *mut PyObject;

#[pyclass(frozen, module = "metart._native")]
struct Iterator(UnderGil<Box<Next>>);

#[pymethods]
impl Iterator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        // SAFETY: a `Next` gives a new reference, or null.
        let item = unsafe { Bound::from_owned_ptr_or_opt(py, self.0.get(py)(py)) };
        PyErr::take(py).map_or(Ok(item), Err)
    }
}

/// A Python iterator that calls `next` for each item.
pub fn iterator(py: Python, next: impl Fn(Python) -> Option<AnyResult> + 'static) -> AnyResult {
    let step = move |py: Python| next(py).map_or(Ok(null_mut()), |it| it.map(Bound::into_ptr));
    // SAFETY: the `Python` proves that this thread holds the GIL.
    let next = move |_: Python| unsafe { slot(null_mut(), &step) };
    Ok(Bound::new(py, Iterator(UnderGil::new(py, Box::new(next))))?.into_any())
}

unsafe extern "C" fn next(iterator: *mut PyObject) -> *mut PyObject {
    // SAFETY: CPython calls this with the GIL and an `Iterator`.
    unsafe {
        let py = Python::assume_attached();
        Borrowed::from_ptr(py, iterator).cast_unchecked::<Iterator>().get().0.get(py)(py)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let slots = [(ffi::Py_mp_subscript, get as *mut _), (ffi::Py_mp_ass_subscript, set as *mut _)];
    // SAFETY: `next` takes an `Iterator`, and the other slots an `Instance`.
    unsafe {
        (*module.py().get_type::<Iterator>().as_type_ptr()).tp_iternext = Some(next);
        INDEXED.create(module, c"metart._native.Indexed", OBJECT.as_ptr(), 0, &slots).map(drop)
    }
}
