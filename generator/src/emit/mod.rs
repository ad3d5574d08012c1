//! The output formats. Each is made from the model alone, but for the C++, which needs its fragments.
//!
//! To add one, write a module here with `render(&Library) -> String` and `is_output(&str) -> bool`, as
//! `dot` has, and add a row to `FORMATS` in `output.rs`.

pub(crate) mod cpp;
pub(crate) mod depfile;
pub(crate) mod dot;
pub(crate) mod json;
pub(crate) mod markdown;
pub mod pyi;
pub(crate) mod rust;
pub(crate) mod starter;
