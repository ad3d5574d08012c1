//! The hash table of the unordered containers.
//!
//! Both libraries chain all nodes in one list, where each bucket's nodes stand together and the
//! bucket points to the link before them. `tr1` gives each bucket a list of its own, and ends the
//! buckets with a mark. A *link* is the address of a pointer to a node.

use super::keys::Functors;
use super::{BuildOptions, Container};
use crate::model::{HashShape, Shape};
use crate::standard::memory::{WORD, pointer, put, word};
use crate::{Entry, Result};
use std::ptr::null_mut;

type Link = *mut *mut u8;

const TR1_END_MARK: usize = 0x1000;
const TR1_GROWTH_FACTOR: f32 = 2.0;

/// The least prime that is at least `least`, so that poor hashes still spread.
fn prime_from(least: usize) -> usize {
    let is_prime = |n: &usize| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
    (least.max(2)..).find(is_prime).unwrap_or(least)
}

/// One live table.
pub(super) struct Table<'a> {
    pub container: &'a Container,
    pub shape: &'a HashShape,
    pub object: *mut u8,
    pub functors: Functors,
    pub hash: Entry,
    pub equal: Entry,
}

impl Table<'_> {
    #[inline]
    pub unsafe fn hash_key(&mut self, key: *mut u8) -> usize {
        // SAFETY: the thunk takes a key and gives a `size_t`.
        unsafe { self.functors.call(self.hash, &[key]) }
    }

    #[inline]
    unsafe fn hash_node(&mut self, node: *mut u8) -> usize {
        // SAFETY: the node is linked, so a hash that it keeps has been set.
        unsafe {
            match self.shape.hash {
                Some(kept) => word(node, kept),
                None => self.hash_key(self.container.value_of(node)),
            }
        }
    }

    #[inline]
    unsafe fn bucket(&self, hash: usize) -> Link {
        // SAFETY: the table has at least one bucket.
        unsafe {
            let index = hash % word(self.object, self.shape.bucket_count);
            pointer(self.object, self.shape.buckets).cast::<*mut u8>().add(index)
        }
    }

    #[inline]
    unsafe fn bucket_of(&mut self, node: *mut u8) -> Link {
        // SAFETY: passed on from the caller.
        unsafe {
            let hash = self.hash_node(node);
            self.bucket(hash)
        }
    }

    #[inline]
    fn link_in(&self, node: *mut u8) -> Link {
        node.wrapping_add(self.shape.next).cast()
    }

    /// The link to a bucket's first node. It may be null if there is none.
    #[inline]
    unsafe fn first_link(&self, bucket: Link) -> Link {
        // SAFETY: the bucket is one of the table's.
        if self.shape.head.is_some() { unsafe { (*bucket).cast() } } else { bucket }
    }

    /// Whether a node that follows one of `bucket` is in it too.
    #[inline]
    unsafe fn continues(&mut self, node: *mut u8, bucket: Link) -> bool {
        // SAFETY: the node is linked, unless it is null.
        !node.is_null() && (self.shape.head.is_none() || unsafe { self.bucket_of(node) } == bucket)
    }

    #[inline]
    unsafe fn matches(&mut self, node: *mut u8, key: *mut u8, hash: usize) -> bool {
        // SAFETY: the node is linked, and the thunk takes two keys and gives a `bool`.
        unsafe {
            self.shape.hash.is_none_or(|kept| word(node, kept) == hash)
                && self.functors.call(self.equal, &[key, self.container.value_of(node)])
        }
    }

    /// The first node with this key.
    #[inline]
    pub unsafe fn find(&mut self, key: *mut u8, hash: usize) -> Option<*mut u8> {
        // SAFETY: the walk stays within the bucket's nodes.
        unsafe {
            if word(self.object, self.shape.len) == 0 {
                return None;
            }
            let bucket = self.bucket(hash);
            let mut node = *self.first_link(bucket).as_ref().filter(|first| !first.is_null())?;
            while !self.matches(node, key, hash) {
                node = *self.link_in(node);
                self.continues(node, bucket).then_some(())?;
            }
            Some(node)
        }
    }

    /// The last of the nodes whose key equals that of `first`.
    pub unsafe fn last_equal(&mut self, mut first: *mut u8, hash: usize) -> *mut u8 {
        let key = self.container.value_of(first);
        // SAFETY: equal keys stand together.
        unsafe {
            while let Some(&next) = self.link_in(first).as_ref().filter(|next| !next.is_null())
                && self.matches(next, key, hash)
            {
                first = next;
            }
        }
        first
    }

    /// Links a node after `before`, which is in its bucket. With none it comes first in its bucket,
    /// and a bucket that was empty follows `tail`, the last node of all, if that is known.
    #[inline]
    unsafe fn place(&mut self, node: *mut u8, hash: usize, before: Option<*mut u8>, tail: *mut u8) {
        // SAFETY: the bucket whose first node now follows this one is told of its new link.
        unsafe {
            let bucket = self.bucket(hash);
            let mut link =
                before.map_or_else(|| self.first_link(bucket), |node| self.link_in(node));
            let may_end_bucket = before.is_some() || link.is_null();
            if let Some(head) = self.shape.head.filter(|_| link.is_null()) {
                link =
                    if tail.is_null() { self.object.add(head).cast() } else { self.link_in(tail) };
                *bucket = link.cast();
            }
            if let Some(kept) = self.shape.hash {
                put(node, kept, hash);
            }
            let after = link.replace(node);
            *self.link_in(node) = after;
            if self.shape.head.is_some() && may_end_bucket && !after.is_null() {
                let following = self.bucket_of(after);
                if following != bucket {
                    *following = self.link_in(node).cast();
                }
            }
            put(self.object, self.shape.len, word(self.object, self.shape.len) + 1);
        }
    }

    /// Links a node, after `before` if that is the last with an equal key.
    pub unsafe fn link(&mut self, node: *mut u8, hash: usize, before: Option<*mut u8>) {
        // SAFETY: passed on from the caller.
        unsafe { self.place(node, hash, before, null_mut()) }
    }

    pub unsafe fn unlink(&mut self, node: *mut u8) -> Result<()> {
        // SAFETY: the node is in its bucket, so the walk from the bucket's first link meets it.
        unsafe {
            let (bucket, after) = (self.bucket_of(node), *self.link_in(node));
            let following = if after.is_null() { null_mut() } else { self.bucket_of(after) };
            self.functors.check()?;
            let first = self.first_link(bucket);
            let mut link = first;
            while !link.is_null() && *link != node {
                link = if (*link).is_null() { null_mut() } else { self.link_in(*link) };
            }
            if link.is_null() {
                let ty = self.container.ty;
                return Err(crate::error::error!(Index, "a key of a `{ty}` has changed in place"));
            }
            *link = after;
            if self.shape.head.is_some() && following != bucket {
                if !following.is_null() {
                    *following = link.cast();
                }
                if link == first {
                    *bucket = null_mut();
                }
            }
            put(self.object, self.shape.len, word(self.object, self.shape.len) - 1);
        }
        Ok(())
    }

    /// Makes sure that one more node fits.
    pub unsafe fn reserve_one(&mut self) -> Result<()> {
        let (container, shape) = (self.container, self.shape);
        // SAFETY: every node is taken from the old buckets before they go, and linked again.
        unsafe {
            let (len, options) =
                (word(self.object, shape.len), container.hash_options(shape, self.object));
            if (len as f64) < options.buckets as f64 * f64::from(options.max_load_factor) - 1.0 {
                return Ok(());
            }
            let nodes = container.elements(self.object).map(|element| container.node_of(element));
            let hashed: Vec<_> = nodes.map(|node| (node, self.hash_node(node))).collect();
            self.functors.check()?;
            let buckets = prime_from(options.least_buckets(2 * len + 2));
            container.set_buckets(shape, self.object, buckets)?;
            let mut last: Option<(*mut u8, usize)> = None;
            for (node, hash) in hashed {
                let before = last.filter(|&(_, last_hash)| last_hash == hash).map(|(node, _)| node);
                self.link(node, hash, before);
                last = Some((node, hash));
            }
        }
        self.functors.check()
    }

    /// Links each of `nodes` into an empty table that has enough buckets. They keep their order if
    /// those of each bucket come together, and equal keys always do.
    pub unsafe fn link_all(&mut self, nodes: impl Iterator<Item = *mut u8>) -> Result<()> {
        let (container, is_multi) = (self.container, self.container.is_multi());
        let (mut last, mut last_hash, mut last_bucket) = (null_mut::<u8>(), 0, null_mut());
        let (mut tail, mut has_duplicate) = (null_mut::<u8>(), false);
        // SAFETY: each node holds a whole key. `last` ends its run of equal keys, so a node can follow.
        unsafe {
            for node in nodes {
                let key = container.value_of(node);
                let hash = self.hash_key(key);
                let bucket = self.bucket(hash);
                let mut before = (bucket == last_bucket).then_some(last);
                let repeats_last = is_multi
                    && before.is_some()
                    && hash == last_hash
                    && self.matches(last, key, hash);
                if !repeats_last && let Some(equal) = self.find(key, hash) {
                    has_duplicate |= !is_multi;
                    before = Some(if is_multi { self.last_equal(equal, hash) } else { equal });
                }
                self.place(node, hash, before, tail);
                if (*self.link_in(node)).is_null() {
                    tail = node;
                }
                (last, last_hash, last_bucket) = (node, hash, bucket);
            }
        }
        self.functors.check()?;
        if has_duplicate { Err(container.duplicate()) } else { Ok(()) }
    }
}

