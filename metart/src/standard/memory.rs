//! The words of a standard object, and the memory that it owns.

use crate::abi::Descriptor;
use crate::error::error;
use crate::model::{Extent, Operators, Slice, Upkeep};
use crate::{Error, Live, Result, Type};
use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::OnceLock;

pub(super) const WORD: usize = size_of::<usize>();

/// In `_GLIBCXX_DEBUG`'s list of iterators, the number that a valid iterator shares.
pub(super) const DEBUG_VERSION: usize = 2 * WORD;

#[inline(always)]
pub(super) unsafe fn word(base: *const u8, offset: usize) -> usize {
    // SAFETY: the caller names a word of a live object.
    unsafe { base.add(offset).cast::<usize>().read() }
}

#[inline(always)]
pub(super) unsafe fn pointer(base: *const u8, offset: usize) -> *mut u8 {
    // SAFETY: the caller names a pointer of a live object.
    unsafe { base.add(offset).cast::<*mut u8>().read() }
}

#[inline(always)]
pub(super) unsafe fn put<T>(base: *mut u8, offset: usize, value: T) {
    // SAFETY: the caller names a member of type `T`.
    unsafe { base.add(offset).cast::<T>().write(value) }
}

/// Asks for the cache line at `address`, which need not be valid.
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
/// Both ranges are valid, and they are apart.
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

/// The address and the number of the elements.
#[inline]
pub(super) unsafe fn read_slice(
    slice: Slice,
    object: *const u8,
    stride: usize,
) -> (*mut u8, usize) {
    // SAFETY: the offsets are those of the object's members.
    unsafe {
        let data = pointer(object, slice.data);
        let len = match slice.extent {
            Extent::Count(count) => word(object, count),
            Extent::End(end) => (word(object, end) - data.addr()) / stride,
            Extent::Fixed(len) => len,
        };
        (data, len)
    }
}

#[inline]
pub(super) unsafe fn write_slice(
    slice: Slice,
    object: *mut u8,
    stride: usize,
    data: *mut u8,
    len: usize,
) {
    // SAFETY: the offsets are those of the object's members.
    unsafe {
        put(object, slice.data, data);
        match slice.extent {
            Extent::Count(count) => put(object, count, len),
            Extent::End(end) => put(object, end, data.wrapping_add(len * stride)),
            Extent::Fixed(_) => {}
        }
    }
}

#[cold]
pub(super) fn no_memory(count: usize, size: usize) -> Error {
    error!(OutOfMemory, "no memory for {count} items of {size} bytes")
}

/// Where a container gets items of one size.
#[derive(Clone, Copy)]
pub(super) struct Pool {
    pub heap: &'static Descriptor,
    pub custom: Option<&'static Operators<Live>>,
    pub size: usize,
    pub align: usize,
}

impl Pool {
    /// Raw room for `count` items, which is null if there are none.
    #[inline(always)]
    pub unsafe fn allocate(self, container: *mut u8, mut count: usize) -> Result<*mut u8> {
        let bytes = count.saturating_mul(self.size);
        // SAFETY: the global allocator takes any size, and a custom one is the container's own.
        let memory: *mut u8 = unsafe {
            match self.custom {
                _ if count == 0 => return Ok(null_mut()),
                _ if bytes > isize::MAX as usize => null_mut(),
                None => (self.heap.allocate)(bytes, self.align, false).cast(),
                Some(custom) => custom.allocate.get(container, &[(&raw mut count).cast()])?,
            }
        };
        if memory.is_null() { Err(no_memory(count, self.size)) } else { Ok(memory) }
    }

    pub unsafe fn free(self, container: *mut u8, mut memory: *mut u8, mut count: usize) {
        match self.custom {
            _ if memory.is_null() => {}
            // SAFETY: the memory goes back to the allocator that gave it.
            None => unsafe { (self.heap.deallocate)(memory.cast(), self.align, false) },
            Some(custom) => {
                let argv = [(&raw mut memory).cast(), (&raw mut count).cast()];
                // SAFETY: as above. An allocator's `deallocate` may not throw.
                let _ = unsafe { custom.deallocate.call(container, &argv, null_mut()) };
            }
        }
    }
}

/// Begins a container at `place`. Returns true if its constructor ran, and has made it whole.
/// Otherwise its pointers and counts are zero.
#[inline]
pub(super) unsafe fn begin_container(
    upkeep: &Upkeep<Live>,
    ty: Type,
    place: *mut u8,
) -> Result<bool> {
    // SAFETY: `place` is room for a `ty`, and the debug members lie inside it.
    unsafe {
        if upkeep.has_stateful_allocator() {
            return ty.default_construct(place).map(|()| true);
        }
        place.write_bytes(0, ty.size());
        if let Some(debug) = upkeep.debug {
            put(place, debug + DEBUG_VERSION, 1u32);
        }
    }
    Ok(false)
}

/// Under AddressSanitizer libc++ marks a container's spare room as out of bounds. This lifts the mark
/// from room that is about to be used.
#[inline]
pub(super) fn unpoison(memory: *mut u8, len: usize) {
    type Unpoison = unsafe extern "C" fn(*const c_void, usize);
    static UNPOISON: OnceLock<Option<Unpoison>> = OnceLock::new();
    // SAFETY: the sanitizer's function has this signature, and a null address becomes `None`.
    let found = UNPOISON.get_or_init(|| unsafe {
        let name = c"__asan_unpoison_memory_region";
        std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()))
    });
    if let Some(unpoison) = found {
        // SAFETY: it changes only the sanitizer's own records.
        unsafe { unpoison(memory.cast(), len) }
    }
}

/// Raw room for a temporary.
pub struct Scratch(pub(super) *mut u8, Layout);

impl Scratch {
    pub(super) fn new(size: usize, align: usize) -> Result<Scratch> {
        let layout = Layout::from_size_align(size.max(1), align).map_err(|_| no_memory(1, size))?;
        // SAFETY: the size is not zero.
        let memory = unsafe { alloc::alloc(layout) };
        if memory.is_null() { Err(no_memory(1, size)) } else { Ok(Scratch(memory, layout)) }
    }

    pub(super) fn of(ty: Type) -> Result<Scratch> {
        Scratch::new(ty.size(), ty.align())
    }

    pub fn zeroed(ty: Type) -> Result<Scratch> {
        // SAFETY: it has room for that many bytes.
        Scratch::of(ty).inspect(|room| unsafe { room.0.write_bytes(0, ty.size()) })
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
