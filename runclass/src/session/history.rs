//! The steps of a session, and which of them a rebuild runs again.

use crate::failure::{Failure, Result};
use crate::log::Step;
use crate::syntax::Verb;
use std::sync::Arc;

/// How much a session that is not recorded remembers.
const MAX_STEPS: usize = 1_000_000;
const MAX_STREAM_BYTES: usize = 4 << 30;

#[derive(Default)]
pub struct History {
    steps: Vec<Step>,
    /// The first step after the last `reset`.
    first_live: usize,
    stream_bytes: usize,
    is_unlimited: bool,
    has_forgotten: bool,
}

impl History {
    pub fn new(is_unlimited: bool) -> History {
        History { is_unlimited, ..History::default() }
    }

    pub fn steps(&self) -> Result<&[Step]> {
        if self.has_forgotten {
            return Err(Failure::refused(format!(
                "a session remembers {MAX_STEPS} statements and {} GB of loaded streams, and this one has had more",
                MAX_STREAM_BYTES >> 30
            )));
        }
        Ok(&self.steps)
    }

    /// Those that made the present objects, and the objects that crashes took.
    pub fn live_steps(&self) -> impl Iterator<Item = &Step> {
        let steps = self.steps[self.first_live..].iter();
        steps
            .filter(|step| !step.lost_objects() && Verb::of(&step.statement) != Some(Verb::Rebuild))
    }

    pub fn add(&mut self, step: Step, is_reset: bool) {
        // A stream that several steps share counts once.
        let stream = step.input.as_ref().filter(|it| Arc::strong_count(&it.bytes) <= 2);
        self.stream_bytes += stream.map_or(0, |it| it.bytes.len());
        let is_full = self.steps.len() == MAX_STEPS || self.stream_bytes > MAX_STREAM_BYTES;
        if is_full && !self.is_unlimited {
            *self = History { has_forgotten: true, ..History::default() };
        }
        self.steps.push(step);
        if is_reset {
            self.first_live = self.steps.len();
        }
    }
}
