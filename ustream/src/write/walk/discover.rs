//! Stage 1: takes the targets in the order of their ids, and writes each as an entry if the evidence
//! shows a separate object there. Writing it adds the targets of its own pointers. Every other
//! target waits for stage 2.

use super::encoder::Encoder;
use super::region::{Match, Region};
use super::root::Root;
use crate::format::tables::ROOT;
use crate::memory::{CACHE_LINE, WORD, prefetch};
use crate::write::cache::CompleteObject;
use crate::write::index::usual_size;
use crate::write::state::{Purpose, Retraction, SaveState};
use crate::write::targets::{Target, flag};
use metart::layout::{Allocation, Layout, Op, Pointer, Role};

/// Targets are prefetched this many at a time, so that their page walks overlap.
const PREFETCH_BATCH: u32 = 4;
/// How many turns early an object is prefetched, and then the index for the pointers in it.
const OBJECTS_AHEAD: u32 = 24;
const POINTERS_AHEAD: u32 = 16;

impl Encoder<'_, false> {
    /// Writes the body for a root whose type has no pointers, without tracking identities. Returns
    /// false if a refusal or an out-of-line container needs an id after all.
    #[inline(always)]
    pub fn write_root_only(&mut self, root: Root) -> bool {
        self.out.begin();
        // SAFETY: a `Root` is a live value of its layout.
        unsafe { self.value(root.layout(), root.address(), 0) };
        self.state.targets.count() == 0
    }

    /// Writes the body. The roots are distinct, and get the first ids.
    pub fn discover(&mut self, roots: &[Root]) {
        self.out.begin();
        self.state.begin_round();
        self.is_checking = self.state.purpose == Purpose::Snapshot;
        for root in roots {
            self.state.id_for(root.address(), root.layout().as_object(), flag::ROOT);
        }
        for (id, root) in (ROOT..).zip(roots) {
            self.begin_entry(id, root.layout());
            self.entry(id);
        }
        let (mut next, mut prefetched) = (ROOT + roots.len() as u32, 0);
        loop {
            let id = match self.state.retry.pop() {
                Some(id) => id,
                None if next > self.state.targets.count() => break,
                None => {
                    if next.is_multiple_of(PREFETCH_BATCH) && next > POINTERS_AHEAD {
                        prefetched = self.state.prefetch(next, prefetched);
                    }
                    next += 1;
                    next - 1
                }
            };
            self.visit(id);
        }
        self.state.runs.close();
    }

    #[inline(always)]
    fn visit(&mut self, id: u32) {
        let target = self.state.targets[id];
        let is_resolved = match &target.pointee().role {
            _ if target.is(flag::WRITTEN | flag::LOCATED) => true,
            _ if target.is(flag::OUT_OF_LINE) => {
                self.begin_entry(id, target.pointee().layout);
                self.entry(id);
                true
            }
            Role::Object { .. } => self.try_object(id, target),
            Role::Elements(allocation) => self.try_buffer(id, target, allocation),
            _ => false,
        };
        if !is_resolved {
            self.state.targets[id].set(flag::WAITING);
        }
    }

    /// Returns whether the target is now written or located.
    #[inline(always)]
    fn try_object(&mut self, id: u32, target: Target) -> bool {
        let state = &mut *self.state;
        let Ok((object, is_confirmed)) = state.examine_object(target, self.is_checking) else {
            let is_located = state.locate_member(id);
            if !is_located {
                state.queue_enclosing_object(target);
            }
            return is_located;
        };
        let (start, layout) = (target.address.wrapping_sub(object.offset), object.pointee.layout);
        let is_alone = object.offset == 0 && object.base == 0 && !target.is(flag::SAME_ADDRESS);
        let is_usual = is_alone && state.retractions.is_empty() && state.only_elements.is_empty();
        if !is_usual && !state.admit_object(id, start, object) {
            return false;
        }
        if target.is(flag::OWNED) && !target.is(flag::BY_RULE) {
            state.overlaps.has_shared |= target.is(flag::SHARED);
        } else {
            state.note_unowned(layout, is_confirmed);
            self.is_checking = true;
        }
        state.targets[id] = Target::new(start, object.pointee, state.targets[id].flags());
        self.begin_entry(id, layout);
        // SAFETY: `examine_object` found the object readable. `is_checking` is set once any raw
        // pointer has been followed, so the values of a stale object are checked before they are used.
        unsafe { self.steps(layout.flat(), start, 0) };
        true
    }

    #[inline(never)]
    fn try_buffer(&mut self, id: u32, target: Target, allocation: &Allocation) -> bool {
        let Ok(is_confirmed) = self.state.examine_buffer(id, allocation) else { return false };
        if !self.state.admit(id, target) {
            return false;
        }
        self.state.note_unowned(target.pointee().layout, is_confirmed);
        self.is_checking = true;
        self.begin_entry(id, allocation.elements);
        self.entry(id);
        true
    }

    /// Makes a target an entry. It must be a root, lie in an entry, or have been examined.
    #[inline(always)]
    fn begin_entry(&mut self, id: u32, layout: &'static Layout) {
        let state = &mut *self.state;
        let position = state.type_position(layout);
        if id != ROOT {
            state.runs.push(id, position);
        }
        let entry = &mut state.targets[id];
        self.claim =
            if entry.is(flag::OUT_OF_LINE) { entry.flags() & flag::IN_STAND_IN } else { 0 };
        entry.set(flag::WRITTEN | if self.is_checking { flag::CHECKED } else { 0 });
        state.resolved += 1;
        state.current = id;
    }
}

