//! Small operations on raw memory.

use crate::error::error;
pub(crate) use metart::standard::prefetch;
use metart::{Result, Type};
use std::alloc::{self, Layout};

pub(crate) const WORD: usize = size_of::<usize>();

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

/// Copies `len` bytes. A few of them go as two moves that overlap, which spares a call.
///
/// # Safety
/// Both ranges are valid, and they are apart.
#[inline(always)]
pub(crate) unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    #[inline(always)]
    unsafe fn ends<const N: usize>(from: *const u8, to: *mut u8, len: usize) {
        // SAFETY: `len` is at least `N`.
        unsafe {
            to.cast::<[u8; N]>().write(from.cast::<[u8; N]>().read());
            to.add(len - N).cast::<[u8; N]>().write(from.add(len - N).cast::<[u8; N]>().read());
        }
    }
    // SAFETY: each arm stays within `len` bytes.
    unsafe {
        match len {
            4..=7 => ends::<4>(from, to, len),
            8..=16 => ends::<8>(from, to, len),
            17..=32 => ends::<16>(from, to, len),
            33..=64 => ends::<32>(from, to, len),
            _ => to.copy_from_nonoverlapping(from, len),
        }
    }
}

/// # Safety
/// `len` bytes at `at` can be written.
#[inline(always)]
pub(crate) unsafe fn zero(at: *mut u8, len: usize) {
    // SAFETY: passed on from the caller.
    unsafe { if len <= 64 { copy([0; 64].as_ptr(), at, len) } else { at.write_bytes(0, len) } }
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
