//! Finds, adds and removes the elements of a live container, as its own methods would.
//!
//! Invariant: an operation that fails leaves a whole container.

use super::Container;
use super::hash::Table;
use super::keys::Functors;
use super::tree::Tree;
use crate::error::error;
use crate::model::{Lookup, Shape, Special};
use crate::standard::memory::pointer;
use crate::{Error, Result, Type};

#[cold]
pub(in crate::standard) fn out_of_range(ty: Type, index: usize, len: usize) -> Error {
    error!(Index, "index {index} is out of range for a `{ty}` of {len} elements")
}

/// Fails before anything has changed, where a move would fail after.
pub(super) fn check_movable(ty: Type) -> Result<()> {
    if let Special::Unavailable(reason) = &ty.flattened().0.def().lifecycle.move_construct {
        return Err(error!(Unavailable, "`{ty}` cannot be moved, because {reason}"));
    }
    ty.check_deep_copy().and_then(|()| ty.check_destructible())
}

pub(super) enum Keyed<'a> {
    Tree(Tree<'a>),
    Table(Table<'a>),
}

impl Container {
    #[inline(always)]
    pub(super) fn keyed(&self, object: *const u8) -> Result<Keyed<'_>> {
        let (container, functors, object) = (self, Functors::of(object), object.cast_mut());
        match (&self.storage.shape, self.lookup()?) {
            (Shape::Tree(shape), Lookup::Ordered { less, attach, detach }) => {
                Ok(Keyed::Tree(Tree { container, shape, object, functors, less, attach, detach }))
            }
            (Shape::Hash(shape), Lookup::Hashed { hash, equal }) => {
                Ok(Keyed::Table(Table { container, shape, object, functors, hash, equal }))
            }
            _ => Err(error!(Module, "the description of `{}` is damaged", self.ty)),
        }
    }

    fn is_indexed(&self) -> bool {
        matches!(self.storage.shape, Shape::Array { .. } | Shape::Deque(_))
    }

    fn check_sequence(&self) -> Result<()> {
        match self.keys {
            None => Ok(()),
            Some(_) => Err(error!(Mismatch, "`{}` places its elements by their keys", self.ty)),
        }
    }

    /// For an array or a deque: adds raw elements at the end, or drops raw ones there.
    #[inline]
    pub(super) unsafe fn set_len(&self, object: *mut u8, len: usize) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe {
            match &self.storage.shape {
                &Shape::Array { slice, capacity } => {
                    self.array_set_len(slice, capacity, object, len)
                }
                Shape::Deque(shape) => self.deque_set_len(shape, object, len),
                _ => Ok(()),
            }
        }
    }

    /// A destructor that throws has still ended its object.
    pub(super) unsafe fn destroy_each(&self, elements: impl Iterator<Item = *mut u8>) {
        if !self.element.is_trivial() {
            // SAFETY: the caller gives live elements, each once.
            elements.for_each(|element| drop(unsafe { self.element.destroy(element) }));
        }
    }

    /// The element at `index`. It walks any container but an array or a deque.
    pub unsafe fn at(&self, object: *const u8, index: usize) -> Result<*mut u8> {
        // SAFETY: the index is checked against the length.
        unsafe {
            let len = self.len(object);
            let found = match &self.storage.shape {
                _ if index >= len => None,
                Shape::Array { slice, .. } => {
                    Some(pointer(object, slice.data).add(index * self.stride))
                }
                Shape::Deque(shape) => Some(self.deque(shape, object).at(index)),
                Shape::List(_) => {
                    Some(self.value_of(self.node_before(object.cast_mut(), index + 1, len)))
                }
                _ => self.elements(object).nth(index),
            };
            found.ok_or_else(|| out_of_range(self.ty, index, len))
        }
    }

    /// The first element of a set or a map that has this key.
    pub unsafe fn find(&self, object: *const u8, key: *const u8) -> Result<Option<*mut u8>> {
        let key = key.cast_mut();
        // SAFETY: passed on from the caller.
        let (node, mut functors) = unsafe {
            match self.keyed(object)? {
                Keyed::Tree(mut tree) => (tree.find(key), tree.functors),
                Keyed::Table(mut table) => {
                    let hash = table.hash_key(key);
                    (table.find(key, hash), table.functors)
                }
            }
        };
        functors.check().map(|()| node.map(|node| self.value_of(node)))
    }

    /// A node that is not linked, whose element `make` constructs.
    unsafe fn new_node(
        &self,
        object: *mut u8,
        make: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<*mut u8> {
        // SAFETY: the node is freed again unless it gets an element.
        unsafe {
            let node = self.items().allocate(object, 1)?;
            make(self.value_of(node)).inspect_err(|_| self.items().free(object, node, 1))?;
            Ok(node)
        }
    }

    unsafe fn delete_node(&self, object: *mut u8, node: *mut u8) {
        // SAFETY: the caller has unlinked the node.
        unsafe {
            self.destroy_each(std::iter::once(self.value_of(node)));
            self.items().free(object, node, 1);
        }
    }

    /// Moves `value` into a sequence, before the element at `index` or at the end. Returns the element.
    pub unsafe fn insert(&self, object: *mut u8, index: usize, value: *mut u8) -> Result<*mut u8> {
        self.check_sequence()?;
        check_movable(self.element)?;
        // SAFETY: the index is checked, and the new raw element is constructed or dropped again.
        unsafe {
            let len = self.len(object);
            if index > len {
                return Err(out_of_range(self.ty, index, len));
            }
            if !self.is_indexed() {
                let node = self.new_node(object, |raw| self.element.move_construct(raw, value))?;
                self.link_after(object, self.node_before(object, index, len), node);
                return Ok(self.value_of(node));
            }
            if let Shape::Deque(shape) = &self.storage.shape
                && index == 0
                && len > 0
            {
                self.deque_grow_front(shape, object)?;
                let first = self.at(object, 0)?;
                let made = self.element.move_construct(first, value);
                return made
                    .map(|()| first)
                    .inspect_err(|_| self.deque_shrink_front(shape, object));
            }
            if index < len {
                self.check_assignable()?;
            }
            self.set_len(object, len + 1)?;
            let source = if index < len { self.at(object, len - 1)? } else { value };
            let made = self.element.move_construct(self.at(object, len)?, source);
            made.inspect_err(|_| drop(self.set_len(object, len)))?;
            if index < len {
                self.shift(object, index, index + 1, len - 1 - index)?;
                self.element.move_assign(self.at(object, index)?, value)?;
            }
            self.at(object, index)
        }
    }

    fn check_assignable(&self) -> Result<()> {
        match &self.element.flattened().0.def().lifecycle.move_assign {
            Special::Unavailable(reason) => {
                Err(error!(Unavailable, "`{}` cannot be assigned, because {reason}", self.element))
            }
            _ => self.element.check_deep_copy(),
        }
    }

    /// Assigns `count` elements of an array or a deque to their neighbours.
    unsafe fn shift(&self, object: *mut u8, from: usize, to: usize, count: usize) -> Result<()> {
        // SAFETY: both ranges hold live elements.
        unsafe {
            if let Some((data, _)) = self.contiguous(object).filter(|_| self.element.is_trivial()) {
                data.add(to * self.stride)
                    .copy_from(data.add(from * self.stride), count * self.stride);
                return Ok(());
            }
            (0..count).map(|step| if to < from { step } else { count - 1 - step }).try_for_each(
                |step| {
                    self.element
                        .move_assign(self.at(object, to + step)?, self.at(object, from + step)?)
                },
            )
        }
    }

    /// Moves `key` into a set or a map, with a map's `value`, or with a default one if that is `None`.
    /// Returns the element, and whether it is new: where keys must differ, an old one is left alone.
    pub unsafe fn insert_key(
        &self,
        object: *mut u8,
        key: *mut u8,
        value: Option<*mut u8>,
    ) -> Result<(*mut u8, bool)> {
        let mut keyed = self.keyed(object)?;
        let new_node = || {
            // SAFETY: the room is that of an element, and the caller vouches for both values.
            unsafe { self.new_node(object, |raw| self.construct_entry(raw, key, value)) }
        };
        // SAFETY: each place is found before the key is moved from, and nothing changes it after.
        let node = unsafe {
            match &mut keyed {
                Keyed::Tree(tree) => {
                    let leaf = tree.leaf_for(key);
                    let old = tree.equal_before(leaf, key);
                    tree.functors.check()?;
                    if let Some(old) = old.filter(|_| !self.is_multi()) {
                        return Ok((self.value_of(old), false));
                    }
                    new_node().inspect(|&node| tree.link(leaf, node))?
                }
                Keyed::Table(table) => {
                    let hash = table.hash_key(key);
                    let old = table.find(key, hash).map(|first| table.last_equal(first, hash));
                    table.functors.check()?;
                    if let Some(old) = old.filter(|_| !self.is_multi()) {
                        return Ok((self.value_of(old), false));
                    }
                    table.reserve_one()?;
                    new_node().inspect(|&node| table.link(node, hash, old))?
                }
            }
        };
        Ok((self.value_of(node), true))
    }

    unsafe fn construct_entry(
        &self,
        raw: *mut u8,
        key: *mut u8,
        value: Option<*mut u8>,
    ) -> Result<()> {
        let Some(keys) = self.keys else { return Ok(()) };
        // SAFETY: the key and the value are the two members of the element.
        unsafe {
            keys.key.move_construct(raw, key)?;
            let Some(mapped) = keys.mapped else { return Ok(()) };
            let (ty, place) = (mapped.ty.ty, raw.add(mapped.offset));
            let made = value
                .map_or_else(|| ty.default_construct(place), |it| ty.move_construct(place, it));
            made.inspect_err(|_| drop(keys.key.destroy(raw)))
        }
    }

    /// Removes the element at `index`.
    pub unsafe fn erase(&self, object: *mut u8, index: usize) -> Result<()> {
        self.element.check_destructible()?;
        // SAFETY: `at` checks the index.
        unsafe {
            let (element, len) = (self.at(object, index)?, self.len(object));
            if self.keys.is_some() {
                self.erase_node(object, self.node_of(element))
            } else if let (Shape::Deque(shape), 0) = (&self.storage.shape, index) {
                self.destroy_each(std::iter::once(element));
                self.deque_shrink_front(shape, object);
                Ok(())
            } else if self.is_indexed() {
                if index + 1 < len {
                    self.check_assignable()?;
                    self.shift(object, index + 1, index, len - 1 - index)?;
                }
                self.resize(object, len - 1)
            } else {
                self.delete_node(
                    object,
                    self.unlink_after(object, self.node_before(object, index, len)),
                );
                Ok(())
            }
        }
    }

    unsafe fn erase_node(&self, object: *mut u8, node: *mut u8) -> Result<()> {
        // SAFETY: the node is one of the container's.
        unsafe {
            match self.keyed(object)? {
                Keyed::Tree(mut tree) => tree.unlink(node),
                Keyed::Table(mut table) => table.unlink(node)?,
            }
            self.delete_node(object, node);
        }
        Ok(())
    }

    /// Removes each element of a set or a map that has this key, and counts them.
    pub unsafe fn erase_key(&self, object: *mut u8, key: *const u8) -> Result<usize> {
        self.element.check_destructible()?;
        let mut count = 0;
        // SAFETY: passed on from the caller.
        unsafe {
            while let Some(element) = self.find(object, key)? {
                self.erase_node(object, self.node_of(element))?;
                count += 1;
            }
        }
        Ok(count)
    }

    pub unsafe fn clear(&self, object: *mut u8) -> Result<()> {
        // SAFETY: every element is destroyed before its memory goes.
        unsafe {
            if self.keys.is_none() {
                return self.resize(object, 0);
            }
            self.element.check_destructible()?;
            self.destroy_each(self.elements(object));
            self.empty_keyed(object)
        }
    }

    /// Frees the nodes of a set or a map, and keeps it fit for use.
    unsafe fn empty_keyed(&self, object: *mut u8) -> Result<()> {
        // SAFETY: the caller has destroyed the elements.
        unsafe {
            self.release(object);
            match &self.storage.shape {
                Shape::Hash(shape) => {
                    self.hash_prepare(shape, object, 0, self.hash_options(shape, object))
                }
                _ => Ok(()),
            }
        }
    }

    /// Drops elements from the end of a sequence, or adds value-initialised ones there.
    pub unsafe fn resize(&self, object: *mut u8, len: usize) -> Result<()> {
        self.check_sequence()?;
        self.element.check_destructible()?;
        // SAFETY: only live elements are destroyed, and raw ones are constructed or dropped again.
        unsafe {
            let old_len = self.len(object);
            if !self.is_indexed() {
                let mut last = self.node_before(object, old_len.min(len), old_len);
                for _ in len..old_len {
                    self.delete_node(object, self.unlink_after(object, last));
                }
                for _ in old_len..len {
                    let node = self.new_node(object, |raw| self.element.default_construct(raw))?;
                    self.link_after(object, last, node);
                    last = node;
                }
                return Ok(());
            }
            self.destroy_each((len..old_len).filter_map(|index| self.at(object, index).ok()));
            self.set_len(object, len)?;
            let is_zero = self.element.def().lifecycle.default_construct == Special::Trivial;
            if let Some((data, _)) = self.contiguous(object).filter(|_| is_zero && len > old_len) {
                data.add(old_len * self.stride).write_bytes(0, (len - old_len) * self.stride);
                return Ok(());
            }
            (old_len..len).try_for_each(|index| {
                let made = self.element.default_construct(self.at(object, index)?);
                made.inspect_err(|_| drop(self.set_len(object, index)))
            })
        }
    }
}
