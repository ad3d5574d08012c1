//! Small operations on raw memory.

use crate::format::frame::checksum;
pub(crate) use metart::memory::{Scratch, copy, prefetch};
use std::marker::PhantomData;

pub(crate) const WORD: usize = size_of::<usize>();
/// So many bytes stay in the cache between their copy and their checksum.
pub(crate) const CHUNK_LEN: usize = 1 << 16;
/// So many would only push everything else out of the cache.
pub(crate) const BULK_LEN: usize = 4 << 20;
const BULK_CHUNK_LEN: usize = 8 << 10;
/// Of the cache.
pub(crate) const LINE: usize = 64;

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
    let (head, rest) = bytes.split_at(to.align_offset(LINE).min(bytes.len()));
    let mut done = 0;
    for piece in std::iter::once(head).chain(rest.chunks(BULK_CHUNK_LEN)) {
        // SAFETY: the piece's room is part of the whole, and begins with a line if it is a full one.
        unsafe {
            match piece.try_into() {
                Ok(piece) if bytes.len() >= BULK_LEN => copy_past_cache(piece, to.add(done)),
                _ => copy(piece.as_ptr(), to.add(done), piece.len()),
            }
        }
        (sum, done) = (checksum(sum, piece), done + piece.len());
    }
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such processor has the fence, which must follow stores past the cache.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
    sum
}

/// What `memcpy` does for bulk data, but not for a piece of it: it writes whole lines without
/// reading them first. It asks for the next piece, which arrives during this one's checksum.
///
/// # Safety
/// There is room for the piece at `to`, which begins a line.
unsafe fn copy_past_cache(piece: &[u8; BULK_CHUNK_LEN], to: *mut u8) {
    for (at, line) in (0..).step_by(LINE).zip(piece.as_chunks::<LINE>().0) {
        prefetch(line.as_ptr().wrapping_add(BULK_CHUNK_LEN));
        // SAFETY: passed on from the caller.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            for part in (0..LINE).step_by(16) {
                use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
                let value = _mm_loadu_si128(line.as_ptr().add(part).cast());
                _mm_stream_si128(to.add(at + part).cast(), value);
            }
            #[cfg(not(target_arch = "x86_64"))]
            copy(line.as_ptr(), to.add(at), LINE);
        }
    }
}

/// # Safety
/// `len` bytes at `at` can be written.
#[inline(always)]
pub(crate) unsafe fn zero(at: *mut u8, len: usize) {
    // SAFETY: each arm stays within `len` bytes. Most objects are spared a call.
    unsafe {
        match len {
            ..=64 => copy([0; 64].as_ptr(), at, len),
            65..=128 => [0, len - 64].into_iter().for_each(|it| at.add(it).write_bytes(0, 64)),
            _ => at.write_bytes(0, len),
        }
    }
}

/// A table that is read at random spends most of its time on looking up small pages.
pub(crate) fn prefer_huge_pages<T>(room: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = room.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let len = size_of_val(room).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: the pages are the caller's, and the advice changes none of their bytes.
    unsafe { libc::madvise(start.wrapping_add(skipped).cast(), len, libc::MADV_HUGEPAGE) };
}

/// A `&'static T` and 16 bits in one word, since an address in a process takes only 48.
pub(crate) struct TaggedRef<T: 'static>(usize, PhantomData<&'static T>);

impl<T> TaggedRef<T> {
    #[inline(always)]
    pub fn new(value: &'static T, tag: u16) -> TaggedRef<T> {
        let address = std::ptr::from_ref(value).expose_provenance();
        assert!(address >> 48 == 0, "Linux gives out wider addresses only on request");
        TaggedRef(address << 16 | usize::from(tag), PhantomData)
    }

    #[inline(always)]
    pub fn get(self) -> &'static T {
        // SAFETY: it is the address of the reference that `new` was given.
        unsafe { &*std::ptr::with_exposed_provenance(self.0 >> 16) }
    }

    #[inline(always)]
    pub fn tag(self) -> u16 {
        self.0 as u16
    }

    #[inline(always)]
    pub fn with_tag(self, tag: u16) -> TaggedRef<T> {
        TaggedRef(self.0 & !0xffff | usize::from(tag), PhantomData)
    }
}

impl<T> Copy for TaggedRef<T> {}

impl<T> Clone for TaggedRef<T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// A growing array of bytes that is filled in place.
///
/// # Safety
/// A [`Window`] can be written up to its capacity, until the next call.
pub unsafe trait Memory {
    /// Describes its bytes, with room for at least `more`. It moves only if it lacks that. Returns
    /// false if there is no memory for it.
    fn window(&mut self, more: usize, window: &mut Window) -> bool;

    /// Ends the use of a window.
    ///
    /// # Safety
    /// Its first `len` bytes have been written.
    unsafe fn set_len(&mut self, len: usize);

    /// How many bytes it can hold without moving.
    fn capacity(&self) -> usize;

    #[inline(always)]
    fn append(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        let mut window = Window { data: std::ptr::null_mut(), len: 0, capacity: 0 };
        if !self.window(bytes.len(), &mut window) {
            return Err(std::io::ErrorKind::OutOfMemory.into());
        }
        // SAFETY: the window has room for them.
        unsafe {
            copy(bytes.as_ptr(), window.data.add(window.len), bytes.len());
            self.set_len(window.len + bytes.len());
        }
        Ok(())
    }
}

#[repr(C)]
pub struct Window {
    pub data: *mut u8,
    pub len: usize,
    pub capacity: usize,
}

// SAFETY: a vector's capacity is its own.
unsafe impl Memory for Vec<u8> {
    #[inline]
    fn window(&mut self, more: usize, window: &mut Window) -> bool {
        let has_room = self.try_reserve(more).is_ok();
        *window = Window { data: self.as_mut_ptr(), len: self.len(), capacity: self.capacity() };
        has_room
    }

    #[inline]
    unsafe fn set_len(&mut self, len: usize) {
        // SAFETY: passed on from the caller.
        unsafe { Vec::set_len(self, len) }
    }

    fn capacity(&self) -> usize {
        Vec::capacity(self)
    }
}
