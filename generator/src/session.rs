//! One run: passes over the headers until the model and its code agree.

use crate::build::{self, Goal, Job, Outcome, Trial};
use crate::check::{self, Linker, Probe};
use crate::code::Refusals;
use crate::compiler::Compiler;
use crate::config::Config;
use crate::describe::{self, Context, Description, Memory, Usage};
use crate::emit::cpp::Module;
use crate::error::{Error, Result};
use crate::headers::Prefix;
use crate::symbols::Symbols;
use std::path::Path;

pub struct Session<'a> {
    pub prefix: Prefix<'a>,
    pub memory: Memory,
    pub name: String,
    pub config: &'a Config,
    pub compiler: &'a Compiler,
    pub symbols: Option<&'a Symbols>,
    pub usage: Usage,
    /// The headers, with the answers so far.
    pub probe: Probe,
    pub scratch: &'a Path,
    pub progress: &'a dyn Fn(Stage),
}

/// What a run is busy with, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Parsing,
    Describing,
    Checking,
    Compiling,
}

impl Session<'_> {
    /// The description in which every question is answered and every piece is sound.
    pub fn settle(&mut self) -> Result<Description> {
        let (config, headers, symbols) = (self.config, &self.prefix.headers, self.symbols);
        let target = self.compiler.target;
        let context = Context { config, headers, symbols, target, usage: &self.usage };
        let linker = Linker { symbols, headers, target, has_rtti: self.compiler.flags.has_rtti() };
        loop {
            (self.progress)(Stage::Describing);
            let (root, answers) = (self.probe.unit.root(), self.probe.answers());
            let mut description = describe::describe(root, &answers, context, &mut self.memory);
            drop(answers);
            let code = &mut self.memory.code;
            if code.has_open_questions {
                self.probe = check::ask(&self.prefix, code)?;
                continue;
            }
            if !description.unsure_manglings.is_empty() {
                let (module, aliases) = (self.module(&description), &description.unsure_manglings);
                let answers = build::mangle(module, aliases, self.compiler, self.scratch)?;
                self.memory.manglings.extend(answers);
                continue;
            }
            Error::gather(std::mem::take(&mut description.errors))?;
            (self.progress)(Stage::Checking);
            let pieces = [&description.entries[..], &description.checks].concat();
            if check::verify(&self.prefix, code, &pieces, &linker)? {
                description.library.name.clone_from(&self.name);
                return Ok(description);
            }
        }
    }

    pub fn module<'a>(&'a self, description: &'a Description) -> Module<'a> {
        let Description { library, entries, checks, .. } = description;
        let (code, directives) = (&self.memory.code, &self.prefix.directives);
        Module { library, entries, checks, code, directives, macros: &self.prefix.macros }
    }

    fn give_up(&mut self, refusals: Refusals, description: &mut Description) -> Result<()> {
        self.memory.refuse(refusals);
        self.settle().map(|settled| *description = settled)
    }

    /// The loadable module that is to lie at `output`. What the compiler refuses is left out of it,
    /// and of `description`.
    pub fn build(&mut self, description: &mut Description, output: &Path) -> Result<Vec<u8>> {
        loop {
            (self.progress)(Stage::Compiling);
            let (module, compiler, scratch) =
                (self.module(description), self.compiler, self.scratch);
            let job = Job { module, compiler, symbols: self.symbols, scratch, output };
            match job.run(!description.has_private_copies)? {
                Outcome::Linked(bytes) => return Ok(bytes),
                Outcome::Refused(refusals) => self.give_up(refusals, description)?,
            }
        }
    }

    /// Leaves out of `description` what the compiler refuses, or what would not link.
    pub fn rehearse(&mut self, description: &mut Description) -> Result<()> {
        let mut takes_headers = false;
        loop {
            (self.progress)(Stage::Compiling);
            let (module, object) = (self.module(description), &self.scratch.join("rehearsal.o"));
            let (compiler, symbols) = (self.compiler, self.symbols);
            let trial = Trial { module, compiler, symbols, part: 0, parts: 1, object };
            let verdict = trial.run(if symbols.is_some() { Goal::Symbols } else { Goal::Errors });
            if verdict.as_ref().is_ok_and(Vec::is_empty) {
                return Ok(());
            }
            // Headers that it refuses are meant for another compiler, which may well take the file.
            if !std::mem::replace(&mut takes_headers, true)
                && !compiler.accepts(&self.prefix.directives, self.scratch)?
            {
                return Ok(());
            }
            self.give_up(verdict?, description)?;
        }
    }
}
