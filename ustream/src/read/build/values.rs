//! Runs load plans, for everything but pointers.
//!
//! Invariant: a length is used only after checking that the remaining bytes could fill it.

use super::Loader;
use super::state::{Check, Items, Maker, PendingObject, Task, flag};
use crate::error::{damaged, error};
use crate::format::tables::bad_id;
use crate::format::wire::{FIRST_ALTERNATIVE, INLINE, OUT_OF_LINE, StoredPointer, deeper};
use crate::memory::{copy, prefetch, set_pointer, zero};
use crate::read::bind::plan_for;
use crate::read::convert::Converted;
use crate::read::plan::{Action, Defaults, Elements, Head, Mapping, Op, PlanRef};
use metart::Result;
use metart::bits::write_bits;
use metart::layout::{Adapted, Collection, Layout, LayoutKind, LiveArray};
use metart::standard::{Bits, BuildOptions, Text, Vector};

/// Elements are zeroed this many bytes at a time, just before they are filled.
const BATCH_LEN: usize = 4096;
const MAX_PREFETCHED: usize = 16;

/// A sequence whose head has been read.
#[derive(Clone, Copy)]
pub struct Sequence {
    pub plan: PlanRef,
    pub at: *mut u8,
    /// Of its head in the body.
    pub position: usize,
    pub count: usize,
}

