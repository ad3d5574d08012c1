//! Writes the code fragments that go with a description: entries that the runtime calls, assertions
//! for the user's compiler, and questions for libclang.
//!
//! Each type here has one job, and borrows the others that it needs. All of them only append to a
//! table or fill a cache, so they are shared by `&`.
//!
//! Invariant: nothing here reads or changes the description of a type.

mod callbacks;
mod calls;
mod checks;
mod entries;
mod mangling;
mod queries;
mod scope;
mod speller;
mod traits;
mod writer;

pub use calls::Calls;
pub use checks::{Check, LayoutChecks};
pub use entries::{EntryTable, thunk_field};
pub use mangling::{Mangler, Manglings};
pub use queries::{Queries, check_spelling};
pub use scope::{Bound, ClassScope, Methods};
pub use speller::Speller;
pub use traits::{SpecialMember, Traits};
pub use writer::CodeWriter;
