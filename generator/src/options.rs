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
    pub config: Option<PathBuf>,
    pub starter_config: Option<PathBuf>,
    pub name: Option<String>,
    pub only: Vec<String>,
    pub exclude: Vec<String>,
    pub instantiate: Vec<String>,
    pub build_folder: Option<PathBuf>,
    pub depfile: Option<PathBuf>,
    pub compiler: Option<OsString>,
}
