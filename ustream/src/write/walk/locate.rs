//! After a pass, finds the place of each target that is no entry, and of each entry that should
//! not have been one.

use super::route::Goal;
use crate::error::error;
use crate::format::tables::{Holder, Place};
use crate::format::wire::Cursor;
use crate::memory::{bytes_at, prefetch};
use crate::shape::{Refusal, Role, Shape, is_character, terminated_len};
use crate::write::coverage::Coverage;
use crate::write::survey::{Hint, Purpose, Region, Source, Survey};
use crate::write::targets::{Target, flag};
use metart::{Result, Segment};
use std::sync::LazyLock;

/// How many entries ahead a vtable pointer is fetched into the cache.
const LOOKAHEAD: u32 = 24;

/// How well a place suits a target. The end of one array may be the start of something else.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Nowhere,
    /// It lies in the graph's memory, but not where a value of its type does.
    Misplaced,
    End,
    Exact,
}

struct Candidate {
    address: usize,
    id: u32,
    /// The entry that it is, or is a base of; else 0.
    whole: u32,
    /// The entry that it lies in, or in a container of.
    entry: u32,
    fit: Fit,
    /// Where its place's bytes lie in the search's buffer.
    place: (usize, u32),
}

#[derive(Default)]
struct Search {
    /// Sorted by address.
    candidates: Vec<Candidate>,
    addresses: Coverage,
    places: Vec<u8>,
    steps: Vec<u8>,
}

/// Every unsafe method needs the graph of the last pass to be live and unchanged.
impl Survey {
    /// Completes the table of places. Returns false if there must be another pass instead.
    #[inline]
    pub unsafe fn locate(&mut self) -> Result<bool> {
        if self.settled == self.targets.count()
            && self.clashes.is_empty()
            && !self.has_weak
            && !self.is_stale
        {
            return Ok(true);
        }
        // SAFETY: passed on from the caller.
        Ok(!self.is_stale && unsafe { self.locate_all() }?)
    }

    #[inline(never)]
    unsafe fn locate_all(&mut self) -> Result<bool> {
        // SAFETY: passed on from the caller.
        unsafe {
            let mut search = self.candidates();
            if !search.candidates.is_empty() {
                for id in 1..=self.targets.count() {
                    self.targets.get(id + LOOKAHEAD).iter().for_each(|soon| prefetch(soon.address));
                    self.entry_region(id)
                        .iter()
                        .for_each(|region| self.search_in(region, id, &mut search));
                }
                self.regions
                    .iter()
                    .for_each(|(region, id)| self.search_in(region, *id, &mut search));
            }
            if self.revise(&search)? {
                return Ok(false);
            }
            search.candidates.sort_unstable_by_key(|candidate| candidate.id);
            let conflicts = self.merge_claims(&search);
            if self.find_orphans(&search) {
                return Ok(false);
            }
            for (id, refusal) in &conflicts {
                self.refuse(*id, refusal);
            }
            search.candidates.iter().for_each(|candidate| self.settle(candidate, &search));
        }
        Ok(true)
    }

    unsafe fn entry_region(&mut self, id: u32) -> Option<Region> {
        let target = self.targets[id];
        if !target.is(flag::WRITTEN) || target.is(flag::POSTPONED) {
            return None;
        }
        let (address, aim) = target.key();
        let (start, element) = match aim.role {
            Role::Elements(_) => return Some(self.buffer_region(id)),
            Role::Object { is_polymorphic: true } if !target.is(flag::ROOT) => {
                // SAFETY: an entry is a live object.
                let whole = unsafe { self.known.whole(address, aim) }.ok()?;
                (address.wrapping_sub(whole.offset), whole.shape)
            }
            _ => (address, aim.pointee),
        };
        Some(Region { start, count: 1, extent: element.size, element, source: Source::Object(id) })
    }

