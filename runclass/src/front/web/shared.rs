//! What the server's threads share: the transcript, and the work that waits for the session.
//!
//! Invariant: no request waits for a job, which may hang. A browser has few connections, and Stop
//! needs one of them.

use super::transcript::{Entry, Outcome, Progress, Running, Transcript};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Work that runs the library.
pub enum Job {
    /// With `keep_as`, its value goes to a new variable with a name like that.
    Statement {
        statement: String,
        keep_as: Option<String>,
    },
    /// A stream.
    Open {
        file: String,
        bytes: Vec<u8>,
    },
    Record,
    /// A file's name and bytes, or else this session's log.
    Replay(Option<(String, Vec<u8>)>),
}

impl Job {
    /// What its outcome is about, if it has one.
    pub fn subject(&self) -> Option<String> {
        match self {
            Job::Record => Some("Recording".to_owned()),
            Job::Replay(None) => Some("Replay of this session".to_owned()),
            Job::Replay(Some((file, _))) => Some(format!("Replay of {file}")),
            Job::Statement { .. } | Job::Open { .. } => None,
        }
    }

    fn label(&self) -> String {
        match self {
            Job::Statement { statement, keep_as: None } => statement.clone(),
            Job::Statement { statement, keep_as: Some(name) } => format!("{name} = {statement}"),
            Job::Open { file, .. } => format!("// {file}"),
            Job::Record | Job::Replay(_) => self.subject().unwrap_or_default(),
        }
    }
}

pub enum Task {
    /// A JSON-RPC message, and where its reply goes.
    Query(Vec<u8>, Sender<Vec<u8>>),
    Job(u64, Job),
    /// Nothing has come for a while.
    Idle,
}

#[derive(Default)]
struct Inner {
    transcript: Transcript,
    /// The queries come first.
    tasks: VecDeque<Task>,
    last_id: u64,
    may_stop: bool,
    is_ending: bool,
}

pub struct Shared {
    state: Mutex<Inner>,
    changed: Condvar,
    interrupt: Arc<AtomicBool>,
}

impl Shared {
    pub fn new(interrupt: Arc<AtomicBool>) -> Shared {
        Shared { state: Mutex::default(), changed: Condvar::new(), interrupt }
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Inner) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_all();
        result
    }

    pub fn publish(&self, change: impl FnOnce(&mut Transcript)) {
        self.change(|state| change(&mut state.transcript));
    }

    /// Takes an id for an entry that belongs to no job.
    pub fn new_id(&self) -> u64 {
        self.change(Inner::new_id)
    }

    /// Gives the job's id.
    pub fn submit(&self, job: Job) -> u64 {
        self.change(|state| {
            let id = state.new_id();
            state.announce(id, &job, Progress::Waiting);
            state.tasks.push_back(Task::Job(id, job));
            id
        })
    }

    /// The reply, or `None` at once if a job is running.
    pub fn ask(&self, message: Vec<u8>) -> Option<Vec<u8>> {
        let (sender, reply) = mpsc::channel();
        self.change(|state| {
            if state.transcript.status().running.is_none() {
                let at = state.tasks.partition_point(|it| matches!(it, Task::Query(..)));
                state.tasks.insert(at, Task::Query(message, sender));
            } else {
                drop(sender);
            }
        });
        reply.recv().ok()
    }

    /// Waits for the session's next task. There is none once the server ends.
    pub fn next(&self, patience: Duration) -> Option<Task> {
        let is_idle = |it: &mut Inner| it.tasks.is_empty() && !it.is_ending;
        let waiting = self.changed.wait_timeout_while(self.lock(), patience, is_idle);
        let (mut state, _) = waiting.unwrap_or_else(PoisonError::into_inner);
        if state.is_ending {
            self.interrupt.store(false, Ordering::Relaxed);
            return None;
        }
        let task = state.tasks.pop_front().unwrap_or(Task::Idle);
        if let Task::Job(id, job) = &task {
            state.announce(*id, job, Progress::Running);
            state.transcript.status_mut().running = Some(Running { id: *id, label: job.label() });
            state.may_stop = true;
            self.changed.notify_all();
        }
        Some(task)
    }

    /// Stops this job, and never one that has begun since a tab showed it.
    pub fn stop(&self, id: u64) {
        let state = self.lock();
        if state.may_stop
            && state.transcript.status().running.as_ref().is_some_and(|it| it.id == id)
        {
            self.interrupt.store(true, Ordering::Relaxed);
        }
    }

    /// From here on, a Stop would only lose the objects of a statement that has ended.
    pub fn forbid_stop(&self) {
        let mut state = self.lock();
        state.may_stop = false;
        self.interrupt.store(false, Ordering::Relaxed);
    }

    /// Drops the statements that wait, since they were meant for objects that are gone.
    pub fn skip_statements(&self) {
        self.change(|state| {
            for task in std::mem::take(&mut state.tasks) {
                match task {
                    Task::Job(id, job @ Job::Statement { .. }) => {
                        state.announce(id, &job, Progress::Skipped)
                    }
                    other => state.tasks.push_back(other),
                }
            }
        });
    }

    /// Ends the running job, in one update with `change`.
    pub fn finish(&self, change: impl FnOnce(&mut Transcript)) {
        self.forbid_stop();
        self.change(|state| {
            change(&mut state.transcript);
            let next = state.tasks.iter().find_map(|task| match task {
                Task::Job(id, _) => Some(*id),
                Task::Query(..) | Task::Idle => None,
            });
            let status = state.transcript.status_mut();
            (status.running, status.finished) = (None, next.map_or(state.last_id, |id| id - 1));
        });
    }

    /// Stops whatever runs, for good.
    pub fn end(&self) {
        self.change(|state| {
            state.is_ending = true;
            self.interrupt.store(true, Ordering::Relaxed);
        });
    }

    /// The message for a tab that has seen the version `seen`, and the version that it then has.
    /// It waits for a change, but no longer than `timeout`.
    pub fn update_since(&self, seen: Option<u64>, timeout: Duration) -> (String, u64) {
        let is_old = |it: &mut Inner| Some(it.transcript.version()) == seen;
        let waiting = self.changed.wait_timeout_while(self.lock(), timeout, is_old);
        let (state, _) = waiting.unwrap_or_else(PoisonError::into_inner);
        (state.transcript.update_since(seen.unwrap_or(0)), state.transcript.version())
    }
}

impl Inner {
    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn announce(&mut self, id: u64, job: &Job, progress: Progress) {
        match job.subject() {
            Some(subject) => {
                self.transcript.status_mut().outcome = Some(Outcome::Running { subject })
            }
            None => self.transcript.put(Entry {
                id,
                statement: job.label(),
                progress,
                ..Entry::default()
            }),
        }
    }
}
