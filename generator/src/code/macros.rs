//! Keeps the headers' macros away from generated code.
//!
//! Invariant: every name in generated code is ours or comes from a declaration, so none of them is
//! meant as a macro, unless the user wrote it or it is reserved.

use crate::config::words;
use foldhash::HashSet;
use std::collections::BTreeSet;

/// The macros that are defined after the headers.
#[derive(Default)]
pub struct Macros(HashSet<String>);

impl Macros {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Macros {
        Macros(names.filter(|name| !name.starts_with('_')).map(str::to_owned).collect())
    }

    /// Lets `text`, which the user wrote, use macros.
    pub fn allow(&mut self, text: &str) {
        words(text).for_each(|word| _ = self.0.remove(word));
    }

    /// The lines that undefine the macros whose names `code` contains, and the lines that define
    /// them again.
    pub fn guards(&self, code: &str) -> (String, String) {
        // The blob's lines are string literals.
        let lines = code.lines().filter(|line| !line.starts_with('"'));
        let clashing: BTreeSet<_> =
            lines.flat_map(words).filter(|it| self.0.contains(*it)).collect();
        let push = |name| format!("#pragma push_macro(\"{name}\")\n#undef {name}\n");
        let pop = |name| format!("#pragma pop_macro(\"{name}\")\n");
        (clashing.iter().map(push).collect(), clashing.iter().map(pop).collect())
    }
}
