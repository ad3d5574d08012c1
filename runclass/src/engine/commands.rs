//! The commands that the engine answers. `rebuild`, `record` and `quit` are its session's.

use super::catalogue::{self, Description, Listing, table};
use super::value::Value;
use super::{Engine, names};
use crate::failure::{At, Failure, Result};
use crate::span::Span;
use crate::syntax::{Command, Expr, ExprKind, Name, Verb, parse_expression};
use metart::print::Style;
use metart::{Member, Symbol};
use ustream::handles;

const STATEMENTS: &str = "\
Statements read like C++, one to a line:
  v = Vec(1, 2)             make an object; `Vec v(1, 2)` works too
  v.length()  v.x_ = 3      call a method; read or write any field
  ns::f({1, 2}, &out)       a function, with a list and an out-parameter
  assert v == Vec(3, 2)     fail unless it holds
  try v.at(9)               print an exception and carry on
  delete v                  drop a variable

Commands:";

/// How many values of each variable `objects` shows.
const LISTED_VALUES: usize = 4;

impl Engine {
    pub(super) fn command(&mut self, command: &Command, stream: &[u8]) -> Result<()> {
        let Command { verb, rest } = command;
        let usage = || Failure::syntax(format!("write `{}`", verb.usage()));
        let or_say = |text: String, otherwise: &str| {
            if text.is_empty() { otherwise.to_owned() } else { text }
        };
        let text = match (verb, rest.text.as_str()) {
            (Verb::Classes, pattern) => {
                or_say(Listing::table(catalogue::classes(pattern)), "no class has that in its name")
            }
            (Verb::Search | Verb::Show, "") => return Err(usage()),
            (Verb::Search, pattern) => {
                or_say(Listing::table(catalogue::search(pattern)), "nothing has that in its name")
            }
            (Verb::Describe, "") => catalogue::overview(),
            (Verb::Describe | Verb::Help, name) if !name.is_empty() => {
                self.describe(rest).at(rest.span)?.to_string()
            }
            (Verb::Objects, "") => {
                let nodes = self.variables.nodes();
                or_say(
                    table(nodes.iter().map(|it| [it.expression.clone(), it.brief(LISTED_VALUES)])),
                    "there are no variables",
                )
            }
            (Verb::Help, _) => {
                let commands = table(
                    Verb::ALL.iter().map(|it| [format!("  {}", it.0.usage()), it.3.to_owned()]),
                );
                format!("{STATEMENTS}\n{commands}")
            }
            (Verb::Show, text) => {
                let value = self.operand(text, rest.span)?;
                return self.report_result(
                    value,
                    Style {
                        depth: 16,
                        items: 10_000,
                        values: 100_000,
                        text: 1 << 20,
                        ..Style::default()
                    },
                );
            }
            (Verb::Save | Verb::Load, _) => {
                let (subject, file) =
                    command.split_file().filter(|it| !it.0.is_empty()).ok_or_else(usage)?;
                return if *verb == Verb::Save {
                    self.save(subject, rest.span)
                } else {
                    self.load(subject, file, stream, rest.span)
                };
            }
            (Verb::Reset, "") => {
                self.mark_side_effect()?;
                self.line.is_reset = true;
                self.variables.newest_first().iter().for_each(|it| self.drop_variable(it));
                self.namespaces = Default::default();
                return self.bind_replicas();
            }
            (Verb::Record | Verb::Quit, _) => {
                return Err(Failure::refused("only the prompt and scripts have this command"));
            }
            _ => return Err(usage()),
        };
        self.line.printed.push(text);
        Ok(())
    }

    /// The value of an expression that lies at `span` in the line.
    fn operand(&mut self, text: &str, span: Span) -> Result<Value> {
        let placed = format!("{:1$}{text}", "", span.start);
        self.evaluate(&parse_expression(&placed)?)
    }

    fn describe(&self, name: &Name) -> Result<Description> {
        let of_object = match parse_expression(&name.text) {
            Ok(Expr { kind: ExprKind::Member(object, member), .. }) => {
                self.member_of(&object, &member.text).map(|member| match member {
                    Member::Method(method) => Symbol::Function(method),
                    Member::Field(field) => Symbol::Variable(field),
                })
            }
            Ok(expr)
                if !matches!(expr.kind, ExprKind::Name(_))
                    || self.variables.get(&name.text).is_some() =>
            {
                self.classes_of(&expr).last().map(|class| Symbol::Type(class.ty()))
            }
            _ => None,
        };
        of_object.map_or_else(
            || self.describe_declared(name),
            |symbol| Ok(catalogue::describe(self.permit, &name.text, symbol)),
        )
    }

    /// A name may lack its namespace here, since a wrong guess does no harm.
    pub(super) fn describe_declared(&self, name: &Name) -> Result<Description> {
        let (first, rest) = name.text.split_at(name.text.find("::").unwrap_or(name.text.len()));
        let guess =
            || metart::find(&format!("{}{rest}", names::only_match(first, |_| true)?)).ok()?;
        let symbol = self.symbol(name).or_else(|failure| guess().ok_or(failure))?;
        Ok(catalogue::describe(self.permit, &name.text, symbol))
    }

    fn save(&mut self, subject: &str, span: Span) -> Result<()> {
        let value = self.operand(subject, span)?;
        let object = if value.arg()?.loaded().form() == metart::Form::Pointer {
            value.object()?
        } else {
            value
        };
        self.line.saved = handles::dump(&object.handle)?;
        self.mark_side_effect()
    }

    fn load(&mut self, subject: &str, file: &str, stream: &[u8], span: Span) -> Result<()> {
        let name = Name {
            text: subject.to_owned(),
            span: Span { end: span.start + subject.len(), ..span },
        };
        if !subject.chars().all(crate::syntax::is_word_character)
            || subject.starts_with(char::is_numeric)
        {
            return Err(Failure::syntax(format!("write `{}`", Verb::Load.usage())).at(name.span));
        }
        self.permissions().check_load(stream).map_err(|error| error.context(file))?;
        let object = handles::load(self.permit, stream).map_err(|error| error.context(file))?;
        self.bind(&name, object.into(), None)
    }
}
