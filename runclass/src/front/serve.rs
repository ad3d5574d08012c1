//! `runclass serve`: remote objects on a Unix socket and over NATS, and JSON-RPC on the socket.
//!
//! Invariant: each client has a worker of its own, so its objects and its crashes are its own, until
//! it looks up an object that another has published.

use crate::failure::{Failure, Result};
use crate::log::non_negative;
use crate::service::{MAX_MESSAGE_BYTES, Service, envelope};
use crate::session::{Session, Setup};
use crate::worker::Conditions;
use metart_remote::poll::Polled;
use metart_remote::server::{self, GREETING, Limits, Pool};
use metart_remote::{Address, Permissions, nats};
use rustix::fs::Mode;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit, umask};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("address").required(true).multiple(true)))]
pub struct ServeOptions {
    /// Where to make a Unix socket. Its clients have all permissions but `compiler`
    #[arg(long, value_name = "PATH", group = "address")]
    socket: Option<PathBuf>,
    /// Serve as NAME on a broker. Credentials come from NATS_CREDS, NATS_USER and the like
    #[arg(long, value_name = "nats://HOST:PORT/NAME", group = "address")]
    nats: Option<String>,
    /// What clients over NATS may do beyond calling public methods and reading fields
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    allow: Vec<Allowed>,
    /// How many clients may be connected at once
    #[arg(long, value_name = "N", default_value_t = 256)]
    max_clients: usize,
    /// How many objects one client may hold
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    max_objects: usize,
    /// The size of a proxy's request, and of its reply
    #[arg(long, value_name = "BYTES", default_value_t = MAX_MESSAGE_BYTES)]
    #[arg(value_parser = clap::value_parser!(u64).range(1 << 10..=1 << 30))]
    max_message: u64,
    /// Free the objects of a client over NATS that has been silent for SECONDS
    #[arg(long, value_name = "SECONDS", default_value_t = 10.0, value_parser = lease)]
    lease: f64,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Allowed {
    /// Change what is not public, and send by value objects that have private fields
    PrivateWrites,
    /// Call what takes a std::filesystem::path, or gives a FILE* or a file stream
    Files,
    /// See addresses, and index raw pointers
    Addresses,
    /// View an object, or a void*, as another class
    Casts,
    /// Have templates instantiated, if the server was given headers. This holds for the socket too
    Compiler,
}

fn lease(text: &str) -> Result<f64, String> {
    let seconds = non_negative(text).map_err(|it| it.to_string())?;
    (0.1..=1e6)
        .contains(&seconds)
        .then_some(seconds)
        .ok_or_else(|| "it is from 0.1 to 1000000".into())
}

impl ServeOptions {
    fn permissions(&self) -> Permissions {
        use Allowed::*;
        let [private_writes, files, addresses, casts] =
            [PrivateWrites, Files, Addresses, Casts].map(|it| self.allow.contains(&it));
        Permissions { private_writes, files, addresses, casts }
    }
}

fn start_pool(setup: &Setup, options: &ServeOptions) -> Result<Arc<Pool>> {
    // A module that cannot be loaded is reported now, and not to the first client.
    let session = Session::start(setup.clone().pinned(), Conditions::default(), false)?;
    let (modules, setup) =
        (session.modules.iter().map(|it| it.name.clone()).collect(), session.setup.clone());
    let limits = Limits {
        message: options.max_message as usize,
        objects: options.max_objects,
        clients: options.max_clients,
        time: setup.time_limit,
        lease: Duration::from_secs_f64(options.lease),
    };
    let command = move || {
        let mut command = setup.command(["served"]);
        nats::SECRET_VARIABLES.iter().for_each(|it| _ = command.env_remove(it));
        command
    };
    // Each client takes several descriptors.
    let files = getrlimit(Resource::Nofile);
    let needed = files.current.map(|it| it.max((options.max_clients as u64).saturating_mul(8)));
    _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: needed.min(files.maximum.or(needed)), ..files },
    );
    Ok(Pool::new(command, modules, limits))
}

pub fn run(mut setup: Setup, options: &ServeOptions) -> Result<u8> {
    setup.forbids_compiler = !options.allow.contains(&Allowed::Compiler);
    let broker = match options.nats.as_ref().map(Address::parse_argument).transpose()? {
        Some(Address::Path(_)) => {
            return Err(Failure::syntax("write `--nats nats://HOST:PORT/NAME`"));
        }
        Some(Address::Nats(address)) => Some(address),
        None => None,
    };
    let pool = start_pool(&setup, options)?;
    broker.iter().try_for_each(|it| server::listen(&pool, it, options.permissions()))?;
    let mut signals = ending_signals()?;
    let cannot =
        |path: &Path, cause| Failure::cannot(format_args!("listen on {}", path.display()), cause);
    if let Some(path) = &options.socket {
        let listener = listen(path).map_err(|cause| cannot(path, cause))?;
        let (setup, pool) = (setup.clone(), pool.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (setup, pool) = (setup.clone(), pool.clone());
                // A client that goes away in the middle of a line needs no report.
                thread::spawn(move || _ = attend(client, setup, &pool));
            }
        });
        println!("listening on {}", path.display());
    }
    broker.inspect(|address| println!("listening on {address}"));
    signals.forever().next();
    let removed = options
        .socket
        .iter()
        .try_for_each(|it| fs::remove_file(it).map_err(|cause| cannot(it, cause)));
    pool.close();
    removed.map(|()| 0)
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

/// Returns whether there was another line.
fn read_line(messages: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    messages.take(MAX_MESSAGE_BYTES).read_until(b'\n', line)?;
    if line.len() as u64 == MAX_MESSAGE_BYTES && !line.ends_with(b"\n") {
        messages.skip_until(b'\n')?;
    }
    Ok(!line.is_empty())
}

/// The first line tells a proxy from a client of JSON-RPC.
fn attend(client: UnixStream, setup: Setup, pool: &Arc<Pool>) -> io::Result<()> {
    let (mut messages, mut line) = (BufReader::new(Polled(client)), Vec::new());
    if !read_line(&mut messages, &mut line)? {
        return Ok(());
    } else if line.starts_with(GREETING.as_bytes()) {
        pool.attend(messages.into_inner().0, &line, Permissions::ALL);
        return Ok(());
    }
    let _place = match pool.take_place() {
        Ok(place) => place,
        Err(error) => {
            let refusal = envelope::reply(&line, |_, _| Err(Failure::from(error.clone()).into()));
            return messages.get_mut().0.write_all(&refusal.unwrap_or_default());
        }
    };
    let mut service =
        Service::start(setup).inspect_err(super::report::error).map_err(io::Error::other)?;
    loop {
        if let Some(reply) = (!line.trim_ascii().is_empty()).then(|| service.reply(&line)).flatten()
        {
            messages.get_mut().0.write_all(&reply)?;
        }
        if !read_line(&mut messages, &mut line)? {
            return Ok(());
        }
    }
}
