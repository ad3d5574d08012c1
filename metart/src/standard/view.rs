//! `string_view`, `span` and `initializer_list`.

use super::raw::Members;
use crate::error::error;
use crate::model::{Extent, Qualified, Slice, ViewFamily};
use crate::{Live, Result, Type};

/// A pointer to elements that something else owns, and their number.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub(super) ty: Type,
    pub(super) family: ViewFamily,
    pub(super) element: Qualified<Live>,
    pub(super) layout: Slice,
}

impl View {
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
        // SAFETY: the layout gives the offsets of the view's own members.
        unsafe { Members::new(object) }.slice(self.layout, self.element.ty.size())
    }

    /// Constructs a view of the `len` elements at `data`.
    pub unsafe fn construct(&self, place: *mut u8, data: *mut u8, len: usize) -> Result<()> {
        if let Some(fixed) = self.fixed_len().filter(|&fixed| fixed != len) {
            return Err(error!(Range, "`{}` has {fixed} elements, not {len}", self.ty));
        }
        // SAFETY: the layout gives the offsets of the view's own members.
        unsafe { Members::new(place) }.set_slice(self.layout, self.element.ty.size(), data, len);
        Ok(())
    }
}
