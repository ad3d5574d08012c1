//! Frees all that a failed load has made.
//!
//! Invariant: no destructor runs on a class that the load put together, since none can be trusted
//! with half a graph. Pointers are not followed: every entry is found through its id.

use super::Loader;
use super::adapted::parts_of;
use super::state::{Check, Staged, Task, flag};
use crate::format::tables::ROOT;
use crate::memory::{is_zero, zero};
use crate::read::defaults::{construct_empty, data_len};
use foldhash::{HashMap, HashSet};
use metart::layout::{Adapted, Elements, Layout, LayoutKind, Listing};
use metart::standard::{Builder, Container};

/// A value by its address and that of its description, since several may begin at one address.
type Key = (usize, usize);

fn key<T>(at: *mut u8, description: &T) -> Key {
    (at.addr(), std::ptr::from_ref(description).addr())
}

/// Invariant: each value in `work` is zero or constructed, and is listed once.
#[derive(Default)]
struct Teardown {
    /// Adjacent values that have yet to be looked at.
    work: Vec<(&'static Layout, *mut u8, usize)>,
    /// The sets and maps whose elements were not inserted yet.
    builders: HashMap<Key, Box<Builder>>,
    /// The member that was loaded into each union, whose tag may not be.
    union_members: HashMap<Key, Option<usize>>,
    /// Outer ones come before those inside them.
    containers: Vec<(*mut u8, Emptied)>,
    /// The objects that were loaded by their fields in spite of an adapter.
    by_fields: HashSet<(usize, metart::Type)>,
}

/// A container that is freed once its elements have been taken apart.
enum Emptied {
    Standard(&'static Container, Option<Box<Builder>>),
    Adapted(&'static Elements, Listing),
}

impl Loader<'_> {
    /// # Safety
    /// The load has failed, and nothing that it made is used again.
    #[cold]
    pub unsafe fn tear_down(&mut self) {
        let (state, mut staged_values) = (&mut *self.state, Vec::new());
        if state.cannot_tear_down {
            return;
        }
        let mut teardown =
            Teardown { by_fields: std::mem::take(&mut state.by_fields), ..Teardown::default() };
        // SAFETY: all of the load's memory is zero or constructed, and each piece is freed once, after
        // whatever lies in it. Control blocks go last, since a destructor may still release a share.
        unsafe {
            for task in state.tasks.drain(..) {
                match task {
                    Task::Insert { at, collection, builder, .. } => {
                        teardown.builders.extend(builder.map(|it| (key(at, collection), it)))
                    }
                    Task::Staged(Staged { values, layout, .. }) => {
                        teardown.work.push((layout, values.start(), values.addresses().len()));
                        staged_values.push(values);
                    }
                }
            }
            state.defaults[..state.applied_defaults].iter().for_each(|(at, it)| it.undo(*at));
            for check in &state.checks {
                if let Check::Tag { at, union, index } = *check {
                    teardown.union_members.insert(key(at, union), index);
                }
            }
            let entries = || (0..).zip(&state.ids).filter(|(_, entry)| entry.plan != 0);
            for (id, entry) in entries() {
                match state.buffers.get(&id) {
                    Some(it) => teardown.work.push((it.buffer.element(), entry.address, it.count)),
                    // An out-of-line value is found through the value that it lies in.
                    None if entry.is(flag::BORROWED) && id != ROOT => {}
                    None => {
                        teardown.work.push((self.plans.get(entry.plan).layout, entry.address, 1))
                    }
                }
                teardown.free_contents();
            }
            teardown.free_contents();
            for (id, entry) in entries().filter(|it| !it.1.is(flag::BORROWED | flag::IN_BLOCK)) {
                match state.buffers.get(&id) {
                    Some(buffer) => buffer.free(entry.address),
                    None => self.plans.get(entry.plan).layout.ty.deallocate(entry.address),
                }
            }
            state.control_blocks().for_each(|block| block.free());
        }
    }
}

impl Teardown {
    /// Frees what the values in `work` own.
    fn free_contents(&mut self) {
        while let Some((layout, start, count)) = self.work.pop() {
            if count > 0 && !layout.is_plain() {
                self.work.push((layout, start.wrapping_add(layout.size), count - 1));
                // SAFETY: a value in `work` is zero or constructed, and this one has just left the list.
                unsafe { self.take_apart(layout, start) };
            }
        }
        while let Some((at, container)) = self.containers.pop() {
            // SAFETY: its elements own nothing any more, and the containers inside them are freed.
            unsafe {
                match container {
                    Emptied::Standard(container, None) => container.open(at).release(),
                    Emptied::Standard(_, Some(builder)) => builder.abandon(),
                    Emptied::Adapted(elements, listing) => destroy_emptied(elements, &listing, at),
                }
            };
        }
    }

