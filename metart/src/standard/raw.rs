//! What all the adapters share: access to an object's members, and the memory that it owns.

use crate::abi::Descriptor;
use crate::error::error;
use crate::memory::{WORD, count_in, no_memory};
use crate::model::{Extent, Operators, Slice, Upkeep};
use crate::{Error, Live, Result, Type};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::LazyLock;

/// In `_GLIBCXX_DEBUG`'s list of iterators, the offset of the number that a valid iterator shares.
pub(super) const DEBUG_VERSION: usize = 2 * WORD;

/// A live object has an aligned word at `offset` from `base`.
#[inline(always)]
pub(super) unsafe fn word(base: *const u8, offset: usize) -> usize {
    // SAFETY: the word is aligned, and lies in a live object.
    unsafe { base.add(offset).cast::<usize>().read() }
}

/// Like [`word`], for a pointer.
#[inline(always)]
pub(super) unsafe fn pointer(base: *const u8, offset: usize) -> *mut u8 {
    // SAFETY: the pointer is aligned, and lies in a live object.
    unsafe { base.add(offset).cast::<*mut u8>().read() }
}

/// An object that may be written has an aligned `T` at `offset` from `base`.
#[inline(always)]
pub(super) unsafe fn put<T>(base: *mut u8, offset: usize, value: T) {
    // SAFETY: the `T` is aligned, and lies in writable memory.
    unsafe { base.add(offset).cast::<T>().write(value) }
}

/// The members of one live object, by their offsets.
#[derive(Clone, Copy)]
pub(super) struct Members(*mut u8);

impl Members {
    /// # Safety
    /// `object` stays live while this is used, and is writable if anything is set. Each offset that
    /// is used is that of a member of the type that is read or set there.
    #[inline(always)]
    pub unsafe fn new(object: *const u8) -> Members {
        Members(object.cast_mut())
    }

    #[inline(always)]
    pub fn address(self, offset: usize) -> *mut u8 {
        self.0.wrapping_add(offset)
    }

    #[inline(always)]
    pub fn get<T: Copy>(self, offset: usize) -> T {
        // SAFETY: by the contract of `new`, the live object has a `T` there.
        unsafe { self.address(offset).cast::<T>().read() }
    }

    #[inline(always)]
    pub fn set<T>(self, offset: usize, value: T) {
        // SAFETY: by the contract of `new`, the writable object has a `T` there.
        unsafe { put(self.0, offset, value) }
    }

    #[inline(always)]
    pub fn word(self, offset: usize) -> usize {
        self.get(offset)
    }

    #[inline(always)]
    pub fn pointer(self, offset: usize) -> *mut u8 {
        self.get(offset)
    }

    /// Changes a count.
    #[inline(always)]
    pub fn add(self, offset: usize, change: isize) {
        self.set(offset, self.word(offset).wrapping_add_signed(change));
    }

    /// The address and the number of the elements.
    #[inline(always)]
    pub fn slice(self, slice: Slice, stride: usize) -> (*mut u8, usize) {
        let len = match slice.extent {
            Extent::End(end) => count_in(self.word(end) - self.word(slice.data), stride),
            Extent::Count(count) => self.word(count),
            Extent::Fixed(len) => len,
        };
        (self.pointer(slice.data), len)
    }

    #[inline(always)]
    pub fn set_slice(self, slice: Slice, stride: usize, data: *mut u8, len: usize) {
        self.set(slice.data, data);
        match slice.extent {
            Extent::End(end) => self.set(end, data.wrapping_add(len * stride)),
            Extent::Count(count) => self.set(count, len),
            Extent::Fixed(_) => {}
        }
    }
}

#[cold]
pub(super) fn out_of_range(ty: Type, index: usize, len: usize) -> Error {
    error!(Index, "index {index} is out of range for a `{ty}` of {len} elements")
}

/// Under `_GLIBCXX_DEBUG` even a null `end()` belongs to one container, that of this `list` of
/// iterators. An odd address within the list stands for it, since nothing else lies there.
pub(super) fn debug_end(list: *mut u8) -> *mut u8 {
    if list.is_null() { list } else { list.wrapping_add(1) }
}

/// Allocates items of one size, as a container would.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pool {
    heap: &'static Descriptor,
    /// The container's own allocator, and the container.
    custom: Option<(&'static Operators<Live>, *mut u8)>,
    pub size: usize,
    align: usize,
}

impl Pool {
    /// It uses the module's global `operator new`.
    #[inline(always)]
    pub fn global(heap: &'static Descriptor, size: usize, align: usize) -> Pool {
        Pool { heap, custom: None, size, align }
    }

    /// It uses the allocator of `container` instead, if that has its own.
    #[inline(always)]
    pub fn or_custom(self, custom: Option<&'static Operators<Live>>, container: Members) -> Pool {
        Pool { custom: custom.map(|it| (it, container.0)), ..self }
    }

    /// Uninitialised memory for `count` items, which is null if there are none.
    #[inline(always)]
    pub fn allocate(self, mut count: usize) -> Result<*mut u8> {
        let bytes = count.saturating_mul(self.size);
        // SAFETY: the global allocator takes any size, and a custom one gets its own live container.
        let memory: *mut u8 = unsafe {
            match self.custom {
                _ if count == 0 => return Ok(null_mut()),
                _ if bytes > isize::MAX as usize => null_mut(),
                None => (self.heap.allocate)(bytes, self.align, false).cast(),
                Some((own, this)) => own.allocate.get(this, &[(&raw mut count).cast()])?,
            }
        };
        if memory.is_null() { Err(no_memory(count, self.size)) } else { Ok(memory) }
    }

    /// `memory` is null, or this pool gave it for `count` items, and it is not used again.
    #[inline]
    pub unsafe fn free(self, mut memory: *mut u8, mut count: usize) {
        // SAFETY: the memory goes back to the allocator that gave it, which may not throw.
        unsafe {
            match self.custom {
                _ if memory.is_null() => {}
                None => (self.heap.deallocate)(memory.cast(), self.align, false),
                Some((own, this)) => {
                    let argv = [(&raw mut memory).cast(), (&raw mut count).cast()];
                    let _ = own.deallocate.call(this, &argv, null_mut());
                }
            }
        }
    }
}

/// Begins a container at `place`. Returns true if its constructor ran, and has made it valid.
/// Otherwise its pointers and counts are zero.
#[inline]
pub(super) unsafe fn begin_container(
    upkeep: &Upkeep<Live>,
    ty: Type,
    place: *mut u8,
) -> Result<bool> {
    // SAFETY: `place` is memory for a `ty`, and the debug members lie inside it.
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

/// Under AddressSanitizer libc++ marks a container's spare capacity as out of bounds. This lifts the
/// mark from memory that is about to be used.
#[inline]
pub(super) fn unpoison(memory: *mut u8, len: usize) {
    type Unpoison = extern "C" fn(*const c_void, usize);
    // SAFETY: the sanitizer's function has this signature, and changes only its own records.
    static UNPOISON: LazyLock<Option<Unpoison>> =
        LazyLock::new(|| unsafe { crate::heap::symbol(c"__asan_unpoison_memory_region") });
    UNPOISON.inspect(|unpoison| unpoison(memory.cast(), len));
}
