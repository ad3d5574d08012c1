//! The generator as a library: say what to read and what to write, then run.

use crate::error::{Error, Result};
use crate::options::Options;
use crate::pipeline;
use crate::report::Report;
use crate::session::Stage;
use std::ffi::OsString;
use std::path::PathBuf;

/// libclang recurses on nested code, and so do we on nested types.
const STACK_SIZE: usize = 256 << 20;

/// What the `metagen` command does, for a build script or another program.
///
/// ```no_run
/// let report = metagen::Generator::new()
///     .header("box2d/box2d.h")
///     .flag("-lbox2d")
///     .output("box2d.so")
///     .run()?;
/// println!("{report}");
/// # Ok::<(), metagen::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Generator(pub(crate) Options);

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($ty:ty) => $field:ident . $method:ident;)*) => {
        $($(#[$doc])*
        #[must_use]
        pub fn $name(mut self, value: impl Into<$ty>) -> Self {
            self.0.$field.$method(value.into());
            self
        })*
    };
}

impl Generator {
    pub fn new() -> Generator {
        Generator::default()
    }

    setters! {
        /// Adds a header, or a folder of them: a path, or a name on the include path.
        header(PathBuf) => headers.push;
        /// Adds a file to write. Its extension picks the format.
        output(PathBuf) => outputs.push;
        /// Adds a flag as a compiler spells it, such as `-Iinclude` or `-lbox2d`.
        flag(OsString) => flags.push;
        /// Adds a `.so`, `.a` or `.o` file of the library.
        library(PathBuf) => libraries.push;
        /// Adds an argument for libclang alone.
        libclang_argument(OsString) => libclang_arguments.push;
        /// Reads this `class.cfg`, after any others.
        config(PathBuf) => configs.push;
        /// Writes a first `class.cfg` to this path, which must be free.
        starter_config(PathBuf) => starter_config.replace;
        /// Names the module, which is otherwise named after its first header.
        name(String) => name.replace;
        /// Describes only what matches this pattern, or another given here.
        only(String) => only.push;
        /// Leaves out what matches this pattern.
        exclude(String) => exclude.push;
        /// Describes an instance of a class template or a function template.
        instantiate(String) => instantiate.push;
        /// Takes flags from the `compile_commands.json` in this folder.
        build_folder(PathBuf) => build_folder.replace;
        /// Writes a rule for Make or Ninja that lists the files read.
        depfile(PathBuf) => depfile.replace;
        /// Uses this compiler instead of `$CXX`.
        compiler(OsString) => compiler.replace;
    }

    /// Compiles no method of a template, unless `instantiate` names it.
    #[must_use]
    pub fn lazy(mut self) -> Self {
        self.0.is_lazy = true;
        self
    }

    /// Gives your word that the library is sound, so that most of its Rust bindings need no `unsafe`.
    #[must_use]
    pub fn trust(mut self) -> Self {
        self.0.is_trusted = true;
        self
    }

    /// Writes every output that has changed. On an error, earlier files stay as they were.
    pub fn run(&self) -> Result<Report> {
        self.run_with_progress(&|_| {})
    }

    /// Like [`run`](Self::run), and tells `progress` of each stage as it begins.
    pub fn run_with_progress(&self, progress: &(dyn Fn(Stage) + Sync)) -> Result<Report> {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new()
                .stack_size(STACK_SIZE)
                .spawn_scoped(scope, || pipeline::run(&self.0, progress));
            let thread =
                thread.map_err(|cause| Error::new(format!("cannot start a thread: {cause}")))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}
