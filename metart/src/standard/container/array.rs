//! `vector` and `valarray`: one block of elements.

use super::{Container, RawContainer};
use crate::memory::WORD;
use crate::model::{Slice, StorageKind};
use crate::standard::Adapter;
use crate::standard::raw::{Pool, pointer, put, unpoison, word};
use crate::{Result, Type};
use std::ptr::null_mut;

const END: usize = WORD;
const CAPACITY: usize = 2 * WORD;

/// The fast path for [the usual vector](crate::model::Storage::is_vector). Zeroed memory is an empty one.
#[derive(Clone, Copy, Debug)]
pub struct Vector(Pool);

// SAFETY: its pool is the global one, which holds the address of no container.
unsafe impl Send for Vector {}
// SAFETY: likewise.
unsafe impl Sync for Vector {}

impl Vector {
    /// The address of the elements, which may be null if there are none, and their size in bytes.
    #[inline(always)]
    pub unsafe fn bytes(object: *const u8) -> (*mut u8, usize) {
        // SAFETY: both are among its three pointers.
        unsafe { (pointer(object, 0), word(object, END).wrapping_sub(word(object, 0))) }
    }

    /// Its capacity in bytes.
    #[inline(always)]
    pub unsafe fn capacity_bytes(object: *const u8) -> usize {
        // SAFETY: both are among its three pointers.
        unsafe { word(object, CAPACITY).wrapping_sub(word(object, 0)) }
    }

    /// Constructs one with `len` uninitialised elements, and returns their address.
    #[inline(always)]
    pub unsafe fn construct(&self, place: *mut u8, len: usize, capacity: usize) -> Result<*mut u8> {
        let data = self.0.allocate(capacity)?;
        // SAFETY: the vector is these three pointers.
        unsafe { put(place, 0, [0, len, capacity].map(|it| data.wrapping_add(it * self.0.size))) };
        Ok(data)
    }

    /// Destroys one whose elements need no destructor.
    #[inline(always)]
    pub unsafe fn release(&self, object: *mut u8) {
        // SAFETY: its memory is from this pool. The global allocator is told no size.
        unsafe { self.0.free(pointer(object, 0), 0) }
    }
}

impl Type {
    /// Its adapter, if it is a [`Vector`].
    pub fn as_vector(self) -> Option<&'static Container> {
        let Adapter::Container(container) = self.kept_adapter()? else { return None };
        container.storage.is_vector().then_some(container)
    }
}

impl Container {
    /// `None` for any other container, and for a vector in debug mode or with its own allocator.
    pub fn vector(&self) -> Option<Vector> {
        let pool = Pool::global(self.heap, self.stride, self.storage.item_align);
        self.storage.is_vector().then_some(Vector(pool))
    }
}

impl RawContainer<'_> {
    /// The fast path of `push_back`, for a [`Vector`] with capacity to spare. Otherwise it is `None`.
    /// `construct` makes an element at the address that it gets, or fails and leaves nothing there.
    #[inline(always)]
    pub unsafe fn try_push(
        &mut self,
        construct: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Option<Result<()>> {
        let members = self.members;
        (self.is_vector && members.word(END) != members.word(CAPACITY)).then(|| {
            unpoison(members.pointer(0), members.word(CAPACITY) - members.word(0));
            construct(members.pointer(END)).map(|()| members.add(END, self.stride as isize))
        })
    }

    /// The fast path of `pop_back`, for a [`Vector`] that is not empty. Otherwise it is false.
    #[inline(always)]
    pub fn try_pop(&mut self) -> bool {
        let can_pop = self.is_vector && self.members.word(END) != self.members.word(0);
        if can_pop {
            self.members.add(END, -(self.stride as isize));
            // SAFETY: the last element is live, and no longer counts as one.
            unsafe { self.destroy_each(std::iter::once(self.members.pointer(END))) };
        }
        can_pop
    }

    /// A vector's `capacity()`. `None` for any other container.
    pub fn capacity(&self) -> Option<usize> {
        let StorageKind::Array { slice, capacity } = self.storage.shape else { return None };
        Some(self.members.word(capacity?).wrapping_sub(self.members.word(slice.data)) / self.stride)
    }

    /// Adds uninitialised elements at the end, or drops destroyed ones there.
    pub(super) fn array_set_len(
        &self,
        slice: Slice,
        capacity: Option<usize>,
        len: usize,
    ) -> Result<()> {
        let (mut data, old_len) = self.members.slice(slice, self.stride);
        let allocated = self.capacity().unwrap_or(old_len);
        // A valarray frees as many elements as it holds, so it can have no spare capacity.
        if len > allocated || (capacity.is_none() && len != allocated) {
            let larger = if capacity.is_some() { len.max(old_len * 2) } else { len };
            let fresh = self.items().allocate(larger)?;
            // SAFETY: the live elements fit in both blocks. The one that ends up empty is freed.
            unsafe {
                self.relocate(fresh, data, old_len.min(len))
                    .inspect_err(|_| self.items().free(fresh, larger))?;
                self.items().free(data, allocated);
            }
            data = fresh;
            capacity.inspect(|&at| self.members.set(at, data.wrapping_add(larger * self.stride)));
        } else if len > old_len {
            unpoison(data, allocated * self.stride);
        }
        self.members.set_slice(slice, self.stride, data, len);
        Ok(())
    }

    /// Moves `len` live elements into uninitialised memory, and destroys the originals.
    unsafe fn relocate(&self, to: *mut u8, from: *mut u8, len: usize) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        self.element.check_movable()?;
        let nth = |base: *mut u8, index: usize| base.wrapping_add(index * self.stride);
        // SAFETY: each index is below `len`, and each element is destroyed once.
        unsafe {
            if self.has_trivial_elements {
                to.copy_from_nonoverlapping(from, len * self.stride);
                return Ok(());
            }
            for index in 0..len {
                let moved = self.element.move_construct(nth(to, index), nth(from, index));
                moved.inspect_err(|_| self.destroy_each((0..index).map(|made| nth(to, made))))?;
            }
            self.destroy_each((0..len).map(|index| nth(from, index)));
        }
        Ok(())
    }

    pub(super) fn array_release(&self, slice: Slice, capacity: Option<usize>) {
        let (data, len) = self.members.slice(slice, self.stride);
        // SAFETY: the block goes back with the size that it came with, and is then forgotten.
        unsafe { self.items().free(data, self.capacity().unwrap_or(len)) };
        self.members.set_slice(slice, self.stride, null_mut(), 0);
        capacity.inspect(|&at| self.members.set(at, 0usize));
    }
}
