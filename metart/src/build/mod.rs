//! [`Build`]: runs metagen on headers, unless the cache holds a module made from the same inputs.
//!
//! Invariant: this is the only part of the runtime that starts a program. A file in the cache never
//! changes once it is in place, since another process may be running it.

mod built;
mod cache;
mod inputs;
mod progress;

pub use built::Built;

use crate::error::error;
use crate::{Result, abi};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The variables that change what metagen and the compiler make of the same arguments.
const ENVIRONMENT: &[&str] =
    &["CPATH", "CPLUS_INCLUDE_PATH", "CXX", "CXXFLAGS", "LDFLAGS", "LIBCLANG_PATH", "LIBRARY_PATH"];

/// A module to make from headers. Its templates are instantiated as they are first used.
///
/// ```no_run
/// let build = metart::Build::new().header("glm/glm.hpp");
/// // SAFETY: glm is sound to run.
/// let glm = unsafe { build.load() }?;
/// let vec3 = glm.instantiate("glm::vec3")?;
/// # Ok::<(), metart::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Build {
    headers: Vec<PathBuf>,
    /// Arguments that mean the same in any folder. Each group keeps its order.
    folders: Vec<OsString>,
    libraries: Vec<OsString>,
    settings: Vec<OsString>,
    /// Arguments that may hold relative paths.
    others: Vec<OsString>,
    name: Option<String>,
    metagen: Vec<OsString>,
    /// The file that holds metagen's code, if that is not the program that is run.
    metagen_file: Option<PathBuf>,
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

fn with_path(flag: &str, path: &Path) -> OsString {
    [flag.as_ref(), absolute(path).as_os_str()].join(OsStr::new(""))
}

/// The first program of this name on the `PATH`, unless the name is a path.
fn which(program: &OsStr) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut found = std::env::split_paths(&path).map(|folder| folder.join(program));
    let is_path = program.as_bytes().contains(&b'/');
    if is_path { Some(program.into()) } else { found.find(|it| it.is_file()) }
}

/// `$METAGEN`, or else the one beside this program, or else the one on the `PATH`.
fn default_metagen() -> Vec<OsString> {
    let beside = std::env::current_exe().map(|it| it.with_file_name("metagen"));
    let beside = beside.ok().filter(|it| it.is_file()).map(Into::into);
    vec![std::env::var_os("METAGEN").or(beside).unwrap_or_else(|| "metagen".into())]
}

impl Build {
    pub fn new() -> Build {
        Build::default()
    }

    /// Adds a header, or a folder of them: a path, or a name on the include path.
    #[must_use]
    pub fn header(mut self, header: impl AsRef<Path>) -> Build {
        let header = header.as_ref();
        self.headers.push(if header.exists() { absolute(header) } else { header.to_owned() });
        self
    }

    /// Adds a library: a name as for `-l`, or the path of a `.so`, `.a` or `.o` file.
    #[must_use]
    pub fn library(mut self, library: impl AsRef<Path>) -> Build {
        let (path, text) = (library.as_ref(), library.as_ref().to_string_lossy());
        let is_file = text.contains(".so.")
            || (text.contains('/') || [".a", ".o", ".so"].iter().any(|it| text.ends_with(it)));
        self.libraries.push(match is_file && !text.starts_with(':') {
            true => with_path("--library=", path),
            false => ["-l".as_ref(), path.as_os_str()].join(OsStr::new("")),
        });
        self
    }

    /// Reads a `class.cfg`.
    #[must_use]
    pub fn config(mut self, path: impl AsRef<Path>) -> Build {
        self.settings.push(with_path("--config=", path.as_ref()));
        self
    }

