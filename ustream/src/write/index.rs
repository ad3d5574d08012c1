//! Finds a target's id by its address and pointee, in a table that is paged as memory is.
//!
//! Each page of memory has a small open-addressed table, in the order of addresses. So neighbours in
//! memory are neighbours here, growth moves one page's ids at most, and a range can be searched.

use super::regions::{REGION_LEN, Regions};
use crate::memory::{WORD, prefetch};
use crate::pool::{make_room, recycle};
use metart::layout::{Pointee, Role};

const PAGE_BITS: u32 = 12;
const PAGE_LEN: usize = 1 << PAGE_BITS;
const REGION_PAGES: usize = REGION_LEN / PAGE_LEN;
const LEAST_BITS: u32 = 2;

/// Up to this many slots, and one more for each target, a page gets those that it would need if it
/// were full. That spares a dense heap the steps between, and costs a sparse one little.
const FREE_SLOTS: usize = 1 << 18;

/// An id and two marks, below the offset of its address in the page and the index of its pointee. 0 if vacant.
#[derive(Clone, Copy, Default, PartialEq)]
struct Bucket(u64);

impl Bucket {
    const VACANT: Bucket = Bucket(0);

    #[inline(always)]
    fn key(address: usize, pointee: u32) -> u32 {
        pointee << PAGE_BITS | (address % PAGE_LEN) as u32
    }

    #[inline(always)]
    fn new(key: u32, id: u32, marks: u8) -> Bucket {
        Bucket(u64::from(key) << 32 | u64::from(id << 2 | u32::from(marks)))
    }

    #[inline(always)]
    fn has(self, key: u32) -> bool {
        (self.0 >> 32) as u32 == key
    }

    #[inline(always)]
    fn id(self) -> u32 {
        self.0 as u32 >> 2
    }

