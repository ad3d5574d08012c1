//! Owned objects: [`Object`] on the heap, and [`Placed`] in the caller's storage.

use super::{FromValue, Mut, Ref, View};
use crate::value::Ownership;
use crate::{Arg, Args, Klass, Result, Type, Value};
use std::fmt;

/// An object on the heap, which is deleted when this is dropped.
#[repr(transparent)]
pub struct Object(pub(super) Value<'static>);

impl Object {
    /// Takes over an object that `new` made.
    ///
    /// # Safety
    /// `address` is a live `ty` that `delete` may free, and that nothing else will.
    #[inline]
    pub unsafe fn from_raw(ty: Type, address: *mut u8) -> Object {
        // SAFETY: `new` made the object, and this is its only owner.
        Object(unsafe { Value::owning(ty, address, Ownership::Heap) })
    }

    /// Gives the object up, to the caller or to a library that will delete it.
    pub fn into_raw(mut self) -> *mut u8 {
        self.0.release()
    }

    #[inline]
    pub fn into_value(self) -> Value<'static> {
        self.0
    }

    #[inline]
    pub fn ty(&self) -> Type {
        self.0.ty()
    }

    #[inline]
    pub fn address(&self) -> *mut u8 {
        self.0.address()
    }

    /// Its dynamic class.
    pub fn klass(&self) -> Result<Klass> {
        self.as_ref().klass()
    }

    #[inline]
    pub fn as_ref(&self) -> Ref<'_> {
        // SAFETY: the object lives as long as its owner is borrowed.
        unsafe { View::from_raw(self.ty(), self.address()) }
    }

    #[inline]
    pub fn as_mut(&mut self) -> Mut<'_> {
        // SAFETY: the object lives as long as its owner is borrowed.
        unsafe { View::from_raw(self.ty(), self.address()) }
    }

    /// `std::move` of it, for a parameter that takes its contents. To give the object itself away,
    /// see [`Value::moved`].
    pub fn moved(&mut self) -> Arg<'_> {
        self.0.as_arg().moved()
    }

    /// See [`View::get`].
    pub fn get<T: FromValue>(&self, field: &str) -> Result<T> {
        self.as_ref().get(field)
    }

    /// # Safety
    /// As for [`Mut::set`].
    pub unsafe fn set<'v>(&mut self, field: &str, value: impl Into<Arg<'v>>) -> Result<()> {
        self.0.as_arg().field_named(field)?.write(permit!(), self.as_mut().0, value.into())
    }

    /// Calls a method by name.
    ///
    /// # Safety
    /// As for [`crate::Method::invoke`].
    #[inline(always)]
    pub unsafe fn call<'a>(&'a mut self, name: &str, args: impl Args<'a>) -> Result<Value<'a>> {
        self.as_mut().0.call_by_name(permit!(), name, args.into_list().as_ref())
    }

    /// Lets the object move to another thread.
    ///
    /// # Safety
    /// Neither the object nor anything that it points to is tied to this thread or used by it.
    pub unsafe fn assert_send(self) -> AssertSend {
        AssertSend(self)
    }
}

impl Value<'_> {
    /// The object that was returned by value, or with `returns = "owned"`.
    pub fn into_object(self) -> Result<Object> {
        self.into_owned().map(Object)
    }
}

/// A const argument.
impl<'a> From<&'a Object> for Arg<'a> {
    #[inline]
    fn from(object: &'a Object) -> Self {
        object.0.as_arg().to_const()
    }
}

impl<'a> From<&'a mut Object> for Arg<'a> {
    #[inline]
    fn from(object: &'a mut Object) -> Self {
        object.0.as_arg()
    }
}

/// An object that may be sent to another thread.
pub struct AssertSend(Object);

// SAFETY: only `Object::assert_send` makes one, for an object that is tied to no thread.
unsafe impl Send for AssertSend {}

impl AssertSend {
    pub fn into_inner(self) -> Object {
        self.0
    }
}

/// An object in storage that is borrowed for `'storage`. Dropping it runs the destructor.
#[repr(transparent)]
pub struct Placed<'storage>(pub(super) Value<'storage>);

impl<'storage> Placed<'storage> {
    pub fn as_ref(&self) -> Ref<'_> {
        View(self.0.as_arg().to_const())
    }

    pub fn as_mut(&mut self) -> Mut<'_> {
        View(self.0.as_arg())
    }

    pub fn into_value(self) -> Value<'storage> {
        self.0
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_ref().fmt(f)
    }
}
