//! Copies, prefetches and scratch memory, for bytes of any type.

use crate::error::error;
use crate::{Error, Result, Type};
use std::alloc::{self, Layout};

/// Prefetches the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Copies `len` bytes. A few of them go as four moves that may overlap, so that lengths that vary
/// cost neither a call nor a branch that is hard to predict.
///
/// # Safety
/// Both ranges are valid, and they do not overlap.
#[inline(always)]
pub unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    #[inline(always)]
    unsafe fn quarters<const N: usize>(from: *const u8, to: *mut u8, len: usize) {
        let (last, second) = (len - N, N.min(len - N));
        for at in [0, second, last - second, last] {
            // SAFETY: `len` is from `N` to four times that.
            unsafe { from.add(at).copy_to_nonoverlapping(to.add(at), N) }
        }
    }
    // SAFETY: each arm stays within `len` bytes.
    unsafe {
        if len > 16 {
            if len <= 64 { quarters::<16>(from, to, len) } else { from.copy_to(to, len) }
        } else if len >= 4 {
            quarters::<4>(from, to, len);
        } else if len > 0 {
            quarters::<1>(from, to, len);
        }
    }
}

/// How many values of `size` bytes take `len` bytes. Most sizes are spared the division.
#[inline(always)]
pub fn count_in(len: usize, size: usize) -> usize {
    if size.is_power_of_two() { len >> size.trailing_zeros() } else { len / size }
}

#[cold]
pub(crate) fn no_memory(count: usize, size: usize) -> Error {
    error!(OutOfMemory, "no memory for {count} items of {size} bytes")
}

/// Zeroed memory for a temporary value. It runs no constructor or destructor.
pub struct Scratch(*mut u8, Layout);

impl Scratch {
    pub(crate) fn new(size: usize, align: usize) -> Result<Scratch> {
        let layout = Layout::from_size_align(size.max(1), align).map_err(|_| no_memory(1, size))?;
        // SAFETY: the size is not zero.
        let memory = unsafe { alloc::alloc_zeroed(layout) };
        if memory.is_null() { Err(no_memory(1, size)) } else { Ok(Scratch(memory, layout)) }
    }

    pub fn zeroed(ty: Type) -> Result<Scratch> {
        Scratch::new(ty.size(), ty.align())
    }

    pub fn address(&self) -> *mut u8 {
        self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: allocated in `new`, with this layout.
        unsafe { alloc::dealloc(self.0, self.1) }
    }
}