    #[inline(always)]
    fn marks(self) -> u8 {
        self.0 as u8 & 3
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

/// What such a target takes in a heap: an allocator keeps a word beside it, and a derived class adds a few.
#[inline(always)]
pub fn usual_size(pointee: &Pointee) -> usize {
    let is_polymorphic = matches!(pointee.role, Role::Object { is_polymorphic: true });
    pointee.layout.size + if is_polymorphic { 4 * WORD } else { WORD }
}

/// Where a key would go.
#[derive(Clone, Copy)]
pub struct Vacancy {
    /// `None` if the table must grow first, or has another key with the same address.
    page: Option<usize>,
    position: usize,
}

pub struct Index {
    regions: Regions,
    tables: Vec<Table>,
    slots: Vec<Bucket>,
    /// By their bits: the first slots of tables that were outgrown, and are vacant.
    outgrown: Vec<Vec<usize>>,
    len: usize,
}

impl Default for Index {
    fn default() -> Index {
        let (regions, tables, outgrown, len) = Default::default();
        Index { regions, tables, slots: vec![Bucket::VACANT], outgrown, len }
    }
}

impl Index {
    pub fn clear(&mut self) {
        if self.len > 0 {
            self.regions.clear();
            recycle(&mut self.tables);
            recycle(&mut self.slots);
            self.slots.push(Bucket::VACANT);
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

    /// The first id that has this key, with its marks.
    #[inline(always)]
    pub fn probe(&self, address: usize, pointee: u32) -> Result<(u32, u8), Vacancy> {
        let (page, key) = (self.page(address), Bucket::key(address, pointee));
        let table = page.map_or(Table::default(), |page| self.tables[page]);
        let (mut nth, mut has_twin) = (table.home(address), false);
        loop {
            let position = table.position(nth);
            match self.slots[position] {
                slot if slot.has(key) && slot != Bucket::VACANT => {
                    return Ok((slot.id(), slot.marks()));
                }
                Bucket::VACANT => {
                    let page = page.filter(|_| table.room > 0 && !has_twin);
                    return Err(Vacancy { page, position });
                }
                slot => {
                    (nth, has_twin) = (nth + 1, has_twin | (slot.offset() == address % PAGE_LEN))
                }
            }
        }
    }

    /// [`Index::insert`], right after a probe for the same key.
    #[inline(always)]
    pub fn fill(
        &mut self,
        vacancy: Vacancy,
        address: usize,
        pointee: &Pointee,
        id: u32,
        marks: u8,
    ) -> Option<u32> {
        let Some(page) = vacancy.page else { return self.insert(address, pointee, id, marks) };
        self.tables[page].room -= 1;
        self.len += 1;
        self.slots[vacancy.position] = Bucket::new(Bucket::key(address, pointee.index), id, marks);
        None
    }

    /// Adds an id, whatever others have its key. Returns one with the same address, if there is one.
    #[inline(never)]
    pub fn insert(&mut self, address: usize, pointee: &Pointee, id: u32, marks: u8) -> Option<u32> {
        let page = self.page(address).filter(|&page| self.tables[page].room > 0);
        let page = page.unwrap_or_else(|| self.grow(address, pointee));
        self.tables[page].room -= 1;
        self.len += 1;
        self.put(self.tables[page], Bucket::new(Bucket::key(address, pointee.index), id, marks))
    }

    #[inline(always)]
    fn put(&mut self, table: Table, new: Bucket) -> Option<u32> {
        let (mut nth, mut twin) = (table.home(new.offset()), None);
        loop {
            let slot = &mut self.slots[table.position(nth)];
            if *slot == Bucket::VACANT {
                *slot = new;
                return twin;
            }
            twin = twin.or((slot.offset() == new.offset()).then_some(slot.id()));
            nth += 1;
        }
    }

    /// Gives an address's page a larger table, and returns the page.
    #[inline(never)]
    fn grow(&mut self, address: usize, pointee: &Pointee) -> usize {
        self.regions.get_or_add(address, || {
            self.tables.extend([Table::default(); REGION_PAGES]);
            (self.tables.len() / REGION_PAGES - 1) as u32
        });
        let page = self.page(address).expect("its region has just been added");
        if self.slots.len() > FREE_SLOTS && self.vacated() > self.slots.len() / 8 {
            self.compact();
        }
        let old = self.tables[page];
        let size = usual_size(pointee);
        let most = PAGE_LEN / size.next_multiple_of(2 * WORD).clamp(4 * WORD, PAGE_LEN);
        let when_full = (most + most.div_ceil(7)).next_power_of_two().ilog2();
        let wanted = if self.slots.len() < FREE_SLOTS + self.len { when_full } else { 0 };
        let bits = wanted.max(old.bits + 1).max(LEAST_BITS);
        self.outgrown.resize_with(self.outgrown.len().max(bits as usize + 1), Vec::new);
        let first = self.outgrown[bits as usize].pop().unwrap_or_else(|| {
            make_room(&mut self.slots, 1 << bits);
            self.slots.resize(self.slots.len() + (1 << bits), Bucket::VACANT);
            self.slots.len() - (1 << bits)
        });
        let mut new = Table { first, bits, room: (1 << bits) - (1u32 << bits).div_ceil(8) };
        if old.bits > 0 {
            for at in old.first..old.first + (1 << old.bits) {
                let slot = std::mem::take(&mut self.slots[at]);
                if slot != Bucket::VACANT {
                    new.room -= 1;
                    self.put(new, slot);
                }
            }
            self.outgrown[old.bits as usize].push(old.first);
        }
        self.tables[page] = new;
        page
    }

    /// How many slots lie in tables that were outgrown.
    fn vacated(&self) -> usize {
        self.outgrown.iter().enumerate().map(|(bits, firsts)| firsts.len() << bits).sum()
    }

    /// Closes the gaps, which nothing fills when all pages grow at once.
    #[cold]
    fn compact(&mut self) {
        let mut tables: Vec<_> = self.tables.iter_mut().filter(|it| it.bits > 0).collect();
        tables.sort_unstable_by_key(|it| it.first);
        let mut end = 1;
        for table in tables {
            self.slots.copy_within(table.first..table.first + (1 << table.bits), end);
            (table.first, end) = (end, end + (1 << table.bits));
        }
        self.slots.truncate(end);
        self.outgrown.iter_mut().for_each(Vec::clear);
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
                Bucket::VACANT if nth >= table.home(end) => break,
                Bucket::VACANT => {}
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
