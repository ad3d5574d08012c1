//! The headers that the user named, and the `#include` lines that reach them.

use crate::compiler::Compiler;
use crate::config::Pattern;
use crate::error::{Error, Result};
use std::path::{Component, Path, PathBuf};

const EXTENSIONS: &[&str] = &["h", "hh", "hpp", "hxx", "h++", "H"];

/// A header that is included directly.
#[derive(Clone, Debug)]
pub struct Input {
    pub real: PathBuf,
    /// The ways to include it, each with its quotes or brackets. The first is the user's.
    spellings: Vec<String>,
    /// The folder that the user named, if this header was found in one.
    pub folder: Option<PathBuf>,
}

impl Input {
    /// As the user named it.
    pub fn name(&self) -> &str {
        &self.spellings[0][1..self.spellings[0].len() - 1]
    }

    /// The lines that include it, from whichever folders are on the compiler's path.
    fn directive(&self) -> String {
        let mut lines = String::new();
        for (at, spelling) in self.spellings.iter().enumerate() {
            lines += &match at {
                _ if self.spellings.len() == 1 => return format!("#include {spelling}\n"),
                0 => format!("#if __has_include({spelling})\n"),
                _ if at + 1 < self.spellings.len() => format!("#elif __has_include({spelling})\n"),
                _ => "#else\n".to_owned(),
            };
            lines += &format!("#include {spelling}\n");
        }
        lines + "#endif\n"
    }
}

/// The lines that include `inputs`, then what generated code itself needs.
pub fn directives(inputs: &[Input], is_c: bool) -> String {
    let ours = "#include <cxxabi.h>\n#include <exception>\n#include <new>\n";
    let theirs: String = inputs.iter().map(Input::directive).collect();
    match is_c {
        false => theirs + ours,
        // The C++ forms of these declare templates, which `extern "C"` would refuse.
        true => format!(
            "{ours}#include <math.h>\n#include <stdlib.h>\n#define restrict __restrict\n\
             #define _Bool bool\n#define _Static_assert static_assert\n\
             extern \"C\" {{\n{theirs}}}\n"
        ),
    }
}

/// The headers that `names` stand for, less those in folders that `exclude` matches.
pub fn find(names: &[PathBuf], exclude: &[Pattern], compiler: &Compiler) -> Result<Vec<Input>> {
    let flags = &compiler.flags;
    let user_folders = [&flags.include_folders[..], &flags.system_folders].concat();
    let mut inputs = Vec::<Input>::new();
    let mut errors = Vec::new();
    for name in names {
        let mut roots = user_folders.iter().chain(&compiler.system_folders);
        let root = match name.exists() {
            true => None,
            false => match roots.find(|root| root.join(name).exists()) {
                None => {
                    errors.push(missing(name));
                    continue;
                }
                found => found,
            },
        };
        let path = root.map_or(name.clone(), |root| root.join(name));
        let folder = path.is_dir().then(|| real_path(&path)).transpose()?;
        let mut files = if folder.is_some() { headers_in(&path)? } else { vec![path] };
        files.retain(|file| folder.is_none() || !exclude.iter().any(|it| it.matches_path(file)));
        if files.is_empty() {
            let message = format!("the folder {} holds no header", name.display());
            errors.push(Error::new(message).help("a header ends in .h, .hh, .hpp or .hxx"));
        }
        for file in files {
            let real = real_path(&file)?;
            let spellings = match root {
                Some(root) => vec![spell(file.strip_prefix(root).unwrap_or(&file), "<>")?],
                None => local_spellings(&file, &real, &user_folders)?,
            };
            if inputs.iter().all(|known| known.real != real) {
                inputs.push(Input { real, spellings, folder: folder.clone() });
            }
        }
    }
    Error::gather(errors).map(|()| inputs)
}

fn real_path(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|cause| Error::io("read", path, cause))
}

fn missing(name: &Path) -> Error {
    let folder = name.parent().unwrap_or(name);
    let siblings = std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let siblings = siblings.map(|entry| folder.join(entry.file_name()).display().to_string());
    let hint = metart_model::suggest::hint(&name.to_string_lossy(), siblings);
    Error::new(format!("cannot find {}, here or on the include path{hint}", name.display()))
        .help("name its folder with -I, or install the library's development package")
}

fn headers_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let walk = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name())) {
        let path = entry.map_err(|cause| Error::io("read", folder, cause))?.into_path();
        let is_header =
            path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known));
        if is_header && path.is_file() {
            found.push(path);
        }
    }
    Ok(found)
}

/// As user_folders, then from each folder of the include path, then from its own folder.
fn local_spellings(file: &Path, real: &Path, roots: &[PathBuf]) -> Result<Vec<String>> {
    let within = roots.iter().filter_map(|root| real.strip_prefix(root.canonicalize().ok()?).ok());
    let mut spellings = Vec::new();
    for path in [file].into_iter().chain(within).chain(file.file_name().map(Path::new)) {
        let spelling = spell(path, "\"\"")?;
        if !spellings.contains(&spelling) {
            spellings.push(spelling);
        }
    }
    Ok(spellings)
}

fn spell(path: &Path, marks: &str) -> Result<String> {
    let (open, close) = marks.split_at(1);
    let plain: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    let name = plain.to_str().filter(|name| !name.contains(close) && !name.contains(['\n', '\r']));
    name.map(|name| format!("{open}{name}{close}")).ok_or_else(|| {
        Error::new(format!("no #include can spell the name {path:?}"))
            .help("rename it, or name its folder with -I and the header without the folder")
    })
}
