//! What a client and its worker say to each other, whatever lies between them.
//!
//! A client sends a greeting, and the server answers with frame 0, a [`Welcome`]. From then on each
//! [`Request`] has a higher number than the last, and its [`Reply`] has the same. A request with the
//! number 0 gets none. A later frame 0 from the server is the [`Fault`] that has ended the connection.

pub mod frames;
pub mod packets;

use crate::encoding::limited;
use crate::error::error;
use crate::operation::Operation;
use crate::results::Kind;
use crate::value::Value;
use metart::{Error, ErrorKind, Exception, Result};
use serde::{Deserialize, Serialize};
use std::fmt::Write;
use std::time::Duration;

/// How every greeting begins, which no JSON does.
pub const GREETING: &str = "metart remote ";
/// Changes with any type that is sent.
const VERSION: &str = "1";
const MAX_NAME_BYTES: usize = 200;

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        _ = write!(text, "{byte:02x}");
        text
    })
}

/// A name that nobody can guess.
pub fn random_name() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| error!(Io, "no random numbers: {cause}"))?;
    Ok(hex(&bytes))
}

/// A published object's name as a server files it, which can be part of a subject.
pub fn key_of(name: &str) -> Result<String> {
    match name.len() {
        1..=MAX_NAME_BYTES => Ok(hex(name.as_bytes())),
        _ => Err(error!(Mismatch, "the name of an object has from 1 to {MAX_NAME_BYTES} bytes")),
    }
}

/// With a key, it asks for the worker that holds that object, and else for a new one.
pub fn greeting(key: Option<&str>) -> String {
    format!("{GREETING}{VERSION} {}\n", key.unwrap_or_default())
}

/// The key in a greeting.
pub fn read_greeting(line: &[u8]) -> Result<Option<&str>> {
    let parts = str::from_utf8(line).ok().and_then(|it| it.strip_prefix(GREETING)?.split_once(' '));
    match parts {
        Some((VERSION, key)) => Ok(Some(key.trim_end()).filter(|it| !it.is_empty())),
        _ => Err(error!(Module, "the server and this client are of different releases of metart")),
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Welcome {
    pub modules: Vec<String>,
    pub max_message: usize,
    /// A client over NATS that is silent for so long has left.
    pub lease: Duration,
}

/// An object in a worker, which is kept until the client releases it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    pub id: u64,
    pub ty: String,
    pub kind: Kind,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    #[serde(deserialize_with = "limited")]
    pub released: Vec<u64>,
    /// The [`Reply::last_id`] that the client has last seen. It has missed any higher id, in a reply
    /// that came too late.
    pub last_id: u64,
    /// Every dropped object that the library cannot reach is destroyed first.
    pub collects: bool,
    pub command: Command,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    Nothing,
    Apply {
        target: Option<u64>,
        operation: Operation<u64>,
    },
    /// What a qualified name stands for, as a map.
    Describe {
        name: String,
        is_type: bool,
    },
    /// A number that is the same for all references to one object.
    Identity(u64),
    Publish {
        object: u64,
        name: String,
    },
    Unpublish(String),
    Lookup(String),
    /// Gives a key, under which another connection can join the worker and ask for the updates.
    Observe(u64),
    /// Gives the encoded [`Change`]s since it was last asked, as soon as there are any.
    Updates(String),
    /// Has the worker serve this client alone, or ends that. Locks nest.
    Lock(bool),
    /// Makes a published object a variable of the console.
    Bind(String),
    /// For the front end that runs the worker, which gives bytes back.
    Console(#[serde(with = "serde_bytes")] Vec<u8>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reply {
    pub last_id: u64,
    pub outcome: Result<Answer, Fault>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    pub value: Value<Reference>,
    /// What the callee has written to its arguments, by their positions.
    pub written: Vec<(usize, Value<Reference>)>,
}

impl From<Value<Reference>> for Answer {
    fn from(value: Value<Reference>) -> Answer {
        Answer { value, written: Vec::new() }
    }
}

/// An update, for an observer. An object among the arguments is given by its type.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub number: u64,
    pub kind: String,
    pub name: String,
    pub target: String,
    pub args: Vec<Value<String>>,
    pub is_local: bool,
    pub error: Option<String>,
}

/// An [`Error`] as plain data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    /// Its place in [`KINDS`].
    kind: u8,
    message: String,
    /// The type, the bases and the message of the library's exception.
    exception: Option<(String, Vec<String>, Option<String>)>,
    /// What was thrown, if a module describes it.
    pub thrown: Option<Box<Value<Reference>>>,
}

const KINDS: &[ErrorKind] = {
    use ErrorKind::*;
    &[
        Internal,
        NotFound,
        Mismatch,
        Range,
        Index,
        Const,
        Null,
        Unavailable,
        Exception,
        Module,
        OutOfMemory,
        Pinned,
        Refused,
        Damaged,
        Truncated,
        Io,
        Timeout,
        Disconnected,
        Denied,
        LockLost,
    ]
};

impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        let exception = error.exception().cloned();
        Fault {
            kind: KINDS.iter().position(|&it| it == error.kind()).unwrap_or(0) as u8,
            message: error.message().to_owned(),
            exception: exception.map(|it| (it.type_name, it.bases, it.what)),
            thrown: None,
        }
    }
}

impl From<Fault> for Error {
    fn from(Fault { kind, message, exception, .. }: Fault) -> Error {
        match exception {
            Some((type_name, bases, what)) => Exception { type_name, bases, what }.into(),
            None => Error::new(*KINDS.get(usize::from(kind)).unwrap_or(&KINDS[0]), message),
        }
    }
}

pub fn too_large(what: &str, len: usize, limit: usize) -> Error {
    error!(Range, "{what} has {len} bytes, and the server's limit is {limit} (see --max-message)")
}
