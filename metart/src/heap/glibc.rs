//! glibc's `malloc`, which keeps a chunk's size in the word before its block, and marks it in use in
//! the next chunk's.
//!
//! Those two words settle nearly every question. Where they may be a coincidence, the chunks that
//! follow must agree. Where doubt remains, the arena is walked from its start.

use super::arenas::{HEAP_SPAN, MainHeap};
use super::marks::is_marked;
use super::pages::PAGE;
use super::{ADDRESS_LIMIT, ALIGN, Block, Fit, Heap, WORD, pointer, symbol, with_sample, word};
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering};

const PREVIOUS_IN_USE: usize = 1;
const MAPPED: usize = 2;
const OF_THREAD_ARENA: usize = 4;
const FLAGS: usize = 7;
const LEAST_CHUNK: usize = 4 * WORD;
/// A larger chunk never waits in a fast bin.
const MOST_FAST_CHUNK: usize = 176;
/// An arena's own records take less than this before its first chunk.
const MOST_RECORDS: usize = PAGE;

pub struct Glibc {
    pub main: MainHeap,
    /// The second word of a block that waits in a thread's cache, or 0 if there is no such cache.
    cache_key: usize,
    is_single_threaded: Option<&'static AtomicU8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chunk {
    Live(Block),
    /// The runtime has it, so the program's pointers to it are stale, or stand for a callback.
    Own(Block),
    Freed,
    None,
}

pub fn is_mapped_header(header: usize) -> bool {
    header & FLAGS == MAPPED
}

/// The size in a header that is not that of a mapped block.
#[inline(always)]
fn chunk_size(header: usize) -> Option<usize> {
    let size = header & !FLAGS;
    (header & (MAPPED | WORD) == 0 && (ALIGN..ADDRESS_LIMIT).contains(&size)).then_some(size)
}

impl Glibc {
    /// It is known by its behaviour, since any library may have taken the name `malloc`.
    pub fn find() -> Option<Glibc> {
        let has_header = |size: usize| {
            with_sample(size, |sample| {
                let (start, mut pages) = (sample.expose_provenance(), super::Pages::default());
                // SAFETY: the word before the sample is read only if it is mapped.
                let header =
                    pages.can_read(start - WORD, WORD).then(|| unsafe { word(start - WORD) });
                let spare = header.and_then(chunk_size).map(|it| it.wrapping_sub(size + WORD));
                matches!(spare, Some(0 | ALIGN))
            })
        };
        [24, 200, 1000, 5000].into_iter().all(has_header).then(|| {
            // The first free frees a slot in the cache, should that be full.
            with_sample(24, drop);
            // SAFETY: the second word lies in the block. A small chunk stays mapped when it is freed.
            let cache_key = unsafe {
                word(with_sample(24, |sample| {
                    sample.cast::<usize>().add(1).write_volatile(0);
                    sample.expose_provenance() + WORD
                }))
            };
            // SAFETY: it is a byte of the C library.
            let is_single_threaded = unsafe { symbol(c"__libc_single_threaded") };
            let main = MainHeap::find().unwrap_or(MainHeap::NONE);
            Glibc { main, cache_key, is_single_threaded }
        })
    }

    /// Since 2.32, which also added that flag, the link in a freed block is scrambled. That tells it
    /// from an object's pointer.
    fn scrambles_links(&self) -> bool {
        self.is_single_threaded.is_some()
    }

    /// Whether another thread may be changing the chunks around a live one.
    fn may_race(&self) -> bool {
        self.is_single_threaded.is_none_or(|flag| flag.load(Ordering::Relaxed) == 0)
    }
}

#[inline(always)]
fn unscrambled(start: usize, link: usize) -> usize {
    link ^ (start >> 12)
}

impl Heap {
    /// The fast path of [`Heap::block_at`]: whether a block lies at `start` that is just what `size`
    /// bytes get, and that leaves no doubt. If not, there may still be one.
    #[inline(always)]
    pub fn is_plain_block(&mut self, start: usize, size: usize) -> bool {
        let super::Allocator::Glibc(glibc) = self.allocator else { return false };
        let size = usable_size(size) + WORD;
        let Some(heap) = self.arena(start.wrapping_sub(ALIGN)) else { return false };
        // SAFETY: each word lies between this chunk's header and the next one's, both in the heap.
        start.is_multiple_of(ALIGN)
            && start + size <= heap.end
            && unsafe {
                let next = word(start + size - WORD);
                word(start - WORD) & !OF_THREAD_ARENA == size | PREVIOUS_IN_USE
                    && next & PREVIOUS_IN_USE != 0
                    && chunk_size(next).is_some()
                    && !is_marked(start, size - WORD)
                    && self.looks_live(glibc, start, size, heap.len())
            }
    }

