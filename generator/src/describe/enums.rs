//! Describes an enum.

use super::selection::Selection;
use super::sources::{SkipLog, Sources};
use crate::ast::{Names, doc_text, first_enumerator, written_members};
use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use crate::codegen::{LayoutChecks, Queries, Speller};
use crate::target::Target;
use metart_model::{Enum, Enumerator, Scalar};

pub struct Enums<'a, 'tu> {
    pub names: &'a Names<'tu>,
    pub speller: &'a Speller<'a, 'tu>,
    pub queries: &'a Queries<'a, 'tu>,
    pub checks: &'a LayoutChecks<'a, 'tu>,
    pub selection: &'a Selection<'a>,
    pub sources: &'a Sources<'a>,
    pub skipped: &'a SkipLog<'a>,
    pub target: Target,
}

impl<'tu> Enums<'_, 'tu> {
    pub fn describe(&self, ty: Type<'tu>) -> Option<Enum> {
        let declaration = ty.declaration()?;
        let underlying = match declaration.underlying().canonical().kind() {
            TypeClass::Scalar(scalar) => {
                self.checks.confirm_scalar(scalar, self.target);
                self.target.scalar(scalar)?
            }
            _ => Scalar::Int,
        };
        // The enumerators of an instance's `enum class` are instantiated when one is named.
        let instance =
            declaration.parent().filter(|it| declaration.is_scoped() && it.pattern().is_some());
        let written = instance.into_iter().flat_map(|it| written_members(it).0);
        let mut written =
            written.filter(|it| it.kind() == CursorKind::Enum && it.name() == declaration.name());
        if let Some(first) = written.find_map(first_enumerator)
            && let Ok(scope) = self.speller.spell(ty)
        {
            self.queries.integer(&format!("(long long){scope}::{}", first.name()));
        }
        let mut enumerators = Vec::new();
        let mut values = Vec::new();
        for cursor in
            declaration.children().into_iter().filter(|it| it.kind() == CursorKind::Enumerator)
        {
            let Some(value) = self.enumerator_value(declaration, cursor) else { continue };
            let name = cursor.name();
            values.push((name.clone(), value as u64));
            enumerators.push(Enumerator { name, value, doc: doc_text(&cursor.comment()) });
        }
        self.checks.confirm_size(ty);
        self.checks.confirm_values(ty, &values);
        let name = self.names.of(ty);
        Some(Enum {
            underlying,
            is_scoped: declaration.is_scoped(),
            is_fixed: declaration.is_scoped() || declaration.printed(false).contains(" : "),
            is_own: self.selection.is_own(declaration, &name),
            enumerators,
            source: self.sources.of(declaration),
        })
    }

    /// libclang gives only the low 64 bits of a value.
    fn enumerator_value(&self, declaration: Cursor<'tu>, enumerator: Cursor<'tu>) -> Option<i128> {
        let underlying = declaration.underlying();
        let is_signed = underlying.is_signed();
        if underlying.size() <= Some(size_of::<u64>()) {
            return Some(enumerator.enumerator_value(is_signed));
        }
        let (name, scope) = (enumerator.name(), self.speller.spell(declaration.ty()).ok()?);
        let [high, low] = [64, 0].map(|shift| {
            self.queries.integer(&format!("(long long)(__int128_t({scope}::{name}) >> {shift})"))
        });
        let value = high? << 64 | i128::from(low? as u64);
        if value < 0 && !is_signed {
            let what = format!("{}::{name}", self.names.of(declaration.ty()));
            self.skipped.add(what, "its value is 2^127 or more", Some(enumerator));
            return None;
        }
        Some(value)
    }
}
