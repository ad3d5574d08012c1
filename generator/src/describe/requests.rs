//! What a pass asks of C++: entries to emit, facts to confirm, and questions to answer.

use super::{Attempt, Builder};
use crate::clang::{Cursor, Kind, Type};
use crate::classes::mentions_float_typedef;
use crate::code::{Cell, PieceId, Role, string_literal};
use metart_model::{Constant, EntryId, Scalar};

pub(super) const THUNK_PARAMETERS: &str =
    "(const void* target, void* self, void* const* argv, void* result)";

/// An entry's first cell.
pub(super) fn thunk_cell(name: &str) -> Cell {
    Cell::new("MetaThunk @", name)
}

impl<'tu> Builder<'_, 'tu> {
    /// The name of a declaration in which `@` stands for that name.
    pub(super) fn declare(&mut self, stem: &str, text: &str) -> Attempt<String> {
        let id = self.memory.code.define(stem, text, Role::Declaration)?;
        Ok(self.memory.code[id].name.clone())
    }

    /// Has `text`, which declares `name`, emitted if a later piece mentions that name.
    pub fn support(&mut self, name: &str, text: &str) {
        self.memory.code.define_named(name, text);
    }

    fn define_thunk(&mut self, attributes: &str, body: &str) -> Attempt<String> {
        let text = format!("{attributes} void @{THUNK_PARAMETERS} {{ {body} }}");
        let id = self.memory.code.define("thunk", &text, Role::Thunk)?;
        Ok(self.memory.code[id].name.clone())
    }

    /// The name of a thunk that runs these statements over `target`, `self`, `argv` and `result`.
    pub(super) fn thunk_name(&mut self, body: &str) -> Attempt<String> {
        self.define_thunk("METART_ERASED", body)
    }

    /// An entry that runs these statements.
    pub fn thunk(&mut self, body: &str) -> Attempt<EntryId> {
        let name = self.thunk_name(body)?;
        self.sized_entry(&name, 0)
    }

    /// Like [`thunk_name`](Self::thunk_name), for one of the many that make a single call, and are
    /// not worth the compiler's whole effort.
    pub(super) fn plain_thunk_name(&mut self, body: &str) -> Attempt<String> {
        self.define_thunk("METART_PLAIN", body)
    }

    pub(super) fn plain_thunk(&mut self, body: &str) -> Attempt<EntryId> {
        let name = self.plain_thunk_name(body)?;
        self.sized_entry(&name, 0)
    }

    /// An entry whose thunk finds `size` at its target.
    pub(super) fn sized_entry(&mut self, thunk: &str, size: usize) -> Attempt<EntryId> {
        self.entry(vec![thunk_cell(thunk), Cell::new("MetaWords @", format!("{{{{{size}}}}}"))])
    }

    /// An entry that holds a constant pointer.
    pub(super) fn address(&mut self, pointer: &str) -> Attempt<EntryId> {
        let pointer = Cell::new("const volatile void* @", pointer);
        self.entry(vec![thunk_cell("nullptr"), pointer, Cell::new("MetaSize @", "0")])
    }

    pub(super) fn entry(&mut self, cells: Vec<Cell>) -> Attempt<EntryId> {
        let piece = self.memory.code.define_entry(cells)?;
        Ok(*self.entry_ids.entry(piece).or_insert_with(|| {
            self.entries.push(piece);
            EntryId(self.entries.len() as u32 - 1)
        }))
    }

    /// A constant for the address of a member, whatever its access. `declaration` is that of a
    /// pointer to it, named `@`.
    pub(super) fn expose(&mut self, declaration: &str, address: &str) -> Attempt<String> {
        let pointer = declaration.replace('@', "");
        let text = format!("struct @; template struct MetaExposeValue<@, {pointer}, {address}>;");
        let tag = self.declare("Private", &text)?;
        Ok(format!("exposed(MetaValueKey<{tag}, {pointer}>())"))
    }

    /// A check that libclang rejects is left out: it is misspelt, since libclang gave the facts.
    fn check(&mut self, subject: Option<Type<'tu>>, text: &str) {
        let Ok(piece) = self.memory.code.define("check", text, Role::Declaration) else { return };
        self.checks.push(piece);
        if let Some(subject) = subject.filter(|_| !self.memory.subjects.contains_key(&piece)) {
            let name = self.name(subject);
            self.memory.subjects.insert(piece, name);
        }
    }

    fn assert(&mut self, condition: &str, what: &str, subject: Option<Type<'tu>>) {
        let name = subject.map(|ty| self.name(ty)).unwrap_or_default();
        let message = string_literal(format!("{what} {name} is not as metagen saw it").as_bytes());
        self.check(subject, &format!("static_assert({condition}, {message} METART_STALE);"));
    }

    /// Has the user's compiler confirm a constant expression.
    pub fn confirm(&mut self, condition: &str) {
        self.assert(condition, "the class", self.holder.map(|id| self.slot(id).ty));
    }

    /// Has it confirm the offset of a member, such as `a.b`, whatever its access.
    pub fn confirm_offset(&mut self, ty: Type<'tu>, path: &str, offset: usize) {
        if let Ok(class) = self.spell(ty) {
            let agrees = format!("__builtin_offsetof({class}, {path}) == {offset}");
            self.check(
                Some(ty),
                &format!("template struct MetaField<{class}, __LINE__, {agrees}>;"),
            );
        }
    }

    pub(super) fn confirm_field(&mut self, ty: Type<'tu>, field: Cursor<'tu>, offset: usize) {
        let name = field.name();
        match (self.spell(ty), self.spell(field.ty())) {
            // The compiler may know another type of the same layout.
            _ if mentions_float_typedef(field.ty()) => self.confirm_offset(ty, &name, offset),
            (Ok(class), Ok(its)) => {
                self.check(Some(ty), &format!("METART_FIELD({class}, {name}, {offset}, {its});"))
            }
            _ => self.confirm_offset(ty, &name, offset),
        }
    }

    /// Has it confirm what a flag may change about a scalar.
    pub(super) fn confirm_scalar(&mut self, scalar: Scalar) {
        if let Some(condition) = self.context.target.condition(scalar) {
            let message = format!("\"the type {} is not as metagen saw it\"", scalar.name());
            self.check(None, &format!("static_assert({condition}, {message} METART_STALE);"));
        }
    }

    pub(super) fn confirm_size(&mut self, ty: Type<'tu>) {
        if let (Ok(spelled), Some(size), Some(align)) = (self.spell(ty), ty.size(), ty.align()) {
            let condition = format!("sizeof({spelled}) == {size} && alignof({spelled}) == {align}");
            self.assert(&condition, "the size of", Some(ty));
        }
    }

    pub(super) fn confirm_values(&mut self, ty: Type<'tu>, values: &[(String, u64)]) {
        let Ok(spelled) = self.spell(ty) else { return };

        // One long chain of `&&` would nest too deeply for a compiler.
        for values in values.chunks(16) {
            let agrees = |(name, value): &_| format!("MetaSize({spelled}::{name}) == {value}u");
            self.assert(
                &values.iter().map(agrees).collect::<Vec<_>>().join(" && "),
                "an enumerator of",
                Some(ty),
            );
        }
    }

    /// The declaration that `text` turns into: `Ok(None)` until libclang has been asked.
    pub(super) fn question(&mut self, text: &str, role: Role) -> Attempt<Option<Cursor<'tu>>> {
        let id: PieceId = self.memory.code.define("question", text, role)?;
        Ok(self.answers.get(&id).copied())
    }

    /// The value of an integer constant expression.
    pub(super) fn ask(&mut self, expression: &str) -> Option<i128> {
        let text = format!("constexpr long long @ = {expression};");
        match self.question(&text, Role::Question).ok()??.evaluate()? {
            Constant::Integer(value) => Some(value),
            _ => None,
        }
    }

    /// The type that some C++ names; `None` if it names none, or until libclang has been asked.
    pub fn ask_type(&mut self, spelling: &str) -> Option<Type<'tu>> {
        self.resolve(spelling).ok()?
    }

    /// The type that some C++ names, whatever its access.
    pub(super) fn resolve(&mut self, spelling: &str) -> Attempt<Option<Type<'tu>>> {
        let alias = self.expose_type("Named", spelling)?;
        let answer = self.question(&format!("using @ = {alias};"), Role::Question)?;
        Ok(answer.map(|cursor| cursor.ty().canonical()))
    }

    /// The function or variable that an expression names last.
    pub(super) fn ask_declaration(&mut self, expression: &str) -> Attempt<Option<Cursor<'tu>>> {
        self.ask_referenced(expression, Kind::Name)
    }

    /// What the outermost and last part of this kind in an expression refers to.
    pub(super) fn ask_referenced(
        &mut self,
        expression: &str,
        kind: Kind,
    ) -> Attempt<Option<Cursor<'tu>>> {
        fn last(cursor: Cursor, kind: Kind) -> Option<Cursor> {
            match cursor.kind() == kind {
                true => cursor.referenced(),
                false => cursor.children().into_iter().rev().find_map(|child| last(child, kind)),
            }
        }
        let answer =
            self.question(&format!("using @ = decltype({expression});"), Role::Question)?;
        Ok(answer.and_then(|it| last(it, kind)))
    }
}