impl Loader<'_> {
    /// Loads the value at `at` by the steps of its plan.
    #[inline(never)]
    pub unsafe fn value(&mut self, ops: &[Op], at: *mut u8, depth: usize) -> Result<()> {
        // SAFETY: `at` is zeroed memory for the value that these steps were compiled for.
        unsafe { self.run(ops, at, depth) }
    }

    /// [`Loader::value`], inlined into the loops over many objects.
    #[inline(always)]
    pub unsafe fn run(&mut self, ops: &[Op], object: *mut u8, depth: usize) -> Result<()> {
        for op in ops {
            // SAFETY: each step was compiled for the member at its offset, which no other step writes.
            let done = unsafe {
                let at = object.add(op.offset);
                match op.action {
                    Action::Copy(len) => self.copy_to(at, len),
                    Action::PlainText(text, plan) => self.text::<true>(text, plan, at),
                    Action::DenseVector(ref vector, size, plan) => {
                        self.dense_vector(vector, size, plan, at)
                    }
                    Action::Pointer(pointer, casts) => self.pointer(pointer, casts, at),
                    Action::Vtable(value) => {
                        set_pointer(at, std::ptr::with_exposed_provenance_mut(value));
                        Ok(())
                    }
                    Action::ByMapping(plan) => self.by_mapping(plan, at, depth),
                    ref action => self.rare_step(action, at, depth),
                }
            };
            done.map_err(|error| op.blame(error))?;
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn rare_step(&mut self, action: &Action, at: *mut u8, depth: usize) -> Result<()> {
        // SAFETY: `at` is zeroed memory for the member that the step was compiled for.
        unsafe {
            match action {
                &Action::Text(text, plan) => self.text::<false>(text, plan, at)?,
                Action::Convert(conversion) => match conversion.read(&mut self.input)? {
                    Converted::Scalar { len, bits } => write_bits(at, len, bits),
                    Converted::BitField(field, value) => field.write(at, value),
                },
                &Action::Skip(ty) => self.schema.skip(ty, &mut self.input, depth, &mut |_| {})?,
                Action::Fill(bytes) => copy(bytes.as_ptr(), at, bytes.len()),
                Action::FillText(text, bytes) => text.construct(at, bytes)?,
                Action::Defaults(defaults) => self.defer().defaults.push((at, defaults.clone())),
                Action::Construct(ty) => ty.default_construct(at)?,
                Action::Engage(choice) => choice.select(at, Some(0)),
                &Action::AfterLoad(entry) => {
                    self.state.has_deferred = true;
                    self.state.hooks.push((at, entry));
                }
                Action::Fail(error) => return Err(error.clone()),
                _ => unreachable!("`run` takes the other steps itself"),
            }
        }
        Ok(())
    }

    #[inline(always)]
    unsafe fn by_mapping(&mut self, plan: PlanRef, at: *mut u8, depth: usize) -> Result<()> {
        let layout = plan.layout;
        // SAFETY: `at` is zeroed memory for the layout that the mapping was made for.
        unsafe {
            match (&plan.body().mapping, layout.kind()) {
                (Mapping::Elements(elements), _) => self.sequence(elements, plan, at, depth),
                (&Mapping::Shared(casts), LayoutKind::Adapted(Adapted::Pointer(it))) => {
                    self.adapted_pointer(it, casts, at)
                }
                (&Mapping::Present(value), LayoutKind::Adapted(Adapted::Choice(it))) => {
                    self.adapted_choice(it, layout, Some((0, value)), at, depth)
                }
                (&Mapping::ByFields(fields), _) => {
                    self.state.has_deferred = true;
                    self.state.by_fields.insert((at.addr(), layout.ty));
                    self.value(&fields.body().ops, at, depth)
                }
                (&Mapping::Shared(casts), kind) => self.shared(kind, casts, at),
                (Mapping::Alternatives(plans), _) => self.choice(plans, layout, at, depth),
                (&Mapping::StandIn(stand_in), _) => self.stand_in(stand_in, layout, at, depth),
                (Mapping::BufferAsContainer, _) => match self.input.span()? {
                    (0, ..) => layout.ty.default_construct(at),
                    (id, ..) => self.fill_from_entry(id, layout, at),
                },
                (_, kind @ LayoutKind::Buffer(buffer)) => self.buffer(buffer, kind, at),
                _ => self.non_owning(layout, at),
            }
        }
    }

    /// Reads a sequence's head. Returns `None` if its value is another entry, which then fills it.
    #[inline(always)]
    unsafe fn head(&mut self, plan: PlanRef, at: *mut u8) -> Result<Option<Sequence>> {
        let position = self.position();
        match self.input.varint()?.checked_sub(INLINE) {
            Some(count) => Ok(Some(Sequence { plan, at, position, count })),
            // SAFETY: `at` is zeroed memory for this layout, and is left to that entry.
            None => self
                .input
                .id()
                .and_then(|id| unsafe { self.fill_from_entry(id, plan.layout, at) })
                .map(|()| None),
        }
    }

    /// Makes `at` the memory of the entry `id`.
    #[cold]
    unsafe fn fill_from_entry(
        &mut self,
        id: u32,
        layout: &'static Layout,
        at: *mut u8,
    ) -> Result<()> {
        let entry = self.state.ids.get_mut(id as usize).filter(|it| it.is(flag::DEFINED));
        let entry = entry.ok_or_else(bad_id)?;
        if entry.plan != 0 || entry.is(flag::LOCATION) {
            let ty = layout.ty;
            return Err(error!(Mismatch, "the stream has no elements that this `{ty}` could own"));
        }
        entry.flags |= flag::BORROWED | flag::UNIQUE;
        let plan = plan_for(self.schema, self.plans, entry.ty.into(), layout);
        self.assign(id, plan, at);
        self.out_of_line += 1;
        self.defer();
        Ok(())
    }

    #[inline(always)]
    unsafe fn text<const IS_PLAIN: bool>(
        &mut self,
        text: &Text,
        plan: PlanRef,
        at: *mut u8,
    ) -> Result<()> {
        // SAFETY: `at` is zeroed memory for this kind of string, which is read only once it is made.
        unsafe {
            let Some(it) = self.head(plan, at)? else { return Ok(()) };
            let len = if IS_PLAIN {
                it.count
            } else {
                self.input.check_remaining(it.count, text.width())?
            };
            let bytes = self.input.take(len)?;
            match self.capacity(it, text.width()) {
                capacity if capacity > it.count => text.construct_reserved(at, bytes, capacity),
                _ if IS_PLAIN => text.construct_plain(at, bytes),
                _ => text.construct(at, bytes),
            }?;
            self.track(it, || Items::Contiguous(text.read(at).as_ptr().cast_mut(), it.count));
        }
        Ok(())
    }

    #[inline(always)]
    unsafe fn dense_vector(
        &mut self,
        vector: &Vector,
        size: usize,
        plan: PlanRef,
        at: *mut u8,
    ) -> Result<()> {
        // SAFETY: `at` is zeroed memory for this vector, which is made with room for `len` bytes.
        unsafe {
            let Some(it) = self.head(plan, at)? else { return Ok(()) };
            let len = self.input.check_remaining(it.count, size)?;
            let start = vector.construct(at, it.count, self.capacity(it, size))?;
            self.track(it, || Items::Contiguous(start, it.count));
            if it.count == 0 { Ok(()) } else { self.copy_to(start, len) }
        }
    }

    /// Loads an `optional`, a `variant` or a union.
    #[inline(never)]
    unsafe fn choice(
        &mut self,
        plans: &[(usize, PlanRef)],
        layout: &'static Layout,
        mut at: *mut u8,
        depth: usize,
    ) -> Result<()> {
        let chosen = match self.input.index(FIRST_ALTERNATIVE + plans.len())? {
            OUT_OF_LINE => return Err(damaged("it holds a union that was refused")),
            INLINE => None,
            head => Some(plans[head - FIRST_ALTERNATIVE]),
        };
        let index = chosen.map(|chosen| chosen.0).filter(|&index| index != usize::MAX);
        // SAFETY: `at` is zeroed memory for this choice, and the alternative's value lies inside that.
        unsafe {
            match layout.kind() {
                LayoutKind::Choice { choice, .. } => {
                    choice.select(at, index);
                    at = at.add(choice.value_offset());
                }
                LayoutKind::Union(union) => self.check_later(Check::Tag { at, union, index }),
                LayoutKind::Adapted(Adapted::Choice(it)) => {
                    return self.adapted_choice(it, layout, chosen, at, depth);
                }
                _ => unreachable!("no other kind has alternatives"),
            }
            chosen.map_or(Ok(()), |(_, plan)| self.value(&plan.body().ops, at, depth))
        }
    }

    fn check_later(&mut self, check: Check) {
        self.state.has_deferred = true;
        self.state.checks.push(check);
    }

    /// Loads a stand-in, from which its codec makes the object at `at`.
    #[inline(never)]
    unsafe fn stand_in(
        &mut self,
        plan: PlanRef,
        layout: &'static Layout,
        at: *mut u8,
        depth: usize,
    ) -> Result<()> {
        if self.input.index(INLINE + 1)? == OUT_OF_LINE {
            // SAFETY: `at` is zeroed memory for this layout, and is left to that entry.
            return self.input.id().and_then(|id| unsafe { self.fill_from_entry(id, layout, at) });
        }
        let &LayoutKind::Codec { codec, .. } = layout.kind() else {
            unreachable!("only a class with a codec has a stand-in")
        };
        let mark = self.stage_next(plan, 1, deeper(depth)?)?;
        // SAFETY: `at` is zeroed memory for the class, and its stand-in has just been staged.
        unsafe { self.build_from(mark, PendingObject { at, layout, maker: Maker::Codec(codec) }) }
    }

    /// Loads any container or array that has no step of its own.
    #[inline(never)]
    unsafe fn sequence(
        &mut self,
        elements: &Elements,
        plan: PlanRef,
        at: *mut u8,
        depth: usize,
    ) -> Result<()> {
        let (element, mut options) = (elements.element, BuildOptions::DEFAULT);
        // SAFETY: `at` is zeroed memory for the plan, and a vector is made with room for its elements.
        unsafe {
            let (it, depth) = match elements.head {
                // It has no head, so its position may be that of a sequence inside it.
                Head::Fixed(count) => {
                    (Sequence { plan, at, position: usize::MAX - 1, count }, depth)
                }
                Head::Counted { is_hashed } => {
                    let Some(it) = self.head(plan, at)? else { return Ok(()) };
                    if is_hashed {
                        (options.buckets, options.max_load_factor) = self.input.hash_settings()?;
                    }
                    (it, deeper(depth)?)
                }
            };
            self.input.check_remaining(it.count, element.min_size)?;
            if let LayoutKind::Container(collection) = plan.layout.kind() {
                options.capacity = self.capacity(it, element.layout.size);
                let Some(vector) =
                    elements.vector.as_ref().filter(|_| elements.functors.is_empty())
                else {
                    return self.container(collection, options, elements, it, depth);
                };
                let start = vector.construct(at, it.count, options.capacity)?;
                self.track(it, || Items::Contiguous(start, it.count));
                return self.elements(element, start, it.count, depth);
            }
            if let LayoutKind::Adapted(Adapted::Container(container)) = plan.layout.kind() {
                return self.adapted_container(container, elements, it, depth);
            }
            self.value(&elements.functors, at, depth)?;
            match *plan.layout.kind() {
                LayoutKind::Bits(ref bits) => self.bits(bits, it),
                LayoutKind::Text { ref text, .. } => {
                    text.construct(at, self.input.take(it.count * text.width())?)
                }
                LayoutKind::Array { len, .. }
                | LayoutKind::LiveArray(LiveArray { capacity: len, .. })
                    if it.count > len =>
                {
                    Err(error!(
                        Range,
                        "the stream holds {} elements for an array of {len}", it.count
                    ))
                }
                // The array may have grown.
                LayoutKind::Array { element: layout, len } => {
                    self.elements(element, at, it.count, depth)?;
                    self.default_later(layout, at.add(it.count * layout.size), len - it.count);
                    Ok(())
                }
                LayoutKind::LiveArray(ref array) => {
                    let (count, layout) = (it.count, array.element);
                    self.track(it, || Items::Contiguous(at, count));
                    if matches!(elements.head, Head::Counted { .. }) {
                        self.check_later(Check::LiveCount { at, array, count });
                    }
                    let unused = if array.is_constructed { array.capacity - count } else { 0 };
                    self.default_later(layout, at.add(count * layout.size), unused);
                    self.elements(element, at, count, depth)
                }
                _ => Err(damaged("a buffer's elements are out of place")),
            }
        }
    }

    /// Loads `count` adjacent values into memory that need not be zeroed. After a failure each of them
    /// is zero or constructed.
    #[inline(never)]
    pub unsafe fn elements(
        &mut self,
        element: PlanRef,
        start: *mut u8,
        count: usize,
        depth: usize,
    ) -> Result<()> {
        let (body, size) = (element.body(), element.layout.size);
        if let [Op { action: Action::Pointer(..), .. }] = body.ops[..] {
            // Overlaps the cache misses of their ids. After a null it fetches wrong ones, harmlessly.
            for &bytes in self.input.0.as_chunks().0.iter().take(count.min(MAX_PREFETCHED)) {
                let id = StoredPointer::from_bytes(bytes).id as usize;
                prefetch(self.state.ids.as_ptr().wrapping_add(id).cast());
            }
        }
        // SAFETY: `start` has room for `count` values, and each is zeroed before its steps run.
        unsafe {
            if body.is_dense && count > 0 {
                return self.copy_to(start, count * size);
            }
            let (mut at, mut zeroed, end) = (start, start, start.wrapping_add(count * size));
            while at < end {
                if at.add(size) > zeroed {
                    let len = end.offset_from_unsigned(zeroed).min(BATCH_LEN.max(size));
                    zero(zeroed, len);
                    zeroed = zeroed.add(len);
                }
                self.run(&body.ops, at, depth)
                    .inspect_err(|_| zeroed.write_bytes(0, end.offset_from_unsigned(zeroed)))?;
                at = at.add(size);
            }
        }
        Ok(())
    }

    /// Has `count` adjacent zeroed values constructed when the load finishes.
    pub unsafe fn default_later(&mut self, layout: &'static Layout, start: *mut u8, count: usize) {
        if count > 0 && layout.ty.storage_scalar().is_none() {
            let empty = std::rc::Rc::new(Defaults::Empty(layout));
            let addresses = (0..count).map(|index| start.wrapping_add(index * layout.size));
            self.defer().defaults.extend(addresses.map(|at| (at, empty.clone())));
        }
    }

    #[inline(never)]
    unsafe fn bits(
        &mut self,
        bits: &Bits,
        Sequence { plan, at, count, .. }: Sequence,
    ) -> Result<()> {
        let len = bits.fixed_len().unwrap_or(count);
        let (kept, lost) = self.input.take(count)?.split_at(len.min(count));
        if lost.iter().any(|&bit| bit != 0) {
            return Err(error!(Range, "the stream holds {count} bits for a `{}`", plan.layout.ty));
        }
        // SAFETY: `at` is zeroed memory for this container, whose bytes are made to hold `len` bits.
        unsafe {
            let bytes = bits.construct(at, len)?;
            for (index, eight) in kept.chunks(8).enumerate() {
                *bytes.add(index) =
                    eight.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit != 0));
            }
        }
        Ok(())
    }

    /// Loads a container through its builder.
    #[inline(never)]
    unsafe fn container(
        &mut self,
        collection: &'static Collection,
        options: BuildOptions,
        elements: &Elements,
        it: Sequence,
        depth: usize,
    ) -> Result<()> {
        let (container, size, at) = (&collection.container, collection.element.size, it.at);
        let (ops, deferred) = (&elements.element.body().ops, self.deferred);
        // Loading the elements moves `next_tracked` past this sequence.
        let is_tracked = it.position >= self.next_tracked;
        // Tasks run in reverse, so its own goes before those of its elements.
        let task = self.state.tasks.len();
        // SAFETY: `at` is zeroed memory for this container. Each element is zeroed before it is used,
        // even after a failure, since those of an array or a deque all exist from the start.
        unsafe {
            let built = container.build(at, it.count, options);
            let mut builder = built.inspect_err(|_| zero(at, it.plan.layout.size))?;
            let (mut pushed, mut loaded) = (0, Ok(()));
            if !elements.functors.is_empty() {
                loaded = self.value(&elements.functors, at, depth);
            }
            while pushed < it.count && loaded.is_ok() {
                loaded = builder.push().and_then(|element| {
                    pushed += 1;
                    zero(element, size);
                    self.run(ops, element, depth)
                });
            }
            if loaded.is_err() {
                builder.elements().skip(pushed).for_each(|element| zero(element, size));
            } else if is_tracked {
                self.record_items(it, || match container.open(at).contiguous() {
                    Some((start, count)) => Items::Contiguous(start, count),
                    None => Items::Nodes(builder.elements().collect()),
                });
            }
            if container.keys().is_none() {
                return loaded;
            }
            let (loaded, has_pointer_keys) =
                (loaded.and_then(|()| self.verify()), elements.has_pointer_keys);
            if loaded.is_ok() && (it.count == 0 || !has_pointer_keys && deferred == self.deferred) {
                return builder.finish();
            }
            let builder = Some(Box::new(builder));
            self.defer()
                .tasks
                .insert(task, Task::Insert { at, collection, builder, has_pointer_keys });
            loaded
        }
    }

    /// The capacity that a sequence is to have, whose elements have this size.
    #[inline(always)]
    fn capacity(&mut self, it: Sequence, size: usize) -> usize {
        if it.position < self.next_tracked {
            it.count
        } else {
            self.stored_capacity(it.position, it.count, size)
        }
    }

    #[cold]
    fn stored_capacity(&mut self, position: usize, count: usize, size: usize) -> usize {
        let spare =
            self.state.tracked_at(position).map_or(0, |it| it.capacity.saturating_sub(count));
        if self.take_spare(spare, size) { count + spare } else { count }
    }

    /// Remembers where a sequence's elements are, if a location lies in it.
    #[inline(always)]
    fn track(&mut self, it: Sequence, items: impl FnOnce() -> Items) {
        if it.position >= self.next_tracked {
            self.record_items(it, items);
        }
    }

    #[cold]
    pub fn record_items(&mut self, it: Sequence, items: impl FnOnce() -> Items) {
        if it.position <= self.body.len() {
            if let Some(tracked) = self.state.tracked_at(it.position) {
                tracked.loaded = Some((it.plan, it.at, items()));
            }
            let all = &self.state.tracked;
            let next = all.get(all.partition_point(|tracked| tracked.position <= it.position));
            self.next_tracked = next.map_or(usize::MAX, |tracked| tracked.position);
        }
    }
}
