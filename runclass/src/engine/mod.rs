//! The engine: evaluates statements on the library's objects, and answers questions about them.
//!
//! Invariant: it has no rule of C++ of its own, beyond arithmetic. Overloads, conversions and
//! printing are `metart`'s, lifetimes `metart::managed`'s, and state and equality `ustream`'s.

mod arithmetic;
mod calls;
mod catalogue;
mod circles;
mod commands;
mod complete;
mod data;
mod expressions;
mod graph;
mod inspect;
mod names;
mod observer;
mod operators;
mod statements;
mod value;
mod variables;

use crate::failure::{Failure, FailureKind, Result};
use crate::log::Fact;
use crate::protocol::{Answer, Evaluated, ModuleName, Query};
use crate::syntax::{Command, Name, Span, parse_expression, parse_line};
use inspect::{Inspection, Node};
use metart::Arg;
use metart::managed::{Handle, Permit};
use names::Namespaces;
use observer::Observer;
use serde_json::json;
use std::collections::{BTreeSet, HashMap};
use value::Value;
use variables::Variables;

/// How many rows one inspection gives, unless it asks for another number.
const DEFAULT_ROWS: usize = 100;

pub struct Engine {
    permit: Permit,
    variables: Variables,
    namespaces: Namespaces,
    observer: Option<Observer>,
    /// What `save` wrote in statements that ran again, by file name.
    saved: HashMap<String, Vec<u8>>,
    line: Line,
}

/// What the line that is running has done so far.
#[derive(Default)]
struct Line {
    answer: Answer,
    printed: Vec<String>,
    data: serde_json::Value,
    /// It has run some of the library, or changed something.
    has_acted: bool,
    /// It must not, since it only answers a question.
    is_query: bool,
    /// How many loops are running. Their statements give no results.
    loops: usize,
    mentioned: BTreeSet<String>,
    assigned: BTreeSet<String>,
    results: usize,
    facts: Vec<Fact>,
}

impl Engine {
    pub fn new(permit: Permit, observes: bool) -> Engine {
        let (variables, namespaces, saved, line) = Default::default();
        let observer = observes.then(|| Observer::new(permit));
        Engine { permit, variables, namespaces, observer, saved, line }
    }

    /// A number, `nullptr` or nothing.
    fn plain(&self, value: Arg<'static>) -> Value {
        Handle::constant(self.permit, value).into()
    }

    pub fn execute(&mut self, line: &str, answer: Answer) -> Evaluated {
        self.line = Line { answer, ..Line::default() };
        self.namespaces.forget();
        let is_variable = |command: &Command| {
            command.rest.text.is_empty()
                && self.variables.get(line.trim().trim_end_matches(';')).is_some()
        };
        let outcome = match Command::parse(line).filter(|command| !is_variable(command)) {
            Some(command) => self.command(&command).map(|()| self.line.has_acted),
            None => parse_line(line).and_then(|it| self.run(&it)).map(|()| !line.trim().is_empty()),
        };
        let Line { printed, data, has_acted, mentioned, assigned, mut facts, .. } =
            std::mem::take(&mut self.line);
        let is_step = *outcome.as_ref().unwrap_or(&has_acted);
        if let Some(observer) = self.observer.as_mut().filter(|_| is_step) {
            facts.extend(observer.changes(&self.variables, &mentioned, &assigned));
        }
        let text = (!printed.is_empty()).then(|| printed.join("\n"));
        Evaluated { text, data, failure: outcome.err(), is_step, facts }
    }

    /// Comes before anything that runs the library or changes a variable.
    fn act(&mut self) -> Result<()> {
        if self.line.is_query {
            return Err(Failure::refused("only `eval` may call a function or change a value"));
        }
        self.line.has_acted = true;
        Ok(())
    }

    pub fn answer(&mut self, query: Query) -> Result<serde_json::Value> {
        self.line = Line { is_query: true, ..Line::default() };
        self.namespaces.forget();
        Ok(match query {
            Query::Modules {} => {
                let name = |it: metart::Module| ModuleName {
                    name: it.name().to_owned(),
                    version: it.version().to_string(),
                };
                json!(metart::modules().into_iter().map(name).collect::<Vec<_>>())
            }
            Query::Classes {} => json!(catalogue::classes("")),
            Query::Globals {} => json!(catalogue::globals()),
            Query::Search { text } => json!(catalogue::search(&text)),
            Query::Describe { name } => {
                json!(self.describe_declared(&Name { text: name, span: Span::default() })?)
            }
            Query::Objects {} => {
                json!(self.variables.nodes().iter().map(Node::row).collect::<Vec<_>>())
            }
            Query::Inspect { expression, start, count } => {
                let value = self.evaluate(&parse_expression(&expression)?)?;
                let node = Node::root(&expression, &value)?;
                let (children, _) =
                    node.children(start..start.saturating_add(count.unwrap_or(DEFAULT_ROWS)));
                json!(Inspection {
                    row: node.row(),
                    rows: children.iter().map(Node::row).collect()
                })
            }
            Query::Graph { expression: None } => {
                json!(graph::graph(self.variables.nodes(), &self.variables.nodes()))
            }
            Query::Graph { expression: Some(expression) } => {
                let value = self.evaluate(&parse_expression(&expression)?)?;
                json!(graph::graph(vec![Node::root(&expression, &value)?], &self.variables.nodes()))
            }
            Query::Complete { line } => json!(self.complete(&line)),
        })
    }

    /// Hands on the value of a statement, as it is wanted.
    fn give(&mut self, value: Value, style: metart::print::Style) -> Result<()> {
        let arg = value.arg()?;
        if self.line.loops > 0 || arg.form() == metart::Form::Void {
            return Ok(());
        }
        self.line.results += 1;
        if let Some(observer) = &mut self.observer {
            let Line { results, mentioned, facts, .. } = &mut self.line;
            facts.extend(observer.result(&value, *results, &self.variables, mentioned)?);
        }
        match self.line.answer.clone() {
            Answer::Rerun => {}
            Answer::Text | Answer::Echo => {
                let style = metart::print::Style {
                    shows_addresses: self.line.answer == Answer::Echo,
                    ..style
                };
                self.line.printed.push(value.handle.print(style)?);
            }
            Answer::Data { handle } => {
                self.line.data = match data::plain(self.permit, arg) {
                    Some(data) => data,
                    None => {
                        self.variables.bind(&handle, value, None);
                        self.variable_data(&handle)
                    }
                }
            }
        }
        Ok(())
    }

    fn variable_data(&self, name: &str) -> serde_json::Value {
        let Some(variable) = self.variables.get(name) else { return serde_json::Value::Null };
        let plain = variable.value.arg().ok().and_then(|it| data::plain(self.permit, it));
        plain.unwrap_or_else(
            || json!({ "object": name, "type": variable.dynamic_type().map(metart::Type::name) }),
        )
    }

    /// Reports an exception that `try` has caught.
    fn catch(&mut self, failure: Failure) -> Result<()> {
        if failure.kind != FailureKind::Exception {
            return Err(failure);
        }
        self.line.facts.extend(self.observer.is_some().then(|| Fact::of_failure(&failure)));
        self.line.printed.push(failure.message);
        Ok(())
    }
}
