//! A log as text. docs/runclass.md describes the format.

use super::{Fact, FactKind, Log, RESULT, Step};
use crate::failure::{Failure, Result};
use crate::protocol::ModuleName;
use crate::syntax::unquoted;
use std::fmt;
use std::path::Path;

const HEADER: &str = "runclass log ";
const VERSION: u32 = 1;
const DRAFT: &str = "draft";
const ZEROED_MEMORY: &str = "memory zeroed";

impl Log {
    pub fn read(path: &Path) -> Result<Log> {
        let cannot =
            |cause: String| Failure::cannot(format_args!("read {}", path.display()), cause);
        Log::parse(&metart_support::text::read(path).map_err(|it| cannot(it.to_string()))?)
            .map_err(cannot)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        metart_support::file::replace(path, self.to_string().as_bytes())
            .map_err(|cause| Failure::cannot(format_args!("write {}", path.display()), cause))
    }

    /// The format's version, if `text` is a log.
    pub(super) fn version(text: &str) -> Option<u32> {
        text.trim_start_matches('\u{feff}')
            .lines()
            .next()?
            .strip_prefix(HEADER)?
            .trim()
            .parse()
            .ok()
    }

    pub fn parse(text: &str) -> Result<Log, String> {
        let lines = text.lines().zip(1..).skip(1);
        match Log::version(text) {
            Some(VERSION) => {}
            Some(other) => {
                return Err(format!("its format is version {other}: use a later runclass"));
            }
            None => return Err("it is no log: make one with `runclass MODULE --record LOG`".into()),
        }
        let mut log = Log::default();
        for (line, number) in
            lines.filter(|(line, _)| !line.trim().is_empty() && !line.starts_with('#'))
        {
            let added = log.add_line(line.trim_end(), number);
            added.ok_or_else(|| format!("line {number} is no statement and no fact: {line}"))?;
        }
        Ok(log)
    }

    fn add_line(&mut self, line: &str, number: usize) -> Option<()> {
        match (line.strip_prefix("> "), self.steps.last_mut()) {
            (Some(statement), _) => self.steps.push(Step { line: number, ..Step::bare(statement) }),
            (None, Some(step)) => match (parse_fact(line)?, step.facts.last_mut()) {
                (fact, Some(last)) if [fact.kind, last.kind] == [FactKind::Output; 2] => {
                    last.value.extend(["\n", &fact.value]);
                }
                (fact, _) => step.facts.push(fact),
            },
            _ if line == DRAFT => self.is_draft = true,
            _ if line == ZEROED_MEMORY => self.needs_zeroed_memory = true,
            _ => {
                let (name, version) = line.strip_prefix("module ")?.split_once(' ')?;
                self.modules.push(ModuleName { name: name.into(), version: version.into() });
            }
        }
        Some(())
    }
}

fn parse_fact(line: &str) -> Option<Fact> {
    let (sign, rest) = line.split_once(' ')?;
    let (kind, (path, value)) = match (sign, rest.trim_start()) {
        ("!", value) => return Some(Fact::pathless(FactKind::Failure, value.to_owned())),
        ("|", value) => return Some(Fact::pathless(FactKind::Output, value.to_owned())),
        ("=>", rest) => (FactKind::Result, split_path(rest).unwrap_or((RESULT, rest))),
        ("", rest) => (FactKind::State, split_path(rest)?),
        _ => return None,
    };
    Some(Fact { kind, path: path.to_owned(), value: value.to_owned() })
}

/// Splits at the first ` = ` outside quotes, which a map's key may have.
fn split_path(text: &str) -> Option<(&str, &str)> {
    // A mark has no path, and may hold anything.
    let mut outside = unquoted(text).take_while(|_| !text.starts_with('<'));
    outside.find_map(|(at, _)| Some((&text[..at], text[at..].strip_prefix(" = ")?)))
}

impl fmt::Display for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}{VERSION}")?;
        for module in &self.modules {
            writeln!(f, "module {} {}", module.name, module.version)?;
        }
        for (is_set, line) in [(self.is_draft, DRAFT), (self.needs_zeroed_memory, ZEROED_MEMORY)] {
            if is_set {
                writeln!(f, "{line}")?;
            }
        }
        self.steps.iter().try_for_each(|step| step.fmt(f))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n> {}", self.statement)?;
        self.facts.iter().try_for_each(|Fact { kind, path, value }| match kind {
            FactKind::Failure => writeln!(f, "!  {value}"),
            FactKind::Output => value.lines().try_for_each(|line| writeln!(f, "|  {line}")),
            FactKind::Result if path == RESULT => writeln!(f, "=> {value}"),
            FactKind::Result => writeln!(f, "=> {path} = {value}"),
            FactKind::State => writeln!(f, "   {path} = {value}"),
        })
    }
}
