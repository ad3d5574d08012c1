//! The files of `save` and `load`. A worker sees only their bytes.
//!
//! Invariant: a statement that runs again writes no file, and loads the bytes that it first loaded.

use crate::failure::{Failure, Result, count};
use crate::log::Input;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_128;

#[derive(Default)]
pub struct Files {
    /// The digest of what `save` last wrote to each.
    written: HashMap<PathBuf, u128>,
    /// What it would have written, in statements that ran again.
    unwritten: HashMap<PathBuf, Arc<Vec<u8>>>,
    /// What `load` last read of each, so that the same bytes are kept once.
    read: HashMap<PathBuf, Arc<Vec<u8>>>,
}

/// The whole path of a file that a command names. `~` is the home folder.
pub fn resolve(file: &str) -> PathBuf {
    let in_home = Path::new(file).strip_prefix("~").ok().zip(std::env::home_dir());
    let path = in_home.map_or_else(|| file.into(), |(rest, home)| home.join(rest));
    std::path::absolute(&path).unwrap_or(path)
}

impl Files {
    pub fn read(&mut self, file: &str, is_rerun: bool) -> Result<Input> {
        let path = resolve(file);
        if let Some(bytes) = self.unwritten.get(&path).filter(|_| is_rerun) {
            return Ok(Input { bytes: bytes.clone(), was_saved: true });
        }
        let bytes = std::fs::read(&path)
            .map_err(|cause| Failure::cannot(format_args!("read {}", path.display()), cause))?;
        let was_saved = self.written.get(&path).is_some_and(|it| *it == xxh3_128(&bytes));
        let kept = self.read.entry(path).or_default();
        if **kept != bytes {
            *kept = bytes.into();
        }
        Ok(Input { bytes: kept.clone(), was_saved })
    }

    /// Returns a message that says where the stream went.
    pub fn write(&mut self, file: &str, stream: &[u8]) -> Result<String> {
        let path = resolve(file);
        metart_support::output::check_kind(&path, "a stream", ustream::begins_like_a_stream)
            .and_then(|()| metart_support::file::replace(&path, stream))
            .map_err(|cause| Failure::cannot(format_args!("write {}", path.display()), cause))?;
        let note = format!("saved {} in {}", count(stream.len(), "byte"), path.display());
        self.written.insert(path, xxh3_128(stream));
        Ok(note)
    }

    pub fn keep_unwritten(&mut self, file: &str, stream: Vec<u8>) {
        self.unwritten.insert(resolve(file), stream.into());
    }
}
