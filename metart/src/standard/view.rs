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
        // SAFETY: it is this view's own layout.
        unsafe { View::read_as(self.layout, self.element.ty.size(), object) }
    }

    /// [`View::read`] for a caller that knows the layout, and the size of an element.
    #[inline(always)]
    pub unsafe fn read_as(layout: Slice, stride: usize, object: *const u8) -> (*mut u8, usize) {
        // SAFETY: the layout gives the offsets of the view's own members.
        unsafe { Members::new(object) }.slice(layout, stride)
    }

    /// Constructs a view of the `len` elements at `data`.
    pub unsafe fn construct(&self, place: *mut u8, data: *mut u8, len: usize) -> Result<()> {
        let stride = self.element.ty.size();
        // SAFETY: it is this view's own layout.
        unsafe { View::construct_as(|| self.ty, self.layout, stride, place, data, len) }
    }

    /// [`View::construct`] for a caller that knows the layout, and the size of an element.
    #[inline(always)]
    pub unsafe fn construct_as(
        ty: impl FnOnce() -> Type,
        layout: Slice,
        stride: usize,
        place: *mut u8,
        data: *mut u8,
        len: usize,
    ) -> Result<()> {
        if let Extent::Fixed(fixed) = layout.extent
            && fixed != len
        {
            return Err(error!(Range, "`{}` has {fixed} elements, not {len}", ty()));
        }
        // SAFETY: the layout gives the offsets of the view's own members.
        unsafe { Members::new(place) }.set_slice(layout, stride, data, len);
        Ok(())
    }
}
