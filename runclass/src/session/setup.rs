//! What all workers of one command have in common.

use super::attached::Server;
use super::loaded::{LoadedFiles, ModuleCopy};
use crate::failure::{Failure, Result};
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

#[derive(Clone, Default)]
pub struct Setup {
    /// The program and arguments that run `runclass`.
    pub launcher: Vec<OsString>,
    pub modules: Vec<PathBuf>,
    /// With one, it has the modules and runs the statements.
    pub server: Option<Server>,
    /// Each is `[NAME=]ADDRESS`.
    pub replicas: Vec<OsString>,
    /// The one among the modules that was built from headers.
    pub built: Option<Arc<metart::Built>>,
    /// A worker uses only the instances that are in the cache.
    pub forbids_compiler: bool,
    /// For each statement.
    pub time_limit: Option<Duration>,
    /// Set to stop the statement that is running.
    pub interrupt: Arc<AtomicBool>,
    /// Objects are observed and saved by their fields.
    pub(super) ignores_adapters: bool,
    pub(super) copies: Arc<[ModuleCopy]>,
    /// What the first worker ran. A session that would run anything else does not start.
    pub(super) loaded_files: Option<Arc<LoadedFiles>>,
}

impl Setup {
    pub fn new(
        launcher: Vec<OsString>,
        modules: Vec<PathBuf>,
        time_limit: Option<Duration>,
    ) -> Setup {
        Setup { launcher, modules, time_limit, ..Setup::default() }
    }

    pub fn with_time_limit(&self, limit: Duration) -> Setup {
        Setup { time_limit: Some(limit), ..self.clone() }
    }

    pub fn ignoring_adapters(&self, ignores_adapters: bool) -> Setup {
        Setup { ignores_adapters, ..self.clone() }
    }

    /// With the modules as they are now, whatever becomes of their files.
    pub fn pinned(self) -> Setup {
        // A file in the cache never changes.
        let files = self
            .modules
            .iter()
            .filter(|it| self.built.as_ref().is_none_or(|own| own.path() != **it));
        Setup { copies: files.filter_map(|it| ModuleCopy::new(it)).collect(), ..self }
    }

    /// What tells a worker to instantiate templates.
    fn template_flags(&self) -> Vec<OsString> {
        let Some(built) = &self.built else { return Vec::new() };
        let switches = [
            (self.forbids_compiler, "--forbids-compiler"),
            (std::io::stderr().is_terminal(), "--has-terminal"),
        ];
        let switches = switches.into_iter().filter(|it| it.0).map(|it| it.1.into());
        ["--built".into(), built.path().into()].into_iter().chain(switches).collect()
    }

    /// With the modules and libraries that are on disk when a worker starts.
    pub fn unpinned(&self) -> Setup {
        Setup { copies: Arc::default(), loaded_files: None, ..self.clone() }
    }

    /// Fails if the statements must not run a second time.
    pub fn check_repeatable(&self) -> Result<()> {
        if !self.replicas.is_empty() {
            return Err(Failure::refused(
                "the statements would run a second time on a replica, which others share",
            ));
        }
        let Some(name) = self.server.as_ref().and_then(|it| it.object.as_ref()) else {
            return Ok(());
        };
        Err(Failure::refused(format!(
            "the statements would run a second time on `{name}`, which others share"
        )))
    }

    /// Fails if no worker can run under the conditions that a log needs.
    pub fn check_recordable(&self) -> Result<()> {
        let cure = "a log needs the modules here: run `runclass` on them, and not attached";
        self.server.is_none().then_some(()).ok_or_else(|| Failure::refused(cure))?;
        self.check_repeatable()
    }

    /// Runs `runclass` with this subcommand and these flags, on the modules.
    pub fn command(
        &self,
        arguments: impl IntoIterator<Item = &'static str>,
    ) -> std::process::Command {
        let mut command =
            std::process::Command::new(self.launcher.first().cloned().unwrap_or_default());
        command
            .args(self.launcher.iter().skip(1))
            .args(arguments)
            .args(self.template_flags())
            .args(
                self.replicas.iter().map(|it| OsString::from_iter(["--replica=".as_ref(), &**it])),
            )
            .arg("--")
            .args(self.module_files());
        command
    }

    /// The files that a worker loads.
    fn module_files(&self) -> impl Iterator<Item = PathBuf> {
        self.modules.iter().map(|module| {
            let copy = self.copies.iter().find(|copy| copy.original == *module);
            copy.map_or_else(|| module.clone(), ModuleCopy::path)
        })
    }

    /// A worker's message, with the user's name for each module.
    pub(super) fn with_module_names(&self, message: String) -> String {
        self.copies.iter().rev().fold(message, |message, copy| {
            message.replace(&*copy.path().to_string_lossy(), &copy.original.to_string_lossy())
        })
    }
}
