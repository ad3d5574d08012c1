//! The C ABI of metart and ustream, from which cbindgen writes `metart_c.h`.
//!
//! Invariant: no rule lives here, and no panic leaves a function. Each checks its handles for null,
//! calls the Rust API, and returns null or an error.
//!
//! # Safety
//! One contract covers every function: a pointer is null or valid for what its type says, and a
//! `metart_arg` describes a live value.

#![expect(non_camel_case_types, reason = "these are C's names")]
#![expect(clippy::missing_safety_doc, reason = "the crate's contract covers each function")]

pub mod boundary;
pub mod call;
pub mod field;
pub mod method;
pub mod module;
pub mod site;
pub mod stream;
pub mod types;
pub mod value;
