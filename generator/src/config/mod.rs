//! `class.cfg`: what the user says that the headers do not.
//!
//! Invariant: every name keeps its place in the file, so that a later error can point at it.

mod parse;
mod tables;

pub use tables::{ClassTable, Config, FieldTable, MethodTable, Pattern, Written};
