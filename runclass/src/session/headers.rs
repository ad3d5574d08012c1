//! Modules that are built from headers, whose templates a worker instantiates as they are used.

use crate::failure::Result;
use metart::{Build, Built};
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

const HEADER_EXTENSIONS: &[&str] = &["h", "hh", "hpp", "hxx", "h++", "H"];

/// metagen's arguments, for the headers among the modules.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "For headers")]
pub struct HeaderFlags {
    /// Search FOLDER for headers
    #[arg(short = 'I', value_name = "FOLDER")]
    include_folders: Vec<OsString>,
    /// Search FOLDER for libraries
    #[arg(short = 'L', value_name = "FOLDER")]
    library_folders: Vec<OsString>,
    /// Link a library, by its name or its file
    #[arg(short = 'l', long = "library", value_name = "LIBRARY")]
    libraries: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "MACRO")]
    macros: Vec<OsString>,
    /// Read a class.cfg
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Give metagen another argument, as in --flag=-std=c++20
    #[arg(long = "flag", value_name = "ARGUMENT", allow_hyphen_values = true)]
    flags: Vec<OsString>,
}

/// A header may have no extension, as `Eigen/Dense` has none.
fn is_header(path: &Path) -> bool {
    let mut start = [0; 4];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    match path.extension() {
        Some(extension) => HEADER_EXTENSIONS.iter().any(|it| extension == *it),
        None => read.is_err() || start != *b"\x7fELF",
    }
}

/// How to start metagen, if the program that embeds this command holds that too.
pub fn metagen_launcher(launcher: &[OsString]) -> Option<Vec<OsString>> {
    let (_, program) = launcher.split_last().filter(|it| it.0 == "runclass" && !it.1.is_empty())?;
    Some([program, &["metagen".into()]].concat())
}

impl HeaderFlags {
    /// Replaces the headers among `modules` with one module for them all.
    pub fn build(self, modules: &mut Vec<PathBuf>, launcher: &[OsString]) -> Result<Option<Built>> {
        let headers: Vec<_> = modules.extract_if(.., |it| is_header(it)).collect();
        if headers.is_empty() {
            return Ok(None);
        }
        let joined =
            |flag: &'static str| move |value: OsString| [flag.into(), value].join("".as_ref());
        let flags = (self.include_folders.into_iter().map(joined("-I")))
            .chain(self.library_folders.into_iter().map(joined("-L")))
            .chain(self.macros.into_iter().map(joined("-D")))
            .chain(self.flags);
        let mut build = headers.into_iter().fold(Build::new(), Build::header);
        build = self.libraries.into_iter().fold(build, Build::library);
        build = flags.fold(self.config.into_iter().fold(build, Build::config), Build::flag);
        let built = metagen_launcher(launcher).into_iter().fold(build, Build::metagen).run()?;
        modules.push(built.path());
        Ok(Some(built))
    }
}
