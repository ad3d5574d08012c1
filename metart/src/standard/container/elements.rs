//! Walks a container in its own order.

use super::Container;
use super::deque::divide;
use super::tree::Links;
use crate::model::{Shape, StandardLibrary};
use crate::standard::memory::{WORD, pointer};
use std::ptr::null_mut;

#[derive(Clone, Copy)]
enum Step {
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
/// is good only while no element is added or removed.
#[derive(Clone)]
pub struct Elements {
    /// The next element, or its node.
    at: *mut u8,
    value: usize,
    len: usize,
    step: Step,
}

/// The first node in a bucket after this one. There must be such a node.
unsafe fn next_chain(bucket: &mut *mut u8) -> *mut u8 {
    loop {
        *bucket = bucket.wrapping_add(WORD);
        // SAFETY: the walk stops at a bucket that the caller knows of.
        let node = unsafe { pointer(*bucket, 0) };
        if !node.is_null() {
            return node;
        }
    }
}

impl Elements {
    /// `len` nodes, each with a pointer to the next at `next`.
    pub(super) fn chain(first: *mut u8, next: usize, value: usize, len: usize) -> Elements {
        Elements { at: first, value, len, step: Step::Chain { next } }
    }
}

impl Iterator for Elements {
    type Item = *mut u8;

    #[inline]
    fn next(&mut self) -> Option<*mut u8> {
        self.len = self.len.checked_sub(1)?;
        let at = self.at;
        if self.len > 0 {
            // SAFETY: another element follows, and whoever made the walk keeps the container as it is.
            self.at = unsafe {
                match &mut self.step {
                    Step::Array { stride } => at.add(*stride),
                    Step::Chain { next } => pointer(at, *next),
                    Step::Tree(links) => links.successor(at),
                    Step::Blocks { block_len, slot, left: left @ 0, .. } => {
                        (*slot, *left) = (slot.add(WORD), *block_len - 1);
                        pointer(*slot, 0)
                    }
                    Step::Blocks { stride, left, .. } => {
                        *left -= 1;
                        at.add(*stride)
                    }
                    Step::Buckets { next, bucket } => match pointer(at, *next) {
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
    /// The offset of the pointer that a walk follows first, for fetching its target ahead.
    pub fn prefetch_offset(&self) -> usize {
        match &self.storage.shape {
            Shape::Array { slice, .. } => slice.data,
            Shape::Deque(shape) if self.library == StandardLibrary::Gnu => shape.start,
            Shape::Deque(shape) => shape.map + WORD,
            Shape::List(shape) => shape.sentinel + self.list_next(),
            &Shape::ForwardList { head } => head,
            Shape::Tree(shape) => shape.first,
            Shape::Hash(shape) => shape.head.unwrap_or(shape.buckets),
        }
    }

    /// Its `len()` is the container's.
    #[inline]
    pub unsafe fn elements(&self, object: *const u8) -> Elements {
        let (stride, value) = (self.stride, self.storage.value);
        // SAFETY: the offsets are those of the object's members, and there is a first element.
        unsafe {
            let len = self.len(object);
            let (at, step) = match &self.storage.shape {
                _ if len == 0 => (null_mut(), Step::Array { stride }),
                Shape::Array { slice, .. } => (pointer(object, slice.data), Step::Array { stride }),
                Shape::Deque(shape) => {
                    let (deque, block_len) = (self.deque(shape, object), shape.block_len);
                    let slot = deque.first.add(divide(deque.start, block_len).0).cast();
                    let left = block_len - 1 - divide(deque.start, block_len).1;
                    (deque.at(0), Step::Blocks { stride, block_len, slot, left })
                }
                Shape::List(shape) => {
                    let next = self.list_next();
                    (pointer(object, shape.sentinel + next), Step::Chain { next })
                }
                &Shape::ForwardList { head } => (pointer(object, head), Step::Chain { next: 0 }),
                Shape::Tree(shape) => {
                    (pointer(object, shape.first), Step::Tree(Links::of(self.library)))
                }
                Shape::Hash(shape) => match shape.head {
                    Some(head) => (pointer(object, head), Step::Chain { next: shape.next }),
                    None => {
                        let mut bucket = pointer(object, shape.buckets).wrapping_sub(WORD);
                        (next_chain(&mut bucket), Step::Buckets { next: shape.next, bucket })
                    }
                },
            };
            Elements { at, value, len, step }
        }
    }
}
