//! Finds a target's id by its address and pointee, in a table that is paged as memory is.
//!
//! Each page of memory has a small open-addressed table, in the order of addresses. So neighbours in
//! memory are neighbours here, growth moves one page's ids at most, and a range can be searched.

use super::regions::{REGION_LEN, Regions};
use crate::memory::prefetch;
use crate::spare::{make_room, recycle};

const PAGE_BITS: u32 = 12;
const PAGE_LEN: usize = 1 << PAGE_BITS;
const REGION_PAGES: usize = REGION_LEN / PAGE_LEN;
const LEAST_BITS: u32 = 2;

/// Up to this many slots, and one more for each target, a page gets those that it would need if it
/// were full. That spares a dense heap the steps between, and costs a sparse one little.
const FREE_SLOTS: usize = 1 << 18;

/// An id, below the offset of its address in the page and the index of its pointee. 0 if vacant.
#[derive(Clone, Copy, Default, PartialEq)]
struct Slot(u64);

impl Slot {
    const VACANT: Slot = Slot(0);

    #[inline(always)]
    fn key(address: usize, pointee: u32) -> u32 {
        pointee << PAGE_BITS | (address % PAGE_LEN) as u32
    }

    #[inline(always)]
    fn new(key: u32, id: u32) -> Slot {
        Slot(u64::from(key) << 32 | u64::from(id))
    }

    #[inline(always)]
    fn has(self, key: u32) -> bool {
        (self.0 >> 32) as u32 == key
    }

    #[inline(always)]
    fn id(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    fn offset(self) -> usize {
        (self.0 >> 32) as usize % PAGE_LEN
    }
}

/// A page's slots. The default is the first slot, which is always vacant.
#[derive(Clone, Copy, Default)]
struct Table {
    first: usize,
    /// It has `1 << bits` slots.
    bits: u32,
    /// How many more ids it can take.
    room: u32,
}

impl Table {
    #[inline(always)]
    fn home(self, address: usize) -> usize {
        ((address % PAGE_LEN) << self.bits) >> PAGE_BITS
    }

    /// The position of its `nth` slot, going round.
    #[inline(always)]
    fn position(self, nth: usize) -> usize {
        self.first + (nth & ((1 << self.bits) - 1))
    }
}

pub struct Index {
    regions: Regions,
    tables: Vec<Table>,
    slots: Vec<Slot>,
    /// By their bits: the first slots of tables that were outgrown, and are vacant.
    outgrown: Vec<Vec<usize>>,
    len: usize,
}

impl Default for Index {
    fn default() -> Index {
        let (regions, tables, outgrown, len) = Default::default();
        Index { regions, tables, slots: vec![Slot::VACANT], outgrown, len }
    }
}

impl Index {
    pub fn clear(&mut self) {
        if self.len > 0 {
            self.regions.clear();
            recycle(&mut self.tables);
            recycle(&mut self.slots);
            self.slots.push(Slot::VACANT);
            self.outgrown.iter_mut().for_each(Vec::clear);
            self.len = 0;
        }
    }

    #[inline(always)]
    fn page(&self, address: usize) -> Option<usize> {
        let region = self.regions.get(address)? as usize;
        Some(region * REGION_PAGES + address / PAGE_LEN % REGION_PAGES)
    }

    #[inline(always)]
    fn table(&self, address: usize) -> Table {
        self.page(address).map_or(Table::default(), |page| self.tables[page])
    }

    #[inline(always)]
    pub fn get(&self, address: usize, pointee: u32) -> Option<u32> {
        let (table, key) = (self.table(address), Slot::key(address, pointee));
        let mut nth = table.home(address);
        loop {
            match self.slots[table.position(nth)] {
                Slot::VACANT => return None,
                slot if slot.has(key) => return Some(slot.id()),
                _ => nth += 1,
            }
        }
    }

    /// Adds an id, whatever others have its key. Returns one with the same address, if there is one.
    /// `size` is that of the target, which tells how many of them a page may come to hold.
    #[inline(always)]
    pub fn insert(&mut self, address: usize, pointee: u32, id: u32, size: usize) -> Option<u32> {
        let page = self.page(address).filter(|&page| self.tables[page].room > 0);
        let page = page.unwrap_or_else(|| self.grow(address, size));
        self.tables[page].room -= 1;
        self.len += 1;
        self.put(self.tables[page], Slot::new(Slot::key(address, pointee), id))
    }

    #[inline(always)]
    fn put(&mut self, table: Table, new: Slot) -> Option<u32> {
        let (mut nth, mut twin) = (table.home(new.offset()), None);
        loop {
            let slot = &mut self.slots[table.position(nth)];
            if *slot == Slot::VACANT {
                *slot = new;
                return twin;
            }
            twin = twin.or((slot.offset() == new.offset()).then_some(slot.id()));
            nth += 1;
        }
    }

    /// Gives an address's page a larger table, and returns the page.
    #[inline(never)]
    fn grow(&mut self, address: usize, size: usize) -> usize {
        self.regions.get_or_add(address, || {
            self.tables.extend([Table::default(); REGION_PAGES]);
            (self.tables.len() / REGION_PAGES - 1) as u32
        });
        let page = self.page(address).expect("its region has just been added");
        let old = self.tables[page];
        // An allocator keeps a word beside each object.
        let when_full = PAGE_BITS - (size + size_of::<usize>()).ilog2().clamp(5, PAGE_BITS);
        let wanted = if self.slots.len() < FREE_SLOTS + self.len { when_full } else { 0 };
        let bits = wanted.max(old.bits + 1).max(LEAST_BITS);
        self.outgrown.resize_with(self.outgrown.len().max(bits as usize + 1), Vec::new);
        let first = self.outgrown[bits as usize].pop().unwrap_or_else(|| {
            make_room(&mut self.slots, 1 << bits);
            self.slots.resize(self.slots.len() + (1 << bits), Slot::VACANT);
            self.slots.len() - (1 << bits)
        });
        let mut new = Table { first, bits, room: (1 << bits) - (1u32 << bits).div_ceil(8) };
        if old.bits > 0 {
            for at in old.first..old.first + (1 << old.bits) {
                let slot = std::mem::take(&mut self.slots[at]);
                if slot != Slot::VACANT {
                    new.room -= 1;
                    self.put(new, slot);
                }
            }
            self.outgrown[old.bits as usize].push(old.first);
        }
        self.tables[page] = new;
        page
    }

    /// Adds the addresses and ids from `start` to `last` that lie in the page of `start`. Returns
    /// where to go on, unless that was all.
    #[inline(always)]
    pub fn search(
        &self,
        start: usize,
        last: usize,
        found: &mut Vec<(usize, u32)>,
    ) -> Option<usize> {
        let Some(page) = self.page(start) else {
            return (start | (REGION_LEN - 1)).checked_add(1).filter(|&next| next <= last);
        };
        let (table, base) = (self.tables[page], start - start % PAGE_LEN);
        let end = last.min(base + (PAGE_LEN - 1));
        for nth in (table.home(start)..).take(1 << table.bits) {
            match self.slots[table.position(nth)] {
                Slot::VACANT if nth >= table.home(end) => break,
                Slot::VACANT => {}
                slot if (start..=end).contains(&(base + slot.offset())) => {
                    found.push((base + slot.offset(), slot.id()));
                }
                _ => {}
            }
        }
        (end < last).then_some(end + 1)
    }

    #[inline(always)]
    pub fn prefetch(&self, address: usize) {
        let table = self.table(address);
        prefetch(self.slots.as_ptr().wrapping_add(table.first + table.home(address)).cast());
    }
}
