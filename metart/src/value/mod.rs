//! C++ values, from the least to the most owning: [`Arg`], the views, [`Value`] and [`Object`].
//!
//! Invariant: none of them is `Send` or `Sync`, since nothing says that a C++ object is.

mod arg;
mod from_rust;
mod object;
mod offer;
mod result;
mod to_rust;
mod view;

pub use arg::{Arg, Form, Shape};
pub use from_rust::{Args, Primitive};
pub use object::{AssertSend, Object, Placed};
pub(crate) use offer::Offer;
pub(crate) use result::Holding;
pub use result::Value;
pub use to_rust::FromValue;
pub use view::{Mut, Ref, View};
