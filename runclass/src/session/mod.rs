//! A session: a worker, and the statements that made its objects.
//!
//! Invariant: no code of the library runs in this process, so the statements outlive any crash.

mod attached;
mod files;
mod headers;
mod history;
mod loaded;
mod output;
mod process;
mod rebuild;
mod setup;

pub use attached::Server;
pub use files::resolve;
pub use headers::{HeaderFlags, metagen_launcher};
pub use setup::Setup;

use crate::failure::{Failure, FailureKind, Result};
use crate::log::ModuleName;
use crate::log::{Fact, Input, Log, Step};
use crate::protocol::{self, Changed, Evaluated, Query, Request, ResultFormat};
use crate::syntax::{Command, Verb};
use crate::worker::Conditions;
use attached::Worker;
use files::Files;
use history::History;
use output::Output;
use serde::de::DeserializeOwned;
use std::time::{Duration, Instant};

pub struct Session {
    pub setup: Setup,
    pub modules: Vec<ModuleName>,
    pub output: Output,
    pub conditions: Conditions,
    /// The time that its slowest statement took.
    pub longest: Duration,
    worker: Option<Worker>,
    history: History,
    files: Files,
    /// The present worker has run a step since it was last reset.
    has_objects: bool,
    /// A worker has ended, and neither `rebuild` nor `reset` has followed.
    has_lost_objects: bool,
}

impl Session {
    /// Starts a worker and loads the modules. What the library prints is shown, or else kept.
    pub fn start(setup: Setup, conditions: Conditions, shows_output: bool) -> Result<Session> {
        let mut session = Session {
            setup,
            modules: Vec::new(),
            output: Output::default(),
            conditions,
            longest: Duration::ZERO,
            worker: None,
            history: History::new(conditions.observes),
            files: Files::default(),
            has_objects: false,
            has_lost_objects: false,
        };
        session.output.is_shown = shows_output;
        session.modules = session.query(Query::Modules {}).map_err(|failure| match failure {
            _ if failure.lost_objects() && !failure.is_interruption() => {
                Failure::cannot("load the modules", failure)
            }
            _ => failure,
        })?;
        let loaded_files = session.worker.as_ref().and_then(Worker::loaded_files);
        match session.setup.loaded_files.as_ref().zip(loaded_files.as_ref()) {
            None => session.setup.loaded_files = loaded_files.map(Into::into),
            Some((first, now)) => {
                if let Some(file) = first.changed_in(now) {
                    let message =
                        format!("{} has changed since the statements ran", file.display());
                    return Err(Failure::new(FailureKind::System, message));
                }
            }
        }
        Ok(session)
    }

    /// The statements so far, with their facts if the session observes them.
    pub fn steps(&self) -> Result<&[Step]> {
        self.history.steps()
    }

    /// The steps so far, as a log in which nothing is marked unstable yet.
    pub fn draft_log(&self) -> Result<Log> {
        let (modules, steps) = (self.modules.clone(), self.steps()?.to_vec());
        Ok(Log { modules, is_draft: true, needs_zeroed_memory: false, steps })
    }

    /// Whether there may be objects for a `reset` to destroy.
    pub fn has_objects(&self) -> bool {
        self.has_objects
    }

    /// Whether a crash took objects that [`Verb::Rebuild`] would bring back.
    pub fn can_rebuild(&self) -> bool {
        self.has_lost_objects
            && self.setup.check_repeatable().is_ok()
            && self.history.live_steps().next().is_some()
    }

    pub fn query<T: DeserializeOwned>(&mut self, query: Query) -> Result<T> {
        self.ask(&Request::Query(query))
    }

    /// What has changed in the variables since this was last asked.
    pub fn changes(&mut self) -> Result<Changed> {
        self.ask(&Request::Changes)
    }

    /// Has the replicas apply what has arrived, and tells whether anything had.
    pub fn follow(&mut self) -> Result<bool> {
        self.ask(&Request::Follow)
    }

