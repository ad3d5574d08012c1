//! Asks libclang about C++ that is not in the headers.
//!
//! A question is a fragment. It has no answer in the round that first asks it: the session then has
//! libclang parse all open questions at once, and starts another round.

use super::writer::CodeWriter;
use crate::clang::{Cursor, CursorKind, Type};
use crate::code::{Answers, Attempt, FragmentKind};
use metart_model::Constant;

/// Fails for a user's text that is not a name, and could break the code around it.
pub fn check_spelling(text: &str) -> Attempt<()> {
    let is_balanced = |open, close| text.matches(open).count() == text.matches(close).count();
    let has_stray = text.contains([';', '{', '}', '#', '@', '"', '/', '\\', '\n', '\r']);
    match !text.is_empty() && !has_stray && is_balanced('(', ')') && is_balanced('[', ']') {
        true => Ok(()),
        false => Err("it is no C++ name".to_owned()),
    }
}

pub struct Queries<'a, 'tu> {
    pub code: &'a CodeWriter,
    pub answers: &'a Answers<'tu>,
}

impl<'tu> Queries<'_, 'tu> {
    /// The declaration that `text` turns into: `Ok(None)` until libclang has been asked.
    pub fn ask(&self, text: &str, kind: FragmentKind) -> Attempt<Option<Cursor<'tu>>> {
        let id = self.code.define("question", text, kind)?;
        Ok(self.answers.get(&id).copied())
    }

    /// The value of an integer constant expression.
    pub fn integer(&self, expression: &str) -> Option<i128> {
        let text = format!("constexpr long long @ = {expression};");
        match self.ask(&text, FragmentKind::Question).ok()??.evaluate()? {
            Constant::Integer(value) => Some(value),
            _ => None,
        }
    }

    /// The type that some C++ names; `None` if it names none, or until libclang has been asked.
    pub fn find_type(&self, spelling: &str) -> Option<Type<'tu>> {
        self.resolve_type(spelling).ok()?
    }

    /// The type that some C++ names, whatever its access.
    pub fn resolve_type(&self, spelling: &str) -> Attempt<Option<Type<'tu>>> {
        let alias = self.code.expose_type("Named", spelling)?;
        let answer = self.ask(&format!("using @ = {alias};"), FragmentKind::Question)?;
        Ok(answer.map(|cursor| cursor.ty().canonical()))
    }

    /// The function or variable that an expression names last.
    pub fn declaration(&self, expression: &str) -> Attempt<Option<Cursor<'tu>>> {
        self.referenced(expression, CursorKind::Name)
    }

    /// What the outermost and last part of this kind in an expression refers to.
    pub fn referenced(&self, expression: &str, kind: CursorKind) -> Attempt<Option<Cursor<'tu>>> {
        Ok(self.type_of(expression)?.and_then(|it| last(it, kind)))
    }

    /// The function that an expression ends by calling, if there is one, and its `decltype`.
    pub fn call(&self, expression: &str) -> Attempt<Option<(Option<Cursor<'tu>>, Type<'tu>)>> {
        Ok(self.type_of(expression)?.map(|it| (last(it, CursorKind::Call), it.ty().canonical())))
    }

    fn type_of(&self, expression: &str) -> Attempt<Option<Cursor<'tu>>> {
        self.ask(&format!("using @ = decltype({expression});"), FragmentKind::Question)
    }
}

fn last(cursor: Cursor, kind: CursorKind) -> Option<Cursor> {
    match cursor.kind() == kind {
        true => cursor.referenced(),
        false => cursor.children().into_iter().rev().find_map(|child| last(child, kind)),
    }
}
