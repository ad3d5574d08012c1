//! Typed memory: safe views of live C++ objects, and safe ways to make and change them.
//!
//! Invariant: an [`Arg`] that is a place stands for a live object of its type, with its references
//! and views bound. Only this module can make one, so the code above it never computes an address.
//! Whatever follows a raw pointer, writes, or runs more than a copy or a destructor takes a
//! [`Permit`], and still checks the types that it is given.
//!
//! No value is `Send` or `Sync`, since nothing says that a C++ object is.

mod arg;
mod collections;
mod from_rust;
mod offer;
mod permit;
mod place;
mod result;
mod room;
mod shape;
mod slot;
mod standard;
mod temporaries;

pub use arg::Arg;
pub(crate) use collections::Open;
pub use from_rust::{Args, Primitive};
pub(crate) use offer::Offer;
pub use permit::Permit;
pub(crate) use result::Holding;
pub use result::Value;
pub(crate) use room::Room;
pub use shape::{Form, Shape};
pub use slot::PlainField;
pub(crate) use slot::{Plain, Slot, variable_place};
pub use standard::{RawSlice, optional, parts, smart_pointer, smart_target};
pub(crate) use standard::{Span, contiguous_element, is_path};
pub(crate) use temporaries::{Temporaries, Temporary, each_pointer};
