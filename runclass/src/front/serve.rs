//! `runclass serve`: JSON-RPC on a Unix socket, one message to a line.
//!
//! Invariant: each client has a worker of its own, so its objects and its crashes are its own.

use crate::failure::{Failure, Result};
use crate::poll::Polled;
use crate::service::{MAX_MESSAGE_BYTES, Service};
use crate::session::Setup;
use rustix::fs::Mode;
use rustix::process::umask;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::{fs, thread};

pub fn run(setup: &Setup, path: &Path) -> Result<u8> {
    // A module that cannot be loaded is reported now, and not to the first client.
    Service::start(setup.clone())?;
    let cannot = |cause| Failure::cannot(format_args!("listen on {}", path.display()), cause);
    let mut signals = ending_signals()?;
    let listener = listen(path).map_err(cannot)?;
    let setup = setup.clone();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let setup = setup.clone();
            // A client that goes away in the middle of a line needs no report.
            thread::spawn(move || _ = attend(client, setup));
        }
    });
    println!("listening on {}", path.display());
    signals.forever().next();
    fs::remove_file(path).map(|()| 0).map_err(cannot)
}

/// The signals that ask a server to end.
pub(super) fn ending_signals() -> Result<Signals> {
    Signals::new([SIGINT, SIGTERM, SIGHUP])
        .map_err(|cause| Failure::cannot("handle signals", cause))
}

fn listen(path: &Path) -> io::Result<UnixListener> {
    let is_socket = path.symlink_metadata().is_ok_and(|it| it.file_type().is_socket());
    if is_socket
        && UnixStream::connect(path).is_err_and(|it| it.kind() == ErrorKind::ConnectionRefused)
    {
        fs::remove_file(path)?;
    }
    // The socket is its owner's alone from its first moment.
    let mask = umask(Mode::from_raw_mode(0o177));
    let listener = UnixListener::bind(path);
    umask(mask);
    listener.map_err(|error| match (error.kind(), is_socket) {
        (ErrorKind::AddrInUse, true) => io::Error::other("another server is listening there"),
        (ErrorKind::AddrInUse, false) => io::Error::other("a file is there: choose another path"),
        _ => error,
    })
}

fn attend(client: UnixStream, setup: Setup) -> io::Result<()> {
    let mut service =
        Service::start(setup).inspect_err(super::report::error).map_err(io::Error::other)?;
    let mut messages = BufReader::new(Polled(client));
    let mut line = Vec::new();
    while messages.by_ref().take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line)? > 0 {
        if line.len() as u64 == MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
            messages.skip_until(b'\n')?;
        }
        if let Some(reply) = (!line.trim_ascii().is_empty()).then(|| service.reply(&line)).flatten()
        {
            messages.get_mut().0.write_all(&reply)?;
        }
        line.clear();
    }
    Ok(())
}
