//! [`Owned`]: the owner of a C++ object, which stays at one address for all of its life.

use super::class::{CppType, Inherits, OpaqueClass, address, cast};
use super::module::expect;
use crate::error::error;
use crate::{Error, Object, Result};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::{cmp, fmt, hash};

/// An object on the C++ heap, which is deleted when this is dropped.
pub type Owned<T> = Borrowing<'static, T>;

/// An [`Owned`] object that may point into what it was made from, and so borrows that for `'a`.
#[repr(transparent)]
pub struct Borrowing<'a, T: CppType>(NonNull<T>, PhantomData<(&'a (), T)>);

/// A class that can be copied.
///
/// # Safety
/// Running that constructor has no precondition.
pub unsafe trait CopyConstruct: CppType {}

/// A class whose copies may outlive the original, and all that it borrows.
///
/// # Safety
/// It owns what it points to.
pub unsafe trait SelfContained: CopyConstruct {}

/// A class that can be made with no argument.
///
/// # Safety
/// Running that constructor has no precondition.
pub unsafe trait DefaultConstruct: CppType {}

/// A class through which an object of a derived class can be deleted.
///
/// # Safety
/// Its destructor is virtual.
pub unsafe trait VirtualDestructor: CppType {}

// None of these is a method, so that none hides a method of the class.
impl<'a, T: CppType> Borrowing<'a, T> {
    /// Takes over an object that `new` made. A null pointer gives `None`.
    ///
    /// # Safety
    /// `delete` may free the object, and nothing else will. What it points to lives for `'a`.
    #[inline]
    pub unsafe fn from_raw(object: *mut T) -> Option<Self> {
        NonNull::new(object).map(|it| Borrowing(it, PhantomData))
    }

    /// Gives the object up, to the caller or to a library that will delete it.
    #[inline]
    pub fn into_raw(this: Self) -> *mut T {
        ManuallyDrop::new(this).0.as_ptr()
    }

    /// The same owner, no longer tied to what the object was made from.
    ///
    /// # Safety
    /// Whatever the object points to stays valid while it is used.
    pub unsafe fn detach(this: Self) -> Owned<T> {
        Borrowing(ManuallyDrop::new(this).0, PhantomData)
    }

    /// A copy of `object`, by its copy constructor.
    pub fn copy_of(object: &'a T) -> Result<Self>
    where
        T: CopyConstruct,
    {
        // SAFETY: the copy points to no more than the object does.
        unsafe { copied(object) }
    }

    /// The owner of the same object, as one of its bases.
    pub fn upcast<Base: VirtualDestructor>(this: Self) -> Borrowing<'a, Base>
    where
        T: Inherits<Base>,
    {
        // SAFETY: the object is live, so its base is not null.
        Borrowing(unsafe { NonNull::new_unchecked(T::base(Self::into_raw(this))) }, PhantomData)
    }

    /// The owner of the same object as a derived class, if it is one. Otherwise `this` comes back.
    pub fn downcast<Derived: VirtualDestructor + OpaqueClass>(
        mut this: Self,
    ) -> Result<Borrowing<'a, Derived>, Self> {
        let derived = this.downcast_mut::<Derived>().map(NonNull::from);
        let Some(derived) = derived else { return Err(this) };
        std::mem::forget(this);
        Ok(Borrowing(derived, PhantomData))
    }
}

/// # Safety
/// If `construct` succeeds it has made a `T` at the address that it is given, and otherwise nothing.
#[inline(always)]
pub unsafe fn construct<'a, T: CppType>(
    construct: impl FnOnce(*mut u8) -> Result<()>,
) -> Result<Borrowing<'a, T>> {
    // SAFETY: the memory is from the class's own `operator new`, which gives no null.
    unsafe {
        let object = T::cpp_type().new_with(construct)?;
        Ok(Borrowing(NonNull::new_unchecked(object.cast()), PhantomData))
    }
}

/// # Safety
/// What `object` points to lives for `'a`.
pub unsafe fn copied<'a, T: CppType>(object: &T) -> Result<Borrowing<'a, T>> {
    // SAFETY: the source is a live object of the type.
    unsafe { construct(|at| T::cpp_type().copy_construct(at, address(object))) }
}

