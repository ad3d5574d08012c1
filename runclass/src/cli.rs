//! The command line.

use crate::engine::parse_replica;
use crate::failure::{Failure, Result};
use crate::front::{self, report};
use crate::log::{Strictness, non_negative};
use crate::session::{HeaderFlags, Server, Setup, metagen_launcher};
use crate::worker::{self, Conditions, Templates};
use clap::{Args, Parser, Subcommand};
use metart_remote::Address;
use metart_support::command;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

/// For a statement that nobody watches.
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);

const EXAMPLES: &str = "\
Examples:
  runclass box2d.so
  runclass glm/glm.hpp
  runclass box2d.so --script fall.txt --record fall.log
  runclass replay fall.log box2d.so
  runclass describe box2d.so b2World
  runclass web box2d.so
  runclass serve box2d.so --socket box2d.sock
  runclass --attach box2d.sock
  runclass web box2d.so --replica world.db

Exit codes:
  0  done; for replay, the behaviour is the same
  1  a statement or a module failed; for replay, the behaviour differs
  2  the command line cannot be understood, or a log cannot be replayed";

/// Explore a C++ library live, record what it does, and replay that as a test.
///
/// On a terminal it gives a prompt. Otherwise it reads statements and prints their results.
#[derive(Parser)]
#[command(name = "runclass", version, args_conflicts_with_subcommands = true)]
#[command(subcommand_negates_reqs = true, arg_required_else_help = true, after_help = EXAMPLES)]
struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    library: Library,
    #[command(flatten)]
    attach: Attach,
    /// Write the statements, their results and the objects' state to LOG
    #[arg(long, value_name = "LOG", conflicts_with_all = ["attach", "replica"])]
    record: Option<PathBuf>,
    /// Read the statements from FILE
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
}

#[derive(Args)]
struct Library {
    /// What `metagen HEADER -lLIBRARY -o MODULE.so` made, or a header to build
    #[arg(value_name = "MODULE", required = true)]
    modules: Vec<PathBuf>,
    /// Stop a statement after SECONDS, or never for 0 [default: 60, and 0 at the prompt and page]
    #[arg(long, value_name = "SECONDS", value_parser = non_negative)]
    timeout: Option<f64>,
    #[command(flatten)]
    flags: HeaderFlags,
}

#[derive(Args)]
#[group(skip)]
#[command(mut_arg("modules", |it| it.required(false).required_unless_present("attach")))]
struct Attach {
    /// Run the statements on a server, at the path of its socket or at nats://HOST:PORT/NAME
    #[arg(long, value_name = "ADDRESS")]
    attach: Option<OsString>,
    /// Begin with the object that is published there as NAME
    #[arg(long, value_name = "NAME", requires = "attach")]
    object: Option<String>,
    /// Begin with a replica of the object at a path or at nats://HOST:PORT/NAME, as a variable
    #[arg(long, value_name = "[NAME=]ADDRESS", conflicts_with = "attach")]
    replica: Vec<OsString>,
}

impl Attach {
    fn to(self, mut setup: Setup) -> Result<Setup> {
        self.replica.iter().try_for_each(|it| parse_replica(it).map(drop))?;
        setup.replicas = self.replica;
        let Some(address) = self.attach else { return Ok(setup) };
        if setup.modules.iter().any(|it| it.extension().is_none_or(|it| it != "ust")) {
            return Err(Failure::syntax("the server has the modules, so name none with --attach"));
        }
        setup.server =
            Some(Server { address: Address::parse_argument(address)?, object: self.object });
        Ok(setup)
    }
}

