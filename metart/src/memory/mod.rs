//! Values at raw addresses, laid out as the model says.
//!
//! Nothing here knows whether an address holds a live object: each caller vouches for that.

pub mod bits;
mod confirm;
mod hierarchy;
mod lifecycle;
mod locate;
mod plausible;

pub use hierarchy::Subobject;
