//! Loads one graph: sets up its ids, fills its entries in order, and finishes it or tears it down.
//!
//! An object is allocated when a pointer first leads to it. An entry that none does, because a
//! field was dropped, is stepped over, and is filled later if one turns up.
//!
//! Invariant: all memory that a load has is either zero or constructed, so that a failure at any
//! point can be undone.

mod buffers;
pub(super) mod defaults;
mod finish;
mod locations;
mod plans;
mod pointers;
mod teardown;
mod values;

pub use buffers::LoadedBuffer;
pub use locations::{Fixup, TrackedSequence};
pub use plans::{PlanRef, Plans};

use crate::error::{damaged, error};
use crate::format::frame;
use crate::format::reader::Frames;
use crate::format::schema::{Def, Schema};
use crate::format::tables::{Location, Parent, ROOT, Tables, bad_id};
use crate::format::wire::Cursor;
use crate::memory::{CHUNK_LEN, bytes_at, copy, copy_with_checksum};
use crate::pool::recycle;
use crate::read::bind::{entry_type, plan_for};
use crate::read::state::{IdState, LoadState, flag};
use metart::layout::{Layout, LayoutKind};
use metart::{Result, Type};
use std::ptr::null_mut;

/// A payload at least this long has its checksum computed while its bulk is copied.
const LAZY_CHECK_LEN: usize = 1 << 20;

/// Where the root goes, and the proof that the stream can be trusted.
#[derive(Clone, Copy)]
pub struct LoadTarget(Destination);

#[derive(Clone, Copy)]
enum Destination {
    New(Option<Type>),
    Replace(Type, *mut u8),
}

impl LoadTarget {
    /// For a new object, of this type or one derived from it.
    ///
    /// # Safety
    /// The stream holds objects that the library can work with.
    #[inline(always)]
    pub unsafe fn create(ty: Option<Type>) -> LoadTarget {
        LoadTarget(Destination::New(ty))
    }

    /// # Safety
    /// Likewise. `at` is a live object of exactly this type, on whose value nothing depends.
    pub unsafe fn replace(ty: Type, at: *mut u8) -> LoadTarget {
        LoadTarget(Destination::Replace(ty, at))
    }
}

/// Every unsafe method needs `at` to be zeroed room for a value of the plan or form that it is given.
pub struct Loader<'a> {
    pub input: Cursor<'a>,
    /// The position of the next sequence that a place lies in.
    pub next_tracked: usize,
    pub body: &'a [u8],
    pub locations: &'a [u8],
    pub schema: &'a Schema,
    pub plans: &'a mut Plans,
    pub state: &'a mut LoadState,
    /// Counts the values that are left unfinished for now.
    pub unfinished: usize,
    /// How many more bytes of the body may be claimed by buffers, and of memory by their spare room.
    pub budget: (usize, usize),
    pub stream: u64,
    payload: &'a [u8],
    stored_checksum: u32,
    /// How much of the payload the checksum has covered, and what it has come to. `None` once it
    /// is found right.
    checked: Option<(usize, u32)>,
}

/// A loaded root.
pub struct Loaded {
    pub ty: Type,
    pub address: *mut u8,
    /// Of the subobject of the type that was asked for.
    pub offset: usize,
}

impl<'a> Loader<'a> {
    #[inline(always)]
    pub fn new(
        frames: &Frames<'a>,
        schema: &'a Schema,
        plans: &'a mut Plans,
        state: &'a mut LoadState,
        stream: u64,
    ) -> Self {
        let len = frames.payload.len();
        Loader {
            input: Cursor::default(),
            next_tracked: usize::MAX,
            body: &[],
            locations: &[],
            schema,
            plans,
            state,
            unfinished: 0,
            budget: (len, len.saturating_mul(64).saturating_add(64 << 20)),
            stream,
            payload: frames.payload,
            stored_checksum: frames.checksum,
            checked: Some((0, frames.earlier)),
        }
    }

