//! Compiles and links a loadable module, on every core.

mod link;
mod trial;
mod undefined;

pub use trial::{Goal, Trial};

use crate::code::Refusals;
use crate::compiler::Compiler;
use crate::emit::cpp::Module;
use crate::error::Result;
use crate::symbols::Symbols;
use std::path::Path;

/// Each part parses the headers again, which pays only if it has this many chunks to compile.
const CHUNKS_PER_PART: usize = 3;

pub enum Outcome {
    Linked(Vec<u8>),
    /// The user's compiler refused pieces that libclang took.
    Refused(Refusals),
}

pub struct Job<'a> {
    pub module: Module<'a>,
    pub compiler: &'a Compiler,
    pub symbols: Option<&'a Symbols>,
    pub scratch: &'a Path,
    pub output: &'a Path,
}

impl Job<'_> {
    /// `can_split` is false if each part would get its own copy of something in the headers.
    pub fn run(&self, can_split: bool) -> Result<Outcome> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let most = if can_split { self.module.chunk_count() / CHUNKS_PER_PART } else { 1 };
        let parts = cores.min(most).max(1);
        let object = |part: usize| self.scratch.join(format!("part{part}.o"));
        let compile = |part: usize| {
            let (module, compiler, object) = (self.module, self.compiler, &object(part));
            Trial { module, compiler, symbols: self.symbols, part, parts, object }.run(Goal::Object)
        };
        let refusals = std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..parts).map(|part| scope.spawn(move || compile(part))).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            let joined =
                joined.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.collect::<Result<Vec<_>>>()
        });
        match refusals?.concat() {
            none if none.is_empty() => self.link((0..parts).map(object)).map(Outcome::Linked),
            refusals => Ok(Outcome::Refused(refusals)),
        }
    }
}
