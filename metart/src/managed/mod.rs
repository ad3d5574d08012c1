//! Values for a language with no `delete`: the rules that Python and RunClass share.
//!
//! A [`Handle`] is a value, and whatever keeps that value alive:
//!
//! - An object whose address the library never had is destroyed with its last handle.
//! - Any other is destroyed once no pointer to it is found, in the library's variables or from a handle.
//! - A pointer, a reference or an iterator that a method returns keeps the receiver alive.
//! - An object that the library deletes is left alone, and its handles become errors.
//! - An element is found anew in its container at each use, and is an error once it is gone.
//!
//! Invariant: nothing is freed twice, or while a pointer to it can be found, even at the price of a
//! leak. No name has a say. The first handle takes a [`Permit`], and after that all is safe.

#![expect(clippy::mutable_key_type, reason = "a `Type` is hashed by its address")]

mod anchor;
mod call;
mod collector;
mod containers;
mod edit;
mod garbage;
mod life;
mod operators;
pub mod parameters;
mod pin;
mod profile;
mod protocols;
mod range;
// Trusted with owning an object, with cutting a value's lifetime loose from Rust's, with addresses
// that follow from a layout, with reading the heap, with the hooks on `operator delete`, and
// with running the library under a `Permit`.
#[allow(unsafe_code)]
mod raw;
mod reach;
mod results;
mod rules;

pub use call::{Call, call};
pub use collector::{catch_up, collect};
pub use edit::Edit;
pub use life::ForeignMemory;
pub use operators::Operator;
pub use pin::Pin;
pub use profile::{is_plain_value, is_small_value, may_point};
pub use protocols::ordering;
pub use range::Range;
pub use raw::{Channel, Handle, MemoryCache, OpenStream, Operand, Permit};
pub use rules::{CallEffects, CallHandles};
