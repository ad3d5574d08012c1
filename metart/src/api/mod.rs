//! The API for Rust programs, where the caller's `unsafe` stands for a [`crate::Permit`].
//!
//! Invariant: a safe function here follows a raw pointer only if `unsafe` code has vouched for it.

mod calls;
mod object;
mod to_rust;
mod view;

pub use object::{AssertSend, Object, Placed};
pub use to_rust::FromValue;
pub use view::{Mut, Ref, View};
