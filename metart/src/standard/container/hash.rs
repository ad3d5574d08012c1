//! The hash table of the unordered containers.
//!
//! Both libraries chain all nodes in one list, where each bucket's nodes stand together and the
//! bucket points to the link before them. `tr1` gives each bucket a list of its own, and ends the
//! buckets with a mark. A *link* is the address of a pointer to a node.

use super::associative::{Associative, Functors};
use super::{BuildOptions, RawContainer};
use crate::error::error;
use crate::memory::WORD;
use crate::model::HashShape;
use crate::standard::raw::{put, word};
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

/// One live table. Each `node` that its methods take holds a live key.
pub(super) struct HashTable<'a> {
    pub container: &'a RawContainer<'a>,
    pub shape: &'a HashShape,
    pub functors: Functors,
    pub hash: Entry,
    pub equal: Entry,
}

impl HashTable<'_> {
    #[inline]
    pub unsafe fn hash_key(&self, key: *mut u8) -> usize {
        // SAFETY: the thunk takes a key and gives a `size_t`.
        unsafe { self.functors.call(self.hash, &[key]) }
    }

    #[inline]
    unsafe fn hash_node(&self, node: *mut u8) -> usize {
        let key = self.container.value_of(node);
        // SAFETY: the node is linked, so a hash that it caches has been set.
        unsafe { self.shape.hash.map_or_else(|| self.hash_key(key), |at| word(node, at)) }
    }

    /// The table has at least one bucket.
    #[inline]
    fn bucket(&self, hash: usize) -> Link {
        let index = hash % self.container.members.word(self.shape.bucket_count);
        self.container.members.pointer(self.shape.buckets).wrapping_add(index * WORD).cast()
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

    #[inline]
    unsafe fn matches(&self, node: *mut u8, key: *mut u8, hash: usize) -> bool {
        // SAFETY: the node is linked, and the thunk takes two keys and gives a `bool`.
        unsafe {
            self.shape.hash.is_none_or(|at| word(node, at) == hash)
                && self.functors.call(self.equal, &[key, self.container.value_of(node)])
        }
    }

    /// The first node with this key.
    #[inline]
    pub unsafe fn find(&self, key: *mut u8, hash: usize) -> Option<*mut u8> {
        let bucket =
            (self.container.members.word(self.shape.len) > 0).then(|| self.bucket(hash))?;
        // SAFETY: the walk stays within the bucket's nodes.
        unsafe {
            let mut node = *self.first_link(bucket).as_ref().filter(|first| !first.is_null())?;
            while !self.matches(node, key, hash) {
                node = *self.link_in(node);
                if node.is_null()
                    || (self.shape.head.is_some() && self.bucket(self.hash_node(node)) != bucket)
                {
                    return None;
                }
            }
            Some(node)
        }
    }

    /// The last of the nodes whose key equals that of `first`.
    pub unsafe fn last_equal(&self, mut first: *mut u8, hash: usize) -> *mut u8 {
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
    /// and a bucket that was empty follows `last`, the last node of all, if that is known.
    #[inline]
    pub unsafe fn link(
        &self,
        node: *mut u8,
        hash: usize,
        before: Option<*mut u8>,
        last: Option<*mut u8>,
    ) {
        // SAFETY: the bucket whose first node now follows this one is told of its new link.
        unsafe {
            let bucket = self.bucket(hash);
            let mut link =
                before.map_or_else(|| self.first_link(bucket), |node| self.link_in(node));
            let may_end_bucket = before.is_some() || link.is_null();
            if let Some(head) = self.shape.head.filter(|_| link.is_null()) {
                let head = self.container.members.address(head).cast();
                link = last.map_or(head, |node| self.link_in(node));
                *bucket = link.cast();
            }
            self.shape.hash.inspect(|&at| put(node, at, hash));
            let after = link.replace(node);
            *self.link_in(node) = after;
            if self.shape.head.is_some() && may_end_bucket && !after.is_null() {
                let following = self.bucket(self.hash_node(after));
                if following != bucket {
                    *following = self.link_in(node).cast();
                }
            }
        }
        self.container.members.add(self.shape.len, 1);
    }

    pub unsafe fn unlink(&self, node: *mut u8) -> Result<()> {
        // SAFETY: the node is in its bucket, so the walk from the bucket's first link meets it.
        unsafe {
            let (bucket, after) = (self.bucket(self.hash_node(node)), *self.link_in(node));
            let following =
                if after.is_null() { null_mut() } else { self.bucket(self.hash_node(after)) };
            self.functors.check()?;
            let first = self.first_link(bucket);
            let mut link = first;
            while !link.is_null() && *link != node {
                link = if (*link).is_null() { null_mut() } else { self.link_in(*link) };
            }
            if link.is_null() {
                let ty = self.container.ty;
                return Err(error!(Index, "a key of a `{ty}` has changed in place"));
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
        }
        self.container.members.add(self.shape.len, -1);
        Ok(())
    }

    /// Makes sure that one more node fits.
    pub fn reserve_one(&self) -> Result<()> {
        let (container, shape) = (self.container, self.shape);
        let (len, options) = (container.len(), container.hash_options(shape));
        if (len as f64) < options.buckets as f64 * f64::from(options.max_load_factor) - 1.0 {
            return Ok(());
        }
        let nodes = container.elements().map(|element| container.node_of(element));
        // SAFETY: each node is linked.
        let hashed: Vec<_> = nodes.map(|node| (node, unsafe { self.hash_node(node) })).collect();
        self.functors.check()?;
        container.set_buckets(shape, prime_from(options.least_buckets(2 * len + 2)))?;
        let mut previous = None;
        for (node, hash) in hashed {
            let before = previous.replace((node, hash)).filter(|it| it.1 == hash).map(|it| it.0);
            // SAFETY: the new buckets do not hold the node yet, and `before` has the same hash.
            unsafe { self.link(node, hash, before, None) };
        }
        self.functors.check()
    }

    /// Links each of `nodes` into an empty table that has enough buckets. They keep their order if
    /// those of each bucket come together, and equal keys always do. Returns whether keys that
    /// must differ are equal.
    pub unsafe fn link_all(&self, nodes: impl Iterator<Item = *mut u8>) -> bool {
        let (container, is_multi) = (self.container, self.container.is_multi());
        let (mut last, mut last_hash, mut last_bucket) = (null_mut::<u8>(), 0, null_mut());
        let (mut end, mut has_duplicate) = (None, false);
        // SAFETY: each node holds a live key. `last` ends its run of equal keys, so a node can follow.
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
                self.link(node, hash, before, end);
                if (*self.link_in(node)).is_null() {
                    end = Some(node);
                }
                (last, last_hash, last_bucket) = (node, hash, bucket);
            }
        }
        has_duplicate
    }
}