    /// `known` is how many of the schema's types the stream has described so far.
    #[inline(always)]
    pub fn load(
        &mut self,
        known: usize,
        LoadTarget(destination): LoadTarget,
        root: &mut RootCache,
    ) -> Result<Loaded> {
        // SAFETY: the order vouches for the destination, and the rest is this load's own memory.
        unsafe {
            let loaded = self.build(known, destination, root).map_err(|error| {
                self.tear_down();
                // Damage explains whatever else went wrong.
                self.verify().err().unwrap_or(error)
            });
            if let (Destination::Replace(_, at), false) = (destination, self.state.old.is_empty()) {
                let plan = self.plans.get(self.state.ids[ROOT as usize].plan);
                swap_in(loaded.is_ok().then_some(plan.layout), at, &mut self.state.old);
                recycle(&mut self.state.old);
            }
            self.state.clear();
            loaded
        }
    }

    #[inline(always)]
    unsafe fn build(
        &mut self,
        known: usize,
        destination: Destination,
        cache: &mut RootCache,
    ) -> Result<Loaded> {
        if self.payload.len() < LAZY_CHECK_LEN {
            self.verify()?;
        }
        let tables = Tables::read(self.payload, known, &mut self.state.types)?;
        (self.body, self.locations, self.input) =
            (tables.body, tables.locations, Cursor(tables.body));
        let root = IdState {
            ty: self.state.types[0] as u16,
            flags: flag::DEFINED | flag::UNIQUE,
            ..IdState::UNDEFINED
        };
        self.state.ids.extend_from_slice(&[IdState::UNDEFINED, root]);
        let has_others = !tables.is_root_only();
        if has_others {
            self.define(&tables)?;
        }
        let (plan, offset) = self.root_plan(destination, cache)?;
        // SAFETY: the caller vouches for the destination, whose bytes are kept aside.
        unsafe {
            let address = match destination {
                Destination::New(_) => self.allocate(ROOT, plan)?,
                Destination::Replace(ty, at) => {
                    self.state.old.extend_from_slice(bytes_at(at, ty.size()));
                    at.write_bytes(0, ty.size());
                    self.state.ids[ROOT as usize].flags |= flag::BORROWED;
                    self.assign(ROOT, plan, at);
                    at
                }
            };
            self.run_apart(&plan.body().ops, address, 0)?;
            if has_others {
                self.entries(&tables)?;
            }
            if !self.input.0.is_empty() {
                return Err(damaged("a graph has bytes to spare"));
            }
            self.verify()?;
            if self.state.is_busy {
                self.finish()?;
            }
            Ok(Loaded { ty: plan.layout.ty, address, offset })
        }
    }

    #[inline(always)]
    fn root_plan(
        &mut self,
        destination: Destination,
        cache: &mut RootCache,
    ) -> Result<(PlanRef, usize)> {
        let number = self.state.types[0];
        let key = match destination {
            Destination::New(wanted) => (wanted, false),
            Destination::Replace(ty, _) => (Some(ty), true),
        };
        if let Some(&Some((known, plan, offset))) = cache.0.get(number)
            && known == key
        {
            return Ok((self.plans.get(plan), offset));
        }
        let ty = match destination {
            Destination::New(wanted) => entry_type(&self.schema[number], wanted)?,
            Destination::Replace(ty, _) => ty.check_destructible().map(|()| ty)?,
        };
        let offset = key.0.map_or(Ok(0), |wanted| ty.base(wanted).map(|base| base.offset))?;
        let plan = self.object_plan(number, ty)?;
        cache.0.resize(cache.0.len().max(number + 1), None);
        cache.0[number] = Some((key, plan.index, offset));
        Ok((plan, offset))
    }

    /// The plan for an entry that is a complete object.
    pub fn object_plan(&mut self, number: usize, ty: Type) -> Result<PlanRef> {
        if ty.size() == 0 || ty.class().is_some_and(|class| class.is_abstract) {
            return Err(error!(
                Mismatch,
                "the stream holds a `{}` where no object can be a `{ty}`", self.schema[number].name
            ));
        }
        Ok(plan_for(self.schema, self.plans, number, Layout::of(ty)))
    }

