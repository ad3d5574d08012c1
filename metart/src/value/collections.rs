//! Live containers, strings and sets of bits, with their elements as [`Arg`]s.
//!
//! It adds types and constness to the raw objects of [`crate::standard`].

use super::{Arg, Form, Permit, Span};
use crate::Result;
use crate::memory::copy;
use crate::standard::{Adapter, RawBits, RawContainer, Text};
use std::ops::Deref;

/// A live object of a standard class. It reads as the raw `R`, and changes only by [`Self::edit`].
pub(crate) struct StdObject<'a, R> {
    object: Arg<'a>,
    raw: R,
}

pub(crate) type ContainerObject<'a> = StdObject<'a, RawContainer<'static>>;
pub(crate) type BitsObject<'a> = StdObject<'a, RawBits<'static>>;
pub(crate) type StringObject<'a> = StdObject<'a, &'static Text>;

impl<'a> Arg<'a> {
    #[inline(always)]
    pub(crate) fn as_container(self) -> Option<ContainerObject<'a>> {
        let Adapter::Container(class) = self.adapter()? else { return None };
        // SAFETY: it is a live container of this class for `'a`, and `edit` checks for constness.
        Some(StdObject { object: self, raw: unsafe { class.open(self.address()) } })
    }

    pub(crate) fn as_bits(self) -> Option<BitsObject<'a>> {
        let Adapter::Bits(class) = self.adapter()? else { return None };
        // SAFETY: it is a live object of this class for `'a`, and `edit` checks for constness.
        Some(StdObject { object: self, raw: unsafe { class.open(self.address()) } })
    }

    #[inline]
    pub(crate) fn as_string(self) -> Option<StringObject<'a>> {
        let Adapter::Text(class) = self.adapter()? else { return None };
        Some(StdObject { object: self, raw: class })
    }
}

impl<R> Deref for StdObject<'_, R> {
    type Target = R;

    #[inline(always)]
    fn deref(&self) -> &R {
        &self.raw
    }
}

impl<R> StdObject<'_, R> {
    /// Fails if the object is const.
    #[inline(always)]
    pub fn edit(&mut self, _: Permit) -> Result<&mut R> {
        self.object.check_writable().map(|()| &mut self.raw)
    }
}

impl<'a> ContainerObject<'a> {
    /// `address` is one that the raw container has given for an element.
    #[inline]
    fn typed(&self, address: *mut u8) -> Arg<'a> {
        let is_key = self.keys().is_some_and(|keys| keys.mapped.is_none());
        // SAFETY: an element lives as long as its container, unless a permit's holder removes it.
        unsafe { self.object.part(self.element(), address, is_key) }
    }

    /// The elements of a vector or a valarray.
    #[inline(always)]
    pub fn span(&self) -> Option<Span<'a>> {
        let (first, len) = self.contiguous()?;
        // SAFETY: these are the container's live elements.
        Some(unsafe {
            Span::new(self.element(), self.object.is_const(), first, len, self.stride())
        })
    }

    pub fn at(&self, index: usize) -> Result<Arg<'a>> {
        self.element_at(index).map(|it| self.typed(it))
    }

    pub fn elements(self) -> impl ExactSizeIterator<Item = Arg<'a>> {
        self.raw.elements().map(move |it| self.typed(it))
    }

    pub fn find(&self, _: Permit, key: &Arg) -> Result<Option<Arg<'a>>> {
        let key = key.storage_of(self.require_keys()?.key)?;
        // SAFETY: `storage_of` has checked the key's type.
        Ok(unsafe { self.raw.find(key) }?.map(|it| self.typed(it)))
    }

    /// See [`RawContainer::find_text`].
    #[inline]
    pub fn find_text(&self, key: &[u8]) -> Option<Option<Arg<'a>>> {
        Some(self.raw.find_text(key)?.map(|it| self.typed(it)))
    }

    /// [`RawContainer::try_push`], for a value that needs no temporary: a trivial element, one that
    /// may be moved from, or a literal for a string.
    #[inline(always)]
    pub fn try_push(&mut self, permit: Permit, value: &Arg) -> Option<Result<()>> {
        let raw = self.edit(permit).ok()?;
        let (ty, size, is_element) = (raw.element(), raw.stride(), value.ty() == raw.element());
        // SAFETY: each branch constructs a `ty`, from a value whose type has been checked.
        unsafe {
            if is_element && value.shape.is_value() && raw.has_trivial_elements {
                raw.try_push(|at| {
                    copy(value.storage(), at, size);
                    Ok(())
                })
            } else if is_element && value.form() == Form::Rvalue && !value.is_const() {
                raw.try_push(|at| ty.move_construct(at, value.address()))
            } else {
                let (string, text) = (ty.as_narrow_string()?, value.narrow_text(permit)?);
                raw.try_push(|at| string.construct(at, text))
            }
        }
    }

    /// Moves `value` into a sequence, before the element at `index` or at the end.
    pub fn insert(&mut self, permit: Permit, index: usize, value: &Arg) -> Result<Arg<'a>> {
        let storage = value.storage_of(self.element())?;
        // Growth would free one of its own elements before it is moved from.
        let is_own = self.contiguous().is_some_and(|(first, len)| {
            storage.addr().wrapping_sub(first.addr()) < len * self.stride()
        });
        let outside = is_own.then(|| value.taken(permit)).transpose()?;
        let storage = outside.as_ref().map_or(storage, |it| it.address());
        // SAFETY: the value has the element type, and lies outside the container.
        unsafe { self.edit(permit)?.insert(index, storage) }.map(|it| self.typed(it))
    }

    /// Moves `key` into a set, or into a map with `mapped` or a default value. Tells whether it is new.
    pub fn insert_key(
        &mut self,
        permit: Permit,
        key: &Arg,
        mapped: Option<&Arg>,
    ) -> Result<(Arg<'a>, bool)> {
        let keys = self.require_keys()?;
        let mapped = mapped.zip(keys.mapped).map(|(it, part)| it.storage_of(part.ty.ty));
        let (key, mapped) = (key.storage_of(keys.key)?, mapped.transpose()?);
        // SAFETY: `storage_of` has checked both types.
        let (element, is_new) = unsafe { self.edit(permit)?.insert_key(key, mapped) }?;
        Ok((self.typed(element), is_new))
    }

    /// `key` is none of the container's own.
    pub fn erase_key(&mut self, permit: Permit, key: &Arg) -> Result<usize> {
        let key = key.storage_of(self.require_keys()?.key)?;
        // SAFETY: `storage_of` has checked the key's type.
        unsafe { self.edit(permit)?.erase_key(key) }
    }
}

impl<'a> StringObject<'a> {
    /// Its characters, as bytes.
    pub fn bytes(&self) -> &'a [u8] {
        // SAFETY: the object is a live string of this class for `'a`.
        unsafe { self.read(self.object.address()) }
    }

    /// The same, with the first byte of the zero after them.
    pub fn terminated(&self) -> &'a [u8] {
        // SAFETY: a zero follows the characters of a live string.
        unsafe {
            let (first, len) = self.extent(self.object.address());
            std::slice::from_raw_parts(first, len + 1)
        }
    }

    pub fn assign(&self, _: Permit, bytes: &[u8]) -> Result<()> {
        self.object.check_writable()?;
        // SAFETY: the string may be written, and the bytes are copied before it changes.
        unsafe { self.raw.assign(self.object.address(), bytes) }
    }
}
