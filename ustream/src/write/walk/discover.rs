//! The first stage: takes each target in turn, and writes it as an entry if the evidence shows an
//! object of its own there. Every other target waits for its place.

use super::prefetch::{BATCH, Fetched};
use super::region::{Fit, Region};
use super::{Root, Walker};
use crate::format::tables::ROOT;
use crate::memory::WORD;
use crate::write::cache::CompleteObject;
use crate::write::state::{Purpose, Retraction, SaveState};
use crate::write::targets::{Target, flag};
use metart::Static;
use metart::layout::{Allocation, Doubt, Layout, Op, Pointer, Proof, Role};

/// Why a target is no entry.
pub enum Rejection {
    Doubt(Doubt),
    /// Its dynamic class is unknown, for this reason.
    Class(Box<str>),
    /// This static pointer leads to it too.
    Static(&'static Static),
}

impl From<Doubt> for Rejection {
    fn from(doubt: Doubt) -> Rejection {
        Rejection::Doubt(doubt)
    }
}

impl Walker<'_, false> {
    /// Writes the body. The roots are distinct, and get the first ids.
    #[inline(never)]
    pub unsafe fn discover(&mut self, roots: &[Root]) {
        self.state.begin_walk();
        self.is_checking = self.state.purpose == Purpose::Snapshot;
        for root in roots {
            self.state.id_for(root.address, root.layout.as_object(), flag::ROOT);
        }
        // SAFETY: the caller vouches for the roots, and each later entry is examined first.
        unsafe {
            for (id, root) in (ROOT..).zip(roots) {
                self.begin_entry(id, root.layout);
                self.run_layout(root.layout, root.address, 0);
            }
            self.drain(ROOT + roots.len() as u32);
        }
        self.state.runs.close();
    }

    #[inline(never)]
    unsafe fn drain(&mut self, mut next: u32) {
        let mut fetched: Option<Fetched> = None;
        loop {
            let id = match self.state.retry.pop() {
                Some(id) => id,
                None if next > self.state.targets.count() => return,
                None => {
                    if next.is_multiple_of(BATCH) && self.state.targets.is_large() {
                        self.state.look_ahead(next, fetched.get_or_insert_default());
                    }
                    next += 1;
                    next - 1
                }
            };
            let target = self.state.targets[id];
            // SAFETY: a postponed container lies in an entry, and the others are examined first.
            let is_done = target.is(flag::WRITTEN | flag::LOCATED)
                || unsafe {
                    match &target.pointee().role {
                        _ if target.is(flag::OUT_OF_LINE) => {
                            self.begin_entry(id, target.pointee().layout);
                            self.run_layout(target.pointee().layout, target.address, 0);
                            true
                        }
                        Role::Object { .. } => self.try_object(id, target),
                        Role::Elements(allocation) => self.try_buffer(id, target, allocation),
                        _ => false,
                    }
                };
            if !is_done {
                self.state.targets[id].set(flag::WAITING);
            }
        }
    }

    #[inline(always)]
    unsafe fn try_object(&mut self, id: u32, target: Target) -> bool {
        let state = &mut *self.state;
        let (whole, is_confirmed) = match state.plain_object(target, self.is_checking) {
            Some(whole) => (whole, true),
            // SAFETY: every entry so far can be read.
            None => match unsafe { state.unusual_object(id, self.is_checking) } {
                Some(found) => found,
                None => return state.targets[id].is(flag::LOCATED),
            },
        };
        let start = target.address.wrapping_sub(whole.offset);
        let is_alone = whole.offset == 0 && whole.nth == 0 && !target.is(flag::SAME_ADDRESS);
        let is_usual = is_alone && state.retractions.is_empty() && state.lone_elements.is_empty();
        // SAFETY: the object has just been found readable.
        if !is_usual && !unsafe { state.admit_object(id, start, whole) } {
            return false;
        }
        if target.is(flag::OWNED) && !target.is(flag::BY_RULE) {
            state.overlaps.has_shared |= target.is(flag::SHARED);
        } else {
            state.follow(whole.layout, is_confirmed);
            self.is_checking = true;
        }
        state.targets[id] = Target::new(start, whole.pointee, state.targets[id].flags());
        self.begin_entry(id, whole.layout);
        // SAFETY: its own bytes can be read, and unless an owner vouches for it the rest is checked.
        unsafe { self.run(whole.layout.flat(), start, 0) };
        true
    }

