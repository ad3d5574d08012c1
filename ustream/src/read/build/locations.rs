//! Finds the address of each place, once everything that it may lie in has been loaded.

use super::Loader;
use crate::error::{damaged, error};
use crate::format::tables::{Parent, bad_id};
use crate::format::wire::Cursor;
use crate::read::bind::plan_for;
use crate::read::plan::{Job, PlanRef};
use crate::read::state::flag;
use metart::layout::{Layout, LayoutKind, base_offset, is_function_for};
use metart::literals::pooled;
use metart::standard::Container;
use metart::{Error, Result, Type};
use std::ptr::{null_mut, with_exposed_provenance_mut};

pub use crate::format::tables::Location;

/// A pointer that waits for its place.
#[derive(Clone, Copy)]
pub struct Fixup {
    pub at: *mut u8,
    pub id: u32,
    pub pointee: &'static Layout,
    /// What holds it, unless that is a bare pointer: its layout, its length and its room to spare.
    pub holder: Option<(&'static Layout, usize, usize)>,
}

impl Fixup {
    pub fn raw(at: *mut u8, id: u32, pointee: &'static Layout) -> Fixup {
        Fixup { at, id, pointee, holder: None }
    }
}

/// A sequence's elements, in the order of the stream.
pub enum Items {
    Contiguous(*mut u8, usize),
    Nodes(Vec<*mut u8>),
}

/// A sequence that a place lies in.
pub struct TrackedSequence {
    pub position: usize,
    /// How many elements it had room for, if that is more than it has.
    pub capacity: usize,
    /// Its plan, its address and its elements, once it is loaded.
    loaded: Option<(PlanRef, *mut u8, Items)>,
}

impl TrackedSequence {
    pub fn at(position: usize, capacity: usize) -> TrackedSequence {
        TrackedSequence { position, capacity, loaded: None }
    }
}

/// Where a place has turned out to be.
pub struct Found {
    pub address: *mut u8,
    /// How many values of the pointer's type lie there in a row.
    pub room: usize,
    /// The container whose element or end it is, and at which index.
    pub owner: Option<(&'static Container, *mut u8, usize)>,
}

#[cold]
fn lost() -> Error {
    error!(
        Mismatch,
        "it points into something that was dropped, or has changed too much to be found"
    )
}

impl<'a> Loader<'a> {
    /// `None` for an entry.
    #[inline]
    pub fn location(&self, id: u32) -> Result<Option<Location<'a>>> {
        match self.slot(id)? {
            slot if slot.is(flag::LOCATION) => {
                Location::read(&mut Cursor(&self.locations[slot.address.addr()..])).map(Some)
            }
            slot if slot.is(flag::DEFINED) => Ok(None),
            _ => Err(bad_id()),
        }
    }

    /// How much room the sequence of `count` elements whose head is at `position` is to have.
    #[inline(always)]
    pub fn capacity(&mut self, position: usize, count: usize, size: usize) -> usize {
        if position < self.next_tracked {
            count
        } else {
            self.tracked_capacity(position, count, size)
        }
    }

    #[cold]
    fn tracked_capacity(&mut self, position: usize, count: usize, size: usize) -> usize {
        let tracked = self.state.tracked.binary_search_by_key(&position, |it| it.position);
        let spare = tracked.map_or(0, |at| self.state.tracked[at].capacity.saturating_sub(count));
        if self.take_spare(spare, size) { count + spare } else { count }
    }

    /// Remembers the sequence whose head is at `position`, if a place lies in it.
    #[cold]
    pub fn track(
        &mut self,
        position: usize,
        plan: PlanRef,
        at: *mut u8,
        items: impl FnOnce() -> Items,
    ) {
        if position > self.body.len() {
            return;
        }
        let tracked = &mut self.state.tracked;
        let after = tracked.partition_point(|tracked| tracked.position <= position);
        if let Some(it) = tracked[..after].last_mut().filter(|tracked| tracked.position == position)
        {
            it.loaded = Some((plan, at, items()));
        }
        self.next_tracked = tracked.get(after).map_or(usize::MAX, |tracked| tracked.position);
    }

