//! Run-time reflection for C++ libraries that you cannot edit.

pub mod abi;
mod entry;
mod error;
pub mod itanium;
mod lookup;
pub mod model;
mod module;
pub mod number;
pub mod standard;
pub mod suggest;
mod sync;
mod types;

pub use entry::Entry;
pub use error::{Error, ErrorKind, Exception, Result};
pub use lookup::*;
pub use module::{
    Module, Requirement, Segment, Static, generation, load, load_matching, modules, segment_of,
    segments, segments_epoch, static_at, static_named,
};
pub use number::Number;
pub use types::{Live, Subobject, Type};
