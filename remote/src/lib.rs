//! C++ objects across processes and hosts: proxies, replicas and events.

#![deny(unsafe_code)]

// The layers, lowest first. Each imports only the earlier ones, and a test holds that.

mod error;

mod address;
pub mod nats;

// Values and operations as plain data, for a wire or a log.
pub mod encoding;
mod value;
// Trusted to lend the numbers of an array to the library.
mod arguments;
mod operation;
#[allow(unsafe_code)]
mod packed;
mod results;

// Trusted with `fork`, locks on a file's bytes, and the memory of an array argument.
#[allow(unsafe_code)]
mod system;
pub mod wait;
// Trusted to keep each observer to its thread.
#[allow(unsafe_code)]
pub mod events;
pub mod log;
pub mod replica;

pub use address::{Address, NatsAddress};
pub use metart::{Error, ErrorKind, Result};
pub use operation::{Action, Operation, Outcome, Scope};
pub use results::{Kind, Produced};
pub use value::{Arguments, Array, Value};
