//! Frees all that a failed load has made.
//!
//! Invariant: no destructor runs on a class that the load put together, since none can be trusted
//! on half a graph. Pointers are not followed: every entry is found through its slot.

use super::Loader;
use crate::memory::{Scratch, is_zero};
use crate::read::state::{Check, Task, flag};
use foldhash::HashMap;
use metart::layout::{Layout, LayoutKind};
use metart::standard::{Builder, Container};

/// A value by its address and its form's, since several may begin at one address.
type Key = (usize, usize);

fn key<T>(at: *mut u8, form: &T) -> Key {
    (at.addr(), std::ptr::from_ref(form).addr())
}

#[derive(Default)]
struct Teardown {
    /// Values in a row that have yet to be looked at.
    work: Vec<(&'static Layout, *mut u8, usize)>,
    unlinked: HashMap<Key, Box<Builder>>,
    alternatives: HashMap<Key, Option<usize>>,
    /// Outer ones come before those inside them.
    containers: Vec<(&'static Container, *mut u8, Option<Box<Builder>>)>,
}

impl Loader<'_> {
    /// # Safety
    /// The load has failed, and nothing of it is used again.
    #[cold]
    pub unsafe fn tear_down(&mut self) {
        let (state, mut teardown) = (&mut *self.state, Teardown::default());
        let mut stand_ins: Vec<Scratch> = Vec::new();
        // SAFETY: all of the load's memory is zero or constructed, and each piece is freed once,
        // after whatever lies in it. No block is freed while a destructor may still count it down.
        unsafe {
            for task in state.tasks.drain(..) {
                match task {
                    Task::Insert { at, collection, builder, .. } => {
                        teardown.unlinked.extend(builder.map(|it| (key(at, collection), it)))
                    }
                    Task::Decode { at, layout, stand_in: room, is_done } => {
                        if is_done {
                            let _ = layout.ty.destroy(at);
                        }
                        teardown.work.extend(
                            layout.parts().into_iter().map(|part| (part, room.address(), 1)),
                        );
                        stand_ins.push(room);
                    }
                }
            }
            state.defaults[..state.applied_defaults]
                .iter()
                .for_each(|(at, defaults)| defaults.undo(*at));
            for check in &state.checks {
                if let Check::Tag { at, union, index } = *check {
                    teardown.alternatives.insert(key(at, union), index);
                }
            }
            let entries = || (0..).zip(&state.ids).filter(|(_, slot)| slot.plan != 0);
            for (id, slot) in entries() {
                match state.buffers.get(&id) {
                    Some(it) => teardown.work.push((it.buffer.element(), slot.address, it.count)),
                    // What was postponed is found through the value that it lies in.
                    None if slot.is(flag::BORROWED) && id != crate::format::tables::ROOT => {}
                    None => teardown.work.push((self.plans.get(slot.plan).layout, slot.address, 1)),
                }
                teardown.clear_out();
            }
            teardown.clear_out();
            for (id, slot) in
                entries().filter(|(_, slot)| !slot.is(flag::BORROWED | flag::IN_BLOCK))
            {
                match state.buffers.get(&id) {
                    Some(buffer) => buffer.free(slot.address),
                    None => self.plans.get(slot.plan).layout.ty.deallocate(slot.address),
                }
            }
            state
                .blocks
                .iter()
                .flatten()
                .chain(state.expired.values())
                .for_each(|block| block.free());
        }
    }
}

impl Teardown {
    /// Frees what the values in `work` hold.
    unsafe fn clear_out(&mut self) {
        // SAFETY: the caller vouches for the values. A container goes after all that is inside it.
        unsafe {
            while let Some((layout, start, count)) = self.work.pop() {
                if count == 0 || layout.is_plain() {
                    continue;
                }
                self.work.push((layout, start.add(layout.size), count - 1));
                self.take_apart(layout, start);
            }
            while let Some((container, at, builder)) = self.containers.pop() {
                builder.map_or_else(|| container.open(at).release(), |builder| builder.abandon());
            }
        }
    }

    unsafe fn take_apart(&mut self, layout: &'static Layout, at: *mut u8) {
        // SAFETY: the value is zero or constructed, and so are its parts.
        unsafe {
            match layout.kind() {
                LayoutKind::Record(record) => {
                    let members = record.members.iter().filter(|member| member.bits.is_none());
                    self.work
                        .extend(members.map(|member| (member.layout, at.add(member.offset), 1)));
                }
                &LayoutKind::Array { element, len } => self.work.push((element, at, len)),
                LayoutKind::Choice { choice, alternatives } => {
                    self.work.extend(
                        choice
                            .index(at)
                            .map(|it| (alternatives[it], at.add(choice.value_offset()), 1)),
                    );
                }
                LayoutKind::Union(union) => {
                    let index = self.alternatives.remove(&key(at, union)).flatten();
                    self.work.extend(index.map(|index| (union.members[index].layout, at, 1)));
                }
                _ if is_zero(at, layout.size) => {}
                LayoutKind::Text { .. } | LayoutKind::Bits(_) | LayoutKind::Lock => {
                    drop(layout.ty.destroy(at))
                }
                LayoutKind::Container(it) => {
                    let builder = self.unlinked.remove(&key(at, it));
                    self.work.extend(
                        it.functors.iter().map(|&(offset, functor)| (functor, at.add(offset), 1)),
                    );
                    match (it.container.open(at).contiguous(), &builder) {
                        (Some((start, count)), _) => self.work.push((it.element, start, count)),
                        _ if it.element.is_plain() => {}
                        (_, Some(builder)) => {
                            self.work.extend(builder.elements().map(|at| (it.element, at, 1)))
                        }
                        (_, None) => self
                            .work
                            .extend(it.container.open(at).elements().map(|at| (it.element, at, 1))),
                    }
                    self.containers.push((&it.container, at, builder));
                }
                _ => {}
            }
        }
    }
}
