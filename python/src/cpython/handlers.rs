//! The handlers through which C++ calls a Python function or method. Numbers take no general path.

use super::reentry::{self, Exposed, or_hang};
use super::{builtins, hooks, instance};
use crate::errors::to_error;
use foldhash::HashMap;
use metart::callback::{
    Callback, Handler, Invocation, Returned, Signature, Subclass, SubclassBuilder,
};
use metart::managed::Loans;
use metart::model::{Function, Scalar};
use metart::{Live, Result, Type};
use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ops::RangeInclusive;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

unsafe extern "C" {
    fn _PyType_Lookup(class: *mut PyTypeObject, name: *mut PyObject) -> *mut PyObject;
}

type Vectorcall = unsafe extern "C-unwind" fn(
    *mut PyObject,
    *const *mut PyObject,
    usize,
    *mut PyObject,
) -> *mut PyObject;

unsafe extern "C-unwind" {
    fn PyObject_VectorcallMethod(
        name: *mut PyObject,
        values: *const *mut PyObject,
        count: usize,
        keywords: *mut PyObject,
    ) -> *mut PyObject;
}

/// What `name` means in a class, with no descriptor run.
pub fn look_up<'py>(
    class: &Bound<'py, PyType>,
    name: &Bound<'py, PyString>,
) -> Option<Bound<'py, PyAny>> {
    // SAFETY: it takes a type and a string, and gives a borrowed reference or null.
    unsafe {
        Bound::from_borrowed_ptr_or_opt(
            class.py(),
            _PyType_Lookup(class.as_type_ptr(), name.as_ptr()),
        )
    }
}

/// A number that changes whenever a class or one of its bases does. Zero if it has none yet.
pub fn version_of(class: &Bound<PyType>) -> u32 {
    // SAFETY: the type is live.
    unsafe { (*class.as_type_ptr()).tp_version_tag }
}

/// Which arguments Python gets, and which of them and of the result are common numbers.
struct Marshal {
    params: Vec<(usize, Option<Scalar>)>,
    /// If all are such numbers: how many, and each with its index. It lies here, to save a load.
    numbers: Option<(u8, [(u8, Scalar); MOST_QUICK])>,
    is_void: bool,
    result: Option<Scalar>,
}

const MOST_QUICK: usize = 8;

impl Marshal {
    fn new(function: &Function<Live>, passed: impl Iterator<Item = usize>) -> Marshal {
        let number = |ty: Type| ty.scalar().filter(|&it| builtins::is_common(it));
        let params: Vec<_> = passed.map(|at| (at, number(function.params[at].ty))).collect();
        let mut numbers = [(0, Scalar::Int); MOST_QUICK];
        let is_numeric = params.iter().enumerate().all(|(nth, &(at, scalar))| {
            let entry = u8::try_from(at).ok().zip(scalar).zip(numbers.get_mut(nth));
            entry.map(|(it, slot)| *slot = it).is_some()
        });
        Marshal {
            numbers: is_numeric.then_some((params.len() as u8, numbers)),
            params,
            is_void: function.result.ty == Type::VOID,
            result: number(function.result.ty),
        }
    }

    /// Calls `callee` through `vectorcall`, with `this` first unless that is null.
    ///
    /// # Safety
    /// The GIL is held, and `vectorcall` takes `callee`. Both objects stay alive meanwhile.
    #[inline(always)]
    unsafe fn call(
        &self,
        py: Python,
        call: &Invocation,
        (vectorcall, callee): (Vectorcall, *mut PyObject),
        this: *mut PyObject,
    ) -> Result<Returned> {
        let Some((count, numbers)) = &self.numbers else {
            // SAFETY: the same objects go to the same function.
            return unsafe { self.call_slowly(call, (vectorcall, callee), this) };
        };
        let count = usize::from(*count);
        let (mut values, first) = (
            [std::mem::MaybeUninit::<*mut PyObject>::uninit(); MOST_QUICK + 1],
            usize::from(this.is_null()),
        );
        let values = values.as_mut_ptr().cast::<*mut PyObject>();
        // SAFETY: each argument is the scalar that the signature says, and there is room for all of them.
        // A number that could not be made is null, and then nothing is called.
        unsafe {
            values.write(this);
            let mut is_whole = true;
            for (nth, &(at, scalar)) in numbers.get_unchecked(..count).iter().enumerate() {
                let number =
                    builtins::new_scalar(scalar, *call.argv().get_unchecked(usize::from(at)));
                is_whole &= !number.is_null();
                values.add(nth + 1).write(number);
            }
            let result = if is_whole {
                or_hang(|| vectorcall(callee, values.add(first), count + 1 - first, null_mut()))
            } else {
                null_mut()
            };
            (0..count).for_each(|nth| ffi::Py_XDECREF(*values.add(nth + 1)));
            match Bound::from_owned_ptr_or_opt(py, result) {
                Some(result) if self.stores(call, &result) => Ok(call.finished()),
                result => finish_slowly(&Loans::new(call), result, this),
            }
        }
    }

