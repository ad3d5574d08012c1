//! [`Value`]: what a call or a read of a field gives.

use super::{Arg, Args, Form, FromValue, Mut, Object, Ref, View};
use crate::call::Temporaries;
use crate::error::error;
use crate::{Result, Type};
use std::mem::ManuallyDrop;

/// What becomes of an object when its holder is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Holding {
    Nothing,
    /// Made by `new`.
    Heap,
    /// In storage that belongs to the caller.
    InPlace,
}

/// A number, a pointer, a view of an object that lives for `'a`, or an object of its own.
#[repr(C)]
pub struct Value<'a> {
    pub(crate) arg: Arg<'a>,
    pub(crate) holding: Holding,
    /// Temporaries of the call, which the result may point into.
    pub(crate) kept: ManuallyDrop<Option<Box<Temporaries>>>,
}

impl<'a> Value<'a> {
    pub const VOID: Value<'static> = Value::borrowed(Arg::VOID);

    /// A value that owns nothing.
    ///
    /// # Safety
    /// Its pointers are valid for `'a`, if they are followed.
    #[inline]
    pub const unsafe fn from_arg(arg: Arg<'a>) -> Value<'a> {
        Value::borrowed(arg)
    }

    #[inline]
    pub(crate) const fn borrowed(arg: Arg<'a>) -> Value<'a> {
        Value { arg, holding: Holding::Nothing, kept: ManuallyDrop::new(None) }
    }

    /// # Safety
    /// `address` is a live `ty` that nothing else will destroy, and was made as `holding` says.
    #[inline]
    pub(crate) unsafe fn owning(ty: Type, address: *mut u8, holding: Holding) -> Value<'a> {
        // SAFETY: the object lives until this value is dropped, and views borrow the value.
        let mut arg = unsafe { Arg::place(ty, address, false) };
        arg.shape.is_owned = true;
        Value { arg, holding, kept: ManuallyDrop::new(None) }
    }

    /// Makes a `ty` on the heap. If `construct` fails, it has left nothing there.
    ///
    /// # Safety
    /// If `construct` succeeds, it has made a `ty` at the address that it was given.
    #[inline]
    pub(crate) unsafe fn build(
        ty: Type,
        construct: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<Value<'a>> {
        // SAFETY: passed on from the caller.
        unsafe { Ok(Value::owning(ty, ty.new_with(construct)?, Holding::Heap)) }
    }

    /// The same value, member by member. After a call that is not inlined, this lets the caller keep
    /// a result in registers: a copy of the whole would put it in memory, and stall on reading it.
    #[inline(always)]
    pub(crate) fn unpacked(self) -> Value<'a> {
        let mut packed = ManuallyDrop::new(self);
        let (arg, holding) = (packed.arg.unpacked(), packed.holding);
        Value { arg, holding, kept: ManuallyDrop::new(packed.kept.take()) }
    }

