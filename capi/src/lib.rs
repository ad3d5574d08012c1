//! The C ABI of metart and ustream, from which cbindgen writes `metart_c.h`.
//!
//! Invariant: no rule lives here, and no panic leaves a function. Each checks its handles for null,
//! calls the Rust API, and returns null or an error.
//!
//! # Safety
//! One contract covers every function: a pointer is null or valid for what its type says, and a
//! `metart_arg` describes a live value. An `out` overlaps nothing else.
//!
//! Rust counts `#[unsafe(no_mangle)]` as unsafe code, so no lint can confine the rest.
//! `tests/header.rs` does: it admits other `unsafe` only in `boundary`, `lists`, `remote` and `stream`.

#![expect(non_camel_case_types, reason = "these are C's names")]
#![expect(clippy::missing_safety_doc, reason = "the crate's contract covers each function")]

// Trusted with the raw pointers, arrays and values that C gives.
pub mod boundary;
pub mod field;
pub mod handles;
// Trusted with the arrays that C gives to be filled.
pub mod lists;
pub mod method;
pub mod module;
// Trusted with the arrays and the numbers that C gives. Only `capi/remote` builds it.
/// cbindgen:ignore
#[cfg(metart_remote)]
pub mod remote;
// Trusted with the readers and writers that lie in C's memory.
pub mod stream;
pub mod types;
pub mod value;

// So that a dangling pointer is not taken for live once the runtime has been given its block.
#[global_allocator]
static ALLOCATOR: metart::heap::MarkedAllocator = metart::heap::MarkedAllocator;
