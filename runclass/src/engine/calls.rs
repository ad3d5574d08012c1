//! Calls of constructors, methods and functions, and their out-parameters.

use super::value::Value;
use super::{Engine, overloads};
use crate::failure::{At, Failure, Result};
use crate::syntax::{Expr, ExprKind, Name};
use metart::managed::parameters::{fitting, written_type};
use metart::managed::{Handle, Permit};
use metart::model::TypeKind;
use metart::{Arg, Form, Klass, Member, Method, Symbol, Type};

impl Engine {
    pub(super) fn call(&mut self, whole: &Expr, args: &[Expr]) -> Result<Value> {
        let (callee, overload) = overloads::split(whole);
        let qualified = self.as_qualified_name(callee);
        let callee = qualified.as_ref().unwrap_or(callee);
        let functor = match &callee.kind {
            ExprKind::Name(name) if self.variables.get(&name.text).is_none() => {
                match self.namespaces.find(&name.text).at(name.span)? {
                    Some(Symbol::Type(ty)) if overload.is_some() => {
                        let constructor =
                            overloads::select(Klass::of(ty)?.constructors(), overload);
                        return self.invoke(constructor?, None, args).at(name.span);
                    }
                    Some(Symbol::Type(ty)) => return self.construct(ty, args).at(name.span),
                    Some(Symbol::Function(function)) => {
                        let function = overloads::select(function, overload)?;
                        return self.invoke(function, None, args).at(name.span);
                    }
                    Some(_) => self.evaluate(whole)?,
                    None => return self.built_in(name, args)?.ok_or_else(|| self.unknown(name)),
                }
            }
            ExprKind::Member(object, name) => match (self.find_member(object, name)?, overload) {
                ((this, Member::Method(method)), _) => {
                    let method = overloads::select(method, overload)?;
                    return self.invoke(method, Some(&this), args).at(name.span);
                }
                ((owner, Member::Field(field)), None) => owner.field(field)?,
                ((owner, Member::Field(field)), Some(key)) => {
                    owner.field(field)?.at(&Handle::text(self.permit, key.as_bytes()).into())?
                }
            },
            _ => self.evaluate(whole)?,
        };
        if let Some(script) = self.script_of(&functor) {
            let args = self.evaluate_all(args)?;
            return Ok(self
                .run_lambda(&script.lambda, args)?
                .unwrap_or_else(|| self.plain(Arg::VOID)));
        }
        if let Some(function) = functor.arg()?.pointed_function() {
            return self.invoke(function?, None, args);
        }
        match functor.find_member("operator()") {
            Some((this, Member::Method(method))) => self.invoke(method, Some(&this), args),
            _ => Err(Failure::refused(format!("a `{}` cannot be called", functor.arg()?.shape()))
                .at(callee.span)),
        }
    }

