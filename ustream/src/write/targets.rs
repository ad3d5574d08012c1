//! Gives each thing that a pointer leads to its id.
//!
//! Invariant: ids follow the order of first mention and never depend on addresses, so the same
//! graph gives the same bytes wherever it lies.

use crate::shape::Aim;
use hashbrown::HashTable;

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

/// Packed, since there is one for each object of a graph.
#[derive(Clone, Copy)]
#[repr(C, packed(2))]
pub struct Target {
    pub address: *mut u8,
    pub aim: &'static Aim,
    pub flags: u16,
}

impl Target {
    #[inline(always)]
    pub fn is(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }
}

/// Pointers with one address and several aims share a hash, and are rare.
#[inline(always)]
fn hash(address: *mut u8) -> u64 {
    let product = u128::from(address.addr() as u64) * 0x9e37_79b9_7f4a_7c15;
    (product as u64) ^ (product >> 64) as u64
}

#[derive(Default)]
pub struct Targets {
    /// By id, less one.
    list: Vec<Target>,
    index: HashTable<u32>,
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
        // Clearing takes time by the capacity, which small graphs must not pay for a large one.
        if self.index.capacity() > (16 * self.index.len()).max(1 << 10) {
            self.index = HashTable::new();
        } else if !self.index.is_empty() {
            self.index.clear();
        }
        self.list.clear();
    }

    /// Like [`Targets::clear`], and frees what a large graph took.
    pub fn recycle(&mut self) {
        self.clear();
        crate::spare::recycle(&mut self.list);
        if self.list.capacity() == 0 {
            self.index = HashTable::new();
        }
    }

    /// A new id that no other pointer can get.
    #[inline]
    pub fn add(&mut self, address: *mut u8, aim: &'static Aim, flags: u16) -> u32 {
        self.list.push(Target { address, aim, flags: flags | flag::APART });
        self.count()
    }

    /// The id for a pointer, and the flags that it had. A new target gets `flags`, and had none.
    #[inline(always)]
    pub fn find(&mut self, address: *mut u8, aim: &'static Aim, flags: u16) -> (u32, Option<u16>) {
        let (hash, list) = (hash(address), &self.list);
        let mut had = 0;
        let is_it = |&id: &u32| {
            let target = list[id as usize - 1];
            had = target.flags;
            target.address == address && std::ptr::eq(target.aim, aim)
        };
        if let Some(&id) = self.index.find(hash, is_it) {
            return (id, Some(had));
        }
        if self.index.len() == self.index.capacity() {
            self.grow();
        }
        self.list.push(Target { address, aim, flags });
        self.index.insert_unique(hash, self.list.len() as u32, |_| unreachable!("it has room"));
        (self.count(), None)
    }

    /// Builds the index anew from the list, so that the old one and the new never coexist.
    #[cold]
    fn grow(&mut self) {
        let capacity = (2 * self.index.capacity()).max(28);
        self.index = HashTable::new();
        self.index = HashTable::with_capacity(capacity);
        for (id, target) in (1..).zip(&self.list).filter(|(_, target)| !target.is(flag::APART)) {
            self.index.insert_unique(hash(target.address), id, |_| unreachable!("it has room"));
        }
    }
}
