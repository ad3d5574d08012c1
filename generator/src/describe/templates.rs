//! The members of a class template's instance that libclang does not list, or lists too many of.
//!
//! Invariant: of the members with a `requires` clause, a class lists only those that C++ would call,
//! so the runtime need not know constraints.

use super::sources::SkipLog;
use crate::ast::FunctionDecl;
use crate::clang::{Cursor, CursorKind, Type};
use crate::codegen::{Calls, Queries, Speller};
use crate::headers::{Headers, Origin};
use metart_model::Access;

fn is_constrained(function: Cursor) -> bool {
    function.is_function()
        && function.pattern().is_some()
        && function.printed(false).contains(" requires ")
}

pub struct TemplateMembers<'a, 'tu> {
    pub headers: &'a Headers,
    pub speller: &'a Speller<'a, 'tu>,
    pub queries: &'a Queries<'a, 'tu>,
    pub calls: &'a Calls<'a, 'tu>,
    pub skipped: &'a SkipLog<'a>,
}

impl<'tu> TemplateMembers<'_, 'tu> {
    /// Drops each function whose constraints are not met, or that loses to a more constrained overload.
    pub fn drop_unchosen(&self, class: &str, decls: &mut Vec<FunctionDecl<'tu>>) {
        let all: Vec<_> = decls.iter().map(|decl| decl.cursor).collect();
        let constrained: Vec<_> = all.iter().copied().filter(|&it| is_constrained(it)).collect();
        if constrained.is_empty() {
            return;
        }
        decls.retain_mut(|decl| {
            let cursor = decl.cursor;
            let has_same_parameters = |other: &Cursor<'tu>| {
                other.name() == cursor.name()
                    && other.ty().canonical().parameters() == decl.ty().parameters()
            };
            // One with no overload stays, and tells its caller why it cannot be called.
            let is_overloaded =
                all.iter().filter(|other| other.name() == cursor.name()).count() > 1;
            if !cursor.is_function()
                || cursor.is_deleted()
                || !is_overloaded
                || !constrained.iter().any(has_same_parameters)
            {
                return true;
            }
            if decl.access != Access::Public {
                // A question cannot name a non-public member. A call by name is right if all such
                // overloads have one type.
                decl.is_constrained = all
                    .iter()
                    .filter(|it| has_same_parameters(it))
                    .all(|it| it.ty().canonical() == decl.ty());
                return true;
            }
            decl.is_constrained = true;
            let reason = match self
                .calls
                .unevaluated_call(decl)
                .and_then(|call| self.queries.referenced(&call, CursorKind::Call))
            {
                Ok(Some(chosen)) if chosen.canonical() != cursor.canonical() => {
                    "C++ chooses another overload, by their constraints"
                }
                Err(reason)
                    if is_constrained(cursor)
                        && (reason.contains("constraints") || reason.contains("no matching")) =>
                {
                    "its constraints are not met"
                }
                _ => return true,
            };
            let what = format!("{class}::{}", cursor.display_name());
            self.skipped.add_template(what, reason, Some(cursor));
            false
        });
    }

    /// libclang lists no static member of an instantiation, so this finds one from its `pattern`.
    pub fn static_of_instance(&self, ty: Type<'tu>, pattern: Cursor<'tu>) -> Option<Cursor<'tu>> {
        let class = self.speller.spell(ty).ok().filter(|_| pattern.access() == Access::Public)?;
        self.queries.declaration(&format!("&{class}::{}", pattern.name())).ok()?
    }

    /// The `==` and `!=` that compare two of a class, where only templates declare them. Iterators
    /// are written so, to be compared with their `const` kind, and nothing can loop without them.
    /// One that is no member comes back as a hidden friend.
    pub fn comparisons(&self, class: Type<'tu>, members: &[Cursor<'tu>]) -> Vec<FunctionDecl<'tu>> {
        let declares =
            |name: &str, kind| members.iter().any(|it| it.kind() == kind && it.name() == name);
        let mut decls = Vec::new();
        for symbol in ["==", "!="] {
            let name = format!("operator{symbol}");
            let is_likely = declares(&name, CursorKind::FunctionTemplate)
                || declares("operator++", CursorKind::Method);
            if !is_likely || declares(&name, CursorKind::Method) {
                continue;
            }
            let Ok(spelled) = self.speller.spell(class) else { break };
            let operand = format!("*({spelled} const*)nullptr");
            let found =
                self.queries.declaration(&format!("{operand} {symbol} {operand}")).ok().flatten();
            let Some(found) = found.filter(|&it| {
                it.name() == name
                    && it
                        .pattern()
                        .is_some_and(|pattern| pattern.kind() == CursorKind::FunctionTemplate)
                    && self.headers.origin(it) == Origin::Own
            }) else {
                continue;
            };
            let decl = FunctionDecl { instance: Some(name), ..FunctionDecl::of(found, None) };
            if decl.owner() == Some(class) {
                decls.push(FunctionDecl { class: Some(class), ..decl });
            } else if found.kind() == CursorKind::Function {
                decls.push(FunctionDecl { is_hidden_friend: true, ..decl });
            }
        }
        decls
    }

    /// The instance of a function that a template defines as a friend. Only a call can find it.
    pub fn friend_of_instance(
        &self,
        class: Type<'tu>,
        friend: Cursor<'tu>,
    ) -> Option<FunctionDecl<'tu>> {
        let is_defined = |it: &Cursor| it.kind() == CursorKind::Function && it.is_inline();
        let pattern = friend.children().into_iter().find(is_defined)?;
        let template = pattern.lexical_parent()?;
        let mut arguments = Vec::new();
        for parameter in pattern.ty().canonical().parameters() {
            let written = parameter.without_reference().unqualified();
            let ty = match written.spelling().strip_prefix("type-parameter-0-") {
                Some(at) => (*class.template_arguments().get(at.parse::<usize>().ok()?)?)?,
                None if written
                    .declaration()
                    .is_some_and(|it| it.location().offset == template.location().offset) =>
                {
                    class
                }
                None => written,
            };
            arguments.push(format!("*({}*)nullptr", self.speller.spell(ty).ok()?));
        }
        let call = format!("{}({})", pattern.name(), arguments.join(", "));
        let found = self.queries.declaration(&call).ok()??;
        let is_it = found.location().offset == pattern.location().offset;
        is_it.then(|| FunctionDecl::hidden_friend(found))
    }
}
