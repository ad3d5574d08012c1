//! The stream format, as docs/stream-format.md specifies it.
//!
//! Invariant: nothing here knows a live object or a module, and nothing here is `unsafe`.

#![forbid(unsafe_code)]

pub mod compress;
pub mod frame;
pub mod reader;
pub mod schema;
pub mod tables;
pub mod wire;
