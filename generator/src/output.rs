//! The files that a run writes, and what each may replace.
//!
//! Invariant: an output replaces no input, no other output, and only a file of its own kind that
//! metagen wrote.

use crate::error::{Error, Result};
use crate::{build, emit};
use metart_model::Library;
use metart_support::output;
use std::mem::discriminant;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub enum Format {
    Cpp,
    Shared,
    /// Made from the model alone.
    Text(fn(&Library) -> String),
    Rust,
    Depfile,
    StarterConfig,
}

/// Whether the file at a path, which begins with the given text, is an earlier output.
type IsEarlier = fn(&Path, &str) -> bool;

/// The formats of `-o`, each with its extensions. A new one needs a module in `emit` and a row here.
const FORMATS: &[(&[&str], Format, IsEarlier)] = &[
    (&["cpp", "cc", "cxx"], Format::Cpp, |_, head| emit::cpp::is_output(head)),
    (&["so"], Format::Shared, |path, _| build::is_output(path)),
    (&["rs"], Format::Rust, |_, head| emit::rust::is_output(head)),
    (&["json"], Format::Text(emit::json::render), |_, head| emit::json::is_output(head)),
    (&["pyi"], Format::Text(emit::pyi::render), |_, head| emit::pyi::is_output(head)),
    (&["md"], Format::Text(emit::markdown::render), |_, head| emit::markdown::is_output(head)),
    (&["dot"], Format::Text(emit::dot::render), |_, head| emit::dot::is_output(head)),
];

/// The usual extension of each format, as in ".a, .b or .c".
pub fn extensions() -> String {
    let mut all: Vec<_> = FORMATS.iter().map(|(names, ..)| format!(".{}", names[0])).collect();
    let last = all.pop().unwrap_or_default();
    format!("{} or {last}", all.join(", "))
}

pub struct Output<'a> {
    pub path: &'a Path,
    pub format: Format,
    is_earlier: IsEarlier,
}

impl<'a> Output<'a> {
    /// What `-o` names.
    pub fn named(path: &'a Path) -> Result<Output<'a>> {
        let extension = path.extension().and_then(|it| it.to_str()).unwrap_or_default();
        let Some(&(_, format, is_earlier)) = FORMATS.iter().find(|it| it.0.contains(&extension))
        else {
            let message = format!("the name {} does not say what to write", path.display());
            return Err(Error::new(message).help(format!("end it in {}", extensions())));
        };
        Ok(Output { path, format, is_earlier })
    }

    pub fn depfile(path: &'a Path) -> Output<'a> {
        let is_earlier = |path: &Path, _: &str| {
            std::fs::read(path).is_ok_and(|it| emit::depfile::is_output(&it))
        };
        Output { path, format: Format::Depfile, is_earlier }
    }

    /// Never replaces a file, since the user may have edited an earlier one.
    pub fn starter_config(path: &'a Path) -> Result<Output<'a>> {
        match path.exists() {
            false => Ok(Output { path, format: Format::StarterConfig, is_earlier: |_, _| false }),
            true => Err(Error::new(format!("{} exists already", path.display()))
                .help("move it away, or write --init-config=OTHER.cfg")),
        }
    }

    fn check(&self, earlier: &[Output], inputs: &[PathBuf]) -> std::io::Result<()> {
        let path = self.path;
        if let Some(folder) = path.parent().filter(|it| !Path::new(".").join(it).is_dir()) {
            return Err(std::io::Error::other(format!("there is no folder {}", folder.display())));
        }
        let is_same_file = |it: &&Output| {
            let is_repeated =
                it.path == path && discriminant(&it.format) == discriminant(&self.format);
            !is_repeated && output::is_same_target(it.path, path)
        };
        if let Some(other) = earlier.iter().find(is_same_file) {
            let message = format!(
                "the output {} is the same file: choose another name",
                other.path.display()
            );
            return Err(std::io::Error::other(message));
        }
        output::check_not_input(path, inputs)?;
        output::check_kind(path, "an earlier output of metagen", |head| {
            // A checkout may have added a byte order mark and carriage returns.
            let head = String::from_utf8_lossy(head).replace(['\u{feff}', '\r'], "");
            (self.is_earlier)(path, &head)
        })
    }
}

/// Fails, with what is in the way, unless each of `outputs` may be written.
pub fn check(outputs: &[Output], inputs: &[PathBuf]) -> Result<()> {
    let obstacle = |(at, output): (usize, &Output)| {
        let cause = output.check(&outputs[..at], inputs).err()?;
        Some(Error::io("write", output.path, cause))
    };
    Error::gather(outputs.iter().enumerate().filter_map(obstacle))
}
