//! The layout of `metart.Object`: a Python object that holds a [`Handle`].

use super::slots::{StaticType, slot};
use super::{AnyResult, PERMIT, exception, hooks, metaclass};
use crate::errors::{OrRaise, raised, type_name};
use metart::managed::{FrontEndMemory, Handle};
use metart::{Arg, Form};
use pyo3::exceptions::PyAttributeError;
use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use pyo3::types::PyType;
use std::ffi::c_int;
use std::mem::offset_of;

#[repr(C)]
struct Instance {
    head: PyObject,
    handle: Handle,
    weak_references: *mut PyObject,
}

pub static OBJECT: StaticType = StaticType::new();

pub fn object_type(py: Python<'_>) -> Bound<'_, PyType> {
    OBJECT.bind(py)
}

/// An object of the Python class for the handle's type.
#[inline]
pub fn instance(py: Python<'_>, handle: Handle) -> AnyResult<'_> {
    (hooks().class_for)(py, handle.ty())?.instance(py, handle)
}

/// An object of `class` that holds `handle`.
///
/// # Safety
/// `class` derives from [`OBJECT`].
#[inline(always)]
unsafe fn wrap(py: Python<'_>, class: *mut PyTypeObject, handle: Handle) -> AnyResult<'_> {
    // SAFETY: the class's objects begin with an `Instance`, which is filled before it can be seen.
    unsafe {
        let object = Bound::from_owned_ptr_or_err(py, ffi::PyType_GenericAlloc(class, 0))?;
        (&raw mut (*object.as_ptr().cast::<Instance>()).handle).write(handle);
        Ok(object)
    }
}

/// Like [`wrap`] for a class that [`metaclass::Class::create`] made. Null if there is no memory.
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
    // SAFETY: an `Instance` has a handle from `wrap` or `allocate` until `deallocate`.
    unsafe { &(*object.cast::<Instance>()).handle }
}

/// Like [`wrap`], for any class.
pub fn wrap_as<'py>(class: &Bound<'py, PyType>, handle: Handle) -> AnyResult<'py> {
    // SAFETY: both are live types, and `wrap` gets only one that derives from ours.
    unsafe {
        match ffi::PyType_IsSubtype(class.as_type_ptr(), OBJECT.as_ptr()) {
            0 if exception::is_exception_class(class) => {
                let made = exception::new_exception(class)?;
                initialise(&made, || Ok(handle)).map(|()| made)
            }
            0 => Err(raised!(Mismatch, "{class} is no C++ class")),
            _ => wrap(class.py(), class.as_type_ptr(), handle),
        }
    }
}

/// The handle in a value, if it is an object of ours. It is void until `__init__` has run.
#[inline(always)]
pub fn handle_in<'a>(value: &'a Bound<PyAny>) -> Option<&'a Handle> {
    // SAFETY: the value is an `Instance`, or keeps one alive.
    instance_in(value).map(|it| unsafe { handle_at(it) })
}

/// [`handle_in`], but not for an exception.
pub(super) fn own_handle<'a>(value: &'a Bound<PyAny>) -> Option<&'a Handle> {
    // SAFETY: the value has a live class, and an object of one that derives from ours is an `Instance`.
    unsafe {
        (ffi::PyType_IsSubtype(value.get_type_ptr(), OBJECT.as_ptr()) != 0)
            .then(|| handle_at(value.as_ptr()))
    }
}

/// The value itself if it is an `Instance`, or else the one inside an exception.
#[inline(always)]
fn instance_in(value: &Bound<PyAny>) -> Option<*mut PyObject> {
    // SAFETY: the value has a live class.
    let is_ours = unsafe {
        let class = ffi::Py_TYPE(value.as_ptr());
        metaclass::is_made(class) || ffi::PyType_IsSubtype(class, OBJECT.as_ptr()) != 0
    };
    if is_ours { Some(value.as_ptr()) } else { exception::object_inside(value) }
}

/// Gives an object that `__new__` made its handle.
pub fn initialise(object: &Bound<PyAny>, make: impl FnOnce() -> PyResult<Handle>) -> PyResult<()> {
    let is_void = || handle_in(object).is_some_and(|it| it.shape().form == Form::Void);
    let made = is_void().then(make).transpose()?.filter(|_| is_void());
    let made =
        made.ok_or_else(|| raised!(Mismatch, "`__init__` needs a new `{}`", type_name(object)))?;
    // SAFETY: it is an `Instance`, and nothing keeps a reference to a void handle.
    instance_in(object)
        .into_iter()
        .zip([made])
        .for_each(|(it, made)| unsafe { (*it.cast::<Instance>()).handle = made });
    Ok(())
}

