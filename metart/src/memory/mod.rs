//! Values at raw addresses, laid out as the model says.
//!
//! Nothing here knows whether an address holds a live object: each caller vouches for that.

pub(crate) mod bits;
mod confirm;
pub mod heap;
mod lifecycle;
mod locate;
mod plausible;

pub(crate) use confirm::virtual_bases;
