//! Objects that CPython calls by its quickest protocol.

use super::slots::{change_flags, vectorcall};
use super::{AnyResult, CallCache, UnderGil, hooks};
use pyo3::PyClass;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyCFunction;
use std::sync::atomic::{AtomicPtr, Ordering};

unsafe extern "C" {
    static mut PyMethod_Type: ffi::PyTypeObject;
    fn PyMethod_New(function: *mut PyObject, object: *mut PyObject) -> *mut PyObject;
    fn PyInstanceMethod_New(function: *mut PyObject) -> *mut PyObject;
}

/// A base class. A call tries its cache, and else goes to the hook.
#[pyclass(frozen, subclass, immutable_type, module = "metart._native")]
pub struct Callable {
    /// CPython calls whatever is here.
    vectorcall: AtomicPtr<()>,
    pub cache: UnderGil<CallCache>,
}

impl Callable {
    pub fn new(py: Python) -> Callable {
        let vectorcall = AtomicPtr::new(call_numeric as ffi::vectorcallfunc as *mut ());
        Callable { vectorcall, cache: UnderGil::new(py, CallCache::default()) }
    }
}

/// # Safety
/// CPython has called a `vectorcall` of this object, with the GIL.
#[inline(always)]
unsafe fn callable_at<'a>(object: *mut PyObject) -> (&'a Callable, &'a CallCache) {
    // SAFETY: only a `Callable` holds these functions, and CPython keeps it alive during the call.
    unsafe {
        let py = Python::assume_attached();
        let callable = Borrowed::from_ptr(py, object).cast_unchecked::<Callable>().get();
        (callable, callable.cache.get(py))
    }
}

// Three entry points, the fastest first. Each falls back on the next. Only a `Callable` holds them.
vectorcall! {
    call_numeric = |callee, first, len, names| names.is_empty().then(|| callable_at(callee).1.run_numeric(first, len)).flatten(),
    else call_cached
}
vectorcall! {
    #[inline(never)]
    call_cached = |callee, first, len, names| callable_at(callee).1.run(first, len, names),
    else call_slowly
}
vectorcall! {
    call_slowly = |py, callee, arguments| {
        let result = (hooks().call)(&Borrowed::from_ptr(py, callee), arguments);
        let (callable, cache) = callable_at(callee);
        if !cache.may_be_numeric() {
            let next = call_cached as ffi::vectorcallfunc as *mut ();
            callable.vectorcall.store(next, Ordering::Relaxed);
        }
        result
    }
}

/// Has CPython call the objects of `T` directly, and as methods without [`bind`]ing them first.
pub fn enable_calls<T: PyClass<BaseType = Callable>>(py: Python) -> PyResult<()> {
    let sample = Bound::new(py, Callable::new(py))?;
    let offset = std::ptr::from_ref(&sample.get().vectorcall).addr() - sample.as_ptr().addr();
    let class = py.get_type::<T>().as_type_ptr();
    // SAFETY: each `T` begins with a `Callable`, which has its `vectorcall` at that offset.
    unsafe {
        (*class).tp_vectorcall_offset = offset as isize;
        (*class).tp_call = Some(ffi::PyVectorcall_Call);
        change_flags(class, ffi::Py_TPFLAGS_HAVE_VECTORCALL | ffi::Py_TPFLAGS_METHOD_DESCRIPTOR, 0);
    }
    Ok(())
}

/// `function` with `object` as its first argument.
pub fn bind<'py>(function: &Bound<'py, PyAny>, object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    // SAFETY: it takes any two objects, and gives a new reference.
    unsafe {
        Bound::from_owned_ptr_or_err(
            function.py(),
            PyMethod_New(function.as_ptr(), object.as_ptr()),
        )
    }
}

/// The function and the object of a bound method.
pub fn parts_of_method<'py>(
    value: &Bound<'py, PyAny>,
) -> Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    (value.get_type_ptr() == &raw mut PyMethod_Type).then_some(())?;
    let part = |name| value.getattr(name).ok();
    part(pyo3::intern!(value.py(), "__func__")).zip(part(pyo3::intern!(value.py(), "__self__")))
}

/// Whether it is a function in Python that has no attributes, and so does not claim to wrap another.
pub fn is_bare_function(value: &Bound<PyAny>) -> bool {
    // SAFETY: it is such a function.
    value.is_exact_instance_of::<pyo3::types::PyFunction>()
        && unsafe { (*value.as_ptr().cast::<ffi::PyFunctionObject>()).func_dict }.is_null()
}

/// Whether it is a built-in function or bound method that takes just one argument, as `list.append` does.
pub fn is_unary_builtin(value: &Bound<PyAny>) -> bool {
    // SAFETY: it is a built-in function.
    value.is_instance_of::<PyCFunction>()
        && unsafe { ffi::PyCFunction_GetFlags(value.as_ptr()) } & ffi::METH_O != 0
}

/// Makes a function that takes its object first into a method.
pub fn method(function: Bound<'_, PyCFunction>) -> AnyResult<'_> {
    // SAFETY: it takes any callable, and gives a new reference.
    unsafe { Bound::from_owned_ptr_or_err(function.py(), PyInstanceMethod_New(function.as_ptr())) }
}
