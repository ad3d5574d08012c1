//! `runclass replay`.

use super::{console, junit};
use crate::failure::{Result, count};
use crate::log::{Log, Strictness};
use crate::record;
use crate::record::Verdict;
use crate::session::Setup;
use std::path::Path;

/// How many of a statement's further differences are named.
const FURTHER_DIFFERENCES: usize = 5;

pub fn run(
    setup: &Setup,
    path: &Path,
    strictness: Strictness,
    report: Option<&Path>,
) -> Result<u8> {
    if let Some(report) = report {
        junit::check_target(report, path)?;
    }
    let replayed =
        Log::read(path).and_then(|log| Ok((record::replay(setup, &log, strictness)?, log)));
    if let Some(report) = report {
        junit::write(report, path, &replayed)?;
    }
    let (replay, log) = replayed?;
    if log.is_draft {
        eprintln!(
            "note: {} is a draft, as its session never ended; --update completes it",
            path.display()
        );
    }
    match replay.first_difference() {
        Some(verdict) => println!("{}", explain(path, verdict)),
        None => {
            println!("{}: {}, same behaviour", path.display(), count(log.steps.len(), "statement"))
        }
    }
    Ok(replay.first_difference().is_some().into())
}

pub fn update(setup: &Setup, path: &Path) -> Result<u8> {
    let updated = record::update(setup, &Log::read(path)?)?;
    updated.write(path)?;
    console::announce(&updated, path);
    Ok(0)
}

pub(super) fn explain(path: &Path, verdict: &Verdict) -> String {
    let mut lines = vec![format!("{}:{}: {}", path.display(), verdict.line, verdict.statement)];
    let mut differences = verdict.differences.iter();
    lines.extend(differences.next().map(ToString::to_string));
    let further = differences.by_ref().take(FURTHER_DIFFERENCES);
    lines.extend(further.map(|it| format!("also {}: {}, now {}", it.subject, it.recorded, it.now)));
    if differences.len() > 0 {
        lines.push(format!("and {} more", differences.len()));
    }
    if !verdict.output.is_empty() {
        lines.push(format!("the library printed:\n{}", verdict.output.trim_end()));
    }
    let help = match verdict.differences.iter().any(|it| it.is_of_layout) {
        true => "if only the layout has changed, use --results-only; --update accepts the change",
        false => "if the change is meant, --update accepts it",
    };
    lines.push(format!("help: {help}"));
    lines.join("\n")
}
