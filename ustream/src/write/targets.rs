//! Gives each thing that a pointer leads to its id.
//!
//! Invariant: ids follow the order of first mention and never depend on addresses, so the same
//! graph gives the same bytes wherever it lies.

use super::bitmap::Bitmap;
use super::index::{Index, usual_size};
use crate::memory::{LINE, TaggedRef, WORD, prefetch};
use metart::layout::{Pointee, Proof, Role};

/// What is known of a target. Pointers give it the first of these, as their claim on it.
pub mod flag {
    /// The header shows that it is one object.
    pub const BY_HEADER: u16 = 1;
    pub const SHARED: u16 = 1 << 1;
    /// A rule says that it is one object.
    pub const BY_RULE: u16 = 1 << 2;
    /// It has been found to be a whole object by another way.
    pub const KNOWN_SINGLE: u16 = 1 << 3;
    pub const UNIQUE: u16 = 1 << 4;
    pub const ROOT: u16 = 1 << 5;
    /// A codec's stand-in points to it.
    pub const IN_STAND_IN: u16 = 1 << 6;

    /// A container that lies too deep to be written where it stands.
    pub const OUT_OF_LINE: u16 = 1 << 7;
    /// It is an entry.
    pub const WRITTEN: u16 = 1 << 8;
    /// Its place is in the table.
    pub const LOCATED: u16 = 1 << 9;
    /// Its turn has passed, and it is neither.
    pub const WAITING: u16 = 1 << 10;
    /// Another target has the same address.
    pub const SAME_ADDRESS: u16 = 1 << 11;
    /// It lies in the graph's memory, but not where a value of its type does.
    pub const WRONG_TYPE: u16 = 1 << 12;
    /// Its strings and containers were checked before they were read.
    pub const CHECKED: u16 = 1 << 13;
    /// It has yet to enter the index.
    pub const DEFERRED: u16 = 1 << 14;

    pub const OWNED: u16 = UNIQUE | SHARED;
    /// The claims that many pointers make on one target. The index has room for these two.
    pub const REPEATED: u16 = BY_HEADER | SHARED;
}

/// Two words, since there is one for each object of a graph. Those of an entry are the start and the
/// class of its complete object.
#[derive(Clone, Copy)]
pub struct Target {
    pub address: *mut u8,
    pointee: TaggedRef<Pointee>,
}

impl Target {
    #[inline(always)]
    pub fn new(address: *mut u8, pointee: &'static Pointee, flags: u16) -> Target {
        Target { address, pointee: TaggedRef::new(pointee, flags) }
    }

    #[inline(always)]
    pub fn pointee(self) -> &'static Pointee {
        self.pointee.get()
    }

    #[inline(always)]
    pub fn flags(self) -> u16 {
        self.pointee.tag()
    }

    #[inline(always)]
    pub fn set(&mut self, flags: u16) {
        self.pointee = self.pointee.with_tag(self.flags() | flags);
    }

    #[inline(always)]
    pub fn unset(&mut self, flags: u16) {
        self.pointee = self.pointee.with_tag(self.flags() & !flags);
    }

    /// Names it in every walk, unlike its id.
    #[inline(always)]
    pub fn key(self) -> (usize, u32) {
        (self.address.addr(), self.pointee().index)
    }

    #[inline(always)]
    pub fn is(self, flags: u16) -> bool {
        self.flags() & flags != 0
    }

    #[inline(always)]
    pub fn proof(self) -> Proof {
        match () {
            () if self.is(flag::KNOWN_SINGLE) => Proof::Owner,
            () if self.is(flag::BY_RULE) => Proof::Rule,
            () if self.is(flag::OWNED) => Proof::Owner,
            () if self.is(flag::BY_HEADER) => Proof::Header,
            () => Proof::None,
        }
    }

    /// Asks for the start of its object, and for what the allocator keeps around a small one.
    #[inline(always)]
    pub fn prefetch(self) {
        let (first, pointee) = (self.address.wrapping_sub(WORD), self.pointee());
        let size = usual_size(pointee) + WORD;
        prefetch(first);
        prefetch(first.wrapping_add(LINE));
        if size > LINE {
            prefetch(first.wrapping_add(2 * LINE));
            if size > 2 * LINE {
                prefetch(first.wrapping_add(3 * LINE));
            }
        }
    }
}

/// So few targets are not worth an index.
const FEW: usize = 16;

/// How a target is found by its address.
#[derive(Clone, Copy, Default, PartialEq)]
enum Lookup {
    #[default]
    Few,
    /// Every pointer so far owns its target, so nothing looks for that of a `unique_ptr`. Those stay out
    /// of the index, and a bitmap notices a second owner.
    Owners,
    Index,
}