unsafe extern "C" fn new(
    class: *mut PyTypeObject,
    _: *mut PyObject,
    _: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: CPython calls this with the GIL, for a class that derives from ours.
    unsafe {
        slot(std::ptr::null_mut(), |py| {
            wrap(py, class, Handle::constant(PERMIT, Arg::VOID)).map(Bound::into_ptr)
        })
    }
}

pub unsafe extern "C" fn deallocate(object: *mut PyObject) {
    // SAFETY: CPython calls this once, for an `Instance` that holds a reference to its class.
    unsafe {
        let (instance, class) = (object.cast::<Instance>(), ffi::Py_TYPE(object));
        if !(*instance).weak_references.is_null() {
            ffi::PyObject_ClearWeakRefs(object);
        }
        if metart::managed::peer::has_peers() {
            super::peer::untie(object);
        }
        (&raw mut (*instance).handle).drop_in_place();
        (*class).tp_free.inspect(|free| free(object.cast()));
        ffi::Py_DECREF(class.cast());
    }
}

/// As for any object, but an unknown name gets the runtime's message, with its suggestion.
unsafe extern "C" fn set_attribute(
    object: *mut PyObject,
    name: *mut PyObject,
    value: *mut PyObject,
) -> c_int {
    // SAFETY: CPython calls this with the GIL, an `Instance` and a string.
    unsafe {
        let may_hide_method = !value.is_null() && ffi::PyCallable_Check(value) != 0;
        let check = |py: Python| {
            let name = Borrowed::from_ptr(py, name);
            (hooks().check_attribute)(&Borrowed::from_ptr(py, object), name.extract()?)
                .map(|()| true)
        };
        if may_hide_method && !slot(false, check) {
            return -1;
        }
        if ffi::PyObject_GenericSetAttr(object, name, value) == 0 {
            return 0;
        }
        slot(-1, |py| {
            let error = PyErr::fetch(py);
            let (object, name) =
                (Bound::from_borrowed_ptr(py, object), Bound::from_borrowed_ptr(py, name));
            if error.get_type(py).is(py.get_type::<PyAttributeError>())
                && let Some(class) = metaclass::class_of(&object.get_type())
            {
                class.field(name.extract()?).or_raise()?;
            }
            Err(error)
        })
    }
}

/// Whether an address lies in a pool of CPython's allocator for small objects, by the pool's header:
/// that holds its size class, and the last offset that a block of that size can have.
fn is_in_pool(heap: &mut metart::heap::Heap, address: usize) -> bool {
    const POOL_SIZE: usize = 16 << 10;
    let mut word = |offset| heap.read_word(address / POOL_SIZE * POOL_SIZE + offset).unwrap_or(0);
    let (block_size, last_offset) = (((word(32) >> 32) + 1) * 16, word(40) >> 32);
    block_size <= 512 && last_offset == POOL_SIZE - block_size
}

/// Whether a block holds a Python object, after the headers that its class may ask for: the class of
/// its class's class is `type`.
fn is_object(heap: &mut metart::heap::Heap, block: std::ops::Range<usize>) -> bool {
    let mut class_of = |object: usize| {
        let is_plausible = (4096..1 << 48).contains(&object) && object.is_multiple_of(8);
        is_plausible.then(|| heap.read_word(object + offset_of!(PyObject, ob_type)))?
    };
    let mut starts = [0, 16, 32]
        .into_iter()
        .map(|it| block.start + it)
        .filter(|it| it + size_of::<PyObject>() <= block.end);
    starts.any(|it| {
        (0..3).try_fold(it, |object, _| class_of(object))
            == Some((&raw const ffi::PyType_Type).addr())
    })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let slots = [
        (ffi::Py_tp_doc, c"The base of every C++ object.".as_ptr().cast_mut().cast()),
        (ffi::Py_tp_new, new as *mut _),
        (ffi::Py_tp_dealloc, deallocate as *mut _),
        (ffi::Py_tp_setattro, set_attribute as *mut _),
    ];
    metart::managed::set_front_end_memory(FrontEndMemory { maps: is_in_pool, is_object });
    // SAFETY: the slots are those of an `Instance`, which has room for weak references.
    unsafe {
        let (base, size) = (&raw mut ffi::PyBaseObject_Type, size_of::<Instance>());
        OBJECT.create(module, c"metart.Object", base, size, &slots)?;
        (*OBJECT.as_ptr()).tp_weaklistoffset = offset_of!(Instance, weak_references) as isize;
    }
    Ok(())
}
