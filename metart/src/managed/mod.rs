//! Lifetimes for a language with no `delete`: the rules that Python and RunClass share.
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
//! that the library itself frees, and so all that runs the library's code stays `unsafe`.

mod anchor;
mod call;
mod containers;
mod custody;
mod edit;
mod handle;
mod keeper;
mod ledger;
mod operand;
mod pin;
mod profile;
mod results;
mod signs;
mod watch;

pub use call::{Needs, call, call_selected, needs, object_of, result_of};
pub use edit::Edit;
pub use handle::Handle;
pub use operand::Operand;
pub use pin::Pin;
pub use profile::is_plain_value;
