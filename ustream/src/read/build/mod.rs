//! Loads one graph: reads its tables, fills its entries in order, and finishes it or tears it down.
//!
//! An object is allocated when a pointer first leads to it. An entry that none does, because a
//! field was dropped, is skipped, and is filled later if one turns up.
//!
//! Invariant: all memory that a load has is either zero or constructed, so that a failure at any
//! point can be undone. An id that has a plan has memory for a value of that plan.

mod adapted;
mod buffers;
mod finish;
mod locations;
mod owners;
mod pointers;
mod staging;
mod state;
mod teardown;
mod values;

pub use owners::own_root;
pub use state::LoadState;

use super::bind::plan_for;
use super::defaults::data_len;
use super::matching::entry_type;
use super::plan::{PlanRef, Plans, RootPlan};
use super::schema::StreamTypes;
use crate::error::{damaged, error};
use crate::format::frame;
use crate::format::reader::Frames;
use crate::format::schema::{Def, Schema};
use crate::format::tables::{Location, Parent, ROOT, Tables, bad_id};
use crate::format::wire::Cursor;
use crate::memory::{CHUNK_LEN, WORD, bytes_at, copy, copy_with_checksum, zero};
use crate::pool::recycle;
use metart::layout::{Layout, LayoutKind};
use metart::{Result, Type};
use state::{IdState, TrackedSequence, flag};
use std::ptr::{null_mut, swap_nonoverlapping, without_provenance_mut};

/// A payload at least this long has its checksum computed while its large arrays are copied.
const LAZY_CHECKSUM_LEN: usize = 1 << 20;

/// Where a graph's root goes. Whoever makes one guarantees that the stream is trusted.
#[derive(Clone, Copy)]
pub struct LoadTarget {
    ty: Option<Type>,
    /// Null for a new object.
    in_place: *mut u8,
}

impl LoadTarget {
    /// A new object, of this type or one derived from it.
    ///
    /// # Safety
    /// The stream holds objects that the library can work with.
    #[inline(always)]
    pub unsafe fn new_object(ty: Option<Type>) -> LoadTarget {
        LoadTarget { ty, in_place: null_mut() }
    }

    /// # Safety
    /// Likewise. `at` is a live object of exactly this type, on whose value nothing depends.
    pub unsafe fn in_place(ty: Type, at: *mut u8) -> LoadTarget {
        LoadTarget { ty: Some(ty), in_place: at }
    }
}

/// A loaded root.
pub struct Loaded {
    pub ty: Type,
    pub address: *mut u8,
    /// Of the subobject of the type that was asked for.
    pub offset: usize,
}

/// # Safety
/// A method that takes `at` needs that to be zeroed memory of this load, for a value of the plan or
/// layout that it is given. `depth` counts the containers around that value in its entry.
struct Loader<'a> {
    /// The unread part of `body`.
    input: Cursor<'a>,
    /// The position of the next sequence that a location lies in.
    next_tracked: usize,
    body: &'a [u8],
    locations: &'a [u8],
    schema: &'a Schema,
    plans: &'a mut Plans,
    reader: u64,
    state: &'a mut LoadState,
    /// Counts the values that are incomplete until the load finishes.
    deferred: usize,
    /// Counts those of them that another entry will fill.
    out_of_line: usize,
    /// How many more bytes of the body buffers may claim for their elements.
    element_budget: usize,
    /// How many more bytes of spare capacity may be allocated.
    spare_budget: usize,
    frames: &'a Frames<'a>,
    /// How much of the payload the checksum has covered, and its value so far. `None` once verified.
    summed: Option<(usize, u32)>,
}

