//! All of [`super`] that is `unsafe`.
//!
//! What `pub(in crate::managed)` lets out takes a value's lifetime from its caller, since working
//! those out is the one job of the module around it. The rest is sound for any caller.

mod deletes;
mod handle;
pub(super) mod layout;
mod operand;
mod permit;
mod protocols;
mod scan;
mod selection;

pub use crate::Permit;
pub(super) use deletes::{Watch, note_freed, note_new_owner, owner_at};
pub use handle::{Handle, MemoryCache};
pub use operand::Operand;
pub(super) use protocols::Loop;
pub use protocols::{Channel, OpenStream};
pub(super) use scan::{Pointers, Region, Start, scan};
pub(super) use selection::Selection;

/// How long this thread has run. Unlike the clock, it stands still while others have the processor.
pub(super) fn thread_time() -> std::time::Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// What all handles share.
pub(super) struct OneThread<T>(pub T);

// SAFETY: each handle is made under a permit, which vouches that one thread at a time uses any.
unsafe impl<T> Sync for OneThread<T> {}
