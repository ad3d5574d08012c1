//! The second stage: gives each target that is no entry its place, or refuses it.
//!
//! An entry may turn out to lie inside something that was found later, as the only element of a
//! vector does. It is then retracted, and the graph is discovered once more.

use super::discover::Objection;
use super::place::{Fit, Kind, Region};
use super::route::{Goal, route};
use super::{Root, Walker};
use crate::error::error;
use crate::format::tables::{Holder, Place, ROOT};
use crate::format::wire::Cursor;
use crate::memory::bytes_at;
use crate::write::refusal;
use crate::write::survey::{Purpose, Retraction, Survey};
use crate::write::targets::{Target, flag};
use foldhash::HashSet;
use metart::layout::{Layout, LayoutSet, Role, is_character, is_function_for};
use metart::{Result, Segment, Static};

/// How many turns early an entry's part of the index is fetched into the cache.
const SEARCH_AHEAD: u32 = 8;

/// What a search of the graph's memory has found, beyond places.
#[derive(Default)]
pub struct Search {
    /// The places of targets that are the end of an array, unless they are found to be more.
    ends: Vec<u8>,
    /// What `weak_ptr`s lead to: each id, with its entry and which base of that.
    weak: Vec<(u32, u32, usize)>,
    /// The entry that holds the root.
    root_holder: Option<u32>,
    has_retracted: bool,
    batch: Vec<(usize, u32)>,
    steps: Vec<u8>,
}

/// Every unsafe method needs the graph that was last discovered to be unchanged.
impl Survey {
    /// Completes the table of places. Returns false if the graph must be discovered again instead.
    #[inline]
    pub unsafe fn resolve(&mut self, roots: &[Root]) -> Result<bool> {
        let is_plain = !self.suspects.has_followed && !self.suspects.has_shared;
        // SAFETY: the caller has just discovered the graph.
        if is_plain && !self.has_waiting() { Ok(true) } else { unsafe { self.resolve_all(roots) } }
    }

    #[inline(always)]
    fn has_waiting(&self) -> bool {
        self.settled < self.targets.count()
    }

    #[inline(never)]
    unsafe fn resolve_all(&mut self, roots: &[Root]) -> Result<bool> {
        let (in_entries, in_containers) = self.where_entries_may_lie(roots[0].layout);
        if !(in_entries || in_containers || self.has_waiting()) {
            return Ok(true);
        }
        let mut search = Search::default();
        // SAFETY: each region is the memory of an entry or of a container in one.
        unsafe {
            self.place_constants(roots);
            self.search_entries(&mut search, in_entries);
            if in_containers || self.has_waiting() {
                let goes_on = |survey: &Survey| in_containers || survey.has_waiting();
                Walker::retrace(self, Some(&mut search), None, goes_on);
            }
            self.search_codecs(&mut search);
        }
        if let Some(holder) = search.root_holder {
            let (root, holder) = (roots[0].layout.ty, self.targets[holder].pointee().layout.ty);
            return Err(error!(
                Refused,
                "cannot save this `{root}`, because it lies inside a `{holder}` that it leads to, so \
                 the caller could not delete the copy: save that owner instead"
            ));
        }
        if !search.has_retracted {
            self.settle_the_rest(&search);
        }
        Ok(!search.has_retracted)
    }

    /// Whether an entry may lie in another one, and whether in a container. The types alone tell.
    fn where_entries_may_lie(&self, root: &'static Layout) -> (bool, bool) {
        let suspects = &self.suspects;
        let (mut in_entries, mut in_containers) = (suspects.may_overlap, suspects.may_overlap);
        let has_root =
            self.purpose == Purpose::Save && (suspects.has_followed || suspects.has_shared);
        let may_hold = |set: &LayoutSet| {
            set.intersects(&suspects.followed) || (has_root && set.contains(root))
        };
        for layout in &self.types {
            let closure = layout.closure();
            in_entries |= has_root && *layout != root && layout.ty.is_a(root.ty);
            in_entries |= (has_root && closure.embedded.contains(root))
                || (self.heap.is_dense() && may_hold(&closure.embedded))
                || (suspects.has_followed && !self.stand_ins.is_empty());
            in_containers |=
                may_hold(&closure.contained) || (suspects.has_followed && closure.has_byte_vector);
        }
        (in_entries, in_containers)
    }

    fn waiting(&self) -> impl Iterator<Item = u32> + use<> {
        if self.has_waiting() { ROOT..self.targets.count() + 1 } else { 0..0 }
    }

    fn is_waiting(&self, id: u32) -> bool {
        !self.targets[id].is(flag::WRITTEN | flag::PLACED)
    }

