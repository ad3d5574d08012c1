//! Draws a graph for Graphviz: a box for each entry, and an arrow for each pointer.

use crate::inspect::paths::{Context, Options, Visitor, walk_paths};
use crate::inspect::{Graph, Leaf};
use std::collections::BTreeMap;
use std::io::{Result, Write};

const MAX_LINES: usize = 12;
const MAX_LINE_LEN: usize = 60;

#[derive(Default)]
struct Drawing {
    /// By entry.
    lines: BTreeMap<u32, Vec<String>>,
    arrows: Vec<(u32, u32, String)>,
    /// The path of the last pointer, whose leaf an arrow stands for.
    last_pointer: Option<String>,
}

/// A path less the name of the entry that it lies in.
fn relative(path: &str, label_len: usize) -> &str {
    path.get(label_len..).unwrap_or(path).trim_start_matches('.')
}

impl<'g> Visitor<'g> for Drawing {
    fn leaf(&mut self, path: &str, leaf: Leaf, context: Context<'g>) {
        let name = relative(path, context.label_len);
        let lines = self.lines.entry(context.entry).or_default();
        let is_shown = self.last_pointer.take().is_none_or(|it| it != path)
            && !(context.entry == 1 && path.is_empty());
        if is_shown && lines.len() <= MAX_LINES {
            let line = if name.is_empty() { leaf.to_string() } else { format!("{name} = {leaf}") };
            let is_full = lines.len() == MAX_LINES;
            lines.push(if is_full { "...".into() } else { format!("{line:.MAX_LINE_LEN$}") });
        }
    }

    fn pointer(&mut self, path: &str, context: Context<'g>, to: u32) {
        self.arrows.push((context.entry, to, relative(path, context.label_len).to_owned()));
        self.last_pointer = Some(path.trim_start_matches('.').to_owned());
    }
}

/// Graphviz reads backslash escapes and HTML entities even inside quotes.
fn escaped(text: &str) -> String {
    super::show::printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

pub fn write(number: usize, graph: &Graph, out: &mut impl Write) -> Result<()> {
    let mut drawing = Drawing::default();
    walk_paths(graph, &Options::overview(), &mut drawing);
    writeln!(out, "digraph graph{number} {{")?;
    writeln!(out, "  node [shape=box, fontname=monospace];\n  edge [fontname=monospace];")?;
    for (id, node) in graph.entries() {
        let lines = drawing.lines.get(&id).into_iter().flatten().map(|line| escaped(line) + "\\l");
        let (ty, lines) = (escaped(&node.ty().name), lines.collect::<String>());
        writeln!(out, "  n{id} [label=\"{ty}\\n{lines}\"];")?;
    }
    for (from, to, label) in &drawing.arrows {
        writeln!(out, "  n{from} -> n{to} [label=\"{}\"];", escaped(label))?;
    }
    writeln!(out, "}}")
}
