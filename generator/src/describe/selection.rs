//! Applies the patterns of `only` and `exclude`.

use crate::clang::Cursor;
use crate::config::{Config, Pattern};
use crate::error::Error;
use crate::headers::{Headers, Origin};
use foldhash::HashSet;
use metart_model::{suggest, unqualified};
use std::cell::RefCell;

/// `name`, then each scope around it.
fn with_scopes(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| {
        name.strip_suffix(unqualified(name))?.strip_suffix("::")
    })
}

pub struct Selection<'a> {
    config: &'a Config,
    headers: &'a Headers,
    /// The patterns that have matched something.
    matched: RefCell<HashSet<String>>,
    /// The names that patterns were tried on, to suggest one for a pattern that matches nothing.
    candidates: RefCell<Vec<String>>,
}

impl<'a> Selection<'a> {
    pub fn new(config: &'a Config, headers: &'a Headers) -> Self {
        Selection { config, headers, matched: RefCell::default(), candidates: RefCell::default() }
    }

    /// Whether the library declares it, and the user wants it.
    pub fn is_own(&self, declaration: Cursor, name: &str) -> bool {
        let path =
            self.headers.of(declaration).filter(|it| it.origin == Origin::Own).map(|it| &it.real);
        let exclude = &self.config.exclude;
        path.is_some_and(|path| !exclude.iter().any(|it| it.matches_path(path)))
            && self.is_selected(name)
    }

    pub fn is_selected(&self, name: &str) -> bool {
        let only = &self.config.only;
        let is_wanted = only.is_empty() || self.matches_any(only, name);
        !self.is_excluded(name) && is_wanted
    }

    pub fn keeps_member(&self, class: &str, member: Cursor) -> bool {
        self.config.exclude.is_empty() || !self.is_excluded(&format!("{class}::{}", member.name()))
    }

    fn is_excluded(&self, name: &str) -> bool {
        self.matches_any(&self.config.exclude, name)
    }

    /// A pattern that matches a class or a namespace matches all that is in it.
    fn matches_any(&self, patterns: &[Pattern], name: &str) -> bool {
        if !patterns.is_empty() {
            self.candidates.borrow_mut().push(name.to_owned());
        }
        let matching = patterns.iter().filter(|it| with_scopes(name).any(|name| it.matches(name)));
        let matching: Vec<_> = matching.map(|pattern| pattern.written.text.clone()).collect();
        self.matched.borrow_mut().extend(matching.iter().cloned());
        !matching.is_empty()
    }

    /// An error for each pattern that has matched nothing.
    pub fn unmatched(&self) -> Vec<Error> {
        let patterns = self.config.only.iter().chain(&self.config.exclude);
        let is_unmatched =
            |it: &&Pattern| !it.is_path() && !self.matched.borrow().contains(&it.written.text);
        let error = |pattern: &Pattern| {
            let text = &pattern.written.text;
            let hint = suggest::hint(text, &*self.candidates.borrow());
            pattern
                .written
                .error(format!("`{text}` matches nothing that the library declares{hint}"))
        };
        patterns.filter(is_unmatched).map(error).collect()
    }
}
