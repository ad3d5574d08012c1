//! Gives each thing that a pointer leads to its id.
//!
//! Invariant: ids follow the order of first mention and never depend on addresses, so the same
//! graph gives the same bytes wherever it lies.

use crate::memory::prefetch;
use crate::shape::Aim;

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
    /// Asks for the start of its object.
    #[inline(always)]
    pub fn prefetch(self) {
        const LINE: usize = 64;
        prefetch(self.address);
        prefetch(self.address.wrapping_add(LINE - 8));
        if { self.aim }.pointee.size > LINE {
            prefetch(self.address.wrapping_add(2 * LINE - 8));
            prefetch(self.address.wrapping_add(3 * LINE - 8));
        }
    }
    #[inline(always)]
    pub fn is(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }
}

const LEAST_SLOTS: usize = 128;
const LARGE_LEN: usize = 300_000;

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
    /// An open-addressed table, whose slots can be fetched ahead. Each is 0, or an id under as many
    /// bits of its hash as there is room for.
    index: Vec<u32>,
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
        if self.list.is_empty() {
            return;
        }
        // Clearing takes time by the size, which small graphs must not pay for a large one.
        if self.index.len() > (16 * self.list.len()).max(LEAST_SLOTS) {
            self.index = Vec::new();
        }
        self.index.fill(0);
        crate::spare::recycle(&mut self.list);
        if self.list.capacity() == 0 {
            self.index = Vec::new();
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
        if 8 * self.list.len() >= 5 * self.index.len() {
            self.grow();
        }
        let (mut at, tag, mask) = self.probe(address);
        loop {
            let slot = self.index[at];
            if slot == 0 {
                self.list.push(Target { address, aim, flags });
                self.index[at] = tag | self.count();
                return (self.count(), None);
            }
            if slot & !mask == tag {
                let target = self[slot & mask];
                if target.address == address && std::ptr::eq(target.aim, aim) {
                    return (slot & mask, Some(target.flags));
                }
            }
            at = (at + 1) & mask as usize;
        }
    }

    /// The first slot for an address, its hash bits, and the bits of a slot that hold the id.
    #[inline(always)]
    fn probe(&self, address: *mut u8) -> (usize, u32, u32) {
        let (hash, mask) = (hash(address), self.index.len().wrapping_sub(1) as u32);
        ((hash as u32 & mask) as usize, (hash >> 32) as u32 & !mask, mask)
    }

    /// The first of the two cache misses of [`Targets::find`].
    #[inline(always)]
    pub fn prefetch_slot(&self, address: *mut u8) {
        prefetch(self.index.as_ptr().wrapping_add(self.probe(address).0).cast());
    }

    /// The second.
    #[inline(always)]
    pub fn prefetch_target(&self, address: *mut u8) {
        let (at, tag, mask) = self.probe(address);
        if let Some(&[first, second]) = self.index.get(at..at + 2) {
            let id = if first & !mask == tag { first } else { second } & mask;
            prefetch(self.list.as_ptr().wrapping_add(id as usize).wrapping_sub(1).cast());
        }
    }

    /// Builds the index anew from the list, so that the old one and the new never coexist.
    #[cold]
    fn grow(&mut self) {
        // Untouched room costs nothing, while each small step would leave its old block behind.
        if (LARGE_LEN..2 * LARGE_LEN).contains(&self.list.len()) {
            self.list.reserve_exact(7 * LARGE_LEN);
        }
        self.index = Vec::new();
        self.index = vec![0; (2 * self.list.len()).next_power_of_two().max(LEAST_SLOTS)];
        for (id, target) in (1..).zip(&self.list).filter(|(_, target)| !target.is(flag::APART)) {
            let (mut at, tag, mask) = self.probe(target.address);
            while self.index[at] != 0 {
                at = (at + 1) & mask as usize;
            }
            self.index[at] = tag | id;
        }
    }
}
