//! `vector` and `valarray`.

use super::Container;
use super::edit::check_movable;
use crate::Result;
use crate::abi::Descriptor;
use crate::model::{Extent, Shape, Slice};
use crate::standard::memory::{Pool, WORD, pointer, put, read_slice, unpoison, word, write_slice};
use std::ptr::null_mut;

const PLAIN: Shape =
    Shape::Array { slice: Slice { data: 0, extent: Extent::End(WORD) }, capacity: Some(2 * WORD) };

/// The short way into a vector that is three pointers and uses the global allocator. Zeroed room is
/// an empty one.
#[derive(Clone, Copy, Debug)]
pub struct Vector {
    heap: &'static Descriptor,
    stride: usize,
    align: usize,
}

impl Vector {
    /// The address of the elements, which may be null if there are none, and their size in bytes.
    #[inline(always)]
    pub unsafe fn bytes(object: *const u8) -> (*mut u8, usize) {
        // SAFETY: it begins with the pointers to its first element and past its last.
        unsafe { (pointer(object, 0), word(object, WORD).wrapping_sub(word(object, 0))) }
    }

    /// Its size in bytes when it is full.
    #[inline(always)]
    pub unsafe fn capacity_bytes(object: *const u8) -> usize {
        // SAFETY: its third pointer is to the end of its memory.
        unsafe { word(object, 2 * WORD).wrapping_sub(word(object, 0)) }
    }

    /// Constructs one with `len` raw elements and room for `capacity`, and returns their address.
    #[inline(always)]
    pub unsafe fn construct(&self, place: *mut u8, len: usize, capacity: usize) -> Result<*mut u8> {
        let pool = Pool { heap: self.heap, custom: None, size: self.stride, align: self.align };
        // SAFETY: the global allocator needs no container, and the vector is these three words.
        unsafe {
            let data = pool.allocate(null_mut(), capacity)?;
            put(place, 0, [0, len, capacity].map(|count| data.wrapping_add(count * self.stride)));
            Ok(data)
        }
    }
}

impl Container {
    /// `None` for any other container, and for a vector in debug mode or with its own allocator.
    pub fn vector(&self) -> Option<Vector> {
        let (heap, stride, align) = (self.heap, self.stride, self.storage.item_align);
        (self.storage.shape == PLAIN && self.storage.upkeep.allocator.is_none()).then_some(Vector {
            heap,
            stride,
            align,
        })
    }

    /// How many elements a vector has room for. `None` for any other container.
    pub unsafe fn capacity(&self, object: *mut u8) -> Option<usize> {
        let Shape::Array { slice, capacity: capacity @ Some(_) } = self.storage.shape else {
            return None;
        };
        // SAFETY: the offsets are those of the object's members.
        Some(unsafe { self.array_room(slice, capacity, object) })
    }

    /// How many elements its memory has room for.
    unsafe fn array_room(&self, slice: Slice, capacity: Option<usize>, object: *mut u8) -> usize {
        // SAFETY: the offsets are those of the object's members.
        unsafe {
            let (data, len) = read_slice(slice, object, self.stride);
            capacity.map_or(len, |capacity| {
                word(object, capacity).wrapping_sub(data.addr()) / self.stride
            })
        }
    }

    /// Adds raw elements at the end, or drops raw ones there.
    pub(super) unsafe fn array_set_len(
        &self,
        slice: Slice,
        capacity: Option<usize>,
        object: *mut u8,
        len: usize,
    ) -> Result<()> {
        // SAFETY: the offsets are those of the object's members. The elements move to memory that has
        // room for them before the old memory is freed.
        unsafe {
            let (mut data, old_len) = read_slice(slice, object, self.stride);
            let room = self.array_room(slice, capacity, object);
            // A valarray frees as many elements as it holds, so it can have no spare room.
            if len > room || (capacity.is_none() && len != room) {
                let larger = if capacity.is_some() { len.max(old_len * 2) } else { len };
                let fresh = self.items().allocate(object, larger)?;
                if let Err(error) = self.relocate(fresh, data, old_len.min(len)) {
                    self.items().free(object, fresh, larger);
                    return Err(error);
                }
                self.items().free(object, data, room);
                data = fresh;
                if let Some(capacity) = capacity {
                    put(object, capacity, data.add(larger * self.stride));
                }
            } else if len > old_len {
                unpoison(data, room * self.stride);
            }
            write_slice(slice, object, self.stride, data, len);
        }
        Ok(())
    }

    /// Moves `len` elements into raw room, and leaves theirs raw.
    unsafe fn relocate(&self, to: *mut u8, from: *mut u8, len: usize) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        check_movable(self.element)?;
        let nth = |base: *mut u8, index: usize| base.wrapping_add(index * self.stride);
        // SAFETY: both have room for `len` elements, and each element is destroyed once.
        unsafe {
            if self.element.is_trivial() {
                to.copy_from_nonoverlapping(from, len * self.stride);
                return Ok(());
            }
            for index in 0..len {
                if let Err(error) = self.element.move_construct(nth(to, index), nth(from, index)) {
                    self.destroy_each((0..index).map(|made| nth(to, made)));
                    return Err(error);
                }
            }
            self.destroy_each((0..len).map(|index| nth(from, index)));
        }
        Ok(())
    }

    pub(super) unsafe fn array_release(
        &self,
        slice: Slice,
        capacity: Option<usize>,
        object: *mut u8,
    ) {
        // SAFETY: the memory goes back with the size that it came with, and is then forgotten.
        unsafe {
            let room = self.array_room(slice, capacity, object);
            self.items().free(object, pointer(object, slice.data), room);
            write_slice(slice, object, self.stride, null_mut(), 0);
            if let Some(capacity) = capacity {
                put(object, capacity, 0usize);
            }
        }
    }
}
