//! Loads buffers: pointers whose elements other fields count.
//!
//! Invariant: elements are allocated as the library will free them, and never more of them than the
//! graph's bytes can fill.

use super::Loader;
use super::locations::Fixup;
use super::pointers::not_whole;
use crate::error::{damaged, error};
use crate::format::schema::Def;
use crate::format::wire::INLINE;
use crate::memory::{WORD, set_pointer, zero};
use crate::read::bind::plan_for;
use crate::read::plan::{Job, PlanRef};
use crate::read::state::{Check, flag};
use metart::layout::{Buffer, Capacity, Layout, Length};
use metart::model::BufferAllocator;
use metart::{Result, Type};
use std::ptr::null_mut;

/// The memory of a buffer's entry.
#[derive(Clone, Copy)]
pub struct LoadedBuffer {
    pub buffer: &'static Buffer,
    pub count: usize,
    pub room: usize,
}

impl Loader<'_> {
    #[inline(never)]
    pub unsafe fn buffer(
        &mut self,
        buffer: &'static Buffer,
        layout: &'static Layout,
        at: *mut u8,
    ) -> Result<()> {
        let (id, count, mut spare) = self.input.span()?;
        if id == 0 {
            return Ok(());
        }
        let is_terminated = matches!(buffer.length, Length::Terminated);
        spare = spare.max(is_terminated.into());
        if self.location(id)?.is_some() {
            // The room of a block that is something else's is no part of this field.
            let spare = if buffer.capacity.is_some() { spare } else { is_terminated.into() };
            let fixup =
                Fixup { at, id, pointee: buffer.element(), holder: Some((layout, count, spare)) };
            return if buffer.is_unique {
                Err(not_whole(buffer.element().ty))
            } else {
                self.fix_later(fixup)
            };
        }
        if self.slot(id)?.plan == 0 {
            self.allocate_buffer(id, buffer, count, spare)?;
        }
        let is_same = |it: &&LoadedBuffer| std::ptr::eq(it.buffer, buffer) && it.count == count;
        let room = self
            .state
            .buffers
            .get(&id)
            .filter(is_same)
            .ok_or_else(|| damaged("two buffers share elements"))?
            .room;
        if buffer.is_unique {
            self.claim(id, buffer.element())?;
        }
        self.put_off();
        // SAFETY: the caller vouches for the field.
        unsafe { self.set_buffer(buffer, at, self.state.ids[id as usize].address, count, room) };
        Ok(())
    }

    /// Sets a buffer and the pointers that it implies. Its counts are checked when the load finishes.
    pub unsafe fn set_buffer(
        &mut self,
        buffer: &'static Buffer,
        at: *mut u8,
        start: *mut u8,
        count: usize,
        room: usize,
    ) {
        let nth = |index: usize| start.wrapping_add(index * buffer.element().size);
        // SAFETY: the caller vouches for the field, and so for its siblings.
        unsafe {
            set_pointer(at.add(buffer.offset), start);
            if let Length::End(end) = buffer.length {
                set_pointer(at.offset(end), nth(count));
            }
            if let Some(Capacity::End(end)) = buffer.capacity {
                set_pointer(at.offset(end), nth(room));
            }
        }
        self.state.checks.push(Check::Length { at, buffer, count, room });
    }

    /// Whether the graph's budget has room for so many more elements that it has no bytes for.
    pub fn take_spare(&mut self, count: usize, size: usize) -> bool {
        let left = count.checked_mul(size).and_then(|it| self.budget.1.checked_sub(it));
        self.budget.1 = left.unwrap_or(self.budget.1);
        left.is_some()
    }

    fn allocate_buffer(
        &mut self,
        id: u32,
        buffer: &'static Buffer,
        count: usize,
        spare: usize,
    ) -> Result<()> {
        let (element, number) = (buffer.element(), usize::from(self.slot(id)?.ty));
        let Def::Sequence(stored) = &self.schema[number].def else {
            return Err(damaged("a buffer has no elements"));
        };
        let claimed = count
            .checked_mul(self.schema[stored.element].min_size)
            .and_then(|it| self.budget.0.checked_sub(it));
        self.budget.0 = claimed.ok_or_else(|| damaged("a buffer is longer than its graph"))?;
        // Room to spare has no bytes behind it, so past a budget the capacity shrinks instead.
        let room = match self.take_spare(spare, element.size) {
            true => count + spare,
            false if buffer.capacity.is_some() => count + 1,
            false => {
                return Err(error!(
                    Range,
                    "it needs room for {spare} more of `{}`, which is past the limit: give it a `capacity` in class.cfg, so that it can shrink",
                    element.ty
                ));
            }
        };
        let allocation = LoadedBuffer { buffer, count, room };
        let plan = plan_for(self.schema, self.plans, number, buffer.allocation.elements);
        let start = allocation.allocate()?;
        // SAFETY: there is room for that many elements.
        unsafe {
            if !element.is_plain() {
                start.write_bytes(0, room * element.size);
            } else if buffer.capacity.is_none() {
                zero(start.add(count * element.size), (room - count) * element.size);
            }
        }
        if allocation.cookie() > 0 {
            self.blank_later(element, start.wrapping_add(count * element.size), room - count);
        }
        self.state.is_busy = true;
        self.state.buffers.insert(id, allocation);
        self.state.ids[id as usize].flags |= flag::BUFFER;
        self.assign(id, plan, start);
        Ok(())
    }

    #[inline(never)]
    pub unsafe fn buffer_entry(&mut self, id: u32, plan: PlanRef, start: *mut u8) -> Result<()> {
        let (count, body) = (self.state.buffers[&id].count, plan.body());
        match &body.job {
            Job::Elements(job)
                if job.functors.is_empty() && self.input.varint()? == count + INLINE =>
            {
                // SAFETY: the buffer has room for that many elements.
                unsafe { self.elements(job.element, start, count, 1) }
            }
            _ => Err(damaged("a buffer and its elements disagree")),
        }
    }
}

