//! Which of a class's conversion operators makes it a number or a text.

use super::parameters::bare;
use crate::model::{Function, FunctionKind, Repr, Scalar};
use crate::{Form, Klass, Live, Method, Shape, Type, container};
use std::cmp::Reverse;

/// The special method that a conversion to `ty` serves.
fn conversion_name(ty: Type) -> Option<&'static str> {
    match ty.scalar().map(|it| it.repr()) {
        Some(Repr::Float) => Some("__float__"),
        Some(Repr::Signed | Repr::Unsigned) if !ty.is_character() => Some("__int__"),
        _ if ty.standard().is_none() => None,
        _ => container::is_text(Shape::new(ty, Form::Lvalue, true)).then_some("__str__"),
    }
}

fn is_implicit_number(function: &Function<Live>) -> bool {
    let may_be_number = match function.stub {
        Some(stub) => !stub.is_generic,
        None => bare(function.result.ty).scalar().is_some_and(|it| it != Scalar::Nullptr),
    };
    function.kind == FunctionKind::Conversion && !function.is_explicit && may_be_number
}

fn conversion_operators(class: Klass) -> impl Iterator<Item = Method> {
    let names = class.member_names().into_iter().filter(|name| name.starts_with("operator "));
    names.filter_map(move |name| class.method(name).ok()).filter(|it| it.is_callable())
}

fn implicit_numbers(ty: Type) -> impl Iterator<Item = Method> {
    let methods = Klass::of(ty).into_iter().flat_map(conversion_operators);
    methods.filter(|it| it.functions().any(is_implicit_number))
}

/// Whether [`implicit_number`] may find something. It compiles nothing.
pub fn may_be_number(ty: Type) -> bool {
    implicit_numbers(ty).next().is_some()
}

/// The conversion by which C++'s own operators take a class, and what it gives. With several they would
/// be ambiguous.
pub(super) fn implicit_number(ty: Type) -> Option<(Method, Type)> {
    let mut found = implicit_numbers(ty).map(Method::declared).filter_map(|method| {
        let function = method.functions().find(|it| it.stub.is_none() && is_implicit_number(it))?;
        Some((method, bare(function.result.ty)))
    });
    found.next().filter(|_| found.next().is_none())
}

/// The conversions that serve one of Python's special methods. The one that loses least comes first.
pub fn conversions(class: Klass, special: &str) -> Vec<Method> {
    let target = |method: Method| {
        let function = method.functions().find(|it| it.kind == FunctionKind::Conversion)?;
        Some(bare(function.result.ty)).filter(|&ty| conversion_name(ty) == Some(special))
    };
    let mut found: Vec<_> =
        conversion_operators(class).filter_map(|it| Some((it, target(it)?))).collect();
    let is_unsigned = |ty: Type| ty.scalar().is_some_and(|it| it.repr() == Repr::Unsigned);
    found.sort_by_key(|&(_, ty)| (is_unsigned(ty), Reverse(ty.size())));
    found.into_iter().map(|it| it.0).collect()
}