    /// For a request that is no statement.
    fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        let had_objects = self.has_objects;
        let answer = self.request(request, &[]);
        if had_objects && self.worker.is_none() {
            self.history.add(Step::worker_ended(), false);
        }
        answer.map(|(answer, _)| answer)
    }

    /// Gives the reply, and the stream that came with it.
    fn request<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        stream: &[u8],
    ) -> Result<(T, Vec<u8>)> {
        let garbled = |cause| Failure::cannot("understand the worker", cause);
        let mut message = Vec::new();
        protocol::encode(request, stream, &mut message).map_err(garbled)?;
        let worker = match &mut self.worker {
            Some(worker) => worker,
            absent => absent.insert(Worker::start(&self.setup, self.conditions)?),
        };
        let reply = worker.exchange(&message, &self.setup, &mut self.output).and_then(|reply| {
            protocol::decode::<Result<T>>(&reply).map(|it| (it.0, it.1.to_vec())).map_err(garbled)
        });
        self.output.end_line();
        let (reply, stream) = reply.inspect_err(|_| self.abandon())?;
        let named =
            |it: Failure| Failure { message: self.setup.with_module_names(it.message), ..it };
        Ok((reply.map_err(named)?, stream))
    }

    /// Ends the worker, as a crash would.
    pub fn abandon(&mut self) {
        self.worker = None;
        self.has_lost_objects |= std::mem::take(&mut self.has_objects);
    }

    /// Runs one line.
    pub fn execute(&mut self, statement: &str, format: ResultFormat) -> Evaluated {
        self.execute_with(statement, format, None)
    }

    /// The same. A `load` takes `input`, if that is given, in place of its file.
    pub fn execute_with(
        &mut self,
        statement: &str,
        format: ResultFormat,
        input: Option<Input>,
    ) -> Evaluated {
        if statement.contains('\n') {
            return Failure::syntax("a statement is one line: write `\\n` in a string").into();
        }
        // A comment would otherwise swallow all the lines of a file that ends them so.
        if statement.trim().contains('\r') {
            let message = "a carriage return stands inside this line: end lines with LF or CRLF";
            return Failure::syntax(message).into();
        }
        let (start, is_rebuild) = (Instant::now(), Verb::of(statement) == Some(Verb::Rebuild));
        self.output.standard.clear();
        let (mut evaluated, input) = match is_rebuild {
            true => (self.rebuild(), None),
            false => match self.check_worker() {
                Ok(()) => self.evaluate(statement, format.clone(), input),
                Err(failure) => (failure.into(), None),
            },
        };
        self.longest = self.longest.max(start.elapsed());
        if !evaluated.is_step {
            return evaluated;
        }
        let mut step = Step { input, ..Step::bare(statement.trim()) };
        if let ResultFormat::Data { handle } = format
            && evaluated.data["object"] == handle
        {
            step.statement = format!("{handle} = {}", step.statement);
        }
        step.facts.extend(evaluated.failure.as_ref().map(Fact::of_failure));
        if self.conditions.observes && !is_rebuild {
            step.facts.extend(Fact::of_output(&self.output.standard));
            step.facts.append(&mut evaluated.facts);
        }
        let is_reset =
            evaluated.is_reset || step.lost_objects() && Verb::of(statement) == Some(Verb::Reset);
        self.has_objects = self.worker.is_some() && !is_reset;
        self.has_lost_objects &= !is_reset;
        self.history.add(step, is_reset);
        evaluated
    }

    /// Fails if the worker has died while it was idle, which is no fault of the next statement.
    fn check_worker(&mut self) -> Result<()> {
        let Some(failure) = self.worker.as_mut().and_then(|it| it.exit_failure(&mut self.output))
        else {
            return Ok(());
        };
        self.abandon();
        self.history.add(Step::worker_ended(), false);
        Err(Failure { message: format!("before this could run, {failure}"), ..failure })
    }

    /// Has the worker run a statement, and reads or writes its file. Gives what it loaded, too.
    fn evaluate(
        &mut self,
        statement: &str,
        format: ResultFormat,
        input: Option<Input>,
    ) -> (Evaluated, Option<Input>) {
        let (command, is_rerun) = (Command::parse(statement), format == ResultFormat::Rerun);
        let file_of = |verb| {
            let (subject, file) = command.as_ref().filter(|it| it.verb == verb)?.split_file()?;
            (!subject.is_empty()).then_some(file)
        };
        let read = |file| input.map_or_else(|| self.files.read(file, is_rerun), Ok);
        let input = match file_of(Verb::Load).map(read).transpose() {
            Ok(input) => input,
            Err(failure) => return (failure.into(), None),
        };
        let request = Request::Evaluate { statement: statement.to_owned(), format };
        let reply = self.request(&request, input.as_ref().map_or(&[], |it| &it.bytes));
        let (mut evaluated, saved) = reply.unwrap_or_else(|failure: Failure| {
            (Evaluated { is_step: failure.lost_objects(), ..failure.into() }, Vec::new())
        });
        match file_of(Verb::Save).filter(|_| evaluated.failure.is_none()) {
            Some(file) if is_rerun => self.files.keep_unwritten(file, saved),
            Some(file) => match self.files.write(file, &saved) {
                Ok(note) => evaluated.note = Some(note),
                // It is no step, since it would succeed if it ran again.
                Err(failure) => evaluated = failure.into(),
            },
            None => {}
        }
        (evaluated, input)
    }

    /// Destroys the objects, as a last step.
    pub fn delete_objects(&mut self) -> Result<()> {
        if !self.has_objects {
            return Ok(());
        }
        self.execute("reset", ResultFormat::Text).failure.map_or(Ok(()), |failure| {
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
