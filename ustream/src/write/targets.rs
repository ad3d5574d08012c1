//! Gives each thing that a pointer leads to its id.
//!
//! Invariant: ids follow the order of first mention and never depend on addresses, so the same
//! graph gives the same bytes wherever it lies.

use super::index::Index;
use crate::memory::{LINE, Slim, prefetch};
use crate::shape::Aim;
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use std::hash::BuildHasher;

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

    #[inline(always)]
    fn is_same(self, other: Target) -> bool {
        self.address == other.address && std::ptr::eq(self.aim(), other.aim())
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

/// So few targets are not worth an index.
const FEW: usize = 16;

#[derive(Default)]
pub struct Targets {
    /// By id, less one.
    list: Vec<Target>,
    /// Until then, the list is searched.
    is_indexed: bool,
    index: Index,
    /// The ids of those that lie too close to one in the index, as small elements do.
    crowded: HashTable<u32>,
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
        self.is_indexed = false;
        self.index.clear();
        if !self.crowded.is_empty() {
            self.crowded = HashTable::new();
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
        let target = Target::new(address, aim, flags);
        if !self.is_indexed {
            return self.find_among_few(target);
        }
        let slot = self.index.slot(address.addr());
        if *slot == 0 {
            *slot = push(&mut self.list, target);
            return (*slot, None);
        }
        match self.list.get(*slot as usize - 1) {
            Some(known) if known.is_same(target) => (*slot, Some(known.flags)),
            _ => self.find_elsewhere(target),
        }
    }

    #[inline(never)]
    fn find_among_few(&mut self, target: Target) -> (u32, Option<u16>) {
        let is_findable = |it: &(u32, &Target)| !it.1.is(flag::APART);
        if self.list.len() >= FEW {
            self.is_indexed = true;
            let known: Vec<_> = (1..).zip(&self.list).filter(is_findable).map(|it| it.0).collect();
            known.into_iter().for_each(|id| _ = self.enter(self[id], id));
            return self.find_elsewhere(target);
        }
        match (1..).zip(&self.list).filter(is_findable).find(|it| it.1.is_same(target)) {
            Some((id, known)) => (id, Some(known.flags)),
            None => (push(&mut self.list, target), None),
        }
    }

    /// For a target whose slot may be taken.
    #[inline(never)]
    fn find_elsewhere(&mut self, target: Target) -> (u32, Option<u16>) {
        match self.enter(target, self.count() + 1) {
            id if id <= self.count() => (id, Some(self[id].flags)),
            _ => (push(&mut self.list, target), None),
        }
    }

    /// The id that a target has in the index, which is `id` if it had none.
    fn enter(&mut self, target: Target, id: u32) -> u32 {
        let (address, aim, Targets { list, index, crowded, .. }) =
            (target.address.addr(), target.aim(), self);
        let holder = *index.slot(address);
        if list.get((holder as usize).wrapping_sub(1)).is_some_and(|it| it.is_same(target)) {
            return holder;
        }
        let addresses = |id: u32| list[id as usize - 1].address.addr();
        if holder == 0 || index.vacate(address, aim.pointee.size, list.len(), addresses) {
            *index.slot(address) = id;
            return id;
        }
        let known = |&id: &u32| list[id as usize - 1];
        let hash = |it: Target| FixedState::default().hash_one(it.address);
        let is_same = |id: &u32| known(id).is_same(target);
        *crowded.entry(hash(target), is_same, |id| hash(known(id))).or_insert(id).get()
    }

    /// Asks for the memory that [`Targets::find`] will read: this address's slot, and the target in
    /// the slot of an earlier one.
    #[inline(always)]
    pub fn prefetch_slot(&mut self, address: *mut u8) {
        let id = self.index.prefetch(address.addr());
        self.prefetch(id);
    }

    /// Any number will do.
    #[inline(always)]
    pub fn prefetch(&self, id: u32) {
        prefetch(self.list.as_ptr().wrapping_add(id as usize).wrapping_sub(1).cast());
    }
}

#[inline(always)]
fn push(list: &mut Vec<Target>, target: Target) -> u32 {
    crate::spare::make_room(list, 1);
    list.push(target);
    list.len() as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shape::Shape;
    use metart::Type;
    use metart::model::Scalar;

    #[test]
    fn an_address_and_an_aim_have_one_id_however_the_targets_lie() {
        let aims = [Scalar::Char, Scalar::Double].map(|it| Shape::of(Type::of_scalar(it)).aim());
        let (mut targets, mut random) = (Targets::default(), 7usize);
        // The last two spend the slots that are free, so that pages grow step by step.
        for (span, stride, count) in [
            (20, 1, 99),
            (5000, 1, 9999),
            (9999, 80, 30_000),
            (1 << 20, 48, 50_000),
            (1 << 40, 8, 9999),
        ] {
            let mut ids = foldhash::HashMap::default();
            for _ in 0..count {
                random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                let (address, aim) = (8 + (random >> 20) % span * stride, random >> 63);
                let (id, had) =
                    targets.find(std::ptr::without_provenance_mut(address), aims[aim], 0);
                let next = ids.len() as u32 + 1;
                assert_eq!(id, *ids.entry((address, aim)).or_insert(next));
                assert_eq!(had.is_none(), id == next);
            }
            targets.clear();
        }
    }
}
