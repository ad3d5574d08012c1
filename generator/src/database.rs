//! Takes flags from a build's `compile_commands.json`.

use crate::error::{Error, Result};
use crate::flags;
use serde::Deserialize;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    #[serde(default)]
    arguments: Vec<String>,
    #[serde(default)]
    command: String,
}

/// How one source file of the build is compiled.
pub struct CompileCommand {
    pub database: PathBuf,
    /// Where its relative paths start.
    pub folder: PathBuf,
    pub flags: Vec<OsString>,
}

/// The flags of the source file that most likely includes `header`.
pub fn read(build: &Path, header: &Path) -> Result<CompileCommand> {
    let database =
        if build.is_file() { build.to_owned() } else { build.join("compile_commands.json") };
    let fail = |cause: &dyn std::fmt::Display| {
        Error::io("read", &database, cause)
            .help("CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    };
    let text = metart_support::text::read(&database).map_err(|cause| fail(&cause))?;
    let entries: Vec<Entry> =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| fail(&cause))?;
    let header = header.canonicalize().unwrap_or_else(|_| header.to_owned());
    let name = header.file_name().unwrap_or_default().to_string_lossy();
    let database_folder = database.parent().unwrap_or(build);
    let likeness = |entry: &Entry| {
        let file = database_folder.join(&entry.directory).join(&entry.file);
        let file = file.canonicalize().unwrap_or(file);
        let source = std::fs::read(&file).unwrap_or_default();
        let includes_it = String::from_utf8_lossy(&source).contains(&*name);
        let shared = file.iter().zip(&header).take_while(|(a, b)| a == b).count();
        let is_cpp = file.extension().is_none_or(|extension| extension != "c");
        (includes_it, file.file_stem() == header.file_stem(), is_cpp, shared)
    };
    let entry = entries.iter().rev().max_by_key(|entry| likeness(entry));
    let entry = entry.ok_or_else(|| fail(&"it lists no file"))?;
    let words = match entry.arguments.is_empty() {
        true => shlex::split(&entry.command).ok_or_else(|| fail(&"a command has an open quote"))?,
        false => entry.arguments.clone(),
    };

    let mut flags = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-o" => drop(words.next()),
            _ if flags::takes_value(word.as_ref()) => {
                flags.extend([word].into_iter().chain(words.next()))
            }
            // The build's compiler may not be ours, so only flags that shape the header carry over.
            _ if word.starts_with('-') && flags::shapes_headers(&word) => flags.push(word),
            _ => {}
        }
    }
    let folder = database_folder.join(&entry.directory);
    Ok(CompileCommand { folder, flags: flags.into_iter().map(Into::into).collect(), database })
}
