//! Asks the process's allocator what lies at an address. No allocator is replaced.
//!
//! Invariant: any number may be given as an address. Memory is read only once it is known to be
//! mapped, so no query crashes.

mod arenas;
mod exact;
mod glibc;
mod jemalloc;
mod marks;
mod pages;
mod tcmalloc;
mod valgrind;

pub use marks::MarkedAllocator;
pub(crate) use valgrind::unreported;

use jemalloc::Jemalloc;
use pages::Pages;
use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;
use tcmalloc::Tcmalloc;

pub(crate) const WORD: usize = size_of::<usize>();
/// What `malloc` aligns a block to.
const ALIGN: usize = 2 * WORD;
/// No process has memory from here on.
const ADDRESS_LIMIT: usize = 1 << 48;

/// The function that made a block, and so the one that may free it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Malloc,
    New,
    NewArray,
}

/// A live allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub start: usize,
    /// How many bytes can be used, which may be more than were asked for.
    pub size: usize,
    /// Only AddressSanitizer tells.
    pub family: Option<Family>,
}

/// How a block compares with the one that an allocation of some size would get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    TooSmall,
    Exact,
    /// It is one step larger, as `calloc` may leave it, and the bytes to spare are zero.
    Cleared,
    /// It is one step larger, as `realloc` may leave it.
    Loose,
    TooLarge,
}

enum Allocator {
    Glibc(glibc::Glibc),
    /// A sanitizer, or Valgrind.
    Exact(exact::Exact),
    Jemalloc(Jemalloc),
    Tcmalloc(Tcmalloc),
    Unknown,
}

static ALLOCATOR: LazyLock<Allocator> = LazyLock::new(|| {
    (exact::Exact::find().map(Allocator::Exact))
        .or_else(|| Tcmalloc::find().map(Allocator::Tcmalloc))
        .or_else(|| glibc::Glibc::find().map(Allocator::Glibc))
        .or_else(|| Jemalloc::find().map(Allocator::Jemalloc))
        .unwrap_or(Allocator::Unknown)
});

/// What is known of memory. It is valid while nothing is freed, as for one save or one print.
pub struct Heap {
    allocator: &'static Allocator,
    /// glibc's main heap, which is empty under any other allocator.
    main: arenas::MainHeap,
    pages: Pages,
    arenas: arenas::Arenas,
    /// By the first byte of a page of an allocator with size classes.
    slabs: foldhash::HashMap<usize, Option<Slab>>,
}

/// Gives the size of the block that an allocation would get, from its size and its alignment's logarithm.
type SizeClass = extern "C" fn(usize, c_int) -> usize;

/// Blocks of one size that lie end to end.
#[derive(Clone, Copy)]
struct Slab {
    start: usize,
    block_size: usize,
}

impl Default for Heap {
    fn default() -> Heap {
        Heap::new()
    }
}

impl Heap {
    pub fn new() -> Heap {
        let allocator = &*ALLOCATOR;
        let main = match allocator {
            Allocator::Glibc(glibc) => glibc.main,
            _ => arenas::MainHeap::NONE,
        };
        let (pages, arenas, slabs) = Default::default();
        Heap { allocator, main, pages, arenas, slabs }
    }

    /// Forgets whatever may have changed since memory was last freed.
    #[inline]
    pub fn refresh(&mut self) {
        self.pages.clear();
        self.arenas.refresh();
        if !self.slabs.is_empty() {
            self.slabs = Default::default();
        }
    }

    /// False under an allocator that cannot be asked, for which no block is ever found.
    pub fn is_known(&self) -> bool {
        !matches!(self.allocator, Allocator::Unknown)
    }

    /// Whether a block's size is the very one that was asked for.
    pub fn is_exact(&self) -> bool {
        matches!(self.allocator, Allocator::Exact(_))
    }

    /// Whether one block may begin at the very byte where another ends.
    pub fn is_dense(&self) -> bool {
        matches!(self.allocator, Allocator::Jemalloc(_) | Allocator::Tcmalloc(_))
    }

    /// The live block that begins exactly at `address`. jemalloc and tcmalloc do not tell a
    /// block that was freed from a live one.
    pub fn block_at(&mut self, address: usize) -> Option<Block> {
        match self.allocator {
            _ if address >= ADDRESS_LIMIT || !address.is_multiple_of(WORD) => None,
            Allocator::Glibc(glibc) => match self.glibc_block(glibc, address) {
                glibc::Chunk::Live(block) => Some(block),
                _ => None,
            },
            Allocator::Exact(exact) => exact.block_at(address),
            Allocator::Jemalloc(jemalloc) => self.jemalloc_block(jemalloc, address),
            Allocator::Tcmalloc(tcmalloc) => self.tcmalloc_block(tcmalloc, address),
            Allocator::Unknown => None,
        }
    }

    /// Like [`Heap::block_at`], but it finds the runtime's own blocks too, and tells whether it is one.
    pub(crate) fn any_block_at(&mut self, address: usize) -> Option<(Block, bool)> {
        if let Allocator::Glibc(glibc) = self.allocator {
            return match self.glibc_block(glibc, address) {
                glibc::Chunk::Live(block) => Some((block, false)),
                glibc::Chunk::Own(block) => Some((block, true)),
                _ => None,
            };
        }
        let block = self.block_at(address)?;
        let last = (block.start + block.size).saturating_sub(WORD).max(block.start);
        Some((block, self.read_word(last).is_some_and(|it| marks::is_mark(last, it))))
    }

    /// Whether a block began at `address`, and is known to have been freed.
    pub fn is_freed(&mut self, address: usize) -> bool {
        match self.allocator {
            Allocator::Glibc(glibc) => matches!(
                self.glibc_block(glibc, address),
                glibc::Chunk::Freed | glibc::Chunk::Own(_)
            ),
            Allocator::Exact(exact) => self.is_address(address) && exact.is_poisoned(address, 1),
            _ => false,
        }
    }