    /// Whether a chunk of a size that has been checked begins with no link of a list of free ones.
    ///
    /// # Safety
    /// The chunk is mapped.
    #[inline(always)]
    unsafe fn looks_live(&self, glibc: &Glibc, start: usize, size: usize, heap_len: usize) -> bool {
        // SAFETY: no chunk has fewer than two words.
        let (first, second) = unsafe { (word(start), word(start + WORD)) };
        let link = unscrambled(start, first);
        self.arenas.checked_sizes >> (size / ALIGN % 64) & 1 == 1
            && second != glibc.cache_key
            && (first != second) | (first == 0)
            && link != 0
            && !(link.is_multiple_of(ALIGN) && link.abs_diff(start) < heap_len.max(HEAP_SPAN))
    }

    #[inline(never)]
    pub(super) fn glibc_block(&mut self, glibc: &Glibc, start: usize) -> Chunk {
        if !start.is_multiple_of(ALIGN) || !(PAGE..ADDRESS_LIMIT).contains(&start) {
            return Chunk::None;
        }
        let Some(heap) = self.arena(start - ALIGN) else {
            return self.chunk_elsewhere(glibc, start);
        };
        // SAFETY: each word lies between this chunk's header and the next one's, both in the heap.
        unsafe {
            let header = word(start - WORD);
            let Some(size) = chunk_size(header).filter(|&it| it >= LEAST_CHUNK) else {
                return Chunk::None;
            };
            if start + size > heap.end {
                // The top chunk has taken in whatever was freed at its start.
                return if start + size == heap.end + ALIGN { Chunk::Freed } else { Chunk::None };
            }
            let next = word(start + size - WORD);
            if chunk_size(next).is_none() {
                return Chunk::None;
            }
            if next & PREVIOUS_IN_USE == 0 {
                return if word(start + size - ALIGN) == size { Chunk::Freed } else { Chunk::None };
            }
            let block = Block { start, size: size - WORD, family: None };
            if is_marked(start, block.size) {
                return Chunk::Own(block);
            }
            let is_usual =
                header & PREVIOUS_IN_USE != 0 && self.looks_live(glibc, start, size, heap.len());
            if is_usual { Chunk::Live(block) } else { self.examine_chunk(glibc, block, heap) }
        }
    }

    /// For a chunk whose own header and the next say that it is in use.
    #[inline(never)]
    fn examine_chunk(&mut self, glibc: &Glibc, block: Block, heap: Range<usize>) -> Chunk {
        let (start, size) = (block.start, block.size + WORD);
        // SAFETY: the block and its header lie in the heap.
        let [before, header, first, second] =
            [start - ALIGN, start - WORD, start, start + WORD].map(|at| unsafe { word(at) });
        let link = if glibc.scrambles_links() { unscrambled(start, first) } else { first };
        if glibc.cache_key != 0 && second == glibc.cache_key && link.is_multiple_of(ALIGN) {
            return Chunk::Freed;
        }
        let is_main = self.main.holds(start, 1);
        if (header & OF_THREAD_ARENA == 0) != (is_main || self.arena(start).is_none()) {
            return Chunk::None;
        }
        // A chunk that was merged into the free one before it keeps its old header.
        let follows_previous = header & PREVIOUS_IN_USE != 0
            || (start - WORD)
                .checked_sub(before)
                .and_then(|at| self.header_at(at))
                .and_then(chunk_size)
                == Some(before);
        let size_bit = 1 << (size / ALIGN % 64);
        let is_sound = follows_previous
            && (self.arenas.checked_sizes & size_bit != 0
                || self.has_valid_successors(start, heap.end));
        if !is_sound && !glibc.may_race() {
            return if follows_previous { Chunk::None } else { Chunk::Freed };
        }
        let may_be_binned =
            (first == second && self.is_bin(first)) || self.is_in_fast_bin(glibc, start, size);
        if (may_be_binned || !is_sound) && !self.is_found_by_walk(start, heap) {
            return if may_be_binned || !follows_previous { Chunk::Freed } else { Chunk::None };
        }
        self.arenas.checked_sizes |= size_bit;
        Chunk::Live(block)
    }

