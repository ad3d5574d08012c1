//! `deque`: a map of pointers to blocks of elements.
//!
//! - libstdc++ keeps the map and its size, and two iterators: element, block, block's end, slot.
//! - libc++ keeps the map's start, first and last used slots and end, then an index and a length.

use super::Container;
use crate::Result;
use crate::model::{DequeShape, Shape, StandardLibrary};
use crate::standard::memory::{WORD, pointer, prefetch, put, unpoison, word};
use std::ptr::null_mut;

type Slot = *mut *mut u8;

const FETCHED_AHEAD: usize = 4096;
const FETCHED_LEN: usize = 768;

/// A deque of either library.
#[derive(Clone, Copy)]
pub(super) struct Deque {
    map: Slot,
    map_len: usize,
    /// The slots that hold blocks.
    pub first: Slot,
    pub blocks: usize,
    /// The first element's index, from the start of the first block.
    pub start: usize,
    pub len: usize,
    pub block_len: usize,
    stride: usize,
}

/// The quotient and the remainder. Most deques have one block, and are spared the division.
#[inline(always)]
pub(super) fn divide(number: usize, by: usize) -> (usize, usize) {
    if number < by { (0, number) } else { (number / by, number % by) }
}

impl Deque {
    /// For an index up to the length, in a deque that has a block.
    #[inline(always)]
    pub unsafe fn at(&self, index: usize) -> *mut u8 {
        let (block, index) = divide(self.start + index, self.block_len);
        // SAFETY: both libraries keep a block for the place past the last element.
        unsafe { self.first.add(block).read().add(index * self.stride) }
    }

    pub unsafe fn end(&self) -> *mut u8 {
        // SAFETY: there is a block.
        if self.blocks == 0 { null_mut() } else { unsafe { self.at(self.len) } }
    }

    /// What libstdc++ keeps in an iterator after the element.
    unsafe fn bounds(&self, block: usize) -> [*mut u8; 3] {
        // SAFETY: the caller names a slot that holds a block.
        unsafe {
            let slot = self.first.add(block);
            [*slot, (*slot).add(self.block_len * self.stride), slot.cast()]
        }
    }
}

impl Container {
    #[inline(always)]
    pub(super) unsafe fn deque(&self, shape: &DequeShape, object: *const u8) -> Deque {
        let (block_len, stride) = (shape.block_len, self.stride);
        // SAFETY: the offsets are those of the object's members.
        unsafe {
            let map: Slot = pointer(object, shape.map).cast();
            let slots = |from, to| (word(object, to) - word(object, from)) / WORD;
            let (map_len, first, blocks, start, len);
            match self.library {
                StandardLibrary::Gnu => {
                    let index = |at| divide(word(object, at) - word(object, at + WORD), stride).0;
                    let crossed = slots(shape.start + 3 * WORD, shape.finish + 3 * WORD);
                    map_len = word(object, shape.map + WORD);
                    first = pointer(object, shape.start + 3 * WORD).cast();
                    blocks = crossed + usize::from(!map.is_null());
                    start = index(shape.start);
                    len = crossed * block_len + index(shape.finish) - start;
                }
                StandardLibrary::Llvm => {
                    map_len = slots(shape.map, shape.map + 3 * WORD);
                    first = pointer(object, shape.map + WORD).cast();
                    blocks = slots(shape.map + WORD, shape.map + 2 * WORD);
                    (start, len) = (word(object, shape.start), word(object, shape.finish));
                }
            }
            Deque { map, map_len, first, blocks, start, len, block_len, stride }
        }
    }

    #[inline(always)]
    unsafe fn store_deque(&self, shape: &DequeShape, object: *mut u8, deque: &Deque) {
        // SAFETY: the offsets are those of the object's members.
        unsafe {
            match self.library {
                StandardLibrary::Gnu => {
                    put(object, shape.map, deque.map);
                    put(object, shape.map + WORD, deque.map_len);
                    for (iterator, index) in [(shape.start, 0), (shape.finish, deque.len)] {
                        if deque.blocks == 0 {
                            put(object, iterator, [0usize; 4]);
                            continue;
                        }
                        put(object, iterator, deque.at(index));
                        put(
                            object,
                            iterator + WORD,
                            deque.bounds(divide(deque.start + index, deque.block_len).0),
                        );
                    }
                }
                StandardLibrary::Llvm => {
                    let last = deque.first.wrapping_add(deque.blocks);
                    let end = deque.map.wrapping_add(deque.map_len);
                    put(object, shape.map, [deque.map, deque.first, last, end]);
                    put(object, shape.start, deque.start);
                    put(object, shape.finish, deque.len);
                }
            }
        }
    }

    /// Adds raw elements at the end, or drops raw ones there. No element moves.
    pub(super) unsafe fn deque_set_len(
        &self,
        shape: &DequeShape,
        object: *mut u8,
        len: usize,
    ) -> Result<()> {
        // SAFETY: the deque is stored again with exactly the blocks that its length needs.
        unsafe {
            let mut deque = self.deque(shape, object);
            let blocks =
                |len: usize| divide(deque.start.saturating_add(len), shape.block_len).0 + 1;
            let (before, needed) = (blocks(deque.len), blocks(len));
            let grown = self.add_blocks(&mut deque, object, needed);
            if grown.is_ok() {
                for block in (before - 1..needed).filter(|_| len > deque.len) {
                    unpoison(*deque.first.add(block), shape.block_len * self.stride);
                }
                deque.len = len;
            }
            self.drop_blocks(&mut deque, object, if grown.is_ok() { needed } else { before });
            self.store_deque(shape, object, &deque);
            grown
        }
    }

