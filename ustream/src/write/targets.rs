//! Gives an id to each target: each thing that a pointer of the graph points to.
//!
//! Invariant: ids follow the order in which pointers are written and never depend on addresses, so
//! the same graph gives the same bytes wherever it lies.

use super::index::{Index, Insertion, PAGE_LEN};
use crate::memory::{TaggedPointee, WORD};
use crate::pool::{recycle, reserve};
use foldhash::HashMap;
use metart::layout::{Pointee, Proof, Role};

/// What is known of a target.
pub mod flag {
    // What a pointer says of its target is its *claim*, which is made of the next seven.
    // Many pointers repeat the first two, so the index keeps them beside the id.

    /// The C++ header shows that it is one object.
    pub const BY_HEADER: u16 = 1;
    /// A `shared_ptr` owns it.
    pub const SHARED: u16 = 1 << 1;
    /// A rule in class.cfg says that it is one object.
    pub const BY_RULE: u16 = 1 << 2;
    /// It was found to be one complete object through another pointer, or in an earlier round.
    pub const KNOWN_SINGLE: u16 = 1 << 3;
    /// A `unique_ptr` owns it.
    pub const UNIQUE: u16 = 1 << 4;
    pub const ROOT: u16 = 1 << 5;
    /// A codec's stand-in points to it.
    pub const IN_STAND_IN: u16 = 1 << 6;

    /// It is a container that is nested too deeply to be written inside its object.
    pub const OUT_OF_LINE: u16 = 1 << 7;
    /// It is an entry: its value is in the body.
    pub const WRITTEN: u16 = 1 << 8;
    /// It is no entry, and its location is in the table.
    pub const LOCATED: u16 = 1 << 9;
    /// Discovery has looked at it, and it is neither written nor located.
    pub const WAITING: u16 = 1 << 10;
    /// Another target has the same address.
    pub const SAME_ADDRESS: u16 = 1 << 11;
    /// It lies in the graph's memory, but no value of its type does.
    pub const WRONG_TYPE: u16 = 1 << 12;
    /// Its strings and containers were checked before they were read.
    pub const CHECKED: u16 = 1 << 13;
    /// It was kept out of the index. See [`super::Targets::owned_addresses`].
    pub const UNINDEXED: u16 = 1 << 14;

    pub const OWNED: u16 = UNIQUE | SHARED;
}

/// Only two words, since a graph has one for each object. Once it is an entry, the address and the
/// pointee are those of the complete object.
#[derive(Clone, Copy)]
pub struct Target {
    pub address: *mut u8,
    pointee: TaggedPointee,
}

impl Target {
    #[inline(always)]
    pub fn new(address: *mut u8, pointee: &'static Pointee, flags: u16) -> Target {
        Target { address, pointee: TaggedPointee::new(pointee, flags) }
    }

    #[inline(always)]
    pub fn pointee(self) -> &'static Pointee {
        self.pointee.get()
    }

    #[inline(always)]
    pub fn flags(self) -> u16 {
        self.pointee.tag()
    }

    /// Whether it has any of these flags.
    #[inline(always)]
    pub fn is(self, flags: u16) -> bool {
        self.flags() & flags != 0
    }

    #[inline(always)]
    pub fn set(&mut self, flags: u16) {
        self.pointee.set_tag(self.flags() | flags);
    }

    pub fn unset(&mut self, flags: u16) {
        self.pointee.set_tag(self.flags() & !flags);
    }

    /// Identifies it in every round of discovery, unlike its id.
    pub fn key(self) -> (usize, u32) {
        (self.address.addr(), self.pointee().index)
    }

    /// Whether its pointer is to one object, and not to a buffer or into something.
    #[inline(always)]
    pub fn is_object(self) -> bool {
        matches!(self.pointee().role, Role::Object { .. })
    }

    /// Whether it is an entry whose memory is no part of another entry's.
    pub fn is_separate_entry(self) -> bool {
        self.flags() & (flag::WRITTEN | flag::OUT_OF_LINE) == flag::WRITTEN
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
}

/// A set of addresses, as one bit for each word of a page.
#[derive(Default)]
struct AddressSet(HashMap<usize, [u64; PAGE_LEN / WORD / 64]>);

impl AddressSet {
    /// Returns false if it had that address, or another in the same word.
    #[inline(always)]
    fn insert(&mut self, address: usize) -> bool {
        let nth = address % PAGE_LEN / WORD;
        let bits = &mut self.0.entry(address / PAGE_LEN).or_default()[nth / 64];
        std::mem::replace(bits, *bits | 1 << (nth % 64)) >> (nth % 64) & 1 == 0
    }
}

#[derive(Default)]
pub struct Targets {
    /// By id, less one.
    list: Vec<Target>,
    index: Index,
    /// While every pointer of a large graph owns its target, nothing looks up the target of a
    /// `unique_ptr`. Those then stay out of the index, and this cheaper set detects a second owner.
    owned_addresses: Option<AddressSet>,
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