    fn header_at(&mut self, at: usize) -> Option<usize> {
        let is_mapped = at % ALIGN == WORD
            && at < ADDRESS_LIMIT
            && (self.arena(at).is_some() || self.pages.can_read(at, WORD));
        // SAFETY: it has just been found aligned and mapped.
        is_mapped.then(|| unsafe { word(at) })
    }

    /// Whether valid headers follow, as they do not after a slot in a pool.
    fn has_valid_successors(&mut self, mut start: usize, end: usize) -> bool {
        const MOST_STEPS: usize = 256;
        // A pool may repeat one number, so only a change of size counts as evidence.
        const ENOUGH_CHANGES: usize = 4;
        let (mut previous, mut changes) = (0, 0);
        for _ in 0..MOST_STEPS {
            let Some(header) = self.header_at(start - WORD) else { return false };
            let Some(size) = chunk_size(header) else { return false };
            // SAFETY: the word before an aligned header lies in the same page.
            let is_free = || unsafe { word(start - ALIGN) } == previous;
            if previous != 0 && header & PREVIOUS_IN_USE == 0 && !is_free() {
                return false;
            }
            changes += usize::from(size != previous);
            // A chunk of two words ends a heap that could not grow.
            if size == ALIGN || start + size + ALIGN > end || changes > ENOUGH_CHANGES {
                return start + size <= end + ALIGN;
            }
            (start, previous) = (start + size, size);
        }
        true
    }

    /// Whether an address may be the head of an arena's list, to which a lone free chunk links twice.
    fn is_bin(&self, address: usize) -> bool {
        const LIBRARY_DATA: usize = 64 << 10;
        address.abs_diff(std::ptr::from_ref(self.main.end).addr()) < LIBRARY_DATA
            || self.arenas.permanent.iter().any(|base| address.wrapping_sub(*base) < MOST_RECORDS)
    }

    /// Whether the block begins with what looks like the link of a fast bin. A chunk that waits in
    /// one has no other mark, and keeps the link when it is merged with its neighbours.
    fn is_in_fast_bin(&mut self, glibc: &Glibc, mut start: usize, size: usize) -> bool {
        const ENOUGH_LINKS: usize = 4;
        if !glibc.scrambles_links() || size > MOST_FAST_CHUNK {
            return false;
        }
        for _ in 0..ENOUGH_LINKS {
            let Some(link) = self.read_word(start).map(|it| unscrambled(start, it)) else {
                return false;
            };
            if link == 0 {
                return true;
            }
            // Scrambling takes an object's own pointer far from a heap that lies high.
            if start >> 12 > u32::MAX as usize {
                return link.is_multiple_of(ALIGN) && link.abs_diff(start) < u32::MAX as usize;
            }
            let Some(next) = self.header_at(link.wrapping_add(WORD)).and_then(chunk_size) else {
                return false;
            };
            let is_in_use =
                self.header_at(link + next + WORD).is_some_and(|it| it & PREVIOUS_IN_USE != 0);
            // The next in the bin may since have been merged, and is then marked free.
            if next != size || !is_in_use {
                return !is_in_use;
            }
            start = link + ALIGN;
        }
        true
    }

    /// Walks the heap, at most once, after having the fast bins emptied.
    #[cold]
    fn is_found_by_walk(&mut self, start: usize, heap: Range<usize>) -> bool {
        let walked = self.arenas.walked.iter().position(|it| it.0 == heap.start);
        let at = walked.unwrap_or_else(|| {
            let mut live = vec![0u64; heap.len() / ALIGN / 64 + 1];
            let first = heap.start.next_multiple_of(ALIGN) + ALIGN;
            // Another thread may change a header under the walk, which then fails.
            const TRIES: usize = 4;
            (0..TRIES).any(|_| {
                // SAFETY: it only tidies the allocator's own records.
                unsafe { libc::malloc_trim(usize::MAX / 2) };
                let mut firsts = (first..first + MOST_RECORDS).step_by(ALIGN);
                firsts.any(|first| self.walk(first, heap.start, &mut live))
            });
            self.arenas.walked.push((heap.start, live));
            self.arenas.walked.len() - 1
        });
        let bit = (start - heap.start) / ALIGN;
        self.arenas.walked[at].1.get(bit / 64).is_some_and(|word| word >> (bit % 64) & 1 == 1)
    }

