//! Rust values as arguments.

use super::Arg;
use crate::Type;
use crate::model::Scalar;
use std::ffi::CStr;

/// A Rust type with the layout of a C++ scalar.
///
/// # Safety
/// It has the size and the valid values of [`Primitive::SCALAR`].
pub unsafe trait Primitive: Copy {
    const SCALAR: Scalar;

    /// The value whose little-endian bytes begin `bits`.
    fn from_bits(bits: u128) -> Self;
}

macro_rules! primitives {
    ($($rust:ty: $scalar:ident, $to_bits:expr, $from_bits:expr;)*) => {$(
        // SAFETY: on every LP64 Linux the two types are the same.
        unsafe impl Primitive for $rust {
            const SCALAR: Scalar = Scalar::$scalar;

            #[inline]
            fn from_bits(bits: u128) -> Self {
                $from_bits(bits)
            }
        }

        impl From<$rust> for Arg<'_> {
            #[inline]
            fn from(value: $rust) -> Self {
                Arg::immediate(Type::of_scalar(Scalar::$scalar), $to_bits(value))
            }
        }

        /// For an out-parameter, a reference or a pointer.
        impl<'a> From<&'a mut $rust> for Arg<'a> {
            #[inline]
            fn from(value: &'a mut $rust) -> Self {
                let address = std::ptr::from_mut(value).cast();
                // SAFETY: the reference is to a live value of that scalar, for `'a`.
                unsafe { Arg::place(Type::of_scalar(Scalar::$scalar), address, false) }
            }
        }
    )*};
    ($($rust:ty: $scalar:ident),*) => {
        primitives! { $($rust: $scalar, |it| it as u128, |it| it as $rust;)* }
    };
}

primitives! {
    i8: SignedChar, u8: UnsignedChar, i16: Short, u16: UnsignedShort, i32: Int, u32: UnsignedInt,
    i64: Long, u64: UnsignedLong, isize: Long, usize: UnsignedLong, i128: Int128,
    u128: UnsignedInt128
}

primitives! {
    bool: Bool, u128::from, |it| it as u8 != 0;
    f32: Float, |it: f32| it.to_bits().into(), |it| f32::from_bits(it as u32);
    f64: Double, |it: f64| it.to_bits().into(), |it| f64::from_bits(it as u64);
}

impl<'a> From<&'a str> for Arg<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Arg::text(text.as_bytes())
    }
}

impl<'a> From<&'a String> for Arg<'a> {
    #[inline]
    fn from(text: &'a String) -> Self {
        Arg::text(text.as_bytes())
    }
}

impl<'a> From<&'a CStr> for Arg<'a> {
    #[inline]
    fn from(text: &'a CStr) -> Self {
        Arg::terminated_text(text.to_bytes_with_nul())
    }
}

/// The arguments of a call: a tuple of anything that converts to [`Arg`], or an array or a slice of
/// them.
pub trait Args<'a> {
    type List: AsRef<[Arg<'a>]>;

    fn into_list(self) -> Self::List;
}

impl<'a, 'list> Args<'a> for &'list [Arg<'a>] {
    type List = &'list [Arg<'a>];

    #[inline]
    fn into_list(self) -> Self::List {
        self
    }
}

impl<'a, T: Into<Arg<'a>>, const N: usize> Args<'a> for [T; N] {
    type List = [Arg<'a>; N];

    #[inline]
    fn into_list(self) -> Self::List {
        self.map(Into::into)
    }
}

macro_rules! tuples {
    ($($len:literal: $($name:ident $index:tt)*;)*) => {$(
        impl<'a, $($name: Into<Arg<'a>>),*> Args<'a> for ($($name,)*) {
            type List = [Arg<'a>; $len];

            #[inline(always)]
            fn into_list(self) -> Self::List {
                [$(self.$index.into()),*]
            }
        }
    )*};
}

tuples! {
    0: ;
    1: A 0;
    2: A 0 B 1;
    3: A 0 B 1 C 2;
    4: A 0 B 1 C 2 D 3;
    5: A 0 B 1 C 2 D 3 E 4;
    6: A 0 B 1 C 2 D 3 E 4 F 5;
    7: A 0 B 1 C 2 D 3 E 4 F 5 G 6;
    8: A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7;
}
