//! Adds declarations to the fragments. In their text, `@` stands for the name that they declare.

use crate::code::{Attempt, EntryField, FragmentId, FragmentKind, Fragments};
use std::cell::RefCell;

pub struct CodeWriter(RefCell<Fragments>);

impl CodeWriter {
    pub fn new(fragments: Fragments) -> CodeWriter {
        CodeWriter(RefCell::new(fragments))
    }

    pub fn finish(self) -> Fragments {
        self.0.into_inner()
    }

    /// Whether libclang has a question to answer. Another round then follows, so this one need only
    /// find types and further questions.
    pub fn has_open_questions(&self) -> bool {
        self.0.borrow().has_open_questions
    }

    pub fn define(&self, stem: &str, text: &str, kind: FragmentKind) -> Attempt<FragmentId> {
        self.0.borrow_mut().define(stem, text, kind)
    }

    pub fn define_entry(&self, fields: Vec<EntryField>) -> Attempt<FragmentId> {
        self.0.borrow_mut().define_entry(fields)
    }

    pub fn name(&self, id: FragmentId) -> String {
        self.0.borrow()[id].name.clone()
    }

    /// Adds a declaration, and returns its name, which is made from `stem`.
    pub fn declare(&self, stem: &str, text: &str) -> Attempt<String> {
        self.define(stem, text, FragmentKind::Declaration).map(|id| self.name(id))
    }

    /// Adds helper code that declares `name`. It is emitted only if a later fragment mentions that.
    pub fn support(&self, name: &str, text: &str) {
        self.0.borrow_mut().define_named(name, text);
    }

    pub fn include(&self, header: &str) {
        self.0.borrow_mut().include(header);
    }

    /// A constant for the address of a member, whatever its access. `declaration` is that of a
    /// pointer to it, named `@`.
    pub fn expose_member(&self, declaration: &str, address: &str) -> Attempt<String> {
        let pointer = declaration.replace('@', "");
        let text = format!("struct @; template struct MetaExposeValue<@, {pointer}, {address}>;");
        let tag = self.declare("Private", &text)?;
        Ok(format!("exposed(MetaValueKey<{tag}, {pointer}>())"))
    }

    /// An alias for a type, whatever the access of the names in `spelling`.
    pub fn expose_type(&self, stem: &str, spelling: &str) -> Attempt<String> {
        let text = format!(
            "struct @_tag; template struct MetaExposeType<@_tag, {spelling}>; \
             using @ = decltype(exposed(MetaTypeKey<@_tag>()))::Type;"
        );
        self.declare(stem, &text)
    }
}
