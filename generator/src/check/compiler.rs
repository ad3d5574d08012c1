//! Has the user's compiler judge what libclang took, since the two differ in corners.

use super::{DOES_NOT_COMPILE, plain_message};
use crate::code::{PieceId, Source};
use crate::compiler::Compiler;
use crate::emit::cpp::Module;
use crate::error::{Error, Result};
use std::fs::File;
use std::path::Path;

/// The pieces that a compiler refused, each with the reason. None if it took them all.
pub type Refusals = Vec<(PieceId, String)>;

/// One part of a module, and where its files go.
pub struct Trial<'a> {
    pub module: Module<'a>,
    pub compiler: &'a Compiler,
    pub part: usize,
    pub parts: usize,
    pub object: &'a Path,
}

impl Trial<'_> {
    /// Compiles it to its object file, or if not `emits` only as far as errors need.
    pub fn run(&self, emits: bool) -> Result<Refusals> {
        let source = self.module.part(self.part, self.parts);
        let Some(messages) = self.compile(&source, emits)? else { return Ok(Vec::new()) };
        let refusals = self.blame(&source, &messages);
        if !refusals.is_empty() {
            return Ok(refusals);
        }
        // No note leads from an implicit member back to its user, so halving must find that.
        let fails = |entries| {
            self.compile(&Module { entries, checks: &[], ..self.module }.part(0, 1), false)
        };
        let mut entries = self.module.entries;
        let is_hopeless = fails(&[])?.is_some();
        while !is_hopeless && entries.len() > 1 {
            let (first, second) = entries.split_at(entries.len() / 2);
            entries = if fails(first)?.is_some() { first } else { second };
        }
        match fails(entries)?.filter(|_| !is_hopeless) {
            Some(messages) => {
                let first = messages.lines().find_map(|line| line.split_once("error: "));
                Ok(vec![(entries[0], reason(first.unwrap_or_default().1))])
            }
            None => Err(self.compiler.failure("compile", &messages)),
        }
    }

    /// The compiler's messages, if it fails. The source comes on standard input, so that headers
    /// are found from the current folder.
    fn compile(&self, source: &Source, emits: bool) -> Result<Option<String>> {
        let path = self.object.with_extension("cpp");
        let input = std::fs::write(&path, &source.text).and_then(|()| File::open(&path));
        let mut command = self.compiler.command();
        command.args(["-fPIC", "-w", "-ftemplate-backtrace-limit=0", "-x", "c++", "-"]);
        command.args(self.compiler.is_clang.then_some("-ferror-limit=0"));
        command.args([if emits { "-c" } else { "-fsyntax-only" }, "-o"]).arg(self.object);
        let output = self
            .compiler
            .run(command.stdin(input.map_err(|cause| Error::io("write", &path, cause))?))?;
        Ok((!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned()))
    }

    fn blame(&self, source: &Source, messages: &str) -> Refusals {
        let piece = |line: &&str| {
            source.owner(line.strip_prefix("<stdin>:")?.split(':').next()?.parse().ok()?)
        };
        let is_error = |line: &&str| line.contains(": error: ");
        let mut lines: Vec<_> = messages.lines().collect();
        // GCC prints the way to an error before it, and Clang after.
        match self.compiler.is_clang {
            true => lines.reverse(),
            false => lines.retain(|line| {
                !line.contains(": note: ") || line.contains("in expansion of macro")
            }),
        }
        let refusal = |group: &[&str]| {
            let culprit = self.module.code.culprit(group.iter().filter_map(piece))?;
            Some((culprit, reason(group.last()?.split_once(": error: ")?.1)))
        };
        lines.split_inclusive(is_error).filter_map(refusal).collect()
    }
}

fn reason(message: &str) -> String {
    format!("{DOES_NOT_COMPILE}{}", plain_message(message))
}
