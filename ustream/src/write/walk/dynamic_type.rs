//! Finds the complete object behind a pointer to a base, and what a control block owns.

use crate::write::cache::CompleteObject;
use crate::write::state::SaveState;
use metart::itanium::{TypeInfo, dynamic_type};
use metart::layout::Layout;
use metart::standard::{ControlBlock, SharedPtr};

impl SaveState {
    /// For an object of a class that has been met before.
    #[inline(always)]
    pub fn known_whole(&mut self, address: usize, base: &'static Layout) -> Option<CompleteObject> {
        self.cache.complete_objects.get(&(self.heap.read_word(address)?, base.index)).copied()
    }

    /// The error follows "because". There is none if no such object lies there.
    pub fn whole(
        &mut self,
        address: *mut u8,
        base: &'static Layout,
    ) -> Result<CompleteObject, Option<Box<str>>> {
        if let Some(whole) = self.known_whole(address.addr(), base) {
            return Ok(whole);
        }
        let vtable = self.heap.read_word(address.addr()).ok_or(None)?;
        self.find_whole(address, base)
            .inspect(|&it| _ = self.cache.complete_objects.insert((vtable, base.index), it))
    }

    #[cold]
    fn find_whole(
        &mut self,
        address: *mut u8,
        base: &'static Layout,
    ) -> Result<CompleteObject, Option<Box<str>>> {
        self.heap.has_vtable(address.addr()).then_some(()).ok_or(None)?;
        // SAFETY: it has just been found to have a vtable, with sound type information.
        let (found, info) =
            unsafe { (dynamic_type(base.ty, address), TypeInfo::of_object(address)) };
        if !found.is_exact {
            let cause = match info.map(TypeInfo::readable_name) {
                Some(name) if name.contains("(anonymous namespace)") => format!(
                    "it is a `{name}`, which has no meta object: a class in an unnamed namespace \
                     belongs to the one file that defines it"
                ),
                Some(name) => format!(
                    "it is a `{name}`, which has no meta object: give metagen the header that defines \
                     it, or add `--instantiate '{name}'`"
                ),
                None => format!("it is of an unknown class that derives from `{}`", base.ty),
            };
            return Err(Some(cause.into()));
        }
        let (layout, offset) =
            (Layout::of(found.ty), address.addr().wrapping_sub(found.address.addr()));
        let nth = layout.base_at(offset, base.ty).ok_or(None)?;
        Ok(CompleteObject { layout, offset, nth, pointee: layout.as_object() })
    }

    /// Learns what the blocks of a new class own.
    ///
    /// # Safety
    /// `object` is a smart pointer of this kind, and `block` is its block, which can be read.
    #[cold]
    pub unsafe fn learn_ownership(
        &mut self,
        shared: &SharedPtr,
        object: *const u8,
        block: ControlBlock,
    ) -> Result<(), String> {
        if !self.heap.has_vtable(block.address().addr()) {
            return Err(super::values::NOT_CONSTRUCTED.into());
        }
        // SAFETY: the block has just been found to have type information.
        let (vtable, ownership) = unsafe { (block.vtable(), shared.ownership(object)) };
        self.cache.ownerships.insert(vtable, ownership.map_err(|error| error.to_string())?);
        Ok(())
    }
}
