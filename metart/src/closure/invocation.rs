//! [`Invocation`]: one call from C++, as its handler sees it.

use super::Signature;
use crate::bits::{read_bits, write_bits};
use crate::error::error;
use crate::model::{Function, Scalar, Special};
use crate::value::Destination;
use crate::{Arg, Form, Live, Permit, Result, Type, Value};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The arguments of a call from C++, and the place for its result. They last for `'c`.
pub struct Invocation<'c> {
    signature: &'static Signature,
    argv: *const *mut u8,
    result: *mut u8,
    life: PhantomData<&'c ()>,
}

/// Shows that the result of an [`Invocation`] has been made.
#[must_use = "the handler has to return it"]
pub struct Returned(());

impl<'c> Invocation<'c> {
    /// # Safety
    /// An entry function of this signature has made these, and waits for `'c`.
    #[inline(always)]
    pub(super) unsafe fn new(
        signature: &'static Signature,
        argv: *const *mut u8,
        result: *mut u8,
    ) -> Self {
        Invocation { signature, argv, result, life: PhantomData }
    }

    #[inline(always)]
    pub fn permit(&self) -> Permit {
        // SAFETY: the library was given the callback under a permit, which covers its calls.
        unsafe { Permit::new() }
    }

    #[inline(always)]
    pub fn signature(&self) -> &'static Signature {
        self.signature
    }

    /// The method that is overridden, or the `operator()` of the callable type.
    #[inline(always)]
    pub fn function(&self) -> &'static Function<Live> {
        self.signature.function()
    }

    /// The number of arguments.
    #[inline(always)]
    #[expect(clippy::len_without_is_empty, reason = "it is no collection")]
    pub fn len(&self) -> usize {
        self.signature.shapes.len()
    }

    /// The address of each argument, as [`crate::abi::Thunk`] describes it.
    #[inline(always)]
    pub fn argv(&self) -> &'c [*mut u8] {
        // SAFETY: the entry function has listed one for each parameter.
        unsafe { std::slice::from_raw_parts(self.argv, self.len()) }
    }

    /// An argument. An object that was passed by value may be moved from.
    #[inline(always)]
    pub fn arg(&self, index: usize) -> Result<Arg<'c>> {
        let Some(&shape) = self.signature.shapes.get(index) else {
            return Err(self.no_argument(index));
        };
        let at = self.argv()[index];
        // SAFETY: a value of the parameter's type lies there, and the shape was made from that type.
        unsafe {
            let bits = match shape.form {
                Form::Immediate => read_bits(at, shape.ty.storage_scalar().map_or(0, Scalar::size)),
                Form::Pointer => at.cast::<usize>().read() as u128,
                Form::Null => 0,
                _ => at.expose_provenance() as u128,
            };
            Ok(Arg::from_parts(shape, [bits as usize, (bits >> 64) as usize]))
        }
    }

    /// Where an argument lies, if it is that very scalar, passed by value.
    #[inline(always)]
    pub fn scalar_at(&self, index: usize, scalar: Scalar) -> Option<*mut u8> {
        let shape = self.signature.shapes.get(index)?;
        (shape.ty == Type::of_scalar(scalar) && shape.form == Form::Immediate)
            .then(|| self.argv()[index])
    }

    #[cold]
    fn no_argument(&self, index: usize) -> crate::Error {
        error!(Index, "`{}` has no argument {}", self.function().signature, index + 1)
    }

    /// The `this` that the vtable's slot was called with. Null for a callable.
    #[inline(always)]
    fn slot_this(&self) -> *mut u8 {
        // SAFETY: the entry function puts it ahead of the arguments.
        unsafe { self.argv.sub(1).read() }
    }

    /// The object whose method is overridden, as the class that was derived from. Void for a callable.
    #[inline]
    pub fn object(&self) -> Arg<'c> {
        // SAFETY: only objects of the subclass have its vtables, and one is live during its method.
        self.signature.receiver.map_or(Arg::VOID, |it| unsafe {
            Arg::place(it.class, self.slot_this().sub(it.offset), false)
        })
    }

    /// What [`crate::callback::Subclass::attach`] stored in the object. Zero for a callable.
    #[inline(always)]
    pub fn state(&self) -> usize {
        // SAFETY: each object of a subclass is followed by its state.
        self.signature.receiver.as_ref().map_or(0, |it| unsafe {
            AtomicUsize::from_ptr(self.slot_this().offset(it.to_state).cast())
                .load(Ordering::Relaxed)
        })
    }

    /// Uninitialised storage for the result, as [`crate::abi::Thunk`] describes it.
    #[inline(always)]
    pub fn result(&self) -> *mut u8 {
        self.result
    }

    /// # Safety
    /// A value of the result's type has been made at [`Invocation::result`].
    #[inline(always)]
    pub unsafe fn finished(&self) -> Returned {
        Returned(())
    }

    /// Returns `value` if it needs no conversion at all.
    #[inline(always)]
    pub(crate) fn finish_exactly(&self, value: &Arg) -> Option<Returned> {
        let result = &self.signature.result;
        match (result.form, value.form()) {
            (Form::Void, _) => {}
            (Form::Immediate, Form::Immediate) if value.ty() == result.ty => {
                // SAFETY: the storage is for that very type.
                unsafe {
                    write_bits(self.result, value.ty().storage_scalar()?.size(), value.bits())
                };
            }
            _ => return None,
        }
        Some(Returned(()))
    }

    /// Returns the value that `make` constructs.
    pub(crate) fn finish_with(
        &self,
        make: impl FnOnce(Destination<'c>) -> Result<Value<'c>>,
    ) -> Result<Returned> {
        let ty = self.function().result.ty;
        // SAFETY: the storage has the size of the result, and nothing else uses it.
        let storage = unsafe {
            std::slice::from_raw_parts_mut(self.result.cast::<MaybeUninit<u8>>(), ty.size())
        };
        make(Destination::within(ty, storage)?)?.release();
        Ok(Returned(()))
    }

    /// Returns a reference to `object`.
    pub(crate) fn finish_with_reference(&self, object: &Arg) -> Result<Returned> {
        let to = self.function().result.ty.referent().filter(|_| object.shape().is_place());
        let address = object
            .storage_of(to.ok_or_else(|| object.shape().is_not(self.function().result.ty))?.ty)?;
        // SAFETY: a reference is returned as a pointer.
        unsafe { self.result.cast::<*mut u8>().write(address) };
        Ok(Returned(()))
    }

    /// Runs the implementation that is overridden, with the same arguments, and returns its result.
    pub fn call_base(&self) -> Result<Returned> {
        let base = self.signature.receiver.and_then(|it| it.base);
        let base = base.ok_or_else(|| {
            error!(Unavailable, "`{}` has no implementation in C++", self.function().signature)
        })?;
        self.forward(base, self.object().address())
    }

    /// `entry` has the same parameters and result.
    pub(super) fn forward(&self, entry: crate::Entry, this: *mut u8) -> Result<Returned> {
        let ty = self.function().result.ty;
        // SAFETY: the arguments and the storage are those of that signature. A result is destroyed only once made.
        unsafe {
            entry.call_function(this, self.argv(), self.result, || {
                _ = ty.is_class() && ty.destroy(self.result).is_ok()
            })
        }?;
        Ok(Returned(()))
    }

    /// Returns something harmless, where the handler cannot run and nothing can be thrown: zero, an
    /// empty text or an empty object. A reference, or an object that has no such state, comes from the base.
    pub fn finish_with_default(&self) -> Result<Returned> {
        let (ty, shape) = (self.function().result.ty, self.signature.result);
        let is_plain = ty.def().lifecycle.default_construct == Special::Trivial;
        match shape.form {
            Form::Void => Ok(Returned(())),
            Form::Pointer if shape.is_const && shape.ty.is_character() => {
                let empty =
                    Arg::pointer(shape.ty, std::ptr::from_ref(&0u32).cast_mut().cast(), true);
                self.finish_with(|new| new.copy_of(&empty))
            }
            _ if ty.referent().is_some() => self.call_base(),
            _ if is_plain || ty.is_class() => {
                self.finish_with(|new| new.empty(self.permit())).or_else(|_| self.call_base())
            }
            _ => self.call_base(),
        }
    }

    /// Turns the overrider's covariant result into the one that this slot's callers expect.
    #[inline(always)]
    pub(super) fn adjust_result(&self, _: Returned) -> Result<()> {
        let Some(base) = self.signature.receiver.as_ref().and_then(|it| it.result_base) else {
            return Ok(());
        };
        let pointer = self.result.cast::<*mut u8>();
        // SAFETY: the result is null, or leads to an object of the class that `base` was found in.
        unsafe {
            if !pointer.read().is_null() {
                pointer.write(base.locate(pointer.read())?);
            }
        }
        Ok(())
    }
}
