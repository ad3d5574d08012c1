//! Compiles and links a loadable module, on every core.

use super::cpp::Module;
use crate::check::{DOES_NOT_COMPILE, plain_message};
use crate::code::{PieceId, Source};
use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::flags::LibraryName;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Output;

/// Each part parses the headers again, which pays only if it has this many chunks to compile.
const CHUNKS_PER_PART: usize = 3;
const MESSAGE_LINES: usize = 20;

pub enum Outcome {
    Linked(Vec<u8>),
    /// The user's compiler refused pieces that libclang took.
    Refused(Vec<(PieceId, String)>),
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
            let source = self.module.part(part, parts);
            self.compile(&source, &object(part)).map(|output| (source, output))
        };
        let compiled = std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..parts).map(|part| scope.spawn(move || compile(part))).collect();
            let joined = threads
                .into_iter()
                .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.collect::<Result<Vec<_>>>()
        })?;

        let mut refused = Vec::new();
        for (source, output) in compiled.iter().filter(|(_, output)| !output.status.success()) {
            let blamed = self.blame(source, &String::from_utf8_lossy(&output.stderr));
            refused.extend(blamed.ok_or_else(|| self.failure("compile", output))?);
        }
        if !refused.is_empty() {
            return Ok(Outcome::Refused(refused));
        }
        self.link((0..parts).map(object)).map(Outcome::Linked)
    }

    /// The source comes on standard input, so that headers are found from the current folder.
    fn compile(&self, source: &Source, object: &Path) -> Result<Output> {
        let path = object.with_extension("cpp");
        let input = std::fs::write(&path, &source.text).and_then(|()| File::open(&path));
        let mut command = self.compiler.command();
        command
            .args(["-fPIC", "-w", "-ftemplate-backtrace-limit=0", "-c", "-x", "c++", "-", "-o"])
            .arg(object);
        self.compiler.run(command.stdin(input.map_err(|cause| Error::io("write", &path, cause))?))
    }

    /// The pieces that a compiler's errors lead to; `None` if they cannot be done without.
    fn blame(&self, source: &Source, messages: &str) -> Option<Vec<(PieceId, String)>> {
        let piece = |line: &str| {
            source.owner(line.strip_prefix("<stdin>:")?.split(':').next()?.parse().ok()?)
        };
        let (mut blamed, mut trail, mut error) = (Vec::new(), Vec::new(), None);
        for line in messages.lines() {
            // GCC prints the way to an error before it, and Clang after.
            let is_error = line.contains("error: ");
            if is_error && error.is_some() {
                trail.retain(|_| false);
            }
            trail.extend(piece(line));
            error = line.split_once("error: ").map(|it| it.1).or(error);
            let is_last =
                is_error || line.contains("requested here") || line.contains("required here");
            if let (true, Some(error), Some(id)) =
                (is_last, error, self.module.code.culprit(trail.iter().copied()))
            {
                blamed.push((id, format!("{DOES_NOT_COMPILE}{}", plain_message(error))));
                trail.clear();
            }
        }
        let is_stale = messages.contains("run metagen again") && messages.contains("static assert");
        (!blamed.is_empty() && !is_stale).then_some(blamed)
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
            return Err(self.failure("link", &output));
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

    fn failure(&self, verb: &str, output: &Output) -> Error {
        let messages = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<_> = messages.lines().take(MESSAGE_LINES).collect();
        let error = Error::new(format!(
            "`{}` cannot {verb} the module\n{}",
            self.compiler,
            lines.join("\n")
        ));
        match messages.contains("-fPIC") {
            true => error.help(
                "build the library with -fPIC, or write a .cpp and link that into the program",
            ),
            false => error
                .help("write a .cpp with the same flags, and compile it to see the whole message"),
        }
    }
}