    /// Sets the bit of each live block from `start` on. Returns whether it came to the heap's end.
    fn walk(&mut self, mut start: usize, base: usize, live: &mut [u64]) -> bool {
        let mut header = self.header_at(start - WORD).filter(|it| it & PREVIOUS_IN_USE != 0);
        if header.and_then(chunk_size).is_some() {
            live.fill(0);
        }
        while let Some(size) = header.and_then(chunk_size) {
            let end = self.arena(start - ALIGN).map_or(0, |heap| heap.end);
            if size == ALIGN || start + size + ALIGN > end {
                return start + size <= end + ALIGN && end < start + size + 2 * ALIGN;
            }
            header = self.header_at(start + size - WORD);
            let bit = (start - base) / ALIGN;
            if let Some(word) = live.get_mut(bit / 64) {
                *word |= (header.unwrap_or(0) as u64 & PREVIOUS_IN_USE as u64) << (bit % 64);
            }
            start += size;
        }
        false
    }

    /// A block that is a mapping of its own, or a chunk of a main arena that `brk` could not extend.
    #[inline(never)]
    fn chunk_elsewhere(&mut self, glibc: &Glibc, start: usize) -> Chunk {
        let Some(header) = self.header_at(start - WORD) else { return Chunk::None };
        // SAFETY: the word before an aligned header lies in the same page.
        let (before, size) = (unsafe { word(start - ALIGN) }, header & !FLAGS);
        if !(LEAST_CHUNK..ADDRESS_LIMIT).contains(&size) {
            return Chunk::None;
        }
        if header & FLAGS == MAPPED {
            let is_mapping =
                (start - ALIGN).checked_sub(before).is_some_and(|it| it.is_multiple_of(PAGE))
                    && (before + size).is_multiple_of(PAGE)
                    && self.pages.can_read(start + size - ALIGN - 1, 1);
            let block = Block { start, size: size - ALIGN, family: None };
            return if is_mapping { Chunk::Live(block) } else { Chunk::None };
        }
        if !self.pages.can_read(start, size) || !self.leads_to_top(start) {
            return Chunk::None;
        }
        let block = Block { start, size: size - WORD, family: None };
        // SAFETY: the chunk and the next header have just been found mapped.
        let is_freed = unsafe {
            word(start + size - WORD) & PREVIOUS_IN_USE == 0
                || (glibc.cache_key != 0 && word(start + WORD) == glibc.cache_key)
                || is_marked(start, block.size)
        };
        if is_freed || self.is_in_fast_bin(glibc, start, size) {
            Chunk::Freed
        } else {
            Chunk::Live(block)
        }
    }

    /// With no known bounds, more is asked of the headers: the stack must not pass for a heap.
    fn leads_to_top(&mut self, mut start: usize) -> bool {
        const ENOUGH_CHUNKS: usize = 8;
        for _ in 0..ENOUGH_CHUNKS {
            let header = self.header_at(start - WORD).filter(|it| it & OF_THREAD_ARENA == 0);
            let Some(size) = header.and_then(chunk_size) else { return false };
            start += size;
            if (start - ALIGN).is_multiple_of(PAGE) || size == ALIGN {
                return self.pages.can_read(start - ALIGN - 1, 1);
            }
        }
        true
    }
}

/// How many bytes can be used of the block that `size` bytes get.
#[inline(always)]
fn usable_size(size: usize) -> usize {
    (size + WORD).next_multiple_of(ALIGN).max(LEAST_CHUNK) - WORD
}

/// The block has at least `size` bytes.
#[inline]
pub fn fit(block: Block, size: usize, align: usize) -> Fit {
    let usual = usable_size(size);
    if block.size == usual { Fit::Exact } else { larger_fit(block, size, usual, align) }
}

#[inline(never)]
fn larger_fit(block: Block, size: usize, usual: usize, align: usize) -> Fit {
    let aligning = if align > ALIGN { align + LEAST_CHUNK } else { 0 };
    if block.size.is_multiple_of(ALIGN) {
        // SAFETY: it only reads a constant.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        return if block.size < usual + aligning + page { Fit::Exact } else { Fit::TooLarge };
    }
    // SAFETY: the bytes lie in the block.
    let is_zero = |offset| unsafe { pointer::<u8>(block.start + offset).read_volatile() } == 0;
    let chunk = block.size + WORD;
    match block.size - usual {
        ..=LEAST_CHUNK if align > ALIGN => Fit::Exact,
        // Too little was left of a free chunk to split off, so its last word still tells its size.
        // SAFETY: that word lies in the block.
        ALIGN if unsafe { word(block.start + block.size - WORD) } == chunk => Fit::Exact,
        ALIGN if (size..block.size).all(is_zero) => Fit::Cleared,
        ALIGN => Fit::Loose,
        _ => Fit::TooLarge,
    }
}
