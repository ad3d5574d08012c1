//! What the prompt and scripts share: lines go in, results are printed, and the log is kept.

use crate::failure::{Failure, Result, count};
use crate::log::{self, Draft, Log};
use crate::protocol::Answer;
use crate::session::{Session, Setup};
use crate::syntax::{Command, Verb};
use crate::worker::{Conditions, Memory};
use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub struct Console {
    pub session: Session,
    draft: Option<(Draft, PathBuf)>,
    longest: Duration,
    answer: Answer,
}

impl Console {
    pub fn start(setup: Setup, record: Option<&Path>, answer: Answer) -> Result<Console> {
        let draft =
            record.map(|path| Draft::new(path).map(|it| (it, path.to_owned()))).transpose()?;
        let conditions =
            record.map_or_else(Conditions::default, |_| Conditions::observed(Memory::Zeroed));
        let session = Session::start(setup, conditions, true)?;
        Ok(Console { session, draft, longest: Duration::ZERO, answer })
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
        let start = Instant::now();
        let evaluated = self.session.execute(line, self.answer.clone());
        self.longest = self.longest.max(start.elapsed());
        if let Some((draft, _)) = &mut self.draft {
            draft.catch_up(&self.session)?;
        }
        if let Some(text) = evaluated.text {
            writeln!(std::io::stdout(), "{text}").map_err(|it| Failure::cannot("print", it))?;
        }
        evaluated.failure.map_or(Ok(()), Err)
    }

    fn record(&mut self, command: &Command) -> Result<()> {
        let Some(("", file)) = command.split_file() else {
            return Err(Failure::syntax(format!("write `{}`", Verb::Record.usage())));
        };
        let path = Path::new(file);
        Draft::new(path)?;
        let log = log::record(&self.session.setup, self.session.steps()?)?;
        log.write(path)?;
        announce(&log, path);
        Ok(())
    }

    /// Destroys the objects, and makes the log final.
    pub fn finish(mut self) -> Result<()> {
        let deleted = self.session.delete_objects();
        if let Some((draft, path)) = self.draft.take() {
            let (setup, log) = (self.session.setup.clone(), draft.close(&self.session)?);
            // The library may hold a lock or a port that the second run needs.
            drop(self.session);
            if let Some(log) = log {
                let log = log::finish(&setup, &log, self.longest).map_err(|failure| {
                    Failure::refused(format!(
                        "{} is only a draft, because {failure}",
                        path.display()
                    ))
                })?;
                log.write(&path)?;
                announce(&log, &path);
            }
        }
        deleted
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
