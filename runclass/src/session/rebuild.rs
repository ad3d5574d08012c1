//! `rebuild`: runs a session's steps in a fresh worker, and says how the outcome differs from the
//! first.

use super::Session;
use crate::failure::{Failure, Result, count};
use crate::log::{Comparison, Difference, FactKind, Step, Strictness};
use crate::protocol::{Evaluated, ResultFormat};
use std::collections::HashSet;

/// How many of the values that differ are shown.
const SHOWN_DIFFERENCES: usize = 3;
/// Longer values are named, and not shown.
const MAX_SHOWN_LEN: usize = 60;

#[derive(Default)]
struct Deviations {
    /// Statements that ran before, and fail now.
    failures: Vec<String>,
    differences: Vec<Difference>,
}

impl Session {
    pub(super) fn rebuild(&mut self) -> Evaluated {
        if let Err(failure) = self.history.steps().and(self.setup.check_repeatable()) {
            return failure.into();
        }
        let steps: Vec<Step> = self.history.live_steps().cloned().collect();
        self.abandon();
        let shown = std::mem::take(&mut self.output);
        let deviations = self.run_again(&steps);
        self.output = shown;
        let Deviations { failures, differences } = match deviations {
            Ok(deviations) => deviations,
            Err(failure) => {
                self.abandon();
                self.history.add(Step::worker_ended(), false);
                return failure.into();
            }
        };
        (self.has_lost_objects, self.has_objects) = (false, !steps.is_empty());

        let notes: Vec<_> =
            self.changed_files_note().into_iter().chain(difference_note(differences)).collect();
        let rebuilt = Evaluated {
            note: (!notes.is_empty()).then(|| notes.join("\n")),
            is_step: true,
            ..Evaluated::default()
        };
        let all = count(steps.len(), "statement");
        match failures.first() {
            None => Evaluated { text: Some(format!("rebuilt the objects from {all}")), ..rebuilt },
            Some(first) => {
                let message = format!(
                    "the objects are rebuilt only in part, since {} of {all} failed. {first}",
                    failures.len()
                );
                Evaluated { failure: Some(Failure::refused(message)), ..rebuilt }
            }
        }
    }

    /// It goes on after an error, since some objects are better than none.
    fn run_again(&mut self, steps: &[Step]) -> Result<Deviations> {
        let (mut deviations, mut comparison) = (Deviations::default(), Comparison::default());
        for step in steps {
            let ran = self.evaluate(&step.statement, ResultFormat::Rerun, step.input.clone()).0;
            let now_fails = |failure| format!("`{}` now fails: {failure}", step.statement);
            match &ran.failure {
                Some(failure) if failure.lost_objects() => {
                    let message = format!("cannot rebuild: {}", now_fails(failure));
                    return Err(Failure { message, span: None, ..failure.clone() });
                }
                Some(failure) if step.failure().is_none() => {
                    deviations.failures.push(now_fails(failure));
                }
                _ => {}
            }
            let [before, now] = [&step.facts, &ran.facts].map(|facts| {
                let values =
                    facts.iter().filter(|it| matches!(it.kind, FactKind::Result | FactKind::State));
                values.cloned().collect::<Vec<_>>()
            });
            deviations.differences.extend(comparison.step(&before, &now, Strictness::default()));
        }
        Ok(deviations)
    }

    fn changed_files_note(&self) -> Option<String> {
        let (first, now) =
            (self.setup.loaded_files.as_ref()?, self.worker.as_ref()?.loaded_files()?);
        if let Some(file) = first.changed_in(&now) {
            let file = file.display();
            return Some(format!(
                "{file} has changed, so these are the objects of its new version"
            ));
        }
        let module = self.setup.copies.iter().find(|it| it.is_outdated())?.original.display();
        Some(format!("{module} has changed; this session keeps the version that it began with"))
    }
}

fn difference_note(mut differences: Vec<Difference>) -> Option<String> {
    let mut seen = HashSet::new();
    differences.retain(|it| seen.insert(it.subject.clone()));
    let line = |it: &Difference| match it.recorded.len().max(it.now.len()) {
        ..=MAX_SHOWN_LEN => format!("\n  {} was {}, and is {}", it.subject, it.recorded, it.now),
        _ => format!("\n  {}", it.subject),
    };
    let lines: String = differences.iter().take(SHOWN_DIFFERENCES).map(line).collect();
    let more = differences.len().saturating_sub(SHOWN_DIFFERENCES);
    let more = if more > 0 { format!("\n  and {more} more") } else { String::new() };
    let values = count(differences.len(), "value");
    (!differences.is_empty())
        .then(|| format!("this run and the first disagree on {values}:{lines}{more}"))
}
