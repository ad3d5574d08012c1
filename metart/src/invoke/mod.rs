//! Enters the library's functions: with checked values, by a plan's outline, or unchecked.
//!
//! Invariant: which overload runs is decided elsewhere. That its parameters get their own types is
//! established here, for each call or once for all calls of some shapes.

mod bind;
mod callee;
mod frame;
mod outline;

pub use bind::{Binding, Bound, Parameter, Passing, Scalars};
pub(crate) use callee::{Callee, INLINE, result_shape};
pub use outline::{Filling, Outline, Way};
