//! [`Destination`]: where a new object will be, and the constructors that the runtime can run there.
//!
//! Invariant: a destination is used up by one constructor, which gives an owner or leaves nothing behind.

use super::{Arg, Form, Ownership, Permit, RawSlice, Value};
use crate::error::error;
use crate::model::{Part, Qualified, Special, TypeKind};
use crate::standard::{Adapter, BuildOptions};
use crate::{Error, Live, Result, Type};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// The heap, or storage that is borrowed for `'s`.
pub(crate) struct Destination<'s> {
    ty: Type,
    storage: Option<NonNull<u8>>,
    /// On the heap, room is left for the state of a subclass.
    has_state: bool,
    life: PhantomData<&'s mut [u8]>,
}

impl<'s> Destination<'s> {
    /// Where `new` would put it.
    #[inline]
    pub fn heap(ty: Type) -> Destination<'s> {
        Destination { ty, storage: None, has_state: false, life: PhantomData }
    }

    /// Where `new` would put an object of a subclass.
    pub fn for_subclass(ty: Type) -> Destination<'s> {
        Destination {
            has_state: ty.class().is_some_and(|it| it.is_polymorphic),
            ..Destination::heap(ty)
        }
    }

    pub fn within(ty: Type, storage: &'s mut [MaybeUninit<u8>]) -> Result<Destination<'s>> {
        let (size, align, len, at) = (ty.size(), ty.align(), storage.len(), storage.as_ptr());
        if len < size || !at.addr().is_multiple_of(align) {
            return Err(error!(
                Range,
                "a `{ty}` needs {size} bytes aligned to {align}, and was given {len} at {at:p}"
            ));
        }
        Ok(Destination { storage: Some(NonNull::from(storage).cast()), ..Destination::heap(ty) })
    }

    #[inline]
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// # Safety
    /// `construct` makes an object of the type at the address that it is given, or fails and leaves
    /// nothing there.
    #[inline]
    pub unsafe fn build(self, construct: impl FnOnce(*mut u8) -> Result<()>) -> Result<Value<'s>> {
        // SAFETY: the memory is for this type, and the new value is its only owner.
        unsafe {
            match self.storage.map(NonNull::as_ptr) {
                None => {
                    let size =
                        if self.has_state { self.ty.subclass_size() } else { self.ty.size() };
                    Ok(Value::owning(self.ty, self.ty.new_sized(size, construct)?, Ownership::Heap))
                }
                Some(at) => construct(at).map(|()| Value::owning(self.ty, at, Ownership::InPlace)),
            }
        }
    }

    /// # Safety
    /// As for [`Destination::build`], where `fill` finds the memory zeroed.
    pub(super) unsafe fn fill(self, fill: impl FnOnce(*mut u8) -> Result<()>) -> Result<Value<'s>> {
        let size = self.ty.size();
        // SAFETY: the memory has that size, and `fill` then makes the object.
        unsafe {
            self.build(|at| {
                at.write_bytes(0, size);
                fill(at)
            })
        }
    }

    #[cold]
    pub(super) fn misuse(&self) -> Error {
        error!(Internal, "a `{}` cannot be made in this way", self.ty)
    }

    /// A value-initialised one, also a container for which the module has no constructor.
    pub fn empty(self, _: Permit) -> Result<Value<'s>> {
        let ty = self.ty;
        let is_missing = matches!(ty.def().lifecycle.default_construct, Special::Unavailable(_));
        // SAFETY: each arm constructs the type that it is for.
        unsafe {
            self.build(|at| match ty.adapter().filter(|_| is_missing) {
                Some(Adapter::Container(it)) if it.functors().is_empty() => {
                    it.build(at, 0, BuildOptions::DEFAULT)?.finish()
                }
                Some(Adapter::Text(text)) => text.construct(at, &[]),
                _ => ty.default_construct(at),
            })
        }
    }

    pub fn copy_of(self, source: &Arg) -> Result<Value<'s>> {
        let (ty, source) = (self.ty, source.storage_of(self.ty)?);
        // SAFETY: the source is a live value of the type.
        unsafe { self.build(|at| ty.copy_construct(at, source)) }
    }

    pub fn moved_from(self, _: Permit, source: &Arg) -> Result<Value<'s>> {
        let (ty, source) = (self.ty, source.storage_of(self.ty)?);
        // SAFETY: the source is a live value of the type.
        unsafe { self.build(|at| ty.move_construct(at, source)) }
    }

    /// A smart pointer, a `function` or the like that holds nothing.
    pub fn null(self) -> Result<Value<'s>> {
        let ty = self.ty;
        match ty.adapter() {
            Some(Adapter::Unique(it)) if it.deleter().is_some() => Err(self.misuse()),
            Some(Adapter::Erased(_))
                if matches!(self.ty.def().lifecycle.default_construct, Special::Entry(_)) =>
            {
                // SAFETY: it constructs its own type.
                unsafe { self.build(|at| ty.default_construct(at)) }
            }
            // SAFETY: zeroed memory is an empty one of each.
            Some(Adapter::Unique(_) | Adapter::Shared(_) | Adapter::Erased(_)) => unsafe {
                self.fill(|_| Ok(()))
            },
            None if super::smart_target(ty).is_some() => {
                // SAFETY: it constructs its own type.
                unsafe { self.build(|at| ty.default_construct(at)) }
            }
            _ => Err(self.misuse()),
        }
    }

    /// A string, or an array of characters that is zero after these.
    pub fn text(self, bytes: &[u8]) -> Result<Value<'s>> {
        let is_array = self.ty.flattened().0.is_integer();
        // SAFETY: the adapter is the type's own, and any bytes make integers.
        unsafe {
            match self.ty.kept_adapter() {
                Some(Adapter::Text(text)) => self.build(|at| text.construct(at, bytes)),
                _ if self.ty.class().is_some() => self.adapted_text(bytes),
                _ if is_array && bytes.len() <= self.ty.size() => self.fill(|at| {
                    at.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                    Ok(())
                }),
                _ => Err(self.misuse()),
            }
        }
    }

    /// A span, a string view or an initializer list. Under the permit, the elements outlive it.
    pub fn view(self, _: Permit, slice: RawSlice) -> Result<Value<'s>> {
        match self.ty.adapter() {
            // SAFETY: the adapter is the type's own.
            Some(Adapter::View(view)) if view.element().ty == slice.element.ty => unsafe {
                self.fill(|at| view.construct(at, slice.first, slice.len))
            },
            _ => Err(self.misuse()),
        }
    }

    /// A `vector<bool>` or a `bitset` of so many zeros.
    pub fn bits(self, len: usize) -> Result<Value<'s>> {
        let Some(Adapter::Bits(bits)) = self.ty.adapter() else { return Err(self.misuse()) };
        // SAFETY: the adapter is the type's own.
        unsafe { self.build(|at| bits.construct(at, bits.fixed_len().unwrap_or(len)).map(drop)) }
    }

    /// An `optional` or a `variant` that holds nothing, or this alternative. That is moved from
    /// `value`, or else value-initialised.
    pub fn choice(
        self,
        permit: Permit,
        index: Option<usize>,
        value: Option<Arg>,
    ) -> Result<Value<'s>> {
        let Some(Adapter::Choice(choice)) = self.ty.adapter() else {
            return match index.zip(value) {
                Some((index, value)) => self.adapted_choice(permit, index, value),
                None => self.empty(permit),
            };
        };
        let held =
            index.map(|at| Part { ty: choice.alternatives()[at], offset: choice.value_offset() });
        // SAFETY: the alternative lies at that offset, and is selected once it is there.
        unsafe {
            self.fill(|at| {
                place_parts(permit, at, held.as_slice(), value.as_slice())?;
                choice.select(at, index);
                Ok(())
            })
        }
    }

    /// An array, a pair, a tuple or the like, whose first parts are moved from `values`.
    pub fn parts(self, permit: Permit, values: &[Arg]) -> Result<Value<'s>> {
        let elements: Vec<_>;
        let parts = match (self.ty.kind(), self.ty.adapter()) {
            (_, Some(Adapter::Composite(_, parts))) => parts,
            (&TypeKind::Array { element, len: Some(len) }, _) => {
                let part = |at| Part { ty: Qualified::plain(element), offset: at * element.size() };
                elements = (0..len).map(part).collect();
                &elements
            }
            _ => return Err(self.misuse()),
        };
        // SAFETY: zeroed memory and these parts make a whole value.
        unsafe { self.fill(|at| place_parts(permit, at, parts, values)) }
    }
}