/// The address of an object that the callee will delete.
#[inline]
pub fn give_away<Base>(owner: Owned<impl CppType + Inherits<Base>>) -> *mut Base {
    // SAFETY: the object is live.
    unsafe { Inherits::base(Owned::into_raw(owner)) }
}

impl<T: CppType> Drop for Borrowing<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is the only owner. An exception is dropped, since `Drop` cannot report it.
        _ = unsafe { T::cpp_type().delete(self.0.as_ptr().cast()) };
    }
}

impl<T: CppType> Deref for Borrowing<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the object lives as long as its owner.
        unsafe { self.0.as_ref() }
    }
}

impl<T: CppType> DerefMut for Borrowing<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the object lives as long as its owner.
        unsafe { self.0.as_mut() }
    }
}

// SAFETY: it gives the base of the object that it owns.
unsafe impl<Base, T: CppType + Inherits<Base>> Inherits<Base> for Borrowing<'_, T> {
    #[inline(always)]
    unsafe fn base(this: *mut Self) -> *mut Base {
        // SAFETY: the owner is live, and so is its object.
        unsafe { T::base((*this).0.as_ptr()) }
    }
}

/// It panics if the copy constructor throws. [`Borrowing::copy_of`] gives an error instead.
impl<T: CopyConstruct> Clone for Borrowing<'_, T> {
    fn clone(&self) -> Self {
        // SAFETY: the copy borrows what the original does.
        expect(unsafe { copied(&**self) })
    }
}

impl<T: DefaultConstruct> Default for Owned<T> {
    fn default() -> Self {
        let made = crate::value::Destination::heap(T::cpp_type()).empty(super::convert::permit());
        Borrowing(NonNull::new(expect(made).release().cast()).expect("it is new"), PhantomData)
    }
}

/// For an object that was made by name, or loaded by `ustream`.
impl<T: OpaqueClass> TryFrom<Object> for Owned<T> {
    type Error = Error;

    fn try_from(mut object: Object) -> Result<Self> {
        let (found, ty) = (cast::<T, true>(object.as_mut())?, T::cpp_type());
        if object.ty() != ty && ty.def().lifecycle.delete.is_none() {
            let whole = object.ty();
            return Err(error!(
                Mismatch,
                "a `{whole}` cannot be owned as a `{ty}`, which has no virtual destructor"
            ));
        }
        object.into_raw();
        Ok(Borrowing(NonNull::new(found).expect("an object is not null"), PhantomData))
    }
}

impl<T: CppType> From<Owned<T>> for Object {
    fn from(owner: Owned<T>) -> Object {
        let mut owner = ManuallyDrop::new(owner);
        let whole = owner.as_view_mut();
        // SAFETY: `new` made the object, and its owner is not dropped.
        unsafe { Object::from_raw(whole.ty(), whole.address()) }
    }
}

impl<T: CppType + fmt::Debug> fmt::Debug for Borrowing<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: CppType + fmt::Display> fmt::Display for Borrowing<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: CppType + hash::Hash> hash::Hash for Borrowing<'_, T> {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl<T: CppType + PartialEq<U>, U: CppType> PartialEq<Borrowing<'_, U>> for Borrowing<'_, T> {
    fn eq(&self, other: &Borrowing<U>) -> bool {
        **self == **other
    }
}

impl<T: CppType + PartialEq<str>> PartialEq<&str> for Borrowing<'_, T> {
    fn eq(&self, other: &&str) -> bool {
        **self == **other
    }
}

impl<T: CppType + Eq> Eq for Borrowing<'_, T> {}

impl<T: CppType + PartialOrd<U>, U: CppType> PartialOrd<Borrowing<'_, U>> for Borrowing<'_, T> {
    fn partial_cmp(&self, other: &Borrowing<U>) -> Option<cmp::Ordering> {
        (**self).partial_cmp(other)
    }
}

impl<T: CppType + AsRef<U>, U: ?Sized> AsRef<U> for Borrowing<'_, T> {
    fn as_ref(&self) -> &U {
        (**self).as_ref()
    }
}

impl<T: CppType + AsMut<U>, U: ?Sized> AsMut<U> for Borrowing<'_, T> {
    fn as_mut(&mut self) -> &mut U {
        (**self).as_mut()
    }
}
