//! What a save knows of one graph: its targets, its types, and the locations of what is no entry.

use super::cache::{Segments, TypeCache};
use super::causes;
use super::targets::{Target, Targets, flag};
use crate::format::tables::{Location, RunWriter};
use crate::pool::{recycle, reserve, shrink};
use foldhash::{HashMap, HashSet};
use metart::heap::Heap;
use metart::layout::{
    AdaptedPointer, Layout, LayoutSet, Listing, Pointee, ScratchObject, ValueBuffer,
};
use std::rc::Rc;

/// Why a graph is encoded.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Save,
    /// No copy will be made, so a root may lie inside another object or be owned by one.
    Compare,
    /// Likewise, and a pointer is followed on weaker evidence.
    Snapshot,
}

/// What is known of a view, a buffer or an out-of-line container, beside its address.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct SpanInfo {
    pub count: usize,
    /// How many more elements it has room for according to its fields, and how many its block has.
    pub stated_spare: usize,
    pub spare: usize,
    /// The object that it belongs to, through any buffers and containers. 0 for a view.
    pub owner: u32,
}

impl SpanInfo {
    /// How many bytes an entry with this span takes, with any spare room.
    pub fn extent_of(self, entry: Target) -> usize {
        entry.pointee().layout.size * if entry.is_object() { 1 } else { self.count + self.spare }
    }
}

