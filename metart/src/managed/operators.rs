//! Operators, as the library defines them and as C++ rewrites them.

use super::protocols::ordering;
use super::{Handle, Operand, Permit, call};
use crate::error::error;
use crate::sync::Memo;
use crate::{Arg, Form, Method, Result, Shape, Type};
use std::cmp::Ordering;

/// The overloads of an operator that suit some operands.
#[derive(Clone, Copy)]
pub struct Operator {
    pub method: Method,
    /// Of the first operand.
    pub is_member: bool,
}

/// An operator's name, and the shapes of its operands.
type Key = ([u8; 12], [Option<(Type, u8, [bool; 3])>; 2]);

/// `None` where more than their shapes decides: the items of a list, or the class of an object.
fn key(name: &str, operands: &[Arg]) -> Option<Key> {
    let mut key = Key::default();
    key.0.get_mut(..name.len())?.copy_from_slice(name.as_bytes());
    for (slot, operand) in key.1.get_mut(..operands.len())?.iter_mut().zip(operands) {
        let Shape { ty, form, is_const, is_literal, is_owned } = operand.shape();
        if form == Form::List || operand.most_derived().ty() != ty {
            return None;
        }
        *slot = Some((ty, form as u8, [is_const, is_literal, is_owned]));
    }
    Some(key)
}

impl Operator {
    /// The one of this name, such as `operator+`, that can take these operands.
    pub fn find(name: &str, operands: &[Arg]) -> Option<Operator> {
        static KNOWN: Memo<Key, Option<Operator>> = Memo::new();
        let search = || {
            let (method, is_member) = crate::operator(name, operands)?;
            // Between an enum and a number, C++ has its own operators.
            let takes_number = |at: usize| {
                let plan = method.select(&Arg::VOID, operands, &[]);
                operands[at].ty().scalar().is_some()
                    && plan.is_ok_and(|it| {
                        super::parameters::decayed(it.parameter(at).ty).enumeration().is_some()
                    })
            };
            let is_built_in = operands.iter().all(|it| it.ty().storage_scalar().is_some())
                && (0..operands.len()).any(takes_number);
            (!is_built_in).then_some(Operator { method, is_member })
        };
        key(name, operands).map_or_else(search, |key| KNOWN.get(key, search))
    }

    pub fn apply(self, permit: Permit, operands: &[Operand]) -> Result<Handle> {
        match operands {
            [first, rest @ ..] if self.is_member => call(permit, self.method, first.handle(), rest),
            _ => call(permit, self.method, None, operands),
        }
    }

    /// Whether a comparison holds for operands in this order. `None` if `symbol` is no comparison.
    pub fn holds(symbol: &str, order: Option<Ordering>) -> Option<bool> {
        Some(match symbol {
            "==" => order.is_some_and(Ordering::is_eq),
            "!=" => !order.is_some_and(Ordering::is_eq),
            "<" => order.is_some_and(Ordering::is_lt),
            "<=" => order.is_some_and(Ordering::is_le),
            ">" => order.is_some_and(Ordering::is_gt),
            ">=" => order.is_some_and(Ordering::is_ge),
            _ => return None,
        })
    }

    /// A comparison such as `<` that has no operator of its own: through `<=>` or `==` either way
    /// round, or of the result of a `<=>` with 0. `None` if there is no such way.
    pub fn compare(permit: Permit, symbol: &str, operands: [Operand; 2]) -> Result<Option<bool>> {
        if Operator::holds(symbol, None).is_none() {
            return Ok(None);
        }
        let is_zero = |it: Arg| it.number().is_some_and(|it| it.to_integer() == Some(0));
        let (name, mut operands) =
            (if ["==", "!="].contains(&symbol) { "operator==" } else { "operator<=>" }, operands);
        for is_reversed in [false, true] {
            let args = [operands[0].arg(), operands[1].arg()];
            let order = match (ordering(args[0]), Operator::find(name, &args)) {
                (Some(order), _) if is_zero(args[1]) => order,
                (_, None) => {
                    operands.swap(0, 1);
                    continue;
                }
                (_, Some(found)) => {
                    let result = found.apply(permit, &operands)?;
                    let (result, none) = (result.arg().map(|it| (it, &result))?, || {
                        error!(Mismatch, "`<=>` gives no ordering here")
                    });
                    match result.0.number() {
                        _ if name == "operator==" => result.1.truth()?.then_some(Ordering::Equal),
                        Some(number) => number.to_f64().partial_cmp(&0.0),
                        None => ordering(result.0).ok_or_else(none)?,
                    }
                }
            };
            let order = order.map(|it| if is_reversed { it.reverse() } else { it });
            return Ok(Operator::holds(symbol, order));
        }
        Ok(None)
    }
}
