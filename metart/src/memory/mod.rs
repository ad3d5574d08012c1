//! Values at raw addresses, laid out as the model says.
//!
//! Nothing here knows whether an address holds a live object: each unsafe function states what it needs.

pub mod bits;
mod bytes;
mod confirm;
mod derived;
mod hierarchy;
mod lifecycle;
mod plausible;

pub(crate) use crate::heap::WORD;
pub(crate) use bytes::no_memory;
pub use bytes::{Scratch, copy, count_in, prefetch};
pub(crate) use confirm::virtual_bases;
pub use hierarchy::Subobject;
