//! Searches the graph's own memory for the targets that lie in it.
//!
//! A waiting target that is found gets its location. An entry that is found is retracted.

use super::member_path::PathSearch;
use super::region::{Match, Region};
use crate::format::tables::{Location, Parent, ROOT};
use crate::write::causes;
use crate::write::state::{Purpose, Retraction, SaveState};
use crate::write::targets::{Target, flag};
use foldhash::HashSet;
use metart::layout::{Layout, Role};
use std::mem::take;

/// What the searches of one round have found, beyond locations.
#[derive(Default)]
pub struct Findings {
    /// Encoded locations of targets that are past the end of an array. They count unless the target
    /// is also found as the start of something.
    pub past_the_end: Vec<u8>,
    /// The targets of `weak_ptr`s: each id, with its entry and which base of that it is.
    pub weak: Vec<(u32, u32, usize)>,
    /// The entry that the root lies in.
    pub around_root: Option<u32>,
    pub has_retracted: bool,
    /// The values being searched will be moved when they are loaded, so no pointer may lead into them.
    pub is_sealed: bool,
    /// The addresses of the containers in such values that are written out of line.
    pub sealed: HashSet<usize>,
    /// Reused for each location's steps.
    steps: Vec<u8>,
}

impl SaveState {
    /// Locates a target that is a member of an object which is already written. That is the usual
    /// interior pointer, and locating it during discovery spares a search of every entry.
    #[inline(never)]
    pub fn locate_member(&mut self, id: u32) -> bool {
        const FURTHEST: usize = 1024;
        let target = self.targets[id];
        let (address, pointee) = (target.address.addr(), target.pointee());
        self.targets.search(
            address.saturating_sub(self.largest.min(FURTHEST)),
            address,
            &mut self.nearby,
        );
        let is_object =
            |&id: &u32| self.targets[id].is_separate_entry() && self.targets[id].is_object();
        let nearest = self.nearby.iter().map(|it| it.1).rfind(is_object);
        let Some(outer) = nearest.filter(|_| !target.is(flag::OWNED)) else { return false };
        let (start, layout) = (self.targets[outer].address, self.targets[outer].pointee().layout);
        let key = (layout.index, address.wrapping_sub(start.addr()), pointee.index);
        let (steps, base) = match self.cache.member_paths.get(&key) {
            Some(known) => known.clone(),
            None if key.1 >= layout.size => return false,
            None => {
                let steps = &mut Vec::new();
                let mut search =
                    PathSearch { address, ty: pointee.layout.ty, allows_end: false, steps };
                // SAFETY: `outer` is an entry, and so can be read.
                let end = unsafe { search.in_value(layout, start) };
                let Some(end) = end.filter(|it| it.is_fixed) else { return false };
                self.cache.member_paths.entry(key).or_insert((steps[..].into(), end.base)).clone()
            }
        };
        self.locate(id, Location::Within { parent: Parent::Entry(outer), steps: &steps, base });
        true
    }

    /// Searches each entry's own bytes. It stops once no target waits, unless it is to search `all`.
    pub fn search_entries(&mut self, findings: &mut Findings, all: bool) {
        for id in ROOT..=self.targets.count() {
            if !all && !self.has_waiting() {
                return;
            }
            if let Some(region) =
                Region::of_entry(self, id).filter(|_| self.targets[id].is_separate_entry())
            {
                self.current = id;
                self.search_region(&region, findings);
            }
        }
    }

    /// Searches a region of the current entry. Returns whether any target lies in it.
    #[inline]
    pub fn search_region(&mut self, region: &Region, findings: &mut Findings) -> bool {
        let (start, mut has_any) = (region.start().addr(), false);
        self.targets.search(start, start.saturating_add(region.extent()), &mut self.nearby);
        for at in 0..self.nearby.len() {
            let (address, id) = self.nearby[at];
            // An entry that was reached through its second base is in the index under both addresses.
            if Some(id) != region.id() && self.targets[id].address.addr() == address {
                has_any |= self.search_for(id, region, findings);
            }
        }
        has_any
    }

    #[inline(never)]
    fn search_for(&mut self, id: u32, region: &Region, findings: &mut Findings) -> bool {
        let target = self.targets[id];
        let is_inside = target.address.addr() < region.start().addr() + region.extent();
        // Unless the allocator packs blocks tightly, no block begins where another ends.
        if target.is(flag::LOCATED)
            || target.is(flag::WRITTEN) && !is_inside && !self.heap.is_dense()
        {
            return false;
        }
        let mut steps = take(&mut findings.steps);
        let found =
            region.locate(target, self.span(id), &mut steps).filter(|_| !findings.is_sealed);
        match found {
            _ if target.is(flag::WRITTEN) => {
                self.check_overlap(id, region, found.map(|it| it.0), findings)
            }
            Some((Match::Exact, location)) => self.accept_location(id, location, findings),
            Some((Match::PastTheEnd, location)) => location.write(id, &mut findings.past_the_end),
            None if is_inside => self.targets[id].set(flag::WRONG_TYPE),
            None => {}
        }
        let is_found = found.is_some();
        findings.steps = steps;
        is_found
    }

