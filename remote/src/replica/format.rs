//! The records of a replica's log, as docs/replica-format.md specifies them.
//!
//! Invariant: the order of each type's fields and variants is the stored format. A change of either,
//! other than a new last variant, needs a new [`VERSION`], and the old one must still be read.

use metart::{Error, ErrorKind, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_64;

pub const VERSION: u8 = 1;
/// Of one record, after its parts are joined.
pub const MAX_LEN: usize = 1 << 30;
/// The version and the checksum.
const HEADER_LEN: usize = 5;

#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    /// Random, for one open replica.
    pub writer: u64,
    /// The writer has applied the log up to here, and did not crash.
    pub applied: u64,
    pub body: Body,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Body {
    /// Only the first counts.
    Create {
        class: Class,
        constructor: Update,
    },
    Request(Request),
    /// Ends the lock, if its holder has done nothing since `idle_since`.
    Break {
        lock: u64,
        idle_since: u64,
    },
    /// The writer's digest after the record at `position`.
    Digest {
        position: u64,
        digest: Digest,
    },
    /// An update that crashes the library, and is to be left out.
    Crash {
        position: u64,
        index: u64,
    },
    Snapshot {
        ledger: Ledger,
        stream: ByteBuf,
    },
    /// A piece of a record that is too long for the log.
    Part {
        id: u64,
        index: u64,
        count: u64,
        bytes: ByteBuf,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub name: String,
    pub module: String,
    pub signature: u64,
}

/// Something that takes effect once or never, as every replica decides alike.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    /// Rises with each request of its writer.
    pub number: u64,
    /// The last position that its writer had read.
    pub after: u64,
    /// The lock that its writer believes it holds.
    pub lock: Option<u64>,
    /// The earliest record that a replica needs in order to apply it, if it needs any.
    pub needs: Option<u64>,
    pub action: Action,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Action {
    Apply(Batch),
    Lock { lease_ms: u64 },
    Unlock,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    /// Its paths are good only if no update has come since `after`.
    pub is_conditional: bool,
    /// Replicas take a digest after it.
    pub is_checked: bool,
    /// Its writer uses an object that no snapshot could give back.
    pub delays_snapshot: bool,
    pub updates: Rc<[Update]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Update {
    pub operation: Operation,
    /// The parts of the replicated object that it uses. The first is its target, if it has one.
    pub objects: Vec<Path>,
    pub arguments: Vec<Argument>,
    /// The names of the last arguments.
    pub keywords: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Operation {
    Construct,
    /// The target's method of this name.
    Call(String),
    /// One overload: of a class's method, or with no class of a free function.
    Overload {
        class: Option<String>,
        name: String,
        signature: String,
        has_target: bool,
    },
    Set(String),
    Assign,
    SetItem,
    Insert,
    Push,
    Erase,
    /// Erases an element, and gives it as the result.
    Take,
    Clear,
    /// The free function of this name.
    Function(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Path {
    pub base: Base,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Base {
    #[default]
    Root,
    /// What the update at this position returned.
    Result(u64),
    /// The target of the update at this position.
    Target(u64),
}

/// After each step, a pointer, an `optional` or a `variant` gives way to what it holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Field(String),
    /// By position, in a container or a tuple.
    Element(u64),
    /// By `operator[]`, or by a map's key.
    Item(Argument),
    /// By position, in a range-`for`.
    Iteration(u64),
    /// A const method.
    Call {
        name: String,
        arguments: Vec<Argument>,
        keywords: Vec<String>,
    },
    Cast(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Argument {
    Null,
    /// An integer with no C++ type of its own.
    Integer(i128),
    /// Likewise a real number.
    Real(f64),
    Number {
        ty: String,
        bits: u128,
        is_literal: bool,
    },
    Text(ByteBuf),
    List(Vec<Argument>),
    /// An array behind a pointer.
    Buffer {
        ty: String,
        is_const: bool,
        bytes: ByteBuf,
    },
    /// A copy of an object of the writer's.
    Copy {
        passing: Passing,
        stream: ByteBuf,
        links: Vec<Link>,
    },
    /// One of the update's `objects`.
    Object {
        passing: Passing,
        index: u64,
    },
}

/// A pointer in a copy, which is null in its stream and leads to one of the update's `objects`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    pub fields: Vec<String>,
    pub index: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Passing {
    Lvalue,
    ConstLvalue,
    Rvalue,
    Pointer,
    ConstPointer,
}

/// A hash of the values of each field, by a hash of the field's name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Digest {
    /// Of the paths that could not be compared.
    pub unknown: u64,
    /// The values in the object itself, and those behind its pointers.
    pub own: BTreeMap<u32, u32>,
    pub reached: BTreeMap<u32, u32>,
}

/// What replicas know beside the object itself. It follows from the log alone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// Of the last record that has been applied.
    pub position: u64,
    pub class: Class,
    pub update_count: u64,
    /// The position of the last update.
    pub last_change: u64,
    pub lock: Option<Lock>,
    /// Each writer's last request.
    pub writers: BTreeMap<u64, LastRequest>,
    /// Writers whose last request lies up to here may have been forgotten.
    pub forgotten: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Lock {
    /// Of the request that took it. This is the fencing token.
    pub position: u64,
    pub lease_ms: u64,
    pub last_use: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LastRequest {
    pub number: u64,
    pub position: u64,
    pub was_applied: bool,
}

fn checksum(payload: &[u8]) -> [u8; 4] {
    (xxh3_64(payload) as u32).to_le_bytes()
}

pub fn damaged(cause: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Damaged, format!("the log is damaged: {cause}"))
}

impl Record {
    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(128);
        bytes.resize(HEADER_LEN, VERSION);
        bincode::serde::encode_into_std_write(self, &mut bytes, bincode::config::standard())
            .map_err(|cause| Error::new(ErrorKind::Internal, cause.to_string()))?;
        if bytes.len() > MAX_LEN {
            let message =
                format!("a record of a log holds 1 GB, and this one has {} bytes", bytes.len());
            return Err(Error::new(ErrorKind::Range, message));
        }
        let sum = checksum(&bytes[HEADER_LEN..]);
        bytes[1..HEADER_LEN].copy_from_slice(&sum);
        Ok(bytes)
    }

    pub fn decode(position: u64, bytes: &[u8]) -> Result<Record> {
        match bytes.split_at_checked(HEADER_LEN) {
            Some(([version, sum @ ..], payload)) if sum == checksum(payload) => match *version {
                VERSION => {
                    decode(payload).map_err(|cause| damaged(format!("record {position}: {cause}")))
                }
                _ => Err(Error::new(
                    ErrorKind::Damaged,
                    format!(
                        "the log has version {version}, and this release reads {VERSION}: upgrade metart"
                    ),
                )),
            },
            _ => Err(damaged(format!("record {position} is not what was written"))),
        }
    }
}

fn decode<T: DeserializeOwned>(payload: &[u8]) -> Result<T, bincode::error::DecodeError> {
    let config = bincode::config::standard().with_limit::<{ 8 * MAX_LEN }>();
    bincode::serde::decode_from_slice(payload, config).map(|it| it.0)
}

impl Operation {
    pub fn has_target(&self) -> bool {
        !matches!(
            self,
            Operation::Construct
                | Operation::Function(_)
                | Operation::Overload { has_target: false, .. }
        )
    }
}

impl Base {
    pub fn position(self) -> Option<u64> {
        match self {
            Base::Root => None,
            Base::Result(position) | Base::Target(position) => Some(position),
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text =
            self.base.position().map_or(String::new(), |it| format!("(object from record {it})"));
        for step in &self.steps {
            text += &match step {
                Step::Field(name) => format!(".{name}"),
                Step::Element(index) | Step::Iteration(index) => format!("[{index}]"),
                Step::Item(Argument::Integer(key)) => format!("[{key}]"),
                Step::Item(Argument::Text(key)) => format!("[{:?}]", String::from_utf8_lossy(key)),
                Step::Item(_) => "[...]".to_owned(),
                Step::Call { name, arguments, .. } if arguments.is_empty() => format!(".{name}()"),
                Step::Call { name, .. } => format!(".{name}(...)"),
                Step::Cast(_) => String::new(),
            };
        }
        f.write_str(text.trim_start_matches('.'))
    }
}