impl Container {
    pub(super) unsafe fn hash_options(&self, shape: &HashShape, object: *const u8) -> BuildOptions {
        // SAFETY: the offsets are those of the object's members.
        unsafe {
            let max_load_factor = *object.add(shape.max_load_factor).cast();
            BuildOptions { buckets: word(object, shape.bucket_count), max_load_factor, capacity: 0 }
        }
    }

    /// Gives an empty table the buckets for `len` elements.
    pub(super) unsafe fn hash_prepare(
        &self,
        shape: &HashShape,
        object: *mut u8,
        len: usize,
        options: BuildOptions,
    ) -> Result<()> {
        let is_tr1 = shape.head.is_none();
        let least = options.least_buckets(len).max(usize::from(is_tr1));
        let buckets = match options.buckets {
            wanted if (least..=BuildOptions::most_buckets(len)).contains(&wanted) => wanted,
            _ if least == 0 => 0,
            _ => prime_from(least),
        };
        // SAFETY: the offsets are those of the object's members.
        unsafe {
            put(object, shape.max_load_factor, options.max_load_factor);
            if is_tr1 {
                put(object, shape.max_load_factor + size_of::<f32>(), TR1_GROWTH_FACTOR);
            }
            self.set_buckets(shape, object, buckets)
        }
    }

