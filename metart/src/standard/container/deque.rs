//! `deque`: a map of pointers to blocks of elements.
//!
//! - libstdc++ keeps the map and its size, and two iterators: element, block, block's end, slot.
//! - libc++ keeps the map's start, first and last used slots and end, then an index and a length.

use super::RawContainer;
use crate::Result;
use crate::memory::{WORD, prefetch};
use crate::model::{DequeShape, StandardLibrary};
use crate::standard::raw::unpoison;
use std::ptr::null_mut;

const PREFETCH_DISTANCE: usize = 4096;
const PREFETCH_LEN: usize = 768;

/// A copy of a live deque's members, in one form for both libraries. [`Deque::store`] writes it back.
///
/// Invariant: the `blocks` slots from `first` on lie in the map, and each points to a block. Unless
/// there are none, the position past the last element lies in a block too.
pub(super) struct Deque<'a> {
    container: &'a RawContainer<'a>,
    shape: &'a DequeShape,
    map: *mut *mut u8,
    map_len: usize,
    pub first: *mut *mut u8,
    pub blocks: usize,
    /// The first element's index, from the start of the first block.
    pub start: usize,
    pub len: usize,
}

/// The quotient and the remainder. Most deques have one block, and are spared the division.
#[inline(always)]
pub(super) fn divide(number: usize, by: usize) -> (usize, usize) {
    if number < by { (0, number) } else { (number / by, number % by) }
}

impl RawContainer<'_> {
    #[inline(always)]
    pub(super) fn deque<'a>(&'a self, shape: &'a DequeShape) -> Deque<'a> {
        let members = self.members;
        let map: *mut *mut u8 = members.pointer(shape.map).cast();
        let distance = |from, to| members.word(to) - members.word(from);
        let (map_len, first, blocks, start, len);
        match self.library {
            StandardLibrary::Gnu => {
                let index = |at| divide(distance(at + WORD, at), self.stride).0;
                let crossed = distance(shape.start + 3 * WORD, shape.finish + 3 * WORD) / WORD;
                map_len = members.word(shape.map + WORD);
                first = members.pointer(shape.start + 3 * WORD).cast();
                blocks = crossed + usize::from(members.word(shape.start + WORD) != 0);
                start = index(shape.start);
                len = crossed * shape.block_len + index(shape.finish) - start;
            }
            StandardLibrary::Llvm => {
                map_len = distance(shape.map, shape.map + 3 * WORD) / WORD;
                first = members.pointer(shape.map + WORD).cast();
                blocks = distance(shape.map + WORD, shape.map + 2 * WORD) / WORD;
                (start, len) = (members.word(shape.start), members.word(shape.finish));
            }
        }
        Deque { container: self, shape, map, map_len, first, blocks, start, len }
    }

    pub(super) fn deque_release(&self, shape: &DequeShape) {
        let mut deque = self.deque(shape);
        deque.drop_blocks(0);
        // SAFETY: the map goes back with the size that it came with, and is then forgotten.
        unsafe { self.table().free(deque.map.cast(), deque.map_len) };
        Deque { map: null_mut(), map_len: 0, first: null_mut(), start: 0, len: 0, ..deque }.store();
    }
}

