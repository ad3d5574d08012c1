//! Describes Rust values to the runtime, whose rules then convert them, and reads its results.

use super::class::{CppType, place};
use super::module::expect;
use super::owned::{Borrowing, Owned, SelfContained, construct};
use crate::error::error;
use crate::model::Scalar;
use crate::value::Destination;
use crate::{Arg, FromValue, Number, Permit, Result, Type, Value, container};
use std::cell::RefCell;

/// The permit of whoever has a typed object: they gave their word for the library, or wrote `unsafe`.
#[inline(always)]
pub(super) fn permit() -> Permit {
    // SAFETY: that word is what a permit asks for.
    unsafe { Permit::new() }
}

/// The lists that the arguments of one conversion point to.
#[derive(Default)]
pub struct Lists(RefCell<Vec<Vec<Arg<'static>>>>);

impl Lists {
    fn add<'a>(&'a self, items: Vec<Arg<'a>>) -> Arg<'a> {
        // SAFETY: the items stay where they are until `self` is dropped, and are not read then.
        unsafe {
            let list = Arg::list(std::slice::from_raw_parts(items.as_ptr(), items.len()));
            self.0.borrow_mut().push(std::mem::transmute::<Vec<Arg>, Vec<Arg<'static>>>(items));
            list
        }
    }
}

/// A Rust value that can stand for a standard container, or for an element of one.
pub trait ToArg {
    #[doc(hidden)]
    fn to_arg<'a>(&'a self, lists: &'a Lists) -> Arg<'a>;
}

macro_rules! to_arg {
    ($([$($generics:tt)*] $ty:ty => |$value:ident, $lists:pat_param| $arg:expr;)*) => {$(
        impl<$($generics)*> ToArg for $ty {
            fn to_arg<'a>(&'a self, $lists: &'a Lists) -> Arg<'a> {
                let $value = self;
                $arg
            }
        }
    )*};
    ($($number:ty)*) => { to_arg! { $([] $number => |it, _| Arg::from(*it);)* } };
}

to_arg!(bool i8 u8 i16 u16 i32 u32 i64 u64 i128 u128 isize usize f32 f64);
to_arg! {
    [] str => |it, _| it.into();
    [] String => |it, _| it.into();
    [T: ToArg + ?Sized] &T => |it, lists| (**it).to_arg(lists);
    [T: ToArg] [T] => |it, lists| lists.add(it.iter().map(|it| it.to_arg(lists)).collect());
    [T: ToArg, const N: usize] [T; N] => |it, lists| it[..].to_arg(lists);
    [T: ToArg] Vec<T> => |it, lists| it[..].to_arg(lists);
    [T: CppType] Borrowing<'_, T> => |it, _| place(&**it);
    [T: ToArg] Option<T> => |it, lists| it.as_ref().map_or(Arg::NULL, |it| it.to_arg(lists));
}

macro_rules! tuples {
    ($(($($name:ident $index:tt)*))*) => {$(
        impl<$($name: ToArg),*> ToArg for ($($name,)*) {
            fn to_arg<'a>(&'a self, lists: &'a Lists) -> Arg<'a> {
                lists.add(vec![$(self.$index.to_arg(lists)),*])
            }
        }

        /// A pair or a tuple.
        impl<$($name: FromValue),*> FromValue for ($($name,)*) {
            fn from_value(permit: Permit, value: Arg) -> Result<Self> {
                Ok(($($name::from_value(permit, container::nth(value, $index)?)?,)*))
            }
        }
    )*};
}

tuples! {
    (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
}

/// Anything, which is dropped.
impl FromValue for () {
    fn from_value(_: Permit, _: Arg) -> Result<()> {
        Ok(())
    }
}

/// A copy of the object.
impl<T: SelfContained> FromValue for Owned<T> {
    fn from_value(_: Permit, value: Arg) -> Result<Self> {
        let source = value.storage_of(T::cpp_type())?;
        // SAFETY: the source is a live `T`.
        unsafe { construct(|at| T::cpp_type().copy_construct(at, source)) }
    }
}

/// A copy of a struct or an enum.
pub fn read_plain<T: CppType + Copy>(value: Arg) -> Result<T> {
    // SAFETY: the storage holds a `T`.
    Ok(unsafe { value.storage_of(T::cpp_type())?.cast::<T>().read_unaligned() })
}

pub(super) fn owner<'a, T: CppType>(mut made: Value) -> Borrowing<'a, T> {
    assert!(made.is_owned() && made.ty() == T::cpp_type(), "a conversion makes its own type");
    // SAFETY: `new` made the object, which has no other owner now.
    unsafe { Borrowing::from_raw(made.release().cast()) }.expect("an object is not null")
}

/// A new `T`, as the runtime would convert `value` for a parameter of that type.
pub fn convert<T: CppType>(value: &(impl ToArg + ?Sized)) -> Result<Owned<T>> {
    value.to_arg(&Lists::default()).converted(permit(), T::cpp_type()).map(owner)
}

/// Likewise, for a string.
pub fn convert_text<T: CppType>(text: &[u8]) -> Result<Owned<T>> {
    Arg::text(text).converted(permit(), T::cpp_type()).map(owner)
}

/// Likewise, from another C++ object.
pub fn convert_object<T: CppType>(object: &impl CppType) -> Result<Owned<T>> {
    place(object).converted(permit(), T::cpp_type()).map(owner)
}

/// The length of a slice, for a parameter that may be too narrow for it.
#[inline]
pub fn length<N: TryFrom<usize>, E>(items: &[E]) -> Result<N> {
    let len = items.len();
    N::try_from(len).map_err(|_| error!(Range, "the function cannot take a length of {len}"))
}

/// A smart pointer that takes over an object.
pub fn adopt<P: CppType, T: CppType>(object: Owned<T>) -> Result<Owned<P>> {
    let pointer = Destination::heap(P::cpp_type()).adopt(permit(), place(&*object))?;
    std::mem::forget(object);
    Ok(owner(pointer))
}

/// A C++ object as a Rust value.
pub fn read<R: FromValue>(object: &impl CppType) -> Result<R> {
    R::from_value(permit(), place(object))
}

/// A `long double`. Rust has no arithmetic for one, so it converts to and from an `f64`.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct LongDouble([u8; 16]);

impl From<f64> for LongDouble {
    fn from(value: f64) -> LongDouble {
        let ty = Type::of_scalar(Scalar::LongDouble);
        LongDouble(expect(Arg::number_as(ty, Number::Float(value))).bits().to_ne_bytes())
    }
}

/// It rounds to the nearest.
impl From<LongDouble> for f64 {
    fn from(value: LongDouble) -> f64 {
        // SAFETY: the bytes are those of such a number.
        let number = unsafe { Number::read(Scalar::LongDouble, value.0.as_ptr()) };
        number.to_bits_rounding(Scalar::Double).map_or(f64::NAN, |it| f64::from_bits(it as u64))
    }
}

impl std::fmt::Debug for LongDouble {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f64::from(*self).fmt(f)
    }
}