impl SaveState {
    /// Prefetches for the targets after `next`, so that their cache misses overlap. Takes and returns
    /// the highest id whose object has been prefetched.
    #[inline(never)]
    fn prefetch(&mut self, next: u32, prefetched: u32) -> u32 {
        let last = (next + OBJECTS_AHEAD + PREFETCH_BATCH - 1).min(self.targets.count());
        for target in (next.max(prefetched + 1)..=last).map(|id| self.targets[id]) {
            // The allocator's header is the word before the object, and the next one's follows it.
            let (first, size) =
                (target.address.wrapping_sub(WORD), usual_size(target.pointee()) + WORD);
            let lines = (0..4).take_while(|line| line * CACHE_LINE < size + CACHE_LINE);
            lines.for_each(|line| prefetch(first.wrapping_add(line * CACHE_LINE)));
        }
        let Some(index) = self.targets.index_to_prefetch() else { return last };
        let soon = (next + POINTERS_AHEAD..=prefetched).take(PREFETCH_BATCH as usize);
        for target in soon.map(|id| self.targets[id]).filter(|it| it.is_object()) {
            let (start, layout) = (target.address.addr(), target.pointee().layout);
            if self.heap.is_in_arena(start, layout.size) {
                let offsets = layout.flat().pointer_offsets.iter();
                offsets
                    .filter_map(|it| self.heap.read_word(start + it))
                    .for_each(|it| index.prefetch(it));
            }
        }
        last
    }

    /// A pointer to a member may be the only way to the object around it, as in an intrusive list. So
    /// whatever the member points to becomes a target, if it could contain the member.
    #[inline(never)]
    fn queue_enclosing_object(&mut self, member: Target) {
        let (layout, start) = (member.pointee().layout, member.address.addr());
        for step in layout.flat().steps.iter() {
            let Op::Pointer(&Pointer { pointee, .. }) = step.op else { continue };
            let slack = pointee.layout.size.saturating_sub(layout.size);
            if slack > 0
                && let Some(outer) = self.heap.read_word(start.wrapping_add(step.offset))
                && start.wrapping_sub(outer) <= slack
            {
                self.id_for(member.address.with_addr(outer), pointee, 0);
            }
        }
    }

    #[inline(always)]
    fn note_unowned(&mut self, layout: &'static Layout, is_confirmed: bool) {
        if !self.overlaps.unowned.contains(layout) {
            self.overlaps.unowned.insert(layout);
            self.overlaps.has_unowned = true;
        }
        self.overlaps.has_unconfirmed |= !is_confirmed;
    }

    /// Whether the target `id` becomes the entry for its complete object, which begins at `start`.
    #[inline(never)]
    fn admit_object(&mut self, id: u32, start: *mut u8, object: CompleteObject) -> bool {
        if self.only_elements.contains(&(start.addr(), object.pointee.layout.index)) {
            return false;
        }
        let entry = Target::new(start, object.pointee, self.targets[id].flags());
        // An entry's id stands for the first base of a type, so a pointer to another needs a location.
        if object.base > 0 {
            let claim = if entry.is(flag::OWNED) { flag::KNOWN_SINGLE } else { flag::BY_RULE };
            self.id_for(start, object.pointee, claim);
            return false;
        }
        let is_alone = entry.flags() & (flag::UNIQUE | flag::SAME_ADDRESS) == flag::UNIQUE
            && self.retractions.is_empty()
            && (object.offset == 0 || self.targets.is_new_owned(start));
        if is_alone && entry.is(flag::UNINDEXED) {
            return true;
        }
        let is_admitted = is_alone || self.admit(id, entry);
        if is_admitted && object.offset != 0 {
            self.targets.add_key(id, start, object.pointee);
        }
        is_admitted
    }

    /// Whether the target `id` may become `entry`, given the earlier rounds and the entries at the
    /// same address. Of two at one address, the outer is the entry.
    fn admit(&mut self, id: u32, entry: Target) -> bool {
        if let Some(&retraction) = self.retractions.get(&entry.key()) {
            match retraction {
                Retraction::Inside(outer, pointee) => {
                    _ = self.id_for(outer, pointee, flag::KNOWN_SINGLE)
                }
                Retraction::Refused(cause) => self.refuse(id, cause),
            }
            return false;
        }
        self.targets.search(entry.address.addr(), entry.address.addr(), &mut self.nearby);
        let span = self.span(id);
        for &(_, other) in self.nearby.iter().filter(|it| it.1 != id) {
            let region = Region::of_entry(self, other).filter(|it| it.start() == entry.address);
            let Some(region) = region else { continue };
            let found = region.locate(entry, span, &mut Vec::new()).map(|it| it.0);
            if found == Some(Match::Exact) || span.extent_of(entry) < region.extent() {
                return false;
            }
            self.overlaps.has_unconfirmed = true;
        }
        true
    }
}
