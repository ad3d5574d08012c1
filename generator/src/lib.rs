//! Reads C++ headers, and emits meta objects for metart.

pub mod clang;
pub mod emit;
mod error;

pub use error::{Error, Result};
