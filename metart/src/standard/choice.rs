//! `optional` and `variant`.

use crate::bits::{read_bits, write_bits};
use crate::model::Qualified;
use crate::{Live, Result};

/// Holds one of its alternatives, or nothing. An optional has one
/// alternative. A variant holds nothing only after an exception.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub(super) alternatives: &'static [Qualified<Live>],
    pub(super) value: usize,
    pub(super) tag: usize,
    /// `None` for an optional's flag.
    pub(super) index_size: Option<usize>,
}

impl Choice {
    pub fn is_optional(&self) -> bool {
        self.index_size.is_none()
    }

    pub fn alternatives(&self) -> &'static [Qualified<Live>] {
        self.alternatives
    }

    /// Where each alternative lies in the object.
    #[inline]
    pub fn value_offset(&self) -> usize {
        self.value
    }

    /// Which alternative it holds.
    #[inline]
    pub unsafe fn index(&self, object: *const u8) -> Option<usize> {
        // SAFETY: the tag is a member of this size.
        let tag = unsafe { read_bits(object.add(self.tag), self.index_size.unwrap_or(1)) };
        let index = if self.is_optional() { usize::from(tag == 0) } else { tag as usize };
        (index < self.alternatives.len()).then_some(index)
    }

    /// Constructs one that holds nothing, or alternative `index`, whose memory in `place` is left as
    /// it is. The alternative may be constructed before or after.
    #[inline]
    pub unsafe fn select(&self, place: *mut u8, index: Option<usize>) {
        let none = if self.is_optional() { 0 } else { u128::MAX };
        let tag = index.map_or(none, |index| if self.is_optional() { 1 } else { index as u128 });
        // SAFETY: the tag is a member of this size.
        unsafe { write_bits(place.add(self.tag), self.index_size.unwrap_or(1), tag) }
    }

    /// Destroys what it holds.
    pub unsafe fn reset(&self, object: *mut u8) -> Result<()> {
        // SAFETY: the tag says which alternative is live, and is cleared with it.
        unsafe {
            let Some(index) = self.index(object) else { return Ok(()) };
            let held = self.alternatives[index].ty;
            held.check_destructible()?;
            let destroyed = held.destroy(object.add(self.value));
            self.select(object, None);
            destroyed
        }
    }
}
