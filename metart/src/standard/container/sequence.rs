//! Adds and removes the elements of a live sequence, as its own methods would.

use super::RawContainer;
use crate::Result;
use crate::error::error;
use crate::model::{Special, StorageKind};
use crate::standard::raw::out_of_range;
use crate::types::SpecialMember;

impl RawContainer<'_> {
    fn is_indexed(&self) -> bool {
        matches!(self.storage.shape, StorageKind::Array { .. } | StorageKind::Deque(_))
    }

    fn check_sequence(&self) -> Result<()> {
        match self.keys {
            None => Ok(()),
            Some(_) => Err(error!(Mismatch, "`{}` places its elements by their keys", self.ty)),
        }
    }

    /// For an array or a deque: adds uninitialised elements at the end, or drops destroyed ones.
    #[inline]
    pub(super) fn set_len(&self, len: usize) -> Result<()> {
        match &self.storage.shape {
            &StorageKind::Array { slice, capacity } => self.array_set_len(slice, capacity, len),
            StorageKind::Deque(shape) => self.deque(shape).set_len(len),
            _ => Ok(()),
        }
    }

    /// Moves `value` in, before the element at `index` or at the end. Returns the new element.
    pub unsafe fn insert(&mut self, index: usize, value: *mut u8) -> Result<*mut u8> {
        self.check_sequence()?;
        self.element.check_movable()?;
        let len = self.len();
        if index > len {
            return Err(out_of_range(self.ty, index, len));
        }
        // SAFETY: the index is in range, and the new element is either constructed or dropped again.
        unsafe {
            if !self.is_indexed() {
                let node = self.new_node(|place| self.element.move_construct(place, value))?;
                self.link_after(self.node_before(index, len), node);
                return Ok(self.value_of(node));
            }
            if let (StorageKind::Deque(shape), 0, 1..) = (&self.storage.shape, index, len) {
                let first = self.deque(shape).grow_front()?;
                let made = self.element.move_construct(first, value);
                return made.map(|()| first).inspect_err(|_| self.deque(shape).shrink_front());
            }
            if index < len {
                self.element.special(SpecialMember::MoveAssignment)?;
            }
            self.set_len(len + 1)?;
            let source = if index < len { self.element_at(len - 1)? } else { value };
            let made = self.element.move_construct(self.element_at(len)?, source);
            made.inspect_err(|_| drop(self.set_len(len)))?;
            if index < len {
                self.shift(index, index + 1, len - 1 - index)?;
                self.element.move_assign(self.element_at(index)?, value)?;
            }
        }
        self.element_at(index)
    }

    /// Move-assigns `count` elements of an array or a deque. Both ranges lie within the length.
    fn shift(&self, from: usize, to: usize, count: usize) -> Result<()> {
        if let Some((data, _)) = self.contiguous().filter(|_| self.has_trivial_elements) {
            let nth = |index| data.wrapping_add(index * self.stride);
            // SAFETY: both ranges lie within the array.
            unsafe { nth(to).copy_from(nth(from), count * self.stride) };
            return Ok(());
        }
        for step in (0..count).map(|step| if to < from { step } else { count - 1 - step }) {
            let (target, source) = (self.element_at(to + step)?, self.element_at(from + step)?);
            // SAFETY: both are live elements.
            unsafe { self.element.move_assign(target, source) }?;
        }
        Ok(())
    }

    /// `index` is below the length.
    pub(super) fn erase_from_sequence(&mut self, index: usize) -> Result<()> {
        let len = self.len();
        if let (StorageKind::Deque(shape), 0) = (&self.storage.shape, index) {
            // SAFETY: the first element is live, and is dropped next.
            unsafe { self.destroy_each(self.elements().take(1)) };
            self.deque(shape).shrink_front();
        } else if self.is_indexed() {
            if index + 1 < len {
                self.element.special(SpecialMember::MoveAssignment)?;
                self.shift(index + 1, index, len - 1 - index)?;
            }
            self.resize(len - 1)?;
        } else {
            // SAFETY: an element's node follows the one before `index`.
            unsafe { self.delete_node(self.unlink_after(self.node_before(index, len))) };
        }
        Ok(())
    }

    /// Drops elements from the end, or adds value-initialised ones there.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        self.check_sequence()?;
        self.element.check_destructible()?;
        let old_len = self.len();
        // SAFETY: only live elements are destroyed, and each new one is constructed or dropped again.
        unsafe {
            if !self.is_indexed() {
                let mut last = self.node_before(old_len.min(len), old_len);
                (len..old_len).for_each(|_| self.delete_node(self.unlink_after(last)));
                for _ in old_len..len {
                    let node = self.new_node(|place| self.element.default_construct(place))?;
                    self.link_after(std::mem::replace(&mut last, node), node);
                }
                return Ok(());
            }
            self.destroy_each((len..old_len).filter_map(|index| self.element_at(index).ok()));
            self.set_len(len)?;
            let is_zero = self.element.lifecycle().default_construct == Special::Trivial;
            if let Some((data, _)) = self.contiguous().filter(|_| is_zero && len > old_len) {
                data.add(old_len * self.stride).write_bytes(0, (len - old_len) * self.stride);
                return Ok(());
            }
            (old_len..len).try_for_each(|index| {
                let made = self.element.default_construct(self.element_at(index)?);
                made.inspect_err(|_| drop(self.set_len(index)))
            })
        }
    }
}
