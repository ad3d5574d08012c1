//! Repeats the round of `describe` until every question is answered and all generated code compiles.

use crate::build::{self, Goal, Job, Outcome, Trial};
use crate::check::{self, Linker, Probe};
use crate::code::Rejections;
use crate::codegen::Check;
use crate::compiler::Compiler;
use crate::config::Config;
use crate::describe::{self, Description, Inputs, MacroConstant, RoundState, Usage};
use crate::emit::cpp::Module;
use crate::error::{Error, Result};
use crate::headers::ParsedHeaders;
use crate::symbols::Symbols;
use foldhash::HashSet;
use std::path::{Path, PathBuf};

pub struct Session<'a> {
    pub parsed: ParsedHeaders<'a>,
    pub rounds: RoundState,
    pub name: String,
    pub config: &'a Config,
    pub compiler: &'a Compiler,
    pub symbols: Option<&'a Symbols>,
    pub usage: Usage,
    pub constants: Vec<MacroConstant>,
    /// The headers, with the answers so far.
    pub probe: Probe,
    pub scratch: &'a Path,
    pub progress: &'a dyn Fn(Stage),
    /// The headers as the user's compiler has precompiled them.
    pub precompiled: Option<PathBuf>,
    pub beside: Option<Beside<'a>>,
    /// The user's compiler has rejected a fragment.
    pub has_retried: bool,
}

/// The lazy module that a run adds one instance to.
pub struct Beside<'a> {
    pub module: &'a Path,
    /// The names of the types that it describes.
    pub types: HashSet<String>,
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
    /// The description in which every question is answered and libclang accepts every fragment.
    pub fn converge(&mut self) -> Result<Description> {
        let (config, headers, symbols) = (self.config, &self.parsed.headers, self.symbols);
        let target = self.compiler.target;
        let inputs = Inputs {
            config,
            headers,
            symbols,
            target,
            usage: &self.usage,
            constants: &self.constants,
            known: self.beside.as_ref().map(|it| &it.types),
        };
        let linker = Linker { symbols, headers, target, has_rtti: self.compiler.flags.has_rtti() };
        loop {
            (self.progress)(Stage::Describing);
            let (root, answers) = (self.probe.unit.root(), self.probe.answers());
            let mut description = describe::describe(root, &answers, inputs, &mut self.rounds);
            drop(answers);
            let code = &mut self.rounds.fragments;
            if code.has_open_questions {
                self.probe = check::ask(&self.parsed, code)?;
                continue;
            }
            if !description.unknown_manglings.is_empty() {
                let (module, aliases) =
                    (self.compiled_module(&description), &description.unknown_manglings);
                let answers = build::mangle(module, aliases, self.compiler, self.scratch)?;
                self.rounds.manglings.extend(answers);
                continue;
            }
            (self.progress)(Stage::Checking);
            let is_refused = self.beside.is_some() && !description.errors.is_empty();
            let skips_check = is_refused || self.is_one_call(&description);
            let checks = description.checks.iter().map(|check| check.fragment);
            let fragments: Vec<_> = description.entries.iter().copied().chain(checks).collect();
            let code = &mut self.rounds.fragments;
            if skips_check || check::verify(&self.parsed, code, &fragments, &linker)? {
                // Only now, so that one run also reports the rules whose C++ does not compile.
                Error::gather(std::mem::take(&mut description.errors))?;
                description.library.name.clone_from(&self.name);
                return Ok(description);
            }
        }
    }

    /// Whether it is a first attempt at one call. That seldom fails, and having libclang check it would
    /// instantiate everything twice.
    fn is_one_call(&self, description: &Description) -> bool {
        self.beside.is_some() && !self.has_retried && !description.has_own_classes()
    }

    pub fn module<'a>(&'a self, description: &'a Description) -> Module<'a> {
        let Description { library, entries, checks, .. } = description;
        let (code, directives) = (&self.rounds.fragments, &self.parsed.directives);
        let macros = &self.parsed.macros;
        Module { library, entries, checks, code, directives, precompiled: None, macros }
    }

    /// The module as it is given to the user's compiler.
    fn compiled_module<'a>(&'a self, description: &'a Description) -> Module<'a> {
        Module { precompiled: self.precompiled.as_deref(), ..self.module(description) }
    }

    fn retry_without(
        &mut self,
        rejections: Rejections,
        description: &mut Description,
    ) -> Result<()> {
        let is_rejected = |check: &&Check| rejections.iter().any(|it| it.0 == check.fragment);
        let rejected = description.checks.iter().filter(is_rejected);
        self.rounds.disputed.extend(rejected.filter_map(|check| check.subject.clone()));
        self.rounds.fragments.drop_all(rejections);
        self.has_retried = true;
        self.converge().map(|converged| *description = converged)
    }

    /// The loadable module that is to lie at `output`. What the compiler refuses is left out of it,
    /// and of `description`.
    pub fn build(&mut self, description: &mut Description, output: &Path) -> Result<Vec<u8>> {
        loop {
            (self.progress)(Stage::Compiling);
            let (module, compiler, scratch) =
                (self.compiled_module(description), self.compiler, self.scratch);
            let beside = self.beside.as_ref().map(|it| it.module);
            let (symbols, is_verified) = (self.symbols, !self.is_one_call(description));
            let job = Job { module, compiler, symbols, scratch, output, beside, is_verified };
            match job.run(!description.has_private_copies) {
                Ok(Outcome::Linked(bytes)) => return Ok(bytes),
                Ok(Outcome::Rejected(rejections)) => self.retry_without(rejections, description)?,
                Err(_) if !is_verified => self.retry_without(Vec::new(), description)?,
                Err(error) => return Err(error),
            }
        }
    }

    /// The module as one object file. What the compiler refuses is left out of it, and of `description`.
    pub fn compile(&mut self, description: &mut Description) -> Result<Vec<u8>> {
        loop {
            (self.progress)(Stage::Compiling);
            let (module, object) = (self.module(description), &self.scratch.join("module.o"));
            let (compiler, symbols) = (self.compiler, self.symbols);
            match (Trial {
                module,
                compiler,
                symbols,
                part: 0,
                parts: 1,
                object,
                is_verified: true,
            })
            .run(Goal::Object)?
            {
                none if none.is_empty() => {
                    return std::fs::read(object).map_err(|cause| Error::io("read", object, cause));
                }
                rejections => self.retry_without(rejections, description)?,
            }
        }
    }

    /// Leaves out of `description` what the compiler refuses, or what would not link.
    pub fn check_with_compiler(&mut self, description: &mut Description) -> Result<()> {
        let mut has_tried_headers = false;
        loop {
            (self.progress)(Stage::Compiling);
            let (module, object) = (self.module(description), &self.scratch.join("check.o"));
            let (compiler, symbols) = (self.compiler, self.symbols);
            let trial =
                Trial { module, compiler, symbols, part: 0, parts: 1, object, is_verified: true };
            let rejections =
                trial.run(if symbols.is_some() { Goal::Symbols } else { Goal::Errors });
            if rejections.as_ref().is_ok_and(Vec::is_empty) {
                return Ok(());
            }
            // If it rejects the headers themselves, the .cpp is meant for another compiler.
            if !std::mem::replace(&mut has_tried_headers, true)
                && !compiler.accepts(&self.parsed.directives, self.scratch)?
            {
                return Ok(());
            }
            self.retry_without(rejections?, description)?;
        }
    }
}
