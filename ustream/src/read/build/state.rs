//! What a load keeps beside the graph: the state of each id, and the work that has to wait.

use crate::pool::recycle;
use crate::read::plan::{Defaults, PlanRef};
use foldhash::{HashMap, HashSet};
use metart::layout::{
    AdaptedPointer, Buffer, Codec, Collection, Elements, Layout, LayoutKind, LiveArray, Union,
    ValueBuffer,
};
use metart::standard::{Builder, ControlBlock};
use metart::{Entry, Type};
use std::ptr::null_mut;
use std::rc::Rc;

pub mod flag {
    /// It is a location, and `address` is its offset in the table of those.
    pub const LOCATION: u16 = 1;
    /// The entry was skipped. Until it is allocated, `address` is its position in the body.
    pub const SKIPPED: u16 = 1 << 1;
    /// It has an owner that allows no other.
    pub const UNIQUE: u16 = 1 << 2;
    pub const SHARED: u16 = 1 << 3;
    /// Its memory is part of a control block.
    pub const IN_BLOCK: u16 = 1 << 4;
    /// Its memory is part of another entry, or the caller's.
    pub const BORROWED: u16 = 1 << 5;
    pub const BUFFER: u16 = 1 << 6;
    /// The graph's tables have it.
    pub const DEFINED: u16 = 1 << 7;
    /// Its owners are shared pointers that have an adapter.
    pub const ADOPTED: u16 = 1 << 8;
}

/// What a load knows of one id.
#[derive(Clone, Copy)]
pub struct IdState {
    pub address: *mut u8,
    /// The index of its plan. 0 until it has memory.
    pub plan: u32,
    /// The number of an entry's type. For a location it is one that no type has.
    pub ty: u16,
    pub flags: u16,
}

impl IdState {
    pub const UNDEFINED: IdState = IdState { address: null_mut(), plan: 0, ty: u16::MAX, flags: 0 };

    /// Whether it has any of these flags.
    #[inline(always)]
    pub fn is(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }
}

/// A pointer that is set once everything that it may point into has been loaded.
#[derive(Clone, Copy)]
pub struct Fixup {
    /// Zeroed memory for the pointer, or for its wrapper.
    pub at: *mut u8,
    pub id: u32,
    pub pointee: &'static Layout,
    /// For a view, an iterator, a buffer or a `weak_ptr`: its kind, its length and its spare capacity.
    pub wrapper: Option<(&'static LayoutKind, usize, usize)>,
}

/// The addresses of a sequence's elements, in the order of the stream.
pub enum Items {
    Contiguous(*mut u8, usize),
    Nodes(Vec<*mut u8>),
}

/// A sequence that a location lies in.
pub struct TrackedSequence {
    /// Of its head in the body.
    pub position: usize,
    /// 0 unless the stream gives one.
    pub capacity: usize,
    /// Its plan, its address and its elements, once it is loaded.
    pub loaded: Option<(PlanRef, *mut u8, Items)>,
}

/// The memory of a buffer's entry.
#[derive(Clone, Copy)]
pub struct LoadedBuffer {
    pub buffer: &'static Buffer,
    pub count: usize,
    pub capacity: usize,
}

/// Work that runs the library's code, and so must wait until the values that it reads are complete.
pub enum Task {
    /// Inserts the loaded elements of a set or a map. The builder is gone once it has run.
    Insert {
        at: *mut u8,
        collection: &'static Collection,
        builder: Option<Box<Builder>>,
        has_pointer_keys: bool,
    },
    Staged(Staged),
}

/// Values that are loaded aside, for an adapter or a codec to make an object from.
pub struct Staged {
    pub values: ValueBuffer,
    pub layout: &'static Layout,
    /// `None` while they are being loaded, and once the object is made.
    pub destination: Option<PendingObject>,
}

/// An object that is yet to be made. Its memory is zero until then.
pub struct PendingObject {
    pub at: *mut u8,
    pub layout: &'static Layout,
    pub maker: Maker,
}

pub enum Maker {
    Codec(&'static dyn Codec),
    /// With the container's state.
    Elements(&'static Elements, Option<ValueBuffer>),
}

/// A smart pointer with an adapter, which is null until its entry is complete.
pub struct PendingOwner {
    pub entry: u32,
    pub at: *mut u8,
    pub pointer: &'static AdaptedPointer,
}

/// A field that other fields of its object must agree with.
pub enum Check {
    Tag { at: *mut u8, union: &'static Union, index: Option<usize> },
    Length(*mut u8, LoadedBuffer),
    LiveCount { at: *mut u8, array: &'static LiveArray, count: usize },
}

/// Invariant: each address here lies in memory that the current load has allocated or was given.
#[derive(Default)]
pub struct LoadState {
    pub ids: Vec<IdState>,
    /// The graph's list of types.
    pub types: Vec<usize>,
    /// The bytes of the value that a load in place replaces.
    pub old: Vec<u8>,
    /// Whether any of the fields below is in use.
    pub has_deferred: bool,
    /// By id, as far as there are any.
    pub blocks: Vec<Option<ControlBlock>>,
    /// For weak pointers whose object is gone, by id.
    pub expired: HashMap<u32, ControlBlock>,
    pub buffers: HashMap<u32, LoadedBuffer>,
    /// The entries that were skipped, with their bytes in the body.
    pub skipped: Vec<(std::ops::Range<usize>, u32)>,
    /// For each sequence or stand-in that skipped entries name, the first of those.
    pub owners: HashMap<u32, u32>,
    /// Entries that were skipped and are wanted after all, with their positions.
    pub revisits: Vec<(u32, usize)>,
    /// Sorted by position.
    pub tracked: Vec<TrackedSequence>,
    pub fixups: Vec<Fixup>,
    /// Each with the id of its owner.
    pub weak: Vec<(Fixup, u32)>,
    pub defaults: Vec<(*mut u8, Rc<Defaults>)>,
    pub applied_defaults: usize,
    pub checks: Vec<Check>,
    pub tasks: Vec<Task>,
    /// The `after_load` methods to call, each with its object.
    pub hooks: Vec<(*mut u8, Entry)>,
    pub owners_to_make: Vec<PendingOwner>,
    /// The objects that are loaded by their fields in spite of an adapter, by address and type.
    pub by_fields: HashSet<(usize, Type)>,
    /// The library's code has failed while it held objects of the graph, and may have freed any.
    pub cannot_tear_down: bool,
}

impl LoadState {
    /// Keeps the memory of the lists that most loads need.
    #[inline]
    pub fn clear(&mut self) {
        recycle(&mut self.ids);
        if self.has_deferred {
            self.clear_deferred();
        }
    }

    #[inline(never)]
    fn clear_deferred(&mut self) {
        recycle(&mut self.blocks);
        let LoadState { ids, types, old, blocks, .. } = std::mem::take(self);
        (self.ids, self.types, self.old, self.blocks) = (ids, types, old, blocks);
    }

    /// The tracked sequence whose head is at this position.
    pub fn tracked_at(&mut self, position: usize) -> Option<&mut TrackedSequence> {
        let index = self.tracked.binary_search_by_key(&position, |it| it.position).ok()?;
        Some(&mut self.tracked[index])
    }

    /// The control blocks of which the load holds one share until it ends.
    pub fn control_blocks(&self) -> impl Iterator<Item = &ControlBlock> {
        self.blocks.iter().flatten().chain(self.expired.values())
    }
}
