//! A run from end to end: the inputs are found, a [`Session`] makes the model, and the outputs
//! are written.
//!
//! Invariant: no file is written until every one has been rendered.

use crate::build;
use crate::check::Probe;
use crate::clang::Purpose;
use crate::compiler::Compiler;
use crate::config::{Config, Pattern, Written, shipped_tables};
use crate::database;
use crate::describe::{Description, RoundState, Usage, has_templates, macro_constants};
use crate::emit;
use crate::error::{Error, Result};
use crate::flags::{Flags, LibraryName};
use crate::headers::{self, ParsedHeaders};
use crate::options::Options;
use crate::output::{self, Format, Output};
use crate::report::Report;
use crate::saved;
use crate::session::{Beside, Session, Stage};
use crate::symbols::Symbols;
use std::path::{Path, PathBuf};

pub fn run(options: &Options, progress: &dyn Fn(Stage)) -> Result<Report> {
    let first = options.headers.first().ok_or_else(|| Error::new("no header is named"))?;
    if let (Some((request, module)), Some(saved)) = (&options.request, &options.saved) {
        return add_instance(options, request, module, saved);
    }
    let outputs = all_outputs(options)?;
    let mut files_read: Vec<_> = options.configs.clone();
    let config = read_config(options)?;
    let name = module_name(&config, first)?;
    let mut compiler = find_compiler(options, &mut files_read)?;
    let writes_cpp = outputs.iter().any(|it| matches!(it.format, Format::Cpp));
    let joins_program = writes_cpp || options.crate_folder.is_some();
    // A program may define what a `.cpp` lacks, but nothing is linked with a `.so` later.
    let must_be_self_contained = compiler.flags.libraries.is_empty()
        && outputs.iter().any(|it| matches!(it.format, Format::Shared))
        && !joins_program;
    if must_be_self_contained {
        compiler.find_library_folders()?;
    }
    let inputs = headers::find(&options.headers, &config.exclude, &compiler)?;
    // A header that is added to a folder changes the outputs too.
    files_read.extend(options.headers.iter().filter(|header| header.is_dir()).cloned());
    let read_symbols = || Symbols::read(&compiler, !joins_program);
    let mut symbols = (!compiler.flags.libraries.is_empty()).then(read_symbols).transpose()?;
    let libraries: Vec<_> = symbols.iter().flat_map(|it| it.files.iter().cloned()).collect();
    let named = inputs.iter().map(|input| input.real.clone());
    // Before any work is done, and again once every input is known.
    output::check(&outputs, &[&files_read[..], &libraries, &Vec::from_iter(named)].concat())?;
    progress(Stage::Parsing);
    let scratch = scratch_folder()?;
    let (mut parsed, unit) = ParsedHeaders::parse(
        inputs,
        &compiler,
        symbols.as_ref(),
        &options.libclang_arguments,
        options.saved.as_deref().unwrap_or(scratch.path()),
    )?;
    config.cpp_texts().for_each(|text| parsed.macros.allow(text));
    files_read.extend(parsed.headers.all.iter().map(|header| header.found.clone()));
    files_read.extend(libraries);
    // A library with no templates seldom needs an instance, so its first one precompiles the headers.
    let precompiled_in = options.saved.as_deref().filter(|_| has_templates(&unit, &parsed.headers));
    // Templates declare functions that only take part in overload resolution.
    let may_have_strays =
        || precompiled_in.is_some() || headers::has_stray_declarations(&unit, &parsed.headers);
    if must_be_self_contained && may_have_strays() {
        symbols = Some(read_symbols()?);
    }
    let directives = parsed.directives.clone();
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
        precompiled: None,
        beside: None,
        has_retried: false,
    };
    let (description, precompiled) = std::thread::scope(|scope| {
        let precompile = |folder| build::precompile(&compiler, &directives, folder);
        let thread = precompiled_in.map(|folder| scope.spawn(move || precompile(folder)));
        (session.converge(), thread.and_then(|it| it.join().ok()))
    });
    let mut description = description?;
    session.precompiled = precompiled.transpose()?;
    if let Some(folder) = &options.saved {
        saved::write(folder, &session.parsed.to_saved(), &session.usage)?;
        saved::write_inputs(folder, &files_read)?;
    }

    // The compiler may reject a fragment, which changes the model, so it runs before any other
    // output is rendered.
    let mut files = Vec::new();
    let builds = outputs.iter().any(|it| matches!(it.format, Format::Shared))
        || options.crate_folder.is_some();
    let writes_rust = outputs.iter().any(|it| matches!(it.format, Format::Rust));
    // A `.cpp` may be compiled with no optimisation, and then needs more symbols than a `.so`.
    if (writes_cpp && symbols.is_some())
        || (!builds && (writes_cpp || writes_rust || session.parsed.has_unread_bodies))
    {
        session.check_with_compiler(&mut description)?;
    }
    for output in outputs.iter().filter(|it| matches!(it.format, Format::Shared)) {
        let mut module = session.build(&mut description, output.path)?;
        options.saved.iter().for_each(|_| build::share_statics(&mut module));
        files.push((output.path, module));
    }
    let rust = emit::rust::Options {
        is_trusted: options.is_trusted,
        is_aarch64: compiler.target.is_aarch64,
    };
    let in_crate = options.crate_folder.as_ref().map(|folder| {
        [format!("metart_{}.o", session.name), format!("{}.rs", session.name)]
            .map(|it| folder.join(it))
    });
    if let Some([object, bindings]) = &in_crate {
        files.push((object, session.compile(&mut description)?));
        files.push((bindings, emit::rust::render(&description.library, rust).into()));
    }
    for output in &outputs {
        let contents = match output.format {
            Format::Shared => continue,
            Format::Cpp => session.module(&description).part(0, 1).text.into(),
            Format::Text(render) => render(&description.library).into(),
            Format::Rust => emit::rust::render(&description.library, rust).into(),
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

/// Compiles a module that holds only `request`, from the headers that the run for `module` has saved.
fn add_instance(options: &Options, request: &str, module: &Path, saved: &Path) -> Result<Report> {
    let mut config = read_config(options)?;
    (config.instantiate, config.unmatched) = (vec![Written::argument(request)], Vec::new());
    let mut compiler = find_compiler(options, &mut Vec::new())?;
    if compiler.library_folders.is_empty() {
        compiler.find_library_folders()?;
    }
    let (scratch, (headers, usage)) = (scratch_folder()?, saved::read(saved)?);
    let mut parsed = ParsedHeaders::from_saved(headers, scratch.path())?;
    config.cpp_texts().for_each(|text| parsed.macros.allow(text));
    let symbols = Symbols::read(&compiler, true)?;
    let mut session = Session {
        probe: Probe::bare(parsed.extend("", Purpose::MainFile)?),
        precompiled: Some(build::precompile(&compiler, &parsed.directives, saved)?),
        beside: Some(Beside { module, types: saved::described_types(module)? }),
        parsed,
        usage,
        constants: Vec::new(),
        rounds: RoundState::default(),
        name: module_name(&config, &options.headers[0])?,
        config: &config,
        symbols: Some(&symbols),
        compiler: &compiler,
        scratch: scratch.path(),
        progress: &|_| {},
        has_retried: false,
    };
    let mut description = session.converge()?;
    let path = options.outputs.first().ok_or_else(|| Error::new("no output is named"))?;
    let mut contents = session.build(&mut description, path)?;
    build::share_statics(&mut contents);
    metart_support::file::replace(path, &contents).map_err(|it| Error::io("write", path, it))?;
    let Description { library, skipped, shipped_adapters, .. } = description;
    Ok(Report { library, files_read: Vec::new(), skipped, shipped_adapters })
}

fn scratch_folder() -> Result<tempfile::TempDir> {
    let folder = tempfile::TempDir::with_prefix("metagen-");
    folder.map_err(|cause| Error::io("write in", &std::env::temp_dir(), cause))
}

fn all_outputs(options: &Options) -> Result<Vec<Output<'_>>> {
    let named = options.outputs.iter().map(|path| Output::named(path));
    let starter = options.starter_config.as_deref().map(Output::starter_config);
    named.chain(starter).chain(options.depfile.as_deref().map(Output::depfile).map(Ok)).collect()
}

fn read_config(options: &Options) -> Result<Config> {
    let mut config = Config { is_lazy: options.is_lazy, ..Config::default() };
    for path in &options.configs {
        config.extend(Config::read(path)?);
    }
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
