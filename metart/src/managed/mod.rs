//! Values for a language with no `delete`: the rules that Python and RunClass share.
//!
//! A [`Handle`] is a value, and whatever keeps that value alive:
//!
//! - An object that was created, or returned by value, is destroyed with its last handle.
//! - A result that may point into its receiver, or into an argument, keeps that alive.
//! - So does an argument that the callee may have written pointers into.
//! - An argument that the receiver may go on pointing to lives as long as the receiver.
//! - An argument that the receiver may delete is given up, and keeps the receiver alive instead.
//! - An element is found anew in its container at each use, and is an error once it is gone.
//!
//! Invariant: nothing is freed twice, even at the price of a leak. What cannot be known is an object
//! that the library itself frees. So the first handle takes a [`Permit`], and after that all is safe.

mod anchor;
mod call;
mod containers;
mod custody;
mod edit;
mod keeper;
mod ledger;
mod loans;
mod operators;
pub mod parameters;
mod pin;
mod profile;
mod range;
// Trusted with owning an object, with cutting a value's lifetime loose from Rust's, with addresses
// that follow from a layout, and with running the library under a `Permit`.
#[allow(unsafe_code)]
mod raw;
mod reach;
mod results;
mod rules;
mod signs;
mod watch;

pub use call::{Call, call};
pub use edit::Edit;
pub use operators::Operator;
pub use pin::Pin;
pub use profile::{is_array, is_plain_value, may_point};
pub use range::{Range, is_range};
pub use raw::{Handle, Operand, Permit};
pub use rules::{Needs, needs};
