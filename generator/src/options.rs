//! What a run is told to read and to write.

use std::ffi::OsString;
use std::path::PathBuf;

/// Each field is documented at its setter in `Generator`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub headers: Vec<PathBuf>,
    pub outputs: Vec<PathBuf>,
    pub flags: Vec<OsString>,
    pub libraries: Vec<PathBuf>,
    pub libclang_arguments: Vec<OsString>,
    pub configs: Vec<PathBuf>,
    pub starter_config: Option<PathBuf>,
    pub name: Option<String>,
    pub only: Vec<String>,
    pub exclude: Vec<String>,
    pub instantiate: Vec<String>,
    pub build_folder: Option<PathBuf>,
    pub depfile: Option<PathBuf>,
    pub compiler: Option<OsString>,
    pub is_lazy: bool,
    /// For the cache: the folder that keeps the precompiled headers of a lazy module.
    pub saved: Option<PathBuf>,
    /// For the cache: a text of `instantiate`, and the module that lacks it. The output has only that.
    pub request: Option<(String, PathBuf)>,
    pub is_trusted: bool,
    /// Where `link` wants the module's object file and its Rust bindings, each named after it.
    pub crate_folder: Option<PathBuf>,
}
