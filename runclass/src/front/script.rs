//! Statements from a file or a pipe.

use super::console::Console;
use super::report::{self, Origin};
use crate::failure::{Failure, FailureKind, Result};
use crate::protocol::ResultFormat;
use crate::session::Setup;
use signal_hook::consts::SIGINT;
use signal_hook::flag;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::ControlFlow;
use std::path::Path;

pub fn run(setup: Setup, file: Option<&Path>, record: Option<&Path>) -> Result<u8> {
    let name = file.map_or("<stdin>".into(), Path::to_string_lossy);
    let input: Box<dyn BufRead> = match file.map(File::open) {
        Some(file) => Box::new(BufReader::new(
            file.map_err(|it| Failure::cannot(format!("read {name}"), it))?,
        )),
        None => Box::new(io::stdin().lock()),
    };
    if let Some(record) = record {
        metart_support::output::check_not_input(record, [file.unwrap_or("/dev/stdin".as_ref())])
            .map_err(|cause| Failure::cannot(format!("write {}", record.display()), cause))?;
    }
    // The first Ctrl-C stops the statement, and a second one ends this process.
    flag::register_conditional_default(SIGINT, setup.interrupt.clone())
        .and_then(|_| flag::register(SIGINT, setup.interrupt.clone()))
        .map_err(|cause| Failure::cannot("handle Ctrl-C", cause))?;
    let mut console = Console::start(setup, record, ResultFormat::Text)?;
    let succeeded = run_lines(&mut console, input, &name);
    console.finish()?;
    Ok((!succeeded).into())
}

fn run_lines(console: &mut Console, input: impl BufRead, name: &str) -> bool {
    for (line, number) in input.split(b'\n').zip(1..) {
        let line = line.and_then(|bytes| metart_support::text::decode(bytes, number));
        let statement = match &line {
            Ok(line) => line.trim_start_matches('\u{feff}').trim_end_matches('\r'),
            Err(cause) => {
                report::error(&Failure::cannot(format!("read {name}"), cause));
                return false;
            }
        };
        match console.run(statement) {
            Ok(ControlFlow::Continue(())) => {}
            Ok(ControlFlow::Break(())) => break,
            Err(failure) => {
                let help = (failure.kind == FailureKind::Exception)
                    .then_some("if it is meant to throw, put `try` before it");
                report::error_in(
                    &failure,
                    &Origin { statement, location: Some((name, number)) },
                    help,
                );
                return false;
            }
        }
    }
    true
}

pub fn describe(setup: Setup, name: Option<&str>) -> Result<u8> {
    let line = name.map_or_else(|| ":describe".to_owned(), |name| format!(":describe {name}"));
    Console::start(setup, None, ResultFormat::Text)?.run(&line).map(|_| 0)
}
