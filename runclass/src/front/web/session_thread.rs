//! The thread that owns the page's session: it runs the jobs, and answers the queries.

use super::shared::{Job, Shared, Task};
use super::streams::Streams;
use super::transcript::{Entry, Outcome, Progress, Status};
use crate::failure::{Failure, Result};
use crate::log::{Input, Log, Strictness};
use crate::protocol::{Changed, Query, ResultFormat};
use crate::record;
use crate::service::envelope::{self, Fault};
use crate::service::{parse, parse_query};
use crate::session::{Session, Setup};
use crate::worker::{Conditions, MemoryFill};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long the session is idle before it looks at its replicas: as a rule, after a failure, and with none.
const FOLLOW_INTERVAL: Duration = Duration::from_millis(50);
const RETRY_INTERVAL: Duration = Duration::from_secs(10);
const NO_FOLLOWING: Duration = Duration::from_secs(3600);

pub struct SessionThread {
    session: Session,
    shared: Arc<Shared>,
    streams: Streams,
    /// Of the variables, and of those that a rebuild would bring back.
    names: BTreeSet<String>,
    are_changes_cut: bool,
    /// The log of all the steps so far, with why it is only a draft if it is.
    recorded: Option<(Log, Option<String>)>,
}

#[derive(Deserialize)]
struct LogPart {
    /// Of its first lines. The default is all.
    count: Option<usize>,
}

impl SessionThread {
    /// The session observes each statement, so its log holds what happened, and not what would
    /// happen if the statements ran again.
    pub fn start(setup: Setup, shared: Arc<Shared>) -> Result<SessionThread> {
        let conditions =
            Conditions { skips_large_objects: true, ..Conditions::observed(MemoryFill::Zeroed) };
        let session = Session::start(setup.pinned(), conditions, false)?;
        let (streams, names, recorded) = Default::default();
        let mut thread =
            SessionThread { session, shared, streams, names, are_changes_cut: false, recorded };
        thread.find_changes();
        Ok(thread)
    }

    /// What the modules declare, which no statement changes.
    pub fn catalogue(&mut self) -> Result<String> {
        let classes: Value = self.session.query(Query::Classes {})?;
        let globals: Value = self.session.query(Query::Globals {})?;
        Ok(json!({ "modules": self.session.modules, "classes": classes, "globals": globals })
            .to_string())
    }

    /// Works until the server ends, and then runs the destructors.
    pub fn serve(mut self) {
        let mut patience =
            if self.session.setup.replicas.is_empty() { NO_FOLLOWING } else { FOLLOW_INTERVAL };
        while let Some(task) = self.shared.next(patience) {
            match task {
                Task::Query(message, reply) => _ = reply.send(self.reply(&message)),
                Task::Job(id, job) => self.run(id, job),
                Task::Idle if self.session.setup.replicas.is_empty() => {}
                Task::Idle => patience = self.follow(),
            }
        }
        _ = self.session.delete_objects();
    }

    /// Shows the tabs what other processes have done to the replicas. Gives the time until it should again.
    fn follow(&mut self) -> Duration {
        let start = Instant::now();
        match self.session.follow() {
            Ok(false) => {}
            Ok(true) => {
                self.find_changes();
                self.shared.publish(|transcript| transcript.status_mut().replica_revision += 1);
            }
            Err(failure) => {
                self.report_loss(failure);
                return RETRY_INTERVAL;
            }
        }
        FOLLOW_INTERVAL.max(start.elapsed())
    }

    fn reply(&mut self, message: &[u8]) -> Vec<u8> {
        envelope::reply(message, |method, params| self.answer(method, params)).unwrap_or_default()
    }

    fn answer(&mut self, method: &str, params: Value) -> Result<Value, Fault> {
        match method {
            "streams" => Ok(json!(self.streams.rows(parse(params)?)?)),
            "log" => Ok(self.log_part(parse(params)?)?),
            _ => {
                let answer = self.session.query(parse_query(method, params)?);
                if let Some(failure) = answer.as_ref().err().filter(|it| it.lost_objects()) {
                    self.report_loss(failure.clone());
                }
                Ok(answer?)
            }
        }
    }

    /// For a worker that has died between statements.
    fn report_loss(&mut self, failure: Failure) {
        self.recorded = None;
        self.shared.skip_statements();
        let (id, output) = (self.shared.new_id(), self.session.output.take());
        let entry = Entry {
            id,
            output,
            progress: Progress::Failed,
            failure: Some(failure),
            ..Entry::default()
        };
        self.shared.publish(|transcript| {
            transcript.put(entry);
            self.update(transcript.status_mut());
        });
    }

    fn update(&self, status: &mut Status) {
        status.revision += 1;
        status.can_rebuild = self.session.can_rebuild();
        status.are_changes_cut = self.are_changes_cut;
        status.streams = self.streams.count();
        // A verdict is about the statements that it saw.
        status
            .outcome
            .take_if(|it| self.recorded.is_none() && !matches!(it, Outcome::Running { .. }));
    }

    fn run(&mut self, id: u64, job: Job) {
        let subject = job.subject().unwrap_or_default();
        let entry = match job {
            Job::Statement { statement, keep_as: None } => self.execute(statement, None),
            Job::Statement { statement, keep_as: Some(stem) } => {
                self.execute_with_new_name(&stem, |name| format!("{name} = {statement}"), None)
            }
            Job::Open { file, bytes } => self.open(&file, bytes.into()),
            Job::Record => {
                let recorded = self
                    .record()
                    .map(|(log, note)| Outcome::Recorded { statements: log.steps.len(), note });
                return self.conclude(subject, recorded);
            }
            Job::Replay(file) => {
                let replayed = self.replay(subject.clone(), file.map(|it| it.1));
                return self.conclude(subject, replayed);
            }
        };
        self.shared.finish(|transcript| {
            transcript.put(Entry { id, ..entry });
            self.update(transcript.status_mut());
        });
    }

