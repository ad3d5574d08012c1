//! What a load keeps beside the graph: a slot for each id, and the work that has to wait.

use super::build::defaults::Defaults;
use super::build::{Fixup, LoadedBuffer, TrackedSequence};
use crate::memory::Scratch;
use crate::pool::recycle;
use foldhash::HashMap;
use metart::Entry;
use metart::layout::{Buffer, Collection, Layout, Union};
use metart::standard::{Builder, ControlBlock};
use std::ptr::null_mut;
use std::rc::Rc;

pub mod flag {
    /// It is no entry. Its slot holds the offset of its place.
    pub const LOCATION: u16 = 1;
    /// The entry was stepped over. Until it is allocated, its slot holds its position.
    pub const SKIPPED: u16 = 1 << 1;
    /// It has an owner that allows no other.
    pub const UNIQUE: u16 = 1 << 2;
    pub const SHARED: u16 = 1 << 3;
    /// Its memory is part of a control block.
    pub const IN_BLOCK: u16 = 1 << 4;
    /// Its memory is part of something else, or the caller's.
    pub const BORROWED: u16 = 1 << 5;
    pub const BUFFER: u16 = 1 << 6;
    pub const DEFINED: u16 = 1 << 7;
}

/// What a load knows of one id.
#[derive(Clone, Copy)]
pub struct IdState {
    pub address: *mut u8,
    /// 0 until it has memory.
    pub plan: u32,
    /// The number of an entry's type. No type has that of a place.
    pub ty: u16,
    pub flags: u16,
}

impl IdState {
    pub const UNDEFINED: IdState = IdState { address: null_mut(), plan: 0, ty: u16::MAX, flags: 0 };

    #[inline(always)]
    pub fn is(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }
}

/// Work that must wait until the values that it reads are whole.
pub enum Task {
    /// Puts the elements of a set or a map in their places. The builder is gone once it has run.
    Insert {
        at: *mut u8,
        collection: &'static Collection,
        builder: Option<Box<Builder>>,
        is_last: bool,
    },
    Decode {
        at: *mut u8,
        layout: &'static Layout,
        stand_in: Scratch,
        is_done: bool,
    },
}

/// A field whose siblings must agree with what was loaded.
pub enum Check {
    Tag { at: *mut u8, union: &'static Union, index: Option<usize> },
    Length { at: *mut u8, buffer: &'static Buffer, count: usize, room: usize },
}

/// A load's lists, whose memory is kept from one load to the next.
#[derive(Default)]
pub struct LoadState {
    /// By id.
    pub ids: Vec<IdState>,
    /// The graph's list of types.
    pub types: Vec<usize>,
    /// The bytes of the value that a load in place replaces.
    pub old: Vec<u8>,
    /// Whether any of the lists below is in use.
    pub is_busy: bool,
    /// By id, as far as there are any.
    pub blocks: Vec<Option<ControlBlock>>,
    /// For weak pointers whose object is gone, by id.
    pub expired: HashMap<u32, ControlBlock>,
    pub buffers: HashMap<u32, LoadedBuffer>,
    /// The entries that were stepped over, with their bytes in the body.
    pub skipped: Vec<(std::ops::Range<usize>, u32)>,
    /// For each sequence or stand-in that such an entry names, the first one that does.
    pub owners: HashMap<u32, u32>,
    /// Entries that were stepped over and are wanted after all, with their positions.
    pub revisits: Vec<(u32, usize)>,
    /// The sequences that places lie in, sorted by position.
    pub tracked: Vec<TrackedSequence>,
    pub fixups: Vec<Fixup>,
    /// Each with the id of its owner.
    pub weak: Vec<(Fixup, u32)>,
    pub defaults: Vec<(*mut u8, Rc<Defaults>)>,
    pub applied_defaults: usize,
    pub checks: Vec<Check>,
    pub tasks: Vec<Task>,
    pub hooks: Vec<(*mut u8, Entry)>,
}

impl LoadState {
    #[inline]
    pub fn clear(&mut self) {
        recycle(&mut self.ids);
        if self.is_busy {
            self.clear_the_rest();
        }
    }

    #[inline(never)]
    fn clear_the_rest(&mut self) {
        let LoadState {
            ids: _,
            types: _,
            old: _,
            is_busy,
            blocks,
            expired,
            buffers,
            skipped,
            owners,
            revisits,
            tracked,
            fixups,
            weak,
            defaults,
            applied_defaults,
            checks,
            tasks,
            hooks,
        } = self;
        (*is_busy, *applied_defaults) = (false, 0);
        if expired.len() + buffers.len() + owners.len() > 0 {
            (*expired, *buffers, *owners) = Default::default();
        }
        recycle(blocks);
        recycle(skipped);
        recycle(tracked);
        recycle(fixups);
        recycle(weak);
        recycle(defaults);
        recycle(checks);
        recycle(hooks);
        // These are used up as they run, so their lengths tell nothing.
        (*revisits, *tasks) = Default::default();
    }
}
