//! Lambdas and functions, as arguments that the library calls.
//!
//! A lambda looks its variables up when it runs. So the engine lends itself out while library code runs,
//! and a lambda borrows it back.

use super::Engine;
use super::value::Value;
use crate::failure::{Failure, Result, count};
use crate::syntax::{Expr, ExprKind, Lambda};
use foldhash::HashMap;
use metart::callback::{Callable, Callback, Closure, Handler, Invocation, Returned, Signature};
use metart::managed::{self, Loans};
use metart::{Arg, Error, ErrorKind, Form, Symbol};
use std::cell::Cell;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::thread::{self, ThreadId};

thread_local! {
    static LENT: Cell<Option<Box<Engine>>> = const { Cell::new(None) };
}

/// The library may keep a pointer to any of them, so none is freed. The same text gives the same one.
#[derive(Default)]
pub struct Callables {
    by_text: HashMap<String, (&'static Closure<'static>, Option<Script>)>,
    /// Tells this engine from the others of a server.
    owner: Arc<()>,
}

/// A lambda, with the engine and the thread that it belongs to.
#[derive(Clone)]
pub struct Script {
    pub lambda: Arc<Lambda>,
    owner: Arc<()>,
    thread: ThreadId,
}

impl Script {
    pub fn arity(&self) -> RangeInclusive<usize> {
        self.lambda.params.len()..=self.lambda.params.len()
    }

    /// `None` if the lambda gives no value.
    pub fn run(&self, call: &Invocation) -> metart::Result<Option<Returned>> {
        if thread::current().id() != self.thread {
            let cause = "a lambda runs only on the thread of the statements";
            return Err(Error::new(
                ErrorKind::Unavailable,
                format!("`{}`: {cause}", self.lambda.text),
            ));
        }
        managed::in_callback(call.permit(), || {
            let mut lent = LENT.take();
            let own =
                lent.as_deref_mut().filter(|it| Arc::ptr_eq(&it.callables.owner, &self.owner));
            // Whatever else has run the library has not lent the variables.
            let outcome = match own {
                Some(engine) => engine.run_callback(self, call),
                None => Engine::new(call.permit(), None).run_callback(self, call),
            };
            LENT.set(lent);
            outcome.map_err(|failure| {
                failure.thrown.clone().unwrap_or_else(|| Error::foreign(failure))
            })
        })
    }
}

impl Handler for Script {
    fn call(&self, call: &Invocation) -> metart::Result<Returned> {
        self.run(call)?.map_or_else(|| call.finish(Arg::VOID), Ok)
    }
}

impl Callable for Script {
    fn arity(&self) -> RangeInclusive<usize> {
        self.arity()
    }

    fn bind(&self, signature: &'static Signature) -> metart::Result<Callback> {
        Ok(Callback::new(signature, self.clone()))
    }
}

impl Engine {
    /// Runs something that may run library code, during which lambdas can use the engine.
    pub(super) fn lend<T>(&mut self, body: impl FnOnce() -> T) -> T {
        if self.callables.by_text.is_empty() {
            return body();
        }
        let lent = std::mem::replace(self, Engine::new(self.permit, None));
        let outer = LENT.replace(Some(lent.into()));
        let result = body();
        *self = *LENT.replace(outer).expect("each lambda gives it back");
        result
    }

    /// The library would run them outside the client's own calls, and so outside its permissions.
    pub(super) fn enable_callbacks(&self) -> Result<()> {
        if self.guard.is_some() {
            return Err(Failure::refused(
                "this server lets its clients give the library no callback",
            ));
        }
        managed::enable_callbacks(self.permit, None);
        Ok(())
    }