    #[inline(never)]
    unsafe fn try_buffer(&mut self, id: u32, target: Target, allocation: &Allocation) -> bool {
        let state = &mut *self.state;
        let Ok(is_confirmed) = state.examine_buffer(id, allocation) else { return false };
        // SAFETY: the elements have just been found readable, and what they hold is checked.
        unsafe {
            if !state.admit(id, target) {
                return false;
            }
            state.follow(target.pointee().layout, is_confirmed);
            self.is_checking = true;
            self.begin_entry(id, allocation.elements);
            self.buffer_entry(id);
        }
        true
    }

    #[inline(always)]
    fn begin_entry(&mut self, id: u32, layout: &'static Layout) {
        let state = &mut *self.state;
        let place = state.type_place(layout);
        if id != ROOT {
            state.runs.push(id, place);
        }
        let entry = &mut state.targets[id];
        self.claim =
            if entry.is(flag::OUT_OF_LINE) { entry.flags() & flag::IN_STAND_IN } else { 0 };
        entry.set(flag::WRITTEN | if self.is_checking { flag::CHECKED } else { 0 });
        state.settled += 1;
        state.current = id;
    }
}

impl SaveState {
    /// The object that a target is, if it is quick to tell that [`SaveState::examine_object`] would confirm it.
    #[inline(always)]
    fn plain_object(&mut self, target: Target, is_checking: bool) -> Option<CompleteObject> {
        let (pointee, proof, address) = (target.pointee(), target.proof(), target.address.addr());
        let whole = match pointee.role {
            Role::Object { is_polymorphic: true } => self.known_whole(address, pointee.layout)?,
            _ => CompleteObject { layout: pointee.layout, offset: 0, nth: 0, pointee },
        };
        let (layout, start) = (whole.layout, address.wrapping_sub(whole.offset));
        let proof = if layout == pointee.layout { proof } else { proof.max(Proof::Header) };
        let is_simple = match proof {
            Proof::Owner if is_checking => {
                start.is_multiple_of(2 * WORD) && self.heap.is_in_arena(start, layout.size)
            }
            Proof::Owner => true,
            _ => self.purpose != Purpose::Snapshot && pointee.statics().is_empty(),
        };
        (is_simple && layout.is_plain_object(&mut self.heap, start, proof)).then_some(whole)
    }

    /// Examines a target, and places it if it is a member of an entry.
    #[inline(never)]
    unsafe fn unusual_object(
        &mut self,
        id: u32,
        is_checking: bool,
    ) -> Option<(CompleteObject, bool)> {
        let target = self.targets[id];
        let found = self.examine_object(target, is_checking).ok();
        // SAFETY: every entry so far can be read.
        if found.is_none() && !unsafe { self.place_in_entry(id) } {
            self.look_for_holder(target);
        }
        found
    }

    /// The object that a target is, and whether the allocator confirms it.
    #[inline(never)]
    pub fn examine_object(
        &mut self,
        target: Target,
        is_checking: bool,
    ) -> Result<(CompleteObject, bool), Rejection> {
        let (pointee, proof) = (target.pointee(), target.proof());
        let whole = match pointee.role {
            Role::Object { is_polymorphic: true } => {
                self.whole(target.address, pointee.layout).map_err(|cause| {
                    let is_freed = cause.is_none() && self.heap.is_freed(target.address.addr());
                    cause.map_or(
                        Rejection::Doubt(if is_freed { Doubt::Freed } else { Doubt::Wild }),
                        Rejection::Class,
                    )
                })?
            }
            _ => CompleteObject { layout: pointee.layout, offset: 0, nth: 0, pointee },
        };
        let (layout, heap) = (whole.layout, &mut self.heap);
        let start = target.address.addr().wrapping_sub(whole.offset);
        if proof == Proof::Owner {
            if is_checking
                && !(start.is_multiple_of(layout.ty.align()) && heap.can_read(start, layout.size))
            {
                return Err(Doubt::Wild.into());
            }
            if self.purpose != Purpose::Snapshot {
                layout.check_owned(heap, start, target.is(flag::UNIQUE))?;
            }
            return Ok((whole, true));
        }
        if self.purpose == Purpose::Snapshot {
            let is_shown =
                self.cache.segment(start).is_none() && layout.may_show(heap, start, proof);
            return if is_shown { Ok((whole, false)) } else { Err(Doubt::NoBlock.into()) };
        }
        match pointee.static_pointer_to(heap, target.address.addr()) {
            Some(found) if found.is_const || proof < Proof::Rule => Err(Rejection::Static(found)),
            _ => Ok((whole, layout.check_object(heap, start, proof, layout != pointee.layout)?)),
        }
    }

