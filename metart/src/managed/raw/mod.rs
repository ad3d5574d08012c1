//! All of [`super`] that is `unsafe`.
//!
//! What `pub(in crate::managed)` lets out takes a value's lifetime from its caller, since working
//! those out is the one job of the module around it. The rest is sound for any caller.

mod handle;
pub(super) mod layout;
mod operand;
mod permit;
mod selection;

pub use crate::Permit;
pub use handle::Handle;
pub use operand::Operand;
pub(super) use selection::Selection;
