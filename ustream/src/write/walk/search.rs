//! Searches the graph's own memory for the targets that lie in it.

use super::Walker;
use super::member_path::{Goal, route};
use super::region::{Fit, Region, RegionKind};
use crate::format::tables::{Location, Parent, ROOT};
use crate::write::refusal;
use crate::write::state::{Purpose, Retraction, SaveState};
use crate::write::targets::{Target, flag};
use foldhash::HashSet;
use metart::layout::{Layout, Role};

/// How many turns early an entry's part of the index is fetched into the cache.
const SEARCH_AHEAD: u32 = 8;

/// What a search of the graph's memory has found, beyond places.
#[derive(Default)]
pub struct Search {
    /// The places of targets that are the end of an array, unless they are found to be more.
    pub ends: Vec<u8>,
    /// What `weak_ptr`s lead to: each id, with its entry and which base of that.
    pub weak: Vec<(u32, u32, usize)>,
    /// The entry that holds the root.
    pub root_holder: Option<u32>,
    pub has_retracted: bool,
    batch: Vec<(usize, u32)>,
    steps: Vec<u8>,
}

/// Every unsafe method needs the graph that was last discovered to be unchanged.
impl SaveState {
    /// Places a member of an object that is written already, which spares a search of every entry.
    #[inline(never)]
    pub unsafe fn place_in_entry(&mut self, id: u32) -> bool {
        const FURTHEST: usize = 1024;
        self.targets.index_all();
        let target = self.targets[id];
        let (address, pointee) = (target.address.addr(), target.pointee());
        let is_object = |it: &Target| {
            it.flags() & (flag::WRITTEN | flag::OUT_OF_LINE) == flag::WRITTEN
                && matches!(it.pointee().role, Role::Object { .. })
        };
        let (mut next, mut holder) =
            (Some(address.saturating_sub(self.largest.min(FURTHEST))), None);
        while let Some(start) = next.filter(|_| !target.is(flag::OWNED)) {
            next = self.targets.search(start, address, &mut self.nearby);
            holder = self
                .nearby
                .iter()
                .map(|it| it.1)
                .rfind(|&it| is_object(&self.targets[it]))
                .or(holder);
        }
        let Some(holder) = holder else { return false };
        let (start, layout) = (self.targets[holder].address, self.targets[holder].pointee().layout);
        let key = (layout.index, address.wrapping_sub(start.addr()), pointee.index);
        let (steps, base) = match self.cache.routes.get(&key) {
            Some(known) => known,
            None if key.1 >= layout.size => return false,
            None => {
                let (goal, mut steps) =
                    (Goal { address, ty: pointee.layout.ty, allows_end: false }, Vec::new());
                // SAFETY: an entry can be read.
                let spot = unsafe { route(layout, start, goal, &mut steps) };
                let Some(spot) = spot.filter(|it| it.is_fixed) else { return false };
                self.cache.routes.entry(key).or_insert((steps.into(), spot.base))
            }
        };
        crate::pool::make_room(&mut self.locations, 32);
        Location::Within { parent: Parent::Entry(holder), route: steps, base: *base }
            .write(id, &mut self.locations);
        self.count_as_placed(id);
        true
    }

    /// It stops once no target waits, unless it is to search `all`.
    pub unsafe fn search_entries(&mut self, search: &mut Search, all: bool) {
        for id in ROOT..=self.targets.count() {
            if !all && !self.has_waiting() {
                return;
            }
            self.targets
                .get(id + SEARCH_AHEAD)
                .inspect(|soon| self.targets.prefetch_slot(soon.address));
            let entry = self.targets[id];
            if entry.flags() & (flag::WRITTEN | flag::OUT_OF_LINE) == flag::WRITTEN {
                self.current = id;
                let span = if matches!(entry.pointee().role, Role::Elements(_)) {
                    self.span(id)
                } else {
                    Default::default()
                };
                // SAFETY: an entry can be read.
                unsafe { self.search_region(&Region::of_entry(id, entry, span), search) };
            }
        }
    }

