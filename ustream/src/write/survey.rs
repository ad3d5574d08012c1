//! What the passes over one graph learn of it.
//!
//! A pass takes each pointer's target for an object of its own, unless it seems to lie inside memory
//! that the pass has covered. Where targets are left over or overlap, `locate` finds where they
//! really lie, and may ask for another pass with hints. Most graphs need one pass.

use super::coverage::Coverage;
use super::known::Known;
use super::targets::{Targets, flag};
use crate::format::tables::{Place, RunWriter};
use crate::memory::{Temporary, WORD};
use crate::shape::{Aim, Collection, Refusal, Role, Shape, ShapeSet};
use crate::spare::recycle;
use foldhash::{HashMap, HashSet};
use metart::standard::Container;
use std::collections::VecDeque;

/// Why a graph is walked.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Save,
    /// No copy will be made, so a root may lie inside another object or be owned by one.
    Compare,
    /// Likewise, and pointers may be wild.
    Snapshot,
}

/// Values of one shape in a row, which pointers may lead into.
#[derive(Clone, Copy)]
pub struct Region {
    pub start: *mut u8,
    pub count: usize,
    /// In bytes, with any room to spare.
    pub extent: usize,
    pub element: &'static Shape,
    pub source: Source,
}

#[derive(Clone, Copy)]
pub enum Source {
    Object(u32),
    Buffer(u32),
    /// All the elements of the sequence whose head is at this position.
    Array(usize),
    /// One element of a container whose elements lie apart.
    Node {
        position: usize,
        index: usize,
        container: &'static Container,
    },
    /// Where the `end()` of such a container points.
    End {
        position: usize,
        index: usize,
        container: &'static Container,
    },
}

/// A container whose elements lie apart.
#[derive(Clone, Copy)]
pub struct Nodes {
    pub collection: &'static Collection,
    pub at: *mut u8,
    /// Of its head.
    pub position: usize,
    /// The entry that holds it.
    pub entry: u32,
}

impl Nodes {
    #[inline(always)]
    pub fn node(&self, start: *mut u8, index: usize) -> Region {
        let Collection { ref container, element, .. } = *self.collection;
        let source = Source::Node { position: self.position, index, container };
        Region { start, count: 1, extent: element.size, element, source }
    }

    /// Where its `end()` points, after `index` elements.
    pub fn end(&self, start: *mut u8, index: usize) -> Region {
        let Collection { ref container, element, .. } = *self.collection;
        let source = Source::End { position: self.position, index, container };
        Region { start, count: 0, extent: 0, element, source }
    }
}

/// Names a target in every pass, unlike its id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(usize, usize, usize);

/// What an earlier pass found out about a target.
#[derive(Clone, Copy)]
pub enum Hint {
    Alone,
    /// It lies inside the object with this address and aim, which may be reachable no other way.
    Inside(*mut u8, &'static Aim),
}

#[derive(Default)]
pub struct Survey {
    pub purpose: Purpose,
    pub known: Known,
    /// The classes that raw pointers have been seen to lead to, in any graph.
    pub pointed: ShapeSet,

    // These last from one pass to the next.
    pub hints: HashMap<Key, Hint>,
    /// The addresses whose containers must be logged.
    pub watch: Coverage,
    /// Objects that a `weak_ptr` leads to and no `shared_ptr` of the graph owns.
    pub orphans: HashSet<usize>,
    /// Guesses have gone wrong so often that only hints count.
    pub is_cautious: bool,
    /// By the object's address and its shape's index.
    pub stand_ins: HashMap<(usize, usize), Temporary>,

