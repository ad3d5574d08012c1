//! What the build of a lazy module keeps, so that compiling an instance need not read the headers again.
//!
//! Invariant: only the cache calls for it, and gives both runs the same arguments.

use crate::describe::Usage;
use crate::error::{Error, Result};
use crate::headers::SavedHeaders;
use foldhash::HashSet;
use metart_model::abi;
use metart_model::blob::{Blob, Category, Detail};
use metart_model::templates::SAVED_INPUTS;
use object::{Object, ObjectSection, ReadCache};
use std::path::{Path, PathBuf};

const FILE: &str = "headers.json";

pub fn write(folder: &Path, headers: &SavedHeaders, usage: &Usage) -> Result<()> {
    let path = folder.join(FILE);
    let bytes = serde_json::to_vec(&(headers, usage)).map_err(std::io::Error::from);
    bytes.and_then(|it| std::fs::write(&path, it)).map_err(|it| Error::io("write", &path, it))
}

/// Lists the files whose change makes the folder useless.
pub fn write_inputs(folder: &Path, files: &[PathBuf]) -> Result<()> {
    let (path, libclang) = (folder.join(SAVED_INPUTS), crate::clang::library_path());
    let files = files.iter().chain(&libclang).filter(|it| !it.is_dir());
    let names: Vec<_> = files.map(|it| it.as_os_str().as_encoded_bytes()).collect();
    std::fs::write(&path, names.join(&0)).map_err(|cause| Error::io("write", &path, cause))
}

pub fn read(folder: &Path) -> Result<(SavedHeaders, Usage)> {
    let path = folder.join(FILE);
    let saved = std::fs::read(&path).and_then(|it| Ok(serde_json::from_slice(&it)?));
    saved.map_err(|cause| Error::io("read", &path, cause))
}

/// The classes and enums that a module describes fully enough to make and destroy them.
pub fn described_types(module: &Path) -> Result<HashSet<String>> {
    let fail = |cause: &dyn std::fmt::Display| Error::io("read", module, cause);
    let file = &ReadCache::new(std::fs::File::open(module).map_err(|it| fail(&it))?);
    let file = object::File::parse(file).map_err(|it| fail(&it))?;
    let bytes = file.section_by_name(abi::BLOB_SECTION).and_then(|it| it.data().ok());
    let blob = Blob::open(bytes.unwrap_or_default()).map_err(|it| fail(&it))?;
    let types = blob.directory.types.iter().filter(|it| it.category != Category::Standard);
    let described = types.filter(|it| it.detail >= Detail::Held && !it.is_local);
    Ok(described.map(|it| it.name.to_owned()).collect())
}
