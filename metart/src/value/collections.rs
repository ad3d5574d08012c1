//! [`Open`]: a live container, string or set of bits, with the adapter of its own type.

use super::{Arg, Permit};
use crate::error::error;
use crate::model::Keys;
use crate::standard::{Adapter, Bits, Container, Text};
use crate::{Live, Result};

#[derive(Clone, Copy)]
pub(crate) struct Open<'a, A: 'static> {
    object: Arg<'a>,
    adapter: &'static A,
}

macro_rules! openers {
    ($($name:ident: $kind:ident),*) => {
        impl<'a> Arg<'a> {$(
            #[inline]
            pub(crate) fn $name(self) -> Option<Open<'a, $kind>> {
                let Adapter::$kind(adapter) = self.adapter()? else { return None };
                Some(Open { object: self, adapter })
            }
        )*}
    };
}

openers!(as_container: Container, as_bits: Bits, as_string: Text);

impl<A> Open<'_, A> {
    #[inline]
    pub fn adapter(&self) -> &'static A {
        self.adapter
    }

    #[inline]
    fn writable(&self, _: Permit) -> Result<*mut u8> {
        self.object.check_writable().map(|()| self.object.address())
    }
}

impl<'a> Open<'a, Container> {
    /// # Safety
    /// `address` is one of its elements.
    #[inline]
    unsafe fn element(&self, address: *mut u8) -> Arg<'a> {
        let is_key = self.adapter.keys().is_some_and(|keys| keys.mapped.is_none());
        // SAFETY: passed on from the caller.
        unsafe { self.object.part(self.adapter.element(), address, is_key) }
    }

    pub fn keys(&self) -> Result<&'static Keys<Live>> {
        let none = || error!(Mismatch, "a `{}` is no set or map", self.object.shape);
        self.adapter.keys().ok_or_else(none)
    }

    #[inline]
    pub fn len(&self) -> usize {
        // SAFETY: the object is live.
        unsafe { self.adapter.len(self.object.address()) }
    }

    pub fn at(&self, index: usize) -> Result<Arg<'a>> {
        // SAFETY: the object is live, and the adapter checks the index.
        unsafe { Ok(self.element(self.adapter.at(self.object.address(), index)?)) }
    }

    pub fn elements(self) -> impl ExactSizeIterator<Item = Arg<'a>> {
        // SAFETY: the object is live, and whoever changes it meanwhile needs a permit.
        unsafe { self.adapter.elements(self.object.address()).map(move |at| self.element(at)) }
    }

    pub fn find(&self, _: Permit, key: &Arg) -> Result<Option<Arg<'a>>> {
        let key = key.storage_of(self.keys()?.key)?;
        // SAFETY: the object is live, and the key has its key type.
        unsafe { Ok(self.adapter.find(self.object.address(), key)?.map(|at| self.element(at))) }
    }

    /// The same with no key made, where the adapter can do that.
    #[inline]
    pub fn find_text(&self, key: &[u8]) -> Option<Option<Arg<'a>>> {
        // SAFETY: the object is live.
        unsafe {
            Some(self.adapter.find_text(self.object.address(), key)?.map(|at| self.element(at)))
        }
    }

    /// Moves `value` into a sequence, before the element at `index` or at the end.
    pub fn insert(&self, permit: Permit, index: usize, value: &Arg) -> Result<Arg<'a>> {
        let (object, element) = (self.writable(permit)?, self.adapter.element());
        let mut storage = value.storage_of(element)?;
        // Growth would free one of its own elements before it is moved from.
        let is_own = self.object.span().is_some_and(|span| {
            storage.addr().wrapping_sub(span.run().first.addr()) < span.run().len * element.size()
        });
        let apart = is_own.then(|| value.taken(permit)).transpose()?;
        storage = apart.as_ref().map_or(storage, |it| it.address());
        // SAFETY: the object may be written, and the value is an element that lies outside it.
        unsafe { Ok(self.element(self.adapter.insert(object, index, storage)?)) }
    }

    /// Moves `key` into a set, or into a map with `mapped` or a default value. Tells whether it is new.
    pub fn insert_key(
        &self,
        permit: Permit,
        key: &Arg,
        mapped: Option<&Arg>,
    ) -> Result<(Arg<'a>, bool)> {
        let (object, keys) = (self.writable(permit)?, self.keys()?);
        let mapped = mapped.zip(keys.mapped).map(|(it, part)| it.storage_of(part.ty.ty));
        let (key, mapped) = (key.storage_of(keys.key)?, mapped.transpose()?);
        // SAFETY: the object may be written, and both values have its types.
        unsafe {
            let (at, is_new) = self.adapter.insert_key(object, key, mapped)?;
            Ok((self.element(at), is_new))
        }
    }

    pub fn erase(&self, permit: Permit, index: usize) -> Result<()> {
        // SAFETY: the object may be written, and the adapter checks the index.
        unsafe { self.adapter.erase(self.writable(permit)?, index) }
    }

    /// `key` is none of the container's own.
    pub fn erase_key(&self, permit: Permit, key: &Arg) -> Result<usize> {
        let key = key.storage_of(self.keys()?.key)?;
        // SAFETY: the object may be written, and the key has its key type.
        unsafe { self.adapter.erase_key(self.writable(permit)?, key) }
    }

    pub fn clear(&self, permit: Permit) -> Result<()> {
        // SAFETY: the object may be written.
        unsafe { self.adapter.clear(self.writable(permit)?) }
    }

    pub fn resize(&self, permit: Permit, len: usize) -> Result<()> {
        // SAFETY: the object may be written.
        unsafe { self.adapter.resize(self.writable(permit)?, len) }
    }
}

/// The adapter checks each index.
impl Open<'_, Bits> {
    pub fn len(&self) -> usize {
        // SAFETY: the object is live.
        unsafe { self.adapter.read(self.object.address()) }.1
    }

    pub fn get(&self, index: usize) -> Result<bool> {
        // SAFETY: the object is live.
        unsafe { self.adapter.get(self.object.address(), index) }
    }

    pub fn put(&self, permit: Permit, index: usize, bit: bool) -> Result<()> {
        // SAFETY: the object may be written.
        unsafe { self.adapter.put(self.writable(permit)?, index, bit) }
    }

    pub fn insert(&self, permit: Permit, index: usize, bit: bool) -> Result<()> {
        // SAFETY: the object may be written.
        unsafe { self.adapter.insert(self.writable(permit)?, index, bit) }
    }

    pub fn erase(&self, permit: Permit, index: usize) -> Result<()> {
        // SAFETY: the object may be written.
        unsafe { self.adapter.erase(self.writable(permit)?, index) }
    }

    pub fn resize(&self, permit: Permit, len: usize) -> Result<()> {
        // SAFETY: the object may be written.
        unsafe { self.adapter.resize(self.writable(permit)?, len) }
    }
}

impl<'a> Open<'a, Text> {
    /// Its characters, as bytes.
    pub fn bytes(&self) -> &'a [u8] {
        // SAFETY: the object is live.
        unsafe { self.adapter.read(self.object.address()) }
    }

    /// The same, with the first byte of the zero after them.
    pub fn terminated(&self) -> &'a [u8] {
        // SAFETY: a zero follows the characters of a live string.
        unsafe {
            let (first, len) = self.adapter.extent(self.object.address());
            std::slice::from_raw_parts(first, len + 1)
        }
    }

    pub fn assign(&self, permit: Permit, bytes: &[u8]) -> Result<()> {
        // SAFETY: the object may be written, and the adapter copies the bytes before it is.
        unsafe { self.adapter.assign(self.writable(permit)?, bytes) }
    }
}