    /// Gives memory to the object that a pointer leads into, if nothing else has: the only pointer to
    /// an object may be one in the object itself.
    pub fn make_holder(&mut self, fixup: Fixup) -> Result<()> {
        let mut id = match self.location(fixup.id)? {
            None => fixup.id,
            Some(Location::Within { parent: Parent::Entry(id), .. })
                if self.location(id)?.is_none() =>
            {
                id
            }
            Some(Location::Within { parent: Parent::Element { position, .. }, .. }) => {
                let skipped = &self.state.skipped;
                match skipped.get(skipped.partition_point(|(bytes, _)| bytes.end <= position)) {
                    Some((bytes, id)) if bytes.contains(&position) => *id,
                    _ => return Ok(()),
                }
            }
            Some(_) => return Ok(()),
        };
        // A buffer or a postponed container gets its memory from the entry that names it.
        while let Some(&owner) =
            self.state.owners.get(&id).filter(|_| self.state.ids[id as usize].plan == 0)
        {
            id = owner;
        }
        if self.slot(id)?.plan == 0 {
            let plan = self.own_plan(id).map_err(|_| lost())?;
            self.allocate(id, plan)?;
        }
        Ok(())
    }

    /// # Safety
    /// Every entry that has memory is loaded, and each union's tag has been checked.
    pub unsafe fn find(&mut self, id: u32, pointee: Type) -> Result<Found> {
        let location = self.location(id)?.unwrap_or(Location::Within {
            parent: Parent::Entry(id),
            route: &[],
            base: 0,
        });
        let found = |address, room| Ok(Found { address, room, owner: None });
        match location {
            Location::Nothing => found(null_mut(), 0),
            Location::Literal { width, bytes }
                if pointee.is_character() && pointee.size() == width =>
            {
                let first = with_exposed_provenance_mut(pooled(bytes).as_ptr().addr());
                found(first, bytes.len() / width + 1)
            }
            Location::Function(name) => {
                match metart::static_named(name).filter(|it| it.ty.is_none()) {
                    Some(function) if is_function_for(name, pointee) => {
                        found(with_exposed_provenance_mut(function.address), 1)
                    }
                    Some(_) => Err(error!(
                        Mismatch,
                        "the stream holds the function `{name}` where a `{pointee}` is wanted"
                    )),
                    None => Err(error!(
                        NotFound,
                        "it points to the function `{name}`, which no module knows"
                    )),
                }
            }
            // SAFETY: passed on from the caller.
            Location::Within { parent: holder, route, base } => unsafe {
                self.find_within(holder, Cursor(route), base, pointee)
            },
            Location::Literal { .. } => {
                Err(error!(Mismatch, "the stream holds text where a `{pointee}` is wanted"))
            }
            Location::StaticTarget(name) => {
                let is_related = |to: Type| to.is_a(pointee) || pointee.is_a(to);
                let pointer = metart::static_named(name)
                    .filter(|it| it.ty.and_then(Type::pointee).is_some_and(|to| is_related(to.ty)))
                    .ok_or_else(|| error!(NotFound, "it points to what `{name}` does, and no module knows such a static pointer"))?;
                // SAFETY: it is a static variable that is a pointer.
                let target = unsafe {
                    crate::memory::pointer_at(with_exposed_provenance_mut(pointer.address))
                };
                found(target, usize::MAX)
            }
            Location::Refused(_) => Err(damaged("it holds a value that was refused")),
            Location::Capacity { .. } => Err(bad_id()),
        }
    }

