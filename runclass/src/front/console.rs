//! What the prompt and scripts share: lines go in, results are printed, and the log is kept.

use crate::failure::{Failure, Result, count};
use crate::log::Log;
use crate::protocol::ResultFormat;
use crate::record;
use crate::record::Draft;
use crate::session::{Session, Setup, resolve};
use crate::syntax::{Command, Verb};
use crate::worker::{Conditions, MemoryFill};
use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;

pub struct Console {
    pub session: Session,
    draft: Option<Draft>,
    format: ResultFormat,
}

impl Console {
    pub fn start(setup: Setup, record: Option<&Path>, format: ResultFormat) -> Result<Console> {
        let draft = record.map(Draft::new).transpose()?;
        let conditions =
            record.map_or_else(Conditions::default, |_| Conditions::observed(MemoryFill::Zeroed));
        let session = Session::start(setup, conditions, true)?;
        Ok(Console { session, draft, format })
    }

    /// Runs a line and prints its result. It breaks at `quit`.
    pub fn run(&mut self, line: &str) -> Result<ControlFlow<()>> {
        match Command::parse(line) {
            Some(Command { verb: Verb::Quit, .. }) => return Ok(ControlFlow::Break(())),
            Some(command @ Command { verb: Verb::Record, .. }) => self.record(&command)?,
            _ => self.execute(line)?,
        }
        Ok(ControlFlow::Continue(()))
    }

    fn execute(&mut self, line: &str) -> Result<()> {
        let evaluated = self.session.execute(line, self.format.clone());
        let kept = self.draft.as_mut().map_or(Ok(()), |draft| draft.catch_up(&self.session));
        if let Some(text) = evaluated.text {
            writeln!(std::io::stdout(), "{text}").map_err(|it| Failure::cannot("print", it))?;
        }
        if let Some(note) = evaluated.note {
            eprintln!("{note}");
        }
        evaluated.failure.map_or(kept, Err)
    }

    fn record(&mut self, command: &Command) -> Result<()> {
        let Some(("", file)) = command.split_file() else {
            return Err(Failure::syntax(format!("write `{}`", Verb::Record.usage())));
        };
        let path = &resolve(file);
        record::check_target(path)?;
        let log = record::record(&self.session.setup, self.session.steps()?)?;
        log.write(path)?;
        announce(&log, path);
        Ok(())
    }

    /// Destroys the objects, and makes the log final.
    pub fn finish(mut self) -> Result<()> {
        let deleted = self.session.delete_objects();
        let Some(mut draft) = self.draft.take() else { return deleted };
        draft.catch_up(&self.session)?;
        if draft.would_only_erase() {
            return deleted;
        }
        let (setup, longest) = (self.session.setup.clone(), self.session.longest);
        let first = self.session.draft_log()?;
        // The library may hold a lock or a port that the second run needs.
        drop(self.session);
        let unfinished = format!("{} is only a draft, because", draft.path.display());
        let finished = record::finish(&setup, &first, longest)
            .and_then(|log| draft.replace_with(&log).map(|path| announce(&log, &path)));
        finished.map_err(|failure| Failure::refused(format!("{unfinished} {failure}"))).and(deleted)
    }
}

pub fn announce(log: &Log, path: &Path) {
    let mut parts =
        vec![format!("recorded {} in {}", count(log.steps.len(), "statement"), path.display())];
    for (number, mark) in log.marks().into_iter().zip(["unstable", "not compared"]) {
        parts.extend((number > 0).then(|| format!("{} marked {mark}", count(number, "value"))));
    }
    eprintln!("{}", parts.join("; "));
}
