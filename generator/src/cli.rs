//! The `metagen` command.

use crate::error::{Error, Result};
use crate::generator::Generator;
use crate::options::Options;
use crate::report::Report;
use crate::session::Stage;
use crate::{flags, output, record};
use annotate_snippets::Renderer;
use clap::Parser;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use metart_model::Source;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

const COMPILER_FLAGS: &str = "\
Compiler flags:
  Give -I, -isystem, -D, -U, -include, -std=, -stdlib=, -pthread, -L, -l and any other flag as a
  compiler spells it. `-x c` reads C headers that lack `extern \"C\"`. The default is C++17, and
  the compiler is $CXX.

Examples:
  metagen class.h -o classInit.cpp
  metagen box2d/box2d.h -lbox2d -o box2d.so
  metagen record -o used.cfg python app.py    (lists the template instances that a program uses)

Exit codes:
  0  the outputs are up to date
  1  an input has an error, and no output has changed
  2  the command line cannot be understood";

/// Reads C++ headers and writes the meta objects that metart uses at run time.
#[derive(Parser)]
#[command(name = "metagen", version, after_help = COMPILER_FLAGS, arg_required_else_help = true)]
struct Arguments {
    /// Headers or folders; a name that is no file here is looked up on the include path
    #[arg(required = true, value_name = "HEADER")]
    headers: Vec<PathBuf>,
    #[arg(short, long, value_name = "FILE")]
    #[arg(help = format!("Write FILE, which ends in {}; may be repeated", output::extensions()))]
    output: Vec<PathBuf>,
    /// A .so, .a or .o of the library; members that no library defines are not callable
    #[arg(long, value_name = "FILE")]
    library: Vec<PathBuf>,
    /// Read settings from FILE, in TOML; may be repeated
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Write a first class.cfg that lists each field which may need settling
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true, default_missing_value = "class.cfg")]
    init_config: Option<PathBuf>,
    /// Name the module [default: after the first header]
    #[arg(long)]
    name: Option<String>,
    /// Describe only what matches PATTERN, in which * stands for anything
    #[arg(long, value_name = "PATTERN")]
    only: Vec<String>,
    /// Leave out the declarations, or the headers, that match PATTERN
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Describe an instance of a class template or a function template, or a call such as 'Vec(int)'
    #[arg(long, value_name = "TYPE")]
    instantiate: Vec<String>,
    /// Compile no method of a template, unless --instantiate names it
    #[arg(long)]
    lazy: bool,
    #[arg(long, hide = true)]
    saved: Option<PathBuf>,
    #[arg(long, hide = true, requires = "saved", requires = "beside")]
    request: Option<String>,
    #[arg(long, hide = true)]
    beside: Option<PathBuf>,
    /// Give your word that the library is sound, so that most of its Rust bindings need no `unsafe`
    #[arg(long)]
    trust: bool,
    /// Take flags from BUILD_DIR/compile_commands.json
    #[arg(short = 'p', value_name = "BUILD_DIR")]
    build_folder: Option<PathBuf>,
    /// Write a rule for Make or Ninja that lists every file read
    #[arg(long, value_name = "FILE")]
    depfile: Option<PathBuf>,
    /// List each member that is left out, with the reason
    #[arg(short, long)]
    verbose: bool,
    /// Print nothing but errors
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,
    /// Arguments for libclang alone
    #[arg(last = true, value_name = "ARGS")]
    libclang_arguments: Vec<OsString>,
}

/// Runs the command with `arguments`, the program's name first, and returns its exit code.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let mut arguments = arguments.into_iter().map(Into::into).collect::<Vec<OsString>>();
    if arguments.get(1).is_some_and(|it| it == "record") {
        arguments.remove(1);
        return metart_support::command::run(arguments, |parsed: record::Arguments| {
            parsed.run().map(|it| eprintln!("{it}")).map_or_else(|it| fail(&it), |()| 0)
        });
    }
    let (ours, flags) = split_flags(arguments.into_iter());
    metart_support::command::run(ours, |parsed: Arguments| {
        if parsed.output.is_empty() && parsed.init_config.is_none() {
            eprintln!("error: say what to write, as in `-o classInit.cpp` or `-o module.so`");
            return metart_support::command::USAGE;
        }
        crate::clang::prefer_packaged();
        // The cache reads errors from standard output, and leaves the terminal to the bar.
        let (is_verbose, is_cached) = (parsed.verbose, parsed.saved.is_some());
        let is_quiet = parsed.quiet || is_cached;
        let bar = progress_bar(parsed.quiet || parsed.request.is_some());
        let outcome = parsed.generator(flags).run_with_progress(&|stage| show(&bar, stage));
        bar.finish_and_clear();
        match outcome {
            Ok(report) => {
                if is_verbose {
                    list_what_is_missing(&report);
                }
                if !is_quiet {
                    eprintln!("{report}");
                }
                0
            }
            Err(error) if is_cached => {
                let (code, text) = error.refusal().unwrap_or_else(|| (1, error.to_string()));
                println!("{text}");
                code
            }
            Err(error) => fail(&error),
        }
    })
}