    /// The memory of the program, or the loaded literal, that holds `address`.
    pub fn constant(&mut self, address: usize) -> Option<Segment> {
        self.known.segment(address).or_else(|| metart::literals::segment_of(address))
    }

    /// Places the static variables, functions and literals. A root may be static itself.
    unsafe fn place_constants(&mut self, roots: &[Root]) {
        for id in self.waiting() {
            let target = self.targets[id];
            let (address, pointee) = (target.address.addr(), target.pointee());
            let may_be_literal = is_character(pointee.layout.ty);
            if !self.is_waiting(id)
                || target.is(flag::OWNED)
                || matches!(pointee.role, Role::Weak | Role::Optional | Role::Iterator(_))
            {
                continue;
            }
            let segment =
                if may_be_literal { self.constant(address) } else { self.known.segment(address) };
            let in_root =
                |root: &Root| address.wrapping_sub(root.address.addr()) <= root.layout.size;
            if let Some(segment) = segment.filter(|_| !roots.iter().any(in_root)) {
                // SAFETY: the address lies in a mapped image.
                unsafe { self.place_constant(id, segment) };
            }
        }
    }

    unsafe fn place_constant(&mut self, id: u32, segment: Segment) {
        let (target, span) = (self.targets[id], self.span(id));
        let (address, pointee, mut steps) = (target.address, target.pointee().layout, Vec::new());
        match self.known.segment(address.addr()).and_then(|_| metart::static_at(address.addr())) {
            Some(Static { name, ty: Some(ty), address: start, .. }) => {
                let (layout, start) = (Layout::of(*ty), address.with_addr(*start));
                let ty = if pointee.ty == metart::Type::VOID { *ty } else { pointee.ty };
                let goal = Goal { address: address.addr(), ty, allows_end: false };
                // SAFETY: a static variable is live.
                let spot = unsafe { route(layout, start, goal, &mut steps) };
                if let Some(spot) = spot.filter(|spot| spot.room >= span.count + span.stated_spare)
                {
                    let holder = Holder::Variable { name, ty: self.type_place(layout) };
                    return self
                        .place(id, Place::Within { holder, route: &steps, base: spot.base });
                }
            }
            Some(function) if is_function_for(&function.name, pointee.ty) => {
                return self.place(id, Place::Function(&function.name));
            }
            _ => {}
        }
        let may_be_literal = match target.pointee().role {
            Role::Borrowed { may_be_literal, .. } => may_be_literal,
            Role::Elements(_) => is_character(pointee.ty) && span.stated_spare <= 1,
            _ => false,
        };
        if may_be_literal && !segment.is_writable {
            // A view says how long it is, and any other literal ends in a zero.
            let len = self
                .spans
                .get(&id)
                .map(|span| span.count)
                .or_else(|| self.heap.text_len(address.addr(), pointee.size));
            if let Some(len) =
                len.filter(|&len| len <= (segment.end - address.addr()) / pointee.size)
            {
                // SAFETY: the characters lie in the segment.
                let bytes = unsafe { bytes_at(address, len * pointee.size) };
                self.place(id, Place::Literal { width: pointee.size, bytes });
            }
        }
    }

