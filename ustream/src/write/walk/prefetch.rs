//! Asks for objects and for containers' nodes ahead of their turn, so that cache misses overlap.

use crate::memory::{LINE, WORD, pointer_at, prefetch};
use crate::write::state::SaveState;
use metart::layout::{Flat, Role};
use metart::standard::{Elements, Vector};

/// So many targets are asked for at a time. A prefetch waits for its page to be looked up, and only
/// those that lie close together in the code wait at once.
pub const BATCH: u32 = 4;
/// How many targets lie between two steps of fetching an object.
const STEP: u32 = 8;
/// Of a vector of pointers, so many are followed ahead.
const MOST_POINTERS: usize = super::pointers::POINTERS_AHEAD;

/// How far the fetching has got.
#[derive(Default)]
pub struct Fetched {
    /// The highest id whose object was asked for.
    last: u32,
    /// By id, in a ring: the objects whose vectors of pointers were asked for.
    with_vectors: [Option<(&'static Flat, *mut u8)>; RING],
}

const RING: usize = 2 * STEP as usize;

impl SaveState {
    /// Asks for the memory that the targets from `next` on will need, each step once the one before
    /// has had time to come: the object, what it points to, then the ids in its vectors of pointers.
    #[inline(never)]
    pub fn look_ahead(&mut self, next: u32, fetched: &mut Fetched) {
        let count = self.targets.count();
        let batch = |nth: u32| next + nth * STEP..(next + nth * STEP + BATCH).min(count + 1);
        let (first, end) = (next.max(fetched.last + 1), batch(3).end);
        (first..end).for_each(|id| self.targets[id].prefetch());
        fetched.last = end - 1;
        // SAFETY: each object, and each row of pointers, is read only if it can be.
        unsafe {
            for id in batch(1) {
                let Some((flat, object)) = fetched.with_vectors[id as usize % RING].take() else {
                    continue;
                };
                for &offset in &flat.pointer_vector_offsets {
                    let (start, len) = Vector::bytes(object.add(offset));
                    let len = len.min(MOST_POINTERS * WORD);
                    if self.heap.is_in_arena(start.addr(), len) {
                        (0..len / WORD).for_each(|at| {
                            self.targets.prefetch_slot(pointer_at(start.add(at * WORD)))
                        });
                    }
                }
            }
            // In a short queue they have only just been asked for.
            for id in batch(2).take_while(|&id| id < first) {
                let Some((flat, object)) = self.readable_object(id) else { continue };
                self.prefetch_contents(flat, object);
                if !flat.pointer_vector_offsets.is_empty() && !self.targets.defers() {
                    fetched.with_vectors[id as usize % RING] = Some((flat, object));
                }
            }
        }
    }

    /// Asks for what a value points to.
    ///
    /// # Safety
    /// The value's own bytes can be read.
    #[inline(always)]
    pub unsafe fn prefetch_contents(&self, flat: &Flat, object: *mut u8) {
        // SAFETY: each is a word of the value.
        let word = |&offset: &usize| unsafe { pointer_at(object.add(offset)) };
        flat.content_offsets.iter().map(word).for_each(|it| prefetch(it));
        flat.pointer_offsets.iter().map(word).for_each(|it| self.targets.prefetch_slot(it));
    }

    /// The steps and the address of a target, if it is cheap to tell that it can be read before its turn.
    #[inline(always)]
    fn readable_object(&mut self, id: u32) -> Option<(&'static Flat, *mut u8)> {
        let (mut start, pointee) = (self.targets[id].address, self.targets[id].pointee());
        let Role::Object { is_polymorphic } = pointee.role else { return None };
        let mut layout = pointee.layout;
        if is_polymorphic {
            self.heap.is_in_arena(start.addr(), WORD).then_some(())?;
            let whole = self.known_whole(start.addr(), layout)?;
            (layout, start) = (whole.layout, start.wrapping_sub(whole.offset));
            if whole.offset != 0 && !self.targets.defers() {
                self.targets.prefetch_slot(start);
            }
        }
        let is_readable =
            start.addr().is_multiple_of(WORD) && self.heap.is_in_arena(start.addr(), layout.size);
        is_readable.then(|| (layout.flat(), start))
    }
}

/// An element is asked for this many turns early, and what it points to half as many.
const DISTANCE: usize = 16;
pub const CONTENTS_AHEAD: usize = DISTANCE / 2;
/// A container with fewer elements is taken to be in the cache.
pub const LEAST_LEN: usize = 4 * DISTANCE;
/// Past this, the processor's own prefetching takes over.
const MOST_BYTES: usize = 3 * LINE;

/// The addresses of at least [`LEAST_LEN`] elements, each with that of a later one.
pub struct Ahead {
    elements: Elements,
    size: usize,
    /// The elements that have been asked for, in a ring. The next is at `turn`.
    ring: [*mut u8; DISTANCE],
    waiting: usize,
    turn: usize,
}

impl Ahead {
    #[inline]
    pub fn new(mut elements: Elements, size: usize) -> Ahead {
        let ring = std::array::from_fn(|_| elements.next().expect("it has enough"));
        Ahead { elements, size: size.min(MOST_BYTES), ring, waiting: DISTANCE, turn: 0 }
    }
}

impl Iterator for Ahead {
    type Item = (*mut u8, *mut u8);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let slot = self.turn % DISTANCE;
        let element = self.ring[slot];
        self.turn += 1;
        match self.elements.next() {
            Some(later) => {
                self.ring[slot] = later;
                (0..self.size).step_by(LINE).for_each(|at| prefetch(later.wrapping_add(at)));
                prefetch(later.wrapping_add(self.size - 1));
            }
            None => self.waiting = self.waiting.checked_sub(1)?,
        }
        Some((element, self.ring[(slot + CONTENTS_AHEAD) % DISTANCE]))
    }
}