    /// Retracts the entry `id` if it lies in a region of the current entry.
    #[cold]
    fn check_overlap(
        &mut self,
        id: u32,
        region: &Region,
        found: Option<Match>,
        findings: &mut Findings,
    ) {
        let entry = self.targets[id];
        let (offset, extent) =
            (entry.address.addr() - region.start().addr(), self.span(id).extent_of(entry));
        let is_inside = match (found, region.id()) {
            (Some(Match::Exact), _) => true,
            _ if offset >= region.extent() => false,
            // Of two entries that are the same bytes as unrelated types, the first stays.
            (_, Some(other)) if offset == 0 && extent == region.extent() => {
                other < id && self.targets[other].pointee().layout.ty != entry.pointee().layout.ty
            }
            _ => offset > 0 || extent <= region.extent(),
        };
        let outer = self.current_object();
        let is_proven = entry.is(flag::OWNED | flag::BY_RULE | flag::KNOWN_SINGLE);
        if entry.is(flag::ROOT) {
            if is_inside && self.purpose == Purpose::Save && outer != id {
                findings.around_root.get_or_insert(outer);
            }
        } else if is_inside {
            let outer = self.targets[outer];
            self.retract(entry, Retraction::Inside(outer.address, outer.pointee()), findings);
        } else if found == Some(Match::PastTheEnd) && !is_proven && entry.is_object() {
            self.retract(entry, Retraction::Refused(causes::END_OR_NEIGHBOUR), findings);
        }
    }

    fn retract(&mut self, entry: Target, retraction: Retraction, findings: &mut Findings) {
        findings.has_retracted |= !self.retractions.contains_key(&entry.key());
        self.retractions.entry(entry.key()).or_insert(retraction);
    }

    /// Retracts an entry that begins just before an element of an adapted container, and covers it.
    /// That is a node, and the container's copy will have others.
    pub fn retract_node_around(&mut self, element: usize, findings: &mut Findings) {
        const LONGEST_HEADER: usize = 128;
        self.targets.search(element.saturating_sub(LONGEST_HEADER), element - 1, &mut self.nearby);
        for at in 0..self.nearby.len() {
            let id = self.nearby[at].1;
            let entry = self.targets[id];
            let is_other =
                !entry.is(flag::ROOT) && id != self.current && id != self.current_object();
            let covers =
                element.wrapping_sub(entry.address.addr()) < self.span(id).extent_of(entry);
            if entry.is_separate_entry() && is_other && covers {
                self.retract(entry, Retraction::Refused(causes::IN_CODEC), findings);
            }
        }
    }

    /// Gives a waiting target the location at which it was found, unless its pointer may not own that.
    fn accept_location(&mut self, id: u32, location: Location, findings: &mut Findings) {
        let target = self.targets[id];
        match (&target.pointee().role, location.as_entry()) {
            (Role::Weak, found) => {
                findings.weak.extend(found.map(|(entry, base)| (id, entry, base)))
            }
            _ if !target.is(flag::OWNED) => self.locate(id, location),
            (Role::Borrowed { cause, .. }, _) => self.refuse(id, cause),
            (Role::Object { .. }, Some((entry, _))) => {
                if let Some(cause) = self.conflict(self.targets[entry], target.flags()) {
                    return self.refuse(id, cause);
                }
                self.targets[entry].set(target.flags() & flag::OWNED);
                self.locate(id, location);
            }
            _ => self.refuse(id, causes::OWNS_A_PART),
        }
    }

    /// Retracts the entries that lie in the memory of an object that a codec stores. The codec gives
    /// the copy other memory, so a pointer to one of them would not point into the copy.
    pub fn search_codec_objects(&mut self, findings: &mut Findings) {
        const PROVEN: u16 =
            flag::ROOT | flag::OWNED | flag::BY_RULE | flag::KNOWN_SINGLE | flag::IN_STAND_IN;
        if !self.overlaps.has_unowned || self.purpose == Purpose::Snapshot {
            return;
        }
        let (mut seen, mut inside) = (HashSet::default(), Vec::new());
        let SaveState { stand_ins, contents, targets, heap, nearby, .. } = self;
        let mut enter = |address: usize, is_guess: bool| {
            targets.search(address, address, nearby);
            let entries = nearby.iter().map(|it| targets[it.1]).filter(|it| it.is(flag::WRITTEN));
            // A word that was never set may look like a pointer, and must not overrule a buffer's rule.
            inside.extend(
                entries.clone().filter(|it| !it.is(PROVEN) && (!is_guess || it.is_object())),
            );
            entries.count() == 0 && seen.insert(address)
        };
        let copied =
            contents.iter().filter(|it| it.1.1.listing.has_copies()).map(|it| (it.0.0, it.1.0));
        for (address, layout) in stand_ins.iter().map(|it| (it.0.0, it.1.0)).chain(copied) {
            // SAFETY: the object lies in an entry or in a stand-in, and its codec has just read it.
            unsafe { Layout::declared(layout.ty).reach(heap, address, &mut enter) };
        }
        for entry in inside {
            self.retract(entry, Retraction::Refused(causes::IN_CODEC), findings);
        }
    }
}
