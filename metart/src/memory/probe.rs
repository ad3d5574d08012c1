//! Tells a wild pointer from a good one without crashing: real objects hold unset fields.

use crate::{Type, segment_of};

/// A C string longer than this is taken for none.
const MAX_TEXT: usize = 1 << 24;
/// No page is smaller.
const PAGE: usize = 4096;

/// What is known of memory. It is good while nothing is freed, as for one print.
#[derive(Default)]
pub struct Probe {
    readable_pages: foldhash::HashSet<usize>,
}

/// Copies from `address` through the kernel, which reports a fault instead of raising it.
fn peek(address: *const u8, buffer: &mut [u8]) -> bool {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address.cast_mut().cast(), iov_len: buffer.len() };
    // SAFETY: the kernel checks the source, and the target is our own buffer.
    let copied = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    copied == buffer.len() as isize
}

impl Probe {
    fn can_read_byte(&mut self, address: *const u8) -> bool {
        let page = address.addr() / PAGE;
        self.readable_pages.contains(&page)
            || (peek(address, &mut [0]) && self.readable_pages.insert(page))
    }

    /// Whether every one of `len` bytes can be read.
    pub fn can_read_all(&mut self, first: *const u8, len: usize) -> bool {
        let mut offsets = (0..len).step_by(PAGE).chain(len.checked_sub(1));
        offsets.all(|offset| self.can_read_byte(first.wrapping_add(offset)))
    }

    /// Whether a pointer to a vtable could lie at `address`.
    pub fn has_vtable(&mut self, address: *const u8) -> bool {
        const WORD: usize = size_of::<usize>();
        self.can_read_all(address, WORD) && {
            // SAFETY: the word can be read.
            let vtable = unsafe { address.cast::<usize>().read_unaligned() };
            // Its offset to the top and its type information come before it.
            vtable.is_multiple_of(WORD) && segment_of(vtable.wrapping_sub(2 * WORD)).is_some()
        }
    }

    /// Whether the first and the last of `count` values can be read.
    pub fn can_read(&mut self, first: *const u8, ty: Type, count: usize) -> bool {
        count.checked_mul(ty.size()).is_some_and(|len| {
            len == 0
                || (self.can_read_byte(first) && self.can_read_byte(first.wrapping_add(len - 1)))
        })
    }

    /// Whether a `ty` could lie at `address`.
    pub fn is_object(&mut self, ty: Type, address: *const u8) -> bool {
        ty.size() > 0
            && address.addr().is_multiple_of(ty.align().max(1))
            && self.can_read(address, ty, 1)
            && (!ty.class().is_some_and(|class| class.is_dynamic()) || self.has_vtable(address))
    }

    /// Whether characters of this width end in a zero, within readable memory.
    pub fn is_c_string(first: *const u8, width: usize) -> bool {
        let (mut page, mut at) = ([0; PAGE], first);
        while first.addr().is_multiple_of(width) && at.addr() - first.addr() < MAX_TEXT {
            let rest = &mut page[at.addr() % PAGE..];
            if !peek(at, rest) {
                return false;
            }
            if rest.chunks(width).any(|unit| unit.iter().all(|&byte| byte == 0)) {
                return true;
            }
            at = at.wrapping_add(rest.len());
        }
        false
    }
}