    /// Makes the result, if that takes no conversion.
    #[inline(always)]
    fn stores(&self, call: &Invocation, result: &Bound<PyAny>) -> bool {
        // SAFETY: the storage is for that scalar.
        self.is_void
            || self
                .result
                .and_then(|it| unsafe { builtins::store(it, call.result(), result.as_ptr()) })
                .is_some()
    }

    /// # Safety
    /// As for [`Marshal::call`].
    #[inline(never)]
    unsafe fn call_slowly(
        &self,
        call: &Invocation,
        (vectorcall, callee): (Vectorcall, *mut PyObject),
        this: *mut PyObject,
    ) -> Result<Returned> {
        // SAFETY: the GIL is held, `this` is null or live, and each number is the scalar that the signature says.
        unsafe {
            let (py, mut loans) = (Python::assume_attached(), Loans::new(call));
            let mut values =
                SmallVec::<[_; MOST_QUICK]>::from_iter(Bound::from_borrowed_ptr_or_opt(py, this));
            for &(at, scalar) in &self.params {
                let value = match scalar {
                    Some(scalar) => Bound::from_owned_ptr_or_err(
                        py,
                        builtins::new_scalar(scalar, call.argv()[at]),
                    ),
                    None => (hooks().lend)(py, &mut loans, at),
                };
                values.push(value.map_err(|error| Python::attach(|py| to_error(py, error)))?);
            }
            let result =
                or_hang(|| vectorcall(callee, values.as_ptr().cast(), values.len(), null_mut()));
            match Bound::from_owned_ptr_or_opt(py, result) {
                Some(result) if self.stores(call, &result) => Ok(call.finished()),
                result => finish_slowly(&loans, result, this),
            }
        }
    }
}

/// With no `result`, an exception is set.
///
/// # Safety
/// The GIL is held, and `this` is null or a live `Instance`.
#[inline(never)]
unsafe fn finish_slowly(
    loans: &Loans,
    result: Option<Bound<PyAny>>,
    this: *mut PyObject,
) -> Result<Returned> {
    // SAFETY: as the caller says.
    let (py, receiver) = unsafe {
        (Python::assume_attached(), (!this.is_null()).then(|| instance::handle_at(this)))
    };
    let outcome = result
        .ok_or_else(|| PyErr::fetch(py))
        .and_then(|it| (hooks().answer)(loans, &it, receiver));
    outcome.map_err(|error| Python::attach(|py| to_error(py, error)))
}

/// How CPython itself would call `callee`.
///
/// # Safety
/// It is a live object, and the GIL is held.
#[inline(always)]
unsafe fn vectorcall_of(callee: *mut PyObject) -> Vectorcall {
    unsafe extern "C-unwind" fn general(
        callee: *mut PyObject,
        values: *const *mut PyObject,
        count: usize,
        keywords: *mut PyObject,
    ) -> *mut PyObject {
        unsafe extern "C-unwind" {
            fn PyObject_VectorcallDict(
                callee: *mut PyObject,
                values: *const *mut PyObject,
                count: usize,
                keywords: *mut PyObject,
            ) -> *mut PyObject;
        }
        // SAFETY: with no keywords the two conventions are one.
        unsafe { PyObject_VectorcallDict(callee, values, count, keywords) }
    }
    // SAFETY: a class with the flag has such a function, or null, at that offset in its objects.
    unsafe {
        let class = &*ffi::Py_TYPE(callee);
        let has_own = class.tp_flags & ffi::Py_TPFLAGS_HAVE_VECTORCALL != 0;
        has_own
            .then(|| {
                callee.byte_offset(class.tp_vectorcall_offset).cast::<Option<Vectorcall>>().read()
            })
            .flatten()
            .unwrap_or(general)
    }
}