#[inline(always)]
pub fn load(
    frames: &Frames,
    types: StreamTypes,
    state: &mut LoadState,
    target: LoadTarget,
) -> Result<Loaded> {
    let len = frames.payload.len();
    let mut loader = Loader {
        input: Cursor::default(),
        next_tracked: usize::MAX,
        body: &[],
        locations: &[],
        schema: types.schema,
        plans: types.plans,
        reader: types.reader,
        state,
        deferred: 0,
        out_of_line: 0,
        element_budget: len,
        spare_budget: len.saturating_mul(64).saturating_add(64 << 20),
        frames,
        summed: Some((0, frames.previous_checksum)),
    };
    let loaded = loader.build(types.count, target).map_err(|error| {
        // SAFETY: the load has failed, and nothing but `old` is used again.
        unsafe { loader.tear_down() };
        // Damage explains whatever else went wrong.
        loader.verify().err().unwrap_or(error)
    });
    if !loader.state.old.is_empty() {
        let layout = loader.plans.get(loader.state.ids[ROOT as usize].plan).layout;
        // SAFETY: `old` is filled only with the bytes of the target, which has this layout.
        unsafe { end_in_place(layout, target.in_place, &mut state.old, loaded.is_ok()) };
        recycle(&mut state.old);
    }
    state.clear();
    loaded
}

/// Puts the `old` bytes back at `at`: for good if the load failed, and otherwise to destroy their value.
/// Each value is only ever used at `at`, so it can wait elsewhere as bytes.
///
/// # Safety
/// `old` holds the bytes of the value of `layout` that lived at `at`.
unsafe fn end_in_place(layout: &Layout, at: *mut u8, old: &mut [u8], is_loaded: bool) {
    // SAFETY: both ranges have the layout's size, and the old value is destroyed once, at its own address.
    unsafe {
        swap_nonoverlapping(at, old.as_mut_ptr(), old.len());
        let (true, new) = (is_loaded, old) else { return };
        if let LayoutKind::Record(record) = layout.kind() {
            // The object keeps whatever `shared_ptr` owns it.
            for weak in &record.shared_from_this {
                swap_nonoverlapping(at.add(weak.offset), new[weak.offset..].as_mut_ptr(), 2 * WORD);
            }
        }
        let _ = layout.ty.destroy(at);
        at.copy_from_nonoverlapping(new.as_ptr(), data_len(layout));
    }
}

