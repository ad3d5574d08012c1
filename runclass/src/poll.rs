//! Waits for descriptors.

use std::io::{self, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;

/// Which descriptors can be read, or have closed. A negative one never can, and a negative
/// `wait_ms` is for ever. A signal ends the wait.
pub fn readable<const N: usize>(descriptors: [RawFd; N], wait_ms: i32) -> [bool; N] {
    let mut polled = descriptors.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    // SAFETY: the pointer and the count describe `polled`.
    unsafe { libc::poll(polled.as_mut_ptr(), N as libc::nfds_t, wait_ms) };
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