/// Owns a reference to a Python callable.
struct FunctionHandler(*mut PyObject, &'static Marshal, Exposed);

impl Handler for FunctionHandler {
    #[inline(always)]
    fn call(&self, call: &Invocation) -> Result<Returned> {
        // The callable may replace itself, and so drop this handler.
        let (function, marshal) = (self.0, self.1);
        // SAFETY: `enter` holds the GIL, and a reference keeps the function alive.
        let run = |py: Python| unsafe {
            let function = Bound::from_borrowed_ptr(py, function);
            marshal.call(
                py,
                call,
                (vectorcall_of(function.as_ptr()), function.as_ptr()),
                null_mut(),
            )
        };
        reentry::enter(run).unwrap_or_else(|| call.finish_with_default())
    }
}

impl Drop for FunctionHandler {
    fn drop(&mut self) {
        // SAFETY: the reference is the handler's own.
        unsafe { reentry::release(self.0) }
    }
}

/// A callback that calls `function`, which takes so many arguments. It holds one reference to that.
pub fn callback(
    function: &Bound<PyAny>,
    arity: &RangeInclusive<usize>,
    signature: &'static Signature,
) -> Callback {
    type Known = HashMap<(usize, usize), &'static Marshal>;
    static KNOWN: Mutex<Option<Known>> = Mutex::new(None);
    let passed = Signature::passed(signature.function(), arity).unwrap_or_default();
    let key = (std::ptr::from_ref(signature).addr(), passed.len());
    let make = || &*Box::leak(Box::new(Marshal::new(signature.function(), passed.into_iter())));
    let marshal = *KNOWN
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .get_or_insert_default()
        .entry(key)
        .or_insert_with(make);
    Callback::new(
        signature,
        FunctionHandler(function.clone().into_ptr(), marshal, Exposed::new(function.py())),
    )
}

/// Calls the method `name` of the Python object, whose class may be any.
struct MethodHandler {
    name: Py<PyString>,
    marshal: Marshal,
    /// The version of the class that was last seen, and its function. The class keeps that until it changes.
    last: Cell<(u32, *mut PyObject)>,
}

// SAFETY: `last` is used only under the GIL.
unsafe impl Send for MethodHandler {}
// SAFETY: as for `Send`.
unsafe impl Sync for MethodHandler {}

impl MethodHandler {
    /// # Safety
    /// The GIL is held, and `this` is live.
    #[inline(never)]
    unsafe fn call_by_name(
        &self,
        py: Python,
        call: &Invocation,
        this: *mut PyObject,
    ) -> Result<Returned> {
        // SAFETY: the lookup gives a borrowed reference, and a version that is not zero is that of one
        // state of one class.
        unsafe {
            let class = ffi::Py_TYPE(this);
            let found = _PyType_Lookup(class, self.name.as_ptr());
            if !found.is_null() && ffi::PyFunction_Check(found) != 0 && (*class).tp_version_tag != 0
            {
                self.last.set(((*class).tp_version_tag, found));
            }
            self.marshal.call(py, call, (PyObject_VectorcallMethod, self.name.as_ptr()), this)
        }
    }
}

impl Handler for MethodHandler {
    #[inline(always)]
    fn call(&self, call: &Invocation) -> Result<Returned> {
        // SAFETY: `enter` holds the GIL, a state is null or a live `Instance`, and `last` is valid for its version.
        let run = |py: Python| unsafe {
            let this = Bound::from_borrowed_ptr_or_opt(py, super::peer::object_of(call.state()))?;
            let (version, function) = self.last.get();
            if version != (*ffi::Py_TYPE(this.as_ptr())).tp_version_tag || function.is_null() {
                return Some(self.call_by_name(py, call, this.as_ptr()));
            }
            let function = Bound::from_borrowed_ptr(py, function);
            Some(self.marshal.call(
                py,
                call,
                (vectorcall_of(function.as_ptr()), function.as_ptr()),
                this.as_ptr(),
            ))
        };
        // The Python half is gone, or the interpreter is.
        let inherited =
            || if call.function().is_pure { call.finish_with_default() } else { call.call_base() };
        reentry::enter(run).flatten().unwrap_or_else(inherited)
    }
}

/// The subclass `name`, in which each method of these indices calls the Python method of that name.
pub fn subclass(
    mut builder: SubclassBuilder,
    name: &str,
    overrides: &[(usize, Bound<PyString>)],
) -> Result<Subclass> {
    for (index, name) in overrides {
        let function = builder.methods()[*index].function;
        let marshal = Marshal::new(function, 0..function.params.len());
        builder.set(
            *index,
            MethodHandler {
                name: name.clone().unbind(),
                marshal,
                last: Cell::new((0, null_mut())),
            },
        )?;
    }
    builder.build(name, super::peer::dispose)
}
