//! C++ objects across processes and hosts: proxies, replicas and events.

#![deny(unsafe_code)]

// The layers, lowest first. Each imports only the earlier ones, and a test holds that.

mod error;

mod address;
pub mod nats;
pub mod poll;

// Values and operations as plain data.
pub mod encoding;
mod value;

// Trusted to lend the numbers of an array to the library.
#[allow(unsafe_code)]
mod packed;

mod results;

mod arguments;
mod operation;

// Trusted with `fork`, locks on a file's bytes, and the memory of an array argument.
#[allow(unsafe_code)]
mod system;
pub mod wait;
// Trusted to keep each observer to its thread.
#[allow(unsafe_code)]
pub mod events;
pub mod log;
pub mod replica;

// Remote objects.
mod client;
mod description;
mod permissions;
mod protocol;
pub mod server;

pub use address::{Address, NatsAddress};
pub use client::{
    FromValue, IntoArguments, Options, Proxy, Remote, Response, Thrown, collect, connect,
};
pub use metart::{Error, ErrorKind, Result};
pub use operation::Operation;
pub use permissions::Permissions;
pub use results::Kind;
pub use value::{Arguments, Array, Value};
