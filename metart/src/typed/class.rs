//! The traits of a generated type: its meta object, its bases, and pointers to it.

use super::convert::permit;
use super::module::expect;
use crate::{Arg, Mut, Ref, Result, Type, View};
use std::cell::UnsafeCell;
use std::fmt;
use std::marker::{PhantomData, PhantomPinned};

/// The one field of an opaque class. It has no size, so Rust cannot move the object through a
/// reference, and it tells the optimiser that C++ may point to the object too.
#[repr(C)]
pub struct Opaque(UnsafeCell<[u8; 0]>, PhantomData<(*mut u8, PhantomPinned)>);

/// Marks a struct whose pointers lead to what lives for `'a`.
pub type Borrows<'a> = PhantomData<(&'a (), *mut u8)>;

/// A class or an enum of the bindings. Its methods lead to the rest of metart, and back.
///
/// # Safety
/// A reference to it is the address of a live object of [`CppType::cpp_type`].
pub unsafe trait CppType: Sized {
    /// Its meta object.
    fn cpp_type() -> Type;

    /// The object as its dynamic class, to read by name or to save with `ustream`.
    fn as_view(&self) -> Ref<'_> {
        // SAFETY: the object lives as long as it is borrowed.
        unsafe { Ref::from_raw(Self::cpp_type(), address(self)) }.most_derived()
    }

    /// Likewise, to write too.
    fn as_view_mut(&mut self) -> Mut<'_> {
        // SAFETY: the object lives as long as it is borrowed, and may be written.
        unsafe { Mut::from_raw(Self::cpp_type(), address_mut(self)) }.most_derived()
    }

    /// The object of a view, if it is of this class or derives from it.
    fn from_view(view: Ref<'_>) -> Result<&Self>
    where
        Self: OpaqueClass,
    {
        // SAFETY: the cast has found a live object of this type.
        cast::<Self, false>(view).map(|it| unsafe { &*it })
    }

    /// The same object as a `T`, if its dynamic class is one or derives from one.
    fn downcast_ref<T: OpaqueClass>(&self) -> Option<&T> {
        // SAFETY: the object lives as long as it is borrowed.
        T::from_view(unsafe { Ref::from_raw(Self::cpp_type(), address(self)) }).ok()
    }

    /// Likewise, to change it.
    fn downcast_mut<T: OpaqueClass>(&mut self) -> Option<&mut T> {
        // SAFETY: the cast finds a live `T` in the object, which is borrowed and may be written.
        unsafe {
            let view = Mut::from_raw(Self::cpp_type(), address_mut(self));
            cast::<T, true>(view).ok().map(|it| &mut *it)
        }
    }

    /// The value that the object was made from, if that was by `subclass` and from an `S`.
    fn state<S: 'static>(&self) -> Option<&S> {
        super::subclass::value_of(self)
    }

    /// Like [`CppType::state`], and lets the library use the object on other threads from now on.
    fn share_state<S: Send + Sync + 'static>(&self) -> Option<&S> {
        super::subclass::share(self)
    }
}

pub(super) fn cast<T: CppType, const MUTABLE: bool>(view: View<MUTABLE>) -> Result<*mut T> {
    Ok(Arg::from(view).cast(T::cpp_type())?.address().cast())
}

/// A class that Rust only refers to, and never holds by value.
///
/// # Safety
/// The type has no size.
pub unsafe trait OpaqueClass: CppType {}

/// `Self` is a `Base`, derives from one, or owns one.
///
/// # Safety
/// [`Inherits::base`] gives the address of that object.
pub unsafe trait Inherits<Base> {
    /// # Safety
    /// `this` points to a live object.
    #[doc(hidden)]
    unsafe fn base(this: *mut Self) -> *mut Base;
}

/// What a `const T*` parameter takes: a pointer, an `Option<&T>`, or a reference to a `T`, to a
/// derived class or to an owner.
pub trait ConstPointer<T> {
    fn into_pointer(self) -> *const T;
}

/// Likewise for a `T*`, with mutable references.
pub trait MutPointer<T> {
    fn into_pointer(self) -> *mut T;
}

macro_rules! pointers {
    ($($trait:ident $target:ty { $([$($derived:ident)?] $source:ty => $convert:expr;)* })*) => {$($(
        impl<T $(, $derived: Inherits<T>)?> $trait<T> for $source {
            #[inline(always)]
            fn into_pointer(self) -> $target {
                $convert(self)
            }
        }
    )*)*};
}

