//! Members of templates that have a `requires` clause.
//!
//! Invariant: a class lists only those that C++ would call, so the runtime need not know constraints.

use super::function::Site;
use super::{Builder, Gap};
use crate::clang::{Cursor, Kind};
use metart_model::Access;

fn is_constrained(function: Cursor) -> bool {
    function.is_function()
        && function.pattern().is_some()
        && function.printed(false).contains(" requires ")
}

impl<'tu> Builder<'_, 'tu> {
    /// Drops each function whose constraints are not met, or that loses to a more constrained twin.
    pub(super) fn drop_unchosen(&mut self, class: &str, sites: &mut Vec<Site<'tu>>) {
        let all: Vec<_> = sites.iter().map(|site| site.cursor).collect();
        let constrained: Vec<_> = all.iter().copied().filter(|&it| is_constrained(it)).collect();
        if constrained.is_empty() {
            return;
        }
        sites.retain_mut(|site| {
            let cursor = site.cursor;
            let is_twin = |other: &Cursor<'tu>| {
                other.name() == cursor.name()
                    && other.ty().canonical().parameters() == site.ty().parameters()
            };
            // One with no overload stays, and tells its caller why it cannot be called.
            let is_overloaded =
                all.iter().filter(|other| other.name() == cursor.name()).count() > 1;
            if !cursor.is_function()
                || cursor.is_deleted()
                || !is_overloaded
                || !constrained.iter().any(is_twin)
            {
                return true;
            }
            if site.access != Access::Public {
                // No question reaches it, but a call by name is right for twins of one type.
                site.is_constrained =
                    all.iter().filter(|it| is_twin(it)).all(|it| it.ty().canonical() == site.ty());
                return true;
            }
            site.is_constrained = true;
            let reason = match self
                .unevaluated_call(site)
                .and_then(|call| self.ask_referenced(&call, Kind::Call))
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
            let (what, source) =
                (format!("{class}::{}", cursor.display_name()), self.source(cursor));
            self.gaps.push(Gap { what, reason, source, is_template: true });
            false
        });
    }
}
