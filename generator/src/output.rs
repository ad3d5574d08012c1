//! The kinds of file that `-o` can name.

use crate::emit;
use crate::error::{Error, Result};
use metart::model::Library;
use std::path::Path;

#[derive(Clone, Copy)]
pub enum Format {
    Cpp,
    Shared,
    Text(fn(&Library) -> String),
}

impl Format {
    /// Fails too if the file could not be written, before any work is done for it.
    pub fn of(output: &Path) -> Result<Format> {
        let format = match output.extension().and_then(|extension| extension.to_str()) {
            Some("cpp" | "cc" | "cxx") => Format::Cpp,
            Some("so") => Format::Shared,
            Some("json") => Format::Text(emit::json::render),
            Some("pyi") => Format::Text(emit::pyi::render),
            Some("md") => Format::Text(emit::markdown::render),
            Some("dot") => Format::Text(emit::dot::render),
            _ => {
                let message = format!("the name {} does not say what to write", output.display());
                return Err(
                    Error::new(message).help("end it in .cpp, .so, .json, .pyi, .md or .dot")
                );
            }
        };
        match output.parent().filter(|folder| !Path::new(".").join(folder).is_dir()) {
            Some(folder) => Err(Error::io(
                "write",
                output,
                format_args!("there is no folder {}", folder.display()),
            )),
            None => Ok(format),
        }
    }
}