    unsafe fn candidates(&mut self) -> Search {
        let mut search = Search::default();
        for id in 1..=self.targets.count() {
            let target = self.targets[id];
            let may_be_swallowed = !self.clashes.is_empty()
                && self.clashes.has(target.address.addr())
                && !target.is(flag::POSTPONED)
                && (!target.is(flag::ROOT) || self.purpose == Purpose::Save);
            if !target.is(flag::PLACED) && (may_be_swallowed || !target.is(flag::WRITTEN)) {
                let address = target.address.addr();
                search.candidates.push(Candidate {
                    address,
                    id,
                    whole: 0,
                    entry: 0,
                    fit: Fit::Nowhere,
                    place: (0, 0),
                });
                search.addresses.add(address, 1);
            }
        }
        search.candidates.sort_unstable_by_key(|candidate| candidate.address);
        search
    }

    unsafe fn search_in(&self, region: &Region, entry: u32, search: &mut Search) {
        let (start, end) = (region.start.addr(), region.start.addr() + region.extent);
        if !search.addresses.touches(start, region.extent + 1) {
            return;
        }
        let Search { candidates, places, steps, .. } = search;
        let first = candidates.partition_point(|candidate| candidate.address < start);
        for candidate in candidates[first..].iter_mut().take_while(|it| it.address <= end) {
            let id = candidate.id;
            let (target, (count, spare)) = (self.targets[id], self.extent(id));
            let size = match target.aim().role {
                Role::Elements(_) => (count + spare) * target.aim().pointee.size,
                _ => target.aim().pointee.size,
            };
            let holder = match region.source {
                Source::Object(holder) | Source::Buffer(holder) => holder,
                _ => 0,
            };
            if holder == id || candidate.fit == Fit::Exact {
                continue;
            }
            // Two entries that are the same thing each lie in the other, and the first one stays.
            let yields = !target.is(flag::WRITTEN) || holder < id;
            // SAFETY: passed on from the caller.
            match unsafe { place_in(region, target, count + spare, steps) } {
                Some((fit, place)) if fit > candidate.fit => {
                    let whole = place.whole_entry().map_or(0, |whole| whole.0);
                    let is_twin = match (&target.aim().role, region.source) {
                        (Role::Elements(_), Source::Buffer(_)) => region.extent == size,
                        (&Role::Object { is_polymorphic }, _) if whole != 0 => {
                            is_polymorphic || region.element.ty == target.aim().pointee.ty
                        }
                        _ => false,
                    };
                    if (yields || !is_twin) && (fit == Fit::Exact || !target.is(flag::WRITTEN)) {
                        let at = places.len();
                        place.write(id, places);
                        (candidate.fit, candidate.whole, candidate.entry) = (fit, whole, entry);
                        candidate.place = (at, (places.len() - at) as u32);
                    }
                }
                None if candidate.fit == Fit::Nowhere
                    && candidate.address < end
                    && (size < region.extent || size == region.extent && yields) =>
                {
                    (candidate.fit, candidate.entry) = (Fit::Misplaced, entry);
                }
                _ => {}
            }
        }
    }

