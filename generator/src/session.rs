//! One run: passes over the headers until the model and its code agree.

use crate::check::{self, Linker, Probe};
use crate::code::Code;
use crate::config::Config;
use crate::describe::{self, Context, Description, Usage};
use crate::error::{Error, Result};
use crate::headers::Prefix;
use crate::symbols::Symbols;

pub struct Session<'a> {
    pub prefix: Prefix<'a>,
    pub code: Code,
    pub name: String,
    pub config: &'a Config,
    pub symbols: Option<&'a Symbols>,
    pub has_rtti: bool,
    pub usage: Usage,
    /// The headers, with the answers so far.
    pub probe: Probe,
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
        let linker = Linker { symbols, headers, has_rtti: self.has_rtti };
        loop {
            (self.progress)(Stage::Describing);
            let answers = self.probe.answers();
            let mut description =
                describe::describe(self.probe.unit.root(), &answers, context, &mut self.code);
            drop(answers);
            if self.code.has_open_questions {
                self.probe = check::ask(&self.prefix, &mut self.code)?;
                continue;
            }
            Error::gather(std::mem::take(&mut description.errors))?;
            (self.progress)(Stage::Checking);
            let pieces = [&description.entries[..], &description.checks].concat();
            if check::verify(&self.prefix, &mut self.code, &pieces, &linker)? {
                description.library.name.clone_from(&self.name);
                return Ok(description);
            }
        }
    }
}
