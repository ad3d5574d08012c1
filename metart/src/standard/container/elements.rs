//! Walks a container in its own order.

use super::deque::divide;
use super::tree::Links;
use super::{Container, RawContainer};
use crate::memory::WORD;
use crate::model::{StandardLibrary, StorageKind};
use crate::standard::raw::pointer;
use std::ptr::null_mut;

/// How to get from one element or node to the next.
#[derive(Clone, Copy)]
enum Advance {
    Array {
        stride: usize,
    },
    /// `slot` is that of the current block, which has `left` more elements.
    Blocks {
        stride: usize,
        block_len: usize,
        slot: *mut u8,
        left: usize,
    },
    Chain {
        next: usize,
    },
    /// Where a chain ends, the next begins in a bucket after this one.
    Buckets {
        next: usize,
        bucket: *mut u8,
    },
    Tree(&'static Links),
}

/// The addresses of a container's elements. It borrows nothing, so it can wait in a work list, and
/// is valid only while no element is added or removed.
#[derive(Clone)]
pub struct Elements {
    /// The next element, or its node.
    at: *mut u8,
    value: usize,
    len: usize,
    advance: Advance,
}

/// The first node in a bucket after this one. There must be such a node.
unsafe fn next_chain(bucket: &mut *mut u8) -> *mut u8 {
    loop {
        *bucket = bucket.wrapping_add(WORD);
        // SAFETY: a later bucket holds a node, so the loop ends within the table.
        let node = unsafe { pointer(*bucket, 0) };
        if !node.is_null() {
            return node;
        }
    }
}

impl Elements {
    /// `len` nodes, each with a pointer to the next at `next`.
    pub(super) fn chain(first: *mut u8, next: usize, value: usize, len: usize) -> Elements {
        Elements { at: first, value, len, advance: Advance::Chain { next } }
    }
}

impl Iterator for Elements {
    type Item = *mut u8;

    #[inline]
    fn next(&mut self) -> Option<*mut u8> {
        self.len = self.len.checked_sub(1)?;
        let at = self.at;
        if self.len > 0 {
            // SAFETY: another element follows, and the container has not changed since it was opened.
            self.at = unsafe {
                match &mut self.advance {
                    Advance::Array { stride } => at.add(*stride),
                    Advance::Chain { next } => pointer(at, *next),
                    Advance::Tree(links) => links.successor(at),
                    Advance::Blocks { block_len, slot, left: left @ 0, .. } => {
                        (*slot, *left) = (slot.add(WORD), *block_len - 1);
                        pointer(*slot, 0)
                    }
                    Advance::Blocks { stride, left, .. } => {
                        *left -= 1;
                        at.add(*stride)
                    }
                    Advance::Buckets { next, bucket } => match pointer(at, *next) {
                        node if node.is_null() => next_chain(bucket),
                        node => node,
                    },
                }
            };
        }
        Some(at.wrapping_add(self.value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len, Some(self.len))
    }
}

impl ExactSizeIterator for Elements {}

impl Container {
    /// The offset of the pointer that a walk follows first, whose target is worth prefetching.
    pub fn prefetch_offset(&self) -> usize {
        match &self.storage.shape {
            StorageKind::Array { slice, .. } => slice.data,
            StorageKind::Deque(shape) if self.library == StandardLibrary::Gnu => shape.start,
            StorageKind::Deque(shape) => shape.map + WORD,
            StorageKind::List(shape) => shape.sentinel + self.list_next(),
            &StorageKind::ForwardList { head } => head,
            StorageKind::Tree(shape) => shape.first,
            StorageKind::Hash(shape) => shape.head.unwrap_or(shape.buckets),
        }
    }
}

impl RawContainer<'_> {
    #[inline]
    pub fn elements(&self) -> Elements {
        let (stride, len, members) = (self.stride, self.len(), self.members);
        let (at, advance) = match &self.storage.shape {
            _ if len == 0 => (null_mut(), Advance::Array { stride }),
            StorageKind::Array { slice, .. } => {
                (members.pointer(slice.data), Advance::Array { stride })
            }
            StorageKind::Deque(shape) => {
                let (deque, block_len) = (self.deque(shape), shape.block_len);
                let (block, index) = divide(deque.start, block_len);
                let (slot, left) = (deque.first.wrapping_add(block).cast(), block_len - 1 - index);
                (deque.at(0), Advance::Blocks { stride, block_len, slot, left })
            }
            StorageKind::List(_) | StorageKind::ForwardList { .. } => {
                (members.pointer(self.prefetch_offset()), Advance::Chain { next: self.list_next() })
            }
            StorageKind::Tree(shape) => {
                (members.pointer(shape.first), Advance::Tree(Links::of(self.library)))
            }
            StorageKind::Hash(shape) => match shape.head {
                Some(head) => (members.pointer(head), Advance::Chain { next: shape.next }),
                None => {
                    let mut bucket = members.pointer(shape.buckets).wrapping_sub(WORD);
                    // SAFETY: the table is not empty, so some bucket holds a node.
                    let first = unsafe { next_chain(&mut bucket) };
                    (first, Advance::Buckets { next: shape.next, bucket })
                }
            },
        };
        Elements { at, value: self.storage.value, len, advance }
    }

    /// The members after the first of a deque's iterator at `index`: see [`super::deque`].
    pub(in crate::standard) fn deque_bounds(&self, index: usize) -> [*mut u8; 3] {
        let StorageKind::Deque(shape) = &self.storage.shape else { return [null_mut(); 3] };
        self.deque(shape).bounds(index)
    }
}
