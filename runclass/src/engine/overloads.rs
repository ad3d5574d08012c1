//! The syntax that names one overload, `f["(bool)"](1)`, or skips an argument, `f(default, 2)`.

use crate::failure::{Failure, Result};
use crate::syntax::{Expr, ExprKind, Literal};
use metart::model::{Function, RefQualifier};
use metart::{Live, Method};

/// What tells a function from the others of its name, such as `(const char*, bool) const`.
pub fn selector(function: &Function<Live>) -> String {
    let types: Vec<_> = function.params.iter().map(|param| param.ty.name()).collect();
    let qualifiers = [
        (function.is_const, " const"),
        (function.is_volatile, " volatile"),
        (function.ref_qualifier == RefQualifier::Lvalue, " &"),
        (function.ref_qualifier == RefQualifier::Rvalue, " &&"),
    ];
    let qualifiers: String = qualifiers.iter().filter(|it| it.0).map(|it| it.1).collect();
    format!("({}){qualifiers}", types.join(", "))
}

/// A callee less the selector that follows it in square brackets, if one does.
pub fn split(callee: &Expr) -> (&Expr, Option<&str>) {
    if let ExprKind::Index(function, index) = &callee.kind
        && let ExprKind::Literal(Literal::Text(text)) = &index.kind
        && let Some(text) = str::from_utf8(text).ok().filter(|it| it.starts_with('('))
    {
        return (function, Some(text));
    }
    (callee, None)
}

/// The one overload that `wanted` names, or with none all of them.
pub fn select(method: Method, wanted: Option<&str>) -> Result<Method> {
    let Some(wanted) = wanted else { return Ok(method) };
    let overloads = method.overloads().iter().filter_map(|it| Some((*it, it.functions().next()?)));
    let overloads = overloads.filter(|(_, function)| !function.is_template);
    let is_wanted = |function| selector(function).replace(' ', "") == wanted.replace(' ', "");
    let found = overloads.clone().filter(|it| is_wanted(it.1)).min_by_key(|it| it.1.is_instance);
    found.map(|it| it.0).ok_or_else(|| {
        let known: String = overloads.map(|it| format!("\n{}", selector(it.1))).collect();
        let name = method.qualified_name();
        Failure::not_found(format!("`{name}` has no overload `{wanted}`; it has these:{known}"))
    })
}

/// The runtime's names for the arguments that follow the first one that is left out.
pub fn names_after_gap(positions: impl Iterator<Item = usize>) -> Vec<String> {
    let moved = positions.enumerate().filter(|(index, position)| index != position);
    moved.map(|(_, position)| format!("#{}", position + 1)).collect()
}
