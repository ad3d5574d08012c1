//! The type of the classes: it knows each one's [`Klass`], and makes calling it quick.

use super::slots::{StaticType, change_flags, vectorcall};
use super::{AnyResult, CallCache, hooks, instance};
use metart::Klass;
use metart::managed::Handle;
use pyo3::ffi::{self, PyTypeObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple, PyType};
use std::mem::offset_of;

static CLASS: StaticType = StaticType::new();
/// It derives from [`CLASS`]. The objects of its classes are Python exceptions, and no `Instance`s.
static EXCEPTION_CLASS: StaticType = StaticType::new();

/// Follows the type object. It is all zeros in a class that Python code derived.
#[repr(C)]
#[derive(Clone, Copy)]
struct Extra {
    class: Option<Klass>,
    cache: Option<&'static CallCache>,
}

/// # Safety
/// `class` is an object of [`CLASS`].
#[inline(always)]
unsafe fn extra(class: *mut PyTypeObject) -> *mut Extra {
    // SAFETY: the metaclass adds an `Extra` to the size of `type`.
    unsafe { class.byte_offset(ffi::PyType_Type.tp_basicsize).cast() }
}

/// Whether the metaclass of `class` is exactly ours. The objects of such a class are `Instance`s.
///
/// # Safety
/// `class` is a live type.
#[inline(always)]
pub unsafe fn is_made(class: *mut PyTypeObject) -> bool {
    // SAFETY: a type is an object, whose header names its metaclass.
    unsafe { ffi::Py_TYPE(class.cast()) == CLASS.as_ptr() }
}

/// The C++ class that this very type stands for.
pub fn own_class(class: &Bound<PyAny>) -> Option<Klass> {
    // SAFETY: an object whose type is the metaclass has an `Extra`.
    unsafe {
        [CLASS.as_ptr(), EXCEPTION_CLASS.as_ptr()]
            .contains(&ffi::Py_TYPE(class.as_ptr()))
            .then(|| (*extra(class.as_ptr().cast())).class)?
    }
}

/// The C++ class that a type stands for or derives from.
pub fn class_of(class: &Bound<PyType>) -> Option<Klass> {
    class.mro().iter().find_map(|base| own_class(&base))
}

/// The Python type of a C++ class. It is never freed.
#[derive(Clone, Copy)]
pub struct Class(*mut PyTypeObject);

// SAFETY: each method that uses the pointer takes a `Python`, which proves that the GIL is held.
unsafe impl Send for Class {}

impl Class {
    /// With no bases, it derives from `metart.Object`.
    pub fn create(
        class: Klass,
        name: &str,
        bases: &[Class],
        members: &Bound<PyDict>,
    ) -> PyResult<Class> {
        let py = members.py();
        members.set_item("__slots__", ())?;
        let bases = match bases {
            [] => PyTuple::new(py, [instance::object_type(py)])?,
            _ => PyTuple::new(py, bases.iter().map(|it| it.bind(py)))?,
        };
        let arguments = (CLASS.bind(py), name, bases, members);
        let made = py.get_type::<PyType>().call_method1("__new__", arguments)?;
        let ty = made.cast_into::<PyType>()?.into_ptr().cast();
        // SAFETY: the type is new, and its objects are bare `Instance`s. They refer to no Python object,
        // so the collector, which every class statement asks for, has nothing to do for them.
        unsafe {
            extra(ty).write(Extra { class: Some(class), cache: Some(Box::leak(Box::default())) });
            change_flags(ty, 0, ffi::Py_TPFLAGS_HAVE_GC);
            ((*ty).tp_traverse, (*ty).tp_clear) = (None, None);
            (*ty).tp_free = Some(ffi::PyObject_Free);
            (*ty).tp_dealloc = Some(instance::deallocate);
            (*ty).tp_vectorcall = Some(construct);
        }
        Ok(Class(ty))
    }

    /// `bases` have to include an exception.
    pub fn create_exception(
        class: Klass,
        name: &str,
        bases: &Bound<PyTuple>,
        members: &Bound<PyDict>,
    ) -> PyResult<Class> {
        let py = members.py();
        let arguments = (EXCEPTION_CLASS.bind(py), name, bases, members);
        let made = py.get_type::<PyType>().call_method1("__new__", arguments)?;
        let ty = made.cast_into::<PyType>()?.into_ptr().cast();
        // SAFETY: the type is new, and has an `Extra`.
        unsafe { extra(ty).write(Extra { class: Some(class), cache: None }) };
        Ok(Class(ty))
    }