impl LoadedBuffer {
    fn cookie(&self) -> usize {
        self.buffer.allocation.cookie()
    }

    fn size(&self) -> usize {
        self.room.saturating_mul(self.buffer.element().size).saturating_add(self.cookie())
    }

    /// The element type, if its own `operator new` serves.
    fn own(&self) -> Option<Type> {
        Some(self.buffer.element().ty).filter(|_| self.buffer.allocation.is_own())
    }

    fn allocate(&self) -> Result<*mut u8> {
        let (ty, size, cookie) = (self.buffer.element().ty, self.size(), self.cookie());
        let is_array = self.buffer.allocation.allocator == BufferAllocator::NewArray;
        // SAFETY: the allocators take any size, and the cookie lies inside what they give.
        unsafe {
            let memory: *mut u8 = match (
                self.own(),
                self.buffer.allocation.allocator,
                self.buffer.allocation.operators,
            ) {
                (_, _, Some(operators)) => {
                    let mut count = self.room.max(1);
                    operators.allocate.get(null_mut(), &[(&raw mut count).cast()])?
                }
                (Some(ty), ..) => ty.allocate_bytes(size, is_array)?.as_ptr(),
                (None, BufferAllocator::Malloc, _) if ty.align() <= 16 => {
                    libc::malloc(size.max(1)).cast()
                }
                (None, BufferAllocator::Malloc, _) => {
                    libc::aligned_alloc(ty.align(), size.max(ty.align())).cast()
                }
                (None, ..) => (ty.heap()?.allocate)(size, ty.align(), is_array).cast(),
            };
            if memory.is_null() {
                return Err(error!(OutOfMemory, "no memory for {} of `{ty}`", self.room));
            }
            if cookie > 0 {
                memory.add(cookie - WORD).cast::<usize>().write(self.room * ty.flattened().1);
            }
            Ok(memory.add(cookie))
        }
    }

    /// # Safety
    /// `start` came from [`LoadedBuffer::allocate`], and holds nothing that is live.
    pub unsafe fn free(&self, start: *mut u8) {
        let (ty, memory) = (self.buffer.element().ty, start.wrapping_sub(self.cookie()));
        let is_array = self.buffer.allocation.allocator == BufferAllocator::NewArray;
        // SAFETY: the memory goes back to the allocator that gave it.
        unsafe {
            match (self.own(), self.buffer.allocation.allocator, self.buffer.allocation.operators) {
                (_, _, Some(operators)) => {
                    let (mut memory, mut count) = (memory, self.room.max(1));
                    let argv = [(&raw mut memory).cast(), (&raw mut count).cast()];
                    // An allocator's `deallocate` may not throw.
                    let _ = operators.deallocate.call(null_mut(), &argv, null_mut());
                }
                (Some(ty), ..) => ty.deallocate_bytes(memory, self.size(), is_array),
                (None, BufferAllocator::Malloc, _) => libc::free(memory.cast()),
                (None, ..) => ty
                    .heap()
                    .iter()
                    .for_each(|it| (it.deallocate)(memory.cast(), ty.align(), is_array)),
            }
        }
    }
}