impl Loader<'_> {
    /// `type_count` is how many of the schema's types the stream has described so far.
    #[inline(always)]
    fn build(&mut self, type_count: usize, target: LoadTarget) -> Result<Loaded> {
        if self.frames.payload.len() < LAZY_CHECKSUM_LEN {
            self.verify()?;
        }
        let tables = Tables::read(self.frames.payload, type_count, &mut self.state.types)?;
        (self.body, self.locations, self.input) =
            (tables.body, tables.locations, Cursor(tables.body));
        let (ty, flags) = (self.state.types[0] as u16, flag::DEFINED | flag::UNIQUE);
        self.state.ids.push(IdState::UNDEFINED);
        self.state.ids.push(IdState { ty, flags, ..IdState::UNDEFINED });
        if !tables.is_root_only() {
            self.define_ids(&tables)?;
        }
        let RootPlan { plan, offset, .. } = self.root_plan(target)?;
        let (mut address, size) = (target.in_place, plan.layout.size);
        if address.is_null() {
            address = self.allocate(ROOT, plan)?;
        } else {
            // SAFETY: the target is a live object of the plan's type. `load` puts its bytes back.
            unsafe {
                self.state.old.extend_from_slice(bytes_at(address, size));
                address.write_bytes(0, size);
            }
            self.state.ids[ROOT as usize].flags |= flag::BORROWED;
            self.assign(ROOT, plan, address);
        }
        // SAFETY: the root's memory has just been zeroed.
        unsafe { self.value(&plan.body().ops, address, 0) }?;
        if !tables.is_root_only() {
            self.entries(&tables)?;
        }
        if !self.input.0.is_empty() {
            return Err(damaged("a graph has bytes to spare"));
        }
        self.verify()?;
        if self.state.has_deferred {
            // SAFETY: every entry has been read, and the checksum is right.
            unsafe { self.finish() }?;
        }
        Ok(Loaded { ty: plan.layout.ty, address, offset })
    }

    #[inline(always)]
    fn root_plan(&mut self, target: LoadTarget) -> Result<RootPlan> {
        let (number, request) = (self.state.types[0], (target.ty, !target.in_place.is_null()));
        if let Some(&Some(known)) = self.plans.roots.get(number)
            && known.request == request
        {
            return Ok(known);
        }
        let ty = match request {
            (Some(ty), true) => ty.check_destructible().map(|()| ty)?,
            (wanted, _) => entry_type(&self.schema[number], wanted)?,
        };
        let offset = target.ty.map_or(Ok(0), |wanted| ty.base(wanted).map(|base| base.offset))?;
        let (plan, roots) = (self.object_plan(number, ty)?, &mut self.plans.roots);
        roots.resize(roots.len().max(number + 1), None);
        Ok(*roots[number].insert(RootPlan { request, plan, offset }))
    }

    /// The plan for an entry that is a complete object.
    fn object_plan(&mut self, number: usize, ty: Type) -> Result<PlanRef> {
        if ty.size() == 0 || ty.class().is_some_and(|class| class.is_abstract) {
            let name = &self.schema[number].name;
            return Err(error!(
                Mismatch,
                "the stream holds a `{name}` where no object can be a `{ty}`"
            ));
        }
        Ok(plan_for(self.schema, self.plans, number, Layout::of(ty)))
    }

    /// Reads what each id after the root is, and checks that the tables define each once.
    #[inline(never)]
    fn define_ids(&mut self, tables: &Tables) -> Result<()> {
        let LoadState { ids, types, tracked, has_deferred, .. } = &mut *self.state;
        ids.resize(tables.ids.max(ROOT as usize) + 1, IdState::UNDEFINED);
        let (mut min_size, mut defined) = (0usize, 1);
        let mut define = |id: u32, state| {
            let free = ids.get_mut(id as usize).filter(|it| id > ROOT && !it.is(flag::DEFINED));
            defined += 1;
            free.map(|free| *free = state).ok_or_else(bad_id)
        };
        for run in tables.runs.clone() {
            let run = run?;
            let ty = types[run.ty];
            min_size = min_size
                .saturating_add(self.schema[ty].min_size.saturating_mul(run.count as usize));
            let entry = IdState { ty: ty as u16, flags: flag::DEFINED, ..IdState::UNDEFINED };
            run.ids().try_for_each(|id| define(id, entry))?;
        }
        self.input.check_remaining(min_size, 1)?;
        tables.each_location(|id, offset, location| {
            let (address, flags) = (without_provenance_mut(offset), flag::DEFINED | flag::LOCATION);
            define(id, IdState { address, flags, ..IdState::UNDEFINED })?;
            let (position, capacity) = match location {
                Location::Within { parent: Parent::Element { position, .. }, .. } => (position, 0),
                Location::Capacity { position, capacity } => (position, capacity),
                _ => return Ok(()),
            };
            if capacity > 0 || tracked.last().is_none_or(|last| last.position != position) {
                *has_deferred = true;
                tracked.push(TrackedSequence { position, capacity, loaded: None });
            }
            Ok(())
        })?;
        tracked.sort_unstable_by_key(|it| (it.position, std::cmp::Reverse(it.capacity)));
        tracked.dedup_by_key(|it| it.position);
        self.next_tracked = tracked.first().map_or(usize::MAX, |it| it.position);
        if defined == tables.ids { Ok(()) } else { Err(bad_id()) }
    }

    #[inline(always)]
    fn position(&self) -> usize {
        self.body.len() - self.input.0.len()
    }

    /// Reads the entries after the root.
    #[inline(never)]
    fn entries(&mut self, tables: &Tables) -> Result<()> {
        for run in tables.runs.clone() {
            // SAFETY: `define_ids` has checked that the runs name each entry once.
            run?.ids().try_for_each(|id| unsafe { self.entry(id) })?;
        }
        Ok(())
    }

    /// Fills an entry from the input, or skips it if it has no memory.
    ///
    /// # Safety
    /// It has not been filled before.
    #[inline(always)]
    unsafe fn entry(&mut self, id: u32) -> Result<()> {
        let entry = self.state.ids[id as usize];
        if entry.plan == 0 {
            return self.skip_entry(id);
        }
        let plan = self.plans.get(entry.plan);
        // SAFETY: an entry's memory is for its plan, and stays zero until it is filled.
        unsafe {
            match entry.is(flag::BUFFER) {
                true => self.buffer_elements(id, plan, entry.address),
                false => self.run(&plan.body().ops, entry.address, 0),
            }
        }
    }

    #[cold]
    fn skip_entry(&mut self, id: u32) -> Result<()> {
        let (start, schema) = (self.position(), self.schema);
        let LoadState { ids, owners, has_deferred, .. } = &mut *self.state;
        let entry = &mut ids[id as usize];
        (entry.address, *has_deferred) = (without_provenance_mut(start), true);
        entry.flags |= flag::SKIPPED;
        schema.skip(entry.ty.into(), &mut self.input, 0, &mut |named| {
            // Only an entry that is yet to come, so that owners never form a cycle.
            let later = ids.get(named as usize).filter(|it| !it.is(flag::SKIPPED));
            let def = later.and_then(|it| schema.types.get(usize::from(it.ty))).map(|it| &it.def);
            if matches!(def, Some(Def::Sequence(_) | Def::StandIn(_))) {
                owners.entry(named).or_insert(id);
            }
        })?;
        self.state.skipped.push((start..self.position(), id));
        Ok(())
    }

    /// Fills the entries that were skipped and have since been given memory.
    fn revisit(&mut self) -> Result<()> {
        while let Some((id, position)) = self.state.revisits.pop() {
            self.input = Cursor(&self.body[position..]);
            self.next_tracked = if self.state.tracked.is_empty() { usize::MAX } else { 0 };
            // SAFETY: the entry was skipped, and is listed once, when it gets its memory.
            unsafe { self.entry(id) }?;
        }
        Ok(())
    }

    /// Gives an entry its plan, and zeroed memory for a value of that.
    #[inline(always)]
    fn assign(&mut self, id: u32, plan: PlanRef, address: *mut u8) {
        let entry = &mut self.state.ids[id as usize];
        let position = std::mem::replace(&mut entry.address, address).addr();
        entry.plan = plan.index;
        plan.used_by.set(self.reader);
        if entry.is(flag::SKIPPED) {
            self.state.revisits.push((id, position));
        }
    }

    /// Gives an entry zeroed memory, as `new` would.
    #[inline(always)]
    fn allocate(&mut self, id: u32, plan: PlanRef) -> Result<*mut u8> {
        let layout = plan.layout;
        // SAFETY: either allocator is the one for this type, and gives `size` bytes.
        unsafe {
            let quick =
                plan.heap.map_or(null_mut(), |it| (it.allocate)(layout.size, plan.align, false));
            let address =
                if quick.is_null() { layout.ty.allocate()?.as_ptr() } else { quick.cast() };
            zero(address, layout.size);
            self.assign(id, plan, address);
            Ok(address)
        }
    }

    /// Notes that the value being loaded will be complete only when the load finishes.
    #[inline]
    fn defer(&mut self) -> &mut LoadState {
        self.deferred += 1;
        self.state.has_deferred = true;
        self.state
    }

    /// Fails unless the graph's checksum is right. No code of the user's may see its values before.
    #[inline(always)]
    fn verify(&mut self) -> Result<()> {
        if let Some((done, sum)) = self.summed {
            frame::check(frame::checksum(sum, &self.frames.payload[done..]), self.frames.checksum)?;
            self.summed = None;
        }
        Ok(())
    }

    /// Copies the next `len` bytes of the body to `at`, which has room for them.
    #[inline(always)]
    unsafe fn copy_to(&mut self, at: *mut u8, len: usize) -> Result<()> {
        let bytes = self.input.take(len)?;
        // SAFETY: `len` bytes at `at` can be written, and are no part of the stream.
        unsafe {
            if len < CHUNK_LEN { copy(bytes.as_ptr(), at, len) } else { self.copy_bulk(bytes, at) }
        }
        Ok(())
    }

    /// Copies the `bytes` that were just read, and adds them to the checksum on the way.
    #[inline(never)]
    unsafe fn copy_bulk(&mut self, bytes: &[u8], at: *mut u8) {
        let (start, end) = (self.position() - bytes.len(), self.position());
        let pending = self.summed.filter(|&(done, _)| done <= start);
        let sum = pending.map(|(done, sum)| frame::checksum(sum, &self.body[done..start]));
        // SAFETY: that many bytes at `at` can be written, and are no part of the stream.
        unsafe {
            match sum {
                Some(sum) => self.summed = Some((end, copy_with_checksum(bytes, at, sum))),
                None => copy(bytes.as_ptr(), at, bytes.len()),
            }
        }
    }
}
