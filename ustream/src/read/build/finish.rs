//! Does what had to wait until every value was loaded, in the order that each step needs.

use super::Loader;
use super::locations::Found;
use super::state::{Check, Fixup, LoadState, LoadedBuffer, Maker, Staged, Task};
use crate::error::{blame, damaged, error};
use crate::memory::{is_zero, pointer_at, prefetch, set_pointer};
use metart::heap::Heap;
use metart::layout::{Capacity, Layout, LayoutKind, Length};
use metart::model::Walks;
use metart::{Error, Result};
use std::collections::hash_map::Entry;
use std::mem::take;
use std::ptr::null_mut;

/// How many turns early a waiting pointer is prefetched.
const FIXUPS_AHEAD: usize = 16;

/// # Safety
/// The methods after `finish` are its steps. Each needs the steps before it to have succeeded.
impl Loader<'_> {
    /// # Safety
    /// Every entry has been filled or skipped, and the checksum is verified. It runs once.
    #[inline(never)]
    pub unsafe fn finish(&mut self) -> Result<()> {
        self.revisit()?;
        let mut next = 0;
        while let Some(&fixup) = self.state.fixups.get(next) {
            self.allocate_parent(fixup.id).map_err(|error| fixup.blame(error))?;
            self.revisit()?;
            next += 1;
        }
        // SAFETY: every entry with memory is now loaded. Tags are checked before a location is followed
        // through a union, pointers are set before the library's code runs, and hooks come last.
        unsafe {
            let mut aside = Vec::new();
            for (at, defaults) in &self.state.defaults {
                defaults.apply(*at, &mut aside)?;
                self.state.applied_defaults += 1;
            }
            self.state.checks.iter().try_for_each(|check| check.run())?;
            let (checked, fixups) = (self.state.checks.len(), take(&mut self.state.fixups));
            for (index, &fixup) in fixups.iter().enumerate().filter(|it| !it.1.needs_buckets()) {
                fixups.get(index + FIXUPS_AHEAD).iter().for_each(|soon| prefetch(soon.at));
                self.fix(fixup).map_err(|error| fixup.blame(error))?;
            }
            self.state.checks[checked..].iter().try_for_each(|check| check.run())?;
            for (fixup, owner) in take(&mut self.state.weak) {
                self.fix_weak(fixup, owner).map_err(|error| fixup.blame(error))?;
            }
            self.make_owners()?;
            self.run_tasks(0)?;
            for &fixup in fixups.iter().filter(|it| it.needs_buckets()) {
                self.fix(fixup).map_err(|error| fixup.blame(error))?;
            }
            self.run_hooks(0)?;
            self.release_staged(0);
            self.state.control_blocks().for_each(|block| block.release());
        }
        Ok(())
    }

    unsafe fn fix(&mut self, Fixup { at, id, pointee, wrapper }: Fixup) -> Result<()> {
        // SAFETY: the entries are loaded and their tags checked. `at` is zeroed memory for the pointer
        // or its wrapper, and the location is found to have all the elements that are read.
        unsafe {
            let Found { address, count: found, container } = self.find(id, pointee.ty)?;
            let Some((kind, count, spare)) = wrapper else {
                set_pointer(at, address);
                return Ok(());
            };
            let Some(capacity) = count.checked_add(spare).filter(|&needed| needed <= found) else {
                return Err(error!(Range, "it needs {count} elements, and its place has {found}"));
            };
            match kind {
                LayoutKind::View { view, .. } => view.construct(at, address, count),
                LayoutKind::Iterator { cursor, .. } => {
                    cursor.construct(at, address, container.filter(|it| cursor.fits(it.0)))
                }
                LayoutKind::Buffer(buffer) => {
                    let end = address.wrapping_add(count * pointee.size);
                    if matches!(buffer.length, Length::Terminated) && !is_zero(end, pointee.size) {
                        return Err(damaged("a string has no zero at its end"));
                    }
                    self.set_buffer(at, address, LoadedBuffer { buffer, count, capacity });
                    Ok(())
                }
                _ => unreachable!("no other kind wraps a pointer that waits"),
            }
        }
    }

    /// A weak pointer has expired unless a loaded `shared_ptr` owns its object.
    unsafe fn fix_weak(&mut self, fixup: Fixup, owner: u32) -> Result<()> {
        let (Some((LayoutKind::Shared { shared, .. }, ..)), 1..) = (fixup.wrapper, owner) else {
            return Ok(());
        };
        let entry = self.entry_of(owner)?.map(|it| it.0);
        let (address, block) = match entry.and_then(|id| *self.state.blocks.get(id as usize)?) {
            Some(block) if fixup.id == 0 => (null_mut(), block),
            // SAFETY: the entries are loaded and their tags checked.
            Some(block) => (unsafe { self.find(fixup.id, fixup.pointee.ty) }?.address, block),
            None => match self.state.expired.entry(entry.unwrap_or(owner)) {
                Entry::Occupied(made) => (null_mut(), *made.get()),
                Entry::Vacant(free) => (null_mut(), *free.insert(shared.allocate_empty()?)),
            },
        };
        // SAFETY: `at` is zeroed memory for the pointer, and the load holds a share of the block.
        unsafe { shared.construct(fixup.at, address, Some(block)) };
        Ok(())
    }

    /// Runs the tasks from the one at `first` on. Inner values come first. Keys that hold pointers come
    /// last, unless a codec may need them.
    pub unsafe fn run_tasks(&mut self, first: usize) -> Result<()> {
        let LoadState { tasks, cannot_tear_down, .. } = &mut *self.state;
        let keys_wait = !tasks[first..].iter().any(Task::may_need_keys);
        for is_last_round in [false, true] {
            for task in tasks[first..].iter_mut().rev() {
                match task {
                    _ if keys_wait && !is_last_round && task.has_pointer_keys() => {}
                    Task::Insert { builder, .. } => {
                        // SAFETY: the elements are loaded, and the pointers in them are set.
                        builder.take().map_or(Ok(()), |it| unsafe { it.finish() })?
                    }
                    Task::Staged(Staged { values, layout, destination }) => {
                        let Some(destination) = destination.take() else { continue };
                        let moves_owners = matches!(destination.maker, Maker::Elements(..))
                            && layout.reachable().has_pointers;
                        // SAFETY: the values are complete, and were staged for this object.
                        unsafe { destination.build(values) }
                            .inspect_err(|_| *cannot_tear_down = moves_owners)?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Task {
    fn maker(&self) -> Option<(&Maker, &'static Layout)> {
        let Task::Staged(staged) = self else { return None };
        Some((&staged.destination.as_ref()?.maker, staged.layout))
    }

    /// Whether it is for a codec that can follow pointers to other containers.
    fn may_need_keys(&self) -> bool {
        matches!(self.maker(), Some((Maker::Codec(_), stand_in)) if stand_in.reachable().has_pointers)
    }

    fn has_pointer_keys(&self) -> bool {
        match self.maker() {
            Some((Maker::Elements(elements, _), _)) => elements.placement().has_pointer_keys,
            _ => matches!(self, Task::Insert { has_pointer_keys: true, .. }),
        }
    }
}

impl Fixup {
    /// Whether it is an iterator that can be made only once its hashed container has its elements.
    fn needs_buckets(&self) -> bool {
        matches!(self.wrapper, Some((LayoutKind::Iterator { cursor, .. }, ..)) if cursor.walks() == Walks::Buckets)
    }

    #[cold]
    fn blame(self, error: Error) -> Error {
        blame(error, format_args!("a pointer to `{}`", self.pointee.ty))
    }
}

#[cold]
fn miscounted(count: usize, element: &Layout) -> Error {
    let ty = element.ty;
    error!(Mismatch, "the stream holds {count} of `{ty}`, and the fields that count them disagree")
}

impl Check {
    /// # Safety
    /// The field's object is loaded.
    pub unsafe fn run(&self) -> Result<()> {
        // SAFETY: the field, and the tag or the counts beside it, lie in one loaded object.
        unsafe {
            match *self {
                Check::Tag { at, union, index } if union.index(at) != index => Err(error!(
                    Mismatch,
                    "a union's tag is {}, which does not name the member that the stream holds",
                    union.tag.read(at)
                )),
                Check::LiveCount { at, array, count } if array.count(at) != Some(count) => {
                    Err(miscounted(count, array.element))
                }
                Check::Tag { .. } | Check::LiveCount { .. } => Ok(()),
                Check::Length(at, LoadedBuffer { buffer, count, capacity }) => {
                    if matches!(buffer.length, Length::Product { .. })
                        && !pointer_at(at.add(buffer.offset)).is_null()
                        && buffer.count(&mut Heap::new(), at) != Some(count)
                    {
                        return Err(miscounted(count, buffer.element()));
                    }
                    if let Some(Capacity::Count(field)) = buffer.capacity
                        && buffer.stated_capacity(at) > Some(capacity)
                    {
                        if field.expression.is_some() {
                            return Err(error!(
                                Range,
                                "a buffer's `capacity` is more than a load may reserve"
                            ));
                        }
                        field.write(at, capacity as i128);
                    }
                    Ok(())
                }
            }
        }
    }
}
