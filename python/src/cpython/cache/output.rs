//! Runs a cached call whose parameters are ready, and makes the Python value of its result.

use crate::cpython::slots::slot;
use crate::cpython::{Class, PERMIT, builtins, hooks, instance, text};
use crate::errors::OrRaise;
use metart::managed::{self, CallEffects, CallHandles, Handle, MemoryCache};
use metart::model::Scalar;
use metart::{Arg, CachedCall, Error, Form, Result, Value, container};
use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

/// What Python makes of the result. A `Linked` one may point into the receiver or an argument, so
/// the lifetime rules have to see it.
#[derive(Clone, Copy)]
pub enum Output {
    /// A number, or `None` for `void`.
    Number(Option<Scalar>),
    NumberReference(Scalar),
    Enum,
    CString,
    /// A new object of this Python class.
    Object(Class, Option<&'static MemoryCache>),
    /// A const reference to a small value, which is copied to an object of this Python class.
    Copy(Class, Option<&'static MemoryCache>),
    Other,
    /// A pointer or a reference to an object, with the Python class of its declared type.
    LinkedPointer(Class),
    LinkedObject(Class, Option<&'static MemoryCache>),
    LinkedOther,
}

impl Output {
    pub fn new(py: Python, call: &CachedCall, effects: &CallEffects) -> Option<Output> {
        let (ty, form) = (call.result.ty, call.result.form);
        let class = || (hooks().class_for)(py, ty).ok().filter(|it| !it.is_exception(py));
        let is_text = !call.makes_object && container::is_text(call.result);
        let is_small =
            || form == Form::Lvalue && call.result.is_const && managed::is_small_value(ty);
        let common = ty.scalar().filter(|&it| builtins::is_common(it));
        let is_pointer = container::smart_target(ty).is_some();
        Some(match (effects.ignores_result() || is_text, form, common) {
            (true, ..) if is_pointer => Output::Other,
            (false, ..) if ty.class().is_none() || is_pointer => Output::LinkedOther,
            (false, ..) if call.makes_object => {
                Output::LinkedObject(class()?, MemoryCache::new(ty))
            }
            (false, ..) if is_small() => Output::Copy(
                class().filter(|_| !managed::may_point(ty))?,
                MemoryCache::new(ty).filter(|_| ty.is_trivial()),
            ),
            (false, ..) => Output::LinkedPointer(class()?),
            (_, Form::Void, _) | (_, Form::Immediate, Some(_)) => Output::Number(common),
            (_, Form::Lvalue, Some(scalar)) => Output::NumberReference(scalar),
            (_, Form::Immediate, _) if ty.scalar().is_none() => Output::Enum,
            (_, Form::Pointer, _) if ty.scalar() == Some(Scalar::Char) => Output::CString,
            _ if call.makes_object && ty.class().is_some() => {
                Output::Object(class()?, MemoryCache::new(ty))
            }
            _ => Output::Other,
        })
    }

    pub fn is_linked(self) -> bool {
        matches!(self, Output::LinkedPointer(_) | Output::LinkedObject(..) | Output::LinkedOther)
    }
}

/// One call, ready to run. Each method gives a new reference, or null with an exception set.
#[derive(Clone, Copy)]
pub struct ReadyCall<'a> {
    py: Python<'a>,
    call: &'a CachedCall,
    receiver: *mut u8,
    argv: &'a [*mut u8],
}

impl<'a> ReadyCall<'a> {
    /// # Safety
    /// `receiver` and `argv` are what [`CachedCall::run`] needs.
    #[inline(always)]
    pub unsafe fn new(
        py: Python<'a>,
        call: &'a CachedCall,
        receiver: *mut u8,
        argv: &'a [*mut u8],
    ) -> Self {
        ReadyCall { py, call, receiver, argv }
    }

    /// # Safety
    /// `result` is large enough for the result.
    #[inline(always)]
    unsafe fn run_into(self, result: *mut u8) -> Result<()> {
        // SAFETY: `new` was given a valid receiver and parameters.
        unsafe { self.call.run_into(PERMIT, self.receiver, self.argv, result) }
    }

    /// For an [`Output::Number`].
    #[inline(always)]
    pub fn run_for_number(self, scalar: Option<Scalar>) -> *mut PyObject {
        let mut payload = MaybeUninit::<u128>::uninit();
        // SAFETY: a number fits a payload, and is read as its own type.
        unsafe {
            match (self.run_into(payload.as_mut_ptr().cast()), scalar) {
                (Err(error), _) => raise(self.py, error),
                (_, Some(scalar)) => builtins::new_scalar(scalar, payload.as_ptr().cast()),
                (_, None) => self.py.None().into_ptr(),
            }
        }
    }

    /// `output` was made for this call.
    #[inline(always)]
    pub fn run(self, output: Output, effects: &CallEffects, handles: CallHandles) -> *mut PyObject {
        // SAFETY: the cache gives memory for the result's type, which the thunk or the copy fills.
        let made = unsafe {
            match output {
                Output::Number(scalar) => return self.run_for_number(scalar),
                Output::Object(class, Some(memory)) => {
                    memory.make(PERMIT, |at| self.run_into(at)).map(|it| (class, it))
                }
                Output::LinkedObject(class, Some(memory)) if !handles.is_empty() => {
                    return slot(null_mut(), |py| {
                        let made = memory.make(PERMIT, |at| self.run_into(at)).or_raise()?;
                        let made = class.instance(py, made)?;
                        effects.link_result(instance::handle_at(made.as_ptr()), handles);
                        Ok(made.into_ptr())
                    });
                }
                Output::Copy(class, Some(memory)) => {
                    let copy = |at: *mut u8| {
                        let mut source = std::ptr::null::<u8>();
                        self.run_into((&raw mut source).cast())?;
                        at.copy_from_nonoverlapping(source, self.call.result.ty.size());
                        Ok(())
                    };
                    memory.make(PERMIT, copy).map(|it| (class, it.into_const()))
                }
                _ => return self.run_for_value(output, effects, handles),
            }
        };
        made.map_or_else(|error| raise(self.py, error), |(class, it)| class.allocate(self.py, it))
    }

    #[inline(never)]
    fn run_for_value(
        self,
        output: Output,
        effects: &CallEffects,
        handles: CallHandles,
    ) -> *mut PyObject {
        // SAFETY: `py` proves the GIL. Each arm reads the result as its declared type, and a pointer
        // that the library returns is null or valid.
        unsafe {
            slot(null_mut(), |py| {
                let value = self.call.run(PERMIT, self.receiver, self.argv).or_raise()?;
                let (ty, address) = (value.ty(), value.address());
                let number = || value.as_arg().number()?.to_integer();
                let linked = |value| effects.result(PERMIT, value, handles);
                match output {
                    Output::NumberReference(scalar) => {
                        return Ok(builtins::new_scalar(scalar, address));
                    }
                    Output::Enum => (hooks().enumerator)(py, ty, number().unwrap_or_default()),
                    Output::CString | Output::LinkedPointer(_) if address.is_null() => {
                        Ok(py.None().into_bound(py))
                    }
                    Output::CString => text(py, CStr::from_ptr(address.cast()).to_bytes()),
                    Output::Copy(class, _) => {
                        let copy = value.as_arg().copied().or_raise()?;
                        class.instance(py, Handle::new(PERMIT, copy).into_const())
                    }
                    Output::LinkedPointer(declared) => {
                        let object =
                            Arg::place(ty, address, self.call.result.is_const).most_derived();
                        let class = match object.ty() == ty {
                            true => declared,
                            false => (hooks().class_for)(py, object.ty())?,
                        };
                        class.instance(py, linked(Value::borrowed(PERMIT, object)))
                    }
                    Output::Object(class, _) => class.instance(py, Handle::new(PERMIT, value)),
                    Output::LinkedObject(class, _) => class.instance(py, linked(value)),
                    Output::LinkedOther => (hooks().value)(py, linked(value)),
                    _ => (hooks().value)(py, Handle::new(PERMIT, value)),
                }
                .map(Bound::into_ptr)
            })
        }
    }
}

#[cold]
fn raise(_: Python, error: Error) -> *mut PyObject {
    // SAFETY: the token proves that this thread holds the GIL.
    unsafe { slot(null_mut(), |_| Err(error).or_raise()) }
}
