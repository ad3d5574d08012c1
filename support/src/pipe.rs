//! Ends the process quietly when the reader of its output has gone, as in `command | head`.
//!
//! Invariant: a broken socket, or a pipe to a child, does not end the process.

use libc::{POLLERR, POLLHUP, SIG_DFL, SIGPIPE, STDERR_FILENO, STDOUT_FILENO, c_int, pollfd};

pub(crate) fn end_quietly_when_output_closes() {
    let handler: extern "C" fn(c_int) = on_broken_pipe;
    // SAFETY: the handler calls only async-signal-safe functions.
    unsafe { libc::signal(SIGPIPE, handler as libc::sighandler_t) };
}

extern "C" fn on_broken_pipe(_signal: c_int) {
    let mut outputs = [STDOUT_FILENO, STDERR_FILENO].map(|fd| pollfd { fd, events: 0, revents: 0 });
    // SAFETY: the pointer and the count describe `outputs`.
    unsafe { libc::poll(outputs.as_mut_ptr(), outputs.len() as libc::nfds_t, 0) };
    if outputs.iter().any(|output| output.revents & (POLLERR | POLLHUP) != 0) {
        // SAFETY: neither call touches memory. The signal arrives when this handler returns.
        unsafe {
            libc::signal(SIGPIPE, SIG_DFL);
            libc::raise(SIGPIPE);
        }
    }
}
