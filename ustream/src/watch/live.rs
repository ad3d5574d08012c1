//! Reads the objects that are watched.
//!
//! Invariant: no byte is read before the heap has said that it can be.

use super::plan::{Plan, Slot};
use crate::inspect::Entry;
use crate::memory::{bytes_at, pointer_at};
use crate::shape::{Form, Pointer, Role, Shape};
use metart::heap::Heap;
use metart::managed::Permit;
use metart::{Ref, Result};

pub struct Reader {
    /// It vouches that nothing changes the objects meanwhile.
    permit: Permit,
    heap: Heap,
}

/// What an object holds, as far as that can be told from bytes.
#[derive(Default)]
pub struct Contents {
    /// Its own bytes, and then those of its strings and its vectors of numbers.
    bytes: Vec<u8>,
    /// It has other values too, which may change while these bytes do not.
    pub is_partial: bool,
}

impl Reader {
    pub fn new(permit: Permit) -> Reader {
        Reader { permit, heap: Heap::new() }
    }

    #[inline]
    fn bytes(&mut self, start: *const u8, len: usize) -> Option<&'static [u8]> {
        // SAFETY: they have just been found readable, and are used at once.
        self.heap.can_read(start.addr(), len).then(|| unsafe { bytes_at(start, len) })
    }

    /// Brings `contents` up to date, and returns whether they have changed.
    #[inline]
    pub fn update(
        &mut self,
        plan: &Plan,
        object: *mut u8,
        contents: &mut Contents,
    ) -> Option<bool> {
        let own = self.bytes(object, plan.shape.size)?;
        let mut rest = contents.bytes.strip_prefix(own);
        for &index in &plan.outlying {
            let bytes = self.outlying(&plan.slots[index], object)?.unwrap_or_default();
            rest = rest.and_then(|it| it.strip_prefix(bytes));
        }
        if rest.is_some_and(<[u8]>::is_empty) {
            return Some(false);
        }
        *contents = Contents { bytes: own.to_vec(), is_partial: false };
        for &index in &plan.outlying {
            let bytes = self.outlying(&plan.slots[index], object)?;
            contents.is_partial |= bytes.is_none();
            contents.bytes.extend(bytes.unwrap_or_default());
        }
        Some(true)
    }

    /// The elements of a slot of a readable object, if they are numbers that lie side by side.
    #[inline]
    fn outlying(&mut self, slot: &Slot, object: *mut u8) -> Option<Option<&'static [u8]>> {
        let at = object.wrapping_add(slot.offset);
        let (start, len) = match slot.shape.form() {
            // SAFETY: this reads the string's own words alone.
            Form::Text { text, .. } => unsafe { text.extent(at) },
            Form::Container(it) if it.container.vector().is_some() && it.element.is_plain() => {
                // SAFETY: this reads the vector's own words alone.
                let (start, count) = unsafe { it.container.contiguous(at) }?;
                (start.cast_const(), count.checked_mul(it.element.size)?)
            }
            _ => return Some(None),
        };
        self.bytes(start, len).map(Some)
    }

    /// Where a slot of an object leads.
    pub fn pointer(&mut self, slot: &Slot, pointer: Pointer, object: *mut u8) -> Option<*mut u8> {
        let word =
            self.bytes(object.wrapping_add(slot.offset + pointer.offset), size_of::<usize>())?;
        // SAFETY: the word can be read.
        Some(unsafe { pointer_at(word.as_ptr()) })
    }

    /// The class of the complete object that a snapshot would find behind a pointer.
    pub fn target(&mut self, pointer: Pointer, address: *mut u8) -> Option<&'static Shape> {
        matches!(pointer.aim.role, Role::Object { .. }).then_some(())?;
        self.class_at(pointer.aim.pointee, address)
    }

    /// The class of the complete object at `address`, unless that begins elsewhere or is in doubt.
    pub fn class_at(&mut self, shape: &'static Shape, address: *mut u8) -> Option<&'static Shape> {
        let start = address.addr();
        let is_live = self.heap.is_object(shape.ty, start) && !self.heap.is_freed(start);
        (is_live && metart::segment_of(start).is_none()).then_some(())?;
        // SAFETY: the object, with its vtable pointer if it has one, can be read.
        let whole = unsafe { metart::itanium::dynamic_type(shape.ty, address) };
        (whole.is_exact && whole.address == address).then(|| Shape::of(whole.ty))
    }

    /// The entries of some slots that do not point, each with its path and its object's address.
    pub fn values(&self, slots: &[(&str, &Slot, *mut u8)]) -> Result<Vec<Entry>> {
        let root = |&(path, slot, object): &(_, &Slot, *mut u8)| {
            // SAFETY: the slot lies in an object that has just been read.
            (path, unsafe { Ref::from_raw(slot.shape.ty, object.wrapping_add(slot.offset)) })
        };
        crate::handles::snapshot(self.permit, &slots.iter().map(root).collect::<Vec<_>>(), &[])
    }
}
