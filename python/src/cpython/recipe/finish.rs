//! Enters the library, and makes the Python value of what it returns.
//!
//! # Safety
//! Each unsafe function needs the GIL, parameters that were filled as the outline says, and the user's
//! word for the call. It gives a new reference, or null with an exception set.

use crate::cpython::slots::slot;
use crate::cpython::{Class, PERMIT, builtins, hooks, instance, text};
use crate::errors::OrRaise;
use metart::managed::{self, CallEffects, CallHandles, Handle, MemoryCache};
use metart::model::Scalar;
use metart::{Error, Form, Outline, Value, container};
use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

/// What becomes of the result.
#[derive(Clone, Copy)]
pub enum Finish {
    /// A number, or nothing.
    Number(Option<Scalar>),
    /// A new object of this Python class.
    Made(Class, Option<&'static MemoryCache>),
    Enum,
    CString,
    Value,
    /// A reference to a number.
    Referred(Scalar),
    /// A const reference to a small value, which is copied to an object of this Python class.
    Copied(Class, Option<&'static MemoryCache>),
    /// A pointer or a reference to an object. This is the Python class of its declared type.
    TiedObject(Class),
    /// A new object of this Python class, which may point into the receiver or an argument.
    TiedMade(Class, Option<&'static MemoryCache>),
    TiedValue,
}

/// One call, ready to be made.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub outline: &'a Outline,
    pub rules: &'a CallEffects,
    /// Empty unless the result is tied.
    pub given: CallHandles<'a>,
    pub address: *mut u8,
    pub argv: &'a [*mut u8],
}

#[cold]
pub unsafe fn raise(error: Error) -> *mut PyObject {
    // SAFETY: see the module.
    unsafe { slot(null_mut(), |_| Err(error).or_raise()) }
}

impl Finish {
    pub fn of(py: Python, outline: &Outline, rules: &CallEffects) -> Option<Finish> {
        let (ty, form) = (outline.result.ty, outline.result.form);
        let class = || (hooks().class_for)(py, ty).ok();
        let is_text = !outline.makes_object && container::is_text(outline.result);
        let is_small =
            || form == Form::Lvalue && outline.result.is_const && managed::is_small_value(ty);
        Some(match (rules.ignores_result() || is_text, form, ty.scalar()) {
            (false, ..) if ty.class().is_some() => match outline.makes_object {
                true => Finish::TiedMade(class()?, MemoryCache::new(ty)),
                false if is_small() => Finish::Copied(
                    class().filter(|_| !managed::may_point(ty))?,
                    MemoryCache::new(ty).filter(|_| ty.is_trivial()),
                ),
                false => Finish::TiedObject(class()?),
            },
            (false, ..) => Finish::TiedValue,
            (_, Form::Void, _) => Finish::Number(None),
            (_, Form::Immediate, Some(scalar)) if builtins::is_common(scalar) => {
                Finish::Number(Some(scalar))
            }
            (_, Form::Lvalue, Some(scalar)) if builtins::is_common(scalar) => {
                Finish::Referred(scalar)
            }
            (_, Form::Immediate, None) => Finish::Enum,
            (_, Form::Pointer, Some(Scalar::Char)) => Finish::CString,
            _ if outline.makes_object && ty.class().is_some() => {
                Finish::Made(class()?, MemoryCache::new(ty))
            }
            _ => Finish::Value,
        })
    }

    pub fn is_tied(self) -> bool {
        matches!(self, Finish::TiedObject(_) | Finish::TiedMade(..) | Finish::TiedValue)
    }

    #[inline(always)]
    pub unsafe fn run(self, call: Call) -> *mut PyObject {
        // SAFETY: see the module.
        unsafe {
            match self {
                Finish::Number(scalar) => call.for_number(scalar),
                Finish::Copied(class, Some(spare)) => {
                    let Outline { entry, this_offset, result, .. } = *call.outline;
                    let copy = |at: *mut u8| {
                        let source = entry
                            .get::<*const u8>(call.address.wrapping_add(this_offset), call.argv)?;
                        at.copy_from_nonoverlapping(source, result.ty.size());
                        Ok(())
                    };
                    match spare.make(PERMIT, copy) {
                        Ok(made) => class.allocate(Python::assume_attached(), made.into_const()),
                        Err(error) => raise(error),
                    }
                }
                Finish::TiedMade(class, Some(spare)) if !call.given.is_empty() => {
                    let Outline { entry, this_offset, .. } = *call.outline;
                    let construct =
                        |at| entry.call(call.address.wrapping_add(this_offset), call.argv, at);
                    slot(null_mut(), |py| {
                        let made = class.instance(py, spare.make(PERMIT, construct).or_raise()?)?;
                        call.rules.link_result(instance::handle_at(made.as_ptr()), call.given);
                        Ok(made.into_ptr())
                    })
                }
                Finish::Made(class, Some(spare)) => {
                    let Outline { entry, this_offset, .. } = *call.outline;
                    let construct =
                        |at| entry.call(call.address.wrapping_add(this_offset), call.argv, at);
                    match spare.make(PERMIT, construct) {
                        Ok(made) => class.allocate(Python::assume_attached(), made),
                        Err(error) => raise(error),
                    }
                }
                _ => self.run_for_value(call),
            }
        }
    }

    #[inline(never)]
    unsafe fn run_for_value(self, call: Call) -> *mut PyObject {
        // SAFETY: see the module. A pointer that the library returns is null or valid.
        unsafe {
            slot(null_mut(), |py| {
                let value = call.outline.invoke(call.address, call.argv).or_raise()?;
                let (ty, address) = (value.ty(), value.address());
                let number = || value.as_arg().number()?.to_integer();
                let tied = |value| call.rules.result(PERMIT, value, call.given);
                match self {
                    Finish::Referred(scalar) => return Ok(builtins::new_scalar(scalar, address)),
                    Finish::Enum => (hooks().enumerator)(py, ty, number().unwrap_or_default()),
                    Finish::CString | Finish::TiedObject(_) if address.is_null() => {
                        Ok(py.None().into_bound(py))
                    }
                    Finish::CString => text(py, CStr::from_ptr(address.cast()).to_bytes()),
                    Finish::Copied(class, _) => {
                        let copy = value.as_arg().copied().or_raise()?;
                        class.instance(py, Handle::new(PERMIT, copy).into_const())
                    }
                    Finish::TiedObject(class) => {
                        let object = metart::Arg::place(ty, address, call.outline.result.is_const)
                            .most_derived();
                        let class = if object.ty() == ty {
                            class
                        } else {
                            (hooks().class_for)(py, object.ty())?
                        };
                        class.instance(py, tied(Value::borrowed(PERMIT, object)))
                    }
                    Finish::Made(class, _) => class.instance(py, Handle::new(PERMIT, value)),
                    Finish::TiedMade(class, _) => class.instance(py, tied(value)),
                    Finish::TiedValue => (hooks().value)(py, tied(value)),
                    _ => (hooks().value)(py, Handle::new(PERMIT, value)),
                }
                .map(Bound::into_ptr)
            })
        }
    }
}

impl Call<'_> {
    #[inline(always)]
    pub unsafe fn for_number(self, scalar: Option<Scalar>) -> *mut PyObject {
        let Outline { entry, this_offset, .. } = *self.outline;
        let mut word = MaybeUninit::<u128>::uninit();
        // SAFETY: see the module.
        unsafe {
            match (
                entry.call(
                    self.address.wrapping_add(this_offset),
                    self.argv,
                    word.as_mut_ptr().cast(),
                ),
                scalar,
            ) {
                (Err(error), _) => raise(error),
                (_, Some(scalar)) => builtins::new_scalar(scalar, word.as_ptr().cast()),
                (_, None) => Python::assume_attached().None().into_ptr(),
            }
        }
    }
}