    /// Adds hints and watches for what the pass got wrong or could not tell. Returns whether it did.
    fn revise(&mut self, search: &Search) -> Result<bool> {
        let is_written = |it: &&Candidate| self.targets[it.id].is(flag::WRITTEN);
        let has_swallowed =
            search.candidates.iter().filter(is_written).any(|it| it.fit == Fit::Exact);
        let (mut hints, mut needs_watch) = (Vec::new(), false);
        for candidate in &search.candidates {
            let (id, target) = (candidate.id, self.targets[candidate.id]);
            let is_written = target.is(flag::WRITTEN);
            let is_watched = self.watch.has(candidate.address);
            let is_static = candidate.fit < Fit::End
                && self.constant(candidate.address).is_some()
                && !self.covered.has(candidate.address);
            match candidate.fit {
                Fit::Exact if target.is(flag::ROOT) => {
                    return Err(self.root_inside(candidate));
                }
                Fit::Exact if is_written => hints.push((self.key(id), self.inside(candidate))),
                Fit::Exact | Fit::End => {}
                _ if is_static || (target.is(flag::WEAK) && !target.is(flag::NEEDED)) => {}
                _ if !is_watched => needs_watch = true,
                Fit::Misplaced if is_written && !has_swallowed => match target.is(flag::ROOT) {
                    true => return Err(self.root_inside(candidate)),
                    false => hints.push((self.key(id), self.inside(candidate))),
                },
                Fit::Nowhere if target.is(flag::GUESSED) => hints.push((self.key(id), Hint::Alone)),
                _ => {}
            }
        }
        if hints.is_empty() && !needs_watch {
            return Ok(false);
        }
        for candidate in &search.candidates {
            self.watch.add(candidate.address, 1);
            // Other hints change the order of the pass, and with it the guesses.
            if !hints.is_empty()
                && candidate.fit >= Fit::End
                && self.targets[candidate.id].is(flag::GUESSED)
            {
                self.hints.insert(self.key(candidate.id), self.inside(candidate));
            }
        }
        self.hints.extend(hints);
        Ok(true)
    }

    /// The object that a candidate lies in, or in a container or a buffer of.
    fn outer_object(&self, candidate: &Candidate) -> u32 {
        let owners =
            std::iter::successors(Some(candidate.entry), |id| self.owners.get(id).copied());
        owners.last().unwrap_or(candidate.entry)
    }

    fn inside(&self, candidate: &Candidate) -> Hint {
        let (address, aim) = self.targets[self.outer_object(candidate)].key();
        Hint::Inside(address, aim)
    }

    /// The memory of the program, or the loaded literal, that holds `address`.
    fn constant(&mut self, address: usize) -> Option<Segment> {
        self.known.segment(address).or_else(|| metart::literals::segment_of(address))
    }

    #[cold]
    fn root_inside(&mut self, root: &Candidate) -> metart::Error {
        // SAFETY: the graph is that of the last pass.
        let [root, owner] =
            [root.id, self.outer_object(root)].map(|id| unsafe { self.entry_region(id) });
        let [root, owner] =
            [root, owner].map(|region| region.map_or("", |it| it.element.ty.name()));
        error!(
            Refused,
            "cannot save this `{root}`, because it lies inside a `{owner}` that it leads to, so the \
             caller could not delete the copy: save that owner instead"
        )
    }

    /// Gives each entry the claims on its other names. Returns those that it cannot take.
    fn merge_claims(&mut self, search: &Search) -> Vec<(u32, Refusal)> {
        let mut conflicts = Vec::new();
        for candidate in search.candidates.iter().filter(|it| it.fit >= Fit::End) {
            let target = self.targets[candidate.id];
            let claim = target.flags & (flag::OWNED | flag::FIRM);
            if matches!(target.aim().role, Role::Borrowed { .. }) && target.is(flag::OWNED) {
                conflicts.push((candidate.id, self.refusal_for(candidate)));
            } else if candidate.whole == 0 && target.is(flag::OWNED) {
                let cause = "what it owns lies inside another object of the graph";
                conflicts.push((candidate.id, Refusal::skip(cause.into())));
            } else if candidate.whole != 0 && matches!(target.aim().role, Role::Object { .. }) {
                match self.conflict(self.targets[candidate.whole].flags, claim) {
                    Some(refusal) => conflicts.push((candidate.id, refusal)),
                    None => self.targets[candidate.whole].flags |= claim,
                }
            }
        }
        conflicts
    }

