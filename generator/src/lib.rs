//! Reads C++ headers, and emits meta objects for metart. Start at [`Generator`].

mod cargo;
mod check;
mod clang;
mod cli;
mod code;
mod compiler;
mod config;
mod database;
mod describe;
pub mod emit;
mod error;
mod flags;
mod generator;
mod headers;
mod report;
mod session;
mod standard;
mod symbols;

pub use cargo::link;
pub use clang::OLDEST_LIBCLANG;
pub use cli::run;
pub use error::{Error, Result};
pub use generator::Generator;
pub use report::{Omission, Report};
pub use session::Stage;
