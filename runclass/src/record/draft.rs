//! The log of a session that is still running.
//!
//! Invariant: the file holds whole steps and nothing else, whatever becomes of this process or of
//! the disk. An earlier log stays as it is until the new one is final.

use crate::failure::{Failure, Result};
use crate::log::Log;
use crate::session::Session;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub struct Draft {
    /// Of the final log.
    target: PathBuf,
    /// The same, unless an earlier log is there.
    pub path: PathBuf,
    /// Open from the first step on.
    file: Option<File>,
    written: usize,
    holds_streams: bool,
}

/// Fails now, and not after an hour's work, if `path` cannot take a log.
pub fn check_target(path: &Path) -> Result<()> {
    // `runclass --record a.so b.so` must not destroy a module, nor `--record x < x` a script.
    let is_log = |head: &[u8]| Log::version(&String::from_utf8_lossy(head)).is_some();
    metart_support::output::check_kind(path, "a log", is_log)
        .and_then(|()| metart_support::file::Replacement::create(path).map(drop))
        .map_err(|cause| cannot_write(path, cause))
}

fn cannot_write(path: &Path, cause: io::Error) -> Failure {
    Failure::cannot(format_args!("write {}", path.display()), cause)
}

impl Draft {
    pub fn new(target: &Path) -> Result<Draft> {
        check_target(target)?;
        let mut path = target.to_owned();
        if target.metadata().is_ok_and(|it| it.is_file() && it.len() > 0) {
            path.as_mut_os_string().push(".draft");
            check_target(&path)?;
        }
        Ok(Draft { target: target.to_owned(), path, file: None, written: 0, holds_streams: false })
    }

    /// Writes the steps that are new. After a failure it can be tried again.
    pub fn catch_up(&mut self, session: &Session) -> Result<()> {
        let new = &session.steps()?[self.written..];
        // A pipe or a terminal gets the final log alone.
        if new.is_empty()
            || self.file.is_none() && self.path.metadata().is_ok_and(|it| !it.is_file())
        {
            return Ok(());
        }
        // The first stream changes the version in the first line.
        let holds_streams = self.holds_streams || new.iter().any(|it| it.held_input().is_some());
        let written = match self.file.as_mut().filter(|_| holds_streams == self.holds_streams) {
            Some(file) => {
                append_whole(file, &new.iter().map(ToString::to_string).collect::<String>())
            }
            None => {
                session.draft_log()?.write(&self.path)?;
                File::options().append(true).open(&self.path).map(|file| self.file = Some(file))
            }
        };
        written.map_err(|cause| cannot_write(&self.path, cause))?;
        (self.written, self.holds_streams) = (self.written + new.len(), holds_streams);
        Ok(())
    }

    /// Whether making it final would put an empty log in the place of an earlier one.
    pub fn would_only_erase(&self) -> bool {
        self.written == 0 && self.path != self.target
    }

    /// Puts the final log in its place, and gives that.
    pub fn replace_with(self, log: &Log) -> Result<PathBuf> {
        log.write(&self.target)?;
        if self.path != self.target {
            _ = std::fs::remove_file(&self.path);
        }
        Ok(self.target)
    }
}

/// Appends all of `text`, or nothing.
fn append_whole(file: &mut File, text: &str) -> io::Result<()> {
    let len = file.metadata()?.len();
    // A second try at the rest could raise SIGXFSZ, and leave the first part behind.
    match file.write(text.as_bytes())? {
        written if written == text.len() => Ok(()),
        _ => {
            file.set_len(len).and(Err(io::Error::other("there is no room for the next statement")))
        }
    }
}
