//! gperftools' tcmalloc, which cuts spans of pages into blocks of one size.

use super::{Block, Heap, SizeClass, Slab, pointer, symbol, with_sample};
use std::ffi::{c_int, c_void};

const PAGE: usize = 8 << 10;
/// Up to this size a span is one page, and from that size on it is one block.
const MOST_IN_ONE_PAGE: usize = 1 << 10;
const MOST_IN_A_CLASS: usize = 256 << 10;
const OWNED: c_int = 1;

pub struct Tcmalloc {
    ownership: unsafe extern "C" fn(*const c_void) -> c_int,
    size: unsafe extern "C" fn(*const c_void) -> usize,
    pub nallocx: SizeClass,
}

impl Tcmalloc {
    pub fn find() -> Option<Tcmalloc> {
        // SAFETY: the types are those of its public headers.
        let found = unsafe {
            Tcmalloc {
                ownership: symbol(c"MallocExtension_GetOwnership")?,
                size: symbol(c"MallocExtension_GetAllocatedSize")?,
                nallocx: symbol(c"tc_nallocx")?,
            }
        };
        with_sample(1, |it| found.block_size(it.addr())).map(|_| found)
    }

    /// The size of the blocks in the page that holds `address`.
    fn block_size(&self, address: usize) -> Option<usize> {
        // SAFETY: it answers `ownership` for any address, and `size` for one that it owns.
        unsafe {
            ((self.ownership)(pointer(address)) == OWNED).then(|| (self.size)(pointer(address)))
        }
        .filter(|&size| size > 0)
    }
}

impl Heap {
    pub(super) fn tcmalloc_block(&mut self, tcmalloc: &Tcmalloc, start: usize) -> Option<Block> {
        let page = start - start % PAGE;
        let slab = || tcmalloc.block_size(page).map(|block_size| Slab { start: page, block_size });
        let size = self.slabs.entry(page).or_insert_with(slab).as_ref()?.block_size;
        // It does not tell where a span begins, so any page of this class may be the first.
        let has_one_start = size <= MOST_IN_ONE_PAGE || size > MOST_IN_A_CLASS;
        let mut firsts = (0..if has_one_start { 1 } else { MOST_IN_A_CLASS / PAGE })
            .map_while(|back| page.checked_sub(back * PAGE))
            .take_while(|&first| first == page || tcmalloc.block_size(first) == Some(size));
        let is_block = firsts.any(|first| (start - first).is_multiple_of(size));
        is_block.then_some(Block { start, size, family: None })
    }
}
