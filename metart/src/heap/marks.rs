//! Tells the runtime's own blocks from the program's.
//!
//! glibc hands a freed block to the next caller, which is often the save itself. Without a mark, a
//! pointer that the program left dangling would then seem to lead to a live object.

use super::{ALIGN, WORD, word};
use std::alloc::{GlobalAlloc, Layout, System};

const SALT: usize = 0x6d65_7461_7274_9e37;

/// Rust's usual allocator, which is the process's `malloc`, with a mark at the end of each block.
pub struct MarkedAllocator;

/// Where the mark goes: in the last word of the block that glibc gives.
fn mark_offset(size: usize) -> usize {
    size.next_multiple_of(ALIGN).max(ALIGN)
}

fn padded(layout: Layout) -> Option<Layout> {
    Layout::from_size_align(mark_offset(layout.size()) + WORD, layout.align()).ok()
}

/// # Safety
/// `block` is null, or is large enough for `size` bytes and a mark.
unsafe fn set_mark(block: *mut u8, size: usize, mark: usize) -> *mut u8 {
    if !block.is_null() {
        // SAFETY: the word is aligned and in the block. A volatile write is not dropped before a free.
        unsafe { block.add(mark_offset(size)).cast::<usize>().write_volatile(mark) };
    }
    block
}

/// # Safety
/// As for [`set_mark`].
unsafe fn marked(block: *mut u8, size: usize) -> *mut u8 {
    // SAFETY: the block is null or large enough, as `set_mark` needs.
    unsafe { set_mark(block, size, (block.addr() + mark_offset(size)) ^ SALT) }
}

/// A block that was made of several freed ones still holds their headers, which would pass for live.
///
/// # Safety
/// As for [`set_mark`], and the block holds nothing yet.
#[inline]
unsafe fn erase_headers(block: *mut u8, size: usize) -> *mut u8 {
    const MOST_ERASED: usize = 1 << 10;
    if !block.is_null() {
        for at in (ALIGN + WORD..mark_offset(size).min(MOST_ERASED)).step_by(ALIGN) {
            // SAFETY: the word is aligned and in the block.
            unsafe { block.add(at).cast::<usize>().write_volatile(0) };
        }
    }
    block
}

// SAFETY: each block is one of `System`'s, with the same padded layout in every call.
unsafe impl GlobalAlloc for MarkedAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the padded size is not zero, and includes the mark.
        let allocate = |padded| unsafe {
            erase_headers(marked(System.alloc(padded), layout.size()), layout.size())
        };
        padded(layout).map_or(std::ptr::null_mut(), allocate)
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the padded size is not zero, and includes the mark.
        let allocate = |padded| unsafe { marked(System.alloc_zeroed(padded), layout.size()) };
        padded(layout).map_or(std::ptr::null_mut(), allocate)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(padded) = padded(layout) {
            // SAFETY: the block was allocated with this padded layout.
            unsafe { System.dealloc(set_mark(block, layout.size(), 0), padded) }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let wanted = Layout::from_size_align(size, layout.align()).ok().and_then(padded);
        let (Some(old), Some(new)) = (padded(layout), wanted) else { return std::ptr::null_mut() };
        // SAFETY: the block was allocated with the old layout, and keeps it if this fails.
        unsafe {
            let moved = System.realloc(set_mark(block, layout.size(), 0), old, new.size());
            if moved.is_null() {
                marked(block, layout.size());
            }
            marked(moved, size)
        }
    }
}

/// Whether `word`, which was read at `address`, is a mark.
pub(super) fn is_mark(address: usize, word: usize) -> bool {
    word == address ^ SALT
}

/// # Safety
/// It is a block in one of glibc's arenas.
#[inline(always)]
pub(super) unsafe fn is_marked(start: usize, size: usize) -> bool {
    let last = start + size - WORD;
    // SAFETY: such a block has at least three words. It may be one step larger than was asked for.
    unsafe { is_mark(last, word(last)) | is_mark(last - ALIGN, word(last - ALIGN)) }
}
