//! `class.cfg`: what the user says that the headers do not.
//!
//! Invariant: every name keeps its place in the file, so that a later error can point at it.

mod adapter;
mod parse;
mod shipped;
mod tables;
mod written;

pub use adapter::{AdapterKind, AdapterTable};
pub use shipped::shipped_tables;
pub use tables::{AllocationKeys, ClassTable, Config, FieldTable, MethodTable};
pub use written::{Pattern, Written, words};