pointers! {
    ConstPointer *const T {
        [] *const T => |it| it;
        [] *mut T => <*mut T>::cast_const;
        [] Option<&T> => |it: Option<&T>| it.map_or(std::ptr::null(), std::ptr::from_ref);
        [D] &D => |it| base_address::<T>(it).cast();
        [D] &mut D => |it| base_address_mut::<T>(it).cast();
    }
    MutPointer *mut T {
        [] *mut T => |it| it;
        [] Option<&mut T> => |it: Option<&mut T>| it.map_or(std::ptr::null_mut(), std::ptr::from_mut);
        [D] &mut D => |it| base_address_mut::<T>(it).cast();
    }
}

/// The same reference, no longer tied to what it was borrowed from. It is for an object that the
/// library keeps in one place, such as a body of a world that has yet to be stepped.
///
/// # Safety
/// It is not used once the object has been destroyed.
pub unsafe fn detach<'a, T: OpaqueClass>(object: &mut T) -> &'a mut T {
    // SAFETY: the object is live while the result is used. An opaque class may be aliased.
    unsafe { &mut *std::ptr::from_mut(object) }
}

#[inline(always)]
pub fn address<T>(object: &T) -> *mut u8 {
    std::ptr::from_ref(object).cast_mut().cast()
}

#[inline(always)]
pub fn address_mut<T>(object: &mut T) -> *mut u8 {
    std::ptr::from_mut(object).cast()
}

#[inline(always)]
pub fn base_address<Base>(object: &impl Inherits<Base>) -> *mut u8 {
    // SAFETY: a reference is to a live object.
    unsafe { Inherits::base(std::ptr::from_ref(object).cast_mut()) }.cast()
}

#[inline(always)]
pub fn base_address_mut<Base>(object: &mut impl Inherits<Base>) -> *mut u8 {
    // SAFETY: a reference is to a live object.
    unsafe { Inherits::base(object) }.cast()
}

/// A base whose place depends on the object's dynamic class.
///
/// # Safety
/// `object` is live.
pub unsafe fn virtual_base<T: CppType, Base: CppType>(object: *mut T) -> *mut Base {
    let base = expect(T::cpp_type().base(Base::cpp_type()));
    // SAFETY: the object is live, and has that base.
    expect(unsafe { base.locate(object.cast()) }).cast()
}

#[inline]
pub fn place<T: CppType>(object: &T) -> Arg<'_> {
    // SAFETY: the object lives as long as it is borrowed.
    unsafe { Arg::place(T::cpp_type(), address(object), true) }
}

/// A value-initialised struct.
///
/// # Safety
/// Rust holds a `T` by value, and its default constructor has no precondition.
pub unsafe fn default_struct<T: CppType>() -> T {
    // SAFETY: the storage is for a `T`.
    expect(unsafe { super::function::returned(|at| T::cpp_type().default_construct(at)) })
}

pub fn debug<T: CppType>(object: &T, f: &mut fmt::Formatter) -> fmt::Result {
    fmt::Debug::fmt(&object.as_view(), f)
}

/// What its `operator<<` writes.
pub fn display<T: CppType>(object: &T, f: &mut fmt::Formatter) -> fmt::Result {
    let text = permit().streamed(&place(object)).map(expect).unwrap_or_default();
    f.pad(&String::from_utf8_lossy(&text))
}

/// Its `std::hash`.
pub fn std_hash<T: CppType>(object: &T) -> usize {
    permit().hash(&place(object)).map_or(0, expect)
}