    /// Gives every id after the root its slot.
    #[inline(never)]
    fn define(&mut self, tables: &Tables) -> Result<()> {
        let LoadState { ids, types, tracked, is_busy, .. } = &mut *self.state;
        ids.resize(tables.ids.max(ROOT as usize) + 1, IdState::UNDEFINED);
        let (mut runs, mut min_size, mut defined) = (tables.runs.clone(), 0usize, 1);
        while let Some(run) = runs.read()? {
            let ty = types[run.ty];
            min_size = min_size
                .saturating_add(self.schema[ty].min_size.saturating_mul(run.count as usize));
            let range = run.ids().start as usize..run.ids().end as usize;
            for slot in ids.get_mut(range).ok_or_else(bad_id)? {
                if slot.is(flag::DEFINED) {
                    return Err(bad_id());
                }
                (slot.ty, slot.flags) = (ty as u16, flag::DEFINED);
            }
            defined += run.count as usize;
        }
        self.input.check_remaining(min_size, 1)?;
        if !tables.locations.is_empty() {
            tables.each_location(|id, offset, location| {
                let slot = ids.get_mut(id as usize).filter(|it| id > ROOT && !it.is(flag::DEFINED));
                let slot = slot.ok_or_else(bad_id)?;
                (slot.address, slot.flags) =
                    (std::ptr::without_provenance_mut(offset), flag::DEFINED | flag::LOCATION);
                defined += 1;
                let (position, capacity) = match location {
                    Location::Within { parent: Parent::Element { position, .. }, .. } => {
                        (position, 0)
                    }
                    Location::Capacity { position, capacity } => (position, capacity),
                    _ => return Ok(()),
                };
                if capacity > 0 || tracked.last().is_none_or(|last| last.position != position) {
                    *is_busy = true;
                    tracked.push(TrackedSequence::at(position, capacity));
                }
                Ok(())
            })?;
            tracked.sort_unstable_by_key(|tracked| {
                (tracked.position, std::cmp::Reverse(tracked.capacity))
            });
            tracked.dedup_by_key(|tracked| tracked.position);
            self.next_tracked = tracked.first().map_or(usize::MAX, |tracked| tracked.position);
        }
        if defined == tables.ids { Ok(()) } else { Err(bad_id()) }
    }

    #[inline(always)]
    pub fn position(&self) -> usize {
        self.body.len() - self.input.0.len()
    }

