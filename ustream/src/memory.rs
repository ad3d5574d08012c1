//! Small operations on raw memory, and the trait for memory that a stream is written into.

use crate::format::frame::checksum;
use metart::layout::Pointee;
pub(crate) use metart::memory::{copy, prefetch};

pub(crate) const WORD: usize = size_of::<usize>();
pub(crate) const CACHE_LINE: usize = 64;
/// This many bytes stay in the cache between their copy and their checksum.
pub(crate) const CHUNK_LEN: usize = 1 << 16;
/// A copy of this many bytes bypasses the cache, from which it would only evict everything else.
pub(crate) const BULK_LEN: usize = 4 << 20;
const BULK_CHUNK_LEN: usize = 8 << 10;

/// # Safety
/// A word at `at` can be read. It need not be aligned.
#[inline(always)]
pub(crate) unsafe fn pointer_at(at: *const u8) -> *mut u8 {
    // SAFETY: the word can be read, and any bits are a valid raw pointer.
    unsafe { at.cast::<*mut u8>().read_unaligned() }
}

/// # Safety
/// A word at `at` can be written. It need not be aligned.
#[inline(always)]
pub(crate) unsafe fn set_pointer(at: *mut u8, value: *mut u8) {
    // SAFETY: the word can be written.
    unsafe { at.cast::<*mut u8>().write_unaligned(value) }
}

/// # Safety
/// `len` bytes at `at` can be read for `'a`. `at` may be null if there are none.
#[inline(always)]
pub(crate) unsafe fn bytes_at<'a>(at: *const u8, len: usize) -> &'a [u8] {
    // SAFETY: the bytes can be read, and a pointer that may be null is not used.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(at, len) } }
}

/// # Safety
/// `len` bytes at `at` can be read.
pub(crate) unsafe fn is_zero(at: *const u8, len: usize) -> bool {
    // SAFETY: the bytes can be read during this call, and the slice does not outlive it.
    unsafe { bytes_at(at, len) }.iter().all(|&byte| byte == 0)
}

/// Copies many bytes, and continues a checksum over each chunk while the cache has it.
///
/// # Safety
/// That many bytes at `to` can be written, and do not overlap `bytes`.
pub(crate) unsafe fn copy_with_checksum(bytes: &[u8], to: *mut u8, mut sum: u32) -> u32 {
    let (head, rest) = bytes.split_at(to.align_offset(CACHE_LINE).min(bytes.len()));
    let mut done = 0;
    for chunk in std::iter::once(head).chain(rest.chunks(BULK_CHUNK_LEN)) {
        // SAFETY: the chunk's destination is part of `to`'s. After `head`, each begins a cache line.
        unsafe {
            match chunk.try_into() {
                Ok(chunk) if bytes.len() >= BULK_LEN => copy_past_cache(chunk, to.add(done)),
                _ => copy(chunk.as_ptr(), to.add(done), chunk.len()),
            }
        }
        (sum, done) = (checksum(sum, chunk), done + chunk.len());
    }
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this fence, which must follow non-temporal stores.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
    sum
}

/// Copies with non-temporal stores, which `memcpy` uses only for much more than a chunk. It prefetches
/// the next chunk, which arrives during this one's checksum.
///
/// # Safety
/// A chunk at `to` can be written, and begins a cache line.
unsafe fn copy_past_cache(chunk: &[u8; BULK_CHUNK_LEN], to: *mut u8) {
    for (at, line) in (0..).step_by(CACHE_LINE).zip(chunk.as_chunks::<CACHE_LINE>().0) {
        prefetch(line.as_ptr().wrapping_add(BULK_CHUNK_LEN));
        // SAFETY: the line lies within both chunks, and its destination is aligned.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            for part in (0..CACHE_LINE).step_by(16) {
                use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
                let value = _mm_loadu_si128(line.as_ptr().add(part).cast());
                _mm_stream_si128(to.add(at + part).cast(), value);
            }
            #[cfg(not(target_arch = "x86_64"))]
            copy(line.as_ptr(), to.add(at), CACHE_LINE);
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

/// A `&'static Pointee` and 16 bits in one word, since an address in a process takes only 48.
#[derive(Clone, Copy)]
pub(crate) struct TaggedPointee(usize);

impl TaggedPointee {
    #[inline(always)]
    pub fn new(pointee: &'static Pointee, tag: u16) -> Self {
        let address = std::ptr::from_ref(pointee).expose_provenance();
        assert!(address >> 48 == 0, "Linux gives out wider addresses only on request");
        TaggedPointee(address << 16 | usize::from(tag))
    }

    #[inline(always)]
    pub fn get(self) -> &'static Pointee {
        // SAFETY: it is the address of the reference that `new` was given.
        unsafe { &*std::ptr::with_exposed_provenance(self.0 >> 16) }
    }

    #[inline(always)]
    pub fn tag(self) -> u16 {
        self.0 as u16
    }

    #[inline(always)]
    pub fn set_tag(&mut self, tag: u16) {
        self.0 = self.0 & !0xffff | usize::from(tag);
    }
}

/// A growing array of bytes that is filled in place.
///
/// # Safety
/// A [`Window`] can be written up to its capacity, until the next call.
pub unsafe trait Memory {
    /// Describes its bytes, with spare capacity for at least `more`. They move only if it lacks that.
    /// Returns false if there is no memory for it.
    fn window(&mut self, more: usize, window: &mut Window) -> bool;

    /// Ends the use of a window.
    ///
    /// # Safety
    /// Its first `len` bytes have been written.
    unsafe fn set_len(&mut self, len: usize);

    /// How many bytes it can hold without moving.
    fn capacity(&self) -> usize;

    /// Appends `bytes`, and makes the capacity for `more` after them.
    #[inline(always)]
    fn append(&mut self, bytes: &[u8], more: usize) -> std::io::Result<()> {
        let mut window = Window::EMPTY;
        if !self.window(bytes.len() + more, &mut window) {
            return Err(std::io::ErrorKind::OutOfMemory.into());
        }
        // SAFETY: the window has the capacity for them.
        unsafe {
            copy(bytes.as_ptr(), window.data.add(window.len), bytes.len());
            self.set_len(window.len + bytes.len());
        }
        Ok(())
    }
}

/// The bytes of a [`Memory`], and the spare capacity after them.
#[repr(C)]
pub struct Window {
    pub data: *mut u8,
    pub len: usize,
    pub capacity: usize,
}

impl Window {
    pub(crate) const EMPTY: Window = Window { data: std::ptr::null_mut(), len: 0, capacity: 0 };
}

// SAFETY: a vector's spare capacity can be written until the vector is next used.
unsafe impl Memory for Vec<u8> {
    #[inline]
    fn window(&mut self, more: usize, window: &mut Window) -> bool {
        let has_room = self.try_reserve(more).is_ok();
        *window = Window { data: self.as_mut_ptr(), len: self.len(), capacity: self.capacity() };
        has_room
    }

    #[inline]
    unsafe fn set_len(&mut self, len: usize) {
        // SAFETY: the first `len` bytes have been written through the last window, within the capacity.
        unsafe { Vec::set_len(self, len) }
    }

    fn capacity(&self) -> usize {
        Vec::capacity(self)
    }
}
