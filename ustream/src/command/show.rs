//! Prints a graph as one line for each value, with its path.

use crate::inspect::Graph;
use crate::inspect::labels::shown;
use std::borrow::Cow;
use std::io::{Result, Write};

/// A stream's names may hold anything, and a terminal obeys control characters.
pub fn printable(line: &str) -> Cow<'_, str> {
    // This test vectorises, and nearly every line passes it.
    let is_ascii = line.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if is_ascii { line.into() } else { line.replace(char::is_control, "\u{fffd}").into() }
}

pub fn write(number: usize, graph: &Graph, out: &mut impl Write) -> Result<()> {
    let root = &graph.root().ty().name;
    let (mut written, mut line) =
        (writeln!(out, "graph {number}: {}", printable(root)), String::new());
    graph.leaves(|path, leaf| {
        let text = leaf.shown();
        if written.is_ok() && !(path.is_empty() && text == *root) {
            line.clear();
            line.extend(["  ", shown(path), " = ", &text]);
            written =
                out.write_all(printable(&line).as_bytes()).and_then(|()| out.write_all(b"\n"));
        }
    });
    written
}
