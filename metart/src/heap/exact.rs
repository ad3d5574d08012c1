//! The sanitizers and Valgrind, which know the size that each live block was asked with.

use super::valgrind::{is_running, is_unaddressable};
use super::{Block, Family, pointer, symbol, with_sample};
use std::arch::asm;
use std::ffi::{c_int, c_void};

pub enum Exact {
    Sanitizer {
        owns: unsafe extern "C" fn(*const c_void) -> c_int,
        size: unsafe extern "C" fn(*const c_void) -> usize,
        /// AddressSanitizer's own: the first poisoned byte of a range.
        poisoned: Option<unsafe extern "C" fn(*const c_void, usize) -> *const c_void>,
        tells_family: bool,
    },
    Valgrind,
}

/// What AddressSanitizer's header says made a block. No public function tells.
///
/// # Safety
/// `start` is one of its live blocks.
unsafe fn family(start: usize) -> Option<Family> {
    let byte: u32;
    // The header is poisoned. Assembly can read it even when this crate is built with the sanitizer.
    // SAFETY: a header of 16 bytes precedes each block. Its second byte begins with the family.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("movzx {:e}, byte ptr [{}]", out(reg) byte, in(reg) start - 15, options(readonly, nostack));
        #[cfg(target_arch = "aarch64")]
        asm!("ldrb {:w}, [{}]", out(reg) byte, in(reg) start - 15, options(readonly, nostack));
    }
    match byte & 3 {
        1 => Some(Family::Malloc),
        2 => Some(Family::New),
        3 => Some(Family::NewArray),
        _ => None,
    }
}

impl Exact {
    pub fn find() -> Option<Exact> {
        // SAFETY: the types are those of the sanitizers' public headers, and each sample is live.
        unsafe {
            let Some(owns) = symbol(c"__sanitizer_get_ownership") else {
                let is_exact = with_sample(1, |it| libc::malloc_usable_size(it) == 1);
                return (is_exact && is_running()).then_some(Exact::Valgrind);
            };
            let poisoned = symbol(c"__asan_region_is_poisoned");
            let tells_family = poisoned.is_some()
                && with_sample(1, |it| family(it.expose_provenance()) == Some(Family::Malloc));
            let size = symbol(c"__sanitizer_get_allocated_size")?;
            Some(Exact::Sanitizer { owns, size, poisoned, tells_family })
        }
    }

    pub fn block_at(&self, start: usize) -> Option<Block> {
        // SAFETY: a sanitizer answers `owns` for any address, and `size` for one that it owns.
        // Valgrind looks the address up in a table, and gives 0 for one that is not there.
        let (size, family) = unsafe {
            match *self {
                Exact::Sanitizer { owns, .. } if owns(pointer(start)) == 0 => return None,
                Exact::Sanitizer { size, tells_family, .. } => {
                    (size(pointer(start)), tells_family.then(|| family(start)).flatten())
                }
                Exact::Valgrind => (libc::malloc_usable_size(pointer(start)), None),
            }
        };
        (size > 0).then_some(Block { start, size, family })
    }

    /// Whether the tool would report a read of this mapped range.
    pub fn is_poisoned(&self, address: usize, len: usize) -> bool {
        match *self {
            Exact::Sanitizer { poisoned, .. } => {
                // SAFETY: it reads only the sanitizer's own records.
                poisoned.is_some_and(|it| !unsafe { it(pointer(address), len) }.is_null())
            }
            Exact::Valgrind => [address, address + len - 1].into_iter().any(is_unaddressable),
        }
    }
}
