//! Loads pointers and smart pointers.
//!
//! Invariant: a pointer is given only an object of its own type, and an object at most one owner
//! or one control block.

use super::Loader;
use super::state::{Fixup, IdState, flag};
use crate::error::error;
use crate::format::tables::{Location, bad_id};
use crate::format::wire::Cursor;
use crate::memory::{set_pointer, zero};
use crate::read::matching::entry_type;
use crate::read::plan::{Cast, PlanRef};
use metart::layout::{Layout, LayoutKind, Pointer, base_offset};
use metart::standard::{ControlBlock, SharedPtr};
use metart::{Error, Result, Type};
use std::ptr::null_mut;

/// An entry that a pointer points to, or to a base of.
#[derive(Clone, Copy)]
pub struct EntryRef {
    pub id: u32,
    pub plan: PlanRef,
    /// Of the base.
    offset: usize,
}

#[cold]
fn second_owner(ty: Type) -> Error {
    error!(
        Mismatch,
        "the stream gives one `{ty}` an owner that it cannot have: it has another, or is the root"
    )
}

#[cold]
pub fn owns_a_part(pointee: Type) -> Error {
    error!(Mismatch, "the stream has it own a `{pointee}` that is part of something else")
}

impl<'a> Loader<'a> {
    #[inline(always)]
    pub fn id_state(&self, id: u32) -> Result<IdState> {
        self.state.ids.get(id as usize).copied().ok_or_else(bad_id)
    }

