//! Live containers, optionals and variants that have an adapter, with their elements as [`Arg`]s.
//!
//! It adds types and constness to the entries of [`crate::layout::Elements`].

use super::{Arg, Destination, Permit, Span, Value};
use crate::error::error;
use crate::layout::{Adapted, AdaptedContainer, Elements, EqualKeys, Listing, ValueBuffer};
use crate::model::ContainerKind;
use crate::{Result, Type};
use std::ptr::null_mut;

#[derive(Clone, Copy)]
pub(crate) struct AdaptedObject<'a> {
    object: Arg<'a>,
    class: &'static AdaptedContainer,
}

fn address(state: &Option<ValueBuffer>) -> *mut u8 {
    state.as_ref().map_or(null_mut(), ValueBuffer::start)
}

impl<'a> Arg<'a> {
    pub(crate) fn as_adapted(self) -> Option<AdaptedObject<'a>> {
        let class = self.ty().adapted_container().filter(|_| self.shape.is_place())?;
        Some(AdaptedObject { object: self, class })
    }

    /// What an adapted optional or variant holds, with its index. `None` for any other value, and for
    /// one whose value can be had only as a copy.
    pub(super) fn adapted_alternative(self) -> Option<Option<(usize, Arg<'a>)>> {
        let Adapted::Choice(choice) = self.ty().adapted().filter(|_| self.shape.is_place())? else {
            return None;
        };
        // SAFETY: a place is a live object of its type, and it holds the alternative that it names.
        let (index, value, listing) = unsafe {
            let Some((index, value)) = choice.current(self.address()).ok()? else {
                return Some(None);
            };
            (index, value, value.list(self.address()).ok()?)
        };
        let held = self.listed(value, &listing, listing.addresses().next()?).ok()?;
        Some(Some((index, held)))
    }

    /// The element of this object at `at`, which is from `listing`. A copy can be given only if it is a number.
    fn listed(&self, elements: &Elements, listing: &Listing, at: *mut u8) -> Result<Arg<'a>> {
        let (ty, is_key) = (elements.layout.ty, elements.kind == ContainerKind::Set);
        // SAFETY: an element lives as long as its container, unless a permit's holder removes it. A copy
        // lives as long as the listing, and is read at once.
        let element = unsafe { self.part(ty, at, is_key) };
        match listing.has_copies() {
            false => Ok(element),
            true if ty.storage_scalar().is_some() || ty.pointee().is_some() => Ok(element.loaded()),
            true => Err(error!(
                Unavailable,
                "the elements of a `{}` have no address to be read at",
                self.ty()
            )),
        }
    }
}

impl<'a> AdaptedObject<'a> {
    pub fn kind(self) -> ContainerKind {
        self.class.def.kind
    }

    /// The types of an element, or of a map's key and value.
    pub fn part_types(self) -> Vec<Type> {
        self.class.elements.part_types()
    }

    /// The elements of an object that is not const may be written, so they have to be its own.
    fn detach(self) -> Result<()> {
        let entry = self.class.def.detach.filter(|_| !self.object.is_const());
        // SAFETY: the entry takes a live object that may be written.
        entry.map_or(Ok(()), |it| unsafe { it.call(self.object.address(), &[], null_mut()) })
    }

    fn listing(self) -> Result<Listing> {
        // SAFETY: the object is a live container of this class.
        self.detach().and_then(|()| unsafe { self.class.elements.list(self.object.address()) })
    }

    pub fn len(self) -> Result<usize> {
        Ok(AdaptedObject { object: self.object.to_const(), ..self }.listing()?.count())
    }

    pub fn is_multi(self) -> bool {
        self.class.def.is_multi
    }

