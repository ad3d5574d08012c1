//! Types that are made from slots, and what the body of a slot needs.

use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};
use std::ffi::{CStr, c_int, c_ulong, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A type that is made as the module is imported, and is never freed.
pub struct StaticType(AtomicPtr<PyTypeObject>);

impl StaticType {
    pub const fn new() -> StaticType {
        StaticType(AtomicPtr::new(null_mut()))
    }

    #[inline(always)]
    pub fn as_ptr(&self) -> *mut PyTypeObject {
        self.0.load(Ordering::Relaxed)
    }

    pub fn bind<'py>(&self, py: Python<'py>) -> Bound<'py, PyType> {
        // SAFETY: `create` has run before any of the module's functions can.
        unsafe { PyType::from_borrowed_type_ptr(py, self.as_ptr()) }
    }

    /// Makes the type, whose objects have `size` bytes, and adds it to the module.
    ///
    /// # Safety
    /// The slots suit such objects, which begin with one of `base`.
    pub unsafe fn create<'py>(
        &self,
        module: &Bound<'py, PyModule>,
        name: &'static CStr,
        base: *mut PyTypeObject,
        size: usize,
        slots: &[(c_int, *mut c_void)],
    ) -> PyResult<Bound<'py, PyType>> {
        let all = slots.iter().chain([&(0, null_mut())]);
        let mut slots: Vec<_> =
            all.map(|&(slot, pfunc)| ffi::PyType_Slot { slot, pfunc }).collect();
        let mut spec = ffi::PyType_Spec {
            name: name.as_ptr(),
            basicsize: size as c_int,
            itemsize: 0,
            flags: (ffi::Py_TPFLAGS_DEFAULT | ffi::Py_TPFLAGS_BASETYPE) as _,
            slots: slots.as_mut_ptr(),
        };
        // SAFETY: the list of slots ends with a zero, and the name is static, as CPython requires.
        let made = unsafe {
            let made = ffi::PyType_FromSpecWithBases(&mut spec, base.cast());
            Bound::from_owned_ptr_or_err(module.py(), made)
        };
        let made = made?.cast_into::<PyType>()?;
        self.0.store(made.clone().into_ptr().cast(), Ordering::Relaxed);
        module.add(made.name()?, &made)?;
        Ok(made)
    }
}

/// Sets and clears flags of a type.
///
/// # Safety
/// The type has what the new flags promise.
pub unsafe fn change_flags(ty: *mut PyTypeObject, set: c_ulong, cleared: c_ulong) {
    // SAFETY: the type is live, and the GIL guards its flags.
    unsafe { (*ty).tp_flags = ((*ty).tp_flags | set) & !cleared }
}

/// Runs the body of a slot that CPython has called. A failure sets the exception and gives `failed`.
///
/// # Safety
/// This thread holds the GIL.
#[inline(always)]
pub unsafe fn slot<T>(failed: T, body: impl FnOnce(Python) -> PyResult<T>) -> T {
    #[cold]
    fn raise(error: Option<PyErr>) {
        let error = error.unwrap_or_else(|| PanicException::new_err("a fault in metart itself"));
        Python::attach(|py| error.restore(py));
    }
    // SAFETY: CPython holds the GIL while it calls a slot.
    let py = unsafe { Python::assume_attached() };
    match catch_unwind(AssertUnwindSafe(|| body(py))) {
        Ok(Ok(value)) => return value,
        Ok(Err(error)) => raise(Some(error)),
        Err(_) => raise(None),
    }
    failed
}

/// The keywords of a vectorcall.
///
/// # Safety
/// `tuple` is null, or a tuple that lives for `'a`.
#[inline(always)]
pub(super) unsafe fn names<'a>(tuple: *mut PyObject) -> &'a [*mut PyObject] {
    if tuple.is_null() {
        return &[];
    }
    // SAFETY: a tuple holds its items inline, and never changes.
    unsafe {
        let first = &raw const (*tuple.cast::<ffi::PyTupleObject>()).ob_item;
        std::slice::from_raw_parts(first.cast(), ffi::PyTuple_GET_SIZE(tuple) as usize)
    }
}

/// The arguments of a vectorcall.
#[derive(Clone, Copy)]
pub struct Arguments<'a, 'py> {
    /// Those with keywords come last.
    pub values: &'a [Bound<'py, PyAny>],
    pub keywords: &'a [Bound<'py, PyString>],
}

impl<'a, 'py> Arguments<'a, 'py> {
    pub fn positional(values: &'a [Bound<'py, PyAny>]) -> Self {
        Arguments { values, keywords: &[] }
    }

    /// # Safety
    /// They are what CPython gives to a `vectorcallfunc`, which has not returned yet.
    #[inline(always)]
    pub(super) unsafe fn new(
        first: *const *mut PyObject,
        count: usize,
        keywords: *mut PyObject,
    ) -> Self {
        // SAFETY: `first` has a value for each count and keyword, and a `Bound` is a pointer to its object.
        unsafe {
            let keywords = names(keywords);
            let keywords: &[Bound<PyString>] =
                std::slice::from_raw_parts(keywords.as_ptr().cast(), keywords.len());
            let values = match ffi::PyVectorcall_NARGS(count) as usize + keywords.len() {
                0 => &[],
                len => std::slice::from_raw_parts(first.cast(), len),
            };
            Arguments { values, keywords }
        }
    }

    /// The first, unless it has a keyword, and the rest.
    #[inline(always)]
    pub fn split_first(self) -> Option<(&'a Bound<'py, PyAny>, Self)> {
        let (first, values) = self.values.split_first()?;
        (self.keywords.len() <= values.len()).then_some((first, Arguments { values, ..self }))
    }
}

/// Defines a `vectorcallfunc`: a fast path that falls back on another, or the general path.
/// CPython must call it with the GIL, for a callee that its body can take.
macro_rules! vectorcall {
    ($(#[$meta:meta])* $name:ident = |$callee:ident, $first:ident, $len:ident, $names:ident| $quick:expr, else $next:ident) => {
        $crate::cpython::slots::vectorcall!(@ $(#[$meta])* $name($callee, $first, count, keywords) {
            let $len = pyo3::ffi::PyVectorcall_NARGS(count) as usize;
            let $names = $crate::cpython::slots::names(keywords);
            $quick.unwrap_or_else(|| $next($callee, $first, count, keywords))
        });
    };
    ($name:ident = |$py:ident, $callee:ident, $arguments:ident| $body:expr) => {
        $crate::cpython::slots::vectorcall!(@ #[inline(never)] $name($callee, first, count, keywords) {
            let $arguments = $crate::cpython::slots::Arguments::new(first, count, keywords);
            $crate::cpython::slots::slot(std::ptr::null_mut(), |$py| $body.map(pyo3::Bound::into_ptr))
        });
    };
    (@ $(#[$meta:meta])* $name:ident($callee:ident, $first:ident, $count:ident, $keywords:ident) $body:block) => {
        $(#[$meta])*
        unsafe extern "C" fn $name(
            $callee: *mut pyo3::ffi::PyObject,
            $first: *const *mut pyo3::ffi::PyObject,
            $count: usize,
            $keywords: *mut pyo3::ffi::PyObject,
        ) -> *mut pyo3::ffi::PyObject {
            // SAFETY: CPython calls a `vectorcallfunc` with the GIL, its callee and live arguments.
            unsafe { $body }
        }
    };
}
pub(super) use vectorcall;
