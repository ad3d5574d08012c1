//! The engine: evaluates statements on the library's objects, and answers questions about them.
//!
//! Invariant: its only rules of its own are the built-in operators and casts on numbers, which
//! never wrap, unlike C++'s. Overloads, conversions and printing are `metart`'s, lifetimes
//! `metart::managed`'s, and state and equality `ustream`'s.

mod arithmetic;
mod calls;
mod catalogue;
mod changes;
mod commands;
mod complete;
mod data;
mod expressions;
mod graph;
mod groups;
mod guard;
mod inspect;
mod lambdas;
mod listeners;
mod names;
mod observer;
mod operators;
mod overloads;
mod queries;
mod replicas;
mod statements;
mod value;
mod variables;

pub use observer::Observer;
pub use replicas::parse_replica;

use crate::failure::{Failure, FailureKind, Result};
use crate::log::Fact;
use crate::protocol::{Evaluated, ResultFormat};
use crate::syntax::{Catch, Command, parse_line};
use changes::Changes;
use metart::Arg;
use metart::managed::{Handle, Permit};
use names::Namespaces;
use serde_json::json;
use std::collections::BTreeSet;
use value::Value;
use variables::Variables;

pub struct Engine {
    permit: Permit,
    variables: Variables,
    namespaces: Namespaces,
    observer: Option<Observer>,
    changes: Changes,
    /// No statement has had a side effect since `changes` was made.
    are_changes_current: bool,
    line: Line,
    callables: lambdas::Callables,
    /// Only a server's client has one.
    guard: Option<guard::Guard>,
    replicas: Vec<replicas::Attached>,
}

/// What the line that is running has done so far.
#[derive(Default)]
struct Line {
    format: ResultFormat,
    printed: Vec<String>,
    data: serde_json::Value,
    /// It has run some of the library, or changed something.
    has_side_effects: bool,
    is_reset: bool,
    /// What `save` has written.
    saved: Vec<u8>,
    /// It only answers a query, so a side effect is an error.
    is_query: bool,
    /// How many loops are running. Their statements give no results.
    loops: usize,
    /// How many lambdas are running.
    lambdas: usize,
    mentioned: BTreeSet<String>,
    assigned: BTreeSet<String>,
    results: usize,
    facts: Vec<Fact>,
}

impl Engine {
    pub fn new(permit: Permit, observer: Option<Observer>) -> Engine {
        let (variables, namespaces, changes, line) = Default::default();
        Engine {
            permit,
            variables,
            namespaces,
            observer,
            changes,
            are_changes_current: false,
            line,
            callables: Default::default(),
            guard: None,
            replicas: Vec::new(),
        }
    }

    /// A number, `nullptr` or nothing.
    fn plain(&self, value: Arg<'static>) -> Value {
        Handle::constant(self.permit, value).into()
    }

    /// `stream` is for a `load`, and the stream that comes back is that of a `save`.
    pub fn execute(
        &mut self,
        line: &str,
        format: ResultFormat,
        stream: &[u8],
    ) -> (Evaluated, Vec<u8>) {
        let _readings = match self.read_replicas() {
            Ok(readings) => readings,
            Err(failure) => return (failure.into(), Vec::new()),
        };
        self.line = Line { format, ..Line::default() };
        self.begin_statement();
        self.namespaces.clear_cache();
        let is_variable = |command: &Command| {
            command.rest.text.is_empty()
                && self.variables.get(line.trim().trim_end_matches(';')).is_some()
        };
        let outcome = match Command::parse(line).filter(|command| !is_variable(command)) {
            Some(command) => self.command(&command, stream).map(|()| self.line.has_side_effects),
            None => parse_line(line).and_then(|it| self.run(&it)).map(|()| !line.trim().is_empty()),
        };
        let permit = self.permit;
        self.lend(|| metart::managed::catch_up(permit));
        self.report_received();
        let Line {
            printed,
            data,
            has_side_effects,
            is_reset,
            saved,
            mentioned,
            assigned,
            mut facts,
            ..
        } = std::mem::take(&mut self.line);
        self.renew_variables();
        let is_step = *outcome.as_ref().unwrap_or(&has_side_effects);
        if let Some(observer) = self.observer.as_mut().filter(|_| is_step) {
            facts.extend(observer.changes(&self.variables, &mentioned, &assigned));
        }
        let text = (!printed.is_empty()).then(|| printed.join("\n"));
        (
            Evaluated { text, note: None, data, failure: outcome.err(), is_step, is_reset, facts },
            saved,
        )
    }

    /// Call it before anything that runs the library or changes a variable. It fails in a query.
    fn mark_side_effect(&mut self) -> Result<()> {
        if self.line.is_query {
            return Err(Failure::refused("only `eval` may call a function or change a value"));
        }
        (self.line.has_side_effects, self.are_changes_current) = (true, false);
        Ok(())
    }

    /// Reports a statement's value to the log, and in the format that the request asked for.
    fn report_result(&mut self, value: Value, style: metart::print::Style) -> Result<()> {
        let arg = value.arg()?;
        if self.line.loops > 0 || arg.form() == metart::Form::Void {
            return Ok(());
        }
        self.line.results += 1;
        if let Some(observer) = &mut self.observer {
            let Line { results, mentioned, facts, .. } = &mut self.line;
            facts.extend(observer.result(&value, *results, &self.variables, mentioned)?);
        }
        match self.line.format.clone() {
            ResultFormat::Rerun => {}
            ResultFormat::Text | ResultFormat::Echo => {
                let style = metart::print::Style {
                    shows_addresses: self.line.format == ResultFormat::Echo
                        && self.permissions().addresses,
                    ..style
                };
                let text =
                    self.callable_text(&value).map_or_else(|| value.handle.print(style), Ok)?;
                self.line.printed.push(text);
            }
            ResultFormat::Data { handle } => {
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
    fn catch(&mut self, failure: Failure, handler: Option<&Catch>) -> Result<()> {
        if failure.kind != FailureKind::Exception {
            return Err(failure);
        }
        self.line.facts.extend(self.observer.is_some().then(|| Fact::of_failure(&failure)));
        let Some(Catch { name, body }) = handler else {
            self.line.printed.push(failure.message);
            return Ok(());
        };
        // A type that no module describes is stood in for by its message.
        let thrown = failure.thrown.as_ref().and_then(|it| it.thrown_handle(self.permit));
        let message = failure.thrown.as_ref().and_then(|it| it.exception()?.what.as_ref());
        let text = || Handle::text(self.permit, message.unwrap_or(&failure.message).as_bytes());
        self.bind(name, thrown.unwrap_or_else(text).into(), None)?;
        self.run(body)
    }
}
