//! Loads pointers and smart pointers.
//!
//! Invariant: a pointer is given only an object of its own type, and an object at most one owner
//! or one control block.

use super::Loader;
use super::locations::{Fixup, Location};
use crate::error::error;
use crate::format::tables::bad_id;
use crate::memory::{set_pointer, zero};
use crate::read::bind::entry_type;
use crate::read::plan::{Cast, PlanRef};
use crate::read::state::{IdState, flag};
use metart::layout::{Layout, LayoutKind, Pointer, base_offset};
use metart::standard::{ControlBlock, SharedPtr};
use metart::{Result, Type};
use std::ptr::null_mut;

/// An entry that a pointer leads to the whole of, or to a base of.
#[derive(Clone, Copy)]
pub struct EntryRef {
    pub id: u32,
    pub plan: PlanRef,
    pub offset: usize,
}

#[cold]
fn second_owner(ty: Type) -> metart::Error {
    error!(
        Mismatch,
        "the stream gives one `{ty}` an owner that it cannot have: it has another, or is the root"
    )
}

#[cold]
pub fn not_whole(pointee: Type) -> metart::Error {
    error!(Mismatch, "the stream has it own a `{pointee}` that is part of something else")
}

impl Loader<'_> {
    #[inline(always)]
    pub fn slot(&self, id: u32) -> Result<IdState> {
        self.state.ids.get(id as usize).copied().ok_or_else(bad_id)
    }

    /// The entry that `id` is, for a pointer with this list of casts. `None` for any other place.
    #[inline(always)]
    fn whole(
        &mut self,
        id: u32,
        pointee: &'static Layout,
        casts: usize,
    ) -> Result<Option<EntryRef>> {
        let slot = self.slot(id)?;
        match self.plans.casts[casts].get(usize::from(slot.ty)) {
            Some(cast) if cast.plan != 0 && (slot.plan == cast.plan || slot.plan == 0) => {
                Ok(Some(EntryRef {
                    id,
                    plan: self.plans.get(cast.plan),
                    offset: cast.offset as usize,
                }))
            }
            _ => self.find_whole(id, pointee, casts),
        }
    }

    #[inline(never)]
    pub fn find_whole(
        &mut self,
        id: u32,
        pointee: &'static Layout,
        casts: usize,
    ) -> Result<Option<EntryRef>> {
        let (id, base) = match self.location(id)? {
            None => (id, 0),
            Some(location) => match location.as_entry() {
                Some((id, base)) if self.location(id)?.is_none() => (id, base),
                Some(_) => return Err(bad_id()),
                None => return Ok(None),
            },
        };
        let slot = self.slot(id)?;
        let number = usize::from(slot.ty);
        let known = self.plans.casts[casts].get(number).map_or(0, |cast| cast.plan);
        let plan = match (slot.plan, known) {
            (0, 0) => {
                self.object_plan(number, entry_type(&self.schema[number], Some(pointee.ty))?)?
            }
            (0, plan) | (plan, _) => self.plans.get(plan),
        };
        let offset =
            base_offset(plan.layout.ty, pointee.ty, base).filter(|_| !slot.is(flag::BUFFER));
        let offset = offset.ok_or_else(|| {
            error!(
                Mismatch,
                "the stream holds a `{}` where a `{}` is wanted", plan.layout.ty, pointee.ty
            )
        })?;
        if base == 0 && slot.plan == 0 && offset <= u32::MAX as usize {
            let casts = &mut self.plans.casts[casts];
            casts.resize(casts.len().max(number + 1), Cast::default());
            casts[number] = Cast { plan: plan.index, offset: offset as u32 };
        }
        Ok(Some(EntryRef { id, plan, offset }))
    }

    /// The address that a pointer to an entry holds. The entry is allocated if need be.
    #[inline(always)]
    pub fn address_of(&mut self, EntryRef { id, plan, offset }: EntryRef) -> Result<*mut u8> {
        let slot = self.state.ids[id as usize];
        let start = if slot.plan == 0 { self.allocate(id, plan)? } else { slot.address };
        Ok(start.wrapping_add(offset))
    }

    #[inline(always)]
    pub unsafe fn pointer(
        &mut self,
        pointer: &'static Pointer,
        casts: usize,
        at: *mut u8,
    ) -> Result<()> {
        let (pointee, at) = (pointer.pointee.layout, at.wrapping_add(pointer.offset));
        let id = self.input.pointer()?.1;
        if id == 0 {
            return if pointer.is_reference {
                Err(error!(Null, "the stream holds null for a reference"))
            } else {
                Ok(())
            };
        }
        let Some(whole) = self.whole(id, pointee, casts)? else {
            return if pointer.is_unique {
                Err(not_whole(pointee.ty))
            } else {
                self.fix_later(Fixup::raw(at, id, pointee))
            };
        };
        let address = self.address_of(whole)?;
        if pointer.is_unique {
            self.claim(whole.id, pointee)?;
        }
        // SAFETY: the caller vouches for the pointer.
        unsafe { set_pointer(at, address) };
        Ok(())
    }

    #[inline(always)]
    pub fn claim(&mut self, id: u32, pointee: &Layout) -> Result<()> {
        let slot = &mut self.state.ids[id as usize];
        if slot.is(flag::UNIQUE | flag::SHARED) {
            return Err(second_owner(pointee.ty));
        }
        slot.flags |= flag::UNIQUE;
        Ok(())
    }

    #[inline(never)]
    pub fn fix_later(&mut self, fixup: Fixup) -> Result<()> {
        self.put_off();
        self.state.fixups.push(fixup);
        Ok(())
    }

    /// Loads a view, an iterator, or something that can only be empty.
    #[inline(never)]
    pub fn borrower(&mut self, layout: &'static Layout, at: *mut u8) -> Result<()> {
        let (id, count, _) = match layout.kind() {
            LayoutKind::View { .. } => self.input.span()?,
            _ => (self.input.pointer()?.1, 0, 0),
        };
        match layout.kind() {
            LayoutKind::Opaque(opaque)
                if id != 0 || matches!(opaque.emptiness, metart::layout::Emptiness::Never) =>
            {
                Err(error!(
                    Mismatch,
                    "a `{}` cannot be loaded, because {}", layout.ty, opaque.cause
                ))
            }
            LayoutKind::View { pointee, .. } | LayoutKind::Iterator { pointee, .. } if id != 0 => {
                self.fix_later(Fixup {
                    at,
                    id,
                    pointee: pointee.layout,
                    holder: Some((layout, count, 0)),
                })
            }
            // SAFETY: the object is in the making. Zeros would make no empty `move_only_function`.
            LayoutKind::Opaque(_) if layout.ty.name().starts_with("std::move_only_function<") => unsafe {
                layout.ty.default_construct(at)
            },
            _ => Ok(()),
        }
    }

    #[inline(never)]
    pub unsafe fn shared(
        &mut self,
        shared: &SharedPtr,
        layout: &'static Layout,
        pointee: &'static Layout,
        casts: usize,
        at: *mut u8,
    ) -> Result<()> {
        let (owner, target) = self.input.pointer()?;
        if owner == 0 && target == 0 {
            return Ok(());
        }
        if shared.is_weak() {
            self.put_off();
            self.state
                .weak
                .push((Fixup { at, id: target, pointee, holder: Some((layout, 0, 0)) }, owner));
            return Ok(());
        }
        // SAFETY: the caller vouches for the room, and a block that is made here has an owner.
        // Nothing outside the load knows of it yet.
        unsafe {
            if owner != target || shared.is_array() {
                return self.aliased(shared, (owner, target), pointee, at);
            }
            let whole = self.whole(owner, pointee, casts)?.ok_or_else(|| not_whole(pointee.ty))?;
            let block = self.block(shared, whole)?;
            let target = self.state.ids[whole.id as usize].address.add(whole.offset);
            shared.construct_unshared(at, target, block);
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn aliased(
        &mut self,
        shared: &SharedPtr,
        (owner, target): (u32, u32),
        pointee: &'static Layout,
        at: *mut u8,
    ) -> Result<()> {
        if shared.is_array() {
            return Err(error!(
                Mismatch,
                "the stream holds one `{}` where an array is wanted", pointee.ty
            ));
        }
        if owner != 0 {
            let id = self.entry_of(owner)?.ok_or_else(|| not_whole(pointee.ty))?;
            let plan = self.own_plan(id)?;
            // SAFETY: passed on from the caller.
            unsafe {
                shared.construct(
                    at,
                    null_mut(),
                    Some(self.block(shared, EntryRef { id, plan, offset: 0 })?),
                )
            };
        }
        if target == 0 { Ok(()) } else { self.fix_later(Fixup::raw(at, target, pointee)) }
    }

    /// The entry that `id` is, or is a base of.
    pub fn entry_of(&self, id: u32) -> Result<Option<u32>> {
        let entry =
            self.location(id)?.map_or(Some(id), |location: Location| Some(location.as_entry()?.0));
        match entry {
            Some(entry) if self.location(entry)?.is_some() => Err(bad_id()),
            _ => Ok(entry),
        }
    }

    /// An entry's plan, by its own name if no pointer has led to it yet.
    pub fn own_plan(&mut self, id: u32) -> Result<PlanRef> {
        let slot = self.slot(id)?;
        let number = usize::from(slot.ty);
        match slot.plan {
            0 => self.object_plan(number, entry_type(&self.schema[number], None)?),
            plan => Ok(self.plans.get(plan)),
        }
    }

    /// An entry's control block, of which the load holds one share until it finishes.
    #[inline(always)]
    unsafe fn block(&mut self, shared: &SharedPtr, whole: EntryRef) -> Result<ControlBlock> {
        match self.state.blocks.get(whole.id as usize) {
            Some(&Some(block)) => Ok(block),
            // SAFETY: passed on from the caller.
            _ => unsafe { self.new_block(shared, whole) },
        }
    }

    #[inline(never)]
    unsafe fn new_block(
        &mut self,
        shared: &SharedPtr,
        EntryRef { id, plan, .. }: EntryRef,
    ) -> Result<ControlBlock> {
        let (slot, layout) = (self.state.ids[id as usize], plan.layout);
        if slot.is(flag::UNIQUE | flag::BUFFER) {
            return Err(second_owner(layout.ty));
        }
        let record =
            if let LayoutKind::Record(record) = layout.kind() { Some(record) } else { None };
        // SAFETY: the object's memory is zeroed or partly loaded, and with its vtable pointers it can
        // show where its bases are.
        let block = unsafe {
            if slot.plan == 0 {
                let block_type =
                    plan.block_type.get().map_or_else(|| shared.block_type(layout.ty), Ok)?;
                plan.block_type.set(Some(block_type));
                let block = block_type.allocate()?;
                let object = block.payload();
                zero(object, layout.size);
                self.assign(id, plan, object);
                self.state.ids[id as usize].flags |= flag::IN_BLOCK;
                for own in record.iter().flat_map(|record| &record.shared_from_this) {
                    own.weak.construct(object.add(own.offset), object.add(own.target), Some(block));
                }
                block
            } else {
                for &(offset, value) in record.iter().flat_map(|record| &record.vtables) {
                    slot.address.add(offset).cast::<usize>().write(value);
                }
                let mut share = [0usize; 2];
                shared.adopt(share.as_mut_ptr().cast(), slot.address, layout.ty, slot.address)?;
                shared.block(share.as_ptr().cast()).expect("an adopted object has a block")
            }
        };
        self.state.ids[id as usize].flags |= flag::SHARED;
        if self.state.blocks.len() <= id as usize {
            self.state.blocks.resize(id as usize + 1, None);
        }
        self.state.blocks[id as usize] = Some(block);
        self.state.is_busy = true;
        Ok(block)
    }
}