    /// Adds a raw element before the first of a deque that has a block. No element moves.
    pub(super) unsafe fn deque_grow_front(
        &self,
        shape: &DequeShape,
        object: *mut u8,
    ) -> Result<()> {
        // SAFETY: the map is first given room for a block before the others.
        unsafe {
            let mut deque = self.deque(shape, object);
            if deque.start == 0 {
                if deque.first == deque.map {
                    let blocks = deque.blocks;
                    self.remap(&mut deque, object, blocks, blocks + 1)?;
                    self.store_deque(shape, object, &deque);
                }
                deque.first = deque.first.sub(1);
                *deque.first = self.items().allocate(object, deque.block_len)?;
                (deque.blocks, deque.start) = (deque.blocks + 1, deque.block_len);
            }
            (deque.start, deque.len) = (deque.start - 1, deque.len + 1);
            unpoison(deque.at(0), self.stride);
            self.store_deque(shape, object, &deque);
        }
        Ok(())
    }

    /// Drops the first element, which is raw. No element moves.
    pub(super) unsafe fn deque_shrink_front(&self, shape: &DequeShape, object: *mut u8) {
        // SAFETY: a block goes only when it has no element left, and another then follows it.
        unsafe {
            let mut deque = self.deque(shape, object);
            (deque.start, deque.len) = (deque.start + 1, deque.len - 1);
            if deque.start >= deque.block_len {
                self.items().free(object, *deque.first, deque.block_len);
                deque.first = deque.first.add(1);
                (deque.blocks, deque.start) = (deque.blocks - 1, deque.start - deque.block_len);
            }
            self.store_deque(shape, object, &deque);
        }
    }

    /// Moves to a new map, with `before` slots before the first block and `after` from it on.
    #[inline(always)]
    unsafe fn remap(
        &self,
        deque: &mut Deque,
        object: *mut u8,
        before: usize,
        after: usize,
    ) -> Result<()> {
        let map_len = before.saturating_add(after);
        // SAFETY: `after` is at least the number of blocks.
        unsafe {
            let map: Slot = self.table().allocate(object, map_len)?.cast();
            if deque.blocks > 0 {
                map.add(before).copy_from_nonoverlapping(deque.first, deque.blocks);
            }
            self.table().free(object, deque.map.cast(), deque.map_len);
            (deque.map, deque.map_len, deque.first) = (map, map_len, map.add(before));
        }
        Ok(())
    }

    #[inline(always)]
    unsafe fn add_blocks(&self, deque: &mut Deque, object: *mut u8, needed: usize) -> Result<()> {
        let unused = (deque.first.addr() - deque.map.addr()) / WORD;
        // SAFETY: the map is first given room for `needed` blocks.
        unsafe {
            if needed > deque.map_len - unused {
                self.remap(deque, object, 1, needed.max(deque.blocks * 2))?;
            }
            while deque.blocks < needed {
                let block = self.items().allocate(object, deque.block_len)?;
                *deque.first.add(deque.blocks) = block;
                // Blocks are large and mostly empty, so the allocator strides on into cold memory.
                (0..FETCHED_LEN)
                    .step_by(64)
                    .for_each(|at| prefetch(block.wrapping_add(FETCHED_AHEAD + at)));
                deque.blocks += 1;
            }
        }
        Ok(())
    }

    unsafe fn drop_blocks(&self, deque: &mut Deque, object: *mut u8, kept: usize) {
        while deque.blocks > kept {
            deque.blocks -= 1;
            // SAFETY: the slot holds a block that has no live element.
            unsafe { self.items().free(object, *deque.first.add(deque.blocks), deque.block_len) };
        }
    }

    pub(super) unsafe fn deque_release(&self, shape: &DequeShape, object: *mut u8) {
        // SAFETY: all memory goes back, and is then forgotten.
        unsafe {
            let mut deque = self.deque(shape, object);
            self.drop_blocks(&mut deque, object, 0);
            self.table().free(object, deque.map.cast(), deque.map_len);
            let (map, first) = (null_mut(), null_mut());
            self.store_deque(
                shape,
                object,
                &Deque { map, map_len: 0, first, start: 0, len: 0, ..deque },
            );
        }
    }

    /// The start, the end and the slot of the block that holds this index, or nulls if there is none.
    pub(in crate::standard) unsafe fn deque_block(
        &self,
        object: *mut u8,
        index: usize,
    ) -> [*mut u8; 3] {
        let Shape::Deque(shape) = &self.storage.shape else { return [null_mut(); 3] };
        // SAFETY: only a slot that holds a block is read.
        unsafe {
            let deque = self.deque(shape, object);
            match (deque.start + index) / deque.block_len {
                block if block < deque.blocks => deque.bounds(block),
                _ => [null_mut(), null_mut(), deque.first.cast()],
            }
        }
    }
}
