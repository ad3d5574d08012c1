//! After a pass, looks through the graph's memory for each target that is no entry, and for each
//! entry that overlaps something.

use super::route::Goal;
use crate::format::tables::{Holder, Place};
use crate::format::wire::Cursor;
use crate::memory::prefetch;
use crate::shape::Role;
use crate::write::coverage::Coverage;
use crate::write::regions::{REGION_LEN, Regions};
use crate::write::survey::{Purpose, Region, Source, Survey};
use crate::write::targets::{Target, flag};

/// How many turns early an entry or a candidate is fetched into the cache.
const LOOKAHEAD: u32 = 24;

/// How well a place suits a target. The end of one array may be the start of something else.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Nowhere,
    /// It lies in the graph's memory, but not where a value of its type does.
    Misplaced,
    End,
    Exact,
}

pub struct Candidate {
    pub address: usize,
    pub id: u32,
    /// The entry that it is, or is a base of; else 0.
    pub whole: u32,
    /// The entry that it lies in, or in a container of.
    pub entry: u32,
    pub fit: Fit,
    /// Where its place's bytes lie in the search's buffer.
    place: (usize, u32),
}

#[derive(Default)]
pub struct Search {
    /// By id.
    pub candidates: Vec<Candidate>,
    /// Their addresses in order, each with its place in that list.
    by_address: Vec<(usize, u32)>,
    addresses: Coverage,
    /// Each region of the address space has a number, and that a range of `by_address`.
    regions: Regions,
    ranges: Vec<std::ops::Range<usize>>,
    places: Vec<u8>,
    steps: Vec<u8>,
}

impl Search {
    fn new(candidates: Vec<Candidate>) -> Search {
        let mut search = Search::default();
        search.by_address.extend(candidates.iter().map(|it| it.address).zip(0..));
        search.by_address.sort_unstable();
        let mut first = 0;
        for near in search.by_address.chunk_by(|a, b| a.0 / REGION_LEN == b.0 / REGION_LEN) {
            near.iter().for_each(|it| _ = search.addresses.add(it.0, 1));
            search.regions.set(near[0].0, search.ranges.len() as u32);
            search.ranges.push(first..first + near.len());
            first += near.len();
        }
        Search { candidates, ..search }
    }

    /// The first in `by_address` that lies at `start` or later.
    fn first_from(&self, start: usize) -> usize {
        let near = self.regions.get(start).map(|it| self.ranges[it as usize].clone());
        let near = near.unwrap_or(0..self.by_address.len());
        near.start + self.by_address[near].partition_point(|it| it.0 < start)
    }

    /// A candidate's line of the table of places.
    pub fn place(&self, candidate: &Candidate) -> &[u8] {
        &self.places[candidate.place.0..][..candidate.place.1 as usize]
    }
}

/// Every unsafe method needs the graph of the last pass to be live and unchanged.
impl Survey {
    pub unsafe fn search(&mut self) -> Search {
        let mut search = Search::new(self.candidates());
        if search.candidates.is_empty() {
            return search;
        }
        // SAFETY: passed on from the caller.
        unsafe {
            for id in 1..=self.targets.count() {
                self.targets.get(id + LOOKAHEAD).iter().for_each(|soon| prefetch(soon.address));
                if let Some(region) = self.entry_region(id) {
                    self.search_in(&region, id, &mut search);
                }
            }
            self.regions.iter().for_each(|(region, id)| self.search_in(region, *id, &mut search));
            if search.candidates.iter().any(|it| self.may_be_in_node(it)) {
                for nodes in &self.nodes {
                    let (container, at) = (&nodes.collection.container, nodes.at);
                    let elements = container.elements(at);
                    let end = nodes.end(container.end_position(at), elements.len());
                    self.search_in(&end, nodes.entry, &mut search);
                    for (index, start) in elements.enumerate() {
                        self.search_in(&nodes.node(start, index), nodes.entry, &mut search);
                    }
                }
            }
        }
        search
    }

    /// It may also lie just past one, or be a container's `end()`.
    fn may_be_in_node(&self, candidate: &Candidate) -> bool {
        candidate.fit < Fit::Exact
            && (self.covered.touches(candidate.address.saturating_sub(1), 2)
                || matches!(self.targets[candidate.id].aim().role, Role::Iterator(_)))
    }

    fn candidates(&self) -> Vec<Candidate> {
        let is_candidate = |&id: &u32| {
            let target = self.targets[id];
            let may_be_swallowed = !self.clashes.is_empty()
                && self.clashes.has(target.address.addr())
                && !target.is(flag::POSTPONED)
                && (!target.is(flag::ROOT) || self.purpose == Purpose::Save);
            !target.is(flag::PLACED) && (may_be_swallowed || !target.is(flag::WRITTEN))
        };
        let candidate = |id| {
            let address = self.targets[id].address.addr();
            Candidate { address, id, whole: 0, entry: 0, fit: Fit::Nowhere, place: (0, 0) }
        };
        (1..=self.targets.count()).filter(is_candidate).map(candidate).collect()
    }

    pub unsafe fn entry_region(&mut self, id: u32) -> Option<Region> {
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

    unsafe fn search_in(&self, region: &Region, entry: u32, search: &mut Search) {
        let (start, end) = (region.start.addr(), region.start.addr() + region.extent);
        if !search.addresses.touches(start, region.extent + 1) {
            return;
        }
        let first = search.first_from(start);
        let Search { candidates, by_address, places, steps, .. } = search;
        for (at, &(_, index)) in (first..).zip(&by_address[first..]).take_while(|it| it.1.0 <= end)
        {
            // In the order of their addresses, the candidates and their targets lie scattered.
            let soon = |turns: u32| by_address.get(at + turns as usize).map(|it| it.1 as usize);
            soon(LOOKAHEAD).inspect(|&it| prefetch(std::ptr::from_ref(&candidates[it]).cast()));
            soon(LOOKAHEAD / 2).inspect(|&it| self.targets.prefetch(candidates[it].id));
            let candidate = &mut candidates[index as usize];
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
