//! What replicas need that has no safe form: the memory of an array, locks on a file's bytes, and `fork`.

use metart::managed::{Handle, Kept, Permit};
use metart::{Arg, Type};
use std::cell::Cell;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A pointer to a copy of `bytes`, which are elements of `ty`. A NUL follows them.
pub fn buffer(permit: Permit, ty: Type, bytes: &[u8], is_const: bool) -> Handle {
    let memory = Rc::new(Kept(vec![Cell::new(0u8); bytes.len() + ty.align() + 16]));
    let start = memory.0.as_ptr().cast::<u8>().cast_mut();
    let first = start.wrapping_add(start.align_offset(ty.align().max(16)));
    // SAFETY: the bytes fit after the padding, in cells that the handle keeps.
    unsafe {
        first.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        Handle::lent(permit, Arg::buffer(ty, first, bytes.len(), is_const), bytes.len(), memory)
    }
}

/// Copies one buffer to another that may be written, and has the same length.
pub fn copy_buffer(permit: Permit, from: Arg, to: Arg) {
    let len =
        permit.bytes(to).filter(|_| to.shape().is_buffer() && !to.is_const()).map(<[u8]>::len);
    if let Some(bytes) = permit.bytes(from).filter(|it| Some(it.len()) == len) {
        // SAFETY: under the permit, a buffer that is not const is so many bytes that can be written.
        unsafe { to.address().copy_from(bytes.as_ptr(), bytes.len()) }
    }
}

/// Such a lock belongs to the open file, so it ends with its process. A `len` of 0 has no end.
fn lock(file: &File, command: libc::c_int, kind: libc::c_int, start: u64, len: u64) -> libc::c_int {
    // SAFETY: zeros are a valid `flock`, which is all that these commands read and write.
    unsafe {
        let mut lock: libc::flock = std::mem::zeroed();
        (lock.l_type, lock.l_start, lock.l_len) = (kind as _, start as _, len as _);
        match libc::fcntl(file.as_raw_fd(), command, &raw mut lock) {
            0 => lock.l_type.into(),
            _ => libc::F_UNLCK,
        }
    }
}

/// Has a shared lock on all bytes from `start` on, which is not 0, and on no others.
pub fn share_bytes_from(file: &File, start: Option<u64>) {
    start.inspect(|&start| _ = lock(file, libc::F_OFD_SETLK, libc::F_RDLCK, start, 0));
    lock(file, libc::F_OFD_SETLK, libc::F_UNLCK, 0, start.unwrap_or(0));
}

/// Takes a shared lock on some bytes, unless another process has an exclusive one.
pub fn share_bytes(file: &File, start: u64, len: u64) {
    lock(file, libc::F_OFD_SETLK, libc::F_RDLCK, start, len);
}

/// Whether another open file has a lock on this byte.
pub fn is_byte_locked(file: &File, offset: u64) -> bool {
    lock(file, libc::F_OFD_GETLK, libc::F_WRLCK, offset, 1) != libc::F_UNLCK
}

/// A copy of this process that runs one closure, silently. Dropping it kills it.
pub struct Child {
    pid: Option<libc::pid_t>,
    /// In a page that both processes share.
    progress: *mut AtomicU64,
}

pub enum Ending {
    Finished,
    /// By a fault or by `exit`, after it had last reported this progress.
    Crashed(u64),
    /// Something outside has ended it.
    Killed,
}

const FINISHED: u64 = u64::MAX;
const FAULTS: [libc::c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP];

impl Child {
    /// `run` gets a function by which it reports its progress.
    pub fn start(run: impl FnOnce(&dyn Fn(u64))) -> io::Result<Child> {
        let (access, sharing) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping is zeroed, and lasts until `drop`. The child never returns: at worst it
        // waits for a lock that another thread held at the fork, until it is killed.
        unsafe {
            let page = libc::mmap(std::ptr::null_mut(), size_of::<u64>(), access, sharing, -1, 0);
            if page == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            let mut child = Child { pid: None, progress: page.cast() };
            match libc::fork() {
                -1 => return Err(io::Error::last_os_error()),
                0 => {}
                pid => {
                    child.pid = Some(pid);
                    return Ok(child);
                }
            }
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            FAULTS.iter().for_each(|&signal| _ = libc::signal(signal, libc::SIG_DFL));
            let null = libc::open(c"/dev/null".as_ptr(), libc::O_RDWR);
            (0..=2).for_each(|standard| _ = libc::dup2(null, standard));
            // A library that calls `exit` must not run this program's handlers, or flush its files.
            libc::atexit(end_at_once);
            let report = |progress| (*child.progress).store(progress, Relaxed);
            _ = catch_unwind(AssertUnwindSafe(|| run(&report)));
            report(FINISHED);
            libc::_exit(0)
        }
    }

    /// How it has ended, if it has.
    pub fn try_wait(&mut self) -> Option<Ending> {
        let mut status = 0;
        // SAFETY: it is our own child, and the page is still mapped.
        let (found, progress) = unsafe {
            (
                libc::waitpid(self.pid?, &raw mut status, libc::WNOHANG),
                (*self.progress).load(Relaxed),
            )
        };
        // It is -1 if the program ignores `SIGCHLD`, and then the child has gone too.
        self.pid.take_if(|_| found != 0)?;
        Some(match progress {
            FINISHED => Ending::Finished,
            _ if libc::WIFSIGNALED(status) && !FAULTS.contains(&libc::WTERMSIG(status)) => {
                Ending::Killed
            }
            _ => Ending::Crashed(progress),
        })
    }
}

extern "C" fn end_at_once() {
    // SAFETY: it ends the process, and needs nothing.
    unsafe { libc::_exit(1) }
}

impl Drop for Child {
    fn drop(&mut self) {
        // SAFETY: the child has not been waited for, so the id is still its own. Nothing uses the page again.
        unsafe {
            if let Some(pid) = self.pid {
                libc::kill(pid, libc::SIGKILL);
                libc::waitpid(pid, std::ptr::null_mut(), 0);
            }
            libc::munmap(self.progress.cast(), size_of::<u64>());
        }
    }
}
