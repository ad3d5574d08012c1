//! One run: passes over the headers until the model and its code agree.

use crate::build::{Goal, Job, Outcome, Trial};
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

/// With more methods from templates than this, GCC checks a `.cpp` too. With fewer, a difference
/// between it and libclang is too unlikely to be worth another parse.
const MANY_INSTANTIATED_METHODS: usize = 100;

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
        let context = Context { config, headers, symbols, usage: &self.usage };
        let linker = Linker { symbols, headers, has_rtti: self.compiler.flags.has_rtti() };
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
        Module { library, entries, checks, code, directives }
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

    /// Leaves out of `description` what the compiler would refuse, where that is likely.
    pub fn rehearse(&mut self, description: &mut Description, writes_cpp: bool) -> Result<()> {
        let may_differ = writes_cpp && !self.compiler.is_clang;
        while self.prefix.has_unread_bodies
            || (may_differ && description.instantiated_methods > MANY_INSTANTIATED_METHODS)
        {
            (self.progress)(Stage::Compiling);
            let (module, object) = (self.module(description), &self.scratch.join("rehearsal.o"));
            // Where the two see different classes, they may see different definitions too.
            let may_not_link = self.symbols.is_some() && self.memory.has_disputes();
            let (compiler, symbols) = (self.compiler, self.symbols);
            let trial = Trial { module, compiler, symbols, part: 0, parts: 1, object };
            match trial.run(if may_not_link { Goal::Symbols } else { Goal::Errors })? {
                refusals if refusals.is_empty() => break,
                refusals => self.give_up(refusals, description)?,
            }
        }
        Ok(())
    }
}
