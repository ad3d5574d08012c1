//! RunClass explores a C++ library live, records what it does, and replays that as a test.
//!
//! This crate is the `runclass` command, and a [`Client`] for `runclass serve`.
//!
//! ```text
//! prompt, script, replay, serve, web ──▶ session ──socket──▶ worker ──▶ engine ──▶ metart, ustream
//! ```

#![deny(unsafe_code)]

mod cli;
mod client;
mod engine;
mod failure;
mod front;
mod log;
mod protocol;
mod record;
mod service;
mod session;
mod span;
mod syntax;
mod worker;

pub use cli::{run, run_as};
pub use client::Client;
pub use failure::{Failure, FailureKind};
pub use span::Span;
