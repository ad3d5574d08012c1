//! What the hot paths need of CPython's own API, beneath PyO3.

use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyType};
use std::ffi::{CStr, c_int, c_ulong, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

/// Something that only the holder of the GIL touches.
#[repr(transparent)]
pub struct UnderGil<T>(pub T);

// SAFETY: the module asks for the GIL, and such a value is reached only from a Python object.
unsafe impl<T> Send for UnderGil<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for UnderGil<T> {}

/// A type that is made as the module is imported, and lives for good.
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
        // SAFETY: passed on from the caller.
        let made =
            unsafe { owned(module.py(), ffi::PyType_FromSpecWithBases(&mut spec, base.cast())) };
        let made = made?.cast_into::<PyType>()?;
        self.0.store(made.clone().into_ptr().cast(), Ordering::Relaxed);
        module.add(made.name()?, &made)?;
        Ok(made)
    }
}

/// # Safety
/// `object` is a new reference, or null with an exception set.
#[inline]
pub unsafe fn owned(py: Python<'_>, object: *mut PyObject) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: passed on from the caller.
    unsafe { Bound::from_owned_ptr_or_err(py, object) }
}

/// Sets and clears flags of a type.
///
/// # Safety
/// The type has what the new flags promise.
pub unsafe fn change_flags(ty: *mut PyTypeObject, set: c_ulong, cleared: c_ulong) {
    // SAFETY: passed on from the caller.
    unsafe { (*ty).tp_flags = ((*ty).tp_flags | set) & !cleared }
}

/// Makes a function that takes its object first into a method.
pub fn method<'py>(function: Bound<'py, PyCFunction>) -> PyResult<Bound<'py, PyAny>> {
    unsafe extern "C" {
        fn PyInstanceMethod_New(function: *mut PyObject) -> *mut PyObject;
    }
    // SAFETY: it takes any callable.
    unsafe { owned(function.py(), PyInstanceMethod_New(function.as_ptr())) }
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
    // SAFETY: passed on from the caller.
    let py = unsafe { Python::assume_attached() };
    match catch_unwind(AssertUnwindSafe(|| body(py))) {
        Ok(Ok(value)) => return value,
        Ok(Err(error)) => raise(Some(error)),
        Err(_) => raise(None),
    }
    failed
}

/// The arguments of a vectorcall.
#[derive(Clone, Copy)]
pub struct Arguments<'a, 'py> {
    /// Those with keywords come last.
    pub values: &'a [Bound<'py, PyAny>],
    /// Null, or a tuple of strings.
    keywords: *mut PyObject,
}

impl<'a, 'py> Arguments<'a, 'py> {
    pub fn positional(values: &'a [Bound<'py, PyAny>]) -> Self {
        Arguments { values, keywords: null_mut() }
    }

    /// # Safety
    /// They are what CPython gives to a `vectorcallfunc`, which has not returned yet.
    #[inline(always)]
    pub unsafe fn new(first: *const *mut PyObject, count: usize, keywords: *mut PyObject) -> Self {
        // SAFETY: passed on from the caller, and a `Bound` is a pointer to its object.
        unsafe {
            let named = if keywords.is_null() { 0 } else { ffi::PyTuple_GET_SIZE(keywords) };
            let values = match (ffi::PyVectorcall_NARGS(count) + named) as usize {
                0 => &[],
                len => std::slice::from_raw_parts(first.cast(), len),
            };
            Arguments { values, keywords }
        }
    }

    #[inline(always)]
    pub fn has_keywords(self) -> bool {
        !self.keywords.is_null()
    }

    pub fn keywords(self, py: Python) -> PyResult<Vec<String>> {
        // SAFETY: the tuple outlives the call.
        let tuple = unsafe { Bound::from_borrowed_ptr_or_opt(py, self.keywords) };
        tuple.map_or(Ok(Vec::new()), |it| it.extract())
    }

    /// The first, unless it has a keyword, and the rest.
    #[inline(always)]
    pub fn split_first(self) -> Option<(&'a Bound<'py, PyAny>, Self)> {
        let (first, values) = self.values.split_first()?;
        // SAFETY: it is null or a tuple.
        let is_named = self.has_keywords()
            && unsafe { ffi::PyTuple_GET_SIZE(self.keywords) } as usize > values.len();
        (!is_named).then_some((first, Arguments { values, ..self }))
    }
}

/// Defines a `vectorcallfunc`: a quick way that passes on what it does not cover, or the last way.
/// CPython must call it with the GIL, for a callee that its body can take.
macro_rules! vectorcall {
    ($(#[$meta:meta])* $name:ident = |$callee:ident, $first:ident, $len:ident| $quick:expr, else $next:ident) => {
        $crate::raw::vectorcall!(@ $(#[$meta])* $name($callee, $first, count, keywords) {
            let $len = pyo3::ffi::PyVectorcall_NARGS(count) as usize;
            let result = if keywords.is_null() { $quick } else { None };
            result.unwrap_or_else(|| $next($callee, $first, count, keywords))
        });
    };
    ($name:ident = |$py:ident, $callee:ident, $arguments:ident| $body:expr) => {
        $crate::raw::vectorcall!(@ #[inline(never)] $name($callee, first, count, keywords) {
            let $arguments = $crate::raw::Arguments::new(first, count, keywords);
            $crate::raw::slot(std::ptr::null_mut(), |$py| $body.map(pyo3::Bound::into_ptr))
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
            // SAFETY: as the macro requires.
            unsafe { $body }
        }
    };
}
pub(crate) use vectorcall;

/// Adds `#[pyfunction]`s to a module.
macro_rules! add_functions {
    ($module:ident: $($function:path),* $(,)?) => {{
        $($module.add_function(pyo3::wrap_pyfunction!($function, $module)?)?;)*
        Ok(())
    }};
}
pub(crate) use add_functions;

/// A `#[pyfunction]` as a method.
macro_rules! method_of {
    ($py:expr, $function:path) => {
        pyo3::wrap_pyfunction!($function, $py).and_then($crate::raw::method)
    };
}
pub(crate) use method_of;
