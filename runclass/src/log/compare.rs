//! Finds where a run differs from a log.

use super::latest::LatestValues;
use super::steps::{CALL, Fact, FactKind, RESULT, is_mark};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fmt;

/// How many characters of a value a difference shows.
const EXCERPT_LEN: usize = 160;

/// What counts as a difference.
#[derive(Clone, Copy, Debug, Default, clap::Args, Deserialize)]
#[serde(default)]
pub struct Strictness {
    /// Let real numbers differ by this much, or by this share of their size if that is above 1
    #[arg(long, value_name = "NUMBER", default_value_t = 0.0, value_parser = non_negative)]
    pub tolerance: f64,
    /// Compare no state, as after a change to the private layout
    #[arg(long)]
    pub results_only: bool,
}

/// Parses a number on the command line.
pub fn non_negative(text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|it: &f64| (0.0..1e15).contains(it));
    number.ok_or_else(|| "expected a number, 0 or more".to_owned())
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// A field's path, or words such as "the result".
    pub subject: String,
    pub recorded: String,
    pub now: String,
    /// One side lacks the field altogether.
    #[serde(skip)]
    pub is_of_layout: bool,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} differs\n  recorded: {}\n  now:      {}",
            self.subject, self.recorded, self.now
        )
    }
}

#[derive(Default)]
pub struct Comparison {
    recorded: LatestValues,
    now: LatestValues,
}

impl Comparison {
    /// Takes the next step of both runs.
    pub fn step(
        &mut self,
        recorded: &[Fact],
        now: &[Fact],
        strictness: Strictness,
    ) -> Vec<Difference> {
        self.recorded.advance(recorded);
        self.now.advance(now);
        let mut facts: Vec<&Fact> = recorded.iter().chain(now).collect();
        facts.retain(|fact| fact.kind != FactKind::State || !strictness.results_only);
        facts.sort_by_key(|fact| fact.kind);
        let mut seen = HashSet::new();
        facts.retain(|fact| seen.insert(&fact.path));
        facts.into_iter().filter_map(|fact| self.difference(fact, strictness)).collect()
    }

    fn difference(&self, fact: &Fact, strictness: Strictness) -> Option<Difference> {
        let values = [&self.recorded, &self.now].map(|known| known.get(&fact.path));
        let is_field =
            matches!(fact.kind, FactKind::Result | FactKind::State) && fact.path != RESULT;
        let is_of_layout = is_field && values.contains(&None);
        let agree = match values {
            // A pointer that cannot be followed is at least known not to be null. Of a pointer
            // inside a marked object, nothing is known.
            [Some("nullptr"), Some(now)] if !self.now.is_below_mark(&fact.path) => now == "nullptr",
            _ if values.into_iter().flatten().any(is_mark) => true,
            [Some(recorded), Some(now)] => {
                recorded == now
                    || are_near(recorded, now, strictness.tolerance)
                    || (fact.kind == FactKind::Failure && only_lacks_message(recorded, now))
            }
            _ => is_of_layout && strictness.results_only,
        };
        if agree {
            return None;
        }
        let (subject, absent) = match fact.kind {
            FactKind::Failure => ("the outcome".to_owned(), "succeeds"),
            FactKind::Call => {
                (format!("the listeners' call {}", fact.path.trim_start_matches(CALL)), "no call")
            }
            FactKind::Output => return Some(first_other_line(values)),
            _ if fact.path == RESULT => ("the result".to_owned(), "no value"),
            _ => match fact.path.strip_prefix("_.") {
                Some(field) => (format!("`{field}` of the result"), "no such field"),
                None => (format!("`{}`", fact.path), "no such field"),
            },
        };
        let [recorded, now] = excerpts(values.map(|value| value.unwrap_or(absent)));
        Some(Difference { subject, recorded, now, is_of_layout })
    }
}

/// Whether both threw the same type, of which the log has no message. Older logs have only a `what()`.
fn only_lacks_message(recorded: &str, now: &str) -> bool {
    fn parts(outcome: &str) -> Option<(&str, &str)> {
        let cause = outcome.strip_prefix("throws \"")?.strip_suffix('"')?;
        Some(cause.split_once(": ").unwrap_or((cause, "")))
    }
    parts(recorded).zip(parts(now)).is_some_and(|((class, what), now)| {
        class == now.0 && (class.ends_with(what) || what == "std::exception")
    })
}

fn first_other_line(outputs: [Option<&str>; 2]) -> Difference {
    let [recorded, now] = outputs.map(|output| output.unwrap_or_default().lines());
    let same = recorded.clone().zip(now.clone()).take_while(|(a, b)| a == b).count();
    let [recorded, now] = excerpts([recorded, now].map(|mut it| it.nth(same).unwrap_or("nothing")));
    Difference {
        subject: format!("line {} of the output", same + 1),
        recorded,
        now,
        is_of_layout: false,
    }
}

/// Both values, cut to the part around their first difference if they are long.
fn excerpts(values: [&str; 2]) -> [String; 2] {
    let same = values[0].chars().zip(values[1].chars()).take_while(|(a, b)| a == b).count();
    let start = if same < EXCERPT_LEN / 2 { 0 } else { same - EXCERPT_LEN / 4 };
    values.map(|value| {
        let mut rest = value.chars().skip(start);
        let shown: String = rest.by_ref().take(EXCERPT_LEN).collect();
        let dots = |is_cut| if is_cut { "..." } else { "" };
        format!("{}{shown}{}", dots(start > 0), dots(rest.next().is_some()))
    })
}

/// Whether both are real numbers, and within `tolerance`. Integers never are.
fn are_near(a: &str, b: &str, tolerance: f64) -> bool {
    let (Ok(x), Ok(y)) = (a.parse::<f64>(), b.parse::<f64>()) else { return false };
    let is_real = [a, b].iter().any(|text| text.contains(['.', 'e']));
    let allowed = tolerance * x.abs().max(y.abs()).max(1.0);
    is_real && tolerance > 0.0 && allowed.is_finite() && (x - y).abs() <= allowed
}
