//! Runs load plans, for everything but pointers.
//!
//! Invariant: no length is believed before the bytes that are left are found able to fill it.

use super::Loader;
use super::locations::Items;
use crate::error::{damaged, error};
use crate::format::tables::bad_id;
use crate::format::wire::{FIRST_ALTERNATIVE, INLINE, OUT_OF_LINE, StoredPointer, deeper};
use crate::memory::{Scratch, prefetch, zero};
use crate::read::bind::plan_for;
use crate::read::convert::Converted;
use crate::read::plan::{Action, Elements, Head, Job, Op, PlanRef};
use crate::read::state::{Check, Task, flag};
use metart::Result;
use metart::bits::write_bits;
use metart::layout::{Collection, Layout, LayoutKind};
use metart::standard::{Bits, BuildOptions, Text, Vector};

/// Elements are zeroed this many bytes at a time, just before they are filled.
const BATCH_LEN: usize = 4096;
const MOST_PREFETCHED: usize = 16;

impl Loader<'_> {
    /// Loads a value that lies `depth` containers deep.
    #[inline(always)]
    pub unsafe fn run(&mut self, ops: &[Op], object: *mut u8, depth: usize) -> Result<()> {
        for op in ops {
            // SAFETY: each step writes a member of the type that it was compiled for.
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
                        at.cast::<usize>().write_unaligned(value);
                        Ok(())
                    }
                    Action::Job(plan) => self.job(plan, at, depth),
                    ref action => self.rare(action, at, depth),
                }
            };
            done.map_err(|error| op.blame(error))?;
        }
        Ok(())
    }

    /// [`Loader::run`], where a copy of its code is not worth it.
    #[inline(never)]
    pub unsafe fn run_apart(&mut self, ops: &[Op], object: *mut u8, depth: usize) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { self.run(ops, object, depth) }
    }

    #[inline(never)]
    unsafe fn rare(&mut self, action: &Action, at: *mut u8, depth: usize) -> Result<()> {
        // SAFETY: `at` is the member that the step was compiled for.
        unsafe {
            match action {
                &Action::Text(text, plan) => self.text::<false>(text, plan, at)?,
                Action::Convert(conversion) => match conversion.read(&mut self.input)? {
                    Converted::Scalar { len, bits } => write_bits(at, len, bits),
                    Converted::BitField(field, value) => field.write(at, value),
                },
                &Action::Skip(number) => {
                    self.schema.skip(number, &mut self.input, depth, &mut |_| {})?
                }
                Action::Fill(bytes) => crate::memory::copy(bytes.as_ptr(), at, bytes.len()),
                Action::FillText(text, bytes) => text.construct(at, bytes)?,
                Action::Defaults(defaults) => {
                    self.put_off();
                    self.state.defaults.push((at, defaults.clone()));
                }
                Action::Construct(ty) => ty.default_construct(at)?,
                Action::Engage(choice) => choice.select(at, Some(0)),
                &Action::AfterLoad(entry) => {
                    self.state.is_busy = true;
                    self.state.hooks.push((at, entry));
                }
                Action::Fail(error) => return Err(error.clone()),
                _ => unreachable!("`run` takes the other steps itself"),
            }
        }
        Ok(())
    }

    /// Notes that the value at hand will be whole only when the load finishes.
    #[inline]
    pub fn put_off(&mut self) {
        self.unfinished += 1;
        self.state.is_busy = true;
    }

    #[inline(always)]
    unsafe fn text<const IS_PLAIN: bool>(
        &mut self,
        text: &Text,
        plan: PlanRef,
        at: *mut u8,
    ) -> Result<()> {
        let position = self.position();
        let Some(count) = self.input.varint()?.checked_sub(INLINE) else {
            return self.postpone(plan.layout, at);
        };
        let len = if IS_PLAIN { count } else { self.input.check_remaining(count, text.width())? };
        // SAFETY: the caller vouches for the room.
        unsafe {
            let bytes = self.input.take(len)?;
            match self.capacity(position, count, text.width()) {
                capacity if capacity > count => text.construct_reserved(at, bytes, capacity),
                _ if IS_PLAIN => text.construct_plain(at, bytes),
                _ => text.construct(at, bytes),
            }?;
            if position >= self.next_tracked {
                self.track(position, plan, at, || {
                    Items::Contiguous(text.read(at).as_ptr().cast_mut(), count)
                });
            }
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
        let position = self.position();
        let Some(count) = self.input.varint()?.checked_sub(INLINE) else {
            return self.postpone(plan.layout, at);
        };
        let len = self.input.check_remaining(count, size)?;
        // SAFETY: the caller vouches for the room, and the vector has `len` bytes.
        unsafe {
            let start = vector.construct(at, count, self.capacity(position, count, size))?;
            if position >= self.next_tracked {
                self.track(position, plan, at, || Items::Contiguous(start, count));
            }
            if count == 0 { Ok(()) } else { self.copy_to(start, len) }
        }
    }

    /// Reads the link to the entry that will fill the value at `at`.
    #[cold]
    fn postpone(&mut self, layout: &'static Layout, at: *mut u8) -> Result<()> {
        let id = self.input.id()?;
        self.fill_later(id, layout, at)
    }

    fn fill_later(&mut self, id: u32, layout: &'static Layout, at: *mut u8) -> Result<()> {
        let slot = self
            .state
            .ids
            .get_mut(id as usize)
            .filter(|it| it.is(flag::DEFINED))
            .ok_or_else(bad_id)?;
        if slot.plan != 0 || slot.is(flag::LOCATION) {
            return Err(error!(
                Mismatch,
                "the stream has no elements that this `{}` could own", layout.ty
            ));
        }
        slot.flags |= flag::BORROWED | flag::UNIQUE;
        let plan = plan_for(self.schema, self.plans, slot.ty.into(), layout);
        self.assign(id, plan, at);
        self.put_off();
        Ok(())
    }

    #[inline(always)]
    unsafe fn job(&mut self, plan: PlanRef, at: *mut u8, depth: usize) -> Result<()> {
        let layout = plan.layout;
        // SAFETY: `at` is room for a value of this form.
        unsafe {
            match (&plan.body().job, layout.kind()) {
                (Job::Elements(job), _) => self.sequence(job, plan, at, depth),
                (&Job::Pointer(casts), LayoutKind::Shared { shared, element: pointee, .. }) => {
                    self.shared(shared, layout, pointee, casts, at)
                }
                (Job::Alternatives(plans), _) => self.choice(plans, layout, at, depth),
                (&Job::StandIn(stand_in), _) => self.stand_in(stand_in, layout, at, depth),
                (Job::Adopt, _) => self.adopt(layout, at),
                (_, LayoutKind::Buffer(buffer)) => self.buffer(buffer, layout, at),
                _ => self.borrower(layout, at),
            }
        }
    }

    #[cold]
    unsafe fn adopt(&mut self, layout: &'static Layout, at: *mut u8) -> Result<()> {
        match self.input.span()? {
            // SAFETY: the caller vouches for the room.
            (0, ..) => unsafe { layout.ty.default_construct(at) },
            (id, ..) => self.fill_later(id, layout, at),
        }
    }

    #[inline(never)]
    unsafe fn choice(
        &mut self,
        plans: &[(usize, PlanRef)],
        layout: &'static Layout,
        at: *mut u8,
        depth: usize,
    ) -> Result<()> {
        let chosen = match self.input.index(FIRST_ALTERNATIVE + plans.len())? {
            OUT_OF_LINE => return Err(damaged("it holds a union that was refused")),
            INLINE => None,
            head => Some(plans[head - FIRST_ALTERNATIVE]),
        };
        let index = chosen.map(|chosen| chosen.0).filter(|&index| index != usize::MAX);
        // SAFETY: the caller vouches for the room, and the alternative lies inside it.
        unsafe {
            let value = match layout.kind() {
                LayoutKind::Choice { choice, .. } => {
                    choice.select(at, index);
                    at.add(choice.value_offset())
                }
                LayoutKind::Union(union) => {
                    self.state.is_busy = true;
                    self.state.checks.push(Check::Tag { at, union, index });
                    at
                }
                _ => unreachable!("only a choice or a union has alternatives"),
            };
            chosen.map_or(Ok(()), |(_, plan)| self.run_apart(&plan.body().ops, value, depth))
        }
    }

    #[inline(never)]
    unsafe fn stand_in(
        &mut self,
        plan: PlanRef,
        layout: &'static Layout,
        at: *mut u8,
        depth: usize,
    ) -> Result<()> {
        if self.input.index(INLINE + 1)? == OUT_OF_LINE {
            return self.postpone(layout, at);
        }
        let stand_in = Scratch::zeroed(plan.layout.ty)?;
        let room = stand_in.address();
        self.put_off();
        self.state.tasks.push(Task::Decode { at, layout, stand_in, is_done: false });
        // SAFETY: the room is zeroed, and lasts as long as the task.
        unsafe { self.run_apart(&plan.body().ops, room, deeper(depth)?) }
    }

    #[inline(never)]
    unsafe fn sequence(
        &mut self,
        job: &Elements,
        plan: PlanRef,
        at: *mut u8,
        depth: usize,
    ) -> Result<()> {
        let (mut position, mut tuning) = (self.position(), BuildOptions::DEFAULT);
        let (count, depth) = match job.head {
            Head::Counted { is_hashed } => {
                let Some(count) = self.input.varint()?.checked_sub(INLINE) else {
                    return self.postpone(plan.layout, at);
                };
                if is_hashed {
                    (tuning.buckets, tuning.max_load_factor) = self.input.tuning()?;
                }
                (count, deeper(depth)?)
            }
            Head::Fixed(len) => {
                // It has no head, so its position may be that of a sequence inside it.
                position = usize::MAX - 1;
                (len, depth)
            }
        };
        self.input.check_remaining(count, job.element.min_size)?;
        // SAFETY: the caller vouches for the room, and a vector has room for its elements.
        unsafe {
            match (&job.vector, plan.layout.kind()) {
                (Some(vector), _) if job.functors.is_empty() => {
                    let capacity = self.capacity(position, count, job.element.layout.size);
                    let start = vector.construct(at, count, capacity)?;
                    if position >= self.next_tracked {
                        self.track(position, plan, at, || Items::Contiguous(start, count));
                    }
                    self.elements(job.element, start, count, depth)
                }
                (_, LayoutKind::Container(it)) => {
                    tuning.capacity = self.capacity(position, count, it.element.size);
                    self.container(it, tuning, (job, plan), (position, at, count), depth)
                }
                (_, form) => {
                    if !job.functors.is_empty() {
                        self.run_apart(&job.functors, at, depth)?;
                    }
                    match form {
                        LayoutKind::Bits(bits) => self.bits(bits, plan.layout, at, count),
                        &LayoutKind::Array { len, .. } => {
                            self.array(job.element, at, (count, len), depth)
                        }
                        _ => Err(damaged("a buffer's elements are out of place")),
                    }
                }
            }
        }
    }

    /// Loads `count` values into raw room. After a failure each of them is zero or constructed.
    #[inline(never)]
    pub unsafe fn elements(
        &mut self,
        element: PlanRef,
        start: *mut u8,
        count: usize,
        depth: usize,
    ) -> Result<()> {
        let (body, size) = (element.body(), element.layout.size);
        if count == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for the room.
        unsafe {
            if body.is_dense {
                return self.copy_to(start, count * size);
            }
            if let [Op { action: Action::Pointer(..), .. }] = body.ops[..] {
                self.prefetch_slots(count);
            }
            let (mut at, mut zeroed, end) = (start, start, start.add(count * size));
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

    /// Asks for the slots of the next few links, so that their cache misses overlap. After a null
    /// link it asks for the wrong ones, which does no harm.
    #[inline(always)]
    fn prefetch_slots(&self, count: usize) {
        for &link in self.input.0.as_chunks().0.iter().take(count.min(MOST_PREFETCHED)) {
            let id = StoredPointer::from_bytes(link).id as usize;
            prefetch(self.state.ids.as_ptr().wrapping_add(id).cast());
        }
    }

    /// An array may have grown. Its new elements are blank.
    unsafe fn array(
        &mut self,
        element: PlanRef,
        at: *mut u8,
        (count, len): (usize, usize),
        depth: usize,
    ) -> Result<()> {
        let layout = element.layout;
        if count > len {
            return Err(error!(Range, "the stream holds {count} elements for an array of {len}"));
        }
        // SAFETY: the array has room for `len` elements.
        unsafe {
            self.elements(element, at, count, depth)?;
            self.blank_later(layout, at.add(count * layout.size), len - count);
        }
        Ok(())
    }

    /// Has `count` zeroed values constructed when the load finishes.
    pub fn blank_later(&mut self, layout: &'static Layout, start: *mut u8, count: usize) {
        if count > 0 && layout.ty.storage_scalar().is_none() {
            let blank = std::rc::Rc::new(super::defaults::Defaults::Blank(layout));
            self.put_off();
            self.state
                .defaults
                .extend((0..count).map(|i| (start.wrapping_add(i * layout.size), blank.clone())));
        }
    }

    #[inline(never)]
    unsafe fn bits(
        &mut self,
        bits: &Bits,
        layout: &Layout,
        at: *mut u8,
        count: usize,
    ) -> Result<()> {
        let stored = self.input.take(count)?;
        let len = bits.fixed_len().unwrap_or(count);
        let (kept, lost) = stored.split_at(len.min(count));
        if lost.iter().any(|&bit| bit != 0) {
            return Err(error!(Range, "the stream holds {count} bits for a `{}`", layout.ty));
        }
        // SAFETY: the caller vouches for the room, and the bytes hold `len` bits.
        unsafe {
            let bytes = bits.construct(at, len)?;
            for (index, eight) in kept.chunks(8).enumerate() {
                *bytes.add(index) =
                    eight.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit != 0));
            }
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn container(
        &mut self,
        collection: &'static Collection,
        tuning: BuildOptions,
        (job, plan): (&Elements, PlanRef),
        (position, at, count): (usize, *mut u8, usize),
        depth: usize,
    ) -> Result<()> {
        let (container, size) = (&collection.container, collection.element.size);
        let (ops, unfinished) = (&job.element.body().ops, self.unfinished);
        let is_tracked = position >= self.next_tracked;
        // Tasks run in reverse, so its own goes before those of its elements.
        let task = self.state.tasks.len();
        // SAFETY: each element is zeroed before anything else sees it. Those of an array or a deque
        // all exist from the start.
        unsafe {
            let built = container.build(at, count, tuning);
            let mut builder = built.inspect_err(|_| zero(at, plan.layout.size))?;
            let (mut pushed, mut loaded) = (0, Ok(()));
            if !job.functors.is_empty() {
                loaded = self.run_apart(&job.functors, at, depth);
            }
            while pushed < count && loaded.is_ok() {
                loaded = builder.push().and_then(|element| {
                    pushed += 1;
                    zero(element, size);
                    self.run(ops, element, depth)
                });
            }
            if loaded.is_err() {
                builder.elements().skip(pushed).for_each(|element| zero(element, size));
            } else if is_tracked {
                self.track(position, plan, at, || match container.open(at).contiguous() {
                    Some((start, count)) => Items::Contiguous(start, count),
                    None => Items::Nodes(builder.elements().collect()),
                });
            }
            if container.keys().is_none() {
                return loaded;
            }
            let loaded = loaded.and_then(|()| self.verify());
            if loaded.is_ok()
                && (count == 0 || !job.has_pointer_keys && unfinished == self.unfinished)
            {
                return builder.finish();
            }
            self.put_off();
            let (builder, is_last) = (Some(Box::new(builder)), job.has_pointer_keys);
            self.state.tasks.insert(task, Task::Insert { at, collection, builder, is_last });
            loaded
        }
    }
}
