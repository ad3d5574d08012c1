//! [`Built`]: one build in the cache, and the instances that are compiled for it.

use super::cache::{self, CURRENT, INSTANCES};
use super::inputs::{Inputs, has_changed_since};
use super::{ENVIRONMENT, default_metagen, progress};
use crate::error::error;
use crate::model::templates::{DOES_NOT_COMPILE, NO_MATCH, SAVED_INPUTS};
use crate::templates::{self, Failure};
use crate::{Error, Module, Permit, Result};
use metart_support::file::replace;
use rustix::fs::FlockOperation::{LockExclusive, LockShared};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::SystemTime;

/// The files of a build, beside those that metagen writes.
const RECIPE: &str = "recipe";
const MANIFEST: &str = "manifest";

/// How metagen is run for a build and for each of its instances.
pub(super) struct Recipe {
    pub stem: String,
    /// The folder that relative paths start from.
    pub here: PathBuf,
    pub arguments: Vec<OsString>,
}

fn split(bytes: &[u8]) -> impl Iterator<Item = &OsStr> {
    bytes.split(|&byte| byte == 0).map(OsStr::from_bytes)
}

impl Recipe {
    fn encode(&self) -> OsString {
        let first = [self.stem.clone().into(), self.here.clone().into()];
        [&first[..], &self.arguments].concat().join(OsStr::new("\0"))
    }

    fn decode(bytes: &[u8]) -> Option<Recipe> {
        let mut parts = split(bytes);
        let (stem, here) = (parts.next()?.to_str()?.to_owned(), parts.next()?.into());
        Some(Recipe { stem, here, arguments: parts.map(OsStr::to_owned).collect() })
    }
}

/// A lazy module in the cache, which stays there while this value or the loaded module lasts.
pub struct Built {
    folder: PathBuf,
    recipe: Recipe,
    inputs: Inputs,
    metagen: Vec<OsString>,
    /// As it was when the build was looked up.
    environment: Vec<(&'static str, Option<OsString>)>,
    may_compile: bool,
    terminal: Option<PathBuf>,
    _in_use: File,
}

fn cache_error(folder: &Path, cause: io::Error) -> Error {
    error!(Io, "cannot build in {}: {cause}; METART_CACHE can move it", folder.display())
}

fn failed(output: &Output) -> Error {
    let said = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it)).concat();
    let said = if said.trim().is_empty() { output.status.to_string() } else { said };
    error!(Module, "metagen failed:\n{}", said.trim_end())
}

