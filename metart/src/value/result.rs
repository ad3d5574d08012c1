//! [`Value`]: what a call or a read of a field gives.

use super::{Arg, Form, Permit, Temporaries};
use crate::error::error;
use crate::{Result, Type};
use std::mem::ManuallyDrop;

/// What a [`Value`] does with its object when it is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Ownership {
    Borrowed,
    /// Made by `new`.
    Heap,
    /// In storage that belongs to the caller.
    InPlace,
}

/// A number, a pointer, a view of an object that lives for `'a`, or an object of its own.
#[repr(C)]
pub struct Value<'a> {
    pub(super) arg: Arg<'a>,
    pub(super) ownership: Ownership,
    /// Temporaries of the call, which the result may point into.
    pub(super) kept: ManuallyDrop<Option<Box<Temporaries>>>,
}

impl<'a> Value<'a> {
    pub const VOID: Value<'static> =
        Value { arg: Arg::VOID, ownership: Ownership::Borrowed, kept: ManuallyDrop::new(None) };

    /// A value that owns nothing. Its own safe methods follow its pointers.
    #[inline(always)]
    pub const fn borrowed(_: Permit, arg: Arg<'a>) -> Value<'a> {
        Value { arg, ownership: Ownership::Borrowed, kept: ManuallyDrop::new(None) }
    }

    /// # Safety
    /// `address` is a live `ty` that nothing else will destroy, and was made as `ownership` says.
    #[inline]
    pub(crate) unsafe fn owning(ty: Type, address: *mut u8, ownership: Ownership) -> Value<'a> {
        // SAFETY: the object lives until this value is dropped, and views borrow the value.
        let mut arg = unsafe { Arg::place(ty, address, false) };
        arg.shape.is_owned = true;
        Value { arg, ownership, kept: ManuallyDrop::new(None) }
    }

    /// Takes over the object that `pointer` leads to, as its dynamic class. Under the permit,
    /// `new` made it, and nothing else deletes it.
    pub(crate) fn adopting(permit: Permit, pointer: Arg) -> Result<Value<'a>> {
        let object = pointer.object(permit)?.most_derived();
        // SAFETY: the object is live, and under the permit this is its only owner.
        let mut owned = unsafe { Value::owning(object.ty(), object.address(), Ownership::Heap) };
        owned.arg.shape.is_const = object.is_const();
        Ok(owned)
    }

    /// The same value, copied field by field. After a call that is not inlined, this lets the caller keep
    /// a result in registers: a copy of the whole would put it in memory, and stall on reading it.
    #[inline(always)]
    pub(crate) fn copy_fields(self) -> Value<'a> {
        let mut packed = ManuallyDrop::new(self);
        let (arg, ownership) = (packed.arg.copy_fields(), packed.ownership);
        Value { arg, ownership, kept: ManuallyDrop::new(packed.kept.take()) }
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
        let mut arg = self.implicitly_movable().moved();
        arg.shape.is_literal &= !arg.shape.is_place();
        arg
    }

    /// The value for a language with no `std::move`: it is treated as [`moved`](Self::moved) only
    /// where the callee could not have it otherwise.
    pub fn implicitly_movable(&mut self) -> Arg<'_> {
        let mut arg = self.arg;
        arg.shape.is_owned &= self.is_owned();
        arg.shape.is_literal |= arg.shape.is_place();
        if arg.shape.is_owned && arg.shape.is_place() {
            arg.payload[1] = (&raw mut self.ownership).expose_provenance();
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

    #[inline]
    pub(crate) fn ownership(&self) -> Ownership {
        self.ownership
    }

    /// Whether dropping it destroys an object.
    #[inline]
    pub fn is_owned(&self) -> bool {
        self.ownership != Ownership::Borrowed
    }

    /// Whether it keeps temporaries of its call alive, which it may point into.
    pub fn has_temporaries(&self) -> bool {
        self.kept.is_some()
    }

    /// Gives up the object, which lives on for whoever has taken it over.
    #[inline]
    pub fn release(&mut self) -> *mut u8 {
        self.ownership = Ownership::Borrowed;
        self.arg.shape.is_owned = false;
        if let Some(kept) = self.kept.take() {
            crate::sync::leak(kept);
        }
        self.address()
    }

    /// The object on the heap that it owns, which so outlives whatever it came from.
    pub(crate) fn into_owned(self) -> Result<Value<'static>> {
        if self.ownership != Ownership::Heap {
            let shape = self.arg.shape;
            return Err(error!(Mismatch, "this `{shape}` is borrowed: copy it to own one"));
        }
        // SAFETY: whoever stored a pointer in the object had a permit, which covers its lifetime.
        Ok(unsafe { self.detach() })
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
            unsafe { dispose(self.ty(), self.address(), self.ownership, self.kept.take()) }
        }
    }
}

/// An exception from the destructor is dropped, since `Drop` cannot report it.
unsafe fn dispose(
    ty: Type,
    address: *mut u8,
    ownership: Ownership,
    kept: Option<Box<Temporaries>>,
) {
    // SAFETY: the holder owned the object, which was made as `ownership` says.
    let _ = unsafe {
        match ownership {
            Ownership::Borrowed => Ok(()),
            Ownership::Heap => ty.delete(address),
            Ownership::InPlace => ty.destroy(address),
        }
    };
    drop(kept);
}
