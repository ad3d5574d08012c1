//! ObjectStream: saves and loads C++ object graphs through metart's meta objects.
//!
//! Invariant: a graph comes back right, or the write is refused.
//!
//! | Module | Its job |
//! |---|---|
//! | `format` | The bytes of a stream, with no knowledge of live objects |
//! | [`inspect`] | Reads any stream by its own schema: values, paths and differences |
//! | `write`, `read` | Live objects to bytes and back, by what `metart::layout` says of their types |
//! | `objects`, [`handles`] | The public functions, for Rust callers and for front ends |
//! | `watch` | Snapshots of only what has changed, for RunClass's logs |
//! | `command` | The `ustream` command and its output formats |

#![deny(unsafe_code)]

#[cfg(feature = "command")]
mod command;
mod error;
mod format;
// Turns a `Permit` into the guarantees that the functions in `objects` need.
#[allow(unsafe_code)]
pub mod handles;
pub mod inspect;
// Small operations on raw memory.
#[allow(unsafe_code)]
mod memory;
// The public unsafe functions.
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