    /// Notes the entries that only weak pointers share. Returns whether there are any.
    fn find_orphans(&mut self, search: &Search) -> bool {
        if !self.has_weak || self.purpose != Purpose::Save {
            return false;
        }
        let aliases =
            search.candidates.iter().filter(|it| it.whole != 0).map(|it| (it.id, it.whole));
        let mut has_new = false;
        for (id, entry) in (1..=self.targets.count()).map(|id| (id, id)).chain(aliases) {
            let (target, entry) = (self.targets[id], self.targets[entry]);
            if target.is(flag::WEAK) && entry.is(flag::WRITTEN) && !entry.is(flag::SHARED) {
                has_new |= self.orphans.insert(target.address.addr());
            }
        }
        has_new
    }

    unsafe fn settle(&mut self, candidate: &Candidate, search: &Search) {
        let (id, target) = (candidate.id, self.targets[candidate.id]);
        if target.is(flag::WRITTEN | flag::PLACED) {
            return;
        }
        let end = (candidate.address, target.aim().pointee.index);
        if candidate.fit == Fit::End
            && target.is(flag::GUESSED)
            && self.ends.get(&end) == Some(&true)
            && is_heap_dense()
        {
            let cause = "it may point past the end of a container, or to an object that the allocator \
                         put right behind that";
            return self.refuse(
                id,
                &Refusal::new(cause.into(), &["single = true  # it points to one object"]),
            );
        }
        // A pointer that may lead to an array is not settled by a guess that it leads to one object.
        let rests_on_guess = matches!(target.aim().role, Role::Borrowed { .. })
            && candidate.whole != 0
            && !self.targets[candidate.whole].is(flag::FIRM)
            && self.purpose != Purpose::Snapshot;
        let is_lost_weak =
            target.is(flag::WEAK) && !target.is(flag::NEEDED) && candidate.whole == 0;
        if candidate.fit >= Fit::End && !rests_on_guess && !is_lost_weak {
            self.places.extend_from_slice(
                &search.places[candidate.place.0..][..candidate.place.1 as usize],
            );
            return;
        }
        if !target.is(flag::NEEDED) {
            return self.place(id, Place::Nothing);
        }
        let segment = self.constant(candidate.address).filter(|_| !target.is(flag::OWNED));
        // SAFETY: the address lies in a mapped image.
        if !segment.is_some_and(|segment| unsafe { self.place_static(id, segment) }) {
            let refusal = self.refusal_for(candidate);
            self.refuse(id, &refusal);
        }
    }

    unsafe fn place_static(&mut self, id: u32, segment: Segment) -> bool {
        let ((address, aim), (count, spare)) = (self.targets[id].key(), self.extent(id));
        let (pointee, mut steps) = (aim.pointee, Vec::new());
        match metart::segment_of(address.addr()).and_then(|_| metart::static_at(address.addr())) {
            Some(metart::Static { name, ty: Some(ty), address: start }) => {
                let (shape, start) = (Shape::of(*ty), address.with_addr(*start));
                let ty = if pointee.ty == metart::Type::VOID { *ty } else { pointee.ty };
                let goal = Goal { address: address.addr(), ty, allows_end: false };
                // SAFETY: a static variable is live.
                let spot = unsafe { shape.route(start, goal, &mut steps) };
                if let Some(spot) = spot.filter(|spot| spot.room >= count + spare) {
                    let ty = self.type_place(shape).unwrap_or_else(|| self.add_type(shape));
                    let holder = Holder::Variable { name, ty };
                    self.place(id, Place::Within { holder, route: &steps, base: spot.base });
                    return true;
                }
            }
            Some(function) if crate::shape::is_function_for(&function.name, pointee.ty) => {
                self.place(id, Place::Function(&function.name));
                return true;
            }
            _ => {}
        }
        let may_be_literal = match aim.role {
            Role::Borrowed { may_be_literal, .. } => may_be_literal,
            Role::Elements(_) => is_character(pointee.ty) && spare <= 1,
            _ => false,
        };
        if !may_be_literal
            || segment.is_writable
            || count > (segment.end - address.addr()) / pointee.size
        {
            return false;
        }
        // SAFETY: a view says how long it is, and any other literal ends in a zero.
        let bytes = unsafe {
            let len = if self.extents.contains_key(&id) {
                count
            } else {
                terminated_len(address, pointee.size)
            };
            bytes_at(address, len * pointee.size)
        };
        self.place(id, Place::Literal { width: pointee.size, bytes });
        true
    }

