//! Waits for descriptors.

use std::cell::Cell;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

/// Stays awake for a moment, since waking an idle processor takes longer than a whole remote call.
fn comes_soon(mut has_come: impl FnMut() -> bool) -> bool {
    const MOMENT: Duration = Duration::from_micros(100);
    thread_local! {
        /// On a busy machine a yield loses a whole time slice, and sleeping is the quicker way.
        static BUSY_UNTIL: Cell<Instant> = Cell::new(Instant::now());
    }
    let start = Instant::now();
    let is_idle = BUSY_UNTIL.get() <= Instant::now();
    while is_idle && start.elapsed() < MOMENT {
        if has_come() {
            return true;
        }
        std::thread::yield_now();
    }
    if start.elapsed() > 10 * MOMENT {
        BUSY_UNTIL.set(start + 1000 * MOMENT);
    }
    false
}

/// Which descriptors can be read, or have closed. A negative one never can, and a negative
/// `wait_ms` is for ever. A signal ends the wait.
pub fn readable<const N: usize>(descriptors: [RawFd; N], wait_ms: i32) -> [bool; N] {
    let mut polled = descriptors.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    // SAFETY: the pointer and the count describe `polled`.
    let mut poll = |wait_ms| unsafe { libc::poll(polled.as_mut_ptr(), N as libc::nfds_t, wait_ms) };
    if wait_ms == 0 || !comes_soon(|| poll(0) != 0) {
        poll(wait_ms);
    }
    polled.map(|it| it.revents != 0)
}

/// A socket that sleeps in `poll`. One that sleeps in `read` is woken for nothing each time that its
/// peer takes a message, which costs a remote call more than its own work does.
#[derive(Debug)]
pub struct Polled(pub UnixStream);

impl Read for Polled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        readable([self.0.as_raw_fd()], -1);
        self.0.read(buffer)
    }
}
