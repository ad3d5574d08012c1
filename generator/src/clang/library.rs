//! Finds and loads libclang, and its built-in headers.

use crate::error::{Error, Result};
use clang_sys::{CXClientData, CXFieldVisitor, CXType, CXVisitorResult, SharedLibrary};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// The major version of the oldest libclang that will do.
const OLDEST_LIBCLANG: u32 = 21;
const CURE: &str = "install libclang 21 or later (on Debian: apt install libclang1-22 \
                    libclang-common-22-dev), or set LIBCLANG_PATH to the folder that holds it";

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

/// Points clang-sys at Debian's newest libclang, if that will do, since its own search takes a fifth
/// of a short run. Only the environment can tell it, so this does nothing beside other threads.
pub fn prefer_packaged() {
    let folder = |major: u32| {
        let folder = PathBuf::from(format!("/usr/lib/llvm-{major}/lib"));
        folder.join(format!("libclang-{major}.so.1")).exists().then_some(folder)
    };
    let is_alone = std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1);
    if is_alone
        && std::env::var_os("LIBCLANG_PATH").is_none()
        && let Some(folder) = (OLDEST_LIBCLANG..100).rev().find_map(folder)
    {
        // SAFETY: this is the only thread, and it has started none since they were counted.
        unsafe { std::env::set_var("LIBCLANG_PATH", folder) };
    }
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
        Error::new(message).help(CURE)
    })?;
    let path = library.path();
    let too_old = |version: &str| {
        Error::new(format!("{} is too old a libclang ({version})", path.display())).help(CURE)
    };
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
        Error::new(format!("cannot find the built-in headers of {}", path.display())).help(format!(
            "install them: libclang-common-{major}-dev on Debian, clang on conda-forge"
        ))
    })?;
    Ok(Loaded { library, builtin_headers, visit_methods })
}

fn major_version(banner: &str) -> Option<u32> {
    banner.split_once("version ")?.1.split('.').next()?.parse().ok()
}

fn builtin_headers(library: &Path, major: u32) -> Option<PathBuf> {
    let real = library.canonicalize().ok()?;
    let beside = [library, &real].into_iter().filter_map(Path::parent).map(Path::to_owned);
    let packaged = [format!("/usr/lib/llvm-{major}/lib").into(), "/usr/lib".into()];
    let folders = beside.chain(packaged).map(|lib| lib.join(format!("clang/{major}/include")));
    folders.into_iter().find(|folder| folder.join("stddef.h").is_file())?.canonicalize().ok()
}
