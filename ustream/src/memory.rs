//! Small operations on raw memory.

use crate::error::error;
use crate::format::frame::checksum;
pub(crate) use metart::standard::{copy, prefetch};
use metart::{Result, Type};
use std::alloc::{self, Layout};

pub(crate) const WORD: usize = size_of::<usize>();
/// So many bytes stay in the cache between their copy and their checksum.
pub(crate) const PIECE_LEN: usize = 1 << 16;
/// So many would only push everything else out of the cache.
pub(crate) const BULK_LEN: usize = 4 << 20;

/// # Safety
/// A pointer lies at `at`, aligned or not.
#[inline(always)]
pub(crate) unsafe fn pointer_at(at: *const u8) -> *mut u8 {
    // SAFETY: passed on from the caller.
    unsafe { at.cast::<*mut u8>().read_unaligned() }
}

/// # Safety
/// There is room for a pointer at `at`, aligned or not.
#[inline(always)]
pub(crate) unsafe fn set_pointer(at: *mut u8, value: *mut u8) {
    // SAFETY: passed on from the caller.
    unsafe { at.cast::<*mut u8>().write_unaligned(value) }
}

/// # Safety
/// `len` bytes at `at` can be read for `'a`. `at` may be null if there are none.
#[inline(always)]
pub(crate) unsafe fn bytes_at<'a>(at: *const u8, len: usize) -> &'a [u8] {
    // SAFETY: passed on from the caller.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(at, len) } }
}

/// # Safety
/// As for [`bytes_at`].
pub(crate) unsafe fn is_zero(at: *const u8, len: usize) -> bool {
    // SAFETY: passed on from the caller.
    unsafe { bytes_at(at, len) }.iter().all(|&byte| byte == 0)
}

/// Copies many bytes, and continues a checksum over each piece while the cache has it.
///
/// # Safety
/// There is room for them at `to`, apart from where they lie.
pub(crate) unsafe fn copy_with_checksum(bytes: &[u8], to: *mut u8, mut sum: u32) -> u32 {
    for (offset, piece) in (0..).step_by(PIECE_LEN).zip(bytes.chunks(PIECE_LEN)) {
        // SAFETY: the piece's room is part of the whole.
        unsafe {
            if bytes.len() < BULK_LEN {
                copy(piece.as_ptr(), to.add(offset), piece.len());
            } else {
                copy_past_cache(piece, to.add(offset));
            }
        }
        sum = checksum(sum, piece);
    }
    sum
}

/// What `memcpy` does for bulk data, but not for a piece of it: it writes whole lines without
/// reading them first.
#[cfg(target_arch = "x86_64")]
unsafe fn copy_past_cache(bytes: &[u8], to: *mut u8) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
    let (head, rest) = bytes.split_at(to.align_offset(16).min(bytes.len()));
    let (blocks, tail) = rest.as_chunks::<16>();
    // SAFETY: the caller vouches for the room, in which the blocks are aligned. The fence orders
    // their stores before anything that reads them.
    unsafe {
        copy(head.as_ptr(), to, head.len());
        for (index, block) in blocks.iter().enumerate() {
            let to = to.add(head.len() + 16 * index);
            _mm_stream_si128(to.cast(), _mm_loadu_si128(block.as_ptr().cast()));
        }
        copy(tail.as_ptr(), to.add(bytes.len() - tail.len()), tail.len());
        _mm_sfence();
    }
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn copy_past_cache(bytes: &[u8], to: *mut u8) {
    // SAFETY: passed on from the caller.
    unsafe { copy(bytes.as_ptr(), to, bytes.len()) }
}

/// # Safety
/// `len` bytes at `at` can be written.
#[inline(always)]
pub(crate) unsafe fn zero(at: *mut u8, len: usize) {
    // SAFETY: passed on from the caller.
    unsafe { if len <= 64 { copy([0; 64].as_ptr(), at, len) } else { at.write_bytes(0, len) } }
}

/// A growing array of bytes that is filled in place.
///
/// # Safety
/// A [`Window`] can be written up to its capacity, until the next call.
pub unsafe trait Memory {
    /// Its bytes, and room for at least `more`. It moves only if it lacks that, and then keeps them.
    fn window(&mut self, more: usize) -> std::io::Result<Window>;

    /// Ends the use of a window.
    ///
    /// # Safety
    /// Its first `len` bytes have been written.
    unsafe fn set_len(&mut self, len: usize);

    /// How many more bytes it can take without moving.
    fn spare(&mut self) -> usize;
}

pub struct Window {
    pub data: *mut u8,
    pub len: usize,
    pub capacity: usize,
}

// SAFETY: a vector's capacity is its own.
unsafe impl Memory for Vec<u8> {
    #[inline]
    fn window(&mut self, more: usize) -> std::io::Result<Window> {
        self.try_reserve(more)?;
        Ok(Window { data: self.as_mut_ptr(), len: self.len(), capacity: self.capacity() })
    }

    #[inline]
    unsafe fn set_len(&mut self, len: usize) {
        // SAFETY: passed on from the caller.
        unsafe { Vec::set_len(self, len) }
    }

    fn spare(&mut self) -> usize {
        self.capacity() - self.len()
    }
}

/// Zeroed room for one value. Dropping it destroys nothing.
pub(crate) struct Room(*mut u8, Layout);

impl Room {
    pub fn new(ty: Type) -> Result<Room> {
        let none = || error!(OutOfMemory, "no memory for a `{ty}`");
        let layout = Layout::from_size_align(ty.size().max(1), ty.align()).map_err(|_| none())?;
        // SAFETY: the size is not zero.
        let memory = unsafe { alloc::alloc_zeroed(layout) };
        if memory.is_null() { Err(none()) } else { Ok(Room(memory, layout)) }
    }

    pub fn address(&self) -> *mut u8 {
        self.0
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        // SAFETY: allocated in `new`, with this layout.
        unsafe { alloc::dealloc(self.0, self.1) }
    }
}

/// A value that is destroyed with this.
pub(crate) struct Temporary(Room, Type);

impl Temporary {
    /// # Safety
    /// If `construct` succeeds, it has made a `ty` at the address that it was given.
    pub unsafe fn new(ty: Type, construct: impl FnOnce(*mut u8) -> Result<()>) -> Result<Self> {
        let room = Room::new(ty)?;
        construct(room.address())?;
        Ok(Temporary(room, ty))
    }

    /// What the default constructor makes of zeroed room.
    pub fn by_default(ty: Type) -> Result<Temporary> {
        // SAFETY: the room is a fresh one for this type.
        unsafe { Temporary::new(ty, |place| ty.default_construct(place)) }
    }

    pub fn address(&self) -> *mut u8 {
        self.0.address()
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        // SAFETY: the value was constructed in `new`. A destructor's failure has nowhere to go.
        let _ = unsafe { self.1.destroy(self.address()) };
    }
}