    #[cold]
    fn refusal_for(&mut self, candidate: &Candidate) -> Refusal {
        let aim = self.targets[candidate.id].aim();
        let pointee = aim.pointee.ty;
        match &aim.role {
            Role::Borrowed { refusal, .. } => refusal.clone(),
            Role::Iterator(_) => {
                Refusal::skip("it points into no container that the graph holds".into())
            }
            _ if self.known.segment(candidate.address).is_some()
                && candidate.fit == Fit::Nowhere =>
            {
                Refusal::skip(format!(
                    "it points to a static `{pointee}` that no module knows by name: give metagen a \
                     header that declares it"
                ))
            }
            _ if candidate.fit == Fit::Misplaced => Refusal::skip(format!(
                "it points into memory of the graph that is not declared to hold so many `{pointee}`, \
                 such as bytes used as storage: give that field a `type`, or its class a codec"
            )),
            _ => Refusal::new(
                format!(
                    "`{pointee}` is not polymorphic and has derived classes, so its real class is unknown"
                ),
                &["single = true  # it is exactly that class", "type = \"T*\"  # it is always a T"],
            ),
        }
    }
}

/// Whether `malloc` puts blocks of one size end to end, as jemalloc does and glibc does not.
fn is_heap_dense() -> bool {
    const LEN: usize = 64;
    static IS_DENSE: LazyLock<bool> = LazyLock::new(|| {
        let blocks: Vec<_> = (0..LEN).map(|_| std::hint::black_box(Box::new([0u8; LEN]))).collect();
        let mut starts: Vec<_> = blocks.iter().map(|block| block.as_ptr().addr()).collect();
        starts.sort_unstable();
        starts.windows(2).any(|pair| pair[1] - pair[0] == LEN)
    });
    *IS_DENSE
}

/// The place in a region of a target that needs `count` values in a row.
unsafe fn place_in<'a>(
    region: &Region,
    target: Target,
    count: usize,
    steps: &'a mut Vec<u8>,
) -> Option<(Fit, Place<'a>)> {
    let (Region { start, element, .. }, aim) = (*region, target.aim());
    if let Role::Iterator(cursor) = &aim.role {
        let (Source::Node { position, index, container }
        | Source::End { position, index, container }) = region.source
        else {
            return None;
        };
        let place =
            Place::Within { holder: Holder::Element { position, index }, route: &[], base: 0 };
        return (target.address == start && cursor.fits(container)).then_some((Fit::Exact, place));
    }
    let (fit, spot) = [Fit::Exact, Fit::End].into_iter().find_map(|fit| {
        let goal = Goal {
            address: target.address.addr(),
            ty: aim.pointee.ty,
            allows_end: fit == Fit::End,
        };
        steps.clear();
        // SAFETY: a region's values are live.
        let spot = unsafe {
            match region.source {
                Source::Object(_) | Source::Node { .. } => element.route(start, goal, steps),
                Source::Buffer(_) | Source::Array(_) => {
                    element.route_among(start, region.count, goal, steps)
                }
                Source::End { .. } => None,
            }
        };
        spot.filter(|spot| spot.room >= count).map(|spot| (fit, spot))
    })?;
    let mut route = Cursor(steps);
    let holder = match region.source {
        Source::Object(id) | Source::Buffer(id) => Holder::Entry(id),
        Source::Array(position) => Holder::Element { position, index: route.varint().ok()? },
        Source::Node { position, index, .. } | Source::End { position, index, .. } => {
            Holder::Element { position, index }
        }
    };
    Some((fit, Place::Within { holder, route: route.0, base: spot.base }))
}
