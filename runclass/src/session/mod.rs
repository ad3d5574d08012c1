//! A session: a worker, and the statements that made its objects.
//!
//! Invariant: no code of the library runs in this process, so the statements outlive any crash.

mod output;
mod process;

use crate::failure::{Failure, FailureKind, Result, count};
use crate::log::{Fact, Step};
use crate::protocol::{Answer, Evaluated, ModuleName, Query, Request};
use crate::syntax::{Command, Verb};
use crate::worker::Conditions;
use output::Output;
use process::Process;
use serde::de::DeserializeOwned;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// How many statements a session that is not recorded remembers.
const MAX_STEPS: usize = 1_000_000;

/// What all workers of one command have in common.
#[derive(Clone)]
pub struct Setup {
    /// The program and arguments that run `runclass`.
    pub launcher: Vec<OsString>,
    pub modules: Vec<PathBuf>,
    /// For each statement.
    pub time_limit: Option<Duration>,
    /// Set to stop the statement that is running.
    pub interrupt: Arc<AtomicBool>,
}

pub struct Session {
    pub setup: Setup,
    pub modules: Vec<ModuleName>,
    pub output: Output,
    conditions: Conditions,
    worker: Option<Process>,
    steps: Vec<Step>,
    /// The first of the steps that made the present objects.
    first_live: usize,
    /// The objects are gone, and no statement has run since.
    has_lost_objects: bool,
    has_forgotten_steps: bool,
}

impl Session {
    /// Starts a worker and loads the modules. What the library prints is shown, or else kept.
    pub fn start(setup: Setup, conditions: Conditions, shows_output: bool) -> Result<Session> {
        let mut session = Session {
            setup,
            modules: Vec::new(),
            output: Output::default(),
            conditions,
            worker: None,
            steps: Vec::new(),
            first_live: 0,
            has_lost_objects: false,
            has_forgotten_steps: false,
        };
        session.output.is_shown = shows_output;
        session.modules = session.query(Query::Modules {}).map_err(|failure| match failure {
            _ if failure.lost_objects() => Failure::cannot("load the modules", failure),
            _ => failure,
        })?;
        Ok(session)
    }

    /// The statements so far, with their facts if the session observes them.
    pub fn steps(&self) -> Result<&[Step]> {
        if self.has_forgotten_steps {
            let message = format!("a session remembers {MAX_STEPS} statements, and this ran more");
            return Err(Failure::refused(message));
        }
        Ok(&self.steps)
    }

    /// Whether a crash took objects that [`Verb::Rebuild`] would bring back.
    pub fn can_rebuild(&self) -> bool {
        self.has_lost_objects && self.live_steps().next().is_some()
    }

    fn live_steps(&self) -> impl Iterator<Item = &Step> {
        let steps = self.steps[self.first_live..].iter();
        steps.filter(|step| !step.lost_objects() && verb(&step.statement) != Some(Verb::Rebuild))
    }

    pub fn query<T: DeserializeOwned>(&mut self, query: Query) -> Result<T> {
        self.request(&Request::Query(query))
    }

    fn request<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        let garbled = |cause| Failure::cannot("understand the worker", cause);
        let mut line = serde_json::to_vec(request).map_err(garbled)?;
        line.push(b'\n');
        let worker = match &mut self.worker {
            Some(worker) => worker,
            absent => absent.insert(Process::start(&self.setup, self.conditions)?),
        };
        let reply = worker.exchange(&line, &self.setup, &mut self.output);
        let reply = reply.and_then(|reply| serde_json::from_slice(reply).map_err(garbled));
        self.output.end_line();
        reply.inspect_err(|_| self.abandon())?
    }

    /// Ends the worker, as a crash would.
    pub fn abandon(&mut self) {
        self.worker = None;
        self.has_lost_objects = true;
    }

    /// Runs one line.
    pub fn execute(&mut self, statement: &str, answer: Answer) -> Evaluated {
        if statement.contains('\n') {
            return Failure::syntax("a statement is one line: write `\\n` in a string").into();
        }
        // A comment would otherwise swallow all the lines of a file that ends them so.
        if statement.trim().contains('\r') {
            let message = "a carriage return stands inside this line: end lines with LF or CRLF";
            return Failure::syntax(message).into();
        }
        let verb = verb(statement);
        self.output.standard.clear();
        let mut evaluated = match verb {
            Some(Verb::Rebuild) => self.rebuild(),
            _ => self.evaluate(statement, answer.clone()),
        };
        if !evaluated.is_step {
            return evaluated;
        }
        if self.has_lost_objects && self.worker.is_some() {
            self.has_lost_objects = false;
            self.remember(Step::bare("reset"), true);
        }
        let mut step = Step::bare(statement.trim());
        if let Answer::Data { handle } = answer
            && evaluated.data["object"] == handle
        {
            step.statement = format!("{handle} = {}", step.statement);
        }
        step.facts.extend(evaluated.failure.as_ref().map(Fact::of_failure));
        if self.conditions.observes && verb != Some(Verb::Rebuild) {
            step.facts.extend(Fact::of_output(&self.output.standard));
            step.facts.append(&mut evaluated.facts);
        }
        self.remember(step, verb == Some(Verb::Reset));
        evaluated
    }

    fn remember(&mut self, step: Step, starts_afresh: bool) {
        if self.steps.len() == MAX_STEPS && !self.conditions.observes {
            (self.steps, self.first_live, self.has_forgotten_steps) = (Vec::new(), 0, true);
        }
        self.steps.push(step);
        if starts_afresh {
            self.first_live = self.steps.len();
        }
    }

    fn evaluate(&mut self, statement: &str, answer: Answer) -> Evaluated {
        let request = Request::Evaluate { statement: statement.to_owned(), answer };
        self.request(&request).unwrap_or_else(|failure: Failure| Evaluated {
            is_step: failure.lost_objects(),
            ..failure.into()
        })
    }

    fn rebuild(&mut self) -> Evaluated {
        if let Err(failure) = self.steps() {
            return failure.into();
        }
        let steps: Vec<Step> = self.live_steps().map(Step::outline).collect();
        self.abandon();
        let kept = std::mem::take(&mut self.output);
        let failure = steps.iter().find_map(|step| {
            let failure = self.evaluate(&step.statement, Answer::Rerun).failure?;
            let message = format!("cannot rebuild: `{}` now fails: {failure}", step.statement);
            let is_new = failure.lost_objects() || step.facts.is_empty();
            is_new.then(|| Failure::new(FailureKind::Refused, message))
        });
        self.output = kept;
        self.has_lost_objects = false;
        if let Some(failure) = failure {
            self.abandon();
            return failure.into();
        }
        let text = format!("rebuilt the objects from {}", count(steps.len(), "statement"));
        Evaluated { text: Some(text), is_step: true, ..Evaluated::default() }
    }

    /// Destroys the objects, as a last step.
    pub fn delete_objects(&mut self) -> Result<()> {
        if self.has_lost_objects || self.first_live == self.steps.len() {
            return Ok(());
        }
        self.execute("reset", Answer::Text).failure.map_or(Ok(()), |failure| {
            let message = format!("as the objects were destroyed at the end, {failure}");
            Err(Failure { message, ..failure })
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(worker) = self.worker.take() {
            worker.finish(&mut self.output);
        }
    }
}

fn verb(statement: &str) -> Option<Verb> {
    Command::parse(statement).map(|command| command.verb)
}