    #[inline(always)]
    pub fn is_exception(self, _: Python) -> bool {
        // SAFETY: the type is live.
        unsafe { !is_made(self.0) }
    }

    pub fn bind(self, py: Python<'_>) -> Bound<'_, PyType> {
        // SAFETY: `create` has kept a reference to it.
        unsafe { PyType::from_borrowed_type_ptr(py, self.0) }
    }

    /// An object of it that holds `handle`, unless the C++ object belongs to one of a Python subclass.
    #[inline(always)]
    pub fn instance(self, py: Python<'_>, handle: Handle) -> AnyResult<'_> {
        match metart::managed::peer::has_peers() {
            true => super::peer::existing(py, handle).or_else(|it| self.new_instance(py, it)),
            false => self.new_instance(py, handle),
        }
    }

    #[inline(always)]
    pub fn new_instance(self, py: Python<'_>, handle: Handle) -> AnyResult<'_> {
        // SAFETY: that gives a new reference, or null with an exception set.
        unsafe { Bound::from_owned_ptr_or_err(py, self.allocate(py, handle)) }
    }

    #[inline(always)]
    pub(super) fn allocate(self, py: Python, handle: Handle) -> *mut ffi::PyObject {
        if self.is_exception(py) {
            return self.allocate_exception(py, handle);
        }
        // SAFETY: `create` has made the class.
        unsafe { instance::allocate(self.0, handle) }
    }

    #[cold]
    #[inline(never)]
    fn allocate_exception(self, py: Python, handle: Handle) -> *mut ffi::PyObject {
        let make = |_: Python| instance::wrap_as(&self.bind(py), handle).map(Bound::into_ptr);
        // SAFETY: this thread holds the GIL.
        unsafe { super::slots::slot(std::ptr::null_mut(), make) }
    }
}

// Only a type that `Class::create` made holds these.
vectorcall! {
    construct = |class, first, len, names| (*extra(class.cast())).cache.and_then(|it| it.run(first, len, names)),
    else construct_slowly
}
vectorcall! {
    construct_slowly = |py, class, arguments| {
        let Extra { class: Some(klass), cache: Some(cache) } = *extra(class.cast()) else {
            unreachable!("`create` has set them")
        };
        (hooks().construct)(py, klass, cache, arguments)
    }
}

/// What `type` does to set an attribute of a class, whatever its metaclass would.
pub fn set_type_attribute(
    class: &Bound<PyType>,
    name: &Bound<PyString>,
    value: &Bound<PyAny>,
) -> PyResult<()> {
    // SAFETY: the slot takes a type, a string and any object.
    let status = unsafe {
        ffi::PyType_Type.tp_setattro.map(|set| set(class.as_ptr(), name.as_ptr(), value.as_ptr()))
    };
    if status == Some(0) { Ok(()) } else { Err(PyErr::fetch(class.py())) }
}

pub fn metaclass(py: Python<'_>) -> Bound<'_, PyType> {
    CLASS.bind(py)
}

pub(super) fn exception_metaclass(py: Python<'_>) -> Bound<'_, PyType> {
    EXCEPTION_CLASS.bind(py)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    // SAFETY: a class is a `type` with an `Extra`, and is called through its own `tp_vectorcall`.
    unsafe {
        let size = ffi::PyType_Type.tp_basicsize as usize + size_of::<Extra>();
        CLASS.create(module, c"metart._native.Class", &raw mut ffi::PyType_Type, size, &[])?;
        (*CLASS.as_ptr()).tp_vectorcall_offset = offset_of!(PyTypeObject, tp_vectorcall) as isize;
        change_flags(CLASS.as_ptr(), ffi::Py_TPFLAGS_HAVE_VECTORCALL, 0);
        EXCEPTION_CLASS.create(
            module,
            c"metart._native.ExceptionClass",
            CLASS.as_ptr(),
            size,
            &[],
        )?;
    }
    Ok(())
}