/// The traits that each class has.
#[doc(hidden)]
#[macro_export]
macro_rules! typed_class {
    ($bindings:path, $name:literal, opaque $ty:ty) => {
        $crate::typed_class!(@ $bindings, $name, $ty);
        unsafe impl $crate::typed::OpaqueClass for $ty {}
    };
    ($bindings:path, $name:literal, plain $ty:ty, $size:literal, $align:literal) => {
        $crate::typed_class!(@ $bindings, $name, $ty);
        const _: () = ::core::assert!(
            ::core::mem::size_of::<$ty>() == $size && ::core::mem::align_of::<$ty>() == $align
        );
    };
    (value $ty:ty) => {
        impl $crate::FromValue for $ty {
            fn from_value(_: $crate::Permit, __value: $crate::Arg<'_>) -> $crate::Result<Self> {
                $crate::typed::support::read_plain(__value)
            }
        }
    };
    (display $ty:ty) => {
        impl ::core::fmt::Display for $ty {
            fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                $crate::typed::support::display(self, __f)
            }
        }
    };
    (hash $ty:ty) => {
        impl ::core::hash::Hash for $ty {
            fn hash<H: ::core::hash::Hasher>(&self, __state: &mut H) {
                __state.write_usize($crate::typed::support::std_hash(self))
            }
        }
    };
    (text $name:ident, $make:expr) => {
        $crate::typed_class!(@from $name, $make, str, [u8], ::std::string::String, ::std::vec::Vec<u8>);
        impl<'a, const __LEN: usize> ::core::convert::From<&'a [u8; __LEN]> for $name<'a> {
            #[inline]
            fn from(__text: &'a [u8; __LEN]) -> Self {
                __text[..].into()
            }
        }
        impl<'a> ::core::convert::From<&$name<'a>> for $name<'a> {
            #[inline]
            fn from(__other: &$name<'a>) -> Self {
                *__other
            }
        }
    };
    (@from $name:ident, $make:expr, $($text:ty),*) => {$(
        impl<'a> ::core::convert::From<&'a $text> for $name<'a> {
            #[inline]
            fn from(__text: &'a $text) -> Self {
                $make(__text)
            }
        }
    )*};
    (@ $bindings:path, $name:literal, $ty:ty) => {
        $crate::typed_class!(@@ $bindings, $name, $ty);
        impl ::core::fmt::Debug for $ty {
            fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                $crate::typed::support::debug(self, __f)
            }
        }
    };
    (@@ $bindings:path, $name:literal, $ty:ty) => {
        unsafe impl $crate::typed::CppType for $ty {
            #[inline]
            fn cpp_type() -> $crate::Type {
                static __TYPE: $crate::typed::support::LazyType =
                    $crate::typed::support::LazyType::new();
                __TYPE.get(&$bindings, $name)
            }
        }
        impl $crate::typed::ToArg for $ty {
            fn to_arg<'x>(&'x self, _: &'x $crate::typed::support::Lists) -> $crate::Arg<'x> {
                $crate::typed::support::place(self)
            }
        }
    };
}

/// That a class is a base of another, or of itself, at an offset or virtually.
#[doc(hidden)]
#[macro_export]
macro_rules! typed_inherits {
    ($ty:ty, $base:ty, virtual) => {
        unsafe impl $crate::typed::Inherits<$base> for $ty {
            unsafe fn base(__this: *mut Self) -> *mut $base {
                unsafe { $crate::typed::support::virtual_base(__this) }
            }
        }
    };
    ($ty:ty, $base:ty, $offset:literal) => {
        unsafe impl $crate::typed::Inherits<$base> for $ty {
            #[inline(always)]
            unsafe fn base(__this: *mut Self) -> *mut $base {
                __this.wrapping_byte_add($offset).cast()
            }
        }
    };
}

/// The traits of an enum, which is a struct around its number.
#[doc(hidden)]
#[macro_export]
macro_rules! typed_enum {
    ($bindings:path, $name:literal, $ty:ty, $number:ty, [$($value:literal $label:literal),*]) => {
        $crate::typed_class!(@@ $bindings, $name, $ty);
        $crate::typed_class!(value $ty);
        impl ::core::fmt::Debug for $ty {
            fn fmt(&self, __f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                let __names = [$(($value, $label)),*];
                $crate::typed::support::enumerator(self.0, &__names, ::core::stringify!($ty), __f)
            }
        }
        impl ::core::convert::From<$ty> for $number {
            #[inline]
            fn from(__value: $ty) -> $number {
                __value.0
            }
        }
    };
    (flags $ty:ty) => {
        $crate::typed_enum!($ty: BitOr bitor BitOrAssign bitor_assign);
        $crate::typed_enum!($ty: BitAnd bitand BitAndAssign bitand_assign);
        $crate::typed_enum!($ty: BitXor bitxor BitXorAssign bitxor_assign);
    };
    ($ty:ty: $trait:ident $method:ident $assigning:ident $assign:ident) => {
        impl ::core::ops::$trait for $ty {
            type Output = Self;

            #[inline]
            fn $method(self, __other: Self) -> Self {
                Self(::core::ops::$trait::$method(self.0, __other.0))
            }
        }
        impl ::core::ops::$assigning for $ty {
            #[inline]
            fn $assign(&mut self, __other: Self) {
                ::core::ops::$assigning::$assign(&mut self.0, __other.0)
            }
        }
    };
}

/// The name of an enum's value, or else its number.
pub fn enumerator<N: PartialEq + fmt::Debug>(
    value: N,
    names: &[(N, &str)],
    ty: &str,
    f: &mut fmt::Formatter,
) -> fmt::Result {
    match names.iter().find(|it| it.0 == value) {
        Some((_, name)) => f.write_str(name),
        None => write!(f, "{ty}({value:?})"),
    }
}
