//! Loads buffers: pointers to elements that other fields count.
//!
//! Invariant: elements are allocated as the library will free them, and never more of them than the
//! graph's bytes can fill.

use super::Loader;
use super::pointers::owns_a_part;
use super::state::{Check, Fixup, LoadedBuffer, flag};
use crate::error::{damaged, error};
use crate::format::schema::Def;
use crate::format::wire::INLINE;
use crate::memory::{WORD, set_pointer, zero};
use crate::read::bind::plan_for;
use crate::read::plan::{Mapping, PlanRef};
use metart::Result;
use metart::layout::{Buffer, Capacity, LayoutKind, Length};
use metart::model::BufferAllocator;
use std::ptr::null_mut;

impl Loader<'_> {
    /// Loads a buffer's field, whose kind holds `buffer`. Its elements are a later entry.
    #[inline(never)]
    pub unsafe fn buffer(
        &mut self,
        buffer: &'static Buffer,
        kind: &'static LayoutKind,
        at: *mut u8,
    ) -> Result<()> {
        let ((id, count, spare), pointee) = (self.input.span()?, buffer.element());
        if id == 0 {
            return Ok(());
        }
        let terminator = usize::from(matches!(buffer.length, Length::Terminated));
        let spare = spare.max(terminator);
        if self.location(id)?.is_some() {
            if buffer.is_unique {
                return Err(owns_a_part(pointee.ty));
            }
            // It points into another's block, whose spare room is its own only if a field says so.
            let spare = if buffer.capacity.is_some() { spare } else { terminator };
            return self.fix_later(Fixup { at, id, pointee, wrapper: Some((kind, count, spare)) });
        }
        if self.id_state(id)?.plan == 0 {
            self.allocate_buffer(id, buffer, count, spare)?;
        }
        let loaded = self
            .state
            .buffers
            .get(&id)
            .filter(|it| std::ptr::eq(it.buffer, buffer) && it.count == count);
        let loaded = *loaded.ok_or_else(|| damaged("two buffers share elements"))?;
        if buffer.is_unique {
            self.take_ownership(id, pointee)?;
        }
        // SAFETY: `at` is this buffer's field.
        unsafe { self.set_buffer(at, self.state.ids[id as usize].address, loaded) };
        Ok(())
    }

    /// Sets a buffer's field, and the pointers to its ends. Its counts are checked when the load finishes.
    pub unsafe fn set_buffer(&mut self, at: *mut u8, start: *mut u8, loaded: LoadedBuffer) {
        let LoadedBuffer { buffer, count, capacity } = loaded;
        let nth = |index: usize| start.wrapping_add(index * buffer.element().size);
        // SAFETY: the layout gives these distances to pointers of the field's own object.
        unsafe {
            set_pointer(at.add(buffer.offset), start);
            if let Length::End(end) = buffer.length {
                set_pointer(at.offset(end), nth(count));
            }
            if let Some(Capacity::End(end)) = buffer.capacity {
                set_pointer(at.offset(end), nth(capacity));
            }
        }
        self.defer().checks.push(Check::Length(at, loaded));
    }

    /// Takes spare capacity for `count` elements from the graph's budget, if that has enough. No bytes
    /// of the stream stand behind it, so without a budget a short stream could ask for any amount.
    pub fn take_spare(&mut self, count: usize, size: usize) -> bool {
        let left = count.checked_mul(size).and_then(|it| self.spare_budget.checked_sub(it));
        self.spare_budget = left.unwrap_or(self.spare_budget);
        left.is_some()
    }

    fn allocate_buffer(
        &mut self,
        id: u32,
        buffer: &'static Buffer,
        count: usize,
        spare: usize,
    ) -> Result<()> {
        let (element, number) = (buffer.element(), usize::from(self.id_state(id)?.ty));
        let Def::Sequence(stored) = &self.schema[number].def else {
            return Err(damaged("a buffer has no elements"));
        };
        let claimed = count.checked_mul(self.schema[stored.element].min_size);
        let left = claimed.and_then(|it| self.element_budget.checked_sub(it));
        self.element_budget = left.ok_or_else(|| damaged("a buffer is longer than its graph"))?;
        let has_spare = self.take_spare(spare, element.size);
        if !has_spare && buffer.capacity.is_none() {
            return Err(error!(
                Range,
                "it needs room for {spare} more of `{}`, which is past the limit: give it a `capacity` \
                 in class.cfg, so that it can shrink",
                element.ty
            ));
        }
        let capacity = count + if has_spare { spare } else { 1 };
        let loaded = LoadedBuffer { buffer, count, capacity };
        let plan = plan_for(self.schema, self.plans, number, buffer.allocation.elements);
        let start = loaded.allocate()?;
        // SAFETY: the block has room for `capacity` elements.
        unsafe {
            let end = start.add(count * element.size);
            if !element.is_plain() {
                zero(start, capacity * element.size);
            } else if buffer.capacity.is_none() {
                zero(end, (capacity - count) * element.size);
            }
            // `delete[]` will destroy as many elements as the cookie says.
            if buffer.allocation.cookie() > 0 {
                self.default_later(element, end, capacity - count);
            }
        }
        self.defer().buffers.insert(id, loaded);
        self.state.ids[id as usize].flags |= flag::BUFFER;
        self.assign(id, plan, start);
        Ok(())
    }

    /// Fills the entry `id`, which is the elements of a buffer, at `start`.
    #[inline(never)]
    pub unsafe fn buffer_elements(&mut self, id: u32, plan: PlanRef, start: *mut u8) -> Result<()> {
        let count = self.state.buffers[&id].count;
        match &plan.body().mapping {
            Mapping::Elements(it)
                if it.functors.is_empty() && self.input.varint()? == count + INLINE =>
            {
                // SAFETY: `allocate_buffer` made room for that many elements.
                unsafe { self.elements(it.element, start, count, 1) }
            }
            _ => Err(damaged("a buffer and its elements disagree")),
        }
    }
}

