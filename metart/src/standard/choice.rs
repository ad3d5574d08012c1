//! `optional` and `variant`.

use super::raw::put;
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
        let index = unsafe {
            let tag = object.add(self.tag);
            match self.index_size {
                None => usize::from(*tag == 0),
                Some(1) => usize::from(*tag),
                Some(2) => usize::from(*tag.cast::<u16>()),
                Some(_) => *tag.cast::<u32>() as usize,
            }
        };
        (index < self.alternatives.len()).then_some(index)
    }

    /// Constructs one that holds nothing, or alternative `index`, whose memory in `place` is left as
    /// it is. The alternative may be constructed before or after.
    #[inline]
    pub unsafe fn select(&self, place: *mut u8, index: Option<usize>) {
        let stored = index.unwrap_or(usize::MAX);
        // SAFETY: the tag is a member of this size.
        unsafe {
            match self.index_size {
                None => put(place, self.tag, index.is_some()),
                Some(1) => put(place, self.tag, stored as u8),
                Some(2) => put(place, self.tag, stored as u16),
                Some(_) => put(place, self.tag, stored as u32),
            }
        }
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
