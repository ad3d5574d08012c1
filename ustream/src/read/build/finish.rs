//! Does what had to wait until every value was loaded, in the order that each step needs.

use super::Loader;
use super::locations::{Fixup, Found};
use crate::error::{damaged, error};
use crate::memory::{is_zero, pointer_at, prefetch, set_pointer};
use crate::read::state::{Check, Task};
use metart::heap::Heap;
use metart::layout::{Capacity, LayoutKind, Length};
use metart::model::Walks;
use metart::{Error, Result};
use std::collections::hash_map::Entry;
use std::ptr::null_mut;

/// How many turns early a waiting pointer is fetched into the cache.
const FIXUPS_AHEAD: usize = 16;

/// Every unsafe method needs all entries that have memory to be loaded.
impl Loader<'_> {
    #[inline(never)]
    pub unsafe fn finish(&mut self) -> Result<()> {
        // SAFETY: each step leaves what the next one reads whole.
        unsafe {
            self.revisit()?;
            let mut next = 0;
            while let Some(&fixup) = self.state.fixups.get(next) {
                self.make_holder(fixup).map_err(|error| blame(fixup, error))?;
                self.revisit()?;
                next += 1;
            }
            self.apply_defaults()?;
            self.state.checks.iter().try_for_each(|check| check.run())?;
            let checked = self.state.checks.len();
            let fixups = std::mem::take(&mut self.state.fixups);
            for (index, fixup) in fixups.iter().enumerate().filter(|it| !needs_buckets(it.1)) {
                fixups.get(index + FIXUPS_AHEAD).iter().for_each(|soon| prefetch(soon.at));
                self.fix(*fixup)?;
            }
            self.state.checks[checked..].iter().try_for_each(|check| check.run())?;
            for (fixup, owner) in std::mem::take(&mut self.state.weak) {
                self.fix_weak(fixup, owner).map_err(|error| blame(fixup, error))?;
            }
            self.run_tasks()?;
            fixups.iter().filter(|it| needs_buckets(it)).try_for_each(|&it| self.fix(it))?;
            for &(object, entry) in self.state.hooks.iter().rev() {
                entry
                    .call(object, &[], null_mut())
                    .map_err(|error| error.context("`after_load` failed"))?;
            }
            self.let_go();
        }
        Ok(())
    }

    unsafe fn apply_defaults(&mut self) -> Result<()> {
        let mut aside = Vec::new();
        for (at, defaults) in &self.state.defaults {
            // SAFETY: passed on from the caller.
            unsafe { defaults.apply(*at, &mut aside) }?;
            self.state.applied_defaults += 1;
        }
        Ok(())
    }

    unsafe fn fix(&mut self, fixup: Fixup) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { self.find(fixup.id, fixup.pointee.ty).and_then(|found| self.point(fixup, found)) }
            .map_err(|error| blame(fixup, error))
    }

    unsafe fn point(&mut self, fixup: Fixup, Found { address, room, owner }: Found) -> Result<()> {
        let (at, size) = (fixup.at, fixup.pointee.size);
        // SAFETY: `at` is zeroed room for the holder, and the place has the room that it needs.
        unsafe {
            let Some((layout, count, spare)) = fixup.holder else {
                set_pointer(at, address);
                return Ok(());
            };
            if count.checked_add(spare).is_none_or(|needed| needed > room) {
                return Err(error!(Range, "it needs {count} elements, and its place has {room}"));
            }
            match layout.kind() {
                LayoutKind::View { view, .. } => view.construct(at, address, count),
                LayoutKind::Iterator { cursor, .. } => {
                    cursor.construct(at, address, owner.filter(|it| cursor.fits(it.0)))
                }
                LayoutKind::Buffer(buffer) => {
                    if matches!(buffer.length, Length::Terminated)
                        && !is_zero(address.add(count * size), size)
                    {
                        return Err(damaged("a string has no zero at its end"));
                    }
                    self.set_buffer(buffer, at, address, count, count + spare);
                    Ok(())
                }
                _ => unreachable!("nothing else waits with a holder"),
            }
        }
    }

    /// A weak pointer whose object no `shared_ptr` has come to own has expired.
    unsafe fn fix_weak(&mut self, fixup: Fixup, owner: u32) -> Result<()> {
        let Some(LayoutKind::Shared { shared, .. }) = fixup.holder.map(|holder| holder.0.kind())
        else {
            return Ok(());
        };
        if owner == 0 {
            return Ok(());
        }
        let entry = self.entry_of(owner)?;
        let (address, block) = match entry.and_then(|id| *self.state.blocks.get(id as usize)?) {
            Some(block) if fixup.id == 0 => (null_mut(), block),
            // SAFETY: passed on from the caller.
            Some(block) => (unsafe { self.find(fixup.id, fixup.pointee.ty) }?.address, block),
            None => match self.state.expired.entry(entry.unwrap_or(owner)) {
                Entry::Occupied(made) => (null_mut(), *made.get()),
                Entry::Vacant(free) => (null_mut(), *free.insert(shared.allocate_empty()?)),
            },
        };
        // SAFETY: `at` is zeroed room for the pointer, and the load holds a share of the block.
        unsafe { shared.construct(fixup.at, address, Some(block)) };
        Ok(())
    }

    /// Inner values come first. Keys that hold pointers come last, unless a codec is waiting for them.
    unsafe fn run_tasks(&mut self) -> Result<()> {
        let tasks = &mut self.state.tasks;
        let is_for_codec = |task: &Task| matches!(task, Task::Decode { layout, .. } if layout.reachable().has_pointers);
        let holds_back = !tasks.iter().any(is_for_codec);
        for is_last_round in [false, true] {
            for task in tasks.iter_mut().rev() {
                // SAFETY: what the task reads is whole by now.
                unsafe {
                    match task {
                        Task::Insert { is_last: true, .. } if holds_back && !is_last_round => {}
                        Task::Insert { builder, .. } => {
                            builder.take().map_or(Ok(()), |builder| builder.finish())?
                        }
                        Task::Decode { at, layout, stand_in, is_done: is_done @ false } => {
                            if let LayoutKind::Codec { codec, .. } = layout.kind() {
                                let failed = |error: Error| {
                                    error.context(format_args!(
                                        "the codec for `{}` failed",
                                        layout.ty
                                    ))
                                };
                                codec
                                    .load(stand_in.address(), *at)
                                    .map_err(failed)
                                    .inspect_err(|_| at.write_bytes(0, layout.size))?;
                            }
                            *is_done = true;
                        }
                        Task::Decode { .. } => {}
                    }
                }
            }
        }
        Ok(())
    }

    /// Destroys the stand-ins, and gives up the load's own share of each control block.
    unsafe fn let_go(&mut self) {
        // SAFETY: the graph is whole, and none of these is used again.
        unsafe {
            for task in self.state.tasks.iter().rev() {
                if let Task::Decode { layout, stand_in: room, .. } = task
                    && let LayoutKind::Codec { stand_in, .. } = layout.kind()
                {
                    let _ = stand_in.ty.destroy(room.address());
                }
            }
            self.state
                .blocks
                .iter()
                .flatten()
                .chain(self.state.expired.values())
                .for_each(|block| block.release());
        }
    }
}

