//! What tests share: the installed prefix and the modules that `tests/fixture` builds.
//!
//! Invariant: each is built once, however many tests or processes ask for it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::{Run, Toolchain};

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("tests/ lies in the checkout")
}

/// Where the product under test is installed: `$METART_PREFIX`, or else a debug build.
pub fn prefix() -> &'static Path {
    static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| printed_path(script("prefix")));
    &PREFIX
}

/// A virtual environment that holds the wheel of this checkout.
pub fn venv() -> &'static Path {
    static VENV: LazyLock<PathBuf> = LazyLock::new(|| printed_path(script("venv")));
    &VENV
}

/// Cargo's target folder, which builds outside the checkout share so as not to start from nothing.
pub fn target() -> PathBuf {
    let test = std::env::current_exe().unwrap();
    test.ancestors().nth(3).expect("a test lies in TARGET/PROFILE/deps").to_owned()
}

/// What rustc needs to build a program on the crates of this checkout.
pub fn rust_libraries() -> Vec<String> {
    prefix();
    let built = target().join("debug").display().to_string();
    let crates = ["metart", "ustream", "metagen", "metart_remote"];
    let crates = crates.map(|name| format!("--extern={name}={built}/lib{name}.rlib"));
    crates.into_iter().chain([format!("-Ldependency={built}/deps")]).collect()
}

/// An installed command: `metagen`, `runclass` or `ustream`.
pub fn tool(name: &str) -> Run {
    Run::new(prefix().join("bin").join(name))
}

/// What a compiler needs to build a program against the prefix.
pub fn link_flags() -> [OsString; 7] {
    let lib = prefix().join("lib");
    let mut rpath = OsString::from("-Wl,-rpath,");
    rpath.push(&lib);
    let include = prefix().join("include");
    [
        "-I".into(),
        include.into(),
        "-L".into(),
        lib.into(),
        rpath,
        "-lmetart".into(),
        "-pthread".into(),
    ]
}

/// The module of a library in `tests/libraries.txt`, ready for `metart::load`.
#[track_caller]
pub fn library(name: &str) -> PathBuf {
    library_built_by(name, Toolchain::GCC)
}

/// Like [`library`], by a toolchain's compiler and standard library. It is never sanitized.
#[track_caller]
pub fn library_built_by(name: &str, toolchain: Toolchain) -> PathBuf {
    printed_path(module_script("library", name, toolchain))
}

/// The module `NAME.so`, from arguments to metagen whose paths start at [`root`]. A `.cpp` among
/// them is compiled separately, as the library. It is built again when a file in their folders changes.
#[track_caller]
pub fn module(name: &str, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> PathBuf {
    printed_path(module_script("module", name, Toolchain::GCC).args(arguments))
}

/// doctest's implementation, as an object file that `command` compiles.
#[track_caller]
pub(crate) fn doctest(command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> PathBuf {
    printed_path(script("doctest").args(command))
}

fn script(verb: &str) -> Run {
    Run::new(root().join("tests/fixture")).dir(root()).arg(verb)
}

fn module_script(verb: &str, name: &str, toolchain: Toolchain) -> Run {
    toolchain.configure(script(verb).arg(name).env("METART_PREFIX", prefix()))
}

#[track_caller]
fn printed_path(script: Run) -> PathBuf {
    script.succeeds().stdout.trim_end().into()
}
