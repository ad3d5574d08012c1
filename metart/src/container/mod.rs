//! What the front ends do with arrays, strings, standard containers, optionals and smart pointers:
//! index, walk and edit them, and call their methods, which the runtime supplies.
//!
//! This layer converts keys and elements, and knows no layout. That is in [`crate::standard`], which
//! also says where a new container goes. A class that derives from a container counts as one.

mod constructors;
mod edit;
mod methods;
mod read;

pub use crate::standard::{is_expected, tick};
pub use crate::value::{
    Array, Dimensions, RawArray, RawSlice, SmartPointer, contiguous, is_text, optional, parts,
    shape_text, smart_pointer, smart_target, text,
};
pub(crate) use constructors::constructors;
pub use edit::{clear, erase, insert, push, resize, set, set_plain};
pub(crate) use methods::{assignment, methods, param, synthesize};
pub(crate) use read::holds_raw_pointer;
pub use read::{at, elements, find, has_value, is_map, len, nth};
