//! A run from end to end: the inputs are found, a [`Session`] makes the model, and the outputs
//! are written.
//!
//! Invariant: no file is written until every one has been rendered.

use crate::check::Probe;
use crate::compiler::Compiler;
use crate::config::{Config, Pattern, Written, shipped_tables};
use crate::database;
use crate::describe::{Description, RoundState, Usage, macro_constants};
use crate::emit;
use crate::error::{Error, Result};
use crate::flags::{Flags, LibraryName};
use crate::headers::{self, ParsedHeaders};
use crate::options::Options;
use crate::output::{self, Format, Output};
use crate::report::Report;
use crate::session::{Session, Stage};
use crate::symbols::Symbols;
use std::path::{Path, PathBuf};

pub fn run(options: &Options, progress: &dyn Fn(Stage)) -> Result<Report> {
    let first = options.headers.first().ok_or_else(|| Error::new("no header is named"))?;
    let outputs = all_outputs(options)?;
    let mut files_read: Vec<_> = options.config.iter().cloned().collect();
    let config = read_config(options)?;
    let name = module_name(&config, first)?;
    let mut compiler = find_compiler(options, &mut files_read)?;
    let writes_cpp = outputs.iter().any(|it| matches!(it.format, Format::Cpp));
    // A program may define what a `.cpp` lacks, but nothing is linked with a `.so` later.
    let must_be_self_contained = compiler.flags.libraries.is_empty()
        && outputs.iter().any(|it| matches!(it.format, Format::Shared))
        && !writes_cpp;
    if must_be_self_contained {
        compiler.find_library_folders()?;
    }
    let inputs = headers::find(&options.headers, &config.exclude, &compiler)?;
    // A header that is added to a folder changes the outputs too.
    files_read.extend(options.headers.iter().filter(|header| header.is_dir()).cloned());
    let read_symbols = || Symbols::read(&compiler, !writes_cpp);
    let mut symbols = (!compiler.flags.libraries.is_empty()).then(read_symbols).transpose()?;
    let libraries: Vec<_> = symbols.iter().flat_map(|it| it.files.iter().cloned()).collect();
    let named = inputs.iter().map(|input| input.real.clone());
    // Before any work is done, and again once every input is known.
    output::check(&outputs, &[&files_read[..], &libraries, &Vec::from_iter(named)].concat())?;
    progress(Stage::Parsing);
    let scratch = tempfile::TempDir::with_prefix("metagen-");
    let scratch = scratch.map_err(|cause| Error::io("write in", &std::env::temp_dir(), cause))?;
    let (mut parsed, unit) = ParsedHeaders::parse(
        inputs,
        &compiler,
        symbols.as_ref(),
        &options.libclang_arguments,
        scratch.path(),
    )?;
    config.cpp_texts().for_each(|text| parsed.macros.allow(text));
    files_read.extend(parsed.headers.all.iter().map(|header| header.found.clone()));
    files_read.extend(libraries);
    if must_be_self_contained && headers::has_stray_declarations(&unit, &parsed.headers) {
        symbols = Some(read_symbols()?);
    }
    let mut session = Session {
        constants: macro_constants(&parsed, &compiler, &config.exclude, scratch.path())?,
        usage: Usage::read(&unit, &parsed.headers),
        probe: Probe::bare(unit),
        parsed,
        rounds: RoundState::default(),
        name,
        config: &config,
        symbols: symbols.as_ref(),
        compiler: &compiler,
        scratch: scratch.path(),
        progress,
    };
    let mut description = session.converge()?;

    // The compiler may reject a fragment, which changes the model, so it runs before any other
    // output is rendered.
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
            Format::Depfile => emit::depfile::render(&options.outputs, &files_read),
        };
        files.push((output.path, contents));
    }
    let Description { library, skipped, shipped_adapters, .. } = description;
    output::check(&outputs, &files_read)?;
    for (path, contents) in files.into_iter().rev() {
        metart_support::file::replace_if_changed(path, &contents)
            .map_err(|cause| Error::io("write", path, cause))?;
    }
    Ok(Report { library, files_read, skipped, shipped_adapters })
}

fn all_outputs(options: &Options) -> Result<Vec<Output<'_>>> {
    let named = options.outputs.iter().map(|path| Output::named(path));
    let starter = options.starter_config.as_deref().map(Output::starter_config);
    named.chain(starter).chain(options.depfile.as_deref().map(Output::depfile).map(Ok)).collect()
}

fn read_config(options: &Options) -> Result<Config> {
    let mut config = options.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
    let pattern = |text: &String| Pattern::new(Written::argument(text));
    config.only.extend(options.only.iter().map(pattern));
    config.exclude.extend(options.exclude.iter().map(pattern));
    config.instantiate.extend(options.instantiate.iter().map(|text| Written::argument(text)));
    config.shipped = shipped_tables()?;
    config.name = options.name.as_deref().map(Written::argument).or(config.name);
    Ok(config)
}

pub fn find_compiler(options: &Options, files_read: &mut Vec<PathBuf>) -> Result<Compiler> {
    let mut flags = Flags::default();
    if let Some(build) = &options.build_folder {
        let command = database::read(build, &options.headers[0])?;
        flags.extend(&command.flags, &command.folder)?;
        files_read.push(command.database);
    }
    flags.extend(&options.flags, Path::new(""))?;
    flags.libraries.extend(options.libraries.iter().cloned().map(LibraryName::File));
    let mut compiler = Compiler::find(options.compiler.as_ref(), flags)?;
    if !compiler.flags.libraries.is_empty() {
        compiler.find_library_folders()?;
    }
    Ok(compiler)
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
    let prefix = if name.starts_with(|first: char| first.is_ascii_digit()) { "_" } else { "" };
    Ok(prefix.to_owned() + &name.replace(|character| !is_allowed(character), "_"))
}
