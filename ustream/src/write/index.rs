//! Finds a target's id by its address and pointee, and all the ids in a range of addresses.
//!
//! Each page of memory has a small open-addressed table that is ordered by address. So neighbours
//! in memory share cache lines here too, and a range can be searched.

use crate::memory::{WORD, prefetch};
use foldhash::HashMap;
use metart::layout::{Pointee, Role};

pub const PAGE_LEN: usize = 1 << PAGE_BITS;
const PAGE_BITS: u32 = 12;

/// Up to this many keys are kept in a plain list, which costs a small graph less.
const MAX_LISTED: usize = 16;

/// Up to this many buckets in all, and one more for each id, a new page is sized as if it were full
/// of targets. That spares a dense heap the regrowth, and bounds the waste on a sparse one.
const FREE_BUCKETS: usize = 1 << 18;

/// From the top: the pointee's index (20 bits), the offset in the page (12), the id (30) and two flags.
#[derive(Clone, Copy, PartialEq)]
struct Bucket(u64);

impl Bucket {
    const EMPTY: Bucket = Bucket(0);

    #[inline(always)]
    fn new(address: usize, pointee: &Pointee, id: u32, flags: u16) -> Bucket {
        let key = pointee.index << PAGE_BITS | (address % PAGE_LEN) as u32;
        Bucket(u64::from(key) << 32 | u64::from(id << 2 | u32::from(flags & 3)))
    }

    fn key(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn offset(self) -> usize {
        self.key() as usize % PAGE_LEN
    }

    fn id(self) -> u32 {
        self.0 as u32 >> 2
    }
}

/// The result of [`Index::insert`].
pub enum Insertion {
    /// The key has this id already, which has at least these flags.
    Found(u32, u16),
    /// With another id that has the same address, if there is one.
    Added(Option<u32>),
}

#[derive(Default)]
struct Page {
    /// Their number is a power of two, and one at least is empty.
    buckets: Box<[Bucket]>,
    /// How many more ids it can take.
    free: usize,
}

impl Page {
    /// Where probing for an offset starts. It grows with the offset.
    #[inline(always)]
    fn first_probe(&self, offset: usize) -> usize {
        (offset * self.buckets.len()) >> PAGE_BITS
    }

    #[inline(always)]
    fn insert(&mut self, new: Bucket, is_unique: bool) -> Insertion {
        let (mut at, mut same_address) = (self.first_probe(new.offset()), None);
        loop {
            match self.buckets[at] {
                Bucket::EMPTY => break,
                it if is_unique && it.key() == new.key() => {
                    return Insertion::Found(it.id(), it.0 as u16 & 3);
                }
                it if it.offset() == new.offset() => same_address = same_address.or(Some(it.id())),
                _ => {}
            }
            at = (at + 1) & (self.buckets.len() - 1);
        }
        (self.buckets[at], self.free) = (new, self.free - 1);
        Insertion::Added(same_address)
    }

    /// The buckets in use whose offsets lie from `first` to `last`, and perhaps some near them.
    #[inline(always)]
    fn near(&self, first: usize, last: usize) -> impl Iterator<Item = Bucket> {
        let (len, end) = (self.buckets.len(), self.first_probe(last));
        let probes = (self.first_probe(first)..).take(len);
        probes
            .map(move |at| (at, self.buckets[at & (len - 1)]))
            .take_while(move |&(at, bucket)| at < end || bucket != Bucket::EMPTY)
            .filter_map(|(_, bucket)| (bucket != Bucket::EMPTY).then_some(bucket))
    }
}

/// What such a target usually takes in a heap: an allocator adds a word, and a derived class a few.
#[inline(always)]
pub fn usual_size(pointee: &Pointee) -> usize {
    let is_polymorphic = matches!(pointee.role, Role::Object { is_polymorphic: true });
    pointee.layout.size + if is_polymorphic { 4 * WORD } else { WORD }
}

#[derive(Default)]
pub struct Index {
    /// The first keys, with their ids. Once there are too many, `pages` has these and the rest.
    pub listed: Vec<(usize, &'static Pointee, u32)>,
    /// By address divided by [`PAGE_LEN`].
    pages: HashMap<usize, Page>,
    bucket_count: usize,
}

impl Index {
    #[inline(always)]
    pub fn is_paged(&self) -> bool {
        self.listed.len() > MAX_LISTED
    }

    #[inline]
    pub fn clear(&mut self) {
        if self.is_paged() {
            (self.pages, self.bucket_count) = Default::default();
        }
        self.listed.clear();
    }

