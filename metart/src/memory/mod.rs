//! Values at raw addresses, laid out as the model says.
//!
//! Nothing here knows whether an address holds a live object: each caller vouches for that.

pub(crate) mod bits;
mod confirm;
mod lifecycle;
mod locate;
mod probe;

pub(crate) use confirm::virtual_bases;
pub use probe::Probe;
