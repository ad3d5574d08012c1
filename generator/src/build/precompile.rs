//! The headers, precompiled by the user's compiler.

use crate::code::SourceFile;
use crate::compiler::Compiler;
use crate::error::{Error, Result};
use std::path::{Path, PathBuf};

/// The header in `folder` that stands for `directives`. It is compiled unless an earlier run did so.
pub fn precompile(compiler: &Compiler, directives: &str, folder: &Path) -> Result<PathBuf> {
    let header = folder.join("headers.h");
    let compiled = header.with_extension(if compiler.is_clang { "h.pch" } else { "h.gch" });
    if compiled.exists() {
        return Ok(header);
    }
    let fail = |cause| Error::io("write in", folder, cause);
    let text = [SourceFile::PREAMBLE, directives].concat();
    metart_support::file::replace_if_changed(&header, text.as_bytes()).map_err(fail)?;
    let draft = tempfile::NamedTempFile::new_in(folder).map_err(fail)?.into_temp_path();
    let mut command = compiler.command();
    command.args(["-fPIC", "-w", "-iquote", ".", "-x", "c++-header", "-o"]).arg(&draft);
    let output = compiler.run(command.arg(&header))?;
    if !output.status.success() {
        return Err(compiler.failure("compile", &String::from_utf8_lossy(&output.stderr)));
    }
    draft.persist(compiled).map_err(|it| fail(it.error))?;
    Ok(header)
}
