//! Enters the library, and makes the Python value of what it returns.
//!
//! # Safety
//! Each unsafe function needs the GIL, parameters that were filled as the outline says, and the user's
//! word for the call. It gives a new reference, or null with an exception set.

use crate::cpython::slots::slot;
use crate::cpython::{Class, PERMIT, builtins, hooks, text};
use crate::errors::OrRaise;
use metart::managed::{Handle, Needs};
use metart::model::Scalar;
use metart::{Error, Form, Outline};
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
    Made(Class),
    Enum,
    CString,
    Value,
    /// A reference to a number.
    Referred(Scalar),
    /// A pointer or a reference to an object, which depends on the receiver. This is the Python class
    /// of its declared type.
    TiedObject(Class),
    /// A new object of this Python class, which may point into the receiver.
    TiedMade(Class),
    TiedValue,
}

/// One call, ready to be made.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub outline: &'a Outline,
    pub this: Option<&'a Handle>,
    pub address: *mut u8,
    pub argv: &'a [*mut u8],
}

#[cold]
pub unsafe fn raise(error: Error) -> *mut PyObject {
    // SAFETY: see the module.
    unsafe { slot(null_mut(), |_| Err(error).or_raise()) }
}

impl Finish {
    pub fn of(py: Python, outline: &Outline, needs: Needs) -> Option<Finish> {
        let (ty, form) = (outline.result.ty, outline.result.form);
        let class = || (hooks().class_for)(py, ty).ok();
        Some(match (needs, form, ty.scalar()) {
            (Needs::Rules, ..) => return None,
            (Needs::Receiver, ..) if ty.class().is_some() => match outline.makes_object {
                true => Finish::TiedMade(class()?),
                false => Finish::TiedObject(class()?),
            },
            (Needs::Receiver, ..) => Finish::TiedValue,
            (_, Form::Void, _) => Finish::Number(None),
            (_, Form::Immediate, Some(scalar)) if builtins::is_common(scalar) => {
                Finish::Number(Some(scalar))
            }
            (_, Form::Lvalue, Some(scalar)) if builtins::is_common(scalar) => {
                Finish::Referred(scalar)
            }
            (_, Form::Immediate, None) => Finish::Enum,
            (_, Form::Pointer, Some(Scalar::Char)) => Finish::CString,
            _ if outline.makes_object && ty.class().is_some() => Finish::Made(class()?),
            _ => Finish::Value,
        })
    }

    #[inline(always)]
    pub unsafe fn run(self, call: Call) -> *mut PyObject {
        // SAFETY: see the module.
        unsafe {
            match self {
                Finish::Number(scalar) => call.for_number(scalar),
                Finish::Made(class) => match call.outline.invoke(call.address, call.argv) {
                    Ok(made) => {
                        class.allocate(Python::assume_attached(), Handle::new(PERMIT, made))
                    }
                    Err(error) => raise(error),
                },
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
                match (self, call.this) {
                    (Finish::Referred(scalar), _) => {
                        return Ok(builtins::new_scalar(scalar, address));
                    }
                    (Finish::Enum, _) => (hooks().enumerator)(py, ty, number().unwrap_or_default()),
                    (Finish::CString | Finish::TiedObject(_), _) if address.is_null() => {
                        Ok(py.None().into_bound(py))
                    }
                    (Finish::CString, _) => text(py, CStr::from_ptr(address.cast()).to_bytes()),
                    (Finish::TiedObject(class), Some(this)) => {
                        let object = this.result_object(value.as_arg()).or_raise()?;
                        match object.ty() == ty {
                            true => class.instance(py, object),
                            false => (hooks().class_for)(py, object.ty())?.instance(py, object),
                        }
                    }
                    (Finish::TiedMade(class), Some(this)) => {
                        class.instance(py, this.result(value).or_raise()?)
                    }
                    (Finish::TiedValue, Some(this)) => {
                        (hooks().value)(py, this.result(value).or_raise()?)
                    }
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
