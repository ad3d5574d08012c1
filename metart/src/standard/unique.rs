//! `unique_ptr` and `auto_ptr`.

use super::raw::Members;
use crate::Live;
use crate::model::{Part, Qualified};

/// Zeroed memory, with its deleter constructed if it has one, is a null one.
#[derive(Clone, Copy, Debug)]
pub struct UniquePtr {
    pub(super) target: Qualified<Live>,
    pub(super) is_array: bool,
    pub(super) pointer: usize,
    pub(super) deleter: Option<Part<Live>>,
}

impl UniquePtr {
    /// For a `unique_ptr<T[]>`, `T`.
    pub fn target(&self) -> Qualified<Live> {
        self.target
    }

    pub fn is_array(&self) -> bool {
        self.is_array
    }

    /// The offset of its `T*`.
    pub fn pointer_offset(&self) -> usize {
        self.pointer
    }

    /// `None` for `std::default_delete`. An empty deleter shares its address with the pointer.
    pub fn deleter(&self) -> Option<Part<Live>> {
        self.deleter
    }

    #[inline]
    pub unsafe fn get(&self, object: *const u8) -> *mut u8 {
        // SAFETY: the pointer is a member of the object.
        unsafe { Members::new(object) }.pointer(self.pointer)
    }

    /// Takes `target` over, or null, and gives up what it held without deleting it.
    #[inline]
    pub unsafe fn exchange(&self, object: *mut u8, target: *mut u8) -> *mut u8 {
        // SAFETY: the pointer is a member of the object.
        unsafe { object.add(self.pointer).cast::<*mut u8>().replace(target) }
    }
}