    /// The first id that was given this key.
    #[inline]
    pub fn find(&self, address: usize, pointee: &Pointee) -> Option<u32> {
        if !self.is_paged() {
            let is_key = |it: &&(_, &Pointee, _)| (it.0, it.1.index) == (address, pointee.index);
            return self.listed.iter().find(is_key).map(|it| it.2);
        }
        let wanted = Bucket::new(address, pointee, 0, 0);
        let mut near =
            self.pages.get(&(address / PAGE_LEN))?.near(wanted.offset(), wanted.offset());
        near.find(|it| it.key() == wanted.key()).map(Bucket::id)
    }

    /// Gives a key to `id`, unless `is_unique` and the key has an id. Keeps the lowest two `flags`.
    #[inline(always)]
    pub fn insert(
        &mut self,
        (address, pointee): (usize, &'static Pointee),
        (id, flags): (u32, u16),
        is_unique: bool,
    ) -> Insertion {
        if !self.is_paged() {
            return self.insert_listed(address, pointee, id, is_unique);
        }
        let page = match self.pages.get_mut(&(address / PAGE_LEN)) {
            Some(page) if page.free > 0 => page,
            _ => self.grow(address, pointee, id),
        };
        page.insert(Bucket::new(address, pointee, id, flags), is_unique)
    }

    #[inline(never)]
    fn insert_listed(
        &mut self,
        address: usize,
        pointee: &'static Pointee,
        id: u32,
        is_unique: bool,
    ) -> Insertion {
        let same_address = self.listed.iter().find(|it| it.0 == address).map(|it| it.2);
        if let Some(found) =
            same_address.filter(|_| is_unique).and_then(|_| self.find(address, pointee))
        {
            return Insertion::Found(found, 0);
        }
        self.listed.push((address, pointee, id));
        if self.is_paged() {
            for (address, pointee, id) in self.listed.clone() {
                self.insert((address, pointee), (id, 0), false);
            }
        }
        Insertion::Added(same_address)
    }

    /// Makes or enlarges the table of an address's page, for the target `id`.
    #[inline(never)]
    fn grow(&mut self, address: usize, pointee: &Pointee, id: u32) -> &mut Page {
        let page = self.pages.entry(address / PAGE_LEN).or_default();
        let most =
            PAGE_LEN / usual_size(pointee).next_multiple_of(2 * WORD).clamp(4 * WORD, PAGE_LEN);
        let when_full = (most + most.div_ceil(7)).next_power_of_two();
        let wanted = if self.bucket_count < FREE_BUCKETS + id as usize { when_full } else { 0 };
        let len = wanted.max(2 * page.buckets.len()).max(4);
        self.bucket_count += len - page.buckets.len();
        let larger = Page { buckets: vec![Bucket::EMPTY; len].into(), free: len - len.div_ceil(8) };
        for bucket in std::mem::replace(page, larger).buckets {
            if bucket != Bucket::EMPTY {
                page.insert(bucket, false);
            }
        }
        page
    }

    /// Appends each address from `first` to `last` that is in a key, with its id, in no order.
    #[inline(always)]
    pub fn search(&self, first: usize, last: usize, found: &mut Vec<(usize, u32)>) {
        let is_inside = |it: &(usize, u32)| (first..=last).contains(&it.0);
        if !self.is_paged() {
            return found.extend(self.listed.iter().map(|it| (it.0, it.2)).filter(is_inside));
        }
        let mut search_page = |(&number, page): (&usize, &Page)| {
            let start = number * PAGE_LEN;
            let near = page.near(first.saturating_sub(start), (last - start).min(PAGE_LEN - 1));
            near.map(|it| (start + it.offset(), it.id()))
                .filter(is_inside)
                .for_each(|it| found.push(it));
        };
        let numbers = first / PAGE_LEN..last / PAGE_LEN + 1;
        if numbers.len() > self.pages.len() {
            self.pages.iter().filter(|it| numbers.contains(it.0)).for_each(search_page);
        } else {
            numbers.filter_map(|it| self.pages.get_key_value(&it)).for_each(&mut search_page);
        }
    }

    /// Prefetches the bucket that a lookup of `address` will read first.
    #[inline(always)]
    pub fn prefetch(&self, address: usize) {
        if let Some(page) = self.pages.get(&(address / PAGE_LEN)) {
            prefetch(
                page.buckets.as_ptr().wrapping_add(page.first_probe(address % PAGE_LEN)).cast(),
            );
        }
    }
}
