//! Globals and static data members.

use super::interner::Interner;
use super::sources::Sources;
use crate::ast::constant;
use crate::clang::{Cursor, CursorKind};
use crate::code::Attempt;
use crate::codegen::{CodeWriter, EntryTable, Speller};
use crate::symbols::Symbols;
use metart_model::templates::split_template;
use metart_model::{Access, EntryId, Variable, unqualified};
use std::cell::Cell;

pub struct Variables<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub speller: &'a Speller<'a, 'tu>,
    pub entries: &'a EntryTable<'a>,
    pub sources: &'a Sources<'a>,
    pub symbols: Option<&'a Symbols>,
    /// Set once a variable is described of which each translation unit has its own copy.
    pub has_private_copies: Cell<bool>,
}

impl<'tu> Variables<'_, 'tu> {
    pub fn describe(
        &self,
        cursor: Cursor<'tu>,
        name: String,
        types: &mut Interner<'_, 'tu>,
    ) -> Variable {
        // A definition may complete the type, as in `extern int a[]; int a[3];`.
        let defined = cursor.definition().unwrap_or(cursor);
        let declared = defined.ty().canonical();
        let ty = declared.without_reference();
        let is_constant = declared.is_const() && !declared.is_volatile();
        if !is_constant && !cursor.has_external_linkage() {
            self.has_private_copies.set(true);
        }
        let value = || constant(defined, ty).or_else(|| constant(cursor, ty));
        // Only the text that names an instance of a variable template has its arguments.
        let name_with_arguments = match split_template(&name) {
            Some(_) => unqualified(&name).to_owned(),
            None => cursor.name(),
        };
        Variable {
            name,
            ty: types.qualified(ty),
            access: cursor.access(),
            constant: is_constant.then(value).flatten(),
            address: self.variable_address(cursor, &name_with_arguments),
            source: self.sources.of(cursor),
        }
    }

    fn variable_address(&self, cursor: Cursor<'tu>, name: &str) -> Attempt<EntryId> {
        if cursor.kind() == CursorKind::Enumerator {
            return Err("it is an enumerator".to_owned());
        }
        // A constant that is initialised in its class is seldom defined as well.
        let is_bare = cursor.definition().is_none() && cursor.initializer().is_some();
        if is_bare && !self.symbols.is_some_and(|it| it.defines(&cursor.symbol())) {
            return Err("it is a constant that has no definition".to_owned());
        }
        let ty = cursor.ty().canonical();
        let name = self.speller.scope(cursor)? + name;
        let is_computed = ty.is_reference() || cursor.is_thread_local();
        match (cursor.access(), is_computed) {
            (Access::Public, true) => self
                .entries
                .plain_thunk(&format!("*(void**)result = (void*)__builtin_addressof({name});")),
            (Access::Public, false) => {
                self.entries.address(&format!("__builtin_addressof({name})"))
            }
            (access, true) => Err(format!("it is {access}")),
            (_, false) => {
                let pointer = format!("{}* @", self.speller.spell(ty)?);
                let address = self.code.expose_member(&pointer, &format!("&{name}"))?;
                self.entries.address(&address)
            }
        }
    }
}