    /// Compares a block with what one allocation of this size and alignment gets.
    #[inline]
    pub fn fit(&self, block: Block, size: usize, align: usize) -> Fit {
        let usual = match self.allocator {
            _ if block.size < size => return Fit::TooSmall,
            Allocator::Glibc(_) => return glibc::fit(block, size, align),
            Allocator::Jemalloc(Jemalloc { nallocx, .. })
            | Allocator::Tcmalloc(Tcmalloc { nallocx, .. }) => {
                nallocx(size.max(1), if align > ALIGN { align.ilog2() as c_int } else { 0 })
            }
            Allocator::Exact(_) | Allocator::Unknown => size.max(1),
        };
        if block.size <= usual { Fit::Exact } else { Fit::TooLarge }
    }

    /// Whether every one of `len` bytes can be read.
    #[inline]
    pub fn can_read(&mut self, address: usize, len: usize) -> bool {
        self.main.holds(address, len) || self.can_read_elsewhere(address, len)
    }

    /// Whether the bytes lie in one of glibc's arenas: a part of [`Heap::can_read`] that is always cheap.
    #[inline(always)]
    pub fn is_in_arena(&self, address: usize, len: usize) -> bool {
        self.main.holds(address, len) || self.arenas.holds(address, len)
    }

    #[inline(never)]
    fn can_read_elsewhere(&mut self, address: usize, len: usize) -> bool {
        let Some(end) = address.checked_add(len).filter(|&end| end < ADDRESS_LIMIT) else {
            return false;
        };
        let allocator = self.allocator;
        let is_glibc = matches!(allocator, Allocator::Glibc(_));
        if len == 0 || (is_glibc && self.arena(address).is_some_and(|it| end <= it.end)) {
            return true;
        }
        // The allocator answers for a large block sooner than the kernel does for its pages.
        let is_block = len > pages::PAGE && self.block_at(address).is_some_and(|it| len <= it.size);
        (is_block || self.pages.can_read(address, len))
            && !matches!(allocator, Allocator::Exact(exact) if exact.is_poisoned(address, len))
    }

    /// False for an address that is in none of glibc's heaps, and not where a mapped block would begin.
    /// That is far quicker to tell than [`Heap::block_at`].
    #[inline]
    pub fn may_be_block(&mut self, address: usize) -> bool {
        const MOST_ALIGNMENT: usize = 256;
        let is_glibc = matches!(self.allocator, Allocator::Glibc(_));
        !is_glibc || self.arena(address).is_some() || self.main.is_empty() || {
            let offset = address % pages::PAGE;
            (offset == 0 || offset.is_power_of_two() && offset <= MOST_ALIGNMENT)
                && self.read_word(address.wrapping_sub(WORD)).is_some_and(glibc::is_mapped_header)
        }
    }

    /// Whether a number leads into mapped memory, live or not.
    #[inline]
    pub fn is_address(&mut self, word: usize) -> bool {
        (pages::PAGE..ADDRESS_LIMIT).contains(&word)
            && (self.main.holds(word, 1) || self.pages.can_read(word, 1))
    }

    /// The word at `address`, if that can be read.
    #[inline]
    pub fn read_word(&mut self, address: usize) -> Option<usize> {
        // SAFETY: it has just been found readable.
        (address.is_multiple_of(WORD) && self.can_read(address, WORD))
            .then(|| unsafe { word(address) })
    }

    /// How many characters of `width` bytes come before a zero, if one does in readable memory.
    pub fn text_len(&mut self, address: usize, width: usize) -> Option<usize> {
        let block = self.block_at(address).map(|block| address + block.size / width * width);
        let mut at = Some(address).filter(|it| it.is_multiple_of(width))?;
        while self.is_address(at) && Some(at) != block {
            let end = block.unwrap_or((at + 1).next_multiple_of(pages::PAGE));
            // Byte by byte, since a sanitizer checks all that the C library's search is given.
            // SAFETY: the bytes lie in one live block, or in one mapped page.
            let is_zero = |at: usize| unsafe { pointer::<u8>(at).read_volatile() } == 0;
            let is_end = |&unit: &usize| (unit..unit + width).all(is_zero);
            if let Some(zero) = (at..end).step_by(width).find(is_end) {
                return self
                    .can_read(address, zero + width - address)
                    .then(|| (zero - address) / width);
            }
            at = end;
        }
        None
    }
}

fn pointer<T>(address: usize) -> *mut T {
    std::ptr::with_exposed_provenance_mut(address)
}

/// The read is volatile, since the word may be the allocator's, or never have been set.
///
/// # Safety
/// `address` is aligned and mapped.
#[inline(always)]
unsafe fn word(address: usize) -> usize {
    // SAFETY: the word is aligned and mapped.
    unsafe { pointer::<usize>(address).read_volatile() }
}

/// The symbol that the process has under this name.
///
/// # Safety
/// `T` is a function pointer or a reference of that symbol's type.
pub(crate) unsafe fn symbol<T: Copy>(name: &CStr) -> Option<T> {
    // SAFETY: the name is a C string, and a `T` is the address of such a symbol.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}

/// Runs `test` on a fresh block from `malloc`.
fn with_sample<T>(size: usize, test: impl FnOnce(*mut c_void) -> T) -> T {
    // SAFETY: the block is freed once, after its last use.
    unsafe {
        let sample = std::hint::black_box(libc::malloc(size));
        let outcome = test(sample);
        libc::free(sample);
        outcome
    }
}

#[cfg(test)]
mod tests;
