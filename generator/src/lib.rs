//! Reads C++ headers, and emits meta objects for metart.

pub mod clang;
mod error;

pub use error::{Error, Result};
