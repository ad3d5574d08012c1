//! A test's own folder, outside the checkout, and the commands that run in it.
//!
//! Invariant: the folder is removed when its test passes, and kept when it fails.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::TempDir;

use crate::{Run, Toolchain, fixture, link_flags, root, tool};

#[derive(Debug)]
pub struct Scratch {
    folder: TempDir,
    programs: AtomicUsize,
}

impl Scratch {
    pub fn new() -> Self {
        Self::named("metart-test-")
    }

    /// One whose path has a space and an accent in it.
    pub fn awkward() -> Self {
        Self::named("metart tést ")
    }

    fn named(prefix: &str) -> Self {
        Self { folder: TempDir::with_prefix(prefix).unwrap(), programs: AtomicUsize::new(0) }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path().join(name)
    }

    /// Writes a file, and the folders that lead to it.
    #[track_caller]
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> String {
        let path = self.join(name);
        match fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {}: {error}", path.display()),
        }
    }

    /// Copies in a file of the checkout, or all that one of its folders holds.
    #[track_caller]
    pub fn copy(&self, from_root: impl AsRef<Path>) -> &Self {
        let source = root().join(from_root);
        let source = if source.is_dir() { source.join(".") } else { source };
        self.run("cp").arg("-R").arg(source).arg(".").succeeds();
        self
    }

    /// Any program, run in this folder.
    pub fn run(&self, program: impl AsRef<OsStr>) -> Run {
        Run::new(program).dir(self.path())
    }

    /// An installed command, run in this folder.
    pub fn tool(&self, name: &str) -> Run {
        tool(name).dir(self.path())
    }

    /// metagen, told of the toolchain's compiler, standard library and standard.
    pub fn metagen(&self, toolchain: Toolchain) -> Run {
        toolchain.configure(self.tool("metagen"))
    }

    /// The toolchain's compiler, with this folder on the include path and nothing of metart's.
    pub fn cxx(&self, toolchain: Toolchain) -> Run {
        toolchain.cxx().dir(self.path()).arg("-I.")
    }

    /// Builds a program against the prefix from sources, objects and flags, ready to run.
    #[track_caller]
    pub fn program(
        &self,
        toolchain: Toolchain,
        inputs: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Run {
        self.run(self.build(toolchain, inputs))
    }

    /// Like [`program`](Self::program), for a program that will run more than once.
    #[track_caller]
    pub fn build(
        &self,
        toolchain: Toolchain,
        inputs: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> PathBuf {
        let number = self.programs.fetch_add(1, Ordering::Relaxed);
        let program = self.join(format!("program-{number}"));
        self.cxx(toolchain).args(inputs).args(link_flags()).arg("-o").arg(&program).succeeds();
        program
    }

    /// Builds a doctest suite, whose sources include `testing.h`. Run it with [`Run::passes`].
    #[track_caller]
    pub fn suite(&self, toolchain: Toolchain, inputs: &[&str]) -> PathBuf {
        let mut command = toolchain.for_support_code();
        // Of the flags that tests use, only this one changes the layout of doctest's own classes.
        command.extend(inputs.iter().filter(|&&it| it == "-fshort-enums").map(|&it| it.to_owned()));
        let doctest = fixture::doctest(command);
        let include = root().join("tests/cpp");
        let support = ["-I".as_ref(), include.as_os_str(), doctest.as_os_str()];
        self.build(toolchain, inputs.iter().map(OsStr::new).chain(support))
    }

    /// Builds a doctest suite, and demands that it passes.
    #[track_caller]
    pub fn run_suite(&self, toolchain: Toolchain, inputs: &[&str]) {
        self.run(self.suite(toolchain, inputs)).passes();
    }
}

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.folder.disable_cleanup(true);
            eprintln!("the test's files are kept in {}", self.path().display());
        }
    }
}
