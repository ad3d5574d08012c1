//! The module's table of entries. An entry is a thunk, and the data that the thunk works on.

use super::writer::CodeWriter;
use crate::code::{Attempt, EntryField, FragmentId, FragmentKind};
use foldhash::HashMap;
use metart_model::EntryId;
use std::cell::RefCell;

pub const THUNK_PARAMETERS: &str =
    "(const void* target, void* self, void* const* argv, void* result)";

/// An entry's first field.
pub fn thunk_field(name: &str) -> EntryField {
    EntryField::new("MetaThunk @", name)
}

pub struct EntryTable<'a> {
    code: &'a CodeWriter,
    ids: RefCell<HashMap<FragmentId, EntryId>>,
}

impl<'a> EntryTable<'a> {
    pub fn new(code: &'a CodeWriter) -> Self {
        EntryTable { code, ids: RefCell::default() }
    }

    /// The fragment of each entry, by [`EntryId`].
    pub fn fragments(&self) -> Vec<FragmentId> {
        let mut entries = Vec::from_iter(self.ids.borrow().clone());
        entries.sort_unstable_by_key(|&(_, id)| id.0);
        entries.into_iter().map(|(fragment, _)| fragment).collect()
    }

    /// Equal entries get the same id.
    pub fn add(&self, fields: Vec<EntryField>) -> Attempt<EntryId> {
        let (fragment, mut ids) = (self.code.define_entry(fields)?, self.ids.borrow_mut());
        let next = EntryId(ids.len() as u32);
        Ok(*ids.entry(fragment).or_insert(next))
    }

    fn define_thunk(&self, attributes: &str, body: &str) -> Attempt<String> {
        let text = format!("{attributes} void @{THUNK_PARAMETERS} {{ {body} }}");
        self.code.define("thunk", &text, FragmentKind::Thunk).map(|id| self.code.name(id))
    }

    /// The name of a thunk that runs these statements over `target`, `self`, `argv` and `result`.
    pub fn thunk_name(&self, body: &str) -> Attempt<String> {
        self.define_thunk("METART_ERASED", body)
    }

    /// An entry that runs these statements.
    pub fn thunk(&self, body: &str) -> Attempt<EntryId> {
        let name = self.thunk_name(body)?;
        self.sized(&name, 0)
    }

    /// Like [`thunk_name`](Self::thunk_name), for a thunk that makes a single call. There are many,
    /// so they are compiled with less optimisation.
    pub fn plain_thunk_name(&self, body: &str) -> Attempt<String> {
        self.define_thunk("METART_PLAIN", body)
    }

    pub fn plain_thunk(&self, body: &str) -> Attempt<EntryId> {
        let name = self.plain_thunk_name(body)?;
        self.sized(&name, 0)
    }

    /// An entry whose thunk finds `size` at its target.
    pub fn sized(&self, thunk: &str, size: usize) -> Attempt<EntryId> {
        self.add(vec![
            thunk_field(thunk),
            EntryField::new("MetaWords @", format!("{{{{{size}}}}}")),
        ])
    }

    /// An entry that holds a constant pointer, which `declaration` declares.
    pub fn typed_address(&self, declaration: &str, pointer: &str) -> Attempt<EntryId> {
        let pointer = EntryField::new(declaration, pointer);
        self.add(vec![thunk_field("nullptr"), pointer, EntryField::new("MetaSize @", "0")])
    }

    /// An entry that holds the address of an object.
    pub fn address(&self, pointer: &str) -> Attempt<EntryId> {
        self.typed_address("const volatile void* @", pointer)
    }
}
