//! Expressions: names, members, elements, casts and assignments.

use super::Engine;
use super::value::Value;
use super::variables::Variable;
use crate::failure::{At, Failure, Result};
use crate::syntax::{Expr, ExprKind, Literal, Name, Operator, TypeName};
use metart::managed::Handle;
use metart::model::{Repr, Scalar};
use metart::{Arg, Member, Number, Symbol, Type};

/// The macros of `<cmath>` that a statement may use.
const CONSTANTS: &[(&str, f64)] =
    &[("INFINITY", f64::INFINITY), ("NAN", f64::NAN), ("M_PI", std::f64::consts::PI)];

impl Engine {
    /// For [`Engine::evaluate`], which guards it.
    pub(super) fn compute(&mut self, expr: &Expr) -> Result<Value> {
        if let Some(qualified) = self.as_qualified_name(expr) {
            return self.evaluate(&qualified);
        }
        match &expr.kind {
            ExprKind::Literal(literal) => self.literal(literal),
            ExprKind::Name(name) => self.named(name),
            ExprKind::Lambda(lambda) => self.lambda(lambda),
            ExprKind::List(items) => Value::list(self.permit, self.evaluate_all(items)?),
            ExprKind::Member(object, name) => self.member(object, name),
            ExprKind::Index(object, index) => self.element(object, index),
            ExprKind::Call(callee, args) => self.call(callee, args),
            ExprKind::Braced(name, items) => self.braced(name, items),
            ExprKind::Cast(ty, value) => self.cast(ty, value, false),
            ExprKind::DynamicCast(ty, value) => self.cast(ty, value, true),
            ExprKind::Unary(symbol, operand) => self.unary(symbol, operand),
            ExprKind::Binary(operator, left, right) => self.infix(*operator, left, right),
            ExprKind::Assign(None, target, value) => {
                self.evaluate_callable(value).and_then(|it| self.assign(target, it))
            }
            ExprKind::Assign(Some(operator), target, value) => {
                self.update(*operator, target, Some(value), false)
            }
            ExprKind::PreIncrement(operator, target) => self.update(*operator, target, None, false),
            ExprKind::PostIncrement(operator, target) => self.update(*operator, target, None, true),
        }
        .at(expr.span)
    }

    /// `Class.name` or `namespace.name` as `Class::name` or `namespace::name`.
    pub(super) fn as_qualified_name(&self, expr: &Expr) -> Option<Expr> {
        let ExprKind::Member(object, member) = &expr.kind else { return None };
        let outer = self.as_qualified_name(object);
        let ExprKind::Name(scope) = &outer.as_ref().unwrap_or(object).kind else { return None };
        let is_scope =
            self.variables.get(&scope.text).is_none() && self.namespaces.is_scope(&scope.text);
        let name = || Name { text: format!("{}::{}", scope.text, member.text), span: expr.span };
        is_scope.then(|| Expr { kind: ExprKind::Name(name()), span: expr.span })
    }

    fn literal(&self, literal: &Literal) -> Result<Value> {
        let typed = |scalar, number| Arg::number_as(Type::of_scalar(scalar), number);
        Ok(self.plain(match *literal {
            Literal::Integer(value, None) => Arg::integer(value),
            Literal::Real(value, None) => Arg::real(value),
            Literal::Integer(value, Some(scalar)) => typed(scalar, Number::Integer(value))?,
            Literal::Real(value, Some(scalar)) => typed(scalar, Number::Float(value))?,
            Literal::Bool(value) => value.into(),
            Literal::Null => Arg::NULL,
            Literal::Text(ref text) => return Ok(Handle::text(self.permit, text).into()),
        }))
    }

