//! Which of a class's conversion operators makes it a number or a text.

use super::parameters::bare;
use crate::model::{FunctionKind, Repr};
use crate::{Form, Klass, Method, Shape, Type, container};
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

/// The conversions that serve one of Python's special methods. The one that loses least comes first.
pub fn conversions(class: Klass, special: &str) -> Vec<Method> {
    let names = class.member_names().into_iter().filter(|name| name.starts_with("operator "));
    let target = |method: Method| {
        let function = method.functions().find(|it| it.kind == FunctionKind::Conversion)?;
        Some(bare(function.result.ty)).filter(|&ty| conversion_name(ty) == Some(special))
    };
    let methods = names.filter_map(|name| class.method(name).ok()).filter(|it| it.is_callable());
    let mut found: Vec<_> = methods.filter_map(|it| Some((it, target(it)?))).collect();
    let is_unsigned = |ty: Type| ty.scalar().is_some_and(|it| it.repr() == Repr::Unsigned);
    found.sort_by_key(|&(_, ty)| (is_unsigned(ty), Reverse(ty.size())));
    found.into_iter().map(|it| it.0).collect()
}
