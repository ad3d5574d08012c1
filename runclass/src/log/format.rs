//! A log as text. docs/runclass.md describes the format.

use super::steps::{CALL, Fact, FactKind, Log, ModuleName, RESULT, Step};
use crate::failure::{Failure, Result};
use crate::syntax::unquoted;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

const HEADER: &str = "runclass log ";
/// A log has the later version only if it needs it.
const PLAIN_VERSION: u32 = 1;
const VERSION_WITH_STREAMS: u32 = 2;
const VERSION_WITH_CALLS: u32 = 3;
const STREAM: &str = "<  ";
const STREAM_BYTES_PER_LINE: usize = 72;
const DRAFT: &str = "draft";
const ZEROED_MEMORY: &str = "memory zeroed";
const WITH_ADAPTERS: &str = " with adapters";

impl Log {
    pub fn read(path: &Path) -> Result<Log> {
        std::fs::read(path)
            .map_err(|it| it.to_string())
            .and_then(Log::from_bytes)
            .map_err(|cause| Failure::cannot(format_args!("read {}", path.display()), cause))
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Log, String> {
        let text = metart_support::text::decode(whole_steps(bytes), 1);
        Log::parse(&text.map_err(|it| it.to_string())?)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        metart_support::file::replace(path, self.to_string().as_bytes())
            .map_err(|cause| Failure::cannot(format_args!("write {}", path.display()), cause))
    }

    /// The format's version, if `text` is a log.
    pub fn version(text: &str) -> Option<u32> {
        text.trim_start_matches('\u{feff}')
            .lines()
            .next()?
            .strip_prefix(HEADER)?
            .trim()
            .parse()
            .ok()
    }

    pub(super) fn parse(text: &str) -> Result<Log, String> {
        let lines = text.lines().zip(1..).skip(1);
        match Log::version(text) {
            Some(PLAIN_VERSION..=VERSION_WITH_CALLS) => {}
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
            (None, Some(step)) if line.starts_with(STREAM) => {
                let bytes = Arc::make_mut(&mut step.input.get_or_insert_default().bytes);
                BASE64_STANDARD.decode_vec(&line[STREAM.len()..], bytes).ok()?;
            }
            (None, Some(step)) => match (parse_fact(line)?, step.facts.last_mut()) {
                (fact, Some(last)) if [fact.kind, last.kind] == [FactKind::Output; 2] => {
                    last.value.extend(["\n", &fact.value]);
                }
                (fact, _) => step.facts.push(fact),
            },
            _ if line == DRAFT => self.is_draft = true,
            _ if line == ZEROED_MEMORY => self.needs_zeroed_memory = true,
            _ => {
                let module = line.strip_prefix("module ")?.trim_end_matches(WITH_ADAPTERS);
                let ((name, version), has_adapters) =
                    (module.split_once(' ')?, line.ends_with(WITH_ADAPTERS));
                let (name, version) = (name.into(), version.into());
                self.modules.push(ModuleName { name, version, has_adapters });
            }
        }
        Some(())
    }
}

/// A draft that ends in the middle of a line has lost a part of its last step, and so goes without it.
fn whole_steps(mut bytes: Vec<u8>) -> Vec<u8> {
    let lines = bytes.split(|&byte| byte == b'\n');
    let mut head = lines.take_while(|line| !line.starts_with(b">"));
    if !bytes.ends_with(b"\n") && head.any(|line| line.trim_ascii() == DRAFT.as_bytes()) {
        bytes.truncate(memchr::memmem::rfind(&bytes, b"\n>").unwrap_or(bytes.len()));
    }
    bytes
}

fn parse_fact(line: &str) -> Option<Fact> {
    let (marker, rest) = line.split_once(' ')?;
    let (kind, (path, value)) = match (marker, rest.trim_start()) {
        ("!", value) => return Some(Fact::pathless(FactKind::Failure, value.to_owned())),
        ("|", value) => return Some(Fact::pathless(FactKind::Output, value.to_owned())),
        ("<-", rest) => {
            let (number, value) = rest.split_once(": ")?;
            let path = format!("{CALL}{}", number.parse::<usize>().ok()?);
            return Some(Fact { kind: FactKind::Call, path, value: value.to_owned() });
        }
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
        let has_streams = self.steps.iter().any(|step| step.held_input().is_some());
        let mut facts = self.steps.iter().flat_map(|step| &step.facts);
        let version = match has_streams {
            _ if facts.any(|it| it.kind == FactKind::Call) => VERSION_WITH_CALLS,
            true => VERSION_WITH_STREAMS,
            false => PLAIN_VERSION,
        };
        writeln!(f, "{HEADER}{version}")?;
        for module in &self.modules {
            let suffix = if module.has_adapters { WITH_ADAPTERS } else { "" };
            writeln!(f, "module {} {}{suffix}", module.name, module.version)?;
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
        for bytes in self.held_input().iter().flat_map(|it| it.bytes.chunks(STREAM_BYTES_PER_LINE))
        {
            writeln!(f, "{STREAM}{}", BASE64_STANDARD.encode(bytes))?;
        }
        self.facts.iter().try_for_each(|Fact { kind, path, value }| match kind {
            FactKind::Failure => writeln!(f, "!  {value}"),
            FactKind::Call => writeln!(f, "<- {}: {value}", path.trim_start_matches(CALL)),
            FactKind::Output => value.lines().try_for_each(|line| writeln!(f, "|  {line}")),
            FactKind::Result if path == RESULT => writeln!(f, "=> {value}"),
            FactKind::Result => writeln!(f, "=> {path} = {value}"),
            FactKind::State => writeln!(f, "   {path} = {value}"),
        })
    }
}
