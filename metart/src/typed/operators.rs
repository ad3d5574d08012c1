//! Lets an operator of a class apply to the class's owner too.
//!
//! Only this crate may implement a standard trait for [`Borrowing`]. A bound such as `&T: Add` would
//! send the compiler's search round in circles, so the bindings implement the traits here instead.

use super::class::CppType;
use super::owned::Borrowing;
use std::cmp::Ordering;
use std::ops;

/// The operator that `SYMBOL` stands for, on a reference to `Self`.
pub trait Operator<'a, const SYMBOL: char, Right> {
    type Output;

    fn apply(&'a self, right: Right) -> Self::Output;
}

macro_rules! binary {
    ($($symbol:literal $trait:ident $method:ident $assigning:ident $assign:ident;)*) => {$(
        impl<'a, T: CppType + Operator<'a, $symbol, R>, R> ops::$trait<R> for &'a Borrowing<'_, T> {
            type Output = T::Output;

            #[inline]
            fn $method(self, right: R) -> T::Output {
                T::apply(self, right)
            }
        }

        impl<T: CppType + ops::$assigning<R>, R> ops::$assigning<R> for Borrowing<'_, T> {
            #[inline]
            fn $assign(&mut self, right: R) {
                (**self).$assign(right)
            }
        }
    )*};
}

binary! {
    '+' Add add AddAssign add_assign;
    '-' Sub sub SubAssign sub_assign;
    '*' Mul mul MulAssign mul_assign;
    '/' Div div DivAssign div_assign;
    '%' Rem rem RemAssign rem_assign;
    '&' BitAnd bitand BitAndAssign bitand_assign;
    '|' BitOr bitor BitOrAssign bitor_assign;
    '^' BitXor bitxor BitXorAssign bitxor_assign;
    '<' Shl shl ShlAssign shl_assign;
    '>' Shr shr ShrAssign shr_assign;
}

macro_rules! unary {
    ($($symbol:literal $trait:ident $method:ident;)*) => {$(
        impl<'a, T: CppType + Operator<'a, $symbol, ()>> ops::$trait for &'a Borrowing<'_, T> {
            type Output = T::Output;

            #[inline]
            fn $method(self) -> T::Output {
                T::apply(self, ())
            }
        }
    )*};
}

unary! {
    '-' Neg neg;
    '!' Not not;
}

/// A loop over a reference to `Self`, or with `MUTABLE` over a mutable one.
pub trait Iterable<'a, const MUTABLE: bool> {
    type Iter: Iterator;

    /// # Safety
    /// `this` is borrowed for `'a`, mutably if `MUTABLE`.
    unsafe fn iterate(this: *mut Self) -> Self::Iter;
}

impl<'a, T: CppType + Iterable<'a, false>> IntoIterator for &'a Borrowing<'_, T> {
    type Item = <T::Iter as Iterator>::Item;
    type IntoIter = T::Iter;

    fn into_iter(self) -> T::Iter {
        // SAFETY: the owner is borrowed for `'a`.
        unsafe { T::iterate(std::ptr::from_ref::<T>(self).cast_mut()) }
    }
}

impl<'a, T: CppType + Iterable<'a, true>> IntoIterator for &'a mut Borrowing<'_, T> {
    type Item = <T::Iter as Iterator>::Item;
    type IntoIter = T::Iter;

    fn into_iter(self) -> T::Iter {
        // SAFETY: the owner is borrowed mutably for `'a`.
        unsafe { T::iterate(&raw mut **self) }
    }
}

/// What a `<=>` has returned. Both standard libraries keep it in one byte.
#[inline]
pub fn ordering(byte: i8) -> Option<Ordering> {
    (-1..=1).contains(&byte).then(|| byte.cmp(&0))
}

/// The order that `==` and `<` give.
#[inline]
pub fn compare(
    is_equal: bool,
    is_less: impl FnOnce() -> bool,
    is_greater: impl FnOnce() -> bool,
) -> Option<Ordering> {
    match is_equal {
        true => Some(Ordering::Equal),
        false if is_less() => Some(Ordering::Less),
        false => is_greater().then_some(Ordering::Greater),
    }
}

#[inline]
#[track_caller]
pub fn check_index(index: i128, len: i128) {
    assert!((0..len).contains(&index), "index {index} is out of range for {len} elements");
}
