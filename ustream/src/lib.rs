//! ObjectStream: saves and loads C++ object graphs through metart's meta objects.
//!
//! Invariant: a graph comes back right, or the write is refused.
//!
//! `shape` says what a C++ type holds. `write` and `read` compile that into plans and run them.
//! `format` is the bytes alone, and [`inspect`] reads those with no module.

mod codec;
#[cfg(feature = "command")]
mod command;
mod error;
mod format;
pub mod inspect;
mod live;
mod memory;
mod read;
mod shape;
mod spare;
mod write;

pub use codec::{Codec, register_codec};
#[cfg(feature = "command")]
pub use command::run;
pub use inspect::{Difference, Leaf};
pub use live::{Entry, diff, equal, snapshot};
pub use metart::{Error, ErrorKind, Result};
pub use read::{Change, Reader};
pub use memory::{Memory, Window};
pub use write::{File, Io, Sink, Writer};

use metart::{Mut, Object, Ref, Type};
use std::path::Path;

/// A stream of one graph.
///
/// # Safety
/// As for [`Writer::write`].
pub unsafe fn dump(root: Ref) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // SAFETY: passed on from the caller.
    unsafe { write_one(Writer::new(&mut bytes), root) }?;
    Ok(bytes)
}

/// Replaces the file at `path` with a stream of one graph, or else leaves it as it was.
///
/// # Safety
/// As for [`Writer::write`].
pub unsafe fn save_file(path: impl AsRef<Path>, root: Ref) -> Result<()> {
    // SAFETY: passed on from the caller.
    unsafe { write_one(Writer::create(path)?, root) }
}

unsafe fn write_one(mut writer: Writer<impl Sink>, root: Ref) -> Result<()> {
    // SAFETY: passed on from the caller.
    unsafe { writer.write(root) }.and_then(|()| writer.close())
}

/// The root of a stream that is exactly one graph and an intact end.
///
/// # Safety
/// See [`Reader`].
pub unsafe fn load(bytes: &[u8]) -> Result<Object> {
    // SAFETY: passed on from the caller.
    unsafe { Reader::of_one(bytes)?.read() }
}

/// Like [`load`], for a root that must be a `ty` or derive from it.
///
/// # Safety
/// See [`Reader`].
pub unsafe fn load_as(bytes: &[u8], ty: Type) -> Result<Object> {
    // SAFETY: passed on from the caller.
    unsafe { Reader::of_one(bytes)?.read_as(ty) }
}

/// Like [`load`], in place.
///
/// # Safety
/// As for [`Reader::read_into`].
pub unsafe fn load_into(bytes: &[u8], target: Mut) -> Result<()> {
    // SAFETY: passed on from the caller.
    unsafe { Reader::of_one(bytes)?.read_into(target) }
}

/// Like [`load`], from a file.
///
/// # Safety
/// See [`Reader`].
pub unsafe fn load_file(path: impl AsRef<Path>) -> Result<Object> {
    let path = path.as_ref();
    let bytes = std::fs::read(path)
        .map_err(|cause| error::io(format_args!("read {}", path.display()), cause))?;
    // SAFETY: passed on from the caller.
    unsafe { load(&bytes) }.map_err(|error| error.context(path.display()))
}

/// A deep copy: what saving and loading would give.
///
/// # Safety
/// As for [`Writer::write`].
pub unsafe fn clone(root: Ref) -> Result<Object> {
    // SAFETY: passed on from the caller, and the bytes are those of a live graph.
    unsafe { Reader::from_bytes(&dump(root)?).read_as(root.most_derived().ty()) }
}