/// Whether it is an iterator that can be made only once its hashed container is linked.
fn needs_buckets(fixup: &Fixup) -> bool {
    let form = fixup.holder.map(|holder| holder.0.kind());
    matches!(form, Some(LayoutKind::Iterator { cursor, .. }) if cursor.walks() == Walks::Buckets)
}

#[cold]
fn blame(fixup: Fixup, error: Error) -> Error {
    match error.kind() {
        metart::ErrorKind::Damaged => error,
        _ => error.context(format_args!("a pointer to `{}`", fixup.pointee.ty)),
    }
}

impl Check {
    unsafe fn run(&self) -> Result<()> {
        // SAFETY: the field and its siblings are loaded.
        unsafe {
            match *self {
                Check::Tag { at, union, index } if union.index(at) != index => Err(error!(
                    Mismatch,
                    "a union's tag is {}, which does not name the member that the stream holds",
                    union.tag.read(at)
                )),
                Check::Tag { .. } => Ok(()),
                Check::Length { at, buffer, count, room } => {
                    let is_counted = matches!(buffer.length, Length::Product { .. });
                    if is_counted
                        && !pointer_at(at.add(buffer.offset)).is_null()
                        && buffer.count(&mut Heap::new(), at) != Some(count)
                    {
                        let element = buffer.element().ty;
                        return Err(error!(
                            Mismatch,
                            "the stream holds {count} of `{element}`, and the fields that count them disagree"
                        ));
                    }
                    if let Some(Capacity::Count(capacity)) =
                        buffer.capacity.filter(|_| buffer.stated_capacity(at) > Some(room))
                    {
                        capacity.write(at, room as i128);
                    }
                    Ok(())
                }
            }
        }
    }
}
