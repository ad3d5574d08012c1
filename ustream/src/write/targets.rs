//! Gives each thing that a pointer leads to its id.
//!
//! Invariant: ids follow the order of first mention and never depend on addresses, so the same
//! graph gives the same bytes wherever it lies.

use super::index::Index;
use crate::memory::{LINE, Slim, prefetch};
use crate::shape::Aim;
use foldhash::HashMap;
use std::collections::hash_map::Entry;

/// What is known of a target.
pub mod flag {
    /// Something needs it, unlike a `weak_ptr` or an empty view.
    pub const NEEDED: u16 = 1;
    /// It is known, and not just guessed, to be one object of the pointer's type.
    pub const FIRM: u16 = 1 << 1;
    pub const UNIQUE: u16 = 1 << 2;
    pub const SHARED: u16 = 1 << 3;
    pub const WEAK: u16 = 1 << 4;
    pub const ROOT: u16 = 1 << 5;
    /// A container that lies too deep to be written where it stands.
    pub const POSTPONED: u16 = 1 << 6;
    /// It is an entry.
    pub const WRITTEN: u16 = 1 << 7;
    /// Its place is in the table.
    pub const PLACED: u16 = 1 << 8;
    /// Its turn has passed, and it is neither.
    pub const WAITING: u16 = 1 << 9;
    /// It waits only because it seemed to lie inside something else.
    pub const GUESSED: u16 = 1 << 10;
    /// It is not in the index.
    pub const APART: u16 = 1 << 11;

    pub const OWNED: u16 = UNIQUE | SHARED;
}

/// The flags that each kind of pointer gives its target.
pub mod claim {
    use super::flag::*;

    pub const NONE: u16 = 0;
    pub const RAW: u16 = NEEDED;
    pub const SETTLED: u16 = NEEDED | FIRM;
    pub const UNIQUE_OWNER: u16 = SETTLED | UNIQUE;
    pub const SHARED_OWNER: u16 = SETTLED | SHARED;
}

/// Two words, since there is one for each object of a graph.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Target {
    pub address: *mut u8,
    aim: Slim<Aim>,
    pub flags: u16,
}

impl Target {
    #[inline(always)]
    fn new(address: *mut u8, aim: &'static Aim, flags: u16) -> Target {
        Target { address, aim: Slim::new(aim), flags }
    }

    #[inline(always)]
    pub fn aim(self) -> &'static Aim {
        self.aim.get()
    }

    /// What tells it from every other target in the index.
    #[inline(always)]
    pub fn key(self) -> (*mut u8, &'static Aim) {
        (self.address, self.aim())
    }

    /// Asks for the start of its object.
    #[inline(always)]
    pub fn prefetch(self) {
        prefetch(self.address);
        prefetch(self.address.wrapping_add(LINE - 8));
        if self.aim().pointee.size > LINE {
            prefetch(self.address.wrapping_add(2 * LINE - 8));
            prefetch(self.address.wrapping_add(3 * LINE - 8));
        }
    }
    #[inline(always)]
    pub fn is(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }
}

#[derive(Default)]
pub struct Targets {
    /// By id, less one.
    list: Vec<Target>,
    index: Index,
    /// By address and aim: those that lie too close to one in the index, which is rare.
    crowded: HashMap<(usize, usize), u32>,
}

impl std::ops::Index<u32> for Targets {
    type Output = Target;

    #[inline(always)]
    fn index(&self, id: u32) -> &Target {
        &self.list[id as usize - 1]
    }
}

impl std::ops::IndexMut<u32> for Targets {
    #[inline(always)]
    fn index_mut(&mut self, id: u32) -> &mut Target {
        &mut self.list[id as usize - 1]
    }
}

impl Targets {
    /// The highest id.
    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.list.len() as u32
    }

    #[inline(always)]
    pub fn get(&self, id: u32) -> Option<&Target> {
        self.list.get(id as usize - 1)
    }

    #[inline]
    pub fn clear(&mut self) {
        crate::spare::recycle(&mut self.list);
        self.index.clear();
        if !self.crowded.is_empty() {
            self.crowded = HashMap::default();
        }
    }

    /// A new id that no other pointer can get.
    #[inline]
    pub fn add(&mut self, address: *mut u8, aim: &'static Aim, flags: u16) -> u32 {
        push(&mut self.list, Target::new(address, aim, flags | flag::APART))
    }

    /// The id for a pointer, and the flags that it had. A new target gets `flags`, and had none.
    #[inline(always)]
    pub fn find(&mut self, address: *mut u8, aim: &'static Aim, flags: u16) -> (u32, Option<u16>) {
        let slot = self.index.slot(address.addr());
        if *slot == 0 {
            *slot = push(&mut self.list, Target::new(address, aim, flags));
            return (*slot, None);
        }
        match self.list.get(*slot as usize - 1) {
            Some(&it) if it.address == address && std::ptr::eq(it.aim(), aim) => {
                (*slot, Some(it.flags))
            }
            _ => self.find_elsewhere(Target::new(address, aim, flags)),
        }
    }

    /// For a target whose slot is taken.
    #[inline(never)]
    fn find_elsewhere(&mut self, target: Target) -> (u32, Option<u16>) {
        let (address, aim, Targets { list, index, crowded }) =
            (target.address.addr(), target.aim(), self);
        let addresses = |id: u32| list[id as usize - 1].address.addr();
        if index.vacate(address, aim.pointee.size, list.len(), addresses) {
            let id = push(list, target);
            *index.slot(address) = id;
            return (id, None);
        }
        match crowded.entry((address, std::ptr::from_ref(aim).addr())) {
            Entry::Occupied(id) => (*id.get(), Some(list[*id.get() as usize - 1].flags)),
            Entry::Vacant(free) => (*free.insert(push(list, target)), None),
        }
    }

    /// Asks for the memory that [`Targets::find`] will read: this address's slot, and the target in
    /// the slot of an earlier one.
    #[inline(always)]
    pub fn prefetch_slot(&mut self, address: *mut u8) {
        let id = self.index.prefetch(address.addr());
        prefetch(self.list.as_ptr().wrapping_add(id as usize).wrapping_sub(1).cast());
    }
}

#[inline(always)]
fn push(list: &mut Vec<Target>, target: Target) -> u32 {
    crate::spare::make_room(list, 1);
    list.push(target);
    list.len() as u32
}
