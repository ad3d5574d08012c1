//! What describing a standard class needs.

use crate::codegen::{CodeWriter, EntryTable, LayoutChecks, Queries, Speller};
use crate::describe::interner::Interner;
use crate::headers::Headers;

pub struct Context<'a, 'tu> {
    /// Gets the class's elements and other parts.
    pub types: Interner<'a, 'tu>,
    pub headers: &'a Headers,
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub queries: &'a Queries<'a, 'tu>,
    pub entries: &'a EntryTable<'a>,
    pub checks: &'a LayoutChecks<'a, 'tu>,
}
