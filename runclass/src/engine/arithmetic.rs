//! The built-in operators on numbers.
//!
//! Invariant: integers never wrap. A result is a literal, so it converts to whatever holds it.

use crate::failure::{Failure, Result};
use metart::managed::Operator;
use metart::model::{Repr, Scalar};
use metart::{Arg, Number};

pub fn unary(symbol: &str, operand: Arg) -> Option<Arg<'static>> {
    let scalar = operand.ty().storage_scalar()?;
    Some(match (symbol, operand.number()?) {
        ("+", Number::Integer(value)) => Arg::integer(value),
        ("-", Number::Integer(value)) => Arg::integer(value.checked_neg()?),
        ("~", Number::Integer(value))
            if scalar.repr() == Repr::Unsigned && (4..16).contains(&scalar.size()) =>
        {
            Arg::integer(!value & ((1 << (8 * scalar.size())) - 1))
        }
        ("~", Number::Integer(value)) => Arg::integer(!value),
        ("+", real) => rounded(real.to_f64(), scalar == Scalar::Float),
        ("-", real) => rounded(-real.to_f64(), scalar == Scalar::Float),
        _ => return None,
    })
}

/// `None` unless both operands are numbers.
pub fn binary(symbol: &str, left: Arg, right: Arg) -> Option<Result<Arg<'static>>> {
    let (a, b) = (left.number()?, right.number()?);
    if let (Number::Integer(a), Number::Integer(b)) = (a, b) {
        // No integer converts to such an enum, so `A | B` keeps its type.
        let is_closed = left.ty().enumeration().is_some_and(|it| it.is_closed());
        if is_closed && left.ty() == right.ty() && symbol == "|" {
            return Some(Arg::number_as(left.ty(), Number::Integer(a | b)).map_err(Into::into));
        }
        return Some(
            Operator::holds(symbol, Some(a.cmp(&b)))
                .map_or_else(|| integer(symbol, a, b).map(Arg::integer), |it| Ok(it.into())),
        );
    }
    let is_float = |it: Arg| it.ty().scalar() == Some(Scalar::Float);
    let is_integer = |it: Arg| matches!(it.number(), Some(Number::Integer(_)));
    // `x = 0.1` stores a float, so `x == 0.1` must hold afterwards.
    let as_operand =
        |number: Number, own: Arg, other: Arg| match own.shape().is_literal && is_float(other) {
            true => f64::from(number.to_f64() as f32),
            false => number.to_f64(),
        };
    if let Some(answer) =
        Operator::holds(symbol, as_operand(a, left, right).partial_cmp(&as_operand(b, right, left)))
    {
        return Some(Ok(answer.into()));
    }
    let (a, b) = (a.to_f64(), b.to_f64());
    let value = match symbol {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        _ => return Some(Err(Failure::refused(format!("`{symbol}` takes integers")))),
    };
    Some(Ok(rounded(value, [left, right].into_iter().all(|it| is_float(it) || is_integer(it)))))
}

fn rounded(value: f64, is_float: bool) -> Arg<'static> {
    if is_float { (value as f32).into() } else { Arg::real(value) }
}

fn integer(symbol: &str, a: i128, b: i128) -> Result<i128> {
    let shift = u32::try_from(b).ok().filter(|&shift| shift < 127);
    let value = match symbol {
        "/" | "%" if b == 0 => return Err(Failure::refused("this divides by zero")),
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "&" => Some(a & b),
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "<<" => shift.and_then(|shift| a.checked_mul(1 << shift)),
        _ => shift.map(|shift| a >> shift),
    };
    value.ok_or_else(|| Failure::refused(format!("no integer holds {a} {symbol} {b}")))
}