impl RawContainer<'_> {
    pub(super) fn hash_options(&self, shape: &HashShape) -> BuildOptions {
        let max_load_factor = self.members.get(shape.max_load_factor);
        BuildOptions {
            buckets: self.members.word(shape.bucket_count),
            max_load_factor,
            capacity: 0,
        }
    }

    /// Gives an empty table the buckets for `len` elements.
    pub(super) fn hash_prepare(
        &self,
        shape: &HashShape,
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
        self.members.set(shape.max_load_factor, options.max_load_factor);
        if is_tr1 {
            self.members.set(shape.max_load_factor + size_of::<f32>(), TR1_GROWTH_FACTOR);
        }
        self.set_buckets(shape, buckets)
    }

    /// Forgets every node, and replaces the buckets with `count` empty ones.
    fn set_buckets(&self, shape: &HashShape, count: usize) -> Result<()> {
        let (members, marks) = (self.members, usize::from(shape.head.is_none()));
        let single = shape.single_bucket.map(|single| members.address(single));
        let (buckets, count) = match single {
            Some(single) if count <= 1 => (single, 1),
            _ if count == 0 => (null_mut(), 0),
            _ => (self.table().allocate(count + marks)?, count),
        };
        // SAFETY: the old buckets go back with the size that they came with. The new ones have
        // `count` words, and one more for a mark.
        unsafe {
            let old = members.pointer(shape.buckets);
            if Some(old) != single {
                self.table().free(old, members.word(shape.bucket_count) + marks);
            }
            if count > 0 {
                buckets.write_bytes(0, count * WORD);
            }
            match shape.head {
                Some(head) => members.set(head, 0usize),
                None if count > 0 => put(buckets, count * WORD, TR1_END_MARK),
                None => {}
            }
        }
        members.set(shape.buckets, buckets);
        members.set(shape.bucket_count, count);
        members.set(shape.len, 0usize);
        if let Some(next_resize) = shape.next_resize {
            let load = f64::from(self.hash_options(shape).max_load_factor);
            let limit = if Some(buckets) == single { 0.0 } else { count as f64 * load };
            members.set(next_resize, limit as usize);
        }
        Ok(())
    }

    pub(super) fn hash_release(&self, shape: &HashShape) {
        if self.members.word(shape.bucket_count) > 0 {
            // SAFETY: the walk has moved past a node before it yields its element.
            self.elements().for_each(|it| unsafe { self.items().free(self.node_of(it), 1) });
            // With no buckets it allocates nothing, and cannot fail.
            let _ = self.set_buckets(shape, 0);
        }
    }

    /// The bucket of a `tr1` table that holds the element at `position`. The end, which is null, has
    /// the bucket after the last.
    pub(in crate::standard) unsafe fn bucket_of(&self, position: *mut u8) -> Result<*mut u8> {
        let Associative::Hash(table) = self.associative()? else { return Ok(null_mut()) };
        if position.is_null() {
            let count = self.members.word(table.shape.bucket_count);
            return Ok(self.members.pointer(table.shape.buckets).wrapping_add(count * WORD));
        }
        // SAFETY: the position is one of the table's elements.
        let bucket = table.bucket(unsafe { table.hash_node(self.node_of(position)) });
        table.functors.check().map(|()| bucket.cast())
    }
}
