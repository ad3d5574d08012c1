//! Where glibc's arenas lie: the main heap, and the heaps of the threads.

use super::pages::PAGE;
use super::{ADDRESS_LIMIT, Heap, WORD, symbol, word};
use procfs_core::{FromRead, process::Stat};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Each heap of a thread's arena begins at a multiple of this, and is no larger.
pub const HEAP_SPAN: usize = 64 << 20;

/// The memory that `brk` has given.
#[derive(Clone, Copy)]
pub struct MainHeap {
    start: usize,
    pub end: &'static AtomicUsize,
}

impl MainHeap {
    pub const NONE: MainHeap = {
        static ZERO: AtomicUsize = AtomicUsize::new(0);
        MainHeap { start: 0, end: &ZERO }
    };

    pub fn find() -> Option<MainHeap> {
        let start = Stat::from_file("/proc/self/stat").ok()?.start_brk?;
        let start = Some(start as usize).filter(|&start| start > PAGE)?;
        // SAFETY: `__curbrk` is a word of the C library, which `sbrk` sets.
        Some(MainHeap { start, end: unsafe { symbol(c"__curbrk") }? })
    }

    #[inline(always)]
    fn range(self) -> Range<usize> {
        self.start..self.end.load(Ordering::Relaxed)
    }

    pub fn is_empty(self) -> bool {
        self.range().is_empty()
    }

    #[inline(always)]
    pub fn holds(self, address: usize, len: usize) -> bool {
        let range = self.range();
        range.contains(&address) && len <= range.end - address
    }
}

/// What is known of the arenas.
#[derive(Default)]
pub struct Arenas {
    /// Multiples of [`HEAP_SPAN`] that begin an arena, and so are never unmapped.
    pub permanent: Vec<usize>,
    /// Other multiples, and whether each begins a heap.
    others: foldhash::HashMap<usize, bool>,
    /// A bit for each size of chunk whose neighbours have been checked.
    pub checked_sizes: u64,
    /// By the start of a heap that was walked: a bit for each address that begins a live block.
    pub walked: Vec<(usize, Vec<u64>)>,
}

impl Arenas {
    /// Whether the bytes lie in a thread's heap that is known already.
    #[inline]
    pub fn holds(&self, address: usize, len: usize) -> bool {
        let (base, offset) = (address - address % HEAP_SPAN, address % HEAP_SPAN);
        (self.permanent.contains(&base) || self.others.get(&base) == Some(&true))
            // SAFETY: a heap begins with its arena, the heap before it, and its size.
            && offset.saturating_add(len) <= unsafe { word(base + 2 * WORD) }
    }

    #[inline]
    pub fn refresh(&mut self) {
        self.checked_sizes = 0;
        if !self.others.is_empty() || !self.walked.is_empty() {
            (self.others, self.walked) = Default::default();
        }
    }
}

impl Heap {
    /// The mapped part of the heap that holds `address`.
    #[inline(always)]
    pub(super) fn arena(&mut self, address: usize) -> Option<Range<usize>> {
        Some(self.main.range())
            .filter(|it| it.contains(&address))
            .or_else(|| self.thread_heap(address))
    }

    #[inline(never)]
    fn thread_heap(&mut self, address: usize) -> Option<Range<usize>> {
        let base = address - address % HEAP_SPAN;
        if !self.arenas.permanent.contains(&base) {
            let is_heap = self.arenas.others.get(&base).copied();
            is_heap.unwrap_or_else(|| self.examine_heap(base)).then_some(())?;
        }
        // SAFETY: a heap begins with its arena, the heap before it, and its size.
        Some(base..base + unsafe { word(base + 2 * WORD) }).filter(|it| it.contains(&address))
    }

    fn examine_heap(&mut self, base: usize) -> bool {
        let is_mapped = (1..ADDRESS_LIMIT).contains(&base) && self.pages.can_read(base, 4 * WORD);
        // SAFETY: the words are read only if they are mapped.
        let read = |nth| if is_mapped { unsafe { word(base + nth * WORD) } } else { 0 };
        let [arena, previous, size, mapped] = [0, 1, 2, 3].map(read);
        let is_heap = (4 * WORD..=8 * WORD).contains(&(arena % HEAP_SPAN))
            && previous.is_multiple_of(HEAP_SPAN)
            && (previous == 0) == (arena / HEAP_SPAN == base / HEAP_SPAN)
            && (size | mapped).is_multiple_of(PAGE)
            && (1..=mapped.min(HEAP_SPAN)).contains(&size);
        if is_heap && previous == 0 {
            self.arenas.permanent.push(base);
        } else {
            self.arenas.others.insert(base, is_heap);
        }
        is_heap
    }
}
