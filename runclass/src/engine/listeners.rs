//! Listeners: objects of a subclass that note each virtual call, so that a log holds those.

use super::inspect::summary;
use super::lambdas::Script;
use super::value::Value;
use super::{Engine, overloads};
use crate::failure::{At, Failure, Result};
use crate::log::{CALL, Fact, FactKind};
use crate::protocol::ResultFormat;
use crate::syntax::{Expr, ExprKind, quote};
use foldhash::HashMap;
use metart::callback::{Handler, Invocation, Returned, Subclass, SubclassBuilder, state_of};
use metart::managed::{self, Loans, peer};
use metart::{Arg, Form, Klass, Type};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How many calls of one statement the log lists, and the prompt. The log has a hash of the rest.
const MAX_LOGGED: usize = 1000;
const MAX_SHOWN: usize = 20;
const ARGUMENT_VALUES: usize = 60;

/// An object's address and class, by which its variable is found.
type Identity = (usize, Type);

struct Argument {
    name: String,
    /// A number or a text. Of an object, its class.
    text: String,
    /// With its fields.
    object: Option<(Identity, String)>,
}

struct Received {
    listener: Identity,
    method: &'static str,
    args: Vec<Argument>,
}

/// The library may call a listener from any thread.
#[derive(Default)]
struct Listeners {
    classes: HashMap<Type, Subclass>,
    /// By a listener's number, which is its state: its lambdas, by method.
    lambdas: HashMap<usize, HashMap<usize, Script>>,
    made: usize,
    received: Vec<Received>,
    /// The number and the hash of the calls past [`MAX_LOGGED`].
    further: (usize, u64),
}

fn listeners() -> MutexGuard<'static, Listeners> {
    static LISTENERS: LazyLock<Mutex<Listeners>> = LazyLock::new(Mutex::default);
    LISTENERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn identity(object: Arg) -> Identity {
    (object.address().addr(), object.ty())
}

fn argument(call: &Invocation, at: usize) -> metart::Result<Argument> {
    let (permit, arg, function) = (call.permit(), call.arg(at)?, call.function());
    let name = Some(function.params[at].name.clone()).filter(|it| !it.is_empty());
    let name = name.unwrap_or_else(|| format!("argument{}", at + 1));
    let bytes = managed::is_measured(function, at).then(|| Loans::new(call).measured(at)).flatten();
    // What the callee is to fill in may hold anything.
    let is_input = arg.is_const() || !matches!(arg.form(), Form::Lvalue | Form::Pointer);
    let is_short = !arg.ty().is_class() || metart::container::is_text(arg.shape());
    let (text, object) = match bytes {
        Some(bytes) => (quote(bytes), None),
        None if arg.is_null() => ("nullptr".to_owned(), None),
        None if is_short && !is_input => (format!("{}", arg.shape()), None),
        None if is_short
            || (is_input && arg.shape().is_place() && managed::is_small_value(arg.ty())) =>
        {
            (summary(permit, arg, ARGUMENT_VALUES), None)
        }
        None => {
            let object =
                if arg.form() == Form::Pointer { arg.object(permit)? } else { arg }.most_derived();
            let fields = summary(permit, object, ARGUMENT_VALUES);
            (object.ty().name().to_owned(), Some((identity(object), fields)))
        }
    };
    Ok(Argument { name, text, object })
}

/// The override of the method with this index.
struct Listen(usize);

impl Handler for Listen {
    fn call(&self, call: &Invocation) -> metart::Result<Returned> {
        let args = (0..call.len()).map(|at| argument(call, at)).collect::<metart::Result<_>>()?;
        let received =
            Received { listener: identity(call.object()), method: &call.function().name, args };
        let script = listeners().receive(received, call.state(), self.0);
        match script.map(|it| it.run(call)).transpose()?.flatten() {
            Some(returned) => Ok(returned),
            None if call.function().is_pure => call.finish_with_default(),
            None => call.call_base(),
        }
    }
}

impl Listeners {
    fn receive(&mut self, call: Received, listener: usize, method: usize) -> Option<Script> {
        if self.received.len() < MAX_LOGGED {
            self.received.push(call);
        } else {
            let (text, (count, hash)) = (call.text(&|_| None), self.further);
            self.further = (count + 1, xxh3_64_with_seed(text.as_bytes(), hash));
        }
        self.lambdas.get(&listener)?.get(&method).cloned()
    }

    fn subclass(&mut self, class: Klass) -> Result<Subclass> {
        if let Some(&known) = self.classes.get(&class.ty()) {
            return Ok(known);
        }
        let mut builder = SubclassBuilder::new(class)?;
        if builder.methods().is_empty() {
            return Err(Failure::refused(format!("`{class}` has no virtual method to listen to")));
        }
        for (index, method) in builder.methods().iter().enumerate() {
            if method.function.is_pure || method.check().is_ok() {
                builder.set(index, Listen(index))?;
            }
        }
        Ok(*self
            .classes
            .entry(class.ty())
            .insert_entry(builder.build("the listener", dispose)?)
            .get())
    }
}

