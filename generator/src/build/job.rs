//! Compiles and links a loadable module, on every core.

use super::link::Link;
use super::trial::{Goal, Trial};
use crate::code::Rejections;
use crate::compiler::Compiler;
use crate::emit::cpp::Module;
use crate::error::Result;
use crate::symbols::Symbols;
use metart_model::abi::CHUNK_LEN;
use std::path::Path;

pub enum Outcome {
    Linked(Vec<u8>),
    /// The user's compiler rejected fragments that libclang accepted.
    Rejected(Rejections),
}

pub struct Job<'a> {
    pub module: Module<'a>,
    pub compiler: &'a Compiler,
    pub symbols: Option<&'a Symbols>,
    pub scratch: &'a Path,
    pub output: &'a Path,
    /// The lazy module that this one adds an instance to.
    pub beside: Option<&'a Path>,
    pub is_verified: bool,
}

impl Job<'_> {
    /// `can_split` is false if each part would get its own copy of something in the headers.
    pub fn run(&self, can_split: bool) -> Result<Outcome> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // Each part parses the headers again, which pays only if it has a whole chunk to compile.
        let most = if can_split { self.module.entries.len() / CHUNK_LEN } else { 1 };
        let parts = cores.min(most).max(1);
        let object = |part: usize| self.scratch.join(format!("part{part}.o"));
        let compile = |part: usize| {
            let (module, compiler, object) = (self.module, self.compiler, &object(part));
            let (symbols, is_verified) = (self.symbols, self.is_verified);
            Trial { module, compiler, symbols, part, parts, object, is_verified }.run(Goal::Object)
        };
        let rejections = std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..parts).map(|part| scope.spawn(move || compile(part))).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            let joined =
                joined.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.collect::<Result<Vec<_>>>()
        });
        match rejections?.concat() {
            none if none.is_empty() => {
                let Job { compiler, symbols, scratch, output, beside, .. } = *self;
                Link { compiler, symbols, scratch, output, beside }
                    .run((0..parts).map(object))
                    .map(Outcome::Linked)
            }
            rejections => Ok(Outcome::Rejected(rejections)),
        }
    }
}
