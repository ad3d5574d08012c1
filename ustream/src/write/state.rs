//! What a walk learns of one graph: its targets, its types, and the places of what is no entry.

use super::cache::TypeCache;
use super::targets::{Target, Targets, flag};
use crate::format::tables::{Location, RunWriter};
use crate::pool::recycle;
use foldhash::{HashMap, HashSet};
use metart::heap::Heap;
use metart::layout::{Layout, LayoutSet, Pointee, ScratchObject};

/// Why a graph is walked.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Save,
    /// No copy will be made, so a root may lie inside another object or be owned by one.
    Compare,
    /// Likewise, and whatever can be shown is followed.
    Snapshot,
}

/// What is known of a view, a buffer or a postponed container beside its address.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct SpanInfo {
    pub count: usize,
    /// How many more elements its fields say that it has room for, and how many its block has.
    pub stated_spare: usize,
    pub spare: usize,
    /// The object that first led to it, through any buffers and containers. A view has none.
    pub owner: u32,
}

/// Why what an earlier walk wrote as an entry must not be one.
#[derive(Clone, Copy)]
pub enum Retraction {
    /// It lies inside this object, which may be reachable no other way.
    Inside(*mut u8, &'static Pointee),
    Refused(&'static str),
}

/// The entries that may turn out to lie inside something else.
#[derive(Default)]
pub struct Overlaps {
    /// The types of the entries that no smart pointer led to, and of buffers' elements.
    pub followed: LayoutSet,
    pub has_followed: bool,
    /// The allocator has not confirmed one of them, or it shares its address with another entry.
    pub may_overlap: bool,
    /// A `shared_ptr` led to an entry, which may hold the root.
    pub has_shared: bool,
}

#[derive(Default)]
pub struct SaveState {
    pub purpose: Purpose,
    pub cache: TypeCache,
    pub heap: Heap,

    // These last from one walk to the next.
    /// By [`Target::key`].
    pub retractions: HashMap<(usize, u32), Retraction>,
    /// By the object's address and its layout's index.
    pub stand_ins: HashMap<(usize, usize), (&'static Layout, ScratchObject)>,

    // These belong to one walk.
    pub targets: Targets,
    /// The entry that is being written.
    pub current: u32,
    /// How many targets are entries or have their place.
    pub settled: u32,
    /// Targets whose turn has come again, since a pointer has made a new claim on them.
    pub retry: Vec<u32>,
    pub spans: HashMap<u32, SpanInfo>,
    /// The only elements of vectors, which the allocator cannot tell from objects of their own. A tree
    /// of such would be written anew from each pointer to a parent. By address and layout's index.
    pub lone_elements: HashSet<(usize, usize)>,
    pub overlaps: Overlaps,
    pub has_refusal: bool,
    /// The positions in the body of numbers and bytes that hold an address.
    pub hidden_addresses: Vec<usize>,
    /// The graph's list of types, and each layout's place in it by the layout's index.
    pub types: Vec<&'static Layout>,
    type_places: Vec<u32>,
    /// The size of the largest of them.
    pub largest: usize,
    /// Room for what a search of the targets finds.
    pub nearby: Vec<(usize, u32)>,
    pub runs: RunWriter,
    pub locations: Vec<u8>,
    /// Room for the numbers of its types in the stream, and for the head of its tables.
    pub numbers: Vec<usize>,
    pub tables: Vec<u8>,
}

impl SaveState {
    pub fn begin_walk(&mut self) {
        self.targets.clear();
        self.types.clear();
        self.retry.clear();
        self.hidden_addresses.clear();
        if !self.spans.is_empty() {
            self.spans = HashMap::default();
        }
        if !self.lone_elements.is_empty() {
            self.lone_elements = HashSet::default();
        }
        let mut followed = std::mem::take(&mut self.overlaps.followed);
        followed.clear();
        self.overlaps = Overlaps { followed, ..Overlaps::default() };
        self.runs.restart();
        recycle(&mut self.locations);
        (self.settled, self.has_refusal) = (0, false);
    }

    /// The entry that is being written, or the object that it belongs to.
    pub fn current_object(&self) -> u32 {
        Some(self.span(self.current).owner).filter(|&it| it != 0).unwrap_or(self.current)
    }

    #[inline(always)]
    pub fn has_waiting(&self) -> bool {
        self.settled < self.targets.count()
    }

    /// Forgets the graph.
    #[inline]
    pub fn end(&mut self) {
        if self.targets.count() > 0 {
            self.begin_walk();
            if !self.retractions.is_empty() {
                self.retractions = HashMap::default();
            }
        }
        if !self.stand_ins.is_empty() {
            self.stand_ins = HashMap::default();
        }
        self.heap.refresh();
    }

    /// The layout's place in the graph's list of types, to which it is added if need be.
    #[inline(always)]
    pub fn type_place(&mut self, layout: &'static Layout) -> usize {
        let place = self.type_places.get(layout.index).map(|&place| place as usize);
        place
            .filter(|&it| self.types.get(it) == Some(&layout))
            .unwrap_or_else(|| self.add_type(layout))
    }

    #[inline(never)]
    fn add_type(&mut self, layout: &'static Layout) -> usize {
        if self.type_places.len() <= layout.index {
            self.type_places.resize(layout.index + 1, 0);
        }
        self.type_places[layout.index] = self.types.len() as u32;
        self.largest = if self.types.is_empty() { 0 } else { self.largest }.max(layout.size);
        self.types.push(layout);
        self.types.len() - 1
    }

    #[inline]
    pub fn span(&self, id: u32) -> SpanInfo {
        if self.spans.is_empty() {
            SpanInfo::default()
        } else {
            self.spans.get(&id).copied().unwrap_or_default()
        }
    }

    #[inline]
    pub fn place(&mut self, id: u32, place: Location) {
        crate::pool::make_room(&mut self.locations, 32);
        place.write(id, &mut self.locations);
        self.count_as_placed(id);
    }

    #[inline]
    pub fn count_as_placed(&mut self, id: u32) {
        self.targets[id].set(flag::LOCATED);
        self.settled += 1;
    }

    /// `cause` follows "because".
    #[cold]
    pub fn refuse(&mut self, id: u32, cause: &str) {
        self.has_refusal = true;
        self.place(id, Location::Refused(cause));
    }

    /// A new id that stands for a refusal.
    #[cold]
    pub fn refused(&mut self, pointee: &'static Pointee, cause: &str) -> u32 {
        let id = self.targets.add_unindexed(std::ptr::null_mut(), pointee, 0);
        self.refuse(id, cause);
        id
    }

    /// Why a target cannot take this claim too.
    #[inline]
    pub fn conflict(&self, target: Target, claim: u16) -> Option<&'static str> {
        if claim & flag::OWNED == 0 {
            None
        } else if target.is(flag::LOCATED) {
            Some(super::refusal::OWNS_A_PART)
        } else if target.is(flag::OWNED) && (target.flags() | claim) & flag::UNIQUE != 0 {
            Some("another smart pointer owns the same object")
        } else if target.is(flag::ROOT) && self.purpose == Purpose::Save {
            Some(
                "it owns the root, so the caller could not delete the copy: save the root's owner \
                 instead, or its `shared_ptr`",
            )
        } else {
            None
        }
    }

    /// The id for a pointer that is not null.
    #[inline(always)]
    pub fn id_for(&mut self, address: *mut u8, pointee: &'static Pointee, claim: u16) -> u32 {
        let (id, known) = self.targets.find_or_add(address, pointee, claim);
        let is_new = claim & !known != 0 && claim & (!self.targets[id].flags() | flag::UNIQUE) != 0;
        if is_new { self.add_claim(id, claim) } else { id }
    }

    #[inline(never)]
    fn add_claim(&mut self, id: u32, claim: u16) -> u32 {
        let target = self.targets[id];
        if let Some(cause) = self.conflict(target, claim) {
            return self.refused(target.pointee(), cause);
        }
        self.targets[id].set(claim);
        self.targets[id].unset(flag::WAITING);
        self.retry.extend(target.is(flag::WAITING).then_some(id));
        id
    }
}
