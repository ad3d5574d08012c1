//! The latest value of each path, over the steps of one run so far.

use super::steps::{Fact, RESULT, is_mark};
use foldhash::HashSet;
use std::collections::BTreeMap;
use std::ops::Bound;

#[derive(Default)]
pub struct LatestValues {
    /// Each path's last value, with its position among all facts.
    values: BTreeMap<String, (usize, String)>,
    /// The paths whose value is a mark.
    marks: HashSet<String>,
    count: usize,
}

impl LatestValues {
    /// Moves on to the step with these facts. What the last step returned, threw or printed is
    /// forgotten.
    pub fn advance(&mut self, facts: &[Fact]) {
        let transient: Vec<String> = self.below(RESULT).map(|(path, _)| path.to_owned()).collect();
        for path in transient {
            self.values.remove(&path);
            self.marks.remove(&path);
        }
        facts.iter().for_each(|fact| self.add(fact));
    }

    pub fn add(&mut self, fact: &Fact) {
        // Format 1 gives no value for a pointer to a union, only a mark below it. The pointer is
        // then no longer null.
        let parent = is_mark(&fact.value).then(|| parents(&fact.path).last()).flatten();
        if let Some(pointer) = parent.filter(|it| self.get(it) == Some("nullptr")) {
            self.add(&Fact { path: pointer.to_owned(), ..fact.clone() });
        }
        self.count += 1;
        self.values.insert(fact.path.clone(), (self.count, fact.value.clone()));
        match is_mark(&fact.value) {
            true => self.marks.insert(fact.path.clone()),
            false => self.marks.remove(&fact.path),
        };
    }

    /// The value of `path`, or a later mark that covers it.
    pub fn get(&self, path: &str) -> Option<&str> {
        self.latest(path).map(|it| it.1.as_str())
    }

    /// Whether what [`LatestValues::get`] gives is the mark of an enclosing object.
    pub fn is_below_mark(&self, path: &str) -> bool {
        self.latest(path) != self.values.get(path)
    }

    fn latest(&self, path: &str) -> Option<&(usize, String)> {
        let above = (!self.marks.is_empty()).then(|| parents(path)).into_iter().flatten();
        let marks =
            above.filter(|it| self.marks.contains(*it)).filter_map(|it| self.values.get(it));
        marks.chain(self.values.get(path)).max_by_key(|it| it.0)
    }

    /// The paths and values at and under `parent`.
    pub fn below<'a>(&'a self, parent: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let from = self.values.range::<str, _>((Bound::Included(parent), Bound::Unbounded));
        from.map_while(move |(path, (_, value))| Some((path.strip_prefix(parent)?, path, value)))
            .filter(|(rest, ..)| !rest.starts_with(|it: char| it.is_alphanumeric() || it == '_'))
            .map(|(_, path, value)| (path.as_str(), value.as_str()))
    }
}

/// The paths that lead to `path`, shortest first: `a` and `a.b` for `a.b[0]`.
pub fn parents(path: &str) -> impl Iterator<Item = &str> {
    let mut brackets = 0usize;
    path.char_indices().filter_map(move |(at, character)| {
        let is_outside = brackets == 0;
        match character {
            '[' => brackets += 1,
            ']' => brackets = brackets.saturating_sub(1),
            _ => {}
        }
        (is_outside && matches!(character, '.' | '[' | '-' | '{')).then(|| &path[..at])
    })
}