    /// Adds any other argument of metagen, such as `-Iinclude` or `-std=c++20`.
    #[must_use]
    pub fn flag(mut self, flag: impl Into<OsString>) -> Build {
        let flag = flag.into();
        let (name, value) = flag.as_bytes().split_at(flag.len().min(2));
        let value = Path::new(OsStr::from_bytes(value));
        // After any other argument, this one may be its value or lie behind `--`.
        match name {
            _ if !self.others.is_empty() || value.as_os_str().is_empty() => self.others.push(flag),
            b"-I" => self.folders.push(with_path("-I", value)),
            b"-L" => self.folders.push(with_path("-L", value)),
            b"-l" => self.libraries.push(flag),
            b"-D" | b"-U" => self.settings.push(flag),
            _ if flag.as_bytes().starts_with(b"-std=") => self.settings.push(flag),
            _ => self.others.push(flag),
        }
        self
    }

    /// Names the module, which is otherwise named after its first header.
    #[must_use]
    pub fn name(mut self, name: impl Into<String>) -> Build {
        self.name = Some(name.into());
        self
    }

    /// Runs metagen by this program and first arguments. The default is `$METAGEN`, or else the
    /// `metagen` beside this program or on the `PATH`.
    #[must_use]
    pub fn metagen(mut self, command: impl IntoIterator<Item = impl Into<OsString>>) -> Build {
        self.metagen = command.into_iter().map(Into::into).collect();
        self
    }

    /// Names the file that holds metagen's code, if that program only loads it.
    #[must_use]
    pub fn metagen_file(mut self, path: impl Into<PathBuf>) -> Build {
        self.metagen_file = Some(path.into());
        self
    }

    fn arguments(&self) -> Vec<OsString> {
        let headers = self.headers.iter().map(|it| it.clone().into_os_string());
        let groups = [&self.folders, &self.libraries, &self.settings, &self.others];
        headers.chain(groups.into_iter().flatten().cloned()).collect()
    }

    /// The name of the module's file, less its extension.
    fn stem(&self) -> Result<String> {
        let first = self.headers.first().ok_or_else(|| error!(Module, "no header is given"))?;
        let file = first.file_name().unwrap_or_default().to_string_lossy();
        let name = self.name.as_deref().or(file.split('.').next()).unwrap_or_default();
        Ok(name.replace(|it: char| !it.is_ascii_alphanumeric(), "_"))
    }

    /// A hash of all that decides the module, other than the contents of the files that are read.
    fn key(&self, here: &Path) -> String {
        let mut parts = self.arguments();
        parts.push(format!("{} {}", env!("CARGO_PKG_VERSION"), abi::VERSION).into());
        parts.extend((!self.others.is_empty()).then(|| here.into()));
        // A header that is added to a folder is read by no earlier build.
        let files = self.headers.iter().filter(|it| it.is_dir()).flat_map(|it| cache::files_in(it));
        parts.extend(std::collections::BTreeSet::from_iter(files.map(|it| it.0.into_os_string())));
        parts.extend(ENVIRONMENT.iter().map(|it| std::env::var_os(it).unwrap_or_default()));
        let compiler = std::env::var("CXX").ok().filter(|it| !it.is_empty());
        let compiler = compiler.as_deref().unwrap_or("c++");
        let words = compiler.split_whitespace().chain([compiler]);
        parts.extend(words.filter_map(|it| inputs::stamp(&which(it.as_ref())?)).map(Into::into));
        cache::digest(parts.join(OsStr::new("\0")).as_bytes())
    }

    /// Makes the module or finds it in the cache, and does not load it.
    pub fn run(&self) -> Result<Built> {
        let (stem, here) = (self.stem()?, std::env::current_dir().unwrap_or_else(|_| "/".into()));
        let entry = cache::folder().join(format!("{stem}-{}", self.key(&here)));
        let metagen =
            if self.metagen.is_empty() { default_metagen() } else { self.metagen.clone() };
        let tool = self.metagen_file.clone().or_else(|| which(&metagen[0]));
        let recipe = built::Recipe { stem, here, arguments: self.arguments() };
        Built::in_entry(&entry, recipe, metagen, tool)
    }
}
