//! Runs a command to its end, and keeps what it printed.
//!
//! Invariant: a command that hangs is killed, and fails its test.

use std::env;
use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

/// Long enough for a whole build on a busy machine.
const TIME_LIMIT: Duration = Duration::from_secs(1200);
const POLL_INTERVAL: Duration = Duration::from_millis(4);

/// A command that has yet to run.
#[must_use]
#[derive(Debug)]
pub struct Run {
    command: Command,
    input: Vec<u8>,
}

impl Run {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new(program);
        // Cargo sets this for tests; a user's programs must run without it.
        command.env_remove("LD_LIBRARY_PATH");
        Self { command, input: Vec::new() }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// With the product under test where a shell, pkg-config and CMake look first.
    pub fn with_prefix(self) -> Self {
        self.with_install(crate::prefix())
    }

    /// Like [`with_prefix`](Self::with_prefix), for another installation.
    pub fn with_install(self, prefix: &Path) -> Self {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = std::iter::once(prefix.join("bin")).chain(env::split_paths(&inherited));
        self.env("PATH", env::join_paths(folders).unwrap())
            .env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig"))
            .env("CMAKE_PREFIX_PATH", prefix)
    }

    /// Its standard input, which is otherwise empty.
    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// For a test that spawns the command itself, such as a server.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Runs it, however it may end.
    #[track_caller]
    pub fn output(mut self) -> Outcome {
        let command = format!("{:?}", self.command);
        let [mut input, stdout, stderr] = [(); 3].map(|()| tempfile::tempfile().unwrap());
        input.write_all(&self.input).and_then(|()| input.rewind()).unwrap();
        self.command.stdin(input);
        self.command.stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        let mut child = match self.command.spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot start {command}: {error}"),
        };
        let in_time = ends_in_time(&mut child);
        let status = child.wait().unwrap();
        let outcome = Outcome { command, status, stdout: text(stdout), stderr: text(stderr) };
        assert!(in_time, "killed after {TIME_LIMIT:?}: {outcome}");
        outcome
    }

    /// Runs it, and demands exit code 0.
    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        self.exits(0)
    }

    /// Runs a doctest suite, and demands that it made some checks and that all of them held.
    #[track_caller]
    pub fn passes(self) -> Outcome {
        let outcome = self.succeeds();
        let checks = outcome.stdout.split_once("[doctest] assertions:").map(|(_, it)| it.trim());
        assert!(checks.is_some_and(|it| !it.starts_with('0')), "nothing was checked: {outcome}");
        outcome
    }

    /// Runs it, and demands this exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        let outcome = self.output();
        assert!(outcome.status.code() == Some(code), "expected exit code {code}: {outcome}");
        outcome
    }

    /// Runs it, and demands an orderly failure: neither success, nor a signal, nor a panic.
    #[track_caller]
    pub fn fails(self) -> Outcome {
        let outcome = self.output();
        let orderly = !matches!(outcome.status.code(), None | Some(0))
            && !outcome.stderr.contains("panicked at");
        assert!(orderly, "expected an orderly failure: {outcome}");
        outcome
    }
}

fn ends_in_time(child: &mut Child) -> bool {
    let start = Instant::now();
    while child.try_wait().unwrap().is_none() {
        if start.elapsed() > TIME_LIMIT {
            child.kill().unwrap();
            return false;
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    true
}

fn text(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// How a command ended. It displays as the command and all that it printed.
#[derive(Debug)]
pub struct Outcome {
    command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Demands that `text` was printed, on either stream.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.has(text), "expected {text:?}: {self}");
        self
    }

    /// Demands that `text` was printed on neither stream.
    #[track_caller]
    pub fn omits(&self, text: &str) -> &Self {
        assert!(!self.has(text), "did not expect {text:?}: {self}");
        self
    }

    fn has(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, status, stdout, stderr } = self;
        write!(f, "{command}\n--- {status}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}
