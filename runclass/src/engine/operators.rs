//! Operators: the library's own where it has them, and else the built-in ones.

use super::value::Value;
use super::{Engine, arithmetic};
use crate::failure::{At, Failure, Result};
use crate::syntax::{Expr, ExprKind, Operator};
use metart::managed::{self, Handle};
use metart::{Arg, Form, Member, container};

impl Engine {
    /// The result of the library's operator, if it has one for these operands.
    pub(super) fn overloaded(&mut self, symbol: &str, values: &[&Value]) -> Result<Option<Value>> {
        if values.iter().all(|it| it.handle.ty().scalar().is_some()) {
            return Ok(None);
        }
        let operands = values.iter().map(|it| it.operand()).collect::<Result<Vec<_>>>()?;
        let args = values.iter().map(|it| it.arg()).collect::<Result<Vec<_>>>()?;
        let found = managed::Operator::find(&format!("operator{symbol}"), &args);
        let apply = |found: managed::Operator, permit| match values {
            _ if values.iter().all(|it| it.shared.is_none()) => {
                Ok(found.apply(permit, &operands)?.into())
            }
            [first, rest @ ..] if found.is_member => {
                Value::call(permit, found.method, Some(first), rest)
            }
            _ => Value::call(permit, found.method, None, values),
        };
        found.map(|it| self.call_library(|permit| apply(it, permit))).transpose()
    }

    pub(super) fn unary(&mut self, symbol: &str, operand: &Expr) -> Result<Value> {
        if let ("&", ExprKind::Member(object, name)) = (symbol, &operand.kind) {
            return match self.find_member(object, name)? {
                (owner, Member::Field(field)) => {
                    let pointer = owner.handle.field_place(field)?.address_of()?;
                    Ok(if owner.shared.is_some() {
                        owner.field(field)?.viewed_as(pointer)
                    } else {
                        pointer.into()
                    })
                }
                _ => Err(Failure::refused("only a field has an address here").at(name.span)),
            };
        }
        let mut value = self.evaluate(operand)?;
        if let ("&", ExprKind::Name(name)) = (symbol, &operand.kind)
            && !value.arg()?.shape().is_place()
            && let (Some(ty), Some(_)) =
                (Value::type_of(value.arg()?), self.variables.get(&name.text))
        {
            self.give_storage(name, ty)?;
            value = self.evaluate(operand)?;
        }
        self.apply(symbol, &value)
    }

    pub(super) fn apply(&mut self, symbol: &str, value: &Value) -> Result<Value> {
        let arg = value.arg()?;
        match symbol {
            "&" => return Ok(value.viewed_as(value.handle.address_of()?)),
            "*" if arg.shape().pointed().is_some() => return value.object(),
            "*" if container::optional(arg).is_some() => return value.held(),
            _ => {}
        }
        if let Some(result) = self.overloaded(symbol, &[value])? {
            return Ok(result);
        }
        let result = if symbol == "!" {
            Some((!self.truth(value)?).into())
        } else {
            arithmetic::unary(symbol, arg)
        };
        result
            .map(|it| self.plain(it))
            .ok_or_else(|| Failure::refused(format!("no `{symbol}` takes a `{}`", arg.shape())))
    }

    pub(super) fn infix(&mut self, operator: Operator, left: &Expr, right: &Expr) -> Result<Value> {
        match operator.symbol {
            symbol @ ("&&" | "||") => {
                let first = self.test(left)?;
                let answer = if first == (symbol == "||") { first } else { self.test(right)? };
                Ok(self.plain(answer.into()))
            }
            symbol => {
                let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
                self.binary(symbol, &left, &right).at(operator.span)
            }
        }
    }

    pub(super) fn binary(&mut self, symbol: &str, left: &Value, right: &Value) -> Result<Value> {
        if let Some(result) = self.overloaded(symbol, &[left, right])? {
            return Ok(result);
        }
        let (a, b) = (left.arg()?, right.arg()?);
        if [a, b].iter().any(|it| it.shape().is_place() && it.ty().is_class()) {
            let operands = [left.operand()?, right.operand()?];
            let had_side_effects = self.line.has_side_effects;
            self.mark_side_effect()?;
            if let Some(answer) = managed::Operator::compare(self.permit, symbol, operands)? {
                return Ok(self.plain(answer.into()));
            }
            let numbers =
                managed::Operator::numbers(self.permit, &[left.operand()?, right.operand()?])?;
            if let Some(result) = numbers.and_then(|[a, b]| arithmetic::binary(symbol, a, b)) {
                return result.map(|it| self.plain(it));
            }
            self.line.has_side_effects = had_side_effects;
        }
        if let Some(result) = arithmetic::binary(symbol, a, b) {
            return result.map(|it| self.plain(it));
        }
        let [a_text, b_text] =
            [a, b].map(|it| (!it.is_null()).then(|| container::text(self.permit, it)).flatten());
        if let (Some(a), Some(b)) = (a_text.transpose()?, b_text.transpose()?) {
            match managed::Operator::holds(symbol, Some(a.cmp(&b))) {
                Some(answer) => return Ok(self.plain(answer.into())),
                None if symbol == "+" => {
                    return Ok(Handle::text(self.permit, &[a, b].concat()).into());
                }
                None => {}
            }
        }
        let equal = if matches!(symbol, "==" | "!=") { self.equal(left, right)? } else { None };
        let refusal = || {
            Failure::refused(format!("no `{symbol}` takes a `{}` and a `{}`", a.shape(), b.shape()))
        };
        Ok(self.plain((equal.ok_or_else(refusal)? == (symbol == "==")).into()))
    }

    /// For operands that have no operator of this name.
    fn equal(&mut self, left: &Value, right: &Value) -> Result<Option<bool>> {
        let (a, b) = (left.arg()?.loaded(), right.arg()?.loaded());
        let is_value = |it: Arg| !it.shape().is_place() && it.form() != Form::Pointer;
        let is_object = |it: Arg| it.shape().is_place() && container::smart_pointer(it).is_none();
        // A literal is converted to the type of the object that it is compared with.
        let (left, right) = match () {
            _ if is_object(a) && is_value(b) => (left.clone(), self.convert(a.ty(), right)?),
            _ if is_value(a) && is_object(b) => (self.convert(b.ty(), left)?, right.clone()),
            _ => (left.clone(), right.clone()),
        };
        Ok(managed::builtin_equal(&left.handle, &right.handle, ustream::handles::equal)?)
    }

    pub(super) fn test(&mut self, condition: &Expr) -> Result<bool> {
        self.evaluate(condition).and_then(|value| self.truth(&value)).at(condition.span)
    }

    pub(super) fn truth(&mut self, value: &Value) -> Result<bool> {
        match value.handle.plain_truth()? {
            Some(plain) => Ok(plain),
            None => self.mark_side_effect().and_then(|()| Ok(value.handle.truth()?)),
        }
    }
}