    /// Copies of the elements, if these are objects that have no address.
    pub fn copies(self) -> Result<Option<Vec<Value<'static>>>> {
        let ty = self.class.elements.layout.ty;
        if !ty.is_class() {
            return Ok(None);
        }
        let listing = self.listing()?;
        // SAFETY: each is a live value for as long as the listing is.
        let copy = |at| unsafe { self.object.part(ty, at, true) }.copied();
        listing.has_copies().then(|| listing.addresses().map(copy).collect()).transpose()
    }

    /// An empty container with the state of this one.
    pub fn emptied(self) -> Result<Value<'static>> {
        let (elements, ty) = (&self.class.elements, self.object.ty());
        let none = ValueBuffer::new(elements.layout.ty, 0)?;
        // SAFETY: the object is a live container of this class, so its state suits a new one.
        unsafe {
            let state = self.class.state_of(self.object.address())?;
            Destination::heap(ty)
                .build(|at| elements.fill(at, &none, address(&state), EqualKeys::Fail))
        }
    }

    pub fn get(self, index: usize) -> Result<Option<Arg<'a>>> {
        let listing = self.listing()?;
        listing
            .nth(index)
            .map(|at| self.object.listed(&self.class.elements, &listing, at))
            .transpose()
    }

    pub fn elements(self) -> Result<Vec<Arg<'a>>> {
        let listing = self.listing()?;
        listing
            .addresses()
            .map(|at| self.object.listed(&self.class.elements, &listing, at))
            .collect()
    }

    /// The characters of a string, or the elements of a sequence that keeps them side by side.
    pub fn span(self) -> Option<Span<'a>> {
        let (elements, is_string) = (&self.class.elements, self.kind() == ContainerKind::String);
        (is_string || elements.can_resize()).then_some(())?;
        let object = if is_string { self.object.to_const() } else { self.object };
        let listing =
            AdaptedObject { object, ..self }.listing().ok().filter(|it| !it.has_copies())?;
        let ((first, len), ty) = (listing.contiguous()?, elements.layout.ty);
        // SAFETY: these are the container's live elements.
        Some(unsafe { Span::new(ty, object.is_const(), first, len, ty.size()) })
    }

    pub fn find(self, _: Permit, key: &Arg) -> Result<Option<Arg<'a>>> {
        let (elements, key) = (&self.class.elements, key.storage_of(self.part_types()[0])?);
        self.detach()?;
        // SAFETY: `storage_of` has checked the key's type, and what is found is a live element.
        unsafe {
            let found = elements.find(self.object.address(), key)?;
            Ok(found.map(|at| {
                self.object.part(elements.layout.ty, at, self.kind() == ContainerKind::Set)
            }))
        }
    }

    /// Adds an element that is moved from `parts`, which are of the [`part_types`](Self::part_types).
    pub fn add(self, _: Permit, parts: &[Arg]) -> Result<()> {
        self.object.check_writable()?;
        let (object, elements) = (self.object.address(), &self.class.elements);
        let storage = parts.iter().zip(self.part_types()).map(|(part, ty)| part.storage_of(ty));
        // SAFETY: the container may be written, and `storage_of` has checked each type.
        unsafe {
            elements.add(
                object,
                &storage.collect::<Result<Vec<_>>>()?,
                address(&self.class.state_of(object)?),
            )
        }
    }
}

/// A buffer of values that are moved from `values`, each of which is a `ty`.
fn moved_into_buffer(_: Permit, ty: Type, values: &[Arg]) -> Result<ValueBuffer> {
    let mut buffer = ValueBuffer::new(ty, values.len())?;
    for (done, (at, value)) in buffer.addresses().zip(values).enumerate() {
        // SAFETY: `storage_of` checks the value's type, and each is counted once it is constructed.
        unsafe {
            ty.move_construct(at, value.storage_of(ty)?)?;
            buffer.set_constructed(done + 1);
        }
    }
    Ok(buffer)
}

impl<'s> Destination<'s> {
    /// An adapted container whose elements are moved from `values`. Equal keys may merge.
    pub fn adapted_container(self, permit: Permit, values: &[Arg]) -> Result<Value<'s>> {
        let class = self.ty().adapted_container().ok_or_else(|| self.misuse())?;
        self.adapted_from(class, &moved_into_buffer(permit, class.elements.layout.ty, values)?)
    }

    /// An adapted string of these characters.
    pub fn adapted_text(self, bytes: &[u8]) -> Result<Value<'s>> {
        let class = self.ty().adapted_container().ok_or_else(|| self.misuse())?;
        let character = Some(class.elements.layout.ty).filter(|it| it.is_character());
        let character = character.ok_or_else(|| self.misuse())?;
        let (buffer, len) =
            (ValueBuffer::new(character, bytes.len() / character.size())?, bytes.len());
        // SAFETY: the buffer has memory for that many characters, and any bytes make one.
        unsafe {
            buffer.start().copy_from_nonoverlapping(bytes.as_ptr(), len - len % character.size())
        };
        self.adapted_from(class, &buffer)
    }

    fn adapted_from(self, class: &AdaptedContainer, values: &ValueBuffer) -> Result<Value<'s>> {
        let state = class.default_state(values.addresses().len())?;
        // SAFETY: both callers give constructed elements of this class.
        unsafe {
            self.build(|at| class.elements.fill(at, values, address(&state), EqualKeys::Merge))
        }
    }

    /// An adapted optional or variant whose alternative `index` is moved from `value`.
    pub fn adapted_choice(self, permit: Permit, index: usize, value: Arg) -> Result<Value<'s>> {
        let Some(Adapted::Choice(choice)) = self.ty().adapted() else { return Err(self.misuse()) };
        let elements = &choice.alternatives[index];
        let values = moved_into_buffer(permit, elements.layout.ty, &[value])?;
        // SAFETY: the one value is constructed, and has the alternative's type.
        unsafe { self.build(|at| elements.fill(at, &values, null_mut(), EqualKeys::Fail)) }
    }
}
