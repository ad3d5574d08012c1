//! Operators, as the library defines them and as C++ rewrites them.

use super::conversions::implicit_number;
use super::{Handle, Operand, Permit, call};
use crate::error::error;
use crate::model::Scalar;
use crate::sync::Memo;
use crate::{Arg, Form, Klass, Method, Result, Shape, Type, container};
use std::cmp::Ordering;

/// The overloads of an operator that suit some operands.
#[derive(Clone, Copy)]
pub struct Operator {
    pub method: Method,
    /// It is a method of the first operand.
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
                        it.parameter(at).ty.without_reference().enumeration().is_some()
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

    /// A comparison such as `<` that has no operator of its own, rewritten as C++20 does: through
    /// `<=>` or `==`, with the operands either way round, or else [as numbers](Operator::numbers).
    pub fn compare(permit: Permit, symbol: &str, mut pair: [Operand; 2]) -> Result<Option<bool>> {
        let name = match symbol {
            "==" | "!=" => "operator==",
            "<" | "<=" | ">" | ">=" => "operator<=>",
            _ => return Ok(None),
        };
        let mut found = order_by(permit, name, &pair)?;
        if found.is_none() {
            pair.reverse();
            found = order_by(permit, name, &pair)?.map(|it| it.map(Ordering::reverse));
        }
        if found.is_none() {
            found = Operator::numbers(permit, &pair)?.and_then(|[right, left]| {
                let (left, right) = left.number().zip(right.number())?;
                Some(match left.to_integer().zip(right.to_integer()) {
                    Some((left, right)) => Some(left.cmp(&right)),
                    None => left.to_f64().partial_cmp(&right.to_f64()),
                })
            });
        }
        Ok(found.and_then(|order| Operator::holds(symbol, order)))
    }

    /// The operands of C++'s own operator, if one is an object and each is or converts to a number.
    pub fn numbers(permit: Permit, pair: &[Operand; 2]) -> Result<Option<[Arg<'static>; 2]>> {
        let args = pair.each_ref().map(Operand::arg);
        let is_object = |it: &Arg| it.shape().is_place() && it.ty().is_class();
        let is_number = |it: &Arg| {
            it.number().is_some() && it.ty().enumeration().is_none_or(|it| !it.is_closed())
        };
        let conversion = |it: &Arg| {
            let (method, ty) = is_object(it).then(|| implicit_number(it.ty()))??;
            // Two handles that are both valid are not equal, but two references to bits are.
            let counts = ty.scalar() != Some(Scalar::Bool)
                || args.iter().any(is_number)
                || takes_bool(it.ty());
            counts.then_some(method)
        };
        let methods = args.each_ref().map(conversion);
        if args.iter().all(is_number)
            || (0..2).any(|at| methods[at].is_none() && !is_number(&args[at]))
        {
            return Ok(None);
        }
        let number = |at: usize| {
            let converted =
                methods[at].map(|it| call(permit, it, pair[at].handle(), &[])).transpose()?;
            let value = converted.as_ref().map_or(Ok(args[at]), Handle::arg)?;
            value.number().map(|it| Arg::number_as(value.ty(), it)).transpose()
        };
        Ok(number(0)?.zip(number(1)?).map(Into::into))
    }
}

/// Whether a class has an `operator=` for a `bool`.
fn takes_bool(ty: Type) -> bool {
    let assignments = Klass::of(ty).and_then(|it| it.method("operator=")).map(Method::declared);
    let mut params = assignments.into_iter().flat_map(Method::functions).flat_map(|it| &it.params);
    params.any(|it| it.ty.without_reference().scalar() == Some(Scalar::Bool))
}

/// The result of a comparison. `None` stands for "unordered", or for "unequal".
type PartialOrder = Option<Ordering>;

/// The value of a `std::strong_ordering` or the like.
fn standard_ordering(permit: Permit, value: Arg) -> Option<PartialOrder> {
    crate::model::is_ordering(value.ty().name()).then_some(())?;
    let sign = *permit.bytes(value)?.first()? as i8;
    Some((-1..=1).contains(&sign).then(|| sign.cmp(&0)))
}

/// Compares by `operator==` or `operator<=>`, if that takes the pair. An ordering compares with 0.
fn order_by(permit: Permit, name: &str, pair: &[Operand; 2]) -> Result<Option<PartialOrder>> {
    let args = [pair[0].arg(), pair[1].arg()];
    let is_zero = args[1].number().is_some_and(|it| it.to_integer() == Some(0));
    if let Some(order) = standard_ordering(permit, args[0]).filter(|_| is_zero) {
        return Ok(Some(order));
    }
    let Some(operator) = Operator::find(name, &args) else { return Ok(None) };
    let result = operator.apply(permit, pair)?;
    Ok(Some(match result.arg()?.number() {
        _ if name == "operator==" => result.truth()?.then_some(Ordering::Equal),
        Some(number) => number.to_f64().partial_cmp(&0.0),
        None => standard_ordering(permit, result.arg()?)
            .ok_or_else(|| error!(Mismatch, "`<=>` gives no ordering here"))?,
    }))
}

/// `==` where no operator fits. Pointers, raw or smart, are compared by address, and two objects of
/// one type by `same_values`. `None` for any other operands.
pub fn builtin_equal(
    left: &Handle,
    right: &Handle,
    same_values: fn(&Handle, &Handle) -> Result<bool>,
) -> Result<Option<bool>> {
    let args = [left.arg()?, right.arg()?].map(Arg::loaded);
    let [a, b] = args.map(|it| container::smart_pointer(it).unwrap_or(it));
    let is_pointer = |it: &Arg| it.form() == Form::Pointer || it.is_null() || it.shape().is_text();
    if is_pointer(&a) && is_pointer(&b) {
        // Pointers to two bases of one object differ.
        let whole =
            |it: &Handle| it.arg()?.object(it.permit()).map(|it| it.most_derived().address());
        return Ok(Some(match a.is_null() || b.is_null() {
            true => a.is_null() == b.is_null(),
            false => {
                a.address() == b.address() || whole(left).is_ok_and(|it| Ok(it) == whole(right))
            }
        }));
    }
    let [a, b] = args.map(Arg::most_derived);
    let is_alike = a.ty() == b.ty() || args[0].ty() == args[1].ty();
    let is_same = || Ok(a.address() == b.address() || same_values(left, right)?);
    (a.shape().is_place() && b.shape().is_place() && is_alike).then(is_same).transpose()
}
