//! Calls of constructors, methods and functions, and their out-parameters.

use super::Engine;
use super::value::Value;
use crate::failure::{At, Failure, Result};
use crate::syntax::{Expr, ExprKind, Name};
use metart::model::TypeKind;
use metart::{Arg, Form, Klass, Member, Method, Symbol, Type};

impl Engine {
    pub(super) fn call(&mut self, callee: &Expr, args: &[Expr]) -> Result<Value> {
        if let Some(qualified) = self.undotted(callee) {
            return self.call(&qualified, args);
        }
        let functor = match &callee.kind {
            ExprKind::Name(name) if self.variables.get(&name.text).is_none() => {
                match self.symbol(name) {
                    Ok(Symbol::Type(ty)) => return self.construct(ty, args).at(name.span),
                    Ok(Symbol::Function(function)) => {
                        return self.invoke(function, None, args).at(name.span);
                    }
                    Ok(_) => self.evaluate(callee)?,
                    Err(failure) => return self.built_in(name, args)?.ok_or(failure),
                }
            }
            ExprKind::Member(object, name) => match self.find_member(object, name)? {
                (this, Member::Method(method)) => {
                    return self.invoke(method, Some(&this), args).at(name.span);
                }
                (owner, Member::Field(field)) => owner.field(field)?,
            },
            _ => self.evaluate(callee)?,
        };
        match functor.member("operator()") {
            Ok((this, Member::Method(method))) => self.invoke(method, Some(&this), args),
            _ => Err(Failure::refused(format!("a `{}` cannot be called", functor.arg()?.shape()))
                .at(callee.span)),
        }
    }

    fn built_in(&mut self, name: &Name, args: &[Expr]) -> Result<Option<Value>> {
        Ok(Some(match (name.text.as_str(), args) {
            ("std::move" | "move", [value]) => self.evaluate(value)?.moved(),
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
                Value::plain(
                    named
                        .map_or_else(
                            || self.evaluate(operand)?.arg().map(size),
                            |ty| Ok(ty.size()),
                        )?
                        .into(),
                )
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn construct(&mut self, ty: Type, args: &[Expr]) -> Result<Value> {
        match (Klass::of(ty), args) {
            (Ok(class), _) => self.invoke(class.constructors(), None, args),
            (Err(error), _) if matches!(ty.kind(), TypeKind::Incomplete) => Err(error.into()),
            (_, []) => Value::zero(ty),
            (_, [value]) => {
                self.evaluate(value).and_then(|value| self.convert(ty, &value))?.converted(ty)
            }
            _ => Err(Failure::refused(format!("a `{ty}` is made from one value"))),
        }
    }

    fn invoke(&mut self, method: Method, this: Option<&Value>, args: &[Expr]) -> Result<Value> {
        let each = |(at, arg)| self.argument(&Written { method, at, count: args.len() }, arg);
        let values = args.iter().enumerate().map(each).collect::<Result<Vec<_>>>()?;
        self.call_with(method, this, &values.iter().collect::<Vec<_>>())
    }

    pub(super) fn call_member(
        &mut self,
        object: &Value,
        name: &str,
        args: &[Value],
    ) -> Result<Value> {
        match object.member(name)? {
            (this, Member::Method(method)) => {
                self.call_with(method, Some(&this), &args.iter().collect::<Vec<_>>())
            }
            _ => Err(Failure::refused(format!("`{name}` is no method"))),
        }
    }

    pub(super) fn call_with(
        &mut self,
        method: Method,
        this: Option<&Value>,
        args: &[&Value],
    ) -> Result<Value> {
        let had_acted = self.line.has_acted;
        self.act()?;
        // A call that is refused has run nothing.
        Value::call(method, this, args)
            .inspect_err(|failure| self.line.has_acted = had_acted || failure.cause.is_some())
    }

    /// A variable that is only a literal so far, or is new, takes the type of a parameter that
    /// writes to it.
    fn argument(&mut self, written: &Written, arg: &Expr) -> Result<Value> {
        let (operand, by_pointer) = match &arg.kind {
            ExprKind::Unary("&", operand) => (&**operand, true),
            _ => (arg, false),
        };
        let ExprKind::Name(name) = &operand.kind else { return self.evaluate(arg) };
        // `&n` marks an out-parameter, even where the callee takes it by reference.
        if by_pointer && written.is_always_a_reference() {
            return self.written_variable(written, operand, name, Marked::Reference);
        }
        let marked = if by_pointer { Marked::Pointer } else { Marked::No };
        self.written_variable(written, arg, name, marked)
    }

    fn written_variable(
        &mut self,
        written: &Written,
        arg: &Expr,
        name: &Name,
        marked: Marked,
    ) -> Result<Value> {
        let own = match self.variables.get(&name.text).map(|it| it.value.arg()).transpose()? {
            Some(value) if value.shape().is_place() => return self.evaluate(arg),
            Some(value) => Some(Value::type_of(value)),
            None if marked != Marked::No && self.namespaces.find(&name.text)?.is_none() => None,
            None if written.is_always_a_reference()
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
        let (types, is_always_written) = written.types(marked == Marked::Pointer);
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
        self.act()?;
        let value = self.variable(&name.text).map_or_else(
            || Value::zero(ty),
            |value| if ty.pointee().is_some() { value.stored(ty) } else { value.converted(ty) },
        )?;
        self.variables.bind(&name.text, value, Some(ty));
        Ok(())
    }
}

/// What an `&` before a name stands for.
#[derive(Clone, Copy, PartialEq)]
enum Marked {
    No,
    Pointer,
    Reference,
}

/// One argument's position in a call.
struct Written {
    method: Method,
    at: usize,
    count: usize,
}

impl Written {
    /// Whether every overload takes a reference there, and may write through it.
    fn is_always_a_reference(&self) -> bool {
        let (types, is_always_written) = self.types(false);
        is_always_written && !types.is_empty()
    }

    /// The types that the overloads write to there, and whether they all do.
    fn types(&self, by_pointer: bool) -> (Vec<Type>, bool) {
        let fitting = self
            .method
            .functions()
            .filter(|it| !it.is_deleted && (it.required()..=it.params.len()).contains(&self.count));
        let (mut types, mut is_always_written) = (Vec::new(), true);
        for function in fitting {
            match (function.params[self.at].ty.kind(), by_pointer) {
                (TypeKind::Pointer(target), true) | (TypeKind::LvalueReference(target), false)
                    if !target.is_const && target.ty.size() > 0 =>
                {
                    types.extend(Some(target.ty).filter(|ty| !types.contains(ty)));
                }
                (TypeKind::Pointer(_), _) | (_, false) => is_always_written = false,
                _ => {}
            }
        }
        (types, is_always_written)
    }
}