/// A word as a shell reads it.
fn quoted(word: &OsString) -> String {
    let word = word.to_string_lossy().replace(['\t', '\n'], " ");
    let is_plain = word.chars().all(|it| it.is_alphanumeric() || "+,-./:=_".contains(it));
    if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

impl Built {
    fn new(folder: &Path, recipe: Recipe, in_use: File) -> Built {
        Built {
            folder: folder.to_owned(),
            recipe,
            inputs: Inputs(Vec::new()),
            metagen: default_metagen(),
            environment: ENVIRONMENT.iter().map(|&it| (it, std::env::var_os(it))).collect(),
            may_compile: true,
            terminal: None,
            _in_use: in_use,
        }
    }

    /// The build whose [`Built::path`] this is, for another process than the one that ran it.
    pub fn open(module: &Path) -> Result<Built> {
        let folder = module.parent().unwrap_or(module);
        let open = || {
            let in_use = cache::lock(File::open(folder)?, LockShared)?;
            cache::touch(&in_use);
            let recipe = Recipe::decode(&fs::read(folder.join(RECIPE))?);
            let recipe = recipe.ok_or(io::ErrorKind::InvalidData)?;
            let inputs = Inputs(fs::read(folder.join(MANIFEST))?);
            Ok(Built { inputs, ..Built::new(folder, recipe, in_use) })
        };
        open().map_err(|cause: io::Error| error!(Io, "cannot open {}: {cause}", module.display()))
    }

    fn cached(entry: &Path) -> Option<Built> {
        let folder = entry.join(fs::read_to_string(entry.join(CURRENT)).ok()?);
        let built = Built::open(&folder.join(RECIPE)).ok()?;
        (built.inputs.changed().is_none() && built.path().exists()).then_some(built)
    }

    /// Of the processes that want one entry, the first builds and the others wait for it.
    ///
    /// `tool` is metagen's own file. It is an input and no part of the key, so that one install's
    /// build serves any other until that install is replaced.
    pub(super) fn in_entry(
        entry: &Path,
        recipe: Recipe,
        metagen: Vec<OsString>,
        tool: Option<PathBuf>,
    ) -> Result<Built> {
        let fail = |cause| cache_error(entry, cause);
        let mut found = Built::cached(entry);
        let mut _lock = None;
        if found.is_none() {
            let lock = || {
                cache::lock(
                    fs::create_dir_all(entry).and_then(|()| File::open(entry))?,
                    LockExclusive,
                )
            };
            _lock = Some(
                progress::shown(progress::standard_error(), &recipe.stem, lock).map_err(fail)?,
            );
            found = Built::cached(entry);
        }
        if let Some(built) = found {
            // Unless the key holds it, the folder of the first run means nothing, and may be gone.
            return Ok(Built { metagen, recipe, ..built });
        }
        let start = SystemTime::now();
        let name = cache::digest(format!("{start:?} {}", std::process::id()).as_bytes());
        let folder = entry.join(&name[..12]);
        let in_use = fs::create_dir_all(&folder).and_then(|()| File::open(&folder));
        let in_use = in_use.and_then(|it| cache::lock(it, LockShared)).map_err(fail)?;
        let mut built = Built { metagen, ..Built::new(&folder, recipe, in_use) };
        let mut files = built.make().inspect_err(|_| _ = fs::remove_dir_all(&folder))?;
        files.extend(tool.map(|it| super::absolute(&it)));
        built.inputs = Inputs::of(&files);
        replace(&folder.join(MANIFEST), &built.inputs.0).map_err(fail)?;
        if !files.iter().any(|it| has_changed_since(it, start)) {
            replace(&entry.join(CURRENT), &name.as_bytes()[..12]).map_err(fail)?;
        }
        built.trim_cache().map_err(fail)?;
        Ok(built)
    }

    /// The module's file.
    pub fn path(&self) -> PathBuf {
        self.folder.join(format!("{}.so", self.recipe.stem))
    }

    /// As for [`super::Build::metagen`].
    #[must_use]
    pub fn metagen(self, command: Vec<OsString>) -> Built {
        Built { metagen: command, ..self }
    }

    /// It will use only the instances that are in the cache.
    #[must_use]
    pub fn without_compiler(self) -> Built {
        Built { may_compile: false, ..self }
    }

    /// It will show long compiles on this device, rather than on standard error.
    #[must_use]
    pub fn terminal(self, device: PathBuf) -> Built {
        Built { terminal: Some(device), ..self }
    }

    /// Loads the module, whose missing instances are compiled from now on.
    pub fn load(self, permit: Permit) -> Result<Module> {
        let module = permit.load(&self.path())?;
        if templates::extensible().all(|it| it != module) {
            self.record("", "");
            let supply =
                move |request: &str, may_compile| self.supply(permit, request, may_compile);
            templates::add_supplier(module, Box::new(supply));
        }
        Ok(module)
    }

    fn trim_cache(&self) -> io::Result<()> {
        let limit = cache::size_limit()?;
        self.folder.ancestors().nth(2).inspect(|it| cache::trim(it, limit));
        Ok(())
    }

    /// `first` goes before the user's arguments, which may end with `-- ARGS`.
    fn run_metagen(&self, first: &[&OsStr], shows_bar: bool) -> Result<Output> {
        let mut command = Command::new(&self.metagen[0]);
        command.args(&self.metagen[1..]).args(["--lazy", "--saved"]).arg(&self.folder).args(first);
        command
            .args(self.recipe.arguments.iter().filter(|it| *it != "--lazy"))
            .stdin(Stdio::null());
        command
            .current_dir(Some(&self.recipe.here).filter(|it| it.is_dir()).unwrap_or(&self.folder));
        // These are meant for this program's own heap, and libclang does not run under a sanitizer's.
        command.env_remove("LD_PRELOAD").env_remove("GLIBC_TUNABLES");
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if shows_bar && io::stderr().is_terminal() {
            command.stderr(Stdio::inherit());
        }
        command.output().map_err(|cause| {
            let program = self.metagen[0].display();
            error!(Module, "cannot run {program}: {cause}; install it, or name it in METAGEN")
        })
    }

    /// Compiles the module, and gives the files that were read.
    fn make(&self) -> Result<Vec<PathBuf>> {
        let fail = |cause| cache_error(&self.folder, cause);
        cache::size_limit().map_err(|cause| error!(Io, "{cause}"))?;
        fs::create_dir_all(self.folder.join(INSTANCES)).map_err(fail)?;
        let output = self.run_metagen(&["-o".as_ref(), self.path().as_ref()], true)?;
        if !output.status.success() {
            return Err(failed(&output));
        }
        replace(&self.folder.join(RECIPE), self.recipe.encode().as_bytes()).map_err(fail)?;
        let files = fs::read(self.folder.join(SAVED_INPUTS)).map_err(fail)?;
        Ok(split(&files).map(|it| self.recipe.here.join(it)).collect())
    }

    /// Logs a request for `metagen record`, which lists it under this key of `class.cfg`.
    fn record(&self, key: &str, request: &str) {
        let Some(log) = std::env::var_os("METART_RECORD") else { return };
        let arguments: Vec<_> = self.recipe.arguments.iter().map(quoted).collect();
        let line = format!("{}\t{}\t{key}\t{request}\n", self.recipe.stem, arguments.join(" "));
        _ = File::options().append(true).open(log).and_then(|mut it| it.write_all(line.as_bytes()));
    }

    fn supply(&self, permit: Permit, request: &str, may_compile: bool) -> Result<Module, Failure> {
        let file = self.folder.join(INSTANCES).join(cache::digest(request.as_bytes()));
        let module = match self.load_instance(permit, &file) {
            Some(outcome) => outcome,
            None if !(may_compile && self.may_compile) => Err(Failure::Other(error!(
                Unavailable,
                "`{request}` is not compiled yet, and no compiler may be started for this caller"
            ))),
            None => {
                let device = |path| File::options().append(true).open(path).ok();
                let terminal = self.terminal.as_ref().and_then(device).map(|it| Box::new(it) as _);
                let compile = || self.compile(permit, request, &file);
                progress::shown(terminal.or_else(progress::standard_error), request, compile)
            }
        };
        match module {
            Ok(_) => self.record("instantiate", request),
            Err(Failure::NoMatch(_)) if request.contains('(') => self.record("unmatched", request),
            Err(_) => {}
        }
        module
    }

    /// What an earlier compile has left: a module, or the exit code and the message of a refusal.
    fn load_instance(&self, permit: Permit, file: &Path) -> Option<Result<Module, Failure>> {
        let module = file.with_extension("so");
        if let Ok(opened) = File::open(&module) {
            cache::touch(&opened);
            // Another process may remove it meanwhile.
            let loaded = permit.load(&module).map_err(Failure::Other);
            return Some(loaded).filter(|it| it.is_ok() || module.exists());
        }
        let refusal = fs::read(file.with_extension("error")).ok()?;
        let (&code, said) = refusal.split_first()?;
        let said = String::from_utf8_lossy(said).trim_end().to_owned();
        Some(Err(if code == NO_MATCH {
            Failure::NoMatch(said)
        } else {
            Failure::DoesNotCompile(said)
        }))
    }

    fn compile(&self, permit: Permit, request: &str, file: &Path) -> Result<Module, Failure> {
        let fail = |cause| Failure::Other(cache_error(&self.folder, cause));
        if let Some(changed) = self.inputs.changed() {
            return Err(Failure::Other(error!(
                Module,
                "cannot compile `{request}`: {} has changed since the library was loaded, \
                 so start the program again",
                changed.display()
            )));
        }
        // The user may delete the cache at any time.
        if !self.path().exists() {
            self.make().map_err(Failure::Other)?;
        }
        let lock = File::create(file.with_extension("lock"));
        let _lock = lock.and_then(|it| cache::lock(it, LockExclusive)).map_err(fail)?;
        if let Some(outcome) = self.load_instance(permit, file) {
            return outcome;
        }
        let (base, module) = (self.path(), file.with_extension("so"));
        let request = format!("--request={request}");
        let first =
            [request.as_ref(), "--beside".as_ref(), base.as_ref(), "-o".as_ref(), module.as_ref()];
        let output = self.run_metagen(&first, false).map_err(Failure::Other)?;
        if let Some(code @ (NO_MATCH | DOES_NOT_COMPILE)) = output.status.code().map(|it| it as u8)
        {
            let refusal = [&[code], &output.stdout[..]].concat();
            replace(&file.with_extension("error"), &refusal).map_err(fail)?;
        }
        let outcome = self.load_instance(permit, file);
        _ = fs::remove_file(file.with_extension("lock"));
        self.trim_cache().map_err(fail)?;
        outcome.unwrap_or_else(|| Err(Failure::Other(failed(&output))))
    }
}