impl Deque<'_> {
    /// Null if there is no such block.
    #[inline(always)]
    fn block(&self, nth: usize) -> *mut u8 {
        // SAFETY: by the invariant, this slot lies in the map.
        if nth < self.blocks { unsafe { *self.first.add(nth) } } else { null_mut() }
    }

    /// The element at `index`, which may be the length. Null if the deque has no block.
    #[inline(always)]
    pub fn at(&self, index: usize) -> *mut u8 {
        let (block, index) = divide(self.start + index, self.shape.block_len);
        self.block(block).wrapping_add(index * self.container.stride)
    }

    /// The start, the end and the slot of the block that holds the element at `index`.
    #[inline(always)]
    pub fn bounds(&self, index: usize) -> [*mut u8; 3] {
        let nth = divide(self.start + index, self.shape.block_len).0;
        let (block, size) = (self.block(nth), self.shape.block_len * self.container.stride);
        match block.is_null() {
            true => [block, block, self.first.cast()],
            false => [block, block.wrapping_add(size), self.first.wrapping_add(nth).cast()],
        }
    }

    #[inline(always)]
    fn store(&self) {
        let (members, shape) = (self.container.members, self.shape);
        match self.container.library {
            StandardLibrary::Gnu => {
                members.set(shape.map, self.map);
                members.set(shape.map + WORD, self.map_len);
                for (iterator, index) in [(shape.start, 0), (shape.finish, self.len)] {
                    members.set(iterator, self.at(index));
                    members.set(iterator + WORD, self.bounds(index));
                }
            }
            StandardLibrary::Llvm => {
                let last = self.first.wrapping_add(self.blocks);
                let end = self.map.wrapping_add(self.map_len);
                members.set(shape.map, [self.map, self.first, last, end]);
                members.set(shape.start, self.start);
                members.set(shape.finish, self.len);
            }
        }
    }

    /// Adds uninitialised elements at the end, or drops destroyed ones there. No element moves.
    pub fn set_len(mut self, len: usize) -> Result<()> {
        let block_len = self.shape.block_len;
        let blocks = |len: usize| divide(self.start.saturating_add(len), block_len).0 + 1;
        let (before, needed) = (blocks(self.len), blocks(len));
        let grown = self.add_blocks(needed);
        if grown.is_ok() {
            for nth in (before - 1..needed).filter(|_| len > self.len) {
                unpoison(self.block(nth), block_len * self.container.stride);
            }
            self.len = len;
        }
        self.drop_blocks(if grown.is_ok() { needed } else { before });
        self.store();
        grown
    }

    /// Adds an uninitialised element before the first of a deque that is not empty, and returns it.
    pub fn grow_front(mut self) -> Result<*mut u8> {
        if self.start == 0 {
            if self.first == self.map {
                self.remap(self.blocks, self.blocks + 1)?;
                self.store();
            }
            let block = self.container.items().allocate(self.shape.block_len)?;
            self.first = self.first.wrapping_sub(1);
            // SAFETY: the map has just been given a slot before the first block, if it had none.
            unsafe { *self.first = block };
            (self.blocks, self.start) = (self.blocks + 1, self.shape.block_len);
        }
        (self.start, self.len) = (self.start - 1, self.len + 1);
        unpoison(self.at(0), self.container.stride);
        self.store();
        Ok(self.at(0))
    }

    /// Drops the first element, which has been destroyed.
    pub fn shrink_front(mut self) {
        (self.start, self.len) = (self.start + 1, self.len - 1);
        if self.start >= self.shape.block_len {
            // SAFETY: the first block has no element left, and is forgotten below.
            unsafe { self.container.items().free(self.block(0), self.shape.block_len) };
            self.first = self.first.wrapping_add(1);
            (self.blocks, self.start) = (self.blocks - 1, self.start - self.shape.block_len);
        }
        self.store();
    }

    /// Moves to a new map, with `before` slots before the first block and `after` from it on.
    #[inline(always)]
    fn remap(&mut self, before: usize, after: usize) -> Result<()> {
        let map_len = before.saturating_add(after.max(self.blocks));
        let map: *mut *mut u8 = self.container.table().allocate(map_len)?.cast();
        // SAFETY: the new map has a slot for each block, and the old one is forgotten below.
        unsafe {
            if self.blocks > 0 {
                map.add(before).copy_from_nonoverlapping(self.first, self.blocks);
            }
            self.container.table().free(self.map.cast(), self.map_len);
        }
        (self.map, self.map_len, self.first) = (map, map_len, map.wrapping_add(before));
        Ok(())
    }

    #[inline(always)]
    fn add_blocks(&mut self, needed: usize) -> Result<()> {
        if needed > self.map_len - (self.first.addr() - self.map.addr()) / WORD {
            self.remap(1, needed.max(self.blocks * 2))?;
        }
        while self.blocks < needed {
            let block = self.container.items().allocate(self.shape.block_len)?;
            // SAFETY: the map has `needed` slots from the first block on.
            unsafe { *self.first.add(self.blocks) = block };
            self.blocks += 1;
            // Blocks are large and mostly empty, so the next ones come from memory that is not cached.
            let ahead = block.wrapping_add(PREFETCH_DISTANCE);
            (0..PREFETCH_LEN).step_by(64).for_each(|at| prefetch(ahead.wrapping_add(at)));
        }
        Ok(())
    }

    /// The blocks after the first `kept` hold no live element.
    fn drop_blocks(&mut self, kept: usize) {
        while self.blocks > kept {
            // SAFETY: the last block is from this pool, and is forgotten below.
            unsafe {
                self.container.items().free(self.block(self.blocks - 1), self.shape.block_len)
            };
            self.blocks -= 1;
        }
    }
}
