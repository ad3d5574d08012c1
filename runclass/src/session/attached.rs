//! Where a session's statements run: in a process of its own, or in a server's worker.

use super::loaded::LoadedFiles;
use super::output::Output;
use super::process::Process;
use super::setup::Setup;
use crate::failure::{Failure, FailureKind, INTERRUPT, Result};
use crate::protocol::{self, Printed};
use crate::worker::Conditions;
use metart::{Error, ErrorKind};
use metart_remote::{Address, Options, Remote, encoding};
use std::sync::Arc;
use std::sync::atomic::Ordering;

#[derive(Clone)]
pub struct Server {
    pub address: Address,
    /// The name of a published object, which becomes a variable.
    pub object: Option<String>,
}

pub enum Worker {
    Own(Process),
    Attached(Remote),
}

impl Worker {
    pub fn start(setup: &Setup, conditions: Conditions) -> Result<Worker> {
        let Some(Server { address, object }) = &setup.server else {
            return Process::start(setup, conditions).map(Worker::Own);
        };
        let flag = setup.interrupt.clone();
        let interrupt = move || match flag.swap(false, Ordering::Relaxed) {
            true => Err(Error::new(ErrorKind::Callback, "it was interrupted")),
            false => Ok(()),
        };
        let options = Options { interrupt: Some(Arc::new(interrupt)), ..Options::default() };
        let remote = Remote::new(address.clone(), options);
        let connected =
            object.as_ref().map_or_else(|| remote.modules().map(drop), |it| remote.bind(it));
        connected.map_err(|cause| Failure::new(FailureKind::System, cause.message()))?;
        remote.set_timeout(setup.time_limit);
        Ok(Worker::Attached(remote))
    }

    pub fn loaded_files(&self) -> Option<LoadedFiles> {
        if let Worker::Own(process) = self { Some(process.loaded_files()) } else { None }
    }

    /// How it ended, if it is known to have.
    pub fn exit_failure(&mut self, output: &mut Output) -> Option<Failure> {
        if let Worker::Own(process) = self { process.exit_failure(output) } else { None }
    }

    /// Sends a message, and waits for the one that answers it. After a failure the objects are gone.
    pub fn exchange(
        &mut self,
        request: &[u8],
        setup: &Setup,
        output: &mut Output,
    ) -> Result<Vec<u8>> {
        let remote = match self {
            Worker::Own(process) => return process.exchange(request, setup, output),
            Worker::Attached(remote) => remote,
        };
        let error = match remote.console(request.into()).and_then(|it| encoding::decode(&it)) {
            Ok(Printed { printed, reply }) if protocol::missing(&reply) == 0 => {
                printed.chunks(usize::MAX).for_each(|it| output.add(false, it));
                return Ok(reply);
            }
            Ok(_) => Error::new(ErrorKind::Damaged, "the server's reply is cut short"),
            Err(error) => error,
        };
        let stopped =
            Failure::new(FailureKind::Stopped, format!("the statement was given up: {error}"));
        match error.kind() {
            ErrorKind::Callback => Err(Failure { cause: Some(INTERRUPT.to_owned()), ..stopped }),
            ErrorKind::Timeout => Err(stopped),
            ErrorKind::Disconnected => Err(Failure::new(FailureKind::Crash, error.message())),
            _ => {
                let mut reply = Vec::new();
                _ = protocol::encode(&Err::<(), _>(Failure::from(error)), &[], &mut reply);
                Ok(reply)
            }
        }
    }

    pub fn finish(self, output: &mut Output) {
        if let Worker::Own(process) = self {
            process.finish(output);
        }
    }
}