    /// Destroys a string or the like, and lists the parts of anything else.
    unsafe fn take_apart(&mut self, layout: &'static Layout, at: *mut u8) {
        let part = |offset: usize, layout| (layout, at.wrapping_add(offset), 1);
        // SAFETY: a value that is not all zero is constructed, and a choice's index is valid as zero too.
        unsafe {
            match layout.kind() {
                _ if self.by_fields.remove(&(at.addr(), layout.ty)) => {
                    self.work.push((Layout::declared(layout.ty), at, 1))
                }
                LayoutKind::LiveArray(it) => self.work.push((it.element, at, it.capacity)),
                LayoutKind::Record(record) => {
                    let members = record.members.iter().filter(|member| member.bits.is_none());
                    self.work.extend(members.map(|it| part(it.offset, it.layout)));
                }
                &LayoutKind::Array { element, len } => self.work.push((element, at, len)),
                LayoutKind::Choice { choice, alternatives } => {
                    let index = choice.index(at);
                    self.work.extend(index.map(|it| part(choice.value_offset(), alternatives[it])));
                }
                LayoutKind::Union(union) => {
                    let index = self.union_members.remove(&key(at, union)).flatten();
                    self.work.extend(index.map(|it| part(0, union.members[it].layout)));
                }
                _ if is_zero(at, data_len(layout)) => {}
                LayoutKind::Text { .. }
                | LayoutKind::Bits(_)
                | LayoutKind::Lock
                | LayoutKind::Codec { .. } => _ = layout.ty.destroy(at),
                LayoutKind::Container(it) => {
                    let (builder, node) =
                        (self.builders.remove(&key(at, it)), |at| (it.element, at, 1));
                    self.work.extend(it.functors.iter().map(|it| part(it.0, it.1)));
                    match (it.container.open(at).contiguous(), &builder) {
                        (Some((start, count)), _) => self.work.push((it.element, start, count)),
                        _ if it.element.is_plain() => {}
                        (_, Some(builder)) => self.work.extend(builder.elements().map(node)),
                        (_, None) => self.work.extend(it.container.open(at).elements().map(node)),
                    }
                    self.containers.push((at, Emptied::Standard(&it.container, builder)));
                }
                LayoutKind::Adapted(Adapted::Container(it)) => self.empty_out(&it.elements, at),
                LayoutKind::Adapted(Adapted::Choice(it)) => match it.current(at) {
                    Ok(Some((_, value))) => self.empty_out(value, at),
                    _ => _ = layout.ty.destroy(at),
                },
                _ => {}
            }
        }
    }

    /// Has the elements of a live adapted object taken apart, and the object destroyed after that.
    unsafe fn empty_out(&mut self, elements: &'static Elements, at: *mut u8) {
        // SAFETY: the object is live. Elements that it gives only copies of were complete when it got them.
        unsafe {
            let Ok(listing) = elements.list(at) else { return };
            if listing.has_copies() || elements.layout.is_plain() {
                return drop(elements.owner.destroy(at));
            }
            self.work.extend(parts_of(elements, &listing).map(|(at, part)| (part.layout, at, 1)));
            self.containers.push((at, Emptied::Adapted(elements, listing)));
        }
    }
}

/// Only its own destructor can free an adapted container, and that needs live elements. So empty ones
/// take the place of those that are gone. Where none can be made, the container's memory is lost.
unsafe fn destroy_emptied(elements: &'static Elements, listing: &Listing, at: *mut u8) {
    // SAFETY: nothing is left in the memory of each part, and the container itself is live.
    unsafe {
        let is_refilled = parts_of(elements, listing).all(|(at, part)| {
            zero(at, data_len(part.layout));
            part.has_blank && construct_empty(part.layout, at).is_ok()
        });
        if is_refilled {
            let _ = elements.owner.destroy(at);
        }
    }
}
