//! What every tab shows: the statements with their outcomes, and the state of the session.
//!
//! Invariant: the page has no state of its own about the session, so a reload changes nothing.

use crate::failure::Failure;
use crate::record::Verdict;
use serde::Serialize;
use std::collections::VecDeque;

/// Older entries are dropped. The log keeps their statements.
const MAX_ENTRIES: usize = 5000;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    #[default]
    Waiting,
    Running,
    Done,
    Failed,
    /// The objects were lost while it waited.
    Skipped,
}

/// A statement, or with none a remark.
#[derive(Clone, Default, Serialize)]
pub struct Entry {
    /// That of its job.
    pub id: u64,
    pub statement: String,
    pub progress: Progress,
    pub output: String,
    pub text: Option<String>,
    pub note: Option<String>,
    pub failure: Option<Failure>,
    /// The variables in which it changed something.
    pub changed: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct Running {
    pub id: u64,
    pub label: String,
}

/// What came of the last recording or replay.
#[derive(Clone, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome {
    Running { subject: String },
    Recorded { statements: usize, note: Option<String> },
    Same { subject: String, statements: usize, note: Option<String> },
    Differs { subject: String, difference: Verdict, note: Option<String> },
    Unfinished { subject: String, reason: String },
}

#[derive(Clone, Default, Serialize)]
pub struct Status {
    pub running: Option<Running>,
    /// The last job that has ended. Jobs end in the order of their ids.
    pub finished: u64,
    /// Grows whenever the objects may have changed.
    pub revision: u64,
    /// Grows whenever another process has changed a replica.
    pub replica_revision: u64,
    pub can_rebuild: bool,
    /// The last statement's changes are not all known.
    pub are_changes_cut: bool,
    pub outcome: Option<Outcome>,
    /// How many streams are shown as data.
    pub streams: usize,
    pub dropped_entries: usize,
}

#[derive(Default)]
pub struct Transcript {
    /// By id, each with the version that last changed it.
    entries: VecDeque<(u64, Entry)>,
    status: Status,
    version: u64,
}

#[derive(Serialize)]
struct Update<'a> {
    status: &'a Status,
    entries: Vec<&'a Entry>,
}

impl Transcript {
    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn status(&self) -> &Status {
        &self.status
    }

    pub fn status_mut(&mut self) -> &mut Status {
        self.version += 1;
        &mut self.status
    }

    /// Adds an entry, or replaces the one with its id.
    pub fn put(&mut self, entry: Entry) {
        self.version += 1;
        match self.entries.binary_search_by_key(&entry.id, |it| it.1.id) {
            Ok(at) => self.entries[at] = (self.version, entry),
            Err(at) => self.entries.insert(at, (self.version, entry)),
        }
        if self.entries.len() > MAX_ENTRIES {
            self.entries.pop_front();
            self.status.dropped_entries += 1;
        }
    }

    /// The message for a tab that has seen the version `seen`.
    pub fn update_since(&self, seen: u64) -> String {
        let entries = self.entries.iter().filter(|it| it.0 > seen).map(|it| &it.1).collect();
        serde_json::to_string(&Update { status: &self.status, entries }).unwrap_or_default()
    }
}
