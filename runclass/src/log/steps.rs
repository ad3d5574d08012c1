//! What a log holds: statements, and the facts that each one brought about.

use crate::failure::{Failure, FailureKind};
use crate::syntax::quote;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::sync::Arc;

/// The path of a statement's value.
pub const RESULT: &str = "_";

/// With its number, the path of a call that a listener received. The first of a statement is 1.
pub const CALL: &str = "_@";

/// The value of what differs from run to run.
pub const UNSTABLE: &str = "<unstable>";

pub const STOPPED: &str = "stopped";
pub const ERROR: &str = "error";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModuleName {
    pub name: String,
    pub version: String,
    /// The log shows some of its classes through their adapters, and not by their fields.
    pub has_adapters: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Log {
    pub modules: Vec<ModuleName>,
    /// Its session never ended, so nothing in it is marked unstable.
    pub is_draft: bool,
    /// The library crashes unless fresh memory is zeroed.
    pub needs_zeroed_memory: bool,
    pub steps: Vec<Step>,
}

impl Log {
    /// Whether it shows every class by its fields, whatever adapter that has been given since.
    pub fn predates_adapters(&self) -> bool {
        !self.modules.is_empty() && !self.modules.iter().any(|it| it.has_adapters)
    }

    /// How many values are marked unstable, and how many cannot be compared.
    pub fn marks(&self) -> [usize; 2] {
        [true, false].map(|is_unstable| {
            let mut marked = HashSet::new();
            for (at, step) in self.steps.iter().enumerate() {
                let is_counted =
                    |it: &&Fact| is_mark(&it.value) && (it.value == UNSTABLE) == is_unstable;
                // A field is one value throughout, but each statement has a result of its own.
                let identity =
                    |it: &Fact| (it.path.clone(), it.path.starts_with(RESULT).then_some(at));
                marked.extend(step.facts.iter().filter(is_counted).map(identity));
            }
            marked.len()
        })
    }
}

/// The stream that a `load` read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Input {
    pub bytes: Arc<Vec<u8>>,
    /// An earlier statement saved it, and so makes it again in a replay.
    pub was_saved: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub statement: String,
    pub input: Option<Input>,
    pub facts: Vec<Fact>,
    /// In the file that it was read from.
    pub line: usize,
}

impl Step {
    pub fn bare(statement: &str) -> Step {
        Step { statement: statement.to_owned(), input: None, facts: Vec::new(), line: 0 }
    }

    /// Stands for a loss of the objects that no statement caused.
    pub fn worker_ended() -> Step {
        let facts = vec![Fact::pathless(FactKind::Failure, STOPPED.to_owned())];
        Step { facts, ..Step::bare("// The worker ended here.") }
    }

    /// A copy whose only fact is its failure, if any.
    pub fn without_values(&self) -> Step {
        let facts = self.facts.iter().filter(|fact| fact.kind == FactKind::Failure).cloned();
        Step { facts: facts.collect(), input: self.input.clone(), ..Step::bare(&self.statement) }
    }

    /// The stream that a log must hold for it.
    pub fn held_input(&self) -> Option<&Input> {
        self.input.as_ref().filter(|input| !input.was_saved)
    }

    pub fn failure(&self) -> Option<&str> {
        self.facts.iter().find(|fact| fact.kind == FactKind::Failure).map(|fact| &*fact.value)
    }

    pub fn lost_objects(&self) -> bool {
        self.failure().is_some_and(|it| it == STOPPED || it.starts_with("crashes "))
    }
}

/// In the order in which they are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FactKind {
    /// An exception, an error or a crash.
    Failure,
    /// A call that a listener received. Its path begins with [`CALL`].
    Call,
    /// What a caller sees: the public part of a value, or an out-parameter.
    Result,
    /// What went to standard output.
    Output,
    State,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub kind: FactKind,
    pub path: String,
    /// Exact, and free of addresses. One in angle brackets is a mark: it stands for any value, of
    /// this path and of all below it.
    pub value: String,
}

impl Fact {
    pub fn pathless(kind: FactKind, value: String) -> Fact {
        let path = if kind == FactKind::Failure { "_!" } else { "_|" };
        Fact { kind, path: path.to_owned(), value }
    }

    /// Our own wording is left out, since a later release may change it.
    pub fn of_failure(failure: &Failure) -> Fact {
        let cause = failure.cause.as_deref().unwrap_or_default();
        let value = match failure.kind {
            FailureKind::Exception => format!("throws {}", quote(cause.as_bytes())),
            FailureKind::Crash => format!("crashes {cause}"),
            FailureKind::Stopped => STOPPED.to_owned(),
            _ => ERROR.to_owned(),
        };
        Fact::pathless(FactKind::Failure, value)
    }

    pub fn of_output(printed: &[u8]) -> Option<Fact> {
        let lines: Vec<_> = printed.split_inclusive(|&byte| byte == b'\n').map(quote).collect();
        (!lines.is_empty()).then(|| Fact::pathless(FactKind::Output, lines.join("\n")))
    }
}

/// Whether a value is a mark, such as `<unstable>`: see [`Fact::value`].
pub fn is_mark(value: &str) -> bool {
    value.starts_with('<')
}