#[derive(Subcommand)]
enum Action {
    /// Run a log again. Exit with 1 at the first difference, and with 2 if it cannot be run
    Replay {
        /// What --record wrote
        log: PathBuf,
        #[command(flatten)]
        library: Library,
        #[command(flatten)]
        strictness: Strictness,
        /// Accept today's behaviour, and write it to the log
        #[arg(long, conflicts_with_all = ["junit", "results_only", "tolerance"])]
        update: bool,
        /// Write a JUnit report to FILE
        #[arg(long, value_name = "FILE")]
        junit: Option<PathBuf>,
    },
    /// Serve a page to explore the library in a browser. A .ust file among the modules is opened
    Web {
        #[command(flatten)]
        library: Library,
        #[command(flatten)]
        attach: Attach,
        /// The port on 127.0.0.1 [default: a free one]
        #[arg(long)]
        port: Option<u16>,
    },
    /// Offer the library to other programs, on a Unix socket or over NATS
    Serve {
        #[command(flatten)]
        library: Library,
        #[command(flatten)]
        options: front::serve::ServeOptions,
    },
    /// List a module's classes, or describe one
    Describe {
        module: PathBuf,
        /// A class, an enum, a function or a member
        class: Option<String>,
        #[command(flatten)]
        flags: HeaderFlags,
    },
    #[command(hide = true)]
    Served {
        modules: Vec<PathBuf>,
        #[command(flatten)]
        templates: Templates,
    },
    #[command(hide = true)]
    Worker {
        modules: Vec<PathBuf>,
        #[command(flatten)]
        templates: Templates,
        #[arg(long)]
        replica: Vec<OsString>,
        #[command(flatten)]
        conditions: Conditions,
    },
}

/// Runs the command with `arguments`, its own name first, and returns its exit code.
///
/// Workers are further runs of the current executable. See [`run_as`] if that is another program.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    run_as(std::env::current_exe().into_iter().map(Into::into).collect(), arguments)
}

/// Like [`run`], for a program that embeds the command. `launcher` is a program and its first
/// arguments, such as `python -m metart runclass`, that hands further arguments to this function.
pub fn run_as(
    launcher: Vec<OsString>,
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
) -> u8 {
    command::run(arguments, |options: Options| {
        let code =
            if matches!(options.action, Some(Action::Replay { .. })) { command::USAGE } else { 1 };
        dispatch(options, launcher).unwrap_or_else(|failure| {
            report::error(&failure);
            code
        })
    })
}

fn dispatch(options: Options, launcher: Vec<OsString>) -> Result<u8> {
    let setup = |Library { mut modules, timeout, flags }, is_watched: bool| -> Result<Setup> {
        let built = flags.build(&mut modules, &launcher)?;
        let default = (!is_watched).then_some(DEFAULT_TIME_LIMIT);
        let time_limit =
            timeout.map(Duration::from_secs_f64).or(default).filter(|it| !it.is_zero());
        let mut setup = Setup::new(launcher.clone(), modules, time_limit);
        setup.built = built.map(Into::into);
        Ok(setup)
    };
    let Options { action, library, attach, record, script } = options;
    match action {
        None if script.is_none() && std::io::stdin().is_terminal() => {
            front::prompt::run(attach.to(setup(library, true)?)?, record.as_deref())
        }
        None => front::script::run(
            attach.to(setup(library, false)?)?,
            script.as_deref(),
            record.as_deref(),
        ),
        Some(Action::Replay { log, library, update: true, .. }) => {
            front::replay::update(&setup(library, false)?, &log)
        }
        Some(Action::Replay { log, library, strictness, junit, .. }) => {
            front::replay::run(&setup(library, false)?, &log, strictness, junit.as_deref())
        }
        Some(Action::Web { library, attach, port }) => {
            front::web::run(attach.to(setup(library, true)?)?, port.unwrap_or(0))
        }
        Some(Action::Serve { library, options }) => {
            front::serve::run(setup(library, false)?, &options)
        }
        Some(Action::Describe { module, class, flags }) => {
            let library = Library { modules: vec![module], timeout: None, flags };
            front::script::describe(setup(library, false)?, class.as_deref())
        }
        Some(Action::Served { modules, mut templates }) => {
            templates.metagen = metagen_launcher(&launcher);
            Ok(worker::served::serve(&modules, templates).is_err().into())
        }
        Some(Action::Worker { modules, mut templates, replica, conditions }) => {
            templates.metagen = metagen_launcher(&launcher);
            // The session tells the user why its worker went away.
            Ok(worker::serve(&modules, templates, &replica, conditions).is_err().into())
        }
    }
}
