//! The `.ust` files that the page opens: as a variable or, with no module for them, as data.

use crate::failure::{Failure, Result};
use crate::protocol::Answer;
use crate::service::Service;
use crate::syntax::is_word_character;
use serde::Serialize;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use tempfile::TempDir;
use ustream::inspect::Graphs;

/// The browser holds them all at once.
const MAX_SHOWN_VALUES: usize = 200_000;

#[derive(Serialize)]
struct Stream {
    name: String,
    /// Why it was not loaded.
    reason: String,
    leaves: Vec<(String, String)>,
    total: usize,
}

pub struct Streams {
    /// Uploads stay until the server ends, so that their statements can run again.
    folder: TempDir,
    uploads: usize,
    shown: Vec<Stream>,
}

impl Streams {
    pub fn new() -> Result<Streams> {
        let folder = TempDir::with_prefix("runclass-")
            .map_err(|it| Failure::cannot("make a folder for uploads", it))?;
        Ok(Streams { folder, uploads: 0, shown: Vec::new() })
    }

    pub fn upload(&mut self, name: &str, body: &mut dyn Read, service: &mut Service) -> Result<()> {
        self.uploads += 1;
        let folder = self.folder.path().join(self.uploads.to_string());
        let path = folder.join(format!("{}.ust", identifier(Path::new(name))));
        let stored =
            fs::create_dir(&folder).and_then(|()| io::copy(body, &mut File::create(&path)?));
        stored.map_err(|cause| Failure::cannot(format_args!("store {name}"), cause))?;
        self.open(&path, service)
    }

    pub fn open(&mut self, path: &Path, service: &mut Service) -> Result<()> {
        let statement =
            format!("load {} \"{}\"", service.unused_name(&identifier(path))?, path.display());
        let Err(fault) = service.execute(&statement, Answer::Echo) else { return Ok(()) };
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (leaves, total) =
            leaves(path).map_err(|cause| Failure::cannot(format_args!("open {name}"), cause))?;
        self.shown.push(Stream { name, reason: fault.message, leaves, total });
        Ok(())
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(&self.shown).unwrap_or_default()
    }
}

/// A variable's name, from a file's.
fn identifier(path: &Path) -> String {
    let stem = path
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(|it| !is_word_character(it), "_");
    let is_name = stem.starts_with(char::is_alphabetic);
    if is_name { stem } else { format!("stream{stem}") }
}

type PathsAndValues = Vec<(String, String)>;

/// The first paths and values of a stream, and how many it has.
fn leaves(path: &Path) -> Result<(PathsAndValues, usize), Box<dyn std::error::Error>> {
    let bytes = fs::read(path)?;
    let mut graphs = Graphs::from_bytes(&bytes);
    let (mut shown, mut total, mut number) = (Vec::new(), 0, 0);
    while let Some(graph) = graphs.read()? {
        number += 1;
        graph.leaves(|path, leaf| {
            total += 1;
            if shown.len() < MAX_SHOWN_VALUES {
                shown.push((format!("graph {number}.{path}"), leaf.to_string()));
            }
        });
    }
    Ok((shown, total))
}
