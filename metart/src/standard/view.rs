//! `string_view`, `span` and `initializer_list`.

use super::memory::{read_slice, write_slice};
use crate::error::error;
use crate::model::{Extent, Qualified, Slice, ViewFamily};
use crate::{Live, Result, Type};

/// A pointer to elements that something else owns, and their number.
#[derive(Clone, Copy, Debug)]
pub struct View {
    ty: Type,
    family: ViewFamily,
    element: Qualified<Live>,
    layout: Slice,
}

impl View {
    pub(super) fn new(
        ty: Type,
        family: ViewFamily,
        element: Qualified<Live>,
        layout: Slice,
    ) -> View {
        View { ty, family, element, layout }
    }

    pub fn family(&self) -> ViewFamily {
        self.family
    }

    pub fn element(&self) -> Qualified<Live> {
        self.element
    }

    /// The `N` of a `span<T, N>`.
    pub fn fixed_len(&self) -> Option<usize> {
        match self.layout.extent {
            Extent::Fixed(len) => Some(len),
            _ => None,
        }
    }

    /// The address of the elements, which may be null if there are none, and their number.
    #[inline]
    pub unsafe fn read(&self, object: *const u8) -> (*mut u8, usize) {
        // SAFETY: passed on from the caller.
        unsafe { read_slice(self.layout, object, self.element.ty.size()) }
    }

    /// Constructs a view of the `len` elements at `data`.
    pub unsafe fn construct(&self, place: *mut u8, data: *const u8, len: usize) -> Result<()> {
        if let Some(fixed) = self.fixed_len().filter(|&fixed| fixed != len) {
            return Err(error!(Range, "`{}` has {fixed} elements, not {len}", self.ty));
        }
        // SAFETY: passed on from the caller.
        unsafe { write_slice(self.layout, place, self.element.ty.size(), data.cast_mut(), len) };
        Ok(())
    }
}