    pub(super) fn evaluate_all(&mut self, exprs: &[Expr]) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.evaluate(expr)).collect()
    }

    pub(super) fn variable(&mut self, name: &str) -> Option<Value> {
        let value = self.variables.get(name)?.value.clone();
        self.guard_variable(name);
        if self.observer.is_some() {
            self.line.mentioned.insert(name.to_owned());
        }
        Some(value.named())
    }

    pub(super) fn symbol(&self, name: &Name) -> Result<Symbol> {
        self.namespaces.find(&name.text).at(name.span)?.ok_or_else(|| self.unknown(name))
    }

    pub(super) fn unknown(&self, name: &Name) -> Failure {
        self.namespaces.unknown(name, self.variables.names())
    }

    fn named(&mut self, name: &Name) -> Result<Value> {
        if let Some(value) = self.variable(&name.text) {
            return Ok(value);
        }
        let text = &name.text;
        match (self.namespaces.find(text).at(name.span)?, CONSTANTS.iter().find(|it| it.0 == text))
        {
            (Some(Symbol::Enumerator(value)), _) => Ok(self.plain(value)),
            (Some(Symbol::Variable(field)), _) => {
                self.guard_read(field)?;
                self.plain(Arg::VOID).field(field)
            }
            (Some(Symbol::Type(_)), _) => Err(Failure::refused(format!(
                "`{text}` is a type: make one with `{text}(...)`, or `describe {text}`"
            ))),
            (Some(Symbol::Function(_)), _) => {
                Err(Failure::refused(format!("`{text}` is a function: call it with `{text}(...)`")))
            }
            (None, Some(&(_, value))) => Ok(self.plain(Arg::real(value))),
            (None, None) => Err(self.unknown(name)),
        }
    }

    /// The value of the expression before a dot. A string literal has the members of a string.
    fn receiver(&mut self, object: &Expr) -> Result<Value> {
        let value = self.evaluate(object)?;
        let is_text = value.handle.shape().is_text();
        match is_text.then(|| Value::type_of(value.arg().ok()?)).flatten() {
            Some(string) => value.converted(string),
            None => Ok(value),
        }
    }

    fn member(&mut self, object: &Expr, name: &Name) -> Result<Value> {
        match self.find_member(object, name)? {
            (owner, Member::Field(field)) => owner.field(field).at(name.span),
            (_, Member::Method(_)) => Err(Failure::refused(format!(
                "`{0}` is a method: call it with `{0}(...)`",
                name.text
            ))
            .at(name.span)),
        }
    }

    /// The member, and the object that has it. That may lie behind the class's own `operator->`.
    pub(super) fn find_member(&mut self, object: &Expr, name: &Name) -> Result<(Value, Member)> {
        let found = self.search_member(object, name)?;
        if let Member::Field(field) = found.1 {
            self.guard_read(field)?;
        }
        Ok(found)
    }

    fn search_member(&mut self, object: &Expr, name: &Name) -> Result<(Value, Member)> {
        let value = self.receiver(object)?;
        if let Some(found) = value.find_member(&name.text) {
            return Ok(found);
        }
        let has_arrow =
            value.find_member("operator->").is_some() && value.handle.ty().class().is_some();
        let pointer =
            if has_arrow { self.mark_side_effect().and_then(|()| value.arrow())? } else { None };
        pointer.unwrap_or(value).member(&name.text).at(name.span)
    }

    fn element(&mut self, object: &Expr, index: &Expr) -> Result<Value> {
        let (container, key) = (self.receiver(object)?, self.evaluate(index)?);
        self.guard_index(&container)?;
        // The library's own `operator[]` may add the element.
        if container.arg()?.shape().is_place() && container.arg()?.ty().class().is_some() {
            self.mark_side_effect()?;
        }
        container.at(&key).at(index.span)
    }

    fn braced(&mut self, name: &Name, items: &[Expr]) -> Result<Value> {
        let ty = self.namespaces.get_type(name)?;
        let is_container = ty.standard().is_some() && !items.is_empty();
        if !is_container {
            return self.construct(ty, items);
        }
        let list = Value::list(self.permit, self.evaluate_all(items)?)?;
        self.mark_side_effect()?;
        list.converted(ty)
    }

    fn cast(&mut self, ty: &TypeName, operand: &Expr, may_give_null: bool) -> Result<Value> {
        let (whole, value) = (self.namespaces.whole_type(ty)?.ty, self.evaluate(operand)?);
        self.guard_cast(&value, whole, ty.is_reference)?;
        let arg = value.arg()?;
        match whole.pointee().map(|target| target.ty) {
            Some(class)
                if class.is_class()
                    && arg.shape().pointed().is_none_or(|it| it.ty != Type::VOID)
                    && !arg.is_null() =>
            {
                match may_give_null && !value.object()?.arg()?.is_a(class) {
                    true => self.plain(Arg::NULL).converted(whole),
                    false => Ok(value.viewed_as(value.object_as(class)?.handle.address_of()?)),
                }
            }
            Some(target) if arg.loaded().form() == metart::Form::Pointer => {
                Ok(value.viewed_as(value.handle.reinterpreted(target)?))
            }
            None if ty.is_reference => value.object_as(whole),
            _ => self.convert(whole, &value),
        }
    }

    /// `T(value)`. An explicit cast may drop a fraction or round, but not overflow.
    pub(super) fn convert(&mut self, ty: Type, value: &Value) -> Result<Value> {
        let (Some(scalar), Some(number)) = (ty.storage_scalar(), value.arg()?.number()) else {
            if ty.scalar() == Some(Scalar::Bool) {
                return self.truth(value).map(|it| self.plain(it.into()));
            }
            self.mark_side_effect()?;
            return value.converted(ty);
        };
        let number = match (scalar.repr(), number) {
            (Repr::Bool, _) => Number::Integer((number.to_f64() != 0.0).into()),
            (Repr::Float, _) if scalar == Scalar::Float => {
                Number::Float((number.to_f64() as f32).into())
            }
            (Repr::Float, _) if scalar == Scalar::Double => Number::Float(number.to_f64()),
            (Repr::Signed | Repr::Unsigned, Number::Float(real)) => Number::Float(real.trunc()),
            _ => number,
        };
        Ok(self.plain(Arg::number_as(ty, number)?))
    }

    fn assign(&mut self, target: &Expr, value: Value) -> Result<Value> {
        if self.override_method(target, &value)? {
            return Ok(value);
        }
        let place = self.guarded_target(target, false)?;
        self.store(place, value)
    }

    /// `+=` and the like, or with no value `++` and `--`.
    fn update(
        &mut self,
        operator: Operator,
        target: &Expr,
        value: Option<&Expr>,
        gives_old: bool,
    ) -> Result<Value> {
        let operand = value.map(|value| self.evaluate(value)).transpose()?;
        let place = self.guarded_target(target, true)?;
        let old = match &place {
            AssignTarget::Variable(name) => self.named(name),
            AssignTarget::Field(owner, field) => owner.field(*field),
            AssignTarget::Element(container, key) => container.at(key),
            AssignTarget::Object(object) => Ok(object.clone()),
        }?;
        let zero = self.plain(0.into());
        if gives_old && let Some(copy) = self.overloaded(operator.symbol, &[&old, &zero])? {
            return Ok(copy);
        }
        let operands: Vec<&Value> = [&old].into_iter().chain(&operand).collect();
        if self.overloaded(operator.symbol, &operands)?.is_some() {
            return Ok(old);
        }
        let symbol = &operator.symbol[..operator.symbol.len() - 1];
        let operand = operand.unwrap_or_else(|| self.plain(Arg::integer(1)));
        let new = self.binary(symbol, &old, &operand).at(operator.span)?;
        let old = old.into_stored()?;
        self.store(place, new).map(|new| if gives_old { old } else { new })
    }

    /// Unless it `is_compound`, an assignment to a variable that has no declared type only rebinds it.
    fn guarded_target<'e>(
        &mut self,
        target: &'e Expr,
        is_compound: bool,
    ) -> Result<AssignTarget<'e>> {
        let place = self.assign_target(target)?;
        match &place {
            AssignTarget::Variable(name) => {
                let is_written = |it: &Variable| {
                    it.value.handle.shape().is_place() && (is_compound || it.declared.is_some())
                };
                if self.variables.get(&name.text).is_some_and(is_written) {
                    self.guard_variable(&name.text);
                    self.guard_write(None)?;
                }
            }
            AssignTarget::Field(_, field) => self.guard_write(Some(*field))?,
            AssignTarget::Element(container, _) => {
                self.guard_index(container).and_then(|()| self.guard_write(None))?
            }
            AssignTarget::Object(_) => self.guard_write(None)?,
        }
        Ok(place)
    }

    fn assign_target<'e>(&mut self, target: &'e Expr) -> Result<AssignTarget<'e>> {
        if let Some(Expr { kind: ExprKind::Name(name), .. }) = self.as_qualified_name(target)
            && let Symbol::Variable(field) = self.symbol(&name)?
        {
            return Ok(AssignTarget::Field(self.plain(Arg::VOID), field));
        }
        Ok(match &target.kind {
            ExprKind::Name(name) if self.variables.get(&name.text).is_some() => {
                AssignTarget::Variable(name)
            }
            ExprKind::Name(name) => match self.namespaces.find(&name.text).ok().flatten() {
                Some(Symbol::Variable(field)) if !field.is_const() || name.text.contains("::") => {
                    AssignTarget::Field(self.plain(Arg::VOID), field)
                }
                _ if name.text.contains([':', '<']) => AssignTarget::Object(self.named(name)?),
                _ => AssignTarget::Variable(name),
            },
            ExprKind::Member(object, name) => match self.find_member(object, name)? {
                (owner, Member::Field(field)) => AssignTarget::Field(owner, field),
                _ => {
                    return Err(Failure::refused(format!(
                        "`{}` is a method, not a field: only a `listener` takes a lambda for one",
                        name.text
                    ))
                    .at(name.span));
                }
            },
            ExprKind::Index(object, index) => {
                AssignTarget::Element(self.evaluate(object)?, self.evaluate(index)?)
            }
            _ => AssignTarget::Object(self.evaluate(target)?),
        })
    }

    /// Returns the value, for `a = b = 1`.
    fn store(&mut self, place: AssignTarget, value: Value) -> Result<Value> {
        self.mark_side_effect()?;
        match place {
            AssignTarget::Variable(name) => {
                match self.variables.get(&name.text).map(|it| (&it.value, it.declared)) {
                    Some((object, Some(_))) if object.arg()?.shape().is_place() => {
                        object.assign(&value)?;
                        self.note_assigned(&name.text);
                    }
                    Some((_, Some(pointer))) => {
                        self.bind(name, value.converted(pointer)?, Some(pointer))?
                    }
                    _ => self.bind(name, value.clone().into_stored()?, None)?,
                }
            }
            AssignTarget::Field(owner, field) => owner.set_field(field, &value)?,
            AssignTarget::Element(container, key) => container.set_at(&key, &value)?,
            AssignTarget::Object(object) => object.assign(&value)?,
        }
        Ok(value)
    }
}

/// What the left of an assignment stands for.
enum AssignTarget<'e> {
    Variable(&'e Name),
    Field(Value, metart::Field),
    Element(Value, Value),
    Object(Value),
}
