//! The worker: the only process in which the library runs.

// Trusted with letting the library run, and with the C library's streams, signals and clocks.
#[allow(unsafe_code)]
mod native;

use crate::engine::Engine;
use crate::failure::{Failure, Result};
use crate::poll::Polled;
use crate::protocol::Request;
use serde::Serialize;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;

/// What fresh memory holds, on the heap and on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Memory {
    Zeroed,
    Filled,
}

impl Memory {
    pub fn fill(self) -> u8 {
        match self {
            Memory::Zeroed => 0,
            Memory::Filled => 0xa5,
        }
    }
}

/// What sets one run of some statements apart from another.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Conditions {
    /// Each statement reports the facts that the log holds.
    #[arg(long)]
    pub observes: bool,
    /// The library reads a wrong time.
    #[arg(long)]
    pub skews_clock: bool,
    #[arg(long)]
    pub memory: Option<Memory>,
}

impl Conditions {
    pub const fn observed(memory: Memory) -> Conditions {
        Conditions { observes: true, skews_clock: false, memory: Some(memory) }
    }

    pub fn flags(self) -> impl Iterator<Item = &'static str> {
        let flags = [
            (self.observes, "--observes"),
            (self.skews_clock, "--skews-clock"),
            (self.memory == Some(Memory::Zeroed), "--memory=zeroed"),
            (self.memory == Some(Memory::Filled), "--memory=filled"),
        ];
        flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag))
    }
}

/// Answers the requests that come on standard input, which is a socket, until it closes.
pub fn serve(modules: &[PathBuf], conditions: Conditions) -> io::Result<()> {
    let mut channel = BufReader::new(Polled(native::take_channel()?));
    let mut engine = load(modules, conditions);

    let mut line = Vec::new();
    while channel.read_until(b'\n', &mut line)? > 0 {
        let request = serde_json::from_slice(&line)?;
        line.clear();
        match (&mut engine, request) {
            (Err(failure), _) => encode::<()>(Err(failure.clone()), &mut line),
            (Ok(engine), Request::Query(query)) => encode(engine.answer(query), &mut line),
            (Ok(engine), Request::Evaluate { statement, answer }) => {
                encode(Ok(engine.execute(&statement, answer)), &mut line)
            }
        }?;
        native::flush_library_output();
        channel.get_mut().0.write_all(&line)?;
        line.clear();
    }
    Ok(())
}

fn load(modules: &[PathBuf], conditions: Conditions) -> Result<Engine> {
    let permit = native::permit();
    let load = || modules.iter().try_for_each(|path| permit.load(path).map(drop));
    if conditions.skews_clock {
        native::skew_for(load).map_err(|cause| Failure::cannot("skew the clock", cause))??;
    } else {
        load()?;
    }
    if let Some(memory) = conditions.memory {
        metart::fill_stack_before_calls(memory.fill());
    }
    Ok(Engine::new(permit, conditions.observes))
}

fn encode<T: Serialize>(reply: Result<T>, line: &mut Vec<u8>) -> io::Result<()> {
    serde_json::to_writer(&mut *line, &reply)?;
    line.write_all(b"\n")
}
