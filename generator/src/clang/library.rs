//! Finds and loads libclang, and its built-in headers.

use crate::error::{Error, Result};
use clang_sys::{CXClientData, CXFieldVisitor, CXType, CXVisitorResult, SharedLibrary};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// The major version of the oldest libclang that will do.
const OLDEST_LIBCLANG: u32 = 21;
const CURES: [&str; 5] = [
    "install libclang 21 or later, or set LIBCLANG_PATH to the folder that holds it",
    "Debian: apt install libclang1-22 libclang-common-22-dev",
    "Ubuntu: apt install libclang1-21 libclang-common-21-dev (before 25.10, from apt.llvm.org)",
    "Fedora 43 or later: dnf install clang-libs",
    "conda, anywhere: conda install -c conda-forge 'libclang13>=21' 'clang>=21'",
];

fn with_cures(message: String) -> Error {
    CURES.into_iter().fold(Error::new(message), Error::help)
}

pub(super) type VisitMembers =
    unsafe extern "C" fn(CXType, CXFieldVisitor, CXClientData) -> CXVisitorResult;

struct Loaded {
    library: Arc<SharedLibrary>,
    builtin_headers: PathBuf,
    /// `clang_visitCXXMethods`, which clang-sys does not bind.
    visit_methods: VisitMembers,
}

static LOADED: OnceLock<Loaded> = OnceLock::new();

/// Proof that libclang is loaded on this thread.
#[derive(Clone, Copy)]
pub struct Clang(&'static Loaded, PhantomData<*const ()>);

impl Clang {
    pub fn load() -> Result<Clang> {
        let loaded = match LOADED.get() {
            Some(loaded) => loaded,
            None => {
                let loaded = open()?;
                LOADED.get_or_init(|| loaded)
            }
        };
        clang_sys::set_library(Some(loaded.library.clone()));
        Ok(Clang(loaded, PhantomData))
    }

    /// The folder of `stddef.h` and the intrinsics.
    pub fn builtin_headers(self) -> &'static Path {
        &self.0.builtin_headers
    }
}

/// Points clang-sys at a libclang that will do. Its own search takes a fifth of a short run, and
/// goes by the file's name, which in conda ends in 13 for every version. Only the environment can
/// tell it, so this does nothing beside other threads.
pub fn prefer_packaged() {
    let is_alone = std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1);
    if is_alone
        && std::env::var_os("LIBCLANG_PATH").is_none()
        && let Some(library) = library_folders().find_map(|folder| new_enough_in(&folder))
    {
        // SAFETY: this is the only thread, and it has started none since they were counted.
        unsafe { std::env::set_var("LIBCLANG_PATH", library) };
    }
}

/// The active conda environment's, then the distribution's, then those of other installations.
fn library_folders() -> impl Iterator<Item = PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let packaged = (OLDEST_LIBCLANG..100).rev().flat_map(|major| {
        [format!("/usr/lib/llvm-{major}/lib"), format!("/usr/lib64/llvm{major}/lib64")]
            .map(PathBuf::from)
    });
    let programs = std::env::current_exe().into_iter().map(|it| it.with_file_name(""));
    let path = Vec::from_iter(std::env::split_paths(&variable("PATH").unwrap_or_default()));
    let beside =
        programs.chain(path).filter(|it| it.is_absolute()).map(|it| it.with_file_name("lib"));
    // Conda and mamba list every environment that they make.
    let known = variable("HOME")
        .and_then(|home| std::fs::read_to_string(home.join(".conda/environments.txt")).ok());
    let known =
        Vec::from_iter(known.unwrap_or_default().lines().map(|it| Path::new(it).join("lib")));
    let active = variable("CONDA_PREFIX").map(|prefix| prefix.join("lib"));
    active.into_iter().chain(packaged).chain(["/usr/lib64".into()]).chain(beside).chain(known)
}

/// The libclang in `folder`, if built-in headers of a version that will do belong to it.
fn new_enough_in(folder: &Path) -> Option<PathBuf> {
    let versions = std::fs::read_dir(folder.with_file_name("lib").join("clang")).ok()?.flatten();
    let majors = versions.filter(|it| it.path().join("include/stddef.h").is_file());
    let major = majors.filter_map(|it| it.file_name().to_str()?.parse::<u32>().ok()).max()?;
    let names = [
        format!("libclang-{major}.so.1"),
        format!("libclang.so.{major}.1"),
        "libclang.so.13".into(),
        "libclang.so".into(),
    ];
    names
        .into_iter()
        .map(|name| folder.join(name))
        .find(|it| major >= OLDEST_LIBCLANG && it.is_file())
}

pub(super) fn visit_methods() -> VisitMembers {
    LOADED.get().expect("a type comes from a loaded library").visit_methods
}

fn open() -> Result<Loaded> {
    let library = clang_sys::load_manually().map(Arc::new).map_err(|cause| {
        let message = match std::env::var_os("LIBCLANG_PATH") {
            _ if cause.contains("could not be opened") => cause,
            Some(folder) => format!("cannot find libclang in LIBCLANG_PATH={}", folder.display()),
            None => "cannot find libclang".to_owned(),
        };
        with_cures(message)
    })?;
    let path = library.path();
    let too_old =
        |version: &str| with_cures(format!("{} is too old a libclang ({version})", path.display()));
    library.functions.clang_getClangVersion.ok_or_else(|| too_old("it has no version"))?;
    clang_sys::set_library(Some(library.clone()));
    let version = super::text(query!(clang_getClangVersion()));
    let major = major_version(&version).filter(|&major| major >= OLDEST_LIBCLANG);
    let major = major.ok_or_else(|| too_old(&version))?;

    // SAFETY: the library is loaded already and for good, and `Index.h` gives this signature.
    let visit_methods = unsafe {
        libloading::Library::new(path)
            .and_then(|again| again.get(b"clang_visitCXXMethods").map(|symbol| *symbol))
    };
    let visit_methods = visit_methods.map_err(|_| too_old(&version))?;
    let builtin_headers = builtin_headers(path, major).ok_or_else(|| {
        with_cures(format!("cannot find the built-in headers of {}", path.display()))
    })?;
    Ok(Loaded { library, builtin_headers, visit_methods })
}

fn major_version(banner: &str) -> Option<u32> {
    banner.split_once("version ")?.1.split('.').next()?.parse().ok()
}

fn builtin_headers(library: &Path, major: u32) -> Option<PathBuf> {
    let real = library.canonicalize().ok()?;
    let beside = [library, &real].into_iter().filter_map(Path::parent);
    let beside = beside.flat_map(|folder| [folder.to_owned(), folder.with_file_name("lib")]);
    let packaged = [format!("/usr/lib/llvm-{major}/lib").into(), "/usr/lib".into()];
    let folders = beside.chain(packaged).map(|lib| lib.join(format!("clang/{major}/include")));
    folders.into_iter().find(|folder| folder.join("stddef.h").is_file())?.canonicalize().ok()
}

/// The file of the libclang that this thread has loaded.
pub fn library_path() -> Option<std::path::PathBuf> {
    clang_sys::get_library().map(|it| it.path().to_owned())
}
