//! Results as Rust values.

use crate::bits::read_bits;
use crate::error::error;
use crate::{Arg, Form, Permit, Primitive, Result, Type, container};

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
        match value.form() {
            Form::Immediate if value.ty() == ty => Ok(T::from_bits(value.bits())),
            // SAFETY: an lvalue is a live object of its type.
            Form::Lvalue if value.ty() == ty => {
                Ok(T::from_bits(unsafe { read_bits(value.address(), size_of::<T>()) }))
            }
            _ => value.copy_fields().converted_bits(ty).map(T::from_bits),
        }
    }
}

/// The bytes of a string, or the elements of a container.
impl<T: FromValue> FromValue for Vec<T> {
    unsafe fn from_value(value: Arg) -> Result<Vec<T>> {
        // SAFETY: passed on from the caller.
        unsafe {
            match container::text(Permit::new(), value) {
                Some(text) => text?.iter().map(|&byte| T::from_value(byte.into())).collect(),
                None => container::elements(value)?.map(|item| T::from_value(item)).collect(),
            }
        }
    }
}

impl FromValue for String {
    #[inline]
    unsafe fn from_value(value: Arg) -> Result<String> {
        // SAFETY: passed on from the caller.
        String::from_utf8(value.to_text(unsafe { Permit::new() })?.into_owned())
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
