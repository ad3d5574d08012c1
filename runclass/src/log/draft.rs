//! The log of a session that is still running.
//!
//! Invariant: the file holds every step that has ended, whatever then becomes of this process.

use super::Log;
use crate::failure::{Failure, Result};
use crate::session::Session;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

pub struct Draft {
    path: PathBuf,
    /// Open from the first step on. Until then, an earlier log at the path is left alone.
    file: Option<File>,
    written: usize,
}

impl Draft {
    /// Fails now, and not after an hour's work, if `path` cannot take a log.
    pub fn new(path: &Path) -> Result<Draft> {
        let draft = Draft { path: path.to_owned(), file: None, written: 0 };
        // `runclass --record a.so b.so` must not destroy a module, nor `--record x < x` a script.
        let is_log = |head: &[u8]| Log::version(&String::from_utf8_lossy(head)).is_some();
        metart_support::output::check_kind(path, "a log", is_log).map_err(|it| draft.cannot(it))?;
        metart_support::file::Replacement::create(path).map_err(|cause| draft.cannot(cause))?;
        Ok(draft)
    }

    fn cannot(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::cannot(format_args!("write {}", self.path.display()), cause)
    }

    fn log(session: &Session) -> Result<Log> {
        let (modules, steps) = (session.modules.clone(), session.steps()?.to_vec());
        Ok(Log { modules, is_draft: true, needs_zeroed_memory: false, steps })
    }

    /// Writes the steps that are new.
    pub fn catch_up(&mut self, session: &Session) -> Result<()> {
        let new = &session.steps()?[self.written..];
        // A pipe or a terminal gets the final log alone.
        if new.is_empty() || self.path.metadata().is_ok_and(|it| !it.is_file()) {
            return Ok(());
        }
        let text: String = new.iter().map(ToString::to_string).collect();
        let written = match &mut self.file {
            Some(file) => file.write_all(text.as_bytes()),
            None => {
                Draft::log(session)?.write(&self.path)?;
                File::options().append(true).open(&self.path).map(|file| self.file = Some(file))
            }
        };
        written.map_err(|cause| self.cannot(cause))?;
        self.written += new.len();
        Ok(())
    }

    /// The whole draft, or none if it is empty and would replace an earlier log.
    pub fn close(mut self, session: &Session) -> Result<Option<Log>> {
        self.catch_up(session)?;
        let has_earlier = self.path.metadata().is_ok_and(|it| it.len() > 0);
        Ok(Some(Draft::log(session)?).filter(|log| !log.steps.is_empty() || !has_earlier))
    }
}
