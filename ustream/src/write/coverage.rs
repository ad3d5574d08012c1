//! A set of address ranges, as one bit for every eight bytes.
//!
//! Invariant: ranges are rounded outward, so an overlap is never missed and a reported one may be
//! only a near one.

use super::regions::{REGION_LEN, Regions};

const GRAIN_SHIFT: u32 = 3;
/// In grains.
const PAGE_LEN: usize = REGION_LEN >> GRAIN_SHIFT;
const PAGE_WORDS: usize = PAGE_LEN / 64;
/// Stands for a page that is wholly covered, so that bulk data takes no memory here.
const FULL: u32 = u32::MAX;

#[derive(Default)]
pub struct Coverage {
    directory: Regions,
    pages: Vec<[u64; PAGE_WORDS]>,
}

/// The bits for `first..=last`, which lie in one word.
#[inline(always)]
fn mask(first: usize, last: usize) -> u64 {
    u64::MAX << (first % 64) & u64::MAX >> (63 - last % 64)
}

/// The parts of `first..=last` that each lie in one block of `len`.
fn split(first: usize, last: usize, len: usize) -> impl Iterator<Item = (usize, usize)> {
    (first / len..=last / len).map(move |at| (first.max(at * len), last.min(at * len + len - 1)))
}

#[inline(always)]
fn grains(start: usize, len: usize) -> (usize, usize) {
    (start >> GRAIN_SHIFT, start.saturating_add(len.max(1) - 1) >> GRAIN_SHIFT)
}

impl Coverage {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.directory.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.directory.clear();
        crate::spare::recycle(&mut self.pages);
    }

    /// Whether any of the range is covered. An empty range counts as one byte.
    #[inline]
    pub fn touches(&self, start: usize, len: usize) -> bool {
        let (first, last) = grains(start, len);
        let in_page = |(first, last)| match self.directory.get(first << GRAIN_SHIFT) {
            None => false,
            Some(FULL) => true,
            Some(page) => split(first, last, 64).any(|(first, last)| {
                self.pages[page as usize][first / 64 % PAGE_WORDS] & mask(first, last) != 0
            }),
        };
        split(first, last, PAGE_LEN).any(in_page)
    }

    #[inline(always)]
    pub fn prefetch(&self, address: usize) {
        let grain = address >> GRAIN_SHIFT;
        let page = self.directory.get(address).and_then(|it| self.pages.get(it as usize));
        if let Some(page) = page {
            crate::memory::prefetch(std::ptr::from_ref(&page[grain / 64 % PAGE_WORDS]).cast());
        }
    }

    #[inline(always)]
    pub fn has(&self, address: usize) -> bool {
        let grain = address >> GRAIN_SHIFT;
        self.directory.get(address).is_some_and(|page| {
            let page = self.pages.get(page as usize);
            page.is_none_or(|page| page[grain / 64 % PAGE_WORDS] >> (grain % 64) & 1 == 1)
        })
    }

    /// Covers the range, and returns whether any of it was covered before.
    #[inline(always)]
    pub fn add(&mut self, start: usize, len: usize) -> bool {
        let (first, last) = grains(start, len);
        if first / 64 == last / 64
            && let Some(page) = self.directory.get(start)
            && let Some(page) = self.pages.get_mut(page as usize)
        {
            let word = &mut page[first / 64 % PAGE_WORDS];
            return std::mem::replace(word, *word | mask(first, last)) & mask(first, last) != 0;
        }
        self.add_grains(first, last)
    }

    #[inline(never)]
    fn add_grains(&mut self, first: usize, last: usize) -> bool {
        let mut overlaps = false;
        for (first, last) in split(first, last, PAGE_LEN) {
            let address = first << GRAIN_SHIFT;
            if last - first + 1 == PAGE_LEN {
                overlaps |= self.directory.set(address, FULL);
                continue;
            }
            let page = self.directory.get_or_add(address, || {
                crate::spare::make_room(&mut self.pages, 1);
                self.pages.push([0; PAGE_WORDS]);
                self.pages.len() as u32 - 1
            });
            let Some(page) = self.pages.get_mut(page as usize) else {
                overlaps = true;
                continue;
            };
            for (first, last) in split(first, last, 64) {
                let word = &mut page[first / 64 % PAGE_WORDS];
                overlaps |= *word & mask(first, last) != 0;
                *word |= mask(first, last);
            }
        }
        overlaps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_overlap_exactly_when_they_share_a_grain() {
        let edges = [0, 8, 504, 512, 520, 65528, 65536, 131072, 262152];
        let ranges = || {
            edges.iter().flat_map(|&a| edges.iter().filter(move |&&b| b > a).map(move |&b| (a, b)))
        };
        for (start, end) in ranges() {
            for (other, other_end) in ranges() {
                let mut coverage = Coverage::default();
                assert!(!coverage.add(start, end - start));
                let expected = start < other_end && other < end;
                assert_eq!(coverage.has(other), (start..end).contains(&other));
                assert_eq!(coverage.touches(other, other_end - other), expected);
                assert_eq!(coverage.add(other, other_end - other), expected);
            }
        }
    }
}
