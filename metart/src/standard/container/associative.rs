//! Finds, adds and removes the elements of a live set or map, in a tree or in a hash table.

use super::hash::HashTable;
use super::tree::Tree;
use super::{Container, RawContainer};
use crate::error::error;
use crate::model::{Keys, Lookup, StorageKind};
use crate::{Entry, Error, Live, Result};
use std::cell::Cell;

/// Runs a container's comparator, hash and equality.
///
/// Invariant: a functor that throws gives a harmless answer instead, so that an algorithm always
/// leaves valid links behind. Its caller then gets the exception from [`Functors::check`].
pub(super) struct Functors {
    container: *mut u8,
    failure: Cell<Option<Error>>,
}

impl Functors {
    /// `functor` is one of the container's, takes these live `keys`, and returns a `T`.
    #[inline]
    pub unsafe fn call<T: Default>(&self, functor: Entry, keys: &[*mut u8]) -> T {
        // SAFETY: a functor's thunk takes the container for `this`.
        unsafe { functor.get(self.container, keys) }.unwrap_or_else(|error| {
            self.failure.set(self.failure.take().or(Some(error)));
            T::default()
        })
    }

    /// The first failure since the last check.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }
}

pub(super) enum Associative<'a> {
    Tree(Tree<'a>),
    Hash(HashTable<'a>),
}

impl Container {
    #[inline(always)]
    pub(crate) fn require_keys(&self) -> Result<&'static Keys<Live>> {
        self.keys.ok_or_else(|| error!(Mismatch, "a `{}` is no set or map", self.ty))
    }

    #[inline(always)]
    pub(super) fn lookup(&self) -> Result<Lookup<Live>> {
        self.require_keys()?.lookup.as_ref().copied().map_err(|reason| {
            error!(Unavailable, "the keys of `{}` cannot be compared, because {reason}", self.ty)
        })
    }

    pub(super) fn is_multi(&self) -> bool {
        self.keys.is_some_and(|keys| keys.is_multi)
    }
}

impl RawContainer<'_> {
    #[inline(always)]
    pub(super) fn associative(&self) -> Result<Associative<'_>> {
        let functors = Functors { container: self.members.address(0), failure: Cell::new(None) };
        match (&self.storage.shape, self.lookup()?) {
            (StorageKind::Tree(shape), Lookup::Ordered { less, attach, detach }) => {
                Ok(Associative::Tree(Tree {
                    container: self,
                    shape,
                    functors,
                    less,
                    attach,
                    detach,
                }))
            }
            (StorageKind::Hash(shape), Lookup::Hashed { hash, equal }) => {
                Ok(Associative::Hash(HashTable { container: self, shape, functors, hash, equal }))
            }
            _ => Err(error!(Module, "the description of `{}` is damaged", self.ty)),
        }
    }

    /// The first element that has this key.
    pub unsafe fn find(&self, key: *mut u8) -> Result<Option<*mut u8>> {
        // SAFETY: `key` is a live value of the key type.
        let (node, functors) = unsafe {
            match self.associative()? {
                Associative::Tree(tree) => (tree.find(key), tree.functors),
                Associative::Hash(table) => (table.find(key, table.hash_key(key)), table.functors),
            }
        };
        functors.check().map(|()| node.map(|node| self.value_of(node)))
    }

    /// Moves `key` in, with a map's `value`, or with a default one if that is `None`. Returns the
    /// element, and whether it is new: where keys must differ, an old one is left alone.
    pub unsafe fn insert_key(
        &mut self,
        key: *mut u8,
        value: Option<*mut u8>,
    ) -> Result<(*mut u8, bool)> {
        let keys = self.require_keys()?;
        // SAFETY: the key and the value are the two members of the new element.
        let construct = |place: *mut u8| unsafe {
            keys.key.move_construct(place, key)?;
            let Some(mapped) = keys.mapped else { return Ok(()) };
            let (ty, at) = (mapped.ty.ty, place.add(mapped.offset));
            let made =
                value.map_or_else(|| ty.default_construct(at), |it| ty.move_construct(at, it));
            made.inspect_err(|_| drop(keys.key.destroy(place)))
        };
        // SAFETY: each position is found before the key is moved from, and nothing changes it after.
        let node = unsafe {
            match self.associative()? {
                Associative::Tree(tree) => {
                    let leaf = tree.leaf_for(key);
                    let old = tree.equal_before(leaf, key);
                    tree.functors.check()?;
                    if let Some(old) = old.filter(|_| !keys.is_multi) {
                        return Ok((self.value_of(old), false));
                    }
                    self.new_node(construct).inspect(|&node| tree.link(leaf, node))?
                }
                Associative::Hash(table) => {
                    let hash = table.hash_key(key);
                    let old = table.find(key, hash).map(|first| table.last_equal(first, hash));
                    table.functors.check()?;
                    if let Some(old) = old.filter(|_| !keys.is_multi) {
                        return Ok((self.value_of(old), false));
                    }
                    table.reserve_one()?;
                    self.new_node(construct).inspect(|&node| table.link(node, hash, old, None))?
                }
            }
        };
        Ok((self.value_of(node), true))
    }

    /// Links `nodes`, which hold live elements, into an empty container. It links them all even if
    /// it fails, which it does if a functor throws or if keys that must differ are equal.
    #[inline(always)]
    pub(super) unsafe fn link_all(&self, nodes: impl Iterator<Item = *mut u8>) -> Result<()> {
        // SAFETY: each node is from this container's pool, and holds a live key.
        let (has_duplicate, functors) = unsafe {
            match self.associative()? {
                Associative::Tree(tree) => (tree.link_all(nodes), tree.functors),
                Associative::Hash(table) => (table.link_all(nodes), table.functors),
            }
        };
        functors.check()?;
        if has_duplicate {
            Err(error!(Range, "two keys of a `{}` are equal", self.ty))
        } else {
            Ok(())
        }
    }

    /// `node` is linked in this container.
    pub(super) unsafe fn erase_node(&self, node: *mut u8) -> Result<()> {
        // SAFETY: the node is deleted only once it is unlinked.
        unsafe {
            match self.associative()? {
                Associative::Tree(tree) => tree.unlink(node),
                Associative::Hash(table) => table.unlink(node)?,
            }
            self.delete_node(node);
        }
        Ok(())
    }

    /// Removes each element that has this key, and counts them.
    pub unsafe fn erase_key(&mut self, key: *mut u8) -> Result<usize> {
        self.element.check_destructible()?;
        let mut count = 0;
        // SAFETY: `key` is no part of the container, so it outlives each erased element.
        unsafe {
            while let Some(element) = self.find(key)? {
                self.erase_node(self.node_of(element))?;
                count += 1;
            }
        }
        Ok(count)
    }
}
