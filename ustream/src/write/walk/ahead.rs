//! Asks for objects and for containers' nodes ahead of their turn, so that cache misses overlap.

use crate::memory::{LINE, WORD, pointer_at, prefetch};
use crate::shape::Role;
use crate::write::plan::{Action, Plan};
use crate::write::survey::{Purpose, Survey};
use crate::write::targets::flag;
use metart::standard::{Elements, Text, Vector};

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
                for op in &plan.leads {
                    match (op.action, pointer_at(object.add(op.offset))) {
                        (Action::Pointer(..), word) => self.targets.prefetch_slot(word),
                        (_, word) => prefetch(word),
                    }
                }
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
/// A container with fewer elements is taken to be in the cache.
const LEAST_LEN: usize = 4 * DISTANCE;
/// Past this, the processor's own prefetching takes over.
const MOST_BYTES: usize = 3 * LINE;

/// The same addresses as the [`Elements`] that it wraps.
pub struct Ahead {
    elements: Elements,
    plan: &'static Plan,
    size: usize,
    /// The elements that have been asked for, in a ring. The next is at `turn`.
    ring: [*mut u8; DISTANCE],
    waiting: usize,
    turn: usize,
}

impl Ahead {
    /// # Safety
    /// The elements are live values of `plan` for as long as this is used.
    #[inline]
    pub unsafe fn new(mut elements: Elements, plan: &'static Plan, size: usize) -> Ahead {
        let waiting = if elements.len() < LEAST_LEN { 0 } else { DISTANCE };
        let mut ring = [std::ptr::null_mut(); DISTANCE];
        ring[..waiting].iter_mut().zip(&mut elements).for_each(|(slot, element)| *slot = element);
        Ahead { elements, plan, size: size.min(MOST_BYTES), ring, waiting, turn: 0 }
    }

    #[inline]
    fn prefetch_contents(&self, element: *mut u8) {
        for op in &self.plan.ops {
            let at = element.wrapping_add(op.offset);
            // SAFETY: the element is live, and the step names one of its members.
            unsafe {
                match op.action {
                    Action::Text(text, _) => prefetch(text.read(at).as_ptr()),
                    Action::PlainText(_) => prefetch(Text::read_plain(at).as_ptr()),
                    Action::DenseVector(_) | Action::Pointers(..) => prefetch(Vector::bytes(at).0),
                    _ => {}
                }
            }
        }
    }
}

impl Iterator for Ahead {
    type Item = *mut u8;

    #[inline]
    fn next(&mut self) -> Option<*mut u8> {
        if self.waiting == 0 {
            return self.elements.next();
        }
        let slot = self.turn % DISTANCE;
        let element = self.ring[slot];
        self.turn += 1;
        match self.elements.next() {
            Some(later) => {
                self.ring[slot] = later;
                (0..self.size)
                    .step_by(LINE)
                    .for_each(|offset| prefetch(later.wrapping_add(offset)));
                prefetch(later.wrapping_add(self.size - 1));
                self.prefetch_contents(self.ring[(slot + DISTANCE / 2) % DISTANCE]);
            }
            None => self.waiting -= 1,
        }
        Some(element)
    }
}
