//! Runs statements again in fresh workers: to finish a log, to replay one, or to update one.

use crate::failure::{Failure, Result};
use crate::log::{
    self, Comparison, Difference, ERROR, Fact, FactKind, Log, STOPPED, Step, Strictness, UNSTABLE,
};
use crate::protocol::ResultFormat;
use crate::session::{Session, Setup};
use crate::worker::{Conditions, MemoryFill};
use serde::Serialize;
use std::time::{Duration, Instant};

/// In a second run, a statement gets at least this long before it counts as hanging.
const MIN_TIME_LIMIT: Duration = Duration::from_secs(10);

/// Runs `step` again. A failure is returned only if it differs from the recorded one. An
/// interruption says nothing of the library, and is an error.
fn repeat(session: &mut Session, step: &Step) -> Result<(Step, Option<Failure>)> {
    if step.failure() == Some(STOPPED) {
        session.abandon();
        return Ok((step.without_values(), None));
    }
    let evaluated =
        session.execute_with(&step.statement, ResultFormat::Rerun, step.held_input().cloned());
    let ran = match session.steps().ok().and_then(<[Step]>::last) {
        Some(last) if evaluated.is_step => last.clone(),
        _ => Step {
            facts: evaluated.failure.iter().map(Fact::of_failure).collect(),
            ..step.without_values()
        },
    };
    match evaluated.failure.filter(|_| ran.failure() != step.failure()) {
        Some(failure) if failure.is_interruption() => Err(failure),
        failure => Ok((ran, failure)),
    }
}

/// Whether to abandon a run, given the recorded step and the same step as it has now failed.
type IsFatal = fn(&Step, &Step) -> bool;

fn newly_crashes(step: &Step, ran: &Step) -> bool {
    ran.lost_objects() && !step.lost_objects()
}

/// A draft of what `steps` do now. It ends in the destruction of the objects.
fn draft(setup: &Setup, conditions: Conditions, steps: &[Step], is_fatal: IsFatal) -> Result<Log> {
    setup.check_recordable()?;
    let mut session = Session::start(setup.clone(), conditions, false)?;
    let each = |step: &Step| match repeat(&mut session, step)? {
        (ran, Some(failure)) if is_fatal(step, &ran) => Err(Failure::refused(format!(
            "`{}` fails when it is run again: {failure}",
            step.statement
        ))),
        (ran, _) => Ok(ran),
    };
    let mut steps = steps.iter().map(each).collect::<Result<Vec<_>>>()?;
    if session.has_objects() {
        steps.push(repeat(&mut session, &Step::bare("reset"))?.0);
    }
    Ok(Log { modules: session.modules.clone(), is_draft: true, needs_zeroed_memory: false, steps })
}

/// Checks a draft that was made with zeroed memory against a second run, and marks what is unstable.
/// The draft took `spent`, which tells a slow statement from one that hangs.
pub fn finish(setup: &Setup, first: &Log, spent: Duration) -> Result<Log> {
    let setup = setup.with_time_limit(MIN_TIME_LIMIT + 10 * spent);
    let check = |memory, skews_clock| {
        let conditions = Conditions { skews_clock, ..Conditions::observed(memory) };
        let second = draft(&setup, conditions, &first.steps, newly_crashes)?;
        Ok(Log {
            is_draft: false,
            needs_zeroed_memory: memory == MemoryFill::Zeroed,
            steps: log::merge(&first.steps, &second.steps),
            ..second
        })
    };
    // A library may depend on what it never initialised, or wait for a date.
    let milder =
        [(MemoryFill::Zeroed, true), (MemoryFill::Filled, false), (MemoryFill::Zeroed, false)];
    milder.into_iter().fold(
        check(MemoryFill::Filled, true),
        |checked: Result<Log>, (memory, skews_clock)| match checked {
            Err(failure) if !failure.is_interruption() => check(memory, skews_clock),
            checked => checked,
        },
    )
}

fn run_twice(setup: &Setup, steps: &[Step], is_fatal: IsFatal) -> Result<Log> {
    let start = Instant::now();
    let first = draft(setup, Conditions::observed(MemoryFill::Zeroed), steps, is_fatal)?;
    finish(setup, &first, start.elapsed())
}

/// A log of what the statements of `steps` do now. One that has become an error is refused.
pub fn record(setup: &Setup, steps: &[Step]) -> Result<Log> {
    run_twice(setup, steps, |step, ran| newly_crashes(step, ran) || ran.failure() == Some(ERROR))
}

/// A log of what a session that observes has seen, while its objects live on. If its statements
/// cannot run again as they did, the log is a draft, and comes with the reason.
pub fn record_observed(session: &Session) -> Result<(Log, Option<Failure>)> {
    let mut seen = session.draft_log()?;
    let checked = |mut log: Log| {
        if session.has_objects() {
            // Only another worker can show what the destructors do.
            let conditions = Conditions::observed(MemoryFill::Zeroed);
            log.steps
                .extend(draft(&session.setup, conditions, &log.steps, newly_crashes)?.steps.pop());
        }
        finish(&session.setup, &log, session.longest)
    };
    match checked(seen.clone()) {
        Ok(log) => Ok((log, None)),
        Err(failure) if failure.is_interruption() => Err(failure),
        Err(failure) => {
            let facts = vec![Fact::pathless(FactKind::Output, UNSTABLE.to_owned())];
            seen.steps.extend(session.has_objects().then(|| Step { facts, ..Step::bare("reset") }));
            Ok((seen, Some(failure)))
        }
    }
}

/// Like [`record`], but what `log` marks unstable stays so, since a person may have marked it.
pub fn update(setup: &Setup, log: &Log) -> Result<Log> {
    let mut updated = record(setup, &log.steps)?;
    log::keep_marks(&log.steps, &mut updated.steps);
    Ok(updated)
}

/// One statement of a replay.
#[derive(Clone, Serialize)]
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

/// An error means that there is no verdict.
pub fn replay(setup: &Setup, log: &Log, strictness: Strictness) -> Result<Replay> {
    let setup = &setup.ignoring_adapters(log.predates_adapters());
    let replayed = match log.is_draft {
        true => with_marks(setup, log).and_then(|log| compare(setup, &log, strictness)),
        false => compare(setup, log, strictness),
    };
    replayed.map_err(|failure| match failure.is_interruption() {
        true => Failure { message: format!("the replay did not finish: {failure}"), ..failure },
        false => failure,
    })
}

/// A draft says nothing of what is unstable, so two runs of today's library must tell.
fn with_marks(setup: &Setup, draft: &Log) -> Result<Log> {
    let mut marked = Log { is_draft: false, ..draft.clone() };
    match run_twice(setup, &draft.steps, |_, ran| ran.failure() == Some(STOPPED)) {
        Ok(fresh) => {
            log::keep_marks(&fresh.steps, &mut marked.steps);
            marked.needs_zeroed_memory = fresh.needs_zeroed_memory;
        }
        Err(failure) if failure.is_interruption() => return Err(failure),
        Err(_) => {}
    }
    Ok(marked)
}

fn compare(setup: &Setup, log: &Log, strictness: Strictness) -> Result<Replay> {
    // With filled memory, a field that is no longer initialised shows.
    let memory = if log.needs_zeroed_memory { MemoryFill::Zeroed } else { MemoryFill::Filled };
    setup.check_recordable()?;
    let mut session = Session::start(setup.clone(), Conditions::observed(memory), false)?;
    let mut comparison = Comparison::default();
    let mut replay = Replay { verdicts: Vec::new() };
    for step in &log.steps {
        let start = Instant::now();
        let (ran, failure) = repeat(&mut session, step)?;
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