/// Why an entry of an earlier round of discovery must not be an entry.
#[derive(Clone, Copy)]
pub enum Retraction {
    /// It lies inside this object, which may be reachable no other way.
    Inside(*mut u8, &'static Pointee),
    Refused(&'static str),
}

/// What an adapter gives for one container, optional or variant.
pub struct Contents {
    pub listing: Listing,
    pub state: Option<ValueBuffer>,
    /// The state is nothing but numbers, or there is none.
    pub is_state_plain: bool,
}

/// What discovery has seen that could put one entry inside another. Without any, nothing is searched.
#[derive(Default)]
pub struct OverlapRisks {
    /// The types of the entries that no smart pointer owns, and of buffers' elements.
    pub unowned: LayoutSet,
    pub has_unowned: bool,
    /// The allocator has not confirmed one of those, or two entries have one address.
    pub has_unconfirmed: bool,
    /// The targets of adapted shared pointers, which do not tell whether they lead to a part of their object.
    pub maybe_aliased: LayoutSet,
    /// A `shared_ptr` owns an entry, which may contain the root.
    pub has_shared: bool,
}

/// Finds the elements that several copy-on-write containers share. Each loads with elements of its own.
#[derive(Default)]
pub struct SharedElements {
    /// By the address of the first element: the first container that has it, and whether another has too.
    containers: HashMap<usize, (usize, bool)>,
}

impl SharedElements {
    /// Returns whether `container` was the first with these elements.
    pub fn add(&mut self, first: usize, container: usize) -> bool {
        let (earliest, is_shared) = self.containers.entry(first).or_insert((container, false));
        *is_shared |= *earliest != container;
        *earliest == container
    }

    pub fn is_shared(&self, first: usize) -> bool {
        self.containers.get(&first).is_some_and(|it| it.1)
    }
}

#[derive(Default)]
pub struct SaveState {
    pub purpose: Purpose,
    pub cache: TypeCache,
    pub segments: Segments,
    pub heap: Heap,

    // These last through all rounds of discovery.
    /// By [`Target::key`].
    pub retractions: HashMap<(usize, u32), Retraction>,
    /// By the object's address and its layout's index.
    pub stand_ins: HashMap<(usize, usize), (&'static Layout, ScratchObject)>,
    /// Likewise, the contents that an adapter had to make copies for.
    pub contents: HashMap<(usize, usize), (&'static Layout, Rc<Contents>)>,

    // These belong to one round.
    pub targets: Targets,
    /// The entry that is being written or searched.
    pub current: u32,
    /// How many targets are written or located.
    pub resolved: u32,
    /// Waiting targets to look at again, because another pointer has made a new claim on them.
    pub retry: Vec<u32>,
    pub spans: HashMap<u32, SpanInfo>,
    /// The elements of vectors that have only one, by address and layout's index. The allocator cannot
    /// tell them from separate objects, so each pointer to a parent would have a subtree written again.
    pub only_elements: HashSet<(usize, usize)>,
    pub overlaps: OverlapRisks,
    /// By the address of each object that adapted smart pointers own, the one that the others convert from.
    pub owners: HashMap<usize, &'static AdaptedPointer>,
    pub shared_elements: SharedElements,
    pub has_refusal: bool,
    /// The positions in the body of numbers and bytes that hold an address.
    pub hidden_addresses: Vec<usize>,
    /// The graph's list of types, and each layout's position in that by the layout's index.
    pub types: Vec<&'static Layout>,
    type_positions: Vec<u32>,
    /// The size of the largest of those types.
    pub largest: usize,
    /// Reused for the results of [`Targets::search`].
    pub nearby: Vec<(usize, u32)>,
    /// The two tables, encoded.
    pub runs: RunWriter,
    pub locations: Vec<u8>,
}

/// Frees a table that few graphs use. One that is unused costs only the test.
macro_rules! reset {
    ($($table:expr),*) => {
        $(if !$table.is_empty() {
            $table = Default::default();
        })*
    };
}

impl SaveState {
    pub fn begin_round(&mut self) {
        self.targets.clear();
        self.types.clear();
        self.retry.clear();
        self.hidden_addresses.clear();
        reset!(self.spans, self.only_elements, self.owners, self.shared_elements.containers);
        let mut unowned = std::mem::take(&mut self.overlaps.unowned);
        unowned.clear();
        self.overlaps = OverlapRisks { unowned, ..OverlapRisks::default() };
        self.runs.restart();
        recycle(&mut self.locations);
        shrink(&mut self.nearby);
        (self.resolved, self.largest, self.has_refusal) = (0, 0, false);
    }

    /// Forgets the graph.
    #[inline(always)]
    pub fn end(&mut self) {
        if self.targets.count() > 0 {
            self.begin_round();
        }
        reset!(self.retractions, self.stand_ins, self.contents);
        self.heap.refresh();
    }

    /// The current entry, or the object that it belongs to.
    pub fn current_object(&self) -> u32 {
        Some(self.span(self.current).owner).filter(|&it| it != 0).unwrap_or(self.current)
    }

    #[inline(always)]
    pub fn has_waiting(&self) -> bool {
        self.resolved < self.targets.count()
    }

    /// The layout's position in the graph's list of types, to which it is added if need be.
    #[inline(always)]
    pub fn type_position(&mut self, layout: &'static Layout) -> usize {
        match self.type_positions.get(layout.index) {
            // It may be left from an earlier graph.
            Some(&at) if self.types.get(at as usize) == Some(&layout) => at as usize,
            _ => self.add_type(layout),
        }
    }

    #[inline(never)]
    fn add_type(&mut self, layout: &'static Layout) -> usize {
        self.type_positions.resize(self.type_positions.len().max(layout.index + 1), 0);
        self.type_positions[layout.index] = self.types.len() as u32;
        self.largest = self.largest.max(layout.size);
        self.types.push(layout);
        self.types.len() - 1
    }

    #[inline]
    pub fn span(&self, id: u32) -> SpanInfo {
        self.spans.get(&id).copied().unwrap_or_default()
    }

    /// Adds a target that is no entry to the table of locations.
    #[inline]
    pub fn locate(&mut self, id: u32, location: Location) {
        reserve(&mut self.locations, 32);
        location.write(id, &mut self.locations);
        self.targets[id].set(flag::LOCATED);
        self.resolved += 1;
    }

    /// `cause` follows "because".
    #[cold]
    pub fn refuse(&mut self, id: u32, cause: &str) {
        self.has_refusal = true;
        self.locate(id, Location::Refused(cause));
    }

    /// A new id that stands for a refusal.
    #[cold]
    pub fn refused_id(&mut self, pointee: &'static Pointee, cause: &str) -> u32 {
        let id = self.targets.push(Target::new(std::ptr::null_mut(), pointee, 0));
        self.refuse(id, cause);
        id
    }

    /// Why a target cannot have the owner that this claim gives it.
    #[inline]
    pub fn conflict(&self, target: Target, claim: u16) -> Option<&'static str> {
        if claim & flag::OWNED == 0 {
            None
        } else if target.is(flag::LOCATED) {
            Some(causes::OWNS_A_PART)
        } else if target.is(flag::OWNED) && (target.flags() | claim) & flag::UNIQUE != 0 {
            Some("another smart pointer owns the same object")
        } else {
            (target.is(flag::ROOT) && self.purpose == Purpose::Save)
                .then_some(causes::OWNS_THE_ROOT)
        }
    }

    /// The id to write for a pointer that is not null. A new target joins the queue of discovery.
    #[inline(always)]
    pub fn id_for(&mut self, address: *mut u8, pointee: &'static Pointee, claim: u16) -> u32 {
        let (id, known) = self.targets.find_or_add(address, pointee, claim);
        // A second `unique_ptr` is news although the flag is set.
        let is_new = claim & !known != 0 && claim & (!self.targets[id].flags() | flag::UNIQUE) != 0;
        if is_new { self.add_claim(id, claim) } else { id }
    }

    #[inline(never)]
    fn add_claim(&mut self, id: u32, claim: u16) -> u32 {
        let target = self.targets[id];
        if let Some(cause) = self.conflict(target, claim) {
            return self.refused_id(target.pointee(), cause);
        }
        self.targets[id].set(claim);
        self.targets[id].unset(flag::WAITING);
        self.retry.extend(target.is(flag::WAITING).then_some(id));
        id
    }
}