    #[inline(never)]
    unsafe fn entries(&mut self, tables: &Tables) -> Result<()> {
        let mut runs = tables.runs.clone();
        while let Some(run) = runs.read()? {
            for id in run.ids() {
                // SAFETY: an entry's memory is zeroed when it gets its plan.
                unsafe { self.entry(id) }?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    unsafe fn entry(&mut self, id: u32) -> Result<()> {
        let slot = self.state.ids[id as usize];
        if slot.plan == 0 {
            return self.skip_entry(id);
        }
        let plan = self.plans.get(slot.plan);
        // SAFETY: passed on from the caller.
        unsafe {
            if slot.is(flag::BUFFER) {
                self.buffer_entry(id, plan, slot.address)
            } else {
                self.run(&plan.body().ops, slot.address, 0)
            }
        }
    }

    #[cold]
    fn skip_entry(&mut self, id: u32) -> Result<()> {
        let (start, schema) = (self.position(), self.schema);
        let LoadState { ids, owners, is_busy, .. } = &mut *self.state;
        let slot = &mut ids[id as usize];
        slot.address = std::ptr::without_provenance_mut(start);
        slot.flags |= flag::SKIPPED;
        *is_busy = true;
        schema.skip(slot.ty.into(), &mut self.input, 0, &mut |named| {
            // Only an entry that is yet to come, so that owners never form a cycle.
            let ahead = ids.get(named as usize).filter(|it| !it.is(flag::SKIPPED));
            let def = ahead.and_then(|it| schema.types.get(usize::from(it.ty))).map(|it| &it.def);
            if matches!(def, Some(Def::Sequence(_) | Def::StandIn(_))) {
                owners.entry(named).or_insert(id);
            }
        })?;
        self.state.skipped.push((start..self.position(), id));
        Ok(())
    }

    /// Fills the entries that were stepped over and have since got memory.
    pub unsafe fn revisit(&mut self) -> Result<()> {
        while let Some((id, position)) = self.state.revisits.pop() {
            self.input = Cursor(&self.body[position..]);
            self.next_tracked = if self.state.tracked.is_empty() { usize::MAX } else { 0 };
            // SAFETY: the entry has zeroed memory, and is filled once.
            unsafe { self.entry(id) }?;
        }
        Ok(())
    }

    /// Gives an entry its plan and its memory.
    #[inline(always)]
    pub fn assign(&mut self, id: u32, plan: PlanRef, address: *mut u8) {
        let slot = &mut self.state.ids[id as usize];
        let earlier = std::mem::replace(&mut slot.address, address);
        slot.plan = plan.index;
        plan.used_by.set(self.stream);
        if slot.is(flag::SKIPPED) {
            self.state.is_busy = true;
            self.state.revisits.push((id, earlier.addr()));
        }
    }

    /// Gives an entry zeroed memory, as `new` would.
    #[inline(always)]
    pub fn allocate(&mut self, id: u32, plan: PlanRef) -> Result<*mut u8> {
        let layout = plan.layout;
        // SAFETY: the allocator takes any size, and gives room for that many bytes.
        unsafe {
            let quick = plan
                .heap
                .map_or(null_mut(), |heap| (heap.allocate)(layout.size, plan.align, false));
            let address =
                if quick.is_null() { layout.ty.allocate()?.as_ptr() } else { quick.cast() };
            crate::memory::zero(address, layout.size);
            self.assign(id, plan, address);
            Ok(address)
        }
    }

    /// Fails unless the graph's checksum is right. No code of the user's may see its values before.
    #[inline(always)]
    pub fn verify(&mut self) -> Result<()> {
        if let Some((done, checksum)) = self.checked {
            frame::check(frame::checksum(checksum, &self.payload[done..]), self.stored_checksum)?;
            self.checked = None;
        }
        Ok(())
    }

    /// Copies the next `len` bytes of the body.
    #[inline(always)]
    pub unsafe fn copy_to(&mut self, to: *mut u8, len: usize) -> Result<()> {
        let bytes = self.input.take(len)?;
        // SAFETY: the caller vouches for the room.
        unsafe {
            if len < CHUNK_LEN { copy(bytes.as_ptr(), to, len) } else { self.copy_bulk(bytes, to) }
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn copy_bulk(&mut self, bytes: &[u8], to: *mut u8) {
        let (start, end) = (self.position() - bytes.len(), self.position());
        // SAFETY: the caller vouches for the room.
        unsafe {
            match self.checked {
                Some((done, checksum)) if done <= start => {
                    let before = frame::checksum(checksum, &self.body[done..start]);
                    self.checked = Some((end, copy_with_checksum(bytes, to, before)));
                }
                _ => copy(bytes.as_ptr(), to, bytes.len()),
            }
        }
    }
}

/// By the stored type's number: what was last asked of such a root, with the plan's index and the
/// offset that it came to.
#[derive(Default)]
pub struct RootCache(Vec<Option<(RootKey, u32, usize)>>);

/// The type that is wanted, and whether the load is in place.
type RootKey = (Option<Type>, bool);

/// Ends a load in place. Each value is only ever used at `at`, so it may wait aside as bytes: the old
/// one comes back for good if the load failed, and otherwise to be destroyed.
unsafe fn swap_in(loaded: Option<&Layout>, at: *mut u8, old: &mut [u8]) {
    // SAFETY: `old` holds the bytes of the value that lived at `at`.
    unsafe {
        std::ptr::swap_nonoverlapping(at, old.as_mut_ptr(), old.len());
        let (Some(layout), new) = (loaded, old) else { return };
        if let LayoutKind::Record(record) = layout.kind() {
            // The object keeps whatever `shared_ptr` owns it.
            for own in &record.shared_from_this {
                std::ptr::swap_nonoverlapping(
                    at.add(own.offset),
                    new[own.offset..].as_mut_ptr(),
                    2 * size_of::<usize>(),
                );
            }
        }
        let _ = layout.ty.destroy(at);
        at.copy_from_nonoverlapping(new.as_ptr(), defaults::data_len(layout));
    }
}
