//! Runs statements again in fresh workers: to finish a log, to replay one, or to update one.

use super::compare::{Comparison, Difference, Strictness};
use super::{ERROR, Log, STOPPED, Step, stability};
use crate::failure::{Failure, INTERRUPT, Result};
use crate::protocol::Answer;
use crate::session::{Session, Setup};
use crate::worker::{Conditions, Memory};
use serde::Serialize;
use std::time::{Duration, Instant};

/// A check run takes at least this long over a statement before it is taken to hang.
const PATIENCE: Duration = Duration::from_secs(10);

/// Runs `step` again. A failure that comes back with it is news.
fn repeat(session: &mut Session, step: &Step) -> (Step, Option<Failure>) {
    if step.failure() == Some(STOPPED) {
        session.abandon();
        return (step.outline(), None);
    }
    let evaluated = session.execute(&step.statement, Answer::Rerun);
    let ran = match session.steps().ok().and_then(<[Step]>::last) {
        Some(last) if evaluated.is_step => last.clone(),
        _ => {
            let facts = evaluated.failure.iter().map(super::Fact::of_failure).collect();
            Step { facts, ..Step::bare(&step.statement) }
        }
    };
    let failure = evaluated.failure.filter(|_| ran.failure() != step.failure());
    (ran, failure)
}

/// A draft of what `steps` do now. It stops at one that newly crashes, or for which `is_fatal`.
fn draft(
    setup: &Setup,
    conditions: Conditions,
    steps: &[Step],
    is_fatal: fn(&Step) -> bool,
) -> Result<Log> {
    let mut session = Session::start(setup.clone(), conditions, false)?;
    let each = |step: &Step| match repeat(&mut session, step) {
        (ran, Some(failure)) if ran.lost_objects() && !step.lost_objects() || is_fatal(&ran) => {
            let message = format!("`{}` fails when it is run again: {failure}", step.statement);
            Err(Failure { cause: failure.cause, ..Failure::refused(message) })
        }
        (ran, _) => Ok(ran),
    };
    let steps = steps.iter().map(each).collect::<Result<_>>()?;
    Ok(Log { modules: session.modules.clone(), is_draft: true, needs_zeroed_memory: false, steps })
}

/// Checks a draft that was made with zeroed memory against a second run, and marks what is unstable.
/// The draft took `spent`, which tells a slow statement from one that hangs.
pub fn finish(setup: &Setup, first: &Log, spent: Duration) -> Result<Log> {
    let setup = Setup { time_limit: Some(PATIENCE + 10 * spent), ..setup.clone() };
    let check = |memory, skews_clock| {
        let conditions = Conditions { skews_clock, ..Conditions::observed(memory) };
        let second = draft(&setup, conditions, &first.steps, |_| false)?;
        Ok(Log {
            is_draft: false,
            needs_zeroed_memory: memory == Memory::Zeroed,
            steps: stability::merge(&first.steps, &second.steps),
            ..second
        })
    };
    // A library may depend on what it never initialised, or wait for a date.
    let milder = [(Memory::Zeroed, true), (Memory::Filled, false), (Memory::Zeroed, false)];
    milder.into_iter().fold(
        check(Memory::Filled, true),
        |checked: Result<Log>, (memory, skews_clock)| match checked {
            Err(failure) if failure.cause.as_deref() != Some(INTERRUPT) => {
                check(memory, skews_clock)
            }
            checked => checked,
        },
    )
}

/// A log of what the statements of `steps` do now. One that has become an error is refused.
pub fn record(setup: &Setup, steps: &[Step]) -> Result<Log> {
    let start = Instant::now();
    let is_error = |step: &Step| step.failure() == Some(ERROR);
    let first = draft(setup, Conditions::observed(Memory::Zeroed), steps, is_error)?;
    finish(setup, &first, start.elapsed())
}

/// Like [`record`], but what `log` marks unstable stays so, since a person may have marked it.
pub fn update(setup: &Setup, log: &Log) -> Result<Log> {
    let mut updated = record(setup, &log.steps)?;
    stability::keep_marks(&log.steps, &mut updated.steps);
    Ok(updated)
}

/// One statement of a replay.
#[derive(Serialize)]
pub struct Verdict {
    pub line: usize,
    pub statement: String,
    pub seconds: f64,
    pub differences: Vec<Difference>,
    /// What the library printed, if there are differences.
    pub output: String,
}

#[derive(Serialize)]
pub struct Replay {
    /// Up to the first statement that differs.
    pub verdicts: Vec<Verdict>,
}

impl Replay {
    pub fn first_difference(&self) -> Option<&Verdict> {
        self.verdicts.last().filter(|verdict| !verdict.differences.is_empty())
    }
}

pub fn replay(setup: &Setup, log: &Log, strictness: Strictness) -> Result<Replay> {
    if log.is_draft {
        // It says nothing of what is unstable, so two runs of today's library must tell.
        let mut marked = Log { is_draft: false, ..log.clone() };
        if let Ok(fresh) = record(setup, &log.steps) {
            stability::keep_marks(&fresh.steps, &mut marked.steps);
            marked.needs_zeroed_memory = fresh.needs_zeroed_memory;
        }
        return replay(setup, &marked, strictness);
    }
    // With filled memory, a field that is no longer initialised shows.
    let memory = if log.needs_zeroed_memory { Memory::Zeroed } else { Memory::Filled };
    let mut session = Session::start(setup.clone(), Conditions::observed(memory), false)?;
    let mut comparison = Comparison::default();
    let mut replay = Replay { verdicts: Vec::new() };
    for step in &log.steps {
        let start = Instant::now();
        let (ran, failure) = repeat(&mut session, step);
        let mut differences = comparison.step(&step.facts, &ran.facts, strictness);
        if let (Some(failure), Some(outcome)) = (failure, differences.first_mut())
            && Some(outcome.now.as_str()) == ran.failure()
        {
            outcome.now = failure.message;
            differences.truncate(1);
        }
        let output = Some(session.output.take()).filter(|_| !differences.is_empty());
        replay.verdicts.push(Verdict {
            line: step.line,
            statement: step.statement.clone(),
            seconds: start.elapsed().as_secs_f64(),
            differences,
            output: output.unwrap_or_default(),
        });
        if replay.first_difference().is_some() {
            break;
        }
    }
    Ok(replay)
}