fn dispose(listener: usize, object: *mut u8) {
    listeners().lambdas.remove(&listener);
    peer::note_destroyed(object);
}

impl Received {
    fn text(&self, variable: &dyn Fn(Identity) -> Option<String>) -> String {
        let each = |it: &Argument| {
            it.object.as_ref().and_then(|it| variable(it.0)).unwrap_or(it.text.clone())
        };
        let listener = variable(self.listener).unwrap_or_else(|| self.listener.1.name().to_owned());
        format!(
            "{listener}.{}({})",
            self.method,
            self.args.iter().map(each).collect::<Vec<_>>().join(", ")
        )
    }
}

impl Engine {
    /// `listener(Class, arguments...)`.
    pub(super) fn listener(&mut self, class: &Expr, args: &[Expr]) -> Result<Value> {
        let qualified = self.as_qualified_name(class);
        let ExprKind::Name(name) = &qualified.as_ref().unwrap_or(class).kind else {
            return Err(Failure::refused("`listener` takes the name of a class").at(class.span));
        };
        self.enable_callbacks()?;
        let class = Klass::of(self.namespaces.get_type(name)?).at(name.span)?;
        let subclass = listeners().subclass(class).at(name.span)?;
        let made = self.invoke(subclass.constructors(), None, args)?;
        let number = {
            let mut all = listeners();
            all.made += 1;
            let number = all.made;
            all.lambdas.insert(number, HashMap::default());
            number
        };
        made.handle.attach(subclass, number)?;
        Ok(made)
    }

    /// `listener.method = lambda`. It is false for any other assignment.
    pub(super) fn override_method(&mut self, target: &Expr, value: &Value) -> Result<bool> {
        let (member, overload) = overloads::split(target);
        let (Some(script), ExprKind::Member(object, method)) =
            (self.script_of(value), &member.kind)
        else {
            return Ok(false);
        };
        let ExprKind::Name(name) = &object.kind else { return Ok(false) };
        let Some(Ok(listener)) = self.variable(&name.text).map(|it| it.object()) else {
            return Ok(false);
        };
        let is_field =
            matches!(listener.find_member(&method.text), Some((_, metart::Member::Field(_))));
        let Some((number, _)) = state_of(listener.arg()?).filter(|_| !is_field) else {
            return Ok(false);
        };
        let wanted = format!("{}{}", method.text, overload.unwrap_or_default());
        let builder = SubclassBuilder::new(Klass::of(listener.handle.ty())?)?;
        let found = builder.suiting(&wanted, &script.arity(), &[]).at(method.span)?;
        self.mark_side_effect()?;
        let lambdas = found.into_iter().map(|it| (it.0, script.clone()));
        listeners().lambdas.entry(number).or_default().extend(lambdas);
        Ok(true)
    }

    /// Shows and logs the calls that listeners have received during this line.
    pub(super) fn report_received(&mut self) {
        let (received, (further, hash)) = {
            let mut all = listeners();
            (std::mem::take(&mut all.received), std::mem::take(&mut all.further))
        };
        if received.is_empty() {
            return;
        }
        let values = self.variables.values(self.variables.names());
        let variable = |(address, class): Identity| {
            let is_it = |it: &Arg| {
                it.address().addr() == address && it.ty().is_class() && class.is_a(it.ty())
            };
            values.iter().find(|it| is_it(&it.1.loaded())).map(|it| it.0.to_owned())
        };
        let mut calls: Vec<_> = received.iter().map(|it| it.text(&variable)).collect();
        if matches!(self.line.format, ResultFormat::Text | ResultFormat::Echo) {
            let more = (calls.len() + further).checked_sub(MAX_SHOWN).filter(|&it| it > 0);
            let shown = calls.iter().take(MAX_SHOWN).map(|it| format!("<- {it}"));
            self.line.printed.splice(0..0, shown.chain(more.map(|it| format!("<- and {it} more"))));
        }
        if self.observer.is_none() {
            return;
        }
        calls.extend(
            (further > 0).then(|| format!("and {further} more, with the hash {hash:016x}")),
        );
        let call =
            |(value, number)| Fact { kind: FactKind::Call, path: format!("{CALL}{number}"), value };
        self.line.facts.extend(calls.into_iter().zip(1..).map(call));
        for (Received { args, .. }, number) in received.into_iter().zip(1..) {
            for Argument { name, object, .. } in args {
                let path = format!("{CALL}{number}.{name}");
                self.line.facts.extend(object.map(|it| Fact {
                    kind: FactKind::State,
                    path,
                    value: it.1,
                }));
            }
        }
    }
}
