//! Walks a container's nodes ahead of their turn, so that their cache misses overlap.

use crate::memory::{LINE, prefetch};
use crate::write::plan::{Action, Plan};
use metart::standard::{Elements, Text, Vector};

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
