//! Merges two runs of the same statements, and marks what they disagree on.

use super::latest::{LatestValues, parents};
use super::steps::{CALL, Fact, FactKind, RESULT, Step, UNSTABLE, is_mark};
use std::collections::{HashMap, HashSet};

/// The steps of `first`, with each fact that `second` does not confirm marked unstable.
pub fn merge(first: &[Step], second: &[Step]) -> Vec<Step> {
    let mut merger = Merger::default();
    let steps = first.iter().zip(second);
    steps
        .map(|(a, b)| Step { facts: merger.step(&a.facts, &b.facts), ..a.without_values() })
        .collect()
}

#[derive(Default)]
struct Merger {
    first: LatestValues,
    second: LatestValues,
    written: LatestValues,
    /// Fields that the library has overwritten with a value that varies. If two runs agree on one
    /// later, that is chance. An uninitialised field is not among them: it is stable once it is set.
    varying: HashSet<String>,
}

impl Merger {
    fn step(&mut self, first: &[Fact], second: &[Fact]) -> Vec<Fact> {
        let is_overwritten = |fact: &&Fact| {
            fact.kind == FactKind::State
                && self.first.get(&fact.path).is_some()
                && !["_.", CALL].iter().any(|it| fact.path.starts_with(it))
        };
        let overwritten: Vec<&Fact> = first.iter().filter(is_overwritten).collect();
        self.first.advance(first);
        self.second.advance(second);
        self.written.advance(&[]);
        for fact in overwritten {
            if self.second.get(&fact.path).is_some_and(|it| it != fact.value && !is_mark(it)) {
                self.varying.insert(fact.path.clone());
            }
        }

        let (mut merged, mut wholly_marked) = (Vec::new(), HashMap::new());
        for (index, fact) in first.iter().chain(second).enumerate() {
            let (value, written) = (self.merged_value(&fact.path), self.written.get(&fact.path));
            let path = match is_mark(value) {
                true if written.is_none_or(|it| !is_mark(it)) => {
                    self.widest(&fact.path, &mut wholly_marked)
                }
                false if index < first.len() || written != Some(value) => &fact.path,
                _ => continue,
            };
            let fact = Fact { kind: fact.kind, path: path.to_owned(), value: value.to_owned() };
            self.written.add(&fact);
            merged.push(fact);
        }
        merged.sort_by_key(|fact| fact.kind);
        merged
    }

    fn merged_value(&self, path: &str) -> &str {
        let is_confirmed =
            |value| self.second.get(path) == Some(value) && !self.varying.contains(path);
        self.first
            .get(path)
            .filter(|value| is_mark(value) || is_confirmed(value))
            .unwrap_or(UNSTABLE)
    }

    /// The outermost parent of `path` whose values all have the same mark, or else `path`.
    fn widest<'a>(&self, path: &'a str, cache: &mut HashMap<&'a str, bool>) -> &'a str {
        let is_all_marked = |parent: &str| {
            let mut values = self.first.below(parent).map(|(path, _)| self.merged_value(path));
            let (first, mut others) = (values.next().filter(|it| is_mark(it)), values.peekable());
            others.peek().is_some() && others.all(|value| Some(value) == first)
        };
        let mut candidates = parents(path).filter(|parent| *parent != RESULT);
        candidates.find(|it| *cache.entry(it).or_insert_with(|| is_all_marked(it))).unwrap_or(path)
    }
}

/// Marks in `steps` what `marked`, a log of the same statements, has as unstable at that point.
pub fn keep_marks(marked: &[Step], steps: &mut [Step]) {
    let (mut marks, mut values, mut written) =
        (LatestValues::default(), LatestValues::default(), LatestValues::default());
    for (marked, step) in marked.iter().zip(steps) {
        marks.advance(&marked.facts);
        values.advance(&step.facts);
        let (new_marks, compared): (Vec<&Fact>, _) =
            marked.facts.iter().partition(|it| it.value == UNSTABLE);
        step.facts.retain(|fact| marks.get(&fact.path) != Some(UNSTABLE));
        step.facts.splice(0..0, new_marks.into_iter().cloned());
        written.advance(&step.facts);
        // A field that is compared again needs its value again, changed or not.
        for fact in compared {
            if written.get(&fact.path) == Some(UNSTABLE)
                && let Some(value) = values.get(&fact.path).filter(|value| *value != UNSTABLE)
            {
                step.facts.push(Fact { value: value.to_owned(), ..fact.clone() });
                written.add(&step.facts[step.facts.len() - 1]);
            }
        }
        step.facts.sort_by_key(|fact| fact.kind);
    }
}
