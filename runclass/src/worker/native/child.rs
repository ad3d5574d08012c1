//! Runs code in a copy of this process.

use crate::failure::{Failure, Result};
use rustix::process::{DumpableBehavior, Pid, WaitOptions, set_dumpable_behavior, waitpid};
use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Ends a child that loops in a corrupt container, or waits for a lock whose thread was not forked.
const TIME_LIMIT_SECONDS: u32 = 30;

/// The bytes that `work` gives. They are missing or cut short if it crashes.
pub fn in_child(work: impl FnOnce() -> Vec<u8>) -> Result<Vec<u8>> {
    let cannot = |cause| Failure::cannot("look at the objects", cause);
    let (mut reader, mut writer) = io::pipe().map_err(cannot)?;
    // SAFETY: the child only reads the objects, allocates and writes to its pipe. glibc keeps its
    // allocator usable across a fork.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // A crash here is expected, and must leave no core file and call no handler of the library's.
        _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
        // SAFETY: a default action runs no code, and `_exit` runs no destructor of the parent's
        // objects.
        unsafe {
            for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGALRM] {
                libc::signal(signal, libc::SIG_DFL);
            }
            libc::alarm(TIME_LIMIT_SECONDS);
            _ = catch_unwind(AssertUnwindSafe(|| writer.write_all(&work())));
            libc::_exit(0);
        }
    }
    let child = Pid::from_raw(child.max(0)).ok_or_else(|| cannot(io::Error::last_os_error()))?;
    drop(writer);
    let mut bytes = Vec::new();
    let read = reader.read_to_end(&mut bytes);
    _ = waitpid(Some(child), WaitOptions::empty());
    read.map(|_| bytes).map_err(cannot)
}
