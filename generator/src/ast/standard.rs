//! Tells the standard library's classes from the user's.

use crate::clang::{CursorKind, Type};
use crate::headers::{Headers, Origin};

const NAMESPACES: [&str; 3] = ["std", "__gnu_cxx", "__gnu_debug"];

/// A class's name without its scope and its template arguments. Empty for any other type.
pub fn template_name(ty: Type) -> String {
    ty.unqualified().declaration().map(|class| class.name()).unwrap_or_default()
}

pub fn is_in_standard_library(ty: Type) -> bool {
    let scopes = ty.declaration().into_iter().flat_map(|class| class.ancestors());
    let outermost = scopes.filter(|scope| scope.kind() == CursorKind::Namespace).last();
    outermost.is_some_and(|namespace| NAMESPACES.contains(&namespace.name().as_str()))
}

fn is_exception(ty: Type) -> bool {
    template_name(ty) == "exception"
        || ty.bases().iter().any(|base| is_exception(base.ty().unqualified()))
}

/// Whether `describe::standard` describes a class. Exceptions are left out: libraries derive from
/// them, so they need the bases and vtables of ordinary classes.
pub fn is_standard_class(ty: Type) -> bool {
    is_in_standard_library(ty) && !is_exception(ty)
}

/// Whether the program has written this instance of a standard template itself, as it may
/// `std::hash`, `std::less` or `std::default_delete`. It is then a class like any other.
pub fn is_specialised(ty: Type, headers: &Headers) -> bool {
    let ty = ty.unqualified();
    let mut members = ty.fields().into_iter().chain(ty.bases()).chain(ty.methods());
    let header = members.find(|it| !it.is_implicit()).and_then(|member| headers.of(member));
    header.is_some_and(|header| header.origin != Origin::Standard)
}

/// Whether it is the standard library's own instance of the template `name`.
pub fn is_standard(ty: Type, name: &str, headers: &Headers) -> bool {
    is_in_standard_library(ty) && template_name(ty) == name && !is_specialised(ty, headers)
}
