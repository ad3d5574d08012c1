//! Loads modules on demand: by path, or by a name that one on `METART_PATH` describes.

use super::file::ModuleFile;
use super::registry;
use crate::Module;
use crate::error::error;
use crate::model::Version;
use crate::model::blob::{Detail, Directory};
use crate::{Permit, Result};
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};
use std::path::{Path, PathBuf};

/// What a client asks of a module.
#[derive(Clone, Copy, Debug, Default)]
pub struct Requirement {
    /// The same major version, and this minor version or a later one.
    pub version: Option<Version>,
    /// Exactly this [`Module::signature`].
    pub signature: Option<u64>,
}

impl Requirement {
    fn check(self, directory: &Directory) -> Result<()> {
        let (name, has) = (directory.name, directory.version);
        match (self.version, self.signature) {
            (Some(wanted), _) if has.major != wanted.major || has.minor < wanted.minor => {
                Err(error!(
                    Module,
                    "module `{name}` has version {has}, and {wanted} or a later {}.x is required",
                    wanted.major
                ))
            }
            (_, Some(pinned)) if pinned != directory.signature => Err(error!(
                Module,
                "module `{name}` has signature {:#018x}, and {pinned:#018x} is pinned: \
                 a layout or a method has changed",
                directory.signature
            )),
            _ => Ok(()),
        }
    }
}

impl Module {
    /// Fails unless this module, linked in or loaded, meets `requirement`.
    pub fn require(self, requirement: Requirement) -> Result<()> {
        requirement.check(self.directory())
    }
}

/// Loads the module at `path`, whose classes then join [`crate::get_class`]. Loading a file again
/// gives the same module.
///
/// # Safety
/// The file's static constructors run, and its meta objects are believed.
pub unsafe fn load(path: impl AsRef<Path>) -> Result<Module> {
    // SAFETY: a requirement changes nothing about what runs.
    unsafe { load_matching(path, Requirement::default()) }
}

/// Like [`load`], but a module that does not meet `requirement` is refused before it runs.
///
/// # Safety
/// As for [`load`].
pub unsafe fn load_matching(path: impl AsRef<Path>, requirement: Requirement) -> Result<Module> {
    // SAFETY: this permit serves only to load the file, which is sound to run.
    unsafe { Permit::new() }.load_matching(path.as_ref(), requirement)
}

impl Permit {
    /// See [`load`].
    pub fn load(self, path: &Path) -> Result<Module> {
        self.load_matching(path, Requirement::default())
    }

    /// See [`load_matching`].
    pub fn load_matching(self, path: &Path, requirement: Requirement) -> Result<Module> {
        let loaded = open(self, path, requirement);
        loaded.map_err(|cause| cause.context(format_args!("cannot load {}", path.display())))
    }
}

fn open(_: Permit, path: &Path, requirement: Requirement) -> Result<Module> {
    // The loader would look for a bare name on its own search path.
    let path = std::path::absolute(path).map_err(|cause| error!(Module, "{cause}"))?;
    let file = ModuleFile::open(&path)?;
    let blobs = file.blobs()?;
    requirement.check(&blobs[0].directory)?;
    registry::scan();
    blobs.iter().try_for_each(|blob| registry::check_agreement(&blob.directory))?;

    // SAFETY: the permit allows the file's static constructors to run.
    let library = unsafe { Library::open(Some(&path), RTLD_LAZY | RTLD_LOCAL) };
    let library = library.map_err(|cause| {
        let detail =
            std::error::Error::source(&cause).map_or(cause.to_string(), |it| it.to_string());
        error!(Module, "{detail}; if a library is missing, name it to metagen with -l or --library; for a header-only library, -lm leaves out what is declared and never defined")
    })?;
    library.into_raw();

    let wanted = &blobs[0].directory;
    let same =
        |module: &Module| (module.name(), module.signature()) == (wanted.name, wanted.signature);
    let mut candidates: Vec<_> = registry::modules().into_iter().filter(same).collect();
    candidates.sort_by_key(|module| module.path() != path);
    candidates.first().copied().ok_or_else(|| {
        registry::refusals().pop().unwrap_or_else(|| {
            error!(
                Module,
                "another version of this file is loaded already: start the program again"
            )
        })
    })
}

/// The folders of `METART_PATH`. An empty entry does not stand for the current folder.
pub(super) fn search_path() -> Vec<PathBuf> {
    // SAFETY: `getauxval` has no precondition.
    let is_privileged = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    let list = std::env::var_os("METART_PATH").filter(|_| !is_privileged).unwrap_or_default();
    std::env::split_paths(&list).filter(|folder| !folder.as_os_str().is_empty()).collect()
}

/// Loads the first module on the search path whose library declares `name`.
pub(super) fn load_describing(name: &str) -> Result<Option<Module>> {
    let declares = |directory: &Directory| {
        let types = directory.types.iter().filter(|it| it.detail >= Detail::Own).map(|it| it.name);
        let mut names = types.chain(directory.names.iter().map(|(name, _)| name.as_ref()));
        names.any(|known| registry::same_spelling(known, name))
    };
    for folder in search_path() {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        files.retain(|path| path.extension().is_some_and(|extension| extension == "so"));
        files.sort();
        for path in files {
            let Ok(file) = ModuleFile::open(&path) else { continue };
            if file.blobs().is_ok_and(|blobs| blobs.iter().any(|blob| declares(&blob.directory))) {
                // SAFETY: by putting the folder on `METART_PATH`, the user has said that its modules are sound.
                return unsafe { load(&path) }.map(Some);
            }
        }
    }
    Ok(None)
}