    /// The value, borrowed from this holder.
    #[inline]
    pub fn as_arg(&self) -> Arg<'_> {
        let mut arg = self.arg;
        arg.shape.is_owned &= self.is_owned();
        arg
    }

    /// `std::move` of it. A smart pointer parameter, or one that `class.cfg` says the callee
    /// `takes`, takes the object itself over: this value then no longer [`is_owned`](Self::is_owned).
    pub fn moved(&mut self) -> Arg<'_> {
        let mut arg = self.offered().moved();
        arg.shape.is_literal &= !arg.shape.is_place();
        arg
    }

    /// The value for a language with no `std::move`: it is treated as [`moved`](Self::moved) only
    /// where the callee could not have it otherwise.
    pub fn offered(&mut self) -> Arg<'_> {
        let mut arg = self.arg;
        arg.shape.is_owned &= self.is_owned();
        arg.shape.is_literal |= arg.shape.is_place();
        if arg.shape.is_owned {
            arg.payload[1] = (&raw mut self.holding).expose_provenance();
        }
        arg
    }

    /// Its type or, for a pointer, the type that it points to.
    #[inline]
    pub fn ty(&self) -> Type {
        self.arg.ty()
    }

    #[inline]
    pub fn form(&self) -> Form {
        self.arg.form()
    }

    /// The address of an object, or the value of a pointer.
    #[inline]
    pub fn address(&self) -> *mut u8 {
        self.arg.address()
    }

    /// Whether dropping it destroys an object.
    pub fn is_owned(&self) -> bool {
        self.holding != Holding::Nothing
    }

    /// Whether it keeps temporaries of its call alive, which it may point into.
    pub fn has_temporaries(&self) -> bool {
        self.kept.is_some()
    }

    /// Gives up the object, which lives on for whoever has taken it over.
    pub fn release(&mut self) -> *mut u8 {
        self.holding = Holding::Nothing;
        self.arg.shape.is_owned = false;
        if let Some(kept) = self.kept.take() {
            crate::sync::leak(kept);
        }
        self.address()
    }

    /// The value as a number, a `String`, a `Vec` or an `Option`, if nothing is lost.
    ///
    /// A `const char*` that a call returned is read as a C string: the call vouched for it.
    #[inline(always)]
    pub fn get<T: FromValue>(&self) -> Result<T> {
        // SAFETY: whoever made this value, in `unsafe` code, vouched for its pointers.
        unsafe { T::from_value(self.arg) }
    }

    /// The object that it is or points to, as its dynamic class.
    pub fn as_ref(&self) -> Result<Ref<'_>> {
        // SAFETY: whoever made this value, in `unsafe` code, vouched for its pointers.
        View::new(unsafe { self.arg.object() }?.most_derived())
    }

    /// The same for writing, which a const result refuses.
    pub fn as_mut(&mut self) -> Result<Mut<'_>> {
        // SAFETY: as above.
        View::new(unsafe { self.arg.object() }?.most_derived())
    }

    /// Like [`Value::as_mut`] for a pointer or a reference, but for as long as the object that it
    /// came from is borrowed.
    pub fn into_view<const MUTABLE: bool>(self) -> Result<View<'a, MUTABLE>> {
        if self.is_owned() || self.has_temporaries() {
            return Err(error!(
                Mismatch,
                "this `{}` holds its own object: keep the value",
                self.ty()
            ));
        }
        // SAFETY: as above.
        View::new(unsafe { self.arg.object() }?.most_derived())
    }

    /// The object that was returned by value, or with `returns = "owned"`.
    pub fn into_object(self) -> Result<Object> {
        if self.holding != Holding::Heap {
            return Err(error!(
                Mismatch,
                "this `{}` is borrowed: copy it to own one", self.arg.shape
            ));
        }
        // SAFETY: it owns its object, which so outlives whatever it came from.
        Ok(Object(unsafe { self.detach() }))
    }

    /// The same value, no longer tied to what it came from.
    ///
    /// # Safety
    /// The caller keeps whatever it points into alive while it is used.
    #[inline]
    pub unsafe fn detach(self) -> Value<'static> {
        // SAFETY: only the lifetime changes.
        unsafe { std::mem::transmute(self) }
    }

    /// Calls a method of the object that it is or points to.
    ///
    /// # Safety
    /// As for [`crate::Method::invoke`].
    pub unsafe fn call<'b>(&'b mut self, name: &str, args: impl Args<'b>) -> Result<Value<'b>> {
        // SAFETY: passed on from the caller.
        unsafe { self.arg.call(name, args.into_list().as_ref()) }
    }
}

impl<'a> From<&'a Value<'_>> for Arg<'a> {
    #[inline]
    fn from(value: &'a Value<'_>) -> Self {
        value.as_arg()
    }
}

impl Drop for Value<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_owned() || self.kept.is_some() {
            // SAFETY: the value is not used again.
            unsafe { dispose(self.ty(), self.address(), self.holding, self.kept.take()) }
        }
    }
}

/// A destructor that throws has nobody to tell.
unsafe fn dispose(ty: Type, address: *mut u8, holding: Holding, kept: Option<Box<Temporaries>>) {
    // SAFETY: the holder owned the object, which was made as `holding` says.
    let _ = unsafe {
        match holding {
            Holding::Nothing => Ok(()),
            Holding::Heap => ty.delete(address),
            Holding::InPlace => ty.destroy(address),
        }
    };
    drop(kept);
}