    // These belong to one pass.
    pub targets: Targets,
    /// The entry that is being written.
    pub current: u32,
    /// For a buffer or a postponed container, the entry that first named it.
    pub owners: HashMap<u32, u32>,
    /// How many targets are entries or have their place.
    pub settled: u32,
    /// Targets whose turn has come again.
    pub woken: Vec<u32>,
    /// Targets that wait until the classes of what smart pointers own are known.
    pub late: VecDeque<u32>,
    /// Targets of a class that may lie inside something that is yet to be found.
    pub last: VecDeque<u32>,
    /// The number of elements of each view and buffer, and its room to spare.
    pub extents: HashMap<u32, (usize, usize)>,
    pub covered: Coverage,
    /// The regions that overlapped an earlier one.
    pub clashes: Coverage,
    /// Some of the containers' regions, each with the entry that holds it.
    pub regions: Vec<(Region, u32)>,
    /// The larger containers of nodes, which are walked again if a target is found nowhere else.
    pub nodes: Vec<Nodes>,
    /// The ends of arrays, with their elements' index, if raw pointers lead to such elements.
    /// True for a block of the heap that holds just one.
    pub ends: HashMap<(usize, usize), bool>,
    pub embedded: ShapeSet,
    /// The highest id that is owned or polymorphic. Its class may hold what no type so far does.
    pub last_holder: u32,
    /// Something other than its owner may lead to what a `unique_ptr` owns.
    pub has_borrowers: bool,
    pub has_weak: bool,
    pub has_refusal: bool,
    /// The pass did not record the ends of arrays that it has since learnt to need.
    pub is_stale: bool,
    /// The graph's list of types, and each shape's place in it by the shape's index.
    pub types: Vec<&'static Shape>,
    type_places: Vec<u32>,
    pub runs: RunWriter,
    pub places: Vec<u8>,
    /// Room for the numbers of its types in the stream, and for its tables.
    pub numbers: Vec<usize>,
    pub tables: Vec<u8>,
}

impl Survey {
    pub fn begin_pass(&mut self) {
        self.targets.clear();
        self.types.clear();
        self.woken.clear();
        self.late.clear();
        self.last.clear();
        if !self.extents.is_empty() || !self.owners.is_empty() || !self.ends.is_empty() {
            (self.extents, self.owners, self.ends) = Default::default();
        }
        self.covered.clear();
        self.clashes.clear();
        self.embedded.clear();
        self.runs.restart();
        self.last_holder = 0;
        recycle(&mut self.regions);
        recycle(&mut self.nodes);
        recycle(&mut self.places);
        (self.settled, self.has_weak, self.has_refusal, self.is_stale) = (0, false, false, false);
    }

    /// Forgets the graph.
    #[inline]
    pub fn end(&mut self) {
        if self.targets.count() > 0 {
            self.begin_pass();
            for queue in [&mut self.late, &mut self.last] {
                if queue.capacity() > 1 << 16 {
                    *queue = VecDeque::new();
                }
            }
            if !self.watch.is_empty() || !self.orphans.is_empty() {
                self.watch.clear();
                (self.hints, self.orphans, self.is_cautious) = Default::default();
            }
        }
        if !self.stand_ins.is_empty() {
            self.stand_ins = HashMap::default();
        }
    }

    /// The shape's place in the graph's list of types, if it has one.
    #[inline(always)]
    pub fn type_place(&self, shape: &'static Shape) -> Option<usize> {
        let place = *self.type_places.get(shape.index)? as usize;
        (*self.types.get(place)? == shape).then_some(place)
    }

    #[inline]
    pub fn add_type(&mut self, shape: &'static Shape) -> usize {
        if self.type_places.len() <= shape.index {
            self.type_places.resize(shape.index + 1, 0);
        }
        self.type_places[shape.index] = self.types.len() as u32;
        self.types.push(shape);
        self.types.len() - 1
    }

    pub fn extent(&self, id: u32) -> (usize, usize) {
        self.extents.get(&id).copied().unwrap_or_default()
    }

    pub fn key(&self, id: u32) -> Key {
        let (address, aim) = self.targets[id].key();
        Key(address.addr(), std::ptr::from_ref(aim).addr(), self.extent(id).0)
    }

    pub fn place(&mut self, id: u32, place: Place) {
        place.write(id, &mut self.places);
        self.targets[id].flags |= flag::PLACED;
        self.settled += 1;
    }

    #[cold]
    pub fn refuse(&mut self, id: u32, refusal: &Refusal) {
        self.has_refusal = true;
        self.place(id, Place::Refused { cause: &refusal.cause, cure: &refusal.cure });
    }

