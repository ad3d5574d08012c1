//! What `metagen`, `runclass` and `ustream` share.
//!
//! Invariant: nothing here knows about C++, classes or streams.

#![deny(unsafe_code)]

#[cfg(feature = "command")]
pub mod command;
pub mod file;
pub mod output;
// Trusted with a signal handler, which no library can install safely.
#[allow(unsafe_code)]
#[cfg(feature = "command")]
mod pipe;
pub mod text;
