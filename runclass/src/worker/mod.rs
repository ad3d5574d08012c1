//! The worker: the only process in which the library runs.

// Trusted with letting the library run, and with the C library's streams, signals, clocks and `fork`.
#[allow(unsafe_code)]
mod native;
pub mod served;

use crate::engine::{Engine, Observer};
use crate::failure::{Failure, Result};
use crate::protocol::{self, Changed, Query, Request};
use metart::Built;
use metart_remote::poll::Polled;
use serde_json::Value;
use std::ffi::OsString;
use std::io::{self, BufReader, Read, Write};
use std::path::PathBuf;

/// What fresh memory holds, on the heap and on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum MemoryFill {
    Zeroed,
    Filled,
}

impl MemoryFill {
    pub fn fill(self) -> u8 {
        match self {
            MemoryFill::Zeroed => 0,
            MemoryFill::Filled => 0xa5,
        }
    }
}

/// How a worker runs statements. A second run under other conditions shows which values are unstable.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Conditions {
    /// Each statement reports the facts that the log holds.
    #[arg(long)]
    pub observes: bool,
    /// Objects with very many values are marked as not compared, so that no statement waits for them.
    #[arg(long)]
    pub skips_large_objects: bool,
    /// Objects are observed and saved by their fields.
    #[arg(long)]
    pub ignores_adapters: bool,
    /// The library reads a wrong time.
    #[arg(long)]
    pub skews_clock: bool,
    #[arg(long)]
    pub memory: Option<MemoryFill>,
}

impl Conditions {
    pub const fn observed(memory: MemoryFill) -> Conditions {
        Conditions {
            observes: true,
            skips_large_objects: false,
            ignores_adapters: false,
            skews_clock: false,
            memory: Some(memory),
        }
    }

    pub fn flags(self) -> impl Iterator<Item = &'static str> {
        let flags = [
            (self.observes, "--observes"),
            (self.skips_large_objects, "--skips-large-objects"),
            (self.ignores_adapters, "--ignores-adapters"),
            (self.skews_clock, "--skews-clock"),
            (self.memory == Some(MemoryFill::Zeroed), "--memory=zeroed"),
            (self.memory == Some(MemoryFill::Filled), "--memory=filled"),
        ];
        flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag))
    }
}

/// The module whose templates a worker instantiates, if there is one.
#[derive(clap::Args)]
pub struct Templates {
    #[arg(long)]
    built: Option<PathBuf>,
    #[arg(long)]
    forbids_compiler: bool,
    /// Long compiles are shown there, since the worker's own output counts as the library's.
    #[arg(long)]
    has_terminal: bool,
    #[arg(skip)]
    pub metagen: Option<Vec<OsString>>,
}

impl Templates {
    fn enable(self) -> metart::Result<()> {
        let Some(module) = &self.built else { return Ok(()) };
        let mut built = self.metagen.into_iter().fold(Built::open(module)?, Built::metagen);
        if self.has_terminal {
            built = built.terminal("/dev/tty".into());
        }
        if self.forbids_compiler {
            built = built.without_compiler();
        }
        built.load(native::permit()).map(drop)
    }
}

/// Answers the requests that come on standard input, which is a socket, until it closes.
pub fn serve(
    modules: &[PathBuf],
    templates: Templates,
    replicas: &[OsString],
    conditions: Conditions,
) -> io::Result<()> {
    let mut channel = BufReader::new(Polled(native::take_channel()?));
    let attach =
        |mut engine: Engine| replicas.iter().try_for_each(|it| engine.attach(it)).map(|()| engine);
    let mut engine = load(modules, templates, conditions).and_then(attach);

    let (mut request, mut reply) = (Vec::new(), Vec::new());
    while receive(&mut channel, &mut request)? {
        respond(engine.as_mut().map_err(|it| &*it), &request, &mut reply)?;
        native::flush_library_output();
        channel.get_mut().0.write_all(&reply)?;
    }
    Ok(())
}

/// Encodes the reply to a request, and gives the statement if the request has one.
fn respond(
    engine: Result<&mut Engine, &Failure>,
    request: &[u8],
    reply: &mut Vec<u8>,
) -> io::Result<Option<String>> {
    match (engine, protocol::decode(request)?) {
        (Err(failure), _) => protocol::encode(&Err::<(), _>(failure), &[], reply),
        (Ok(engine), (Request::Query(query), _)) => {
            protocol::encode(&answer(engine, query), &[], reply)
        }
        (Ok(engine), (Request::Follow, _)) => {
            protocol::encode(&engine.follow_replicas(), &[], reply)
        }
        (Ok(engine), (Request::Changes, _)) => protocol::encode(&changes(engine), &[], reply),
        (Ok(engine), (Request::Evaluate { statement, format }, stream)) => {
            let (evaluated, saved) = engine.execute(&statement, format, stream);
            protocol::encode(&Ok::<_, Failure>(evaluated), &saved, reply)?;
            return Ok(Some(statement));
        }
    }?;
    Ok(None)
}

/// Reads one message, unless the session has ended.
fn receive(channel: &mut impl Read, message: &mut Vec<u8>) -> io::Result<bool> {
    message.clear();
    while let missing @ 1.. = protocol::missing(message) {
        if channel.take(missing as u64).read_to_end(message)? < missing {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whatever follows the objects' pointers runs in a copy of this process, so that one that dangles
/// costs the answer and not the objects.
fn answer(engine: &mut Engine, query: Query) -> Result<Value> {
    let _readings = engine.hold_replicas();
    let unreadable = || {
        Failure::refused("this cannot be read: it leads to memory that is freed or was never set")
    };
    match query {
        Query::Objects {} | Query::Inspect { .. } | Query::Graph { .. } => {
            let bytes =
                native::in_child(|| serde_json::to_vec(&engine.answer(query)).unwrap_or_default())?;
            serde_json::from_slice(&bytes).unwrap_or_else(|_| Err(unreadable()))
        }
        _ => engine.answer(query),
    }
}

/// The walk runs in a copy of this process too.
fn changes(engine: &mut Engine) -> Result<Changed> {
    let config = bincode::config::legacy();
    engine.update_changes(|walk| {
        let bytes =
            native::in_child(|| bincode::serde::encode_to_vec(walk(), config).unwrap_or_default())?;
        Ok(bincode::serde::decode_from_slice(&bytes, config).ok().map(|it| it.0))
    })
}

fn load(modules: &[PathBuf], templates: Templates, conditions: Conditions) -> Result<Engine> {
    let permit = native::permit();
    let load = || modules.iter().try_for_each(|path| permit.load(path).map(drop));
    if conditions.ignores_adapters {
        metart::layout::ignore_adapters();
    }
    if conditions.skews_clock {
        native::skew_for(modules, load)
            .map_err(|cause| Failure::cannot("skew the clock", cause))??;
    } else {
        load()?;
    }
    templates.enable()?;
    if let Some(memory) = conditions.memory {
        metart::fill_stack_before_calls(memory.fill());
    }
    let observer =
        conditions.observes.then(|| Observer::new(permit, conditions.skips_large_objects));
    Ok(Engine::new(permit, observer))
}
