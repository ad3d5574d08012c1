//! The `ustream` command, which reads any stream by its own schema.
//!
//! Each output format is a file here with a `write(number, graph, out)`, a variant of [`Command`], and
//! an arm in [`Command::run`]. `show` and `dot` flatten a graph into paths, and `json` walks its nodes.

mod dot;
mod json;
mod show;

use crate::error::io;
use crate::inspect::{self, Graph, Graphs};
use clap::Parser;
use metart::{ErrorKind, Result};
use show::printable;
use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

// The exit codes, beside 0.
const NO: u8 = 1;
const TROUBLE: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  ustream show tree.ust
  ustream json tree.ust | jq '.graphs[0].objects'
  ustream dot tree.ust | dot -Tsvg > tree.svg
  ustream diff before.ust after.ust

A FILE of - is standard input.

Exit codes:
  0  done; for diff, the streams are equal
  1  the stream is damaged or cut short; for diff, the streams differ
  2  a file cannot be read, diff was given a damaged one, or the command line is wrong";

/// Shows, converts, checks and compares ObjectStream files. It needs no module.
#[derive(Parser)]
#[command(name = "ustream", version, after_help = EXAMPLES)]
enum Command {
    /// Print every value with its path
    Show { file: PathBuf },
    /// Print the graphs as one JSON document
    Json { file: PathBuf },
    /// Draw the objects and their pointers, for Graphviz
    Dot { file: PathBuf },
    /// Test every checksum and every value's form, and count the graphs
    Check { file: PathBuf },
    /// Print the paths at which two streams differ
    Diff { left: PathBuf, right: PathBuf },
}

/// Runs the command with these arguments, the program's name first, and returns its exit code.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    metart_support::command::run(arguments, |command: Command| {
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let done = command.run(&mut out);
        let flushed = out.flush().map_err(output_failed);
        done.and_then(|code| flushed.map(|()| code)).unwrap_or_else(|error| {
            eprintln!("error: {error}");
            let is_trouble =
                error.kind() == ErrorKind::Io || matches!(command, Command::Diff { .. });
            if is_trouble { TROUBLE } else { NO }
        })
    })
}

fn output_failed(cause: io::Error) -> metart::Error {
    io("write to standard output", cause)
}

/// A stream that the command line names.
struct Input<'a> {
    path: &'a Path,
    graphs: Graphs<'static>,
    count: usize,
}

impl<'a> Input<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let graphs =
            if path == Path::new("-") { Graphs::new(io::stdin()) } else { Graphs::open(path)? };
        Ok(Input { path, graphs, count: 0 })
    }

    fn read(&mut self) -> Result<Option<Graph<'_>>> {
        let (path, count) = (self.path.display(), self.count);
        let graph = self.graphs.read().map_err(|error| match count {
            0 => error.context(path),
            _ => error.context(format_args!("{path}, after {}", counted(count, "intact graph"))),
        })?;
        self.count += usize::from(graph.is_some());
        Ok(graph)
    }

    /// Calls `print` with each graph and its number, from 1. Returns how many there are.
    fn each(mut self, mut print: impl FnMut(usize, &Graph) -> io::Result<()>) -> Result<usize> {
        for number in 1.. {
            let Some(graph) = self.read()? else { break };
            print(number, &graph).map_err(output_failed)?;
        }
        Ok(self.count)
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Command {
    fn run(&self, out: &mut impl Write) -> Result<u8> {
        match self {
            Command::Show { file } => {
                _ = Input::open(file)?.each(|n, it| show::write(n, it, out))?
            }
            Command::Dot { file } => _ = Input::open(file)?.each(|n, it| dot::write(n, it, out))?,
            Command::Json { file } => {
                let count = Input::open(file)?.each(|n, it| json::write(n, it, out))?;
                json::end(count, out).map_err(output_failed)?;
            }
            Command::Check { file } => check(file, out)?,
            Command::Diff { left, right } => {
                return diff(Input::open(left)?, Input::open(right)?, out);
            }
        }
        Ok(0)
    }
}

fn check(file: &Path, out: &mut impl Write) -> Result<()> {
    let mut objects = 0;
    let graphs = Input::open(file)?.each(|_, graph| {
        objects += graph.entries().count();
        Ok(())
    })?;
    let (graphs, objects) = (counted(graphs, "graph"), counted(objects, "object"));
    writeln!(out, "{}: intact, {graphs}, {objects}", file.display()).map_err(output_failed)
}

fn diff(mut left: Input, mut right: Input, out: &mut impl Write) -> Result<u8> {
    let mut code = 0;
    for number in 1.. {
        let names = (left.path.display(), right.path.display());
        let lines = match (left.read()?, right.read()?) {
            (None, None) => break,
            (Some(_), None) => vec![format!("only in {}", names.0)],
            (None, Some(_)) => vec![format!("only in {}", names.1)],
            (Some(left), Some(right)) => {
                inspect::diff(&left, &right).iter().map(ToString::to_string).collect()
            }
        };
        for line in lines {
            code = NO;
            writeln!(out, "graph {number}: {}", printable(&line)).map_err(output_failed)?;
        }
    }
    Ok(code)
}
