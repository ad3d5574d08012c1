//! Static assertions, by which the user's compiler confirms the layouts that libclang computed.

use super::speller::Speller;
use super::writer::CodeWriter;
use crate::ast::{Names, is_standard_class, mentions_float_typedef};
use crate::clang::{Cursor, Type};
use crate::code::{FragmentId, FragmentKind, string_literal};
use crate::target::Target;
use foldhash::HashSet;
use metart_model::Scalar;
use std::cell::RefCell;

pub struct Check {
    pub fragment: FragmentId,
    /// The name of the type that it is about.
    pub subject: Option<String>,
}

pub struct LayoutChecks<'a, 'tu> {
    code: &'a CodeWriter,
    speller: &'a Speller<'a, 'tu>,
    names: &'a Names<'tu>,
    /// The types whose checks the compiler has rejected in an earlier round.
    disputed: &'a HashSet<String>,
    added: RefCell<Vec<Check>>,
}

impl<'a, 'tu> LayoutChecks<'a, 'tu> {
    pub fn new(
        code: &'a CodeWriter,
        speller: &'a Speller<'a, 'tu>,
        names: &'a Names<'tu>,
        disputed: &'a HashSet<String>,
    ) -> Self {
        LayoutChecks { code, speller, names, disputed, added: RefCell::default() }
    }

    pub fn take(&self) -> Vec<Check> {
        self.added.take()
    }

    /// Whether the compiler lays out this type, or an element of this standard class, differently
    /// from libclang.
    pub fn is_disputed(&self, ty: Type<'tu>) -> bool {
        let ty = ty.leaf();
        let has_disputed_element = || {
            is_standard_class(ty)
                && ty.template_arguments().into_iter().flatten().any(|it| self.is_disputed(it))
        };
        !self.disputed.is_empty()
            && (self.disputed.contains(&self.names.of(ty)) || has_disputed_element())
    }

    /// A check that libclang itself rejects is left out: the facts are its own, so the text is wrong.
    fn check(&self, subject: Option<Type<'tu>>, text: &str) {
        if let Ok(fragment) = self.code.define("check", text, FragmentKind::Declaration) {
            let subject = subject.map(|ty| self.names.of(ty));
            self.added.borrow_mut().push(Check { fragment, subject });
        }
    }

    /// Confirms a constant expression that the description of `class` relies on.
    pub fn confirm(&self, class: Type<'tu>, condition: &str) {
        self.assert(condition, "the class", class);
    }

    /// Confirms what a compiler's flag may change about a scalar.
    pub fn confirm_scalar(&self, scalar: Scalar, target: Target) {
        if let Some(condition) = target.condition(scalar) {
            let message = format!("\"the type {} is not as metagen saw it\"", scalar.name());
            self.check(None, &format!("static_assert({condition}, {message} METART_STALE);"));
        }
    }

    fn assert(&self, condition: &str, what: &str, subject: Type<'tu>) {
        let name = self.names.of(subject);
        let message = string_literal(format!("{what} {name} is not as metagen saw it").as_bytes());
        self.check(Some(subject), &format!("static_assert({condition}, {message} METART_STALE);"));
    }

    /// Confirms the offset of a member, such as `a.b`, whatever its access.
    pub fn confirm_offset(&self, ty: Type<'tu>, path: &str, offset: usize) {
        if let Ok(class) = self.speller.spell(ty) {
            let agrees = format!("__builtin_offsetof({class}, {path}) == {offset}");
            self.check(
                Some(ty),
                &format!("template struct MetaField<{class}, __LINE__, {agrees}>;"),
            );
        }
    }

    pub fn confirm_field(&self, ty: Type<'tu>, field: Cursor<'tu>, offset: usize) {
        let name = field.name();
        match (self.speller.spell(ty), self.speller.spell(field.ty())) {
            // The compiler may know another type of the same layout.
            _ if mentions_float_typedef(field.ty()) => self.confirm_offset(ty, &name, offset),
            (Ok(class), Ok(its)) => {
                self.check(Some(ty), &format!("METART_FIELD({class}, {name}, {offset}, {its});"))
            }
            _ => self.confirm_offset(ty, &name, offset),
        }
    }

    pub fn confirm_size(&self, ty: Type<'tu>) {
        if let (Ok(spelled), Some(size), Some(align)) =
            (self.speller.spell(ty), ty.size(), ty.align())
        {
            let condition = format!("sizeof({spelled}) == {size} && alignof({spelled}) == {align}");
            self.assert(&condition, "the size of", ty);
        }
    }

    pub fn confirm_values(&self, ty: Type<'tu>, values: &[(String, u64)]) {
        let Ok(spelled) = self.speller.spell(ty) else { return };

        // One long chain of `&&` would nest too deeply for a compiler.
        for values in values.chunks(16) {
            let agrees = |(name, value): &_| format!("MetaSize({spelled}::{name}) == {value}u");
            self.assert(
                &values.iter().map(agrees).collect::<Vec<_>>().join(" && "),
                "an enumerator of",
                ty,
            );
        }
    }
}
