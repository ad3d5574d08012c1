//! Reads C++ headers, and emits meta objects for metart. Start at [`Generator`].

#![deny(unsafe_code)]

mod build;
mod cargo;
mod check;
// Trusted to call libclang as its headers say, on units that are alive.
mod ast;
#[allow(unsafe_code)]
mod clang;
mod cli;
mod code;
mod codegen;
mod compiler;
mod config;
mod database;
mod describe;
pub mod emit;
mod error;
mod flags;
mod generator;
mod headers;
mod options;
mod output;
mod pipeline;
mod record;
mod report;
mod saved;
mod session;
mod symbols;
mod target;

pub use cargo::link;
pub use cli::run;
pub use describe::ShippedAdapter;
pub use error::{Error, Result};
pub use generator::Generator;
pub use report::{Omission, Report};
pub use session::Stage;
