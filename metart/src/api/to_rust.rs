//! Results as Rust values.

use crate::bits::read_bits;
use crate::error::error;
use crate::{Arg, Form, Invocation, Permit, Primitive, Result, Type, container};

/// A Rust type that a C++ value can be read as, where nothing is lost.
pub trait FromValue: Sized {
    /// The permit covers a pointer that has to be followed, such as a `const char*`.
    fn from_value(permit: Permit, value: Arg) -> Result<Self>;

    #[doc(hidden)]
    #[inline]
    fn from_argument(call: &Invocation, index: usize) -> Result<Self> {
        Self::from_value(call.permit(), call.arg(index)?)
    }
}

impl<T: Primitive> FromValue for T {
    #[inline(always)]
    fn from_value(_: Permit, value: Arg) -> Result<T> {
        let ty = Type::of_scalar(T::SCALAR);
        match value.form() {
            Form::Immediate if value.ty() == ty => Ok(T::from_bits(value.bits())),
            Form::Lvalue if value.ty() == ty => {
                // SAFETY: an lvalue is a live object of its type.
                Ok(T::from_bits(unsafe { read_bits(value.address(), size_of::<T>()) }))
            }
            _ => value.copy_fields().converted_bits(ty).map(T::from_bits),
        }
    }

    #[inline(always)]
    fn from_argument(call: &Invocation, index: usize) -> Result<T> {
        #[inline(never)]
        fn converted<T: Primitive>(call: &Invocation, index: usize) -> Result<T> {
            T::from_value(call.permit(), call.arg(index)?)
        }
        match call.scalar_at(index, T::SCALAR) {
            // SAFETY: a primitive has the layout of its scalar.
            Some(at) => Ok(unsafe { at.cast::<T>().read() }),
            None => converted(call, index),
        }
    }
}

/// The bytes of a string, or the elements of a container.
impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(permit: Permit, value: Arg) -> Result<Vec<T>> {
        match container::text(permit, value) {
            Some(text) => text?.iter().map(|&byte| T::from_value(permit, byte.into())).collect(),
            None => container::elements(value)?.map(|item| T::from_value(permit, item)).collect(),
        }
    }
}

impl FromValue for String {
    #[inline]
    fn from_value(permit: Permit, value: Arg) -> Result<String> {
        String::from_utf8(value.to_text(permit)?.into_owned())
            .map_err(|_| error!(Range, "the string is not UTF-8: read it as `Vec<u8>`"))
    }
}

/// `None` for a null pointer or an empty `std::optional`.
impl<T: FromValue> FromValue for Option<T> {
    fn from_value(permit: Permit, value: Arg) -> Result<Option<T>> {
        let held = container::optional(value).unwrap_or((!value.is_null()).then_some(value));
        held.map(|value| T::from_value(permit, value)).transpose()
    }
}
