//! Holds the statements of a server's client to its permissions.
//!
//! Invariant: a value that was computed from a private field is const, and so is all that is reached
//! from it, unless it is a copy of a number or a text.

use super::Engine;
use super::value::Value;
use crate::failure::{Failure, Result};
use crate::syntax::Expr;
use foldhash::HashSet;
use metart::managed::{Handle, may_point};
use metart::{Arg, Field, Form, Method, Type, container};
use metart_remote::Permissions;
use std::rc::Rc;

/// What the operands so far of the expression that is being evaluated have come from.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Eq, Ord)]
enum Source {
    #[default]
    Public,
    Private,
    /// Being const does not protect what its pointers lead to.
    PrivateWithPointers,
}

pub struct Guard {
    permissions: Permissions,
    max_variables: usize,
    source: Source,
    protected_variables: HashSet<String>,
    has_updated: bool,
}

impl Engine {
    pub fn restrict(&mut self, permissions: Permissions, max_variables: usize) {
        let (source, protected_variables, has_updated) = Default::default();
        self.guard =
            Some(Guard { permissions, max_variables, source, protected_variables, has_updated });
    }

    pub fn permissions(&self) -> Permissions {
        self.guard.as_ref().map_or(Permissions::ALL, |it| it.permissions)
    }

    /// Gives a name to an object that other clients hold too.
    pub fn share(&mut self, name: &str, object: Rc<Handle>, is_protected: bool) {
        self.variables.bind(name, Value::shared(object), None);
        self.guard
            .iter_mut()
            .for_each(|it| it.protected_variables.extend(is_protected.then(|| name.into())));
    }

    /// Whether a method that is not const has run, or an object was assigned to, since this was asked.
    pub fn take_has_updated(&mut self) -> bool {
        self.guard.as_mut().is_some_and(|it| std::mem::take(&mut it.has_updated))
    }

    fn source(&self) -> Source {
        self.guard.as_ref().map_or(Source::Public, |it| it.source)
    }

    fn replace_source(&mut self, source: Source) -> Source {
        self.guard.as_mut().map_or(Source::Public, |it| std::mem::replace(&mut it.source, source))
    }

    fn add_source(&mut self, source: Source) {
        self.replace_source(self.source().max(source));
    }

    pub(super) fn begin_statement(&mut self) {
        self.replace_source(Source::Public);
    }

    pub(super) fn evaluate(&mut self, expr: &Expr) -> Result<Value> {
        let outer = self.replace_source(Source::Public);
        let value = self.compute(expr);
        if self.replace_source(outer) == Source::Public {
            return value;
        }
        let value = value?;
        let arg = value.arg()?;
        let is_string = arg.ty().standard().is_some() && container::is_text(arg.shape());
        if arg.form() == Form::Void || arg.number().is_some() || is_string {
            return value.into_stored();
        }
        let has_pointers = may_point(arg.ty()) || arg.form() == Form::List;
        self.add_source(if has_pointers { Source::PrivateWithPointers } else { Source::Private });
        Ok(value.handle.loaded()?.to_const()?.into())
    }

    pub(super) fn guard_read(&mut self, field: Field) -> Result<()> {
        if self.permissions().protects(field) {
            self.add_source(Source::Private);
        }
        Ok(self.permissions().check_read(field)?)
    }

    pub(super) fn guard_variable(&mut self, name: &str) {
        if self.guard.as_ref().is_some_and(|it| it.protected_variables.contains(name)) {
            self.add_source(Source::Private);
        }
    }

    pub(super) fn guard_binding(&mut self, name: &str) -> Result<()> {
        let Some(guard) = &mut self.guard else { return Ok(()) };
        if self.variables.get(name).is_none() && self.variables.count() >= guard.max_variables {
            let limit = guard.max_variables;
            return Err(Failure::refused(format!(
                "a client may hold {limit} objects (see --max-objects): delete some"
            )));
        }
        match guard.source {
            Source::Public => guard.protected_variables.remove(name),
            _ => guard.protected_variables.insert(name.to_owned()),
        };
        Ok(())
    }

    /// For an assignment to an object, or to this field of it.
    pub(super) fn guard_write(&mut self, field: Option<Field>) -> Result<()> {
        field.map_or(Ok(()), |field| self.permissions().check_write(field))?;
        if self.source() != Source::Public {
            return Err(Permissions::protected().into());
        }
        self.guard.iter_mut().for_each(|it| it.has_updated = true);
        Ok(())
    }

    pub(super) fn guard_index(&self, container: &Value) -> Result<()> {
        let arg = container.arg()?.loaded();
        // A class with no `operator[]` of its own is indexed through its conversion to a pointer.
        let converts = arg.ty().class().is_some() && arg.own_method("operator[]").is_none();
        if arg.form() == Form::Pointer || converts && container::len(arg).is_err() {
            self.permissions().check_addresses()?;
        }
        Ok(())
    }

    /// The page reaches an object's bases by casts, so those are always allowed.
    pub(super) fn guard_cast(
        &mut self,
        value: &Value,
        target: Type,
        is_reference: bool,
    ) -> Result<()> {
        let base = value.handle.ty().subobjects().iter().find(|it| it.ty == target && is_reference);
        match base {
            Some(base) if base.is_public || self.permissions().private_writes => {}
            Some(_) => self.add_source(Source::Private),
            None if is_reference || target.pointee().is_some() => {
                self.permissions().check_casts()?
            }
            None => {}
        }
        Ok(())
    }

    /// Gets the arguments of a call from `arguments`, and fails if the call is not allowed.
    pub(super) fn guard_call(
        &mut self,
        method: Method,
        this: Option<&Value>,
        names: &[String],
        arguments: impl FnOnce(&mut Engine) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let of_receiver = self.replace_source(Source::Public);
        let values = arguments(self)?;
        let Some(guard) = &mut self.guard else { return Ok(values) };
        let operands = values.iter().map(Value::operand).collect::<Result<Vec<_>>>()?;
        let (args, names) = (
            Vec::from_iter(operands.iter().map(|it| it.arg())),
            Vec::from_iter(names.iter().map(|it| &**it)),
        );
        let receiver = this.map_or(Ok(Arg::VOID), Value::arg)?;
        let function = match method.select(&receiver, &args, &names) {
            Err(error)
                if error.kind() == metart::ErrorKind::Const && of_receiver != Source::Public =>
            {
                None
            }
            plan => Some(plan?.function()),
        };
        let is_update = function.is_none_or(|it| it.needs_object() && !it.is_const);
        if guard.source == Source::PrivateWithPointers || is_update && of_receiver != Source::Public
        {
            return Err(Permissions::protected().into());
        }
        function
            .map_or(Ok(()), |it| guard.permissions.check_call(it, this.map(|it| it.handle.ty())))?;
        guard.has_updated |= is_update;
        self.add_source(of_receiver);
        drop(operands);
        Ok(values)
    }
}
