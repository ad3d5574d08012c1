//! Compiles and links a loadable module, on every core.

use super::cpp::Module;
use crate::check::{Refusals, Trial};
use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::flags::LibraryName;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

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
    /// The file that each named library is.
    pub libraries: &'a [PathBuf],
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
            Trial { module, compiler, part, parts, object }.run(true)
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

    fn link(&self, objects: impl Iterator<Item = PathBuf>) -> Result<Vec<u8>> {
        let (flags, linked) = (&self.compiler.flags, self.scratch.join("module.so"));
        let mut command = self.compiler.command();
        command.args(["-shared", "-fPIC", "-w", "-o"]).arg(&linked).args(objects);
        for folder in &flags.library_folders {
            command.arg("-L").arg(folder);
        }
        // Archives may need each other in any order.
        command.arg("-Wl,--start-group");
        for (name, file) in flags.libraries.iter().zip(self.libraries) {
            let folder =
                file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(".".as_ref());
            let is_shared = !file.extension().is_some_and(|it| it == "a" || it == "o");
            let joined = |flag: &str, rest: &std::ffi::OsStr| {
                [flag.as_ref(), rest].join(std::ffi::OsStr::new(""))
            };
            match name {
                LibraryName::Searched(name) => command.arg(joined("-l", name)),
                LibraryName::File(_) if !is_shared => command.arg(file),
                // Named by its path, a library with no soname would be found only from here.
                LibraryName::File(_) => command
                    .arg("-L")
                    .arg(folder)
                    .arg(joined("-l:", file.file_name().unwrap_or_default())),
            };
            if let Some(path) = self.run_path(folder).filter(|_| is_shared) {
                command.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(path);
            }
        }
        let output = self.compiler.run(command.arg("-Wl,--end-group").args(&flags.linker))?;
        if !output.status.success() {
            return Err(self.compiler.failure("link", &String::from_utf8_lossy(&output.stderr)));
        }
        std::fs::read(&linked).map_err(|cause| Error::io("read", &linked, cause))
    }

    /// How the loader is to find a library's folder, unless it looks there anyway.
    fn run_path(&self, folder: &Path) -> Option<OsString> {
        let real = folder.canonicalize().ok()?;
        if self.compiler.loader_searches(&real) {
            return None;
        }
        if folder.is_absolute() {
            return Some(folder.into());
        }
        let home = std::path::absolute(self.output).ok()?.parent()?.canonicalize().ok()?;
        let shared = home.ancestors().position(|ancestor| real.starts_with(ancestor))?;
        let down = real.strip_prefix(home.ancestors().nth(shared)?).ok()?;
        Some(Path::new("$ORIGIN").join("../".repeat(shared)).join(down).into())
    }
}
