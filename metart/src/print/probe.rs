//! Tells a wild pointer from a good one without crashing: real objects hold unset fields.

use super::Trust;
use crate::container::Run;
use crate::{Arg, Type, segment_of};

/// A C string longer than this is shown as an address.
const MAX_TEXT: usize = 1 << 24;
const PAGE: usize = 4096;

/// Copies from `address` through the kernel, which reports a fault instead of raising it.
fn peek(address: *const u8, buffer: &mut [u8]) -> bool {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address.cast_mut().cast(), iov_len: buffer.len() };
    // SAFETY: the kernel checks the source, and the target is our own buffer.
    let copied = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    copied == buffer.len() as isize
}

fn is_readable(first: *const u8, len: usize) -> bool {
    len == 0 || (peek(first, &mut [0]) && peek(first.wrapping_add(len - 1), &mut [0]))
}

pub(super) fn is_readable_run(run: Run) -> bool {
    run.len.checked_mul(run.element.ty.size()).is_some_and(|len| is_readable(run.first, len))
}

/// Whether a `ty` could lie at `address`.
pub(super) fn is_object(ty: Type, address: *const u8) -> bool {
    let has_vtable = || {
        let mut word = [0; size_of::<usize>()];
        peek(address, &mut word) && segment_of(usize::from_ne_bytes(word)).is_some()
    };
    ty.size() > 0
        && address.addr().is_multiple_of(ty.align().max(1))
        && is_readable(address, ty.size())
        && (!ty.class().is_some_and(|class| class.is_dynamic()) || has_vtable())
}

/// Whether a pointer to characters is known, or is a literal, and ends in readable memory.
pub(super) fn is_c_string(pointer: Arg, trust: Trust) -> bool {
    let (first, width) = (pointer.address(), pointer.ty().size());
    let is_literal = crate::literals::is_literal(first.addr());
    if !(trust == Trust::Single || (trust == Trust::Unknown && is_literal))
        || !first.addr().is_multiple_of(width)
    {
        return false;
    }
    let (mut page, mut at) = ([0; PAGE], first.cast_const());
    while at.addr() - first.addr() < MAX_TEXT {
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
