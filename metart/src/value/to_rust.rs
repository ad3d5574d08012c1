//! Results as Rust values.

use super::{Arg, Form, Primitive};
use crate::error::error;
use crate::{Result, Type, container};

/// A Rust type that a C++ value can be read as, where nothing is lost.
pub trait FromValue: Sized {
    /// # Safety
    /// A pointer that has to be followed, such as a `const char*`, is valid.
    unsafe fn from_value(value: Arg) -> Result<Self>;
}

impl<T: Primitive> FromValue for T {
    #[inline(always)]
    unsafe fn from_value(value: Arg) -> Result<T> {
        let ty = Type::of_scalar(T::SCALAR);
        match value.form() == Form::Immediate && value.ty() == ty {
            true => Ok(T::from_bits(value.bits())),
            false => value.unpacked().converted_bits(ty).map(T::from_bits),
        }
    }
}

impl<'a> Arg<'a> {
    /// Like [`container::text`], but a value that is no string is an error.
    ///
    /// # Safety
    /// As for [`container::text`].
    pub unsafe fn to_text(self) -> Result<std::borrow::Cow<'a, [u8]>> {
        // SAFETY: passed on from the caller.
        let text = unsafe { container::text(self) };
        text.ok_or_else(|| error!(Mismatch, "the value is a `{}`, not a string", self.shape))?
    }

    /// The bits of the scalar or enum `ty` that has the same value.
    #[inline(never)]
    pub fn converted_bits(self, ty: Type) -> Result<u128> {
        let is_other_enum =
            self.ty() != ty && [ty, self.ty()].iter().all(|it| it.enumeration().is_some());
        match self.number().filter(|_| !is_other_enum) {
            Some(_) if self.ty() == ty => Ok(self.loaded().bits()),
            Some(number) => crate::call::bits_for(ty, number, self.shape.is_literal),
            None => Err(error!(Mismatch, "the value is a `{}`, not a `{ty}`", self.shape)),
        }
    }
}

/// The bytes of a string, or the elements of a container.
impl<T: FromValue> FromValue for Vec<T> {
    unsafe fn from_value(value: Arg) -> Result<Vec<T>> {
        // SAFETY: passed on from the caller.
        unsafe {
            match container::text(value) {
                Some(text) => text?.iter().map(|&byte| T::from_value(byte.into())).collect(),
                None => container::elements(value)?.map(|item| T::from_value(item)).collect(),
            }
        }
    }
}

impl FromValue for String {
    unsafe fn from_value(value: Arg) -> Result<String> {
        // SAFETY: passed on from the caller.
        String::from_utf8(unsafe { value.to_text() }?.into_owned())
            .map_err(|_| error!(Range, "the string is not UTF-8: read it as `Vec<u8>`"))
    }
}

/// `None` for a null pointer or an empty `std::optional`.
impl<T: FromValue> FromValue for Option<T> {
    unsafe fn from_value(value: Arg) -> Result<Option<T>> {
        let held = container::optional(value).unwrap_or((!value.is_null()).then_some(value));
        // SAFETY: passed on from the caller.
        held.map(|value| unsafe { T::from_value(value) }).transpose()
    }
}
