//! Has the user's compiler judge what libclang took, since the two differ in corners.

use crate::code::{Refusals, Source, bisect, does_not_compile};
use crate::compiler::Compiler;
use crate::emit::cpp::Module;
use crate::error::Result;
use std::path::Path;

/// One part of a module, and where its files go.
pub struct Trial<'a> {
    pub module: Module<'a>,
    pub compiler: &'a Compiler,
    pub part: usize,
    pub parts: usize,
    pub object: &'a Path,
}

impl Trial<'_> {
    /// Compiles it to its object file, or if not `emits` only as far as errors need. Returns the
    /// pieces that the compiler refused.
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
        if fails(&[])?.is_some() {
            return Err(self.compiler.failure("compile", &messages));
        }
        let entries = bisect(self.module.entries, |entries| Ok(fails(entries)?.is_some()))?;
        match fails(entries)? {
            Some(messages) => {
                let first = messages.lines().find_map(|line| line.split_once("error: "));
                Ok(vec![(entries[0], does_not_compile(first.unwrap_or_default().1))])
            }
            None => Err(self.compiler.failure("compile", &messages)),
        }
    }

    fn compile(&self, source: &Source, emits: bool) -> Result<Option<String>> {
        let mut command = self.compiler.command();
        command.args(["-fPIC", "-ftemplate-backtrace-limit=0"]);
        command.args(self.compiler.is_clang.then_some("-ferror-limit=0"));
        command.args([if emits { "-c" } else { "-fsyntax-only" }, "-o"]).arg(self.object);
        self.compiler.objections(&mut command, &source.text, &self.object.with_extension("cpp"))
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
            Some((culprit, does_not_compile(group.last()?.split_once(": error: ")?.1)))
        };
        lines.split_inclusive(is_error).filter_map(refusal).collect()
    }
}
