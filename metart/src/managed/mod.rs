//! C++ values for a language with no `delete`: the lifetime rules that Python and RunClass share.
//!
//! A [`Handle`] is a value, together with whatever keeps that value alive:
//!
//! - An object whose address the library never had is destroyed with its last handle.
//! - Once its address has *escaped* to the library, the collector in [`gc`] destroys it when no
//!   pointer to it is left.
//! - A pointer, a reference or an iterator that a method returns keeps the receiver alive.
//! - An object that the library deletes is not deleted again, and its handles give errors.
//! - An argument that C++ lends to a callback gives errors once that has returned.
//! - A container's element is looked up again at each use, and gives an error once it is gone.
//!
//! Invariant: nothing is freed twice, or while a pointer to it can be found, even at the price of a
//! leak. No decision depends on an identifier's spelling.

mod access;
mod arrays;
// Trusted to run a plan only with the arguments that selected it.
#[allow(unsafe_code)]
mod call;
mod classify;
mod containers;
mod conversions;
mod duration;
mod edit;
mod effects;
// Trusted to call the entries of `model::Protocols` as that describes them.
#[allow(unsafe_code)]
mod entries;
mod gc;
// Trusted to own an object, and to hold a value with no Rust lifetime.
#[allow(unsafe_code)]
mod handle;
mod lending;
mod locator;
mod loops;
// Trusted to keep what an operand borrows.
#[allow(unsafe_code)]
mod operand;
mod operators;
pub mod parameters;
pub mod peer;
mod pin;
mod protocols;
// Trusted to read only within a live object.
#[allow(unsafe_code)]
mod raw_reads;
mod results;

pub use crate::Permit;
pub use arrays::{ArrayArgument, ArrayParameter};
pub use call::{Call, call};
pub use classify::{
    is_collection, is_hashable, is_object_class, is_plain_value, is_small_value, keys_of,
    may_point, unique_key,
};
pub use conversions::{conversions, may_be_number};
pub use edit::Edit;
pub use effects::{CallEffects, CallHandles};
pub use entries::{Channel, OpenStream};
pub use gc::{
    ForeignMemory, FrontEndMemory, Kept, Peer, Suspect, Unreachable, catch_up, clear_new_blocks,
    collect, collect_cycles, enable_callbacks, in_callback, may_leave_lock, note_library_thread,
    set_front_end_memory, this_thread, with_cleared_memory,
};
pub use handle::{Handle, MemoryCache};
pub use lending::{Loans, is_measured};
pub use loops::Elements;
pub use operand::Operand;
pub use operators::{Operator, builtin_equal};
pub use pin::Pin;