/// Prints the error, and gives the exit code for it.
fn fail(error: &Error) -> u8 {
    let is_coloured = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    eprintln!(
        "{}",
        error.render(&if is_coloured { Renderer::styled() } else { Renderer::plain() })
    );
    1
}

fn list_what_is_missing(report: &Report) {
    report.shipped_adapters.iter().for_each(|adapter| eprintln!("{adapter}"));
    report.omissions().iter().for_each(|omission| eprintln!("{omission}"));
    for (name, Source { file, line, column, .. }, cure) in report.layout_only_classes() {
        eprintln!("{file}:{line}:{column}: only the layout of `{name}` is described: {cure}");
    }
}

impl Generator {
    /// A generator from the command's arguments, without the program's name. It needs no `-o`.
    pub fn from_arguments(
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<Generator> {
        let (ours, flags) = split_flags(
            ["metagen".into()].into_iter().chain(arguments.into_iter().map(Into::into)),
        );
        let parsed = Arguments::try_parse_from(ours);
        let parsed = parsed.map_err(|error| {
            Error::new(error.to_string().trim_start_matches("error: ").trim_end())
        })?;
        Ok(parsed.generator(flags))
    }
}

impl Arguments {
    fn generator(self, flags: Vec<OsString>) -> Generator {
        // pkg-config may name a library by its path.
        let (libraries, headers) =
            self.headers.into_iter().partition::<Vec<_>, _>(|it| flags::is_library(it));
        Generator(Options {
            headers,
            outputs: self.output,
            flags,
            libraries: [self.library, libraries].concat(),
            libclang_arguments: self.libclang_arguments,
            configs: self.config,
            starter_config: self.init_config,
            name: self.name,
            only: self.only,
            exclude: self.exclude,
            instantiate: self.instantiate,
            build_folder: self.build_folder,
            depfile: self.depfile,
            compiler: None,
            is_lazy: self.lazy,
            saved: self.saved,
            request: self.request.zip(self.beside),
            is_trusted: self.trust,
            crate_folder: None,
        })
    }
}

/// Separates our own arguments from the compiler's, whose spelling clap cannot take.
fn split_flags(arguments: impl Iterator<Item = OsString>) -> (Vec<OsString>, Vec<OsString>) {
    let mut arguments = arguments.peekable();
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy();
        let is_ours = match text.starts_with("--") {
            true => !flags::is_long_flag(&text),
            false => {
                !text.starts_with('-')
                    || text.starts_with("-o")
                    || ["-p", "-v", "-q", "-h", "-V"].contains(&&*text)
            }
        };
        if text == "--" {
            ours.extend([argument].into_iter().chain(arguments.by_ref()));
        } else if text == "--init-config" {
            // Its value is optional, and a header may follow it instead.
            let is_value = |it: &OsString| {
                [".cfg", ".toml"].iter().any(|end| it.to_string_lossy().ends_with(end))
            };
            let words: Vec<_> = [argument].into_iter().chain(arguments.next_if(is_value)).collect();
            ours.push(words.join("=".as_ref()));
        } else if is_ours {
            ours.push(argument);
        } else {
            let value = flags::takes_value(&argument).then(|| arguments.next()).flatten();
            theirs.extend([argument].into_iter().chain(value));
        }
    }
    (ours, theirs)
}

/// It shows only on a terminal.
fn progress_bar(is_quiet: bool) -> ProgressBar {
    let target = if is_quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
    let bar = ProgressBar::with_draw_target(Some(Stage::Compiling as u64 + 1), target);
    let style = ProgressStyle::with_template("[{bar:24}] {msg} ({elapsed})");
    bar.set_style(style.expect("the template is valid").progress_chars("=> "));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(250));
    }
    bar
}

fn show(bar: &ProgressBar, stage: Stage) {
    // A round may follow a check, but the bar never goes back.
    if stage as u64 >= bar.position() {
        bar.set_position(stage as u64);
        bar.set_message(match stage {
            Stage::Parsing => "reading the headers",
            Stage::Describing => "describing the classes",
            Stage::Checking => "checking the generated code",
            Stage::Compiling => "compiling the module",
        });
    }
}