    #[inline]
    pub fn clear(&mut self) {
        recycle(&mut self.list);
        self.index.clear();
        self.owned_addresses = None;
    }

    /// A new id that no lookup finds.
    #[inline(always)]
    pub fn push(&mut self, target: Target) -> u32 {
        reserve(&mut self.list, 1);
        self.list.push(target);
        self.count()
    }

    /// A new id, even if another has the same address and pointee.
    pub fn add(&mut self, address: *mut u8, pointee: &'static Pointee, flags: u16) -> u32 {
        let id = self.push(Target::new(address, pointee, flags));
        self.add_key(id, address, pointee);
        id
    }

    /// Lets lookups find an id by this address and pointee too.
    pub fn add_key(&mut self, id: u32, address: *mut u8, pointee: &'static Pointee) {
        let was_paged = self.index.is_paged();
        if let Insertion::Added(other) =
            self.index.insert((address.addr(), pointee), (id, 0), false)
        {
            self.note_added(id, other, was_paged);
        }
    }

    /// The id for a pointer with this claim, and flags that the target is known to have.
    #[inline(always)]
    pub fn find_or_add(
        &mut self,
        address: *mut u8,
        pointee: &'static Pointee,
        claim: u16,
    ) -> (u32, u16) {
        let target = Target::new(address, pointee, claim);
        if self.owned_addresses.is_some()
            && let Some(found) = self.find_or_add_owned(target)
        {
            return found;
        }
        let (id, was_paged) = (self.count() + 1, self.index.is_paged());
        match self.index.insert((address.addr(), pointee), (id, claim), true) {
            Insertion::Found(id, flags) => (id, flags),
            Insertion::Added(other) => {
                self.push(target);
                self.note_added(id, other, was_paged);
                (id, claim)
            }
        }
    }

    #[inline(always)]
    fn note_added(&mut self, id: u32, same_address: Option<u32>, was_paged: bool) {
        if let Some(other) = same_address {
            self[id].set(flag::SAME_ADDRESS);
            self[other].set(flag::SAME_ADDRESS);
        }
        if !was_paged && self.index.is_paged() {
            self.begin_skipping_index();
        }
    }

    #[cold]
    fn begin_skipping_index(&mut self) {
        if self.list.iter().all(|it| it.is(flag::OWNED | flag::ROOT) && it.is_object()) {
            let owned = self.owned_addresses.insert(AddressSet::default());
            self.index.listed.iter().for_each(|key| _ = owned.insert(key.0));
        }
    }

    /// [`Targets::find_or_add`] while all pointers are owners. `None` if the target must be indexed.
    /// A pointer that is neither a first owner nor one more `shared_ptr` completes the index.
    #[inline(never)]
    fn find_or_add_owned(&mut self, mut target: Target) -> Option<(u32, u16)> {
        let claim = target.flags();
        if claim == flag::SHARED
            && let Some(id) = self.find(target.address, target.pointee())
        {
            return Some((id, 0));
        }
        if !(target.is(flag::OWNED) && target.is_object() && self.is_new_owned(target.address)) {
            self.complete_index();
            return None;
        }
        target.set(flag::UNINDEXED);
        (claim == flag::UNIQUE).then(|| (self.push(target), claim))
    }

    /// Records that an owned object begins at `start`. Returns true if that shows, without a search,
    /// that no other target does.
    #[inline]
    pub fn is_new_owned(&mut self, start: *mut u8) -> bool {
        self.owned_addresses.as_mut().is_some_and(|owned| owned.insert(start.addr()))
    }

    #[cold]
    fn complete_index(&mut self) {
        self.owned_addresses = None;
        for id in 1..=self.count() {
            if self[id].is(flag::UNINDEXED) {
                self.add_key(id, self[id].address, self[id].pointee());
            }
        }
    }

    /// The first id with this address and pointee. It may miss one that only a `unique_ptr` has named.
    #[inline]
    pub fn find(&self, address: *mut u8, pointee: &Pointee) -> Option<u32> {
        self.index.find(address.addr(), pointee)
    }

    /// Fills `found` with the targets' addresses from `first` to `last` and their ids, sorted.
    #[inline(always)]
    pub fn search(&mut self, first: usize, last: usize, found: &mut Vec<(usize, u32)>) {
        if self.owned_addresses.is_some() {
            self.complete_index();
        }
        found.clear();
        self.index.search(first, last, found);
        found.sort_unstable();
    }

    /// The index, if the graph is large and every new pointer will be looked up in it.
    #[inline(always)]
    pub fn index_to_prefetch(&self) -> Option<&Index> {
        Some(&self.index).filter(|it| it.is_paged() && self.owned_addresses.is_none())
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
        // The last two use up the free buckets, so that pages grow step by step.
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
            let mut found = Vec::new();
            targets.search(first, last, &mut found);
            let mut expected: Vec<_> =
                ids.range((first, 0)..=(last, 1)).map(|(key, &id)| (key.0, id)).collect();
            expected.sort_unstable();
            assert_eq!(found, expected);
            targets.clear();
        }
    }
}