    unsafe fn find_within(
        &mut self,
        holder: Parent,
        mut route: Cursor,
        base: usize,
        mut pointee: Type,
    ) -> Result<Found> {
        let mut owner = None;
        let (mut plan, mut at, mut room) = match holder {
            Parent::Entry(id) => {
                let slot = Some(self.slot(id)?).filter(|slot| slot.plan != 0).ok_or_else(lost)?;
                let plan = self.plans.get(slot.plan);
                match self.state.buffers.get(&id) {
                    Some(buffer) => nth(plan, slot.address, buffer.count, route.varint()?)?,
                    None => (plan, slot.address, 1),
                }
            }
            Parent::Element { position, index } => {
                let tracked = &self.state.tracked;
                let tracked = tracked
                    .binary_search_by_key(&position, |it| it.position)
                    .ok()
                    .and_then(|it| tracked[it].loaded.as_ref());
                let (plan, container, items) = tracked.ok_or_else(lost)?;
                if let (LayoutKind::Container(it), []) = (plan.layout.kind(), route.0) {
                    owner = Some((&it.container, *container, index));
                }
                match items {
                    &Items::Contiguous(start, count) => nth(*plan, start, count, index)?,
                    Items::Nodes(all) => match (all.get(index), owner) {
                        (Some(&element), _) => nth(*plan, element, 1, 0)?,
                        (None, Some((it, at, _))) if index == all.len() => {
                            // SAFETY: the container is live.
                            nth(*plan, unsafe { it.open(at).end_position() }, 0, 0)?
                        }
                        _ => return Err(lost()),
                    },
                }
            }
            Parent::Variable { name, ty } => {
                let known = metart::static_named(name).and_then(|it| Some((it.ty?, it.address)));
                let (own, address) = known.ok_or_else(|| {
                    error!(NotFound, "it points to the variable `{name}`, which no module knows")
                })?;
                let number = *self.state.types.get(ty).ok_or_else(bad_id)?;
                pointee = if pointee == Type::VOID { own } else { pointee };
                (
                    plan_for(self.schema, self.plans, number, Layout::of(own)),
                    with_exposed_provenance_mut(address),
                    1,
                )
            }
        };
        while !route.0.is_empty() || !plan.layout.ty.is_a(pointee) {
            if room == 0 {
                return Err(lost());
            }
            // SAFETY: `at` is a loaded value of the plan.
            (plan, at, room) = unsafe { step(plan, at, &mut route) }.map_err(|_| {
                error!(
                    Mismatch,
                    "it points to a `{pointee}` in a `{}`, which no longer has that one",
                    plan.layout.ty
                )
            })?;
        }
        let offset = base_offset(plan.layout.ty, pointee, base).ok_or_else(lost)?;
        if plan.layout.ty != pointee {
            (room, owner) = (Some(1).filter(|_| room > 0).ok_or_else(lost)?, None);
        }
        Ok(Found { address: at.wrapping_add(offset), room, owner })
    }
}

/// An element of a row, or its end: its plan, its address, and how many lie from there on.
fn nth(
    plan: PlanRef,
    start: *mut u8,
    count: usize,
    index: usize,
) -> Result<(PlanRef, *mut u8, usize)> {
    match (&plan.body().job, count.checked_sub(index)) {
        (Job::Elements(job), Some(room)) => {
            Ok((job.element, start.wrapping_add(index * job.element.layout.size), room))
        }
        _ => Err(lost()),
    }
}

/// Takes one step of a route.
unsafe fn step(
    plan: PlanRef,
    at: *mut u8,
    route: &mut Cursor,
) -> Result<(PlanRef, *mut u8, usize)> {
    // SAFETY: the caller vouches for the value, whose own tag says which alternative is live.
    let (index, offset) = unsafe {
        match plan.layout.kind() {
            LayoutKind::Choice { choice, .. } => (choice.index(at), choice.value_offset()),
            LayoutKind::Union(union) => (union.index(at), 0),
            _ => (Some(0), 0),
        }
    };
    let part = match (&plan.body().job, plan.layout.kind()) {
        (Job::Inner(part), _) if index.is_some() => Some((part.plan, part.offset)),
        (Job::Fields(parts), _) => {
            parts[route.index(parts.len())?].map(|part| (part.plan, part.offset))
        }
        (Job::Elements(_), &LayoutKind::Array { len, .. }) => {
            return nth(plan, at, len, route.varint()?);
        }
        (Job::Alternatives(plans), _) => Some(plans[route.index(plans.len())?])
            .filter(|it| Some(it.0) == index)
            .map(|it| (it.1, offset)),
        _ => None,
    };
    part.map(|(plan, offset)| (plan, at.wrapping_add(offset), 1)).ok_or_else(lost)
}