    /// Places a member of an object that is written already, which spares a search of every entry.
    #[inline(never)]
    pub unsafe fn place_in_entry(&mut self, id: u32) -> bool {
        const FURTHEST: usize = 1024;
        let target = self.targets[id];
        let (address, pointee) = (target.address.addr(), target.pointee());
        let is_object = |it: &Target| {
            it.flags() & (flag::WRITTEN | flag::POSTPONED) == flag::WRITTEN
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
        let (steps, base) = match self.known.routes.get(&key) {
            Some(known) => known,
            None if key.1 >= layout.size => return false,
            None => {
                let (goal, mut steps) =
                    (Goal { address, ty: pointee.layout.ty, allows_end: false }, Vec::new());
                // SAFETY: an entry can be read.
                let spot = unsafe { route(layout, start, goal, &mut steps) };
                let Some(spot) = spot.filter(|it| it.is_fixed) else { return false };
                self.known.routes.entry(key).or_insert((steps.into(), spot.base))
            }
        };
        crate::spare::make_room(&mut self.places, 32);
        Place::Within { holder: Holder::Entry(holder), route: steps, base: *base }
            .write(id, &mut self.places);
        self.count_as_placed(id);
        true
    }

    /// It stops once no target waits, unless it is to search `all`.
    unsafe fn search_entries(&mut self, search: &mut Search, all: bool) {
        for id in ROOT..=self.targets.count() {
            if !all && !self.has_waiting() {
                return;
            }
            self.targets
                .get(id + SEARCH_AHEAD)
                .inspect(|soon| self.targets.prefetch_slot(soon.address));
            let entry = self.targets[id];
            if entry.flags() & (flag::WRITTEN | flag::POSTPONED) == flag::WRITTEN {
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
        if target.is(flag::PLACED) || target.address.addr() != address {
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
            None if is_inside => self.targets[id].set(flag::MISPLACED),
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

    fn settle_at(&mut self, id: u32, place: Place, search: &mut Search) {
        let target = self.targets[id];
        match (&target.pointee().role, place.whole_entry()) {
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
            self.place(id, Place::Capacity { position, capacity });
        }
    }

    /// Retracts the entries that belong to an object that a codec stores, since its copy has others.
    unsafe fn search_codecs(&mut self, search: &mut Search) {
        if !self.suspects.has_followed || self.purpose == Purpose::Snapshot {
            return;
        }
        let (mut seen, mut inside) = (HashSet::default(), Vec::new());
        let Survey { stand_ins, targets, heap, .. } = self;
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

    fn settle_the_rest(&mut self, search: &Search) {
        for &(id, entry, base) in &search.weak {
            if !self.is_waiting(id) {
                continue;
            }
            match self.targets[entry].is(flag::SHARED) || self.purpose != Purpose::Save {
                true => {
                    self.place(id, Place::Within { holder: Holder::Entry(entry), route: &[], base })
                }
                false => self.refuse(id, refusal::NO_SHARED_OWNER),
            }
        }
        let mut ends = Cursor(&search.ends);
        while let Ok((id, Ok(place))) = ends.varint().map(|id| (id as u32, Place::read(&mut ends)))
        {
            if self.is_waiting(id)
                && !self.targets[id].is(flag::OWNED)
                && !matches!(self.targets[id].pointee().role, Role::Weak)
            {
                self.place(id, place);
            }
        }
        for id in self.waiting() {
            if self.is_waiting(id) {
                self.settle_outside(id);
            }
        }
    }

    /// For a target that the graph does not hold.
    #[cold]
    fn settle_outside(&mut self, id: u32) {
        let target = self.targets[id];
        let (pointee, ty) = (target.pointee(), target.pointee().layout.ty);
        let objection = match &pointee.role {
            Role::Weak | Role::Optional => return self.place(id, Place::Nothing),
            Role::Iterator(_) => {
                return self.refuse(id, "it points into no container that the graph holds");
            }
            Role::Borrowed { cause, .. } => {
                match pointee.static_pointer_to(&mut self.heap, target.address.addr()) {
                    Some(found)
                        if found.is_const
                            && !self.spans.contains_key(&id)
                            && self.purpose != Purpose::Snapshot =>
                    {
                        Some(Objection::Static(found))
                    }
                    _ => return self.refuse(id, cause),
                }
            }
            _ if target.is(flag::MISPLACED) => None,
            Role::Object { .. } => self.examine_object(target, true).err(),
            Role::Elements(allocation) => self.examine_buffer(id, allocation).err(),
        };
        match objection {
            Some(Objection::Static(found)) if found.is_const && !target.is(flag::OWNED) => {
                self.place(id, Place::StaticTarget(&found.name))
            }
            Some(Objection::Static(found)) => self.refuse(id, &refusal::known_to_static(found)),
            Some(Objection::Class(cause)) => self.refuse(id, &cause),
            Some(Objection::Doubt(_)) if self.purpose == Purpose::Snapshot => {
                self.refuse(id, "nothing shows one live object there")
            }
            Some(Objection::Doubt(doubt)) => {
                self.refuse(id, &refusal::doubted(doubt, pointee, self.span(id)))
            }
            None => self.refuse(id, &refusal::misplaced(ty)),
        }
    }
}

impl<const RETRACES: bool> Walker<'_, RETRACES> {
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
        let region = Region { start, count, extent, element, kind: Kind::Array { position } };
        // SAFETY: the walk is about to read the same elements.
        if unsafe { self.survey.search_region(&region, search) } && capacity > count {
            self.survey.keep_capacity(element, position, capacity);
        }
    }

    /// Searches one node of a container, or none where its `end()` points.
    #[inline(never)]
    pub unsafe fn search_node(
        &mut self,
        element: &'static Layout,
        start: *mut u8,
        count: usize,
        kind: Kind,
    ) {
        if let Some(search) = self.search.as_mut().filter(|_| !start.is_null()) {
            let region = Region { start, count, extent: count * element.size, element, kind };
            // SAFETY: the walk is about to read the same element.
            unsafe { self.survey.search_region(&region, search) };
        }
    }
}
