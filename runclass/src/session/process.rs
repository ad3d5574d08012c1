//! One worker process: starts it, exchanges messages with it, and tells how it ended.
//!
//! Invariant: requests and replies have a socket of their own, so nothing that the library prints
//! can be taken for a reply.

use super::loaded::LoadedFiles;
use super::output::Output;
use super::setup::Setup;
use crate::failure::{Failure, FailureKind, INTERRUPT, Result};
use crate::protocol;
use crate::worker::{Conditions, MemoryFill};
use metart_remote::poll::readable;
use metart_remote::server::describe_exit;
use rustix::process::{Pid, Signal, kill_process_group};
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// How often the time limit and Ctrl-C are checked while the worker is silent.
const TICK: Duration = Duration::from_millis(50);

/// How long a worker that has nothing left to do may take to exit.
const EXIT_LIMIT: Duration = Duration::from_secs(2);

pub struct Process {
    child: Child,
    channel: UnixStream,
    /// Its standard output and standard error, until they close.
    pipes: [Option<File>; 2],
    reply: Vec<u8>,
    buffer: Box<[u8]>,
}

impl Process {
    pub fn start(setup: &Setup, conditions: Conditions) -> Result<Process> {
        let cannot = |cause| Failure::cannot("start a worker", cause);
        let (channel, theirs) = UnixStream::pair().map_err(cannot)?;
        let flags = Conditions { ignores_adapters: setup.ignores_adapters, ..conditions }.flags();
        let mut command = setup.command(["worker"].into_iter().chain(flags));
        command.envs(conditions.memory.map(heap_tunables));
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, it does not get the terminal's Ctrl-C.
        let mut child = command.process_group(0).spawn().map_err(cannot)?;
        let pipes =
            [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
        let pipes = pipes.map(|pipe| pipe.map(File::from));
        Ok(Process { child, channel, pipes, reply: Vec::new(), buffer: vec![0; 1 << 16].into() })
    }

    pub fn loaded_files(&self) -> LoadedFiles {
        LoadedFiles::of_process(self.child.id())
    }

    /// How it ended, if it has.
    pub fn exit_failure(&mut self, output: &mut Output) -> Option<Failure> {
        matches!(self.child.try_wait(), Ok(Some(_))).then(|| self.crash(output))
    }

    /// Sends a message, and waits for the one that answers it. After a failure the process is gone.
    pub fn exchange(
        &mut self,
        request: &[u8],
        setup: &Setup,
        output: &mut Output,
    ) -> Result<Vec<u8>> {
        let start = Instant::now();
        let mut is_open = self.channel.write_all(request).is_ok();
        while is_open && protocol::missing(&self.reply) > 0 {
            if setup.interrupt.swap(false, Ordering::Relaxed) {
                return Err(Failure {
                    cause: Some(INTERRUPT.to_owned()),
                    ..self.stop("it was interrupted", output)
                });
            }
            if let Some(limit) = setup.time_limit.filter(|limit| start.elapsed() > *limit) {
                let seconds = limit.as_secs_f64();
                let reason = format!("it ran past the time limit of {seconds} s (see --timeout)");
                return Err(self.stop(&reason, output));
            }
            is_open = self.receive(output);
        }
        if is_open { Ok(std::mem::take(&mut self.reply)) } else { Err(self.crash(output)) }
    }

    /// Waits a moment for what the worker sends, and returns whether more can come.
    fn receive(&mut self, output: &mut Output) -> bool {
        match self.forward_output(TICK, output) {
            // A process that the library forked may hold the socket open.
            false => matches!(self.child.try_wait(), Ok(None)),
            true => match self.channel.read(&mut self.buffer) {
                Ok(len) => {
                    self.reply.extend(&self.buffer[..len]);
                    len > 0
                }
                Err(error) => error.kind() == ErrorKind::Interrupted,
            },
        }
    }

    /// Passes on what the library has printed, and returns whether the channel can be read.
    fn forward_output(&mut self, wait: Duration, output: &mut Output) -> bool {
        let [out, error] = self.pipes.each_ref().map(|pipe| pipe.as_ref().map(File::as_fd));
        // The channel is looked at first, so all that was printed before a reply is seen with it.
        let [has_reply, has_output @ ..] =
            readable([Some(self.channel.as_fd()), out, error], Some(wait));
        for (stream, pipe) in self.pipes.iter_mut().enumerate().filter(|it| has_output[it.0]) {
            // One read empties a pipe, which holds no more than the buffer.
            match pipe.as_mut().map(|pipe| pipe.read(&mut self.buffer)) {
                Some(Ok(0)) => *pipe = None,
                Some(Ok(len)) => output.add(stream == 1, &self.buffer[..len]),
                _ => {}
            }
        }
        has_reply
    }

    fn stop(&mut self, reason: &str, output: &mut Output) -> Failure {
        self.kill();
        self.forward_output(Duration::ZERO, output);
        Failure::new(FailureKind::Stopped, format!("the library was stopped: {reason}"))
    }

    fn crash(&mut self, output: &mut Output) -> Failure {
        self.await_exit(output);
        let (cause, message) = describe_exit(self.child.wait().ok());
        Failure { cause: Some(cause), ..Failure::new(FailureKind::Crash, message) }
    }

    /// Lets it end by itself, so that the library flushes its files.
    pub fn finish(mut self, output: &mut Output) {
        _ = self.channel.shutdown(Shutdown::Write);
        self.await_exit(output);
    }

    fn await_exit(&mut self, output: &mut Output) {
        let start = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && start.elapsed() < EXIT_LIMIT {
            self.forward_output(Duration::ZERO, output);
            std::thread::sleep(Duration::from_micros(500));
        }
        self.kill();
        self.forward_output(Duration::ZERO, output);
    }

    fn kill(&mut self) {
        // Until the child has been reaped, no other process can have its group's id.
        if let Ok(None) = self.child.try_wait() {
            _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            _ = self.child.kill();
            _ = self.child.wait();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Has glibc fill each block that it hands out. Its thread cache would skip that.
fn heap_tunables(memory: MemoryFill) -> (&'static str, String) {
    const NAME: &str = "GLIBC_TUNABLES";
    let others = std::env::var(NAME).map_or_else(|_| String::new(), |others| others + ":");
    (NAME, format!("{others}glibc.malloc.tcache_count=0:glibc.malloc.perturb={}", !memory.fill()))
}
