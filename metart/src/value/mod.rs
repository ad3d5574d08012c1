//! Typed memory: safe views of live C++ objects, and safe functions that make and change them.
//!
//! Invariant: an [`Arg`] that is a place (an lvalue or an rvalue) is a live object of its type, with its references
//! and views bound. Only this module can make one, so the code above it never computes an address.
//! Whatever follows a raw pointer, writes, or runs more than a copy or a destructor takes a
//! [`Permit`], and still checks the types that it is given.
//!
//! No value is `Send` or `Sync`, since nothing says that a C++ object is.

mod adapted;
mod arg;
mod array;
mod collections;
mod destination;
mod from_rust;
mod handover;
mod member;
mod numbers;
mod place;
mod result;
mod shape;
mod smart;
mod standard;
mod temporaries;
mod text;

use crate::Permit;
pub(crate) use adapted::AdaptedObject;
pub use arg::{Arg, ListKind};
pub use array::{Array, Dimensions, RawArray, shape_text};
pub(crate) use collections::{BitsObject, ContainerObject, StringObject};
pub(crate) use destination::Destination;
pub use from_rust::{Args, Primitive};
pub(crate) use handover::Handover;
pub use member::PlainField;
pub(crate) use member::{DataMember, PlainAccessor, variable_place};
pub use numbers::Condition;
pub(crate) use numbers::{bits_for, character_bits, keeps_value};
pub(crate) use result::Ownership;
pub use result::Value;
pub use shape::{Form, Shape};
pub(crate) use smart::check_deletable;
pub use smart::{SmartPointer, smart_pointer, smart_target};
pub use standard::{RawSlice, contiguous, optional, parts};
pub(crate) use standard::{Span, contiguous_element, is_path};
pub(crate) use temporaries::{Temporaries, Temporary};
pub(crate) use text::{character_of, encode, recode, stored_text, units};
pub use text::{is_text, text};
