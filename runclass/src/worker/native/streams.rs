//! Sets up the worker's standard streams and signals as a C++ program would find them.

use rustix::process::{Signal, set_parent_process_death_signal};
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// Moves the session's socket off standard input, which then reads as empty.
pub fn take_channel() -> io::Result<UnixStream> {
    let channel = io::stdin().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    // A library that hangs must not outlive its session.
    set_parent_process_death_signal(Some(Signal::KILL))?;
    // SAFETY: `stdout` is the C library's own stream, and a default action runs no code of ours.
    unsafe {
        // As on a terminal, so that the lines before a crash are seen.
        libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IOLBF, 0);
        // Rust's and Python's handlers would change how a crash looks.
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGPIPE, libc::SIGINT] {
            libc::signal(signal, libc::SIG_DFL);
        }
    }
    Ok(channel.into())
}

pub fn flush_library_output() {
    // SAFETY: `stdout` is the C library's own stream.
    unsafe { libc::fflush(stdout) };
}
