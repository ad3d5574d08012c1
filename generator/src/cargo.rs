//! Meta objects for a Rust crate, from its build script.

use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::flags::{is_archive, is_library, is_object};
use crate::generator::Generator;
use crate::pipeline::find_compiler;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// From a `build.rs`: generates meta objects, compiles them, and links them and their libraries
/// into the crate. It writes the typed bindings to `$OUT_DIR/MODULE.rs`, for `include!`. It runs
/// again when a file that it read changes.
///
/// `arguments` are those of the `metagen` command, less `-o`. An error ends the build script with
/// its message.
///
/// ```no_run
/// metagen::link(["box2d/box2d.h", "-lbox2d", "--trust"]);
/// ```
pub fn link(arguments: impl IntoIterator<Item = impl Into<OsString>>) {
    crate::clang::prefer_packaged();
    if let Err(error) = Generator::from_arguments(arguments).and_then(|it| it.link()) {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

impl Generator {
    /// What [`link`] does, for a build script that handles errors itself.
    pub fn link(&self) -> Result<()> {
        let folder = std::env::var_os("OUT_DIR").map(PathBuf::from).ok_or_else(|| {
            Error::new("OUT_DIR is not set").help("call `link` from a crate's build.rs")
        })?;
        // Not compiled through `cc`, which would add flags that libclang has not seen, and could
        // change a layout.
        let mut generator = self.clone();
        generator.0.crate_folder = Some(folder.clone());
        let report = generator.run()?;
        let name = format!("metart_{}", report.library.name);
        let object = folder.join(&name).with_extension("o");
        let compiler = find_compiler(&self.0, &mut Vec::new())?;

        let libraries = report.files_read.iter().filter(|file| is_library(file));
        let (objects, libraries): (Vec<_>, Vec<_>) = libraries.partition(|file| is_object(file));
        // Nothing refers to the meta objects, so the linker must be told to keep them.
        let mut archive = cc::Build::new();
        archive.object(object).objects(objects).link_lib_modifier("+whole-archive");
        archive
            .try_compile(&name)
            .map_err(|cause| Error::new(format!("cannot archive the module: {cause}")))?;
        for library in libraries {
            link_library(library, &compiler)?;
        }
        println!("cargo::rustc-link-lib={}", compiler.flags.runtime());

        println!("cargo::rerun-if-env-changed=CXX");
        // What this very script has built is always newer than its last run.
        for file in report.files_read.iter().filter(|file| !file.starts_with(&folder)) {
            println!("cargo::rerun-if-changed={}", file.display());
        }
        Ok(())
    }
}

fn link_library(file: &Path, compiler: &Compiler) -> Result<()> {
    if is_archive(file) {
        return link_file("static:-bundle,+verbatim", file).map(drop);
    }
    let folder = link_file("dylib:+verbatim", file)?;
    if !compiler.loader_searches(&folder) {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", folder.display());
    }
    Ok(())
}

/// Returns the file's folder.
fn link_file(kind: &str, file: &Path) -> Result<PathBuf> {
    let folder = Path::new(".").join(file).with_file_name(".").canonicalize();
    let folder = folder.map_err(|cause| Error::io("find", file, cause))?;
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-link-lib={kind}={}", file.file_name().unwrap_or_default().display());
    Ok(folder)
}
