//! The front ends: the prompt, scripts, replay, the socket and the page.
//!
//! Invariant: each only carries lines to a session and shows what comes back.

mod console;
mod junit;
pub mod prompt;
pub mod replay;
pub mod report;
pub mod script;
pub mod serve;
pub mod web;
