//! Statements: declarations, assignments to variables, assertions and loops.

use super::Engine;
use super::inspect::{Node, summary};
use super::value::Value;
use crate::failure::{At, Failure, FailureKind, Result};
use crate::log::RESULT;
use crate::protocol::ResultFormat;
use crate::syntax::{
    Declaration, Expr, ExprKind, Initializer, Name, Operator, Statement, TypeName,
};
use metart::print::Style;
use metart::{Form, Type, managed, suggest};

/// A result's share of the screen. `show` prints more.
fn result_style() -> Style {
    Style { depth: 3, values: 150, items: 100, text: 10_000, ..Style::default() }
}

/// How many values of an object the prompt shows as it is assigned, and an assertion as it fails.
const ECHOED_VALUES: usize = 6;
const ASSERTED_VALUES: usize = 40;

impl Engine {
    pub(super) fn run(&mut self, statements: &[Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        self.begin_statement();
        match statement {
            Statement::Expression(
                expr @ Expr {
                    kind:
                        ExprKind::Assign(..) | ExprKind::PreIncrement(..) | ExprKind::PostIncrement(..),
                    ..
                },
            ) => self.evaluate(expr).map(drop),
            Statement::Expression(expr) if self.as_declaration(expr).is_some() => {
                self.as_declaration(expr).iter().try_for_each(|it| self.declare(it))
            }
            Statement::Expression(expr) => {
                let value = self.evaluate(expr)?;
                self.report_result(value, result_style()).at(expr.span)
            }
            Statement::Declaration(declaration) => self.declare(declaration),
            Statement::Assert(condition) => self.assert(condition),
            Statement::Delete(names) => names.iter().try_for_each(|name| self.delete(name)),
            Statement::UsingNamespace(name) => {
                self.namespaces.add(name).and_then(|()| self.mark_side_effect())
            }
            Statement::Try(body, handler) => {
                self.run(body).or_else(|failure| self.catch(failure, handler.as_ref()))
            }
            Statement::For { start, condition, step, body } => {
                self.line.loops += 1;
                let outcome =
                    self.run(start).and_then(|()| self.repeat(condition, step.as_ref(), body));
                self.line.loops -= 1;
                for statement in start {
                    if let Statement::Declaration(declaration) = statement {
                        self.variables.remove(&declaration.name.text);
                    }
                }
                outcome
            }
        }
    }

    /// `T* p`, which is a product to a parser that knows no types.
    fn as_declaration(&self, expr: &Expr) -> Option<Declaration> {
        let ExprKind::Binary(Operator { symbol: "*", .. }, left, right) = &expr.kind else {
            return None;
        };
        let (ExprKind::Name(ty), ExprKind::Name(name)) = (&left.kind, &right.kind) else {
            return None;
        };
        let is_type = self.variables.get(&ty.text).is_none() && self.namespaces.is_scope(&ty.text);
        let ty = TypeName { name: ty.clone(), is_const: false, pointers: 1, is_reference: false };
        is_type.then(|| Declaration {
            ty,
            name: name.clone(),
            initializer: Initializer::Arguments(Vec::new()),
        })
    }

    fn repeat(&mut self, condition: &Expr, step: Option<&Expr>, body: &[Statement]) -> Result<()> {
        while self.test(condition)? {
            self.run(body)?;
            step.map(|step| self.evaluate(step)).transpose()?;
        }
        Ok(())
    }

    fn assert(&mut self, condition: &Expr) -> Result<()> {
        let message = match &condition.kind {
            ExprKind::Binary(operator, left, right) if operator.symbol == "&&" => {
                return self.assert(left).and_then(|()| self.assert(right));
            }
            ExprKind::Binary(operator, left, right)
                if managed::Operator::holds(operator.symbol, None).is_some() =>
            {
                let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
                let answer = self.binary(operator.symbol, &left, &right).at(operator.span)?;
                if self.truth(&answer).at(condition.span)? {
                    return Ok(());
                }
                let [left, right] =
                    [left.arg()?, right.arg()?].map(|it| summary(self.permit, it, ASSERTED_VALUES));
                format!("the assertion fails: {left} {} {right}", operator.symbol)
            }
            _ if self.test(condition)? => return Ok(()),
            _ => "the assertion fails".to_owned(),
        };
        Err(Failure::new(FailureKind::Assertion, message).at(condition.span))
    }

    fn delete(&mut self, name: &Name) -> Result<()> {
        if self.variables.get(&name.text).is_none() {
            let hint = suggest::hint(&name.text, self.variables.names());
            return Err(Failure::not_found(format!("there is no variable `{}`{hint}", name.text))
                .at(name.span));
        }
        self.mark_side_effect()?;
        self.drop_variable(&name.text);
        Ok(())
    }

    /// A destructor may call a lambda.
    pub(super) fn drop_variable(&mut self, name: &str) {
        let variable = self.variables.take(name);
        self.lend(|| drop(variable));
    }

    fn declare(&mut self, Declaration { ty, name, initializer }: &Declaration) -> Result<()> {
        let is_auto = ty.name.text == "auto";
        let declared = if is_auto { None } else { Some(self.namespaces.whole_type(ty)?) };
        let value = match (initializer, declared) {
            (Initializer::Array { len, items }, Some(element)) => {
                self.array(element.ty, len.as_ref(), items.as_ref()).at(name.span)?
            }
            (Initializer::Arguments(args), Some(it)) if !ty.is_reference => {
                self.construct(it.ty, args).at(name.span)?
            }
            (Initializer::Value(expr), _) => {
                let value = self.evaluate(expr)?;
                self.initialise(declared.map(|it| it.ty), ty.is_reference, value).at(expr.span)?
            }
            _ => {
                return Err(Failure::syntax(format!("`{}` needs a value: add `= ...`", name.text))
                    .at(name.span));
            }
        };
        let value = if ty.is_const && ty.pointers == 0 { value.into_const()? } else { value };
        let declared = value
            .arg()?
            .shape()
            .is_place()
            .then_some(value.arg()?.ty())
            .or(declared.map(|it| it.ty));
        self.bind(name, value, declared)
    }

    fn initialise(&mut self, ty: Option<Type>, is_reference: bool, value: Value) -> Result<Value> {
        let arg = value.arg()?;
        let (is_place, own) = (arg.shape().is_place(), arg.ty());
        if is_place
            && (is_reference || value.is_temporary())
            && ty.is_none_or(|ty| own == ty || is_reference && own.is_a(ty))
        {
            return Ok(value);
        }
        self.mark_side_effect()?;
        match ty {
            Some(ty) => value.converted(ty),
            None if is_place && own.is_class() => value.converted(own).map_err(|failure| Failure {
                message: format!("{failure}; `auto` copies, and `auto&` would not"),
                ..failure
            }),
            None => value.into_stored(),
        }
    }

    fn array(&mut self, element: Type, len: Option<&Expr>, items: Option<&Expr>) -> Result<Value> {
        let items = match items {
            Some(items) => self.evaluate(items)?,
            None => Value::list(self.permit, Vec::new())?,
        };
        let len = match len {
            Some(len) => self.evaluate(len)?.index().at(len.span)?,
            None => {
                metart::container::len(items.arg()?)? + usize::from(items.arg()?.shape().is_text())
            }
        };
        self.mark_side_effect()?;
        items.converted(Type::array_of(element, len)?)
    }

    /// Gives `name` to a value, and shows it.
    pub(super) fn bind(&mut self, name: &Name, value: Value, declared: Option<Type>) -> Result<()> {
        let refusal = match value.arg()?.form() {
            Form::Void => "this gives no value to keep",
            _ if name.text == RESULT => "`_` stands for a result in the log: choose another name",
            _ => "",
        };
        if !refusal.is_empty() {
            return Err(Failure::refused(refusal).at(name.span));
        }
        self.guard_binding(&name.text)?;
        self.mark_side_effect()?;
        let old = self.variables.get(&name.text).map(|it| it.value.clone());
        self.variables.bind(&name.text, value, declared);
        self.lend(|| drop(old));
        self.note_assigned(&name.text);
        Ok(())
    }

    pub(super) fn note_assigned(&mut self, name: &str) {
        if self.observer.is_some() {
            self.line.assigned.insert(name.to_owned());
        }
        match self.line.format {
            _ if self.line.loops + self.line.lambdas > 0 => {}
            ResultFormat::Echo => {
                let node = self.variables.get(name).and_then(|it| Node::root(name, &it.value).ok());
                let echo = node.map(|it| format!("{name} = {}", it.brief(ECHOED_VALUES)));
                self.line.printed.extend(echo);
            }
            ResultFormat::Data { .. } => self.line.data = self.variable_data(name),
            ResultFormat::Text | ResultFormat::Rerun => {}
        }
    }
}
