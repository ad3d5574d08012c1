//! Waits for descriptors.

use rustix::event::{PollFd, PollFlags, poll};
use std::cell::Cell;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

/// Spins briefly until `has_come`, since waking an idle processor takes longer than a whole remote
/// call.
pub(crate) fn comes_soon(mut has_come: impl FnMut() -> bool) -> bool {
    const MOMENT: Duration = Duration::from_micros(100);
    thread_local! {
        /// On a busy machine a yield loses a whole time slice, and sleeping is quicker.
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

/// Waits until one of them is ready, or for `wait` if that is given. A signal ends the wait.
pub(crate) fn until_ready(polled: &mut [PollFd], wait: Option<Duration>) {
    let mut has_news = |wait: Option<Duration>| {
        poll(polled, wait.and_then(|it| it.try_into().ok()).as_ref()) != Ok(0)
    };
    if wait == Some(Duration::ZERO) || !comes_soon(|| has_news(Some(Duration::ZERO))) {
        has_news(wait);
    }
}

/// Which descriptors can be read, or have closed, within `wait` if that is given. A signal ends the
/// wait.
pub fn readable<const N: usize>(
    descriptors: [Option<BorrowedFd>; N],
    wait: Option<Duration>,
) -> [bool; N] {
    let watch = |descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN);
    let mut polled: Vec<_> = descriptors.into_iter().flatten().map(watch).collect();
    until_ready(&mut polled, wait);
    let mut events = polled.iter().map(PollFd::revents);
    descriptors.map(|it| it.and_then(|_| events.next()).is_some_and(|it| !it.is_empty()))
}

/// A socket that sleeps in `poll`. One that sleeps in `read` is woken for nothing each time that its
/// peer takes a message, which costs a remote call more than its own work does.
#[derive(Debug)]
pub struct Polled(pub UnixStream);

impl Read for Polled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        readable([Some(self.0.as_fd())], None);
        self.0.read(buffer)
    }
}