impl LoadedBuffer {
    /// In bytes, with the array cookie.
    fn size(&self) -> usize {
        let elements = self.capacity.saturating_mul(self.buffer.element().size);
        elements.saturating_add(self.buffer.allocation.cookie())
    }

    fn allocate(&self) -> Result<*mut u8> {
        let (allocation, ty, size) =
            (&self.buffer.allocation, self.buffer.element().ty, self.size());
        let (cookie, mut count) = (allocation.cookie(), self.capacity.max(1));
        let is_array = allocation.allocator == BufferAllocator::NewArray;
        // SAFETY: each allocator gets the arguments that it declares, and `size` covers the cookie.
        unsafe {
            let memory: *mut u8 = match (allocation.operators, allocation.allocator) {
                (Some(it), _) => it.allocate.get(null_mut(), &[(&raw mut count).cast()])?,
                _ if allocation.is_own() => ty.allocate_bytes(size, is_array)?.as_ptr(),
                (_, BufferAllocator::Malloc) if ty.align() <= 16 => {
                    libc::malloc(size.max(1)).cast()
                }
                (_, BufferAllocator::Malloc) => {
                    libc::aligned_alloc(ty.align(), size.max(ty.align())).cast()
                }
                _ => (ty.allocating_module()?.allocate)(size, ty.align(), is_array).cast(),
            };
            if memory.is_null() {
                return Err(error!(OutOfMemory, "no memory for {} of `{ty}`", self.capacity));
            }
            if cookie > 0 {
                memory.add(cookie - WORD).cast::<usize>().write(self.capacity * ty.flattened().1);
            }
            Ok(memory.add(cookie))
        }
    }

    /// # Safety
    /// `start` came from [`LoadedBuffer::allocate`], and holds nothing that is live.
    pub unsafe fn free(&self, start: *mut u8) {
        let (allocation, ty) = (&self.buffer.allocation, self.buffer.element().ty);
        let (mut memory, mut count) =
            (start.wrapping_sub(allocation.cookie()), self.capacity.max(1));
        let is_array = allocation.allocator == BufferAllocator::NewArray;
        // SAFETY: these are the cases of `allocate`, so the memory goes back where it came from.
        unsafe {
            match (allocation.operators, allocation.allocator) {
                (Some(it), _) => {
                    let argv = [(&raw mut memory).cast(), (&raw mut count).cast()];
                    // An allocator's `deallocate` may not throw.
                    let _ = it.deallocate.call(null_mut(), &argv, null_mut());
                }
                _ if allocation.is_own() => ty.deallocate_bytes(memory, self.size(), is_array),
                (_, BufferAllocator::Malloc) => libc::free(memory.cast()),
                _ => {
                    _ = ty
                        .allocating_module()
                        .map(|it| (it.deallocate)(memory.cast(), ty.align(), is_array))
                }
            }
        }
    }
}