    /// A new id that stands for a refusal.
    #[cold]
    pub fn refused(&mut self, aim: &'static Aim, refusal: &Refusal) -> u32 {
        let id = self.targets.add(std::ptr::null_mut(), aim, 0);
        self.refuse(id, refusal);
        id
    }

    /// Why a target with these flags cannot take a claim too.
    #[inline]
    pub fn conflict(&self, flags: u16, claim: u16) -> Option<Refusal> {
        let both = flags | claim;
        let cause = if claim & flag::OWNED == 0 {
            return None;
        } else if flags & flag::OWNED != 0 && both & flag::UNIQUE != 0 {
            "another smart pointer owns the same object"
        } else if flags & flag::ROOT != 0 && self.purpose == Purpose::Save {
            "it owns the root, so the caller could not delete the copy: save the root's owner \
             instead, or its `shared_ptr`"
        } else {
            return None;
        };
        Some(Refusal { cause: cause.into(), cure: String::new() })
    }

    /// The id for a pointer that is not null.
    #[inline(always)]
    pub fn mention(&mut self, address: *mut u8, aim: &'static Aim, claim: u16) -> u32 {
        let id = if claim & flag::UNIQUE != 0 && !self.has_borrowers && aim.pointee.size >= WORD {
            // Nothing will ask for it. If something does after all, the overlap shows it.
            self.targets.add(address, aim, claim)
        } else {
            match self.targets.find(address, aim, claim) {
                (id, Some(had)) if claim & (!had | flag::UNIQUE) != 0 => self.add_claim(id, claim),
                (id, _) => id,
            }
        };
        if claim & flag::OWNED != 0 || matches!(aim.role, Role::Object { is_polymorphic: true }) {
            self.last_holder = self.last_holder.max(id);
        }
        id
    }

    #[inline(never)]
    fn add_claim(&mut self, id: u32, claim: u16) -> u32 {
        let (aim, flags) = (self.targets[id].aim(), self.targets[id].flags);
        if let Some(refusal) = self.conflict(flags, claim) {
            return self.refused(aim, &refusal);
        }
        self.targets[id].flags |= claim;
        if flags & flag::WAITING != 0 {
            self.targets[id].flags &= !flag::WAITING;
            self.woken.push(id);
        }
        id
    }

    /// Notes memory that the graph holds. Returns whether it overlaps other such memory.
    #[inline(always)]
    pub fn cover(&mut self, region: &Region) -> bool {
        let (start, element) = (region.start.addr(), region.element);
        let is_array = matches!(region.source, Source::Array(_) | Source::Buffer(_));
        let end = start + region.count * element.size;
        let mut note_end = |shape: &'static Shape| {
            if self.pointed.contains(shape) {
                self.ends.insert((end, shape.index), region.count == 1 && shape == element);
            }
        };
        element.write_plan().tails.iter().copied().for_each(&mut note_end);
        if is_array {
            note_end(element);
        }
        let overlaps = self.covered.add(start, region.extent);
        if overlaps {
            self.clashes.add(start, region.extent);
        }
        overlaps
    }

    /// Like [`Survey::cover`] for a container's memory, which is logged if it is likely to be needed.
    #[inline(always)]
    pub fn cover_elements(&mut self, region: Region) {
        const LARGE: usize = 4096;
        if (region.count > 0 && self.cover(&region)) || region.extent >= LARGE {
            self.regions.push((region, self.current));
        } else {
            self.log(region);
        }
    }

    /// For a node of a container in [`Survey::nodes`].
    #[inline(always)]
    pub fn cover_listed(&mut self, region: Region) {
        if self.cover(&region) {
            self.regions.push((region, self.current));
        }
    }

    /// Logs the first few regions, which spares a small graph a second pass, and those that are watched.
    #[inline(always)]
    pub fn log(&mut self, region: Region) {
        const ALWAYS_LOGGED: usize = 256;
        if self.regions.len() < ALWAYS_LOGGED {
            self.regions.push((region, self.current));
        } else {
            self.log_if_watched(region);
        }
    }

    #[inline(always)]
    pub fn log_if_watched(&mut self, region: Region) {
        if !self.watch.is_empty() && self.watch.touches(region.start.addr(), region.extent + 1) {
            self.regions.push((region, self.current));
        }
    }
}
