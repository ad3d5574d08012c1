//! ObjectStream: saves and loads C++ object graphs through metart's meta objects.
//!
//! Invariant: a graph comes back right, or the write is refused.
//!
//! `metart::layout` says what a C++ type holds. `write` walks by that, and `read` compiles it into plans.
//! `format` is the bytes alone, and [`inspect`] reads those with no module.

#![deny(unsafe_code)]

#[cfg(feature = "command")]
mod command;
mod error;
mod format;
// Trusted with passing on a `Permit`, to the functions below.
#[allow(unsafe_code)]
pub mod handles;
pub mod inspect;
// Small operations on raw memory.
#[allow(unsafe_code)]
mod memory;
// The functions that take the caller's word for live objects and streams.
#[allow(unsafe_code)]
mod objects;
mod pool;
mod read;
mod watch;
mod write;

#[cfg(feature = "command")]
pub use command::run;
pub use format::frame::begins_like_a_stream;
pub use inspect::{Difference, Leaf, PathValue};
pub use memory::{Memory, Window};
pub use metart::layout::{Codec, register_codec};
pub use metart::{Error, ErrorKind, Result};
pub use objects::{
    clone, diff, dump, equal, load, load_as, load_file, load_into, save_file, snapshot,
};
pub use read::{Change, Reader};
pub use watch::Watcher;
pub use write::{File, Io, Sink, Writer};
