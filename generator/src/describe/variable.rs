//! Globals and static data members.

use super::constants::constant;
use super::{Attempt, Builder};
use crate::clang::Cursor;
use metart_model::{Access, EntryId, Variable};

impl<'tu> Builder<'_, 'tu> {
    pub(super) fn variable(&mut self, cursor: Cursor<'tu>, name: String) -> Variable {
        // A definition may complete the type, as in `extern int a[]; int a[3];`.
        let defined = cursor.definition().unwrap_or(cursor);
        let declared = defined.ty().canonical();
        let ty = declared.pointee().filter(|_| declared.is_reference()).unwrap_or(declared);
        let is_constant = declared.is_const() && !declared.is_volatile();
        self.has_private_copies |= !is_constant && !cursor.has_external_linkage();
        let value = || constant(defined, ty).or_else(|| constant(cursor, ty));
        Variable {
            name,
            ty: self.qualified(ty),
            access: cursor.access(),
            constant: is_constant.then(value).flatten(),
            address: self.variable_address(cursor),
            source: self.source(cursor),
        }
    }

    fn variable_address(&mut self, cursor: Cursor<'tu>) -> Attempt<EntryId> {
        // A constant that is initialised in its class is seldom defined as well.
        let is_bare = cursor.definition().is_none() && cursor.initializer().is_some();
        if is_bare && !self.context.symbols.is_some_and(|it| it.defines(&cursor.symbol())) {
            return Err("it is a constant that has no definition".to_owned());
        }
        let ty = cursor.ty().canonical();
        let name = self.spell_scope(cursor)? + &cursor.name();
        let is_computed = ty.is_reference() || cursor.is_thread_local();
        match (cursor.access(), is_computed) {
            (Access::Public, true) => {
                self.plain_thunk(&format!("*(void**)result = (void*)__builtin_addressof({name});"))
            }
            (Access::Public, false) => self.address(&format!("__builtin_addressof({name})")),
            (access, true) => Err(format!("it is {access}")),
            (_, false) => {
                let pointer = format!("{}* @", self.spell(ty)?);
                let address = self.expose(&pointer, &format!("&{name}"))?;
                self.address(&address)
            }
        }
    }
}
