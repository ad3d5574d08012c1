//! The `ustream` command, which reads any stream from its own schema.

mod dot;
mod json;

use crate::error::io;
use crate::inspect::{self, Graph, Graphs, shown};
use clap::Parser;
use metart::Result;
use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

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
        done.and_then(|code| out.flush().map(|()| code).map_err(output_failed)).unwrap_or_else(
            |error| {
                let _ = out.flush();
                eprintln!("error: {error}");
                let is_trouble = error.kind() == metart::ErrorKind::Io
                    || matches!(command, Command::Diff { .. });
                if is_trouble { TROUBLE } else { NO }
            },
        )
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
        let graph = self.graphs.read().map_err(|error| match self.count {
            0 => error.context(self.path.display()),
            count => error.context(format_args!(
                "{}, after {}",
                self.path.display(),
                counted(count, "intact graph")
            )),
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

/// A stream's names may hold anything, and a terminal obeys control characters.
fn printable(line: &str) -> std::borrow::Cow<'_, str> {
    let is_plain = line.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if !is_plain && line.contains(char::is_control) {
        line.replace(char::is_control, "\u{fffd}").into()
    } else {
        line.into()
    }
}

impl Command {
    fn run(&self, out: &mut impl Write) -> Result<u8> {
        match self {
            Command::Show { file } => {
                Input::open(file)?.each(|number, graph| show(number, graph, out))?;
            }
            Command::Json { file } => {
                let input = Input::open(file)?;
                let count = input.each(|number, graph| {
                    out.write_all(if number == 1 { b"{\"graphs\": [\n" } else { b",\n" })?;
                    json::write(graph, out)
                })?;
                writeln!(out, "{}]}}", if count == 0 { "{\"graphs\": [" } else { "\n" })
                    .map_err(output_failed)?;
            }
            Command::Dot { file } => {
                Input::open(file)?.each(|number, graph| dot::write(number, graph, out))?;
            }
            Command::Check { file } => {
                let mut objects = 0;
                let graphs = Input::open(file)?.each(|_, graph| {
                    objects += graph.entries().count();
                    Ok(())
                })?;
                let (graphs, objects) = (counted(graphs, "graph"), counted(objects, "object"));
                writeln!(out, "{}: intact, {graphs}, {objects}", file.display())
                    .map_err(output_failed)?;
            }
            Command::Diff { left, right } => {
                return diff(Input::open(left)?, Input::open(right)?, out);
            }
        }
        Ok(0)
    }
}

fn show(number: usize, graph: &Graph, out: &mut impl Write) -> io::Result<()> {
    let mut written = writeln!(out, "graph {number}: {}", printable(&graph.root().ty().name));
    let mut line = String::new();
    graph.leaves(|path, leaf| {
        let text = leaf.shown();
        if written.is_ok() && !(path.is_empty() && text == graph.root().ty().name) {
            line.clear();
            line.extend(["  ", shown(path), " = ", &text]);
            written =
                out.write_all(printable(&line).as_bytes()).and_then(|()| out.write_all(b"\n"));
        }
    });
    written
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
