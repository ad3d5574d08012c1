//! The C++ that metagen may emit, as fragments. One that does not compile is dropped.

mod fragments;
mod macros;
mod rejection;
mod source;

pub use fragments::{Attempt, EntryField, FragmentId, FragmentKind, Fragments, Rejections};
pub use macros::Macros;
pub use rejection::{DOES_NOT_COMPILE, bisect, does_not_compile};
pub use source::{SourceFile, literal_len, string_literal};

/// For each question, the declaration that libclang parsed it as.
pub type Answers<'tu> = foldhash::HashMap<FragmentId, crate::clang::Cursor<'tu>>;