    fn built_in(&mut self, name: &Name, args: &[Expr]) -> Result<Option<Value>> {
        Ok(Some(match (name.text.as_str(), args) {
            ("std::move" | "move", [value]) => self.evaluate(value)?.moved(),
            ("listener", [class, args @ ..]) => self.listener(class, args)?,
            ("print", [value]) => self.evaluate(value)?,
            ("nth", [container, index]) => {
                self.evaluate(container)?.nth(self.evaluate(index)?.index()?)?
            }
            ("abs" | "fabs" | "std::abs" | "std::fabs", [number]) => {
                let value = self.evaluate(number)?;
                let is_negative = value
                    .arg()?
                    .number()
                    .ok_or_else(|| Failure::refused("`abs` takes a number"))?
                    .to_f64()
                    < 0.0;
                self.apply(if is_negative { "-" } else { "+" }, &value)?
            }
            ("sizeof", [operand]) => {
                let named = match &operand.kind {
                    ExprKind::Name(name) if self.variables.get(&name.text).is_none() => {
                        self.namespaces.get_type(name).ok()
                    }
                    _ => None,
                };
                let size = |it: Arg| {
                    if it.form() == Form::Pointer { size_of::<usize>() } else { it.ty().size() }
                };
                let size = match named {
                    Some(ty) => ty.size(),
                    None => size(self.evaluate(operand)?.arg()?),
                };
                self.plain(size.into())
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn construct(&mut self, ty: Type, args: &[Expr]) -> Result<Value> {
        match (Klass::of(ty), args) {
            (Ok(class), _) => self.invoke(class.constructors(), None, args),
            (Err(error), _) if matches!(ty.kind(), TypeKind::Incomplete) => Err(error.into()),
            (_, []) => Ok(Handle::blank(self.permit, ty)?.into()),
            (_, [value]) => {
                self.evaluate(value).and_then(|value| self.convert(ty, &value))?.converted(ty)
            }
            _ => Err(Failure::refused(format!("a `{ty}` is made from one value"))),
        }
    }

    pub(super) fn invoke(
        &mut self,
        method: Method,
        this: Option<&Value>,
        args: &[Expr],
    ) -> Result<Value> {
        let is_default = |it: &Expr| matches!(&it.kind, ExprKind::Name(name) if name.text == "default" && self.variables.get("default").is_none());
        let passed: Vec<_> = args.iter().enumerate().filter(|it| !is_default(it.1)).collect();
        let names = overloads::names_after_gap(passed.iter().map(|it| it.0));
        let each = |engine: &mut Engine, (at, arg)| {
            let position = ArgPosition { method, at, count: args.len() };
            let value = engine.argument(&position, arg)?;
            match position.only_enum().filter(|_| value.handle.ty().scalar().is_some()) {
                Some(ty) if !value.handle.shape().is_place() && value.arg()?.number().is_some() => {
                    value.converted(ty)
                }
                _ => Ok(value),
            }
        };
        let all = |engine: &mut Engine| passed.into_iter().map(|it| each(engine, it)).collect();
        let values = self.guard_call(method, this, &names, all)?;
        let args: Vec<_> = values.iter().collect();
        self.call_library(|permit| Value::call_by_names(permit, method, this, &args, &names))
    }

    /// Makes a call into the library.
    pub(super) fn call_library(
        &mut self,
        call: impl FnOnce(Permit) -> Result<Value>,
    ) -> Result<Value> {
        let had_side_effects = self.line.has_side_effects;
        self.mark_side_effect()?;
        // A call that is refused has run nothing.
        let permit = self.permit;
        self.lend(|| call(permit)).inspect_err(|failure| {
            self.line.has_side_effects = had_side_effects || failure.thrown.is_some()
        })
    }

    /// A variable that is only a literal so far, or is new, takes the type of a parameter that
    /// writes to it.
    fn argument(&mut self, position: &ArgPosition, arg: &Expr) -> Result<Value> {
        let (operand, by_pointer) = match &arg.kind {
            ExprKind::Unary("&", operand) => (&**operand, true),
            _ => (arg, false),
        };
        let ExprKind::Name(name) = &operand.kind else { return self.evaluate(arg) };
        if self.variables.get(&name.text).is_none()
            && matches!(self.namespaces.find(&name.text), Ok(Some(Symbol::Function(_))))
        {
            return self.evaluate_callable(arg);
        }
        // `&n` marks an out-parameter, even where the callee takes it by reference.
        if by_pointer && position.is_always_a_reference() {
            return self.out_variable(position, operand, name, Ampersand::Reference);
        }
        let ampersand = if by_pointer { Ampersand::Pointer } else { Ampersand::None };
        self.out_variable(position, arg, name, ampersand)
    }

    fn out_variable(
        &mut self,
        position: &ArgPosition,
        arg: &Expr,
        name: &Name,
        ampersand: Ampersand,
    ) -> Result<Value> {
        let own = match self.variables.get(&name.text).map(|it| it.value.arg()).transpose()? {
            Some(value) if value.shape().is_place() => return self.evaluate(arg),
            Some(_) if !position.is_ever_written() => return self.evaluate(arg),
            Some(value) => Some(Value::type_of(value)),
            None if ampersand != Ampersand::None && self.namespaces.find(&name.text)?.is_none() => {
                None
            }
            None if position.is_always_a_reference()
                && self.namespaces.find(&name.text)?.is_none() =>
            {
                return self.evaluate(arg).map_err(|mut failure| {
                    failure.message +=
                        &format!("\nTo make it an out-parameter, write `&{}`.", name.text);
                    failure
                });
            }
            None => return self.evaluate(arg),
        };
        let (types, is_always_written) = position.types(ampersand == Ampersand::Pointer);
        let ty = match (own.flatten().filter(|own| types.contains(own)), &types[..]) {
            (Some(own), _) => own,
            (_, &[only])
                if is_always_written && own.flatten().is_none_or(|own| own.pointee().is_none()) =>
            {
                only
            }
            (_, [first, _, ..]) if own.is_none() => {
                let message = format!(
                    "`{0}` could have several types here: declare it, as in `{first} {0}`",
                    name.text
                );
                return Err(Failure::refused(message).at(name.span));
            }
            _ => return self.evaluate(arg),
        };
        self.give_storage(name, ty).at(name.span)?;
        self.evaluate(arg)
    }

    /// Makes a variable an object of type `ty` in memory, with the value that it has.
    pub(super) fn give_storage(&mut self, name: &Name, ty: Type) -> Result<()> {
        self.mark_side_effect()?;
        let value = match self.variable(&name.text) {
            None => Handle::blank(self.permit, ty)?.into(),
            Some(value) if ty.pointee().is_some() => value.handle.converted(ty)?.into(),
            Some(value) => value.converted(ty)?,
        };
        self.variables.bind(&name.text, value, Some(ty));
        Ok(())
    }
}

/// What an `&` before a name stands for.
#[derive(Clone, Copy, PartialEq)]
enum Ampersand {
    None,
    Pointer,
    Reference,
}

/// One argument's position in a call.
struct ArgPosition {
    method: Method,
    at: usize,
    count: usize,
}

impl ArgPosition {
    fn parameters(&self) -> impl Iterator<Item = Type> {
        fitting(self.method, self.count).map(|function| function.params[self.at].ty)
    }

    /// The `enum class` that every overload takes there. C++ and the runtime refuse an integer for
    /// it. But release 0.1 took one, and its logs must replay, so it is cast where no other
    /// overload can be meant.
    fn only_enum(&self) -> Option<Type> {
        let ty = self
            .parameters()
            .next()
            .filter(|it| it.enumeration().is_some_and(|it| it.is_scoped))?;
        let may_mean_another = self.method.functions().any(|it| it.is_template || it.is_deleted);
        (!may_mean_another && self.parameters().all(|it| it == ty)).then_some(ty)
    }

    fn is_ever_written(&self) -> bool {
        self.parameters().any(|param| written_type(param).is_some())
    }

    /// Whether every overload takes a reference there, and may write through it.
    fn is_always_a_reference(&self) -> bool {
        let (types, is_always_written) = self.types(false);
        is_always_written && !types.is_empty()
    }

    /// The types that the overloads write to there, and whether they all do.
    fn types(&self, by_pointer: bool) -> (Vec<Type>, bool) {
        let (mut types, mut is_always_written) = (Vec::new(), true);
        for param in self.parameters() {
            let is_pointer = param.pointee().is_some();
            match written_type(param).filter(|_| is_pointer == by_pointer) {
                Some(ty) => types.extend(Some(ty).filter(|ty| !types.contains(ty))),
                None => is_always_written &= by_pointer && !is_pointer,
            }
        }
        (types, is_always_written)
    }
}