    /// Places the targets in a region of the current entry. Returns whether there are any.
    #[inline(always)]
    pub unsafe fn search_region(&mut self, region: &Region, search: &mut Search) -> bool {
        let (mut next, mut has_any) = (Some(region.start.addr()), false);
        while let Some(start) = next {
            next = self.targets.search(
                start,
                region.start.addr().saturating_add(region.extent),
                &mut search.batch,
            );
            for at in 0..search.batch.len() {
                let (address, id) = search.batch[at];
                if Some(id) != region.id() {
                    // SAFETY: the caller has found the region readable.
                    has_any |= unsafe { self.search_for(id, address, region, search) };
                }
            }
        }
        has_any
    }

    #[inline(never)]
    unsafe fn search_for(
        &mut self,
        id: u32,
        address: usize,
        region: &Region,
        search: &mut Search,
    ) -> bool {
        let target = self.targets[id];
        let is_inside = address < region.start.addr() + region.extent;
        // An entry that a pointer to its second base led to is in the index twice.
        if target.is(flag::LOCATED) || target.address.addr() != address {
            return false;
        }
        if target.is(flag::WRITTEN) && !is_inside && !self.heap.is_dense() {
            return false;
        }
        let mut steps = std::mem::take(&mut search.steps);
        // SAFETY: the caller has found the region readable.
        let found = unsafe { region.place(target, self.span(id), &mut steps) };
        match found {
            _ if target.is(flag::WRITTEN) => {
                self.check_overlap(id, region, found.map(|it| it.0), search)
            }
            Some((Fit::Exact, place)) => self.settle_at(id, place, search),
            Some((Fit::End, place)) => place.write(id, &mut search.ends),
            None if is_inside => self.targets[id].set(flag::WRONG_TYPE),
            None => {}
        }
        let is_found = found.is_some();
        search.steps = steps;
        is_found
    }

    /// Retracts an entry that lies in a region of another.
    #[cold]
    fn check_overlap(&mut self, id: u32, region: &Region, fit: Option<Fit>, search: &mut Search) {
        let entry = self.targets[id];
        let (offset, extent) = (
            entry.address.addr() - region.start.addr(),
            Region::of_entry(id, entry, self.span(id)).extent,
        );
        let is_inside = match (fit, region.id()) {
            (Some(Fit::Exact), _) => true,
            _ if offset >= region.extent => false,
            // Of two entries that are the same bytes as unrelated types, the first stays.
            (_, Some(other)) if offset == 0 && extent == region.extent => {
                other < id && self.targets[other].pointee().layout.ty != entry.pointee().layout.ty
            }
            _ => offset > 0 || extent <= region.extent,
        };
        let holder = self.current_object();
        let retraction = match fit {
            _ if entry.is(flag::ROOT) => {
                let is_error = is_inside && self.purpose == Purpose::Save && holder != id;
                return search.root_holder = search.root_holder.or(is_error.then_some(holder));
            }
            _ if is_inside => {
                Retraction::Inside(self.targets[holder].address, self.targets[holder].pointee())
            }
            Some(Fit::End)
                if !entry.is(flag::OWNED | flag::BY_RULE | flag::KNOWN_SINGLE)
                    && matches!(entry.pointee().role, Role::Object { .. }) =>
            {
                Retraction::Refused(refusal::END_OR_NEIGHBOUR)
            }
            _ => return,
        };
        self.retract(entry, retraction, search);
    }

    fn retract(&mut self, entry: Target, retraction: Retraction, search: &mut Search) {
        self.retractions.entry(entry.key()).or_insert_with(|| {
            search.has_retracted = true;
            retraction
        });
    }

