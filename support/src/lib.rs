//! What `metagen`, `runclass` and `ustream` share.
//!
//! Invariant: nothing here knows about C++, classes or streams.

#[cfg(feature = "command")]
pub mod command;
pub mod file;
#[cfg(feature = "command")]
mod pipe;
