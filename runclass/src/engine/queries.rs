//! Answers the questions that change nothing.

use super::changes::Changes;
use super::inspect::{Inspection, Node, Row};
use super::value::Value;
use super::{Engine, Line, catalogue, graph};
use crate::failure::Result;
use crate::log::ModuleName;
use crate::log::RESULT;
use crate::protocol::{Changed, Query};
use crate::span::Span;
use crate::syntax::{Command, Name, is_keyword, is_word_character, parse_expression};
use serde_json::json;

/// How many rows one inspection gives, unless it asks for another number.
const DEFAULT_ROWS: usize = 100;

/// A row shows a pointer that leads to nothing known by its address. A string there has quotes.
fn hide_addresses(answer: &mut serde_json::Value) {
    match answer {
        serde_json::Value::String(text) if text.starts_with("0x") => *text = "<a pointer>".into(),
        serde_json::Value::Array(items) => items.iter_mut().for_each(hide_addresses),
        serde_json::Value::Object(members) => members.values_mut().for_each(hide_addresses),
        _ => {}
    }
}

impl Engine {
    pub fn answer(&mut self, query: Query) -> Result<serde_json::Value> {
        self.line = Line { is_query: true, ..Line::default() };
        self.namespaces.clear_cache();
        let mut answer = match query {
            Query::Modules {} => {
                let name = |it: metart::Module| ModuleName {
                    name: it.name().to_owned(),
                    version: it.version().to_string(),
                    has_adapters: it.types().iter().any(|ty| ty.class_adapter().is_some()),
                };
                json!(metart::modules().into_iter().map(name).collect::<Vec<_>>())
            }
            Query::Classes {} => json!(catalogue::classes("")),
            Query::Globals {} => json!(catalogue::globals()),
            Query::Search { text, count } => {
                let found = catalogue::search(&text);
                json!(found[..found.len().min(count.unwrap_or(usize::MAX))])
            }
            Query::Describe { name } => {
                json!(self.describe_declared(&Name { text: name, span: Span::default() })?)
            }
            Query::Objects {} => {
                json!(rows(&self.variables.nodes(), 0, self.changes.of_variables()))
            }
            Query::Inspect { expression, start, count, above } => {
                json!(self.inspect(&expression, start, count.unwrap_or(DEFAULT_ROWS), &above)?)
            }
            Query::Graph { expression, count } => {
                let root =
                    expression.map(|it| self.value_of(&it).map(|value| (it, value))).transpose()?;
                let roots = match &root {
                    Some((expression, value)) => vec![Node::root(expression, value)?],
                    None => self.variables.nodes(),
                };
                let count = count.unwrap_or(graph::DEFAULT_NODES);
                json!(graph::graph(roots, &self.variables.nodes(), count))
            }
            Query::Complete { line } => json!(self.complete(&line)),
            Query::UnusedName { stem, taken } => json!(self.unused_name(&stem, &taken)),
        };
        if !self.permissions().addresses {
            hide_addresses(&mut answer);
        }
        Ok(answer)
    }

    fn value_of(&mut self, expression: &str) -> Result<Value> {
        self.evaluate(&parse_expression(expression)?)
    }

    fn inspect(
        &mut self,
        expression: &str,
        start: usize,
        count: usize,
        above: &[String],
    ) -> Result<Inspection> {
        let value = self.value_of(expression)?;
        let node = Node::root(expression, &value)?;
        let above: Vec<_> = above.iter().filter_map(|it| self.value_of(it).ok()).collect();
        let above: Vec<_> =
            above.iter().filter_map(|it| Some(Node::root("", it).ok()?.content().0)).collect();
        let (object, _) = node.content();
        let (children, _) = node.children(start..start.saturating_add(count));
        Ok(Inspection {
            row: Row { is_changed: self.changes.is_within(object), ..node.row() },
            rows: rows(&children, start, self.changes.of_children(object, &above)),
        })
    }

    /// Marks what has changed since this was last asked. `run` runs the walk over the objects, which
    /// may crash, and gives its result if it comes to an end.
    pub fn update_changes(
        &mut self,
        run: impl FnOnce(&dyn Fn() -> Changes) -> Result<Option<Changes>>,
    ) -> Result<Changed> {
        let was_cut = self.changes.is_cut;
        match std::mem::replace(&mut self.are_changes_current, true) {
            true => self.changes.clear(),
            false => {
                let found = run(&|| self.changes.next(self.variables.nodes()))?;
                self.changes = found.unwrap_or_else(Changes::unknown);
            }
        }
        let is_changed = self.changes.of_variables();
        let variables = self.variables.values(self.variables.names());
        let variables =
            variables.iter().zip(0..).map(|((name, _), at)| (name.to_string(), is_changed(at)));
        Ok(Changed { variables: variables.collect(), is_cut: was_cut || self.changes.is_cut })
    }

    /// It hides no name of the library's, and assigning to it changes no global.
    fn unused_name(&self, stem: &str, taken: &[String]) -> String {
        let words = stem.split(|it| !is_word_character(it)).filter(|word| !word.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("_");
        if stem.is_empty() || stem.starts_with(char::is_numeric) {
            stem.insert_str(0, "object");
        }
        let is_free = |name: &String| {
            !(name == RESULT
                || taken.contains(name)
                || is_keyword(name)
                || Command::parse(name).is_some()
                || self.variables.get(name).is_some()
                || self.namespaces.is_scope(name)
                || self.namespaces.find(name).is_ok_and(|it| it.is_some()))
        };
        let letters = stem.trim_end_matches(|it: char| it.is_ascii_digit());
        let numbered = (2..).map(|number| format!("{letters}{number}"));
        [stem.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    }
}

fn rows(nodes: &[Node], start: usize, is_changed: impl Fn(usize) -> bool) -> Vec<Row> {
    nodes
        .iter()
        .zip(start..)
        .map(|(node, at)| Row { is_changed: is_changed(at), ..node.row() })
        .collect()
}