    fn conclude(&self, subject: String, outcome: Result<Outcome>) {
        let outcome = outcome.unwrap_or_else(|failure| {
            let reason = if failure.is_interruption() {
                "it was stopped".to_owned()
            } else {
                failure.message
            };
            Outcome::Unfinished { subject, reason }
        });
        self.shared.finish(|transcript| transcript.status_mut().outcome = Some(outcome));
    }

    fn execute_with_new_name(
        &mut self,
        stem: &str,
        statement: impl Fn(&str) -> String,
        input: Option<Input>,
    ) -> Entry {
        let taken = self.names.iter().cloned().collect();
        match self.session.query::<String>(Query::UnusedName { stem: stem.to_owned(), taken }) {
            Ok(name) => self.execute(statement(&name), input),
            Err(failure) => {
                self.recorded = None;
                failed(statement(stem), failure)
            }
        }
    }

    fn execute(&mut self, statement: String, input: Option<Input>) -> Entry {
        let evaluated = self.session.execute_with(&statement, ResultFormat::Echo, input);
        self.shared.forbid_stop();
        let has_lost_objects = evaluated.failure.as_ref().is_some_and(Failure::lost_objects);
        if has_lost_objects {
            self.shared.skip_statements();
        }
        if evaluated.is_step || has_lost_objects {
            self.recorded = None;
        }
        Entry {
            id: 0,
            statement,
            progress: if evaluated.failure.is_some() { Progress::Failed } else { Progress::Done },
            output: self.session.output.take(),
            text: evaluated.text,
            note: evaluated.note,
            failure: evaluated.failure,
            changed: self.find_changes(),
        }
    }

    /// Gives the variables in which something has changed.
    fn find_changes(&mut self) -> Vec<String> {
        let found = self.session.changes();
        let Changed { variables, is_cut } = found.unwrap_or_else(|failure| {
            if failure.lost_objects() {
                self.report_loss(failure);
            }
            Changed::default()
        });
        self.are_changes_cut = is_cut;
        if !self.session.can_rebuild() {
            self.names.clear();
        }
        self.names.extend(variables.iter().map(|it| it.0.clone()));
        variables.into_iter().filter(|it| it.1).map(|it| it.0).collect()
    }

    /// Loads a stream into a new variable or, if no module can, shows it as data.
    fn open(&mut self, file: &str, bytes: Arc<Vec<u8>>) -> Entry {
        // The statement's file is only a label, since its step keeps the bytes.
        let label = file.replace(|it: char| it == '"' || it.is_control(), "_");
        let stem = Path::new(file).file_stem().unwrap_or_default().to_string_lossy();
        let input = Input { bytes: bytes.clone(), was_saved: false };
        let entry = self.execute_with_new_name(
            &stem,
            |name| format!("load {name} \"{label}\""),
            Some(input),
        );
        let Some(failure) = entry.failure.as_ref().filter(|it| !it.lost_objects()) else {
            return entry;
        };
        match self.streams.add(file, bytes) {
            Ok(()) => {
                let cause =
                    failure.message.strip_prefix(&format!("{label}: ")).unwrap_or(&failure.message);
                let note = Some(format!("{file} is shown as data, under Streams: {cause}"));
                Entry { progress: Progress::Done, note, ..Entry::default() }
            }
            Err(cause) => {
                failed(String::new(), Failure::cannot(format_args!("open {file}"), cause))
            }
        }
    }

    fn record(&mut self) -> Result<(&Log, Option<String>)> {
        let (log, note) = match &mut self.recorded {
            Some(recorded) => recorded,
            absent => {
                let (log, failure) = record::record_observed(&self.session)?;
                absent.insert((
                    log,
                    failure.map(|it| format!("The log is only a draft, because {it}")),
                ))
            }
        };
        Ok((log, note.clone()))
    }

    fn replay(&mut self, subject: String, file: Option<Vec<u8>>) -> Result<Outcome> {
        // Read back, so that a verdict has the lines of the file that Download gives.
        let (bytes, note) = match file {
            Some(bytes) => (bytes, None),
            None => self.record().map(|(log, note)| (log.to_string().into(), note))?,
        };
        let log = Log::from_bytes(bytes).map_err(|it| Failure::cannot("read the log", it))?;
        let replay = record::replay(&self.session.setup.unpinned(), &log, Strictness::default())?;
        Ok(match replay.first_difference() {
            Some(verdict) => Outcome::Differs { subject, difference: verdict.clone(), note },
            None => Outcome::Same { subject, statements: log.steps.len(), note },
        })
    }

    fn log_part(&self, LogPart { count }: LogPart) -> Result<Value> {
        let text = match &self.recorded {
            Some((log, _)) => log.to_string(),
            None => self.session.draft_log()?.to_string(),
        };
        let shown: String = text.split_inclusive('\n').take(count.unwrap_or(usize::MAX)).collect();
        Ok(
            json!({ "log": shown, "lines": text.lines().count(), "is_recorded": self.recorded.is_some() }),
        )
    }
}

fn failed(statement: String, failure: Failure) -> Entry {
    Entry { statement, progress: Progress::Failed, failure: Some(failure), ..Entry::default() }
}
