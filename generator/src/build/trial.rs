//! Has the user's compiler check the fragments that libclang accepted, since the two differ in details.

use super::undefined::Compiled;
use crate::code::{Rejections, SourceFile, bisect, does_not_compile};
use crate::compiler::Compiler;
use crate::emit::cpp::Module;
use crate::error::{Error, Result};
use crate::symbols::Symbols;
use metart_model::demangle_type;
use std::path::Path;

const ERROR: &str = ": error: ";
const SYNTAX_ONLY: &[&str] = &["-fsyntax-only"];

/// How far a trial goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Errors,
    /// Errors, and symbols that nothing defines.
    Symbols,
    /// Those, and an object file that is fit to link.
    Object,
}

/// One part of a module, and where its files go.
pub struct Trial<'a> {
    pub module: Module<'a>,
    pub compiler: &'a Compiler,
    pub symbols: Option<&'a Symbols>,
    pub part: usize,
    pub parts: usize,
    pub object: &'a Path,
    /// libclang has checked the fragments. If not, it is quicker at finding those at fault.
    pub is_verified: bool,
}

impl Trial<'_> {
    /// The fragments that the compiler refuses, or that would not link.
    pub fn run(&self, goal: Goal) -> Result<Rejections> {
        let source = self.module.part(self.part, self.parts);
        let flags = match goal {
            Goal::Errors => SYNTAX_ONLY,
            Goal::Symbols => &["-c", "-O0"],
            Goal::Object => &["-c"],
        };
        match (self.compile(&source, flags)?, self.symbols) {
            (Some(messages), _) => self.culprits(&source, &messages),
            (None, Some(symbols)) if goal != Goal::Errors => {
                self.unlinkable(&source, flags, symbols)
            }
            (None, _) => Ok(Vec::new()),
        }
    }

    fn compile(&self, source: &SourceFile, flags: &[&str]) -> Result<Option<String>> {
        let mut command = self.compiler.command_after(self.module.precompiled);
        command.args(["-fPIC", "-ftemplate-backtrace-limit=0"]).args(flags);
        command
            .args(self.compiler.is_clang.then_some("-ferror-limit=0"))
            .arg("-o")
            .arg(self.object);
        self.compiler.objections(&mut command, &source.text, &self.object.with_extension("cpp"))
    }

    fn unlinkable(
        &self,
        source: &SourceFile,
        flags: &[&str],
        symbols: &Symbols,
    ) -> Result<Rejections> {
        let read =
            || std::fs::read(self.object).map_err(|cause| Error::io("read", self.object, cause));
        if !Compiled::read(&read()?, symbols).is_some_and(|it| it.lacks_symbols()) {
            return Ok(Vec::new());
        }
        self.compile(source, &[flags, &["-ffunction-sections", "-fdata-sections"]].concat())?;
        let bytes = read()?;
        let entries = Compiled::read(&bytes, symbols).map(|it| it.unlinkable_entries());
        let rejection = |(entry, symbol): (usize, &str)| {
            let reason = format!("none of the libraries defines `{}`", demangle_type(symbol));
            Some((*self.module.entries.get(entry)?, reason))
        };
        Ok(entries.into_iter().flatten().filter_map(rejection).collect())
    }

    fn culprits(&self, source: &SourceFile, messages: &str) -> Result<Rejections> {
        let mut rejections = self.blame(source, messages);
        if !self.is_verified {
            let failure = || self.compiler.failure("compile", messages);
            return Some(rejections).filter(|it| !it.is_empty()).ok_or_else(failure);
        }
        // GCC reports some errors in a table at its end.
        if rejections.len() < messages.matches(ERROR).count() {
            let source = self.module.one_per_line();
            let messages = self.compile(&source, SYNTAX_ONLY)?.unwrap_or_default();
            rejections.extend(self.blame(&source, &messages));
        }
        if !rejections.is_empty() {
            return Ok(rejections);
        }
        // No note leads from an implicit member back to its user, so bisection must find that.
        let fails = |entries| {
            self.compile(&Module { entries, checks: &[], ..self.module }.part(0, 1), SYNTAX_ONLY)
        };
        if fails(&[])?.is_none() {
            let entries = bisect(self.module.entries, |entries| Ok(fails(entries)?.is_some()))?;
            if let Some(messages) = fails(entries)? {
                let first = messages.lines().find_map(|line| line.split_once(ERROR));
                return Ok(vec![(entries[0], does_not_compile(first.unwrap_or_default().1))]);
            }
        }
        Err(self.compiler.failure("compile", messages))
    }

    fn blame(&self, source: &SourceFile, messages: &str) -> Rejections {
        let fragment = |line: &&str| {
            source.owner(line.strip_prefix("<stdin>:")?.split(':').next()?.parse().ok()?)
        };
        let is_error = |line: &&str| line.contains(ERROR);
        let mut lines: Vec<_> = messages.lines().collect();
        // GCC prints the instantiations that lead to an error before it, and Clang after.
        match self.compiler.is_clang {
            true => lines.reverse(),
            false => lines.retain(|line| {
                !line.contains(": note: ") || line.contains("in expansion of macro")
            }),
        }
        let rejection = |group: &[&str]| {
            let culprit = self.module.code.culprit(group.iter().filter_map(fragment))?;
            Some((culprit, does_not_compile(group.last()?.split_once(ERROR)?.1)))
        };
        lines.split_inclusive(is_error).filter_map(rejection).collect()
    }
}