    fn settle_at(&mut self, id: u32, place: Location, search: &mut Search) {
        let target = self.targets[id];
        match (&target.pointee().role, place.as_entry()) {
            (Role::Weak, whole) => search.weak.extend(whole.map(|(entry, base)| (id, entry, base))),
            _ if !target.is(flag::OWNED) => self.place(id, place),
            (Role::Borrowed { cause, .. }, _) => self.refuse(id, cause),
            (Role::Object { .. }, Some((entry, _))) => {
                match self.conflict(self.targets[entry], target.flags()) {
                    Some(cause) => self.refuse(id, cause),
                    None => {
                        self.targets[entry].set(target.flags() & flag::OWNED);
                        self.place(id, place);
                    }
                }
            }
            _ => self.refuse(id, refusal::OWNS_A_PART),
        }
    }

    /// Keeps the room of a vector or a string that the graph points into, so that the copy can grow
    /// as far without moving.
    pub fn keep_capacity(&mut self, element: &'static Layout, position: usize, capacity: usize) {
        if self.purpose == Purpose::Save {
            let id = self.targets.add_unindexed(std::ptr::null_mut(), element.as_optional(), 0);
            self.place(id, Location::Capacity { position, capacity });
        }
    }

    /// Retracts the entries that belong to an object that a codec stores, since its copy has others.
    pub unsafe fn search_codecs(&mut self, search: &mut Search) {
        if !self.overlaps.has_followed || self.purpose == Purpose::Snapshot {
            return;
        }
        let (mut seen, mut inside) = (HashSet::default(), Vec::new());
        let SaveState { stand_ins, targets, heap, .. } = self;
        let mut enter = |address: usize, is_guess: bool| {
            targets.search(address, address, &mut search.batch);
            let entries =
                search.batch.iter().map(|it| targets[it.1]).filter(|it| it.is(flag::WRITTEN));
            let vouched_for =
                flag::ROOT | flag::OWNED | flag::BY_RULE | flag::KNOWN_SINGLE | flag::IN_STAND_IN;
            // A word that was never set may look like a pointer, and must not overrule a buffer's rule.
            let is_open =
                |it: &Target| !is_guess || matches!(it.pointee().role, Role::Object { .. });
            inside.extend(entries.clone().filter(|it| !it.is(vouched_for) && is_open(it)));
            entries.count() == 0 && seen.insert(address)
        };
        for (&(address, _), (layout, _)) in stand_ins.iter() {
            // SAFETY: the codec has just read this object.
            unsafe { Layout::declared(layout.ty).reach(heap, address, &mut enter) };
        }
        inside
            .into_iter()
            .for_each(|it| self.retract(it, Retraction::Refused(refusal::IN_CODEC), search));
    }
}

impl<const RESCAN: bool> Walker<'_, RESCAN> {
    /// Searches the elements of a vector or a string, whose head comes next.
    #[inline(never)]
    pub unsafe fn search_array(
        &mut self,
        element: &'static Layout,
        start: *mut u8,
        count: usize,
        capacity: usize,
    ) {
        // Bytes that were never a container may claim any capacity.
        const MOST_BYTES: usize = 1 << 40;
        let Some(search) = self.search.as_mut().filter(|_| !start.is_null()) else { return };
        let capacity =
            if capacity < MOST_BYTES / element.size { capacity.max(count) } else { count };
        let (position, extent) = (self.out.position(), capacity * element.size);
        let region = Region { start, count, extent, element, kind: RegionKind::Array { position } };
        // SAFETY: the walk is about to read the same elements.
        if unsafe { self.state.search_region(&region, search) } && capacity > count {
            self.state.keep_capacity(element, position, capacity);
        }
    }

    /// Searches one node of a container, or none where its `end()` points.
    #[inline(never)]
    pub unsafe fn search_node(
        &mut self,
        element: &'static Layout,
        start: *mut u8,
        count: usize,
        kind: RegionKind,
    ) {
        if let Some(search) = self.search.as_mut().filter(|_| !start.is_null()) {
            let region = Region { start, count, extent: count * element.size, element, kind };
            // SAFETY: the walk is about to read the same element.
            unsafe { self.state.search_region(&region, search) };
        }
    }
}
