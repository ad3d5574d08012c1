//! Finds an id by its address, in a table that is paged as memory is.
//!
//! Neighbours in memory are neighbours here, no search probes, and growth moves one page's ids at
//! most. Each page has as many slots as it takes to keep its own targets apart.

use super::regions::{REGION_LEN, Regions};
use crate::memory::prefetch;
use crate::spare::{make_room, recycle};

const PAGE_SHIFT: u32 = 12;
const PAGE_LEN: usize = 1 << PAGE_SHIFT;
const REGION_PAGES: usize = REGION_LEN / PAGE_LEN;
/// A slot stands for at least `1 << FINEST` bytes.
const FINEST: u32 = 4;

/// Up to this many slots, and two more for each target, a page gets those that it would need if it
/// were full. That spares a dense heap the steps between, and costs a sparse one little.
const FREE_SLOTS: usize = 1 << 18;

/// A slot has come from memory by the time that so many more have been asked for.
pub const ASKED_LEN: usize = 16;

/// The first slot holds this, and stands for every page that has none.
const NO_PAGE: u32 = u32::MAX;

/// The position of its first slot, above the shift that takes an offset to its slot.
#[derive(Clone, Copy)]
struct Page(usize);

impl Page {
    const NONE: Page = Page::new(0, PAGE_SHIFT);

    const fn new(first: usize, shift: u32) -> Page {
        Page(first << 6 | shift as usize)
    }

    #[inline(always)]
    fn shift(self) -> u32 {
        self.0 as u32 & 63
    }

    #[inline(always)]
    fn slot(self, address: usize) -> usize {
        (self.0 >> 6) + ((address % PAGE_LEN) >> self.shift())
    }

    fn slots(self) -> std::ops::Range<usize> {
        self.slot(0)..self.slot(PAGE_LEN - 1) + 1
    }
}

pub struct Index {
    regions: Regions,
    pages: Vec<Page>,
    /// Each is 0 or an id.
    slots: Vec<u32>,
    /// By shift: pages that were outgrown, and are all zero.
    outgrown: [Vec<Page>; PAGE_SHIFT as usize + 1],
    /// The slots that were last asked for, in a ring.
    asked: [usize; ASKED_LEN],
    turn: usize,
}

impl Default for Index {
    fn default() -> Index {
        let (regions, pages, outgrown, asked) = Default::default();
        Index { regions, pages, slots: vec![NO_PAGE], outgrown, asked, turn: 0 }
    }
}

impl Index {
    pub fn clear(&mut self) {
        if self.slots.len() > 1 {
            self.regions.clear();
            recycle(&mut self.pages);
            recycle(&mut self.slots);
            self.slots.push(NO_PAGE);
            self.outgrown.iter_mut().for_each(Vec::clear);
        }
    }

    #[inline(always)]
    fn position(&self, address: usize) -> usize {
        self.regions.get(address).map_or(0, |region| {
            self.pages[region as usize * REGION_PAGES + address / PAGE_LEN % REGION_PAGES]
                .slot(address)
        })
    }

    /// It may be written if it is 0. Anything else may be another address's id, or no id at all.
    #[inline(always)]
    pub fn slot(&mut self, address: usize) -> &mut u32 {
        let at = self.position(address);
        &mut self.slots[at]
    }

    /// Asks for an address's slot. Returns what is in one that was asked for a while ago.
    #[inline(always)]
    pub fn prefetch(&mut self, address: usize) -> u32 {
        let at = self.position(address);
        prefetch(self.slots.as_ptr().wrapping_add(at).cast());
        self.turn = (self.turn + 1) % ASKED_LEN;
        let earlier = std::mem::replace(&mut self.asked[self.turn], at);
        self.slots.get(earlier).copied().unwrap_or(0)
    }

    /// Gives an object of `size` bytes an empty slot, unless it lies too close to the holder of the
    /// one that it has. `addresses` tells those of the `count` ids so far.
    pub fn vacate(
        &mut self,
        address: usize,
        size: usize,
        count: usize,
        addresses: impl Fn(u32) -> usize,
    ) -> bool {
        let needed = match *self.slot(address) {
            NO_PAGE => PAGE_SHIFT,
            holder => (addresses(holder) ^ address).checked_ilog2().unwrap_or(0),
        };
        if needed < FINEST {
            return false;
        }
        let region = self.regions.get_or_add(address, || {
            self.pages.extend([Page::NONE; REGION_PAGES]);
            (self.pages.len() / REGION_PAGES - 1) as u32
        });
        let at = region as usize * REGION_PAGES + address / PAGE_LEN % REGION_PAGES;
        let old = self.pages[at];
        // An allocator keeps a word beside each object.
        let when_full = (size + size_of::<usize>()).ilog2().clamp(FINEST + 1, PAGE_SHIFT);
        let wanted = match old.slot(0) {
            _ if self.slots.len() < FREE_SLOTS + 2 * count => when_full,
            0 => PAGE_SHIFT,
            _ => when_full.max(old.shift() - 2),
        };
        let new = self.new_page(needed.min(wanted));
        if old.slot(0) != 0 {
            for slot in old.slots() {
                let id = std::mem::take(&mut self.slots[slot]);
                if id != 0 {
                    self.slots[new.slot(addresses(id))] = id;
                }
            }
            self.outgrown[old.shift() as usize].push(old);
        }
        self.pages[at] = new;
        true
    }

    fn new_page(&mut self, shift: u32) -> Page {
        self.outgrown[shift as usize].pop().unwrap_or_else(|| {
            let page = Page::new(self.slots.len(), shift);
            make_room(&mut self.slots, page.slots().len());
            self.slots.resize(page.slots().end, 0);
            page
        })
    }
}
