//! A run from end to end: the inputs are found, a [`Session`] settles the model, and the outputs
//! are written.
//!
//! Invariant: no file is written until every one has been rendered.

use crate::Generator;
use crate::check::Probe;
use crate::compiler::Compiler;
use crate::config::{Config, Pattern, Written};
use crate::database;
use crate::describe::{Description, RoundState, Usage};
use crate::emit;
use crate::error::{Error, Result};
use crate::flags::{Flags, LibraryName};
use crate::headers::{self, ParsedHeaders};
use crate::output::{self, Format, Output};
use crate::report::Report;
use crate::session::{Session, Stage};
use crate::symbols::Symbols;
use std::path::{Path, PathBuf};

impl Generator {
    pub(crate) fn generate(&self, progress: &dyn Fn(Stage)) -> Result<Report> {
        let first = self.headers.first().ok_or_else(|| Error::new("no header is named"))?;
        let outputs = self.all_outputs()?;
        let mut files_read: Vec<_> = self.config.iter().cloned().collect();
        let config = self.read_config()?;
        let name = module_name(&config, first)?;
        let mut compiler = self.find_compiler(&mut files_read)?;
        let writes_cpp = outputs.iter().any(|it| matches!(it.format, Format::Cpp));
        // A program may define what a `.cpp` lacks, but nothing is linked with a `.so` later.
        let stands_alone = compiler.flags.libraries.is_empty()
            && outputs.iter().any(|it| matches!(it.format, Format::Shared))
            && !writes_cpp;
        if stands_alone {
            compiler.find_library_folders()?;
        }
        let inputs = headers::find(&self.headers, &config.exclude, &compiler)?;
        // A header that is added to a folder changes the outputs too.
        files_read.extend(self.headers.iter().filter(|header| header.is_dir()).cloned());
        let read_symbols = || Symbols::read(&compiler, !writes_cpp);
        let mut symbols = (!compiler.flags.libraries.is_empty()).then(read_symbols).transpose()?;
        let libraries: Vec<_> = symbols.iter().flat_map(|it| it.files.iter().cloned()).collect();
        let named = inputs.iter().map(|input| input.real.clone());
        // Before any work is done, and again once every input is known.
        output::check(&outputs, &[&files_read[..], &libraries, &Vec::from_iter(named)].concat())?;
        progress(Stage::Parsing);
        let scratch = tempfile::TempDir::with_prefix("metagen-");
        let scratch =
            scratch.map_err(|cause| Error::io("write in", &std::env::temp_dir(), cause))?;
        let (mut parsed, unit) = ParsedHeaders::parse(
            inputs,
            &compiler,
            symbols.as_ref(),
            &self.libclang_arguments,
            scratch.path(),
        )?;
        config.cpp_texts().for_each(|text| parsed.macros.allow(text));
        files_read.extend(parsed.headers.all.iter().map(|header| header.found.clone()));
        files_read.extend(libraries);
        if stands_alone && headers::has_stray_declarations(&unit, &parsed.headers) {
            symbols = Some(read_symbols()?);
        }
        let mut session = Session {
            usage: Usage::read(&unit, &parsed.headers),
            probe: Probe::bare(unit),
            parsed,
            state: RoundState::default(),
            name,
            config: &config,
            symbols: symbols.as_ref(),
            compiler: &compiler,
            scratch: scratch.path(),
            progress,
        };
        let mut description = session.settle()?;

        // The compiler may refuse a fragment, so it has its say before anything else is rendered.
        let mut files = Vec::new();
        let builds = outputs.iter().any(|it| matches!(it.format, Format::Shared));
        // A `.cpp` may be compiled with no optimisation, and then needs more symbols than a `.so`.
        if (writes_cpp && symbols.is_some())
            || (!builds && (writes_cpp || session.parsed.has_unread_bodies))
        {
            session.check_with_compiler(&mut description)?;
        }
        for output in outputs.iter().filter(|it| matches!(it.format, Format::Shared)) {
            files.push((output.path, session.build(&mut description, output.path)?));
        }
        for output in &outputs {
            let contents = match output.format {
                Format::Shared => continue,
                Format::Cpp => session.module(&description).part(0, 1).text.into(),
                Format::Text(render) => render(&description.library).into(),
                Format::StarterConfig => emit::starter::render(&description.library).into(),
                Format::Depfile => emit::depfile::render(&self.outputs, &files_read),
            };
            files.push((output.path, contents));
        }
        let Description { library, skipped, .. } = description;
        output::check(&outputs, &files_read)?;
        for (path, contents) in files.into_iter().rev() {
            metart_support::file::replace_if_changed(path, &contents)
                .map_err(|cause| Error::io("write", path, cause))?;
        }
        Ok(Report { library, files_read, skipped })
    }

    fn all_outputs(&self) -> Result<Vec<Output<'_>>> {
        let named = self.outputs.iter().map(|path| Output::named(path));
        let starter = self.starter_config.as_deref().map(Output::starter_config);
        named.chain(starter).chain(self.depfile.as_deref().map(Output::depfile).map(Ok)).collect()
    }

    fn read_config(&self) -> Result<Config> {
        let mut config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        let pattern = |text: &String| Pattern::new(Written::argument(text));
        config.only.extend(self.only.iter().map(pattern));
        config.exclude.extend(self.exclude.iter().map(pattern));
        config.instantiate.extend(self.instantiate.iter().map(|text| Written::argument(text)));
        config.name = self.name.as_deref().map(Written::argument).or(config.name);
        Ok(config)
    }

    pub(crate) fn find_compiler(&self, files_read: &mut Vec<PathBuf>) -> Result<Compiler> {
        let mut flags = Flags::default();
        if let Some(build) = &self.build_folder {
            let recipe = database::read(build, &self.headers[0])?;
            flags.extend(&recipe.flags, &recipe.folder)?;
            files_read.push(recipe.database);
        }
        flags.extend(&self.flags, Path::new(""))?;
        flags.libraries.extend(self.libraries.iter().cloned().map(LibraryName::File));
        let mut compiler = Compiler::find(self.compiler.as_ref(), flags)?;
        if !compiler.flags.libraries.is_empty() {
            compiler.find_library_folders()?;
        }
        Ok(compiler)
    }
}

/// A C identifier, since it becomes part of a symbol.
fn module_name(config: &Config, first_header: &Path) -> Result<String> {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let name = match &config.name {
        Some(name)
            if name.text.is_empty()
                || !name.text.chars().all(|it| is_allowed(it) || "-.".contains(it)) =>
        {
            return Err(name.error("a module's name is made of letters, digits and `_`"));
        }
        Some(name) => name.text.clone(),
        None => {
            let path =
                first_header.canonicalize().ok().filter(|_| first_header.file_name().is_none());
            let stem =
                path.as_deref().unwrap_or(first_header).file_stem().unwrap_or("module".as_ref());
            stem.to_string_lossy().into_owned()
        }
    };
    let lead = if name.starts_with(|first: char| first.is_ascii_digit()) { "_" } else { "" };
    Ok(lead.to_owned() + &name.replace(|character| !is_allowed(character), "_"))
}
