//! Asks for objects and for containers' nodes ahead of their turn, so that cache misses overlap.

use crate::memory::{LINE, WORD, pointer_at, prefetch};
use crate::shape::Role;
use crate::write::plan::Plan;
use crate::write::survey::{Purpose, Survey};
use crate::write::targets::flag;
use metart::standard::{Elements, Vector};

/// So many targets are asked for at a time. A prefetch waits for its page to be looked up, and only
/// those that lie close together in the code wait at once.
pub const BATCH: u32 = 4;
/// How many targets lie between two steps of fetching an object.
pub const STEP: u32 = 8;
/// Of a vector of pointers, so many are followed ahead.
const MOST_POINTERS: usize = 8;

impl Survey {
    /// Asks for the memory that the targets from `next` on will need, each step once the one before
    /// has had time to come: the object, what it points to, then the ids in its vectors of pointers.
    #[inline(never)]
    pub unsafe fn look_ahead(&mut self, next: u32) {
        let count = self.targets.count();
        let batch = |nth: u32| next + nth * STEP..(next + nth * STEP + BATCH).min(count + 1);
        batch(3).for_each(|id| self.targets[id].prefetch());
        batch(2).for_each(|id| self.covered.prefetch(self.targets[id].address.addr()));
        // SAFETY: each object is live, and each of these members has at least a word.
        unsafe {
            let mut has_rows = false;
            for id in batch(2) {
                let Some((plan, object)) = self.sure_object(id) else { continue };
                has_rows |= !plan.rows.is_empty();
                self.prefetch_contents(plan, object);
            }
            for id in if has_rows && self.has_borrowers { batch(1) } else { 0..0 } {
                let Some((plan, object)) = self.sure_object(id) else { continue };
                for &offset in &plan.rows {
                    let (start, len) = Vector::bytes(object.add(offset));
                    for index in 0..MOST_POINTERS.min(len / WORD) {
                        self.targets.prefetch_slot(pointer_at(start.add(index * WORD)));
                    }
                }
            }
        }
    }

    /// Asks for what a live value points to.
    #[inline(always)]
    pub unsafe fn prefetch_contents(&mut self, plan: &Plan, object: *mut u8) {
        // SAFETY: each is a word of the value.
        let word = |&offset: &usize| unsafe { pointer_at(object.add(offset)) };
        plan.leads.iter().map(word).for_each(|it| prefetch(it));
        plan.links.iter().map(word).for_each(|it| self.targets.prefetch_slot(it));
    }

    /// The plan and the address of a target that is sure to be read in its turn, and so may be before.
    #[inline(always)]
    unsafe fn sure_object(&mut self, id: u32) -> Option<(&'static Plan, *mut u8)> {
        let target = self.targets[id];
        let ((address, aim), flags) = (target.key(), target.flags);
        let is_sure = flags & (flag::NEEDED | flag::PLACED) == flag::NEEDED
            && self.purpose != Purpose::Snapshot
            && !self.is_late(id, target);
        match aim.role {
            Role::Object { is_polymorphic: false } if is_sure => {
                Some((aim.pointee.write_plan(), address))
            }
            Role::Object { .. } if is_sure => {
                // SAFETY: it would be read in its turn.
                let whole = unsafe { self.known.whole(address, aim) }.ok()?;
                Some((whole.shape.write_plan(), address.wrapping_sub(whole.offset)))
            }
            _ => None,
        }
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