    /// Forgets every node, and replaces the buckets with `count` empty ones.
    unsafe fn set_buckets(&self, shape: &HashShape, object: *mut u8, count: usize) -> Result<()> {
        let marks = usize::from(shape.head.is_none());
        let single = shape.single_bucket.map(|single| object.wrapping_add(single));
        // SAFETY: the offsets are those of the object's members, and the old buckets go back with the
        // size that they came with.
        unsafe {
            let (buckets, count) = match single {
                Some(single) if count <= 1 => (single, 1),
                _ if count == 0 => (null_mut(), 0),
                _ => (self.table().allocate(object, count + marks)?, count),
            };
            let old = pointer(object, shape.buckets);
            if Some(old) != single {
                self.table().free(object, old, word(object, shape.bucket_count) + marks);
            }
            if count > 0 {
                buckets.write_bytes(0, count * WORD);
            }
            match shape.head {
                Some(head) => put(object, head, 0usize),
                None if count > 0 => put(buckets, count * WORD, TR1_END_MARK),
                None => {}
            }
            put(object, shape.buckets, buckets);
            put(object, shape.bucket_count, count);
            put(object, shape.len, 0usize);
            if let Some(next_resize) = shape.next_resize {
                let load = f64::from(self.hash_options(shape, object).max_load_factor);
                let limit = if Some(buckets) == single { 0.0 } else { count as f64 * load };
                put(object, next_resize, limit as usize);
            }
        }
        Ok(())
    }

    pub(super) unsafe fn hash_release(&self, shape: &HashShape, object: *mut u8) {
        // SAFETY: the walk has left a node before it gives its element. No buckets need no memory.
        unsafe {
            for element in self.elements(object) {
                self.items().free(object, self.node_of(element), 1);
            }
            let _ = self.set_buckets(shape, object, 0);
        }
    }

    /// The bucket of a `tr1` table that `position` is in. That of the end follows the last.
    pub(in crate::standard) unsafe fn bucket_of(
        &self,
        object: *mut u8,
        position: *mut u8,
    ) -> Result<*mut u8> {
        let (Shape::Hash(shape), super::edit::Keyed::Table(mut table)) =
            (&self.storage.shape, self.keyed(object)?)
        else {
            return Ok(null_mut());
        };
        // SAFETY: the position is null, or one of the table's elements.
        unsafe {
            if position.is_null() {
                return Ok(
                    pointer(object, shape.buckets).add(word(object, shape.bucket_count) * WORD)
                );
            }
            let bucket = table.bucket_of(self.node_of(position));
            table.functors.check().map(|()| bucket.cast())
        }
    }
}
