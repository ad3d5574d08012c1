//! Finds the address of a location, once everything that it may lie in has been loaded.

use super::Loader;
use super::state::Items;
use crate::error::{damaged, error};
use crate::format::tables::{Location, Parent, bad_id};
use crate::format::wire::Cursor;
use crate::memory::pointer_at;
use crate::read::bind::plan_for;
use crate::read::plan::{Mapping, PlanRef};
use metart::layout::{Adapted, Layout, LayoutKind, base_offset, is_function_for};
use metart::literals::pooled;
use metart::standard::Container;
use metart::{Error, Result, Type, static_named};
use std::ptr::with_exposed_provenance_mut;

/// Where a pointer is to point.
pub struct Found {
    pub address: *mut u8,
    /// How many adjacent values of the pointer's type begin there.
    pub count: usize,
    /// The container whose element or end it is, that container's address, and the index.
    pub container: Option<(&'static Container, *mut u8, usize)>,
}

/// A loaded value on the way to a location: its plan, its address, and how many like it begin there.
type Stop = (PlanRef, *mut u8, usize);

#[cold]
fn lost() -> Error {
    error!(
        Mismatch,
        "it points into something that was dropped, or has changed too much to be found"
    )
}

impl Loader<'_> {
    /// Allocates the skipped object that `id` lies in. The only pointers to an object may be ones into
    /// its members, which do not allocate it as they are read.
    pub fn allocate_parent(&mut self, id: u32) -> Result<()> {
        let mut id = match self.location(id)? {
            None => id,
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
        while self.id_state(id)?.plan == 0 {
            // A buffer or an out-of-line container gets its memory from the entry that names it.
            let Some(&owner) = self.state.owners.get(&id) else {
                let plan = self.entry_plan(id, None).map_err(|_| lost())?;
                return self.allocate(id, plan).map(drop);
            };
            id = owner;
        }
        Ok(())
    }

    /// # Safety
    /// Every entry that has memory is loaded, and each union's tag has been checked.
    pub unsafe fn find(&mut self, id: u32, pointee: Type) -> Result<Found> {
        let entry = Location::Within { parent: Parent::Entry(id), steps: &[], base: 0 };
        let (address, count) = match self.location(id)?.unwrap_or(entry) {
            Location::Within { parent, steps, base } => {
                // SAFETY: the entries are loaded and the tags are checked, as this function requires.
                return unsafe { self.find_within(parent, Cursor(steps), base, pointee) };
            }
            Location::Nothing => (0, 0),
            Location::Literal { width, bytes }
                if pointee.is_character() && pointee.size() == width =>
            {
                (pooled(bytes).as_ptr().addr(), bytes.len() / width + 1)
            }
            Location::Literal { .. } => {
                return Err(error!(
                    Mismatch,
                    "the stream holds text where a `{pointee}` is wanted"
                ));
            }
            Location::Function(name) => (function_address(name, pointee)?, 1),
            Location::StaticTarget(name) => (static_target(name, pointee)?, usize::MAX),
            Location::Refused(_) => return Err(damaged("it holds a value that was refused")),
            Location::Capacity { .. } => return Err(bad_id()),
        };
        Ok(Found { address: with_exposed_provenance_mut(address), count, container: None })
    }

    unsafe fn find_within(
        &mut self,
        parent: Parent,
        mut steps: Cursor,
        base: usize,
        mut pointee: Type,
    ) -> Result<Found> {
        let mut container = None;
        let (mut plan, mut at, mut count) = match parent {
            Parent::Entry(id) => {
                let entry = Some(self.id_state(id)?).filter(|it| it.plan != 0).ok_or_else(lost)?;
                let plan = self.plans.get(entry.plan);
                match self.state.buffers.get(&id) {
                    Some(buffer) => element(plan, entry.address, buffer.count, steps.varint()?)?,
                    None => (plan, entry.address, 1),
                }
            }
            Parent::Element { position, index } => {
                let loaded = self.state.tracked_at(position).and_then(|it| it.loaded.as_ref());
                let &(plan, at, ref items) = loaded.ok_or_else(lost)?;
                if let (LayoutKind::Container(it), []) = (plan.layout.kind(), steps.0) {
                    container = Some((&it.container, at, index));
                }
                match (items, container) {
                    (&Items::Contiguous(start, count), _) => element(plan, start, count, index)?,
                    (Items::Nodes(all), Some((it, ..))) if index == all.len() => {
                        // SAFETY: the container at `at` has been built.
                        element(plan, unsafe { it.open(at).end_position() }, 0, 0)?
                    }
                    (Items::Nodes(all), _) => {
                        element(plan, *all.get(index).ok_or_else(lost)?, 1, 0)?
                    }
                }
            }
            Parent::Variable { name, ty } => {
                let Some((own, address)) =
                    static_named(name).and_then(|it| Some((it.ty?, it.address)))
                else {
                    return Err(error!(
                        NotFound,
                        "it points to the variable `{name}`, which no module knows"
                    ));
                };
                let number = *self.state.types.get(ty).ok_or_else(bad_id)?;
                let plan = plan_for(self.schema, self.plans, number, Layout::of(own));
                pointee = if pointee == Type::VOID { own } else { pointee };
                (plan, with_exposed_provenance_mut(address), 1)
            }
        };
        while !steps.0.is_empty() || !plan.layout.ty.is_a(pointee) {
            let ty = Some(plan.layout.ty).filter(|_| count > 0).ok_or_else(lost)?;
            // SAFETY: `count` is not 0, so `at` is a loaded value of the plan and not the end of an array.
            (plan, at, count) = unsafe { step(plan, at, &mut steps) }.map_err(|_| {
                error!(
                    Mismatch,
                    "it points to a `{pointee}` in a `{ty}`, which no longer has that one"
                )
            })?;
        }
        let offset = base_offset(plan.layout.ty, pointee, base).ok_or_else(lost)?;
        if plan.layout.ty != pointee {
            (count, container) = (Some(1).filter(|_| count > 0).ok_or_else(lost)?, None);
        }
        Ok(Found { address: at.wrapping_add(offset), count, container })
    }
}

fn function_address(name: &str, pointee: Type) -> Result<usize> {
    match static_named(name).filter(|it| it.ty.is_none()) {
        Some(function) if is_function_for(name, pointee) => Ok(function.address),
        Some(_) => Err(error!(
            Mismatch,
            "the stream holds the function `{name}` where a `{pointee}` is wanted"
        )),
        None => Err(error!(NotFound, "it points to the function `{name}`, which no module knows")),
    }
}

/// The address in the static pointer with this name.
fn static_target(name: &str, pointee: Type) -> Result<usize> {
    let is_related = |to: Type| to.is_a(pointee) || pointee.is_a(to);
    match static_named(name)
        .filter(|it| it.ty.and_then(Type::pointee).is_some_and(|to| is_related(to.ty)))
    {
        // SAFETY: the module gives this as the address of a static variable of pointer type.
        Some(it) => Ok(unsafe { pointer_at(with_exposed_provenance_mut(it.address)) }.addr()),
        None => Err(error!(
            NotFound,
            "it points to what `{name}` does, and no module knows such a static pointer"
        )),
    }
}

/// An element of the sequence with this plan, whose `count` elements begin at `start`, or its end.
fn element(plan: PlanRef, start: *mut u8, count: usize, index: usize) -> Result<Stop> {
    match (&plan.body().mapping, count.checked_sub(index)) {
        (Mapping::Elements(it), Some(rest)) => {
            Ok((it.element, start.wrapping_add(index * it.element.layout.size), rest))
        }
        _ => Err(lost()),
    }
}

/// Takes one of a location's steps.
///
/// # Safety
/// `at` is a loaded value of the plan.
unsafe fn step(plan: PlanRef, at: *mut u8, steps: &mut Cursor) -> Result<Stop> {
    if let Mapping::ByFields(fields) = plan.body().mapping {
        // SAFETY: it is the same value, and that plan has loaded it.
        return unsafe { step(fields, at, steps) };
    }
    // SAFETY: the value is loaded, and so is the tag that says which alternative it holds.
    let (index, offset) = unsafe {
        match plan.layout.kind() {
            LayoutKind::Choice { choice, .. } => (choice.index(at), choice.value_offset()),
            LayoutKind::Union(union) => (union.index(at), 0),
            LayoutKind::Adapted(Adapted::Choice(choice)) => {
                let (index, value) = choice.current(at)?.ok_or_else(lost)?;
                let listing = Some(value.list(at)?).filter(|it| !it.has_copies());
                let start = listing.and_then(|it| it.nth(0)).ok_or_else(lost)?;
                (Some(index), start.addr().wrapping_sub(at.addr()))
            }
            _ => (Some(0), 0),
        }
    };
    let part = match (&plan.body().mapping, plan.layout.kind()) {
        (Mapping::Inner(part), _) if index.is_some() => Some((part.plan, part.offset)),
        (&Mapping::Present(plan), _) => Some((plan, offset)),
        (Mapping::Fields(parts), _) => {
            parts[steps.index(parts.len())?].map(|it| (it.plan, it.offset))
        }
        (Mapping::Elements(_), &LayoutKind::Array { len, .. }) => {
            return element(plan, at, len, steps.varint()?);
        }
        (Mapping::Alternatives(plans), _) => {
            let (stored, plan) = plans[steps.index(plans.len())?];
            (Some(stored) == index).then_some((plan, offset))
        }
        _ => None,
    };
    part.map(|(plan, offset)| (plan, at.wrapping_add(offset), 1)).ok_or_else(lost)
}