    /// A member may be the only way to the object that holds it, as in an intrusive list.
    #[inline(never)]
    fn look_for_holder(&mut self, target: Target) {
        let (layout, start) = (target.pointee().layout, target.address.addr());
        for step in layout.flat().steps.iter() {
            let Op::Pointer(&Pointer { pointee, .. }) = step.op else { continue };
            let slack = pointee.layout.size.saturating_sub(layout.size);
            if slack > 0
                && let Some(holder) = self.heap.read_word(start.wrapping_add(step.offset))
                && start.wrapping_sub(holder) <= slack
            {
                self.id_for(target.address.with_addr(holder), pointee, 0);
            }
        }
    }

    /// Whether the allocator confirms a buffer that can be an entry.
    pub fn examine_buffer(&mut self, id: u32, allocation: &Allocation) -> Result<bool, Rejection> {
        let (target, span) = (self.targets[id], self.span(id));
        let (start, size) = (target.address.addr(), target.pointee().layout.size);
        if self.constant(start).is_some() {
            return Err(Doubt::Static.into());
        }
        if self.purpose == Purpose::Snapshot {
            let is_readable = start.is_multiple_of(target.pointee().layout.ty.align())
                && self.heap.can_read(start, span.count * size)
                && !self.heap.is_freed(start);
            return if is_readable { Ok(false) } else { Err(Doubt::Wild.into()) };
        }
        match target.pointee().static_pointer_to(&mut self.heap, start) {
            Some(found) if found.is_const => Err(Rejection::Static(found)),
            _ => Ok(allocation.check(&mut self.heap, start, span.count + span.spare)?),
        }
    }

    #[inline(always)]
    fn follow(&mut self, layout: &'static Layout, is_confirmed: bool) {
        if !self.overlaps.followed.contains(layout) {
            self.overlaps.followed.insert(layout);
            self.overlaps.has_followed = true;
        }
        self.overlaps.may_overlap |= !is_confirmed;
    }

    /// Whether a target is to be the entry for its complete object, which begins at `start`.
    #[inline(never)]
    unsafe fn admit_object(&mut self, id: u32, start: *mut u8, whole: CompleteObject) -> bool {
        if self.lone_elements.contains(&(start.addr(), whole.layout.index)) {
            return false;
        }
        // An entry's id stands for the first base of a type, so any other needs a place.
        if whole.nth > 0 {
            let proof =
                if self.targets[id].is(flag::OWNED) { flag::KNOWN_SINGLE } else { flag::BY_RULE };
            self.id_for(start, whole.pointee, proof);
            return false;
        }
        let entry = Target::new(start, whole.pointee, self.targets[id].flags());
        let is_alone = entry.flags() & (flag::UNIQUE | flag::SAME_ADDRESS) == flag::UNIQUE
            && self.retractions.is_empty()
            && (whole.offset == 0 || self.targets.claim_start(start));
        if is_alone && entry.is(flag::DEFERRED) {
            return true;
        }
        // SAFETY: the caller has found the object readable.
        let is_admitted = is_alone || unsafe { self.admit(id, entry) };
        if is_admitted && whole.offset != 0 {
            self.targets.add_key(id, start, whole.pointee);
        }
        is_admitted
    }

    /// Whether a target may be `entry`, given the earlier walks and the entries at the same address.
    unsafe fn admit(&mut self, id: u32, entry: Target) -> bool {
        match self.retractions.get(&entry.key()) {
            Some(&Retraction::Inside(address, pointee)) => {
                self.id_for(address, pointee, flag::KNOWN_SINGLE);
                return false;
            }
            Some(&Retraction::Refused(cause)) => {
                self.refuse(id, cause);
                return false;
            }
            None => {}
        }
        let start = entry.address.addr();
        self.targets.index_all();
        self.targets.search(start, start, &mut self.nearby);
        let (span, mut steps) = (self.span(id), Vec::new());
        for &(_, twin) in &self.nearby {
            if twin == id
                || !self.targets[twin].is(flag::WRITTEN)
                || self.targets[twin].address != entry.address
            {
                continue;
            }
            let region = Region::of_entry(twin, self.targets[twin], self.span(twin));
            // SAFETY: an entry can be read.
            let fit = unsafe { region.place(entry, span, &mut steps) }.map(|it| it.0);
            if fit == Some(Fit::Exact) || Region::of_entry(id, entry, span).extent < region.extent {
                return false;
            }
            self.overlaps.may_overlap = true;
        }
        true
    }
}