#[derive(Default)]
pub struct Targets {
    /// By id, less one.
    list: Vec<Target>,
    /// The addresses, pointees and ids, while they are few. Then the index has them.
    few: Vec<(usize, &'static Pointee, u32)>,
    lookup: Lookup,
    index: Index,
    owned: Bitmap,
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
    pub fn is_large(&self) -> bool {
        self.lookup != Lookup::Few
    }

    /// Whether the targets of `unique_ptr`s stay out of the index.
    #[inline(always)]
    pub fn defers(&self) -> bool {
        self.lookup == Lookup::Owners
    }

    /// Whether it is known without a search that no target begins at `start`, as one now does.
    #[inline]
    pub fn claim_start(&mut self, start: *mut u8) -> bool {
        self.defers() && self.owned.insert(start.addr())
    }

    /// Lets every target be found from now on.
    #[inline]
    pub fn index_all(&mut self) {
        if self.defers() {
            self.lookup = Lookup::Index;
            for id in 1..=self.count() {
                if self[id].is(flag::DEFERRED) {
                    self.add_key(id, self[id].address, self[id].pointee());
                }
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, id: u32) -> Option<&Target> {
        self.list.get(id as usize - 1)
    }

    #[inline]
    pub fn clear(&mut self) {
        crate::pool::recycle(&mut self.list);
        self.few.clear();
        if self.is_large() {
            self.owned.clear();
        }
        self.lookup = Lookup::Few;
        self.index.clear();
    }

    /// The first id that was given to this address and pointee.
    #[inline(always)]
    pub fn find(&self, address: *mut u8, pointee: &Pointee) -> Option<u32> {
        match self.is_large() {
            true => self.index.probe(address.addr(), pointee.index).ok().map(|it| it.0),
            false => self.find_among_few(address.addr(), pointee.index),
        }
    }

    #[inline(never)]
    fn find_among_few(&self, address: usize, pointee: u32) -> Option<u32> {
        self.few.iter().find(|it| (it.0, it.1.index) == (address, pointee)).map(|it| it.2)
    }

    /// A new id that no other pointer can get.
    #[inline]
    pub fn add_unindexed(
        &mut self,
        address: *mut u8,
        pointee: &'static Pointee,
        flags: u16,
    ) -> u32 {
        self.push(Target::new(address, pointee, flags))
    }

    /// The id for a pointer with this claim, and the part of the claim that it is sure to have.
    #[inline(always)]
    pub fn find_or_add(
        &mut self,
        address: *mut u8,
        pointee: &'static Pointee,
        claim: u16,
    ) -> (u32, u16) {
        match self.lookup {
            Lookup::Index => self.find_or_index(address, pointee, claim),
            _ => self.find_or_defer(address, pointee, claim),
        }
    }

    #[inline(always)]
    fn find_or_index(
        &mut self,
        address: *mut u8,
        pointee: &'static Pointee,
        claim: u16,
    ) -> (u32, u16) {
        match self.index.probe(address.addr(), pointee.index) {
            Ok((id, marks)) => (id, u16::from(marks)),
            Err(vacancy) => {
                let id = self.push(Target::new(address, pointee, claim));
                let marks = (claim & flag::REPEATED) as u8;
                let twin = self.index.fill(vacancy, address.addr(), pointee, id, marks);
                self.pair(id, twin);
                (id, claim)
            }
        }
    }

    #[inline(never)]
    fn find_or_defer(
        &mut self,
        address: *mut u8,
        pointee: &'static Pointee,
        claim: u16,
    ) -> (u32, u16) {
        if self.lookup == Lookup::Few {
            return match self.find(address, pointee) {
                Some(id) => (id, 0),
                None => (self.add(address, pointee, claim), claim),
            };
        }
        let is_object = matches!(pointee.role, Role::Object { .. });
        if claim == flag::SHARED
            && let Ok((id, marks)) = self.index.probe(address.addr(), pointee.index)
        {
            return (id, marks.into());
        }
        if !(claim & flag::OWNED != 0 && is_object && self.owned.insert(address.addr())) {
            self.index_all();
        } else if claim == flag::UNIQUE {
            return (self.push(Target::new(address, pointee, claim | flag::DEFERRED)), claim);
        }
        self.find_or_index(address, pointee, claim)
    }

    #[inline(always)]
    fn pair(&mut self, id: u32, twin: Option<u32>) {
        if let Some(twin) = twin {
            self[id].set(flag::SAME_ADDRESS);
            self[twin].set(flag::SAME_ADDRESS);
        }
    }

    /// A new id.
    #[inline(always)]
    pub fn add(&mut self, address: *mut u8, pointee: &'static Pointee, flags: u16) -> u32 {
        let id = self.push(Target::new(address, pointee, flags));
        self.add_key(id, address, pointee);
        id
    }

    #[inline(always)]
    fn push(&mut self, target: Target) -> u32 {
        crate::pool::make_room(&mut self.list, 1);
        self.list.push(target);
        self.count()
    }

    /// Lets an id be found by this address and pointee.
    #[inline(always)]
    pub fn add_key(&mut self, id: u32, address: *mut u8, pointee: &'static Pointee) {
        let twin = match self.is_large() {
            true => self.index.insert(address.addr(), pointee, id, 0),
            false => self.add_among_few(id, address.addr(), pointee),
        };
        self.pair(id, twin);
    }

    #[inline(never)]
    fn add_among_few(&mut self, id: u32, address: usize, pointee: &'static Pointee) -> Option<u32> {
        let twin = self.few.iter().find(|it| it.0 == address).map(|it| it.2);
        self.few.push((address, pointee, id));
        if self.few.len() > FEW {
            let is_owned = |it: &Target| {
                it.is(flag::OWNED | flag::ROOT) && matches!(it.pointee().role, Role::Object { .. })
            };
            self.lookup =
                if self.list.iter().all(is_owned) { Lookup::Owners } else { Lookup::Index };
            for &(address, pointee, id) in &self.few {
                self.index.insert(address, pointee, id, 0);
                if self.lookup == Lookup::Owners {
                    self.owned.insert(address);
                }
            }
        }
        twin
    }

    /// Makes `found` the next of the addresses from `start` to `last` that targets have, each with
    /// its id, in order. Returns where to go on, unless that was all. [`Targets::index_all`] comes first.
    #[inline(always)]
    pub fn search(
        &self,
        start: usize,
        last: usize,
        found: &mut Vec<(usize, u32)>,
    ) -> Option<usize> {
        found.clear();
        let next = match self.is_large() {
            true => self.index.search(start, last, found),
            false => {
                let inside = self.few.iter().filter(|it| (start..=last).contains(&it.0));
                found.extend(inside.map(|it| (it.0, it.2)));
                None
            }
        };
        if found.len() > 1 {
            found.sort_unstable();
        }
        next
    }

    /// Asks for the memory that [`Targets::find`] will read.
    #[inline(always)]
    pub fn prefetch_slot(&self, address: *mut u8) {
        self.index.prefetch(address.addr());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use metart::Type;
    use metart::layout::Layout;
    use metart::model::Scalar;
    use std::collections::BTreeMap;

    #[test]
    fn targets_are_found_by_key_and_by_range_however_they_lie() {
        let pointees =
            [Scalar::Char, Scalar::Double].map(|it| Layout::of(Type::of_scalar(it)).as_object());
        let (mut targets, mut random) = (Targets::default(), 7usize);
        // The last two spend the slots that are free, so that pages grow step by step.
        for (span, stride, count) in [
            (9, 1, 9),
            (20, 1, 99),
            (5000, 1, 9999),
            (9999, 80, 30_000),
            (1 << 20, 48, 50_000),
            (1 << 26, 8, 9999),
        ] {
            let mut ids = BTreeMap::new();
            for _ in 0..count {
                random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                let (address, which) = (8 + (random >> 20) % span * stride, random >> 63);
                let pointer = std::ptr::without_provenance_mut(address);
                assert_eq!(
                    targets.find(pointer, pointees[which]),
                    ids.get(&(address, which)).copied()
                );
                ids.entry((address, which))
                    .or_insert_with(|| targets.add(pointer, pointees[which], 0));
            }
            for (&(address, which), &id) in &ids {
                assert_eq!(
                    targets[id].is(flag::SAME_ADDRESS),
                    ids.contains_key(&(address, 1 - which))
                );
            }
            let (first, last) = (span * stride / 3, span * stride * 2 / 3);
            let (mut found, mut batch, mut next) = (Vec::new(), Vec::new(), Some(first));
            while let Some(start) = next {
                next = targets.search(start, last, &mut batch);
                found.append(&mut batch);
            }
            let mut expected: Vec<_> =
                ids.range((first, 0)..=(last, 1)).map(|(key, &id)| (key.0, id)).collect();
            expected.sort_unstable();
            assert_eq!(found, expected);
            targets.clear();
        }
    }
}