/// Moves `values` into `parts` at `place`, and value-initialises the rest. A failure leaves nothing.
///
/// # Safety
/// `place` is zeroed memory for the parts.
unsafe fn place_parts(
    _: Permit,
    place: *mut u8,
    parts: &[Part<Live>],
    values: &[Arg],
) -> Result<()> {
    for (done, &Part { ty: Qualified { ty, .. }, offset }) in parts.iter().enumerate() {
        // SAFETY: each part lies inside `place`, and each value's type is checked.
        unsafe {
            let at = place.add(offset);
            let made = match (values.get(done), ty.referent()) {
                (Some(value), Some(to)) if matches!(value.form(), Form::Lvalue | Form::Rvalue) => {
                    value.storage_of(to.ty).map(|target| at.cast::<*mut u8>().write(target))
                }
                (_, Some(_)) => Err(error!(Mismatch, "a `{ty}` needs an object to refer to")),
                // An empty class shares its address with a neighbour.
                _ if ty.is_trivial() && ty.data_size() == 0 => Ok(()),
                (Some(value), _) => value.storage_of(ty).and_then(|it| ty.move_construct(at, it)),
                (None, _) => ty.default_construct(at),
            };
            if made.is_err() {
                let made_before = parts[..done].iter().rev();
                made_before.for_each(|it| _ = it.ty.ty.destroy(place.add(it.offset)));
                return made;
            }
        }
    }
    Ok(())
}