    /// `None` for an entry.
    #[inline]
    pub fn location(&self, id: u32) -> Result<Option<Location<'a>>> {
        match self.id_state(id)? {
            it if it.is(flag::LOCATION) => {
                Location::read(&mut Cursor(&self.locations[it.address.addr()..])).map(Some)
            }
            it if it.is(flag::DEFINED) => Ok(None),
            _ => Err(bad_id()),
        }
    }

    /// The entry that `id` is or is a base of, and which such base. `None` for any other location.
    pub fn entry_of(&self, id: u32) -> Result<Option<(u32, usize)>> {
        match self.location(id)?.map_or(Some((id, 0)), |it| it.as_entry()) {
            Some((entry, _)) if self.location(entry)?.is_some() => Err(bad_id()),
            found => Ok(found),
        }
    }

    /// An entry's plan. If it has none yet, that for a pointer to `pointee`, or else for its own name.
    pub fn entry_plan(&mut self, id: u32, pointee: Option<Type>) -> Result<PlanRef> {
        match self.id_state(id)? {
            IdState { plan: 0, ty, .. } => {
                self.object_plan(ty.into(), entry_type(&self.schema[ty.into()], pointee)?)
            }
            IdState { plan, .. } => Ok(self.plans.get(plan)),
        }
    }

    /// What a pointer to `pointee` makes of `id`. `casts` caches that for each stored type.
    #[inline(always)]
    pub fn cast(&mut self, id: u32, pointee: &Layout, casts: usize) -> Result<Option<EntryRef>> {
        let entry = self.id_state(id)?;
        match self.plans.casts[casts].get(usize::from(entry.ty)) {
            Some(&Cast { plan, offset })
                if plan != 0 && (entry.plan == plan || entry.plan == 0) =>
            {
                Ok(Some(EntryRef { id, plan: self.plans.get(plan), offset: offset as usize }))
            }
            _ => self.find_cast(id, pointee.ty, casts),
        }
    }

    #[inline(never)]
    fn find_cast(&mut self, id: u32, pointee: Type, casts: usize) -> Result<Option<EntryRef>> {
        let Some((id, base)) = self.entry_of(id)? else { return Ok(None) };
        let (entry, plan) = (self.id_state(id)?, self.entry_plan(id, Some(pointee))?);
        let ty = plan.layout.ty;
        let Some(offset) = base_offset(ty, pointee, base).filter(|_| !entry.is(flag::BUFFER))
        else {
            return Err(error!(
                Mismatch,
                "the stream holds a `{ty}` where a `{pointee}` is wanted"
            ));
        };
        if let (0, 0, Ok(offset)) = (base, entry.plan, offset.try_into()) {
            let (casts, number) = (&mut self.plans.casts[casts], usize::from(entry.ty));
            casts.resize(casts.len().max(number + 1), Cast::default());
            casts[number] = Cast { plan: plan.index, offset };
        }
        Ok(Some(EntryRef { id, plan, offset }))
    }

    /// Loads a raw pointer, a reference or a `unique_ptr`. Its target is allocated if need be.
    #[inline(always)]
    pub unsafe fn pointer(
        &mut self,
        pointer: &'static Pointer,
        casts: usize,
        at: *mut u8,
    ) -> Result<()> {
        let (pointee, at) = (pointer.pointee.layout, at.wrapping_add(pointer.offset));
        let id = match self.input.pointer()?.1 {
            0 if pointer.is_reference => {
                return Err(error!(Null, "the stream holds null for a reference"));
            }
            0 => return Ok(()),
            id => id,
        };
        let EntryRef { id, plan, offset } = match self.cast(id, pointee, casts)? {
            Some(entry) => entry,
            None if pointer.is_unique => return Err(owns_a_part(pointee.ty)),
            None => return self.fix_later(Fixup { at, id, pointee, wrapper: None }),
        };
        let entry = self.state.ids[id as usize];
        let start = if entry.plan == 0 { self.allocate(id, plan)? } else { entry.address };
        if pointer.is_unique {
            self.take_ownership(id, pointee)?;
        }
        // SAFETY: `at` is the raw pointer within the zeroed value.
        unsafe { set_pointer(at, start.wrapping_add(offset)) };
        Ok(())
    }

    /// Gives an entry its only owner.
    #[inline(always)]
    pub fn take_ownership(&mut self, id: u32, pointee: &Layout) -> Result<()> {
        let entry = &mut self.state.ids[id as usize];
        if entry.is(flag::UNIQUE | flag::SHARED) {
            return Err(second_owner(pointee.ty));
        }
        entry.flags |= flag::UNIQUE;
        Ok(())
    }

    #[inline(never)]
    pub fn fix_later(&mut self, fixup: Fixup) -> Result<()> {
        self.defer().fixups.push(fixup);
        Ok(())
    }

    /// Loads a view, an iterator, or something that can only be empty.
    #[inline(never)]
    pub unsafe fn non_owning(&mut self, layout: &'static Layout, at: *mut u8) -> Result<()> {
        let (kind, ty) = (layout.kind(), layout.ty);
        let (id, count, _) = match kind {
            LayoutKind::View { .. } => self.input.span()?,
            _ => (self.input.pointer()?.1, 0, 0),
        };
        match kind {
            LayoutKind::Opaque(it) if id != 0 || it.content_word.is_none() => {
                Err(error!(Mismatch, "a `{ty}` cannot be loaded, because {}", it.cause))
            }
            LayoutKind::View { pointee, .. } | LayoutKind::Iterator { pointee, .. } if id != 0 => {
                self.fix_later(Fixup {
                    at,
                    id,
                    pointee: pointee.layout,
                    wrapper: Some((kind, count, 0)),
                })
            }
            // SAFETY: `at` is zeroed memory for this type. Zeros are no empty `move_only_function`.
            LayoutKind::Opaque(_) if ty.name().starts_with("std::move_only_function<") => unsafe {
                ty.default_construct(at)
            },
            _ => Ok(()),
        }
    }

    /// Loads a `shared_ptr` or a `weak_ptr`.
    #[inline(never)]
    pub unsafe fn shared(
        &mut self,
        kind: &'static LayoutKind,
        casts: usize,
        at: *mut u8,
    ) -> Result<()> {
        let &LayoutKind::Shared { ref shared, element: pointee, .. } = kind else {
            unreachable!("it was bound as one")
        };
        let ((owner, id), ty) = (self.input.pointer()?, pointee.ty);
        if owner == 0 && id == 0 {
            return Ok(());
        } else if shared.is_weak() {
            self.defer().weak.push((Fixup { at, id, pointee, wrapper: Some((kind, 0, 0)) }, owner));
            return Ok(());
        } else if shared.is_array() {
            return Err(error!(Mismatch, "the stream holds one `{ty}` where an array is wanted"));
        }
        if owner == id {
            let entry = self.cast(owner, pointee, casts)?.ok_or_else(|| owns_a_part(ty))?;
            let block = self.control_block(shared, entry.id, entry.plan)?;
            let target = self.state.ids[entry.id as usize].address.wrapping_add(entry.offset);
            // SAFETY: `at` is zeroed memory for this pointer, and no other thread knows the block yet.
            unsafe { shared.construct_unshared(at, target, block) };
            return Ok(());
        }
        // An aliasing pointer gets its share now, and its address when the load finishes.
        if owner != 0 {
            let (owner, _) = self.entry_of(owner)?.ok_or_else(|| owns_a_part(ty))?;
            let block = self
                .entry_plan(owner, None)
                .and_then(|plan| self.control_block(shared, owner, plan))?;
            // SAFETY: `at` is zeroed memory for this pointer, and the load holds a share of the block.
            unsafe { shared.construct(at, null_mut(), Some(block)) };
        }
        if id == 0 { Ok(()) } else { self.fix_later(Fixup { at, id, pointee, wrapper: None }) }
    }

    /// An entry's control block, of which the load holds one share until it finishes.
    #[inline(always)]
    fn control_block(
        &mut self,
        shared: &SharedPtr,
        id: u32,
        plan: PlanRef,
    ) -> Result<ControlBlock> {
        match self.state.blocks.get(id as usize) {
            Some(&Some(block)) => Ok(block),
            _ => self.new_control_block(shared, id, plan),
        }
    }

    /// Allocates the entry inside the block, as `make_shared` does, unless it has memory already.
    #[inline(never)]
    fn new_control_block(
        &mut self,
        shared: &SharedPtr,
        id: u32,
        plan: PlanRef,
    ) -> Result<ControlBlock> {
        let (entry, layout) = (self.state.ids[id as usize], plan.layout);
        if entry.is(flag::UNIQUE | flag::BUFFER) {
            return Err(second_owner(layout.ty));
        }
        let record =
            if let LayoutKind::Record(record) = layout.kind() { Some(record) } else { None };
        // SAFETY: the block's payload, or the entry's memory, is for an object of this layout. That may
        // not be filled yet, so it gets its vtable pointers before `adopt` looks for its bases.
        let block = unsafe {
            if entry.plan == 0 {
                let block_type =
                    plan.block_type.get().map_or_else(|| shared.block_type(layout.ty), Ok)?;
                plan.block_type.set(Some(block_type));
                let block = block_type.allocate()?;
                let object = block.payload();
                zero(object, layout.size);
                self.assign(id, plan, object);
                self.state.ids[id as usize].flags |= flag::IN_BLOCK;
                for it in record.iter().flat_map(|record| &record.shared_from_this) {
                    it.weak.construct(object.add(it.offset), object.add(it.target), Some(block));
                }
                block
            } else {
                for &(offset, value) in record.iter().flat_map(|record| &record.vtables) {
                    entry.address.add(offset).cast::<usize>().write(value);
                }
                let mut share = [0usize; 2];
                shared.adopt(share.as_mut_ptr().cast(), entry.address, layout.ty, entry.address)?;
                shared.block(share.as_ptr().cast()).expect("an adopted object has a block")
            }
        };
        let (state, id) = (&mut *self.state, id as usize);
        state.ids[id].flags |= flag::SHARED;
        state.blocks.resize(state.blocks.len().max(id + 1), None);
        (state.blocks[id], state.has_deferred) = (Some(block), true);
        Ok(block)
    }
}
