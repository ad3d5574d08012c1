//! Asks the kernel which pages can be read.

use std::io::Error;

/// No page is smaller.
pub const PAGE: usize = 4096;
/// How many pages one system call tries.
const BATCH: usize = 256;

/// The pages that have been found readable.
#[derive(Default)]
pub struct Pages(foldhash::HashSet<usize>);

impl Pages {
    #[inline]
    pub fn clear(&mut self) {
        if !self.0.is_empty() {
            *self = Pages::default();
        }
    }

    /// `len` is not zero, and the range does not wrap.
    pub fn can_read(&mut self, address: usize, len: usize) -> bool {
        let (first, last) = (address / PAGE, (address + len - 1) / PAGE);
        if last - first > 1 {
            return (first..=last).step_by(BATCH).all(|at| probe(at, BATCH.min(last + 1 - at)));
        }
        (first..=last).all(|page| self.0.contains(&page) || (probe(page, 1) && self.0.insert(page)))
    }
}

/// Copies a byte of each page through the kernel, which reports a fault instead of raising it.
fn probe(first: usize, count: usize) -> bool {
    let byte = |page| libc::iovec { iov_base: super::pointer(page * PAGE), iov_len: 1 };
    let remote: smallvec::SmallVec<[_; 1]> = (first..first + count).map(byte).collect();
    let mut bytes = [0u8; BATCH];
    let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: count };
    // SAFETY: the kernel checks the sources, and the target is our own buffer.
    let copied = unsafe {
        libc::process_vm_readv(libc::getpid(), &local, 1, remote.as_ptr(), count as _, 0)
    };
    if copied < 0 && Error::last_os_error().raw_os_error() != Some(libc::EFAULT) {
        return (first..first + count).all(probe_as_signal_mask);
    }
    copied == count as isize
}

/// For emulators and sandboxes that lack the call above. The kernel reads a signal mask before it
/// rejects the request that comes with it.
fn probe_as_signal_mask(page: usize) -> bool {
    // SAFETY: the request is invalid, so nothing changes.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, -1, page * PAGE + 8, 0, 8) };
    Error::last_os_error().raw_os_error() == Some(libc::EINVAL)
}

#[cfg(test)]
#[test]
fn both_probes_agree() {
    let here = 0u8;
    let page = std::ptr::from_ref(&here).addr() / PAGE;
    assert!(probe(page, 1) && probe_as_signal_mask(page));
    assert!(!probe(1, 1) && !probe_as_signal_mask(1));
}
