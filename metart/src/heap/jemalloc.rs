//! jemalloc 5, which cuts slabs of pages into blocks of one size, and gives a large block an extent.

use super::pages::PAGE;
use super::{Block, Heap, SizeClass, Slab, pointer, symbol, with_sample};
use crate::sync::{read, write};
use std::ffi::{c_char, c_int, c_void};
use std::sync::RwLock;

/// jemalloc has a table for each such span of addresses that it has ever used. Asking about an
/// address in any other span crashes.
const TABLE_SPAN: usize = 1 << 30;
/// From this size on, a block may have an extent of its own, in whose first page it begins.
const LEAST_LARGE: usize = 4 * PAGE;
const CACHE_LINE: usize = 64;

type Control =
    unsafe extern "C" fn(*const c_char, *mut c_void, *mut usize, *mut c_void, usize) -> c_int;

pub struct Jemalloc {
    mallctl: Control,
    pub nallocx: SizeClass,
    sallocx: unsafe extern "C" fn(*const c_void, c_int) -> usize,
    /// The spans that have a table.
    tables: RwLock<Vec<usize>>,
}

/// What `experimental.utilization.batch_query` tells of a slab or an extent.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
struct Extent {
    free_blocks: usize,
    blocks: usize,
    size: usize,
}

impl Jemalloc {
    pub fn find() -> Option<Jemalloc> {
        // SAFETY: the types are those of its public header.
        let found = unsafe {
            Jemalloc {
                mallctl: symbol(c"mallctl")?,
                nallocx: symbol(c"nallocx")?,
                sallocx: symbol(c"sallocx")?,
                tables: RwLock::default(),
            }
        };
        let is_in_use = with_sample(1, |it| {
            let address = it.expose_provenance();
            found.has_table(address) && found.extent(address).is_some()
        });
        is_in_use.then_some(found)
    }

    /// No function tells, so a child process makes the query that may crash, once for each span.
    fn has_table(&self, address: usize) -> bool {
        extern "C" fn fail(_: c_int) {
            // SAFETY: it ends the child, and may be called from a signal handler.
            unsafe { libc::_exit(1) }
        }
        if read(&self.tables).contains(&(address / TABLE_SPAN)) {
            return true;
        }
        // SAFETY: the child shares no memory, takes no lock and ends at once. The bare system call
        // runs no fork handler, and with no exit signal the program never hears of the child.
        let has_table = unsafe {
            let child = libc::syscall(libc::SYS_clone, 0, 0, 0, 0, 0) as libc::pid_t;
            if child == 0 {
                libc::signal(libc::SIGSEGV, fail as *const () as usize);
                (self.sallocx)(pointer(address), 0);
                libc::_exit(0);
            }
            let mut status = -1;
            while child > 0
                && libc::waitpid(child, &mut status, libc::__WCLONE) < 0
                && std::io::Error::last_os_error().kind() == std::io::ErrorKind::Interrupted
            {
            }
            status == 0
        };
        write(&self.tables).extend(has_table.then_some(address / TABLE_SPAN));
        has_table
    }

    /// The address must be in a span that has a table.
    fn extent(&self, mut address: usize) -> Option<Extent> {
        let (mut extent, mut len) = (Extent::default(), size_of::<Extent>());
        let name = c"experimental.utilization.batch_query".as_ptr();
        let (output, input) = ((&raw mut extent).cast(), (&raw mut address).cast());
        // SAFETY: it takes one pointer and gives three words.
        let status = unsafe { (self.mallctl)(name, output, &mut len, input, size_of::<usize>()) };
        (status == 0 && extent.blocks > 0).then_some(extent)
    }
}

impl Heap {
    /// The extent of a page, and the size of its blocks.
    fn jemalloc_page(&mut self, jemalloc: &Jemalloc, page: usize) -> Option<(Extent, usize)> {
        (self.pages.can_read(page, 1) && jemalloc.has_table(page)).then_some(())?;
        // SAFETY: the page has an entry in a table.
        jemalloc.extent(page).map(|it| (it, unsafe { (jemalloc.sallocx)(pointer(page), 0) }))
    }

    fn jemalloc_slab(&mut self, jemalloc: &Jemalloc, page: usize) -> Option<Slab> {
        let (extent, block_size) = self.jemalloc_page(jemalloc, page)?;
        if block_size >= LEAST_LARGE || extent.blocks * block_size != extent.size {
            // Its last page has an entry too. A free one that was merged outgrows its size class.
            let is_live = block_size > 0 && extent.size.wrapping_sub(block_size) <= PAGE;
            let last = page + extent.size - PAGE;
            let is_first = self.jemalloc_page(jemalloc, last).map(|it| it.0) == Some(extent);
            return (is_live && is_first).then_some(Slab { start: page, block_size });
        }
        // A slab has no bytes to spare, so neighbours of one class line up as a single slab would.
        let mut start = page;
        while extent.size > PAGE && start > PAGE {
            if let Some(known) = self.slabs.get(&(start - PAGE)) {
                start = known.filter(|it| it.block_size == block_size).map_or(start, |it| it.start);
                break;
            }
            if self.jemalloc_page(jemalloc, start - PAGE).is_none_or(|it| it.1 != block_size) {
                break;
            }
            start -= PAGE;
        }
        let slab = Slab { start, block_size };
        for earlier in (start..page).step_by(PAGE).rev() {
            if self.slabs.insert(earlier, Some(slab)).is_some() {
                break;
            }
        }
        Some(slab)
    }

    pub(super) fn jemalloc_block(&mut self, jemalloc: &Jemalloc, start: usize) -> Option<Block> {
        let page = start - start % PAGE;
        let slab = self.slabs.get(&page).copied().unwrap_or_else(|| {
            let slab = self.jemalloc_slab(jemalloc, page);
            self.slabs.insert(page, slab);
            slab
        })?;
        let step = if slab.block_size >= LEAST_LARGE { CACHE_LINE } else { slab.block_size };
        let block = Block { start, size: slab.block_size, family: None };
        (start - slab.start).is_multiple_of(step).then_some(block)
    }
}