    fn callable(
        &mut self,
        text: &str,
        make: impl FnOnce() -> (Closure<'static>, Option<Script>),
    ) -> Result<Value> {
        self.enable_callbacks()?;
        let closure = self
            .callables
            .by_text
            .entry(text.to_owned())
            .or_insert_with(|| {
                let (closure, script) = make();
                (Box::leak(Box::new(closure)), script)
            })
            .0;
        Ok(self.plain(closure.into()))
    }

    pub(super) fn lambda(&mut self, lambda: &Arc<Lambda>) -> Result<Value> {
        let (owner, thread) = (self.callables.owner.clone(), thread::current().id());
        let script = Script { lambda: lambda.clone(), owner, thread };
        self.callable(&lambda.text, || (Closure::new(script.clone()), Some(script)))
    }

    /// Like [`Engine::evaluate`], where the name of a function stands for that function.
    pub(super) fn evaluate_callable(&mut self, expr: &Expr) -> Result<Value> {
        let named = if let ExprKind::Unary("&", operand) = &expr.kind { operand } else { expr };
        if let ExprKind::Name(name) = &named.kind
            && self.variables.get(&name.text).is_none()
            && let Ok(Some(Symbol::Function(function))) = self.namespaces.find(&name.text)
        {
            return self.callable(&function.qualified_name(), || (Closure::new(function), None));
        }
        self.evaluate(expr)
    }

    fn callable_at(&self, value: &Value) -> Option<(&String, &Option<Script>)> {
        let address = value.arg().ok().filter(|it| it.form() == Form::Pointer)?.address();
        let is_it = |closure: &Closure| Arg::from(closure).address() == address;
        self.callables.by_text.iter().find(|it| is_it(it.1.0)).map(|(text, it)| (text, &it.1))
    }

    /// How a lambda or a function was written.
    pub(super) fn callable_text(&self, value: &Value) -> Option<String> {
        self.callable_at(value).map(|it| it.0.clone())
    }

    pub(super) fn script_of(&self, value: &Value) -> Option<Script> {
        self.callable_at(value)?.1.clone()
    }

    fn run_callback(&mut self, script: &Script, call: &Invocation) -> Result<Option<Returned>> {
        let mut loans = Loans::new(call);
        let passed = Signature::passed(call.function(), &script.arity()).unwrap_or_default();
        let argument =
            |at| match managed::is_measured(call.function(), at).then(|| loans.measured(at)) {
                Some(Some(bytes)) => Ok(managed::Handle::text(self.permit, bytes).into()),
                _ => Ok(loans.argument(at)?.into()),
            };
        let args = passed.into_iter().map(argument).collect::<Result<_>>()?;
        let Some(result) = self.run_lambda(&script.lambda, args)? else { return Ok(None) };
        Ok(Some(loans.finish(&result.operand()?, None)?))
    }

    /// Its parameters hide the variables of their names meanwhile.
    pub(super) fn run_lambda(
        &mut self,
        lambda: &Lambda,
        args: Vec<Value>,
    ) -> Result<Option<Value>> {
        const MAX_DEPTH: usize = 32;
        if args.len() != lambda.params.len() || self.line.lambdas == MAX_DEPTH {
            return Err(Failure::refused(match self.line.lambdas {
                MAX_DEPTH => format!("lambdas call each other over {MAX_DEPTH} deep"),
                _ => format!("`{}` takes {}", lambda.text, count(lambda.params.len(), "argument")),
            }));
        }
        let mut hidden = Vec::new();
        for (name, value) in lambda.params.iter().zip(args) {
            hidden.push((&name.text, self.variables.take(&name.text)));
            let declared = value.handle.shape().is_place().then(|| value.handle.ty());
            self.variables.bind(&name.text, value, declared);
        }
        self.line.lambdas += 1;
        let result =
            |engine: &mut Engine| lambda.result.as_ref().map(|it| engine.evaluate(it)).transpose();
        let outcome = self.run(&lambda.body).and_then(|()| result(self));
        self.line.lambdas -= 1;
        hidden
            .into_iter()
            .rev()
            .for_each(|(name, variable)| self.variables.restore(name, variable));
        // Its spans are of the line on which it was written.
        outcome.map_err(|failure| match failure.span {
            Some(_) if self.line.lambdas == 0 => Failure {
                message: format!("in `{}`: {failure}", lambda.text),
                span: None,
                ..failure
            },
            _ => Failure { span: None, ..failure },
        })
    }
}
