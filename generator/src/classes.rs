//! What C++ and its ABI make of a class, beyond what libclang tells.

use crate::clang::{Cursor, Kind, Type};
use metart_model::without_template_arguments;

/// The anonymous union or struct that a field is.
pub fn anonymous_record(field: Cursor) -> Option<Cursor> {
    field.ty().canonical().declaration().filter(|class| class.is_anonymous_record())
}

/// The method whose definition the class's vtable is emitted with.
pub fn key_function(class: Type) -> Option<Cursor> {
    let is_key = |method: &Cursor| {
        method.is_virtual()
            && !method.is_pure()
            && !method.is_inline()
            && method.pattern().is_none()
            && !method.is_deleted()
            && method.definition().is_none_or(|definition| !definition.is_inline())
    };
    class.methods().into_iter().find(is_key)
}

pub fn is_polymorphic(class: Type) -> bool {
    class.methods().iter().any(|method| method.is_virtual())
        || class.bases().iter().any(|base| is_polymorphic(base.ty()))
}

/// A specifier of each virtual base, direct or not.
pub fn virtual_bases(class: Type) -> Vec<Cursor> {
    let mut found = Vec::<Cursor>::new();
    for base in class.bases() {
        for base in
            virtual_bases(base.ty()).into_iter().chain(base.is_virtual_base().then_some(base))
        {
            if found.iter().all(|known| known.ty().unqualified() != base.ty().unqualified()) {
                found.push(base);
            }
        }
    }
    found
}

/// The functions of this name in the class, or else in the first base that has any.
pub fn look_up<'tu>(class: Type<'tu>, name: &str) -> Vec<Cursor<'tu>> {
    let own: Vec<_> = class.methods().into_iter().filter(|method| method.name() == name).collect();
    let mut inherited = class.bases().into_iter().map(|base| look_up(base.ty(), name));
    if own.is_empty() { inherited.find(|found| !found.is_empty()).unwrap_or_default() } else { own }
}

/// A name without its template arguments.
pub fn bare_name(cursor: Cursor) -> String {
    without_template_arguments(&cursor.name())
}

/// Whether a constructor is one that the compiler made for `using Base::Base`.
pub fn is_inherited(constructor: Cursor) -> bool {
    let is_named_apart =
        |class: Cursor| !class.is_unnamed() && bare_name(class) != bare_name(constructor);
    !constructor.is_defaulted() && constructor.parent().is_some_and(is_named_apart)
}

/// A name for messages, with its scopes and no template arguments.
pub fn qualified_name(declaration: Cursor) -> String {
    let scopes =
        declaration.ancestors().filter(|it| it.is_record() || it.kind() == Kind::Namespace);
    let scopes = scopes.filter(|scope| !scope.is_unnamed() && !scope.is_inline_namespace());
    scopes.fold(declaration.name(), |name, scope| format!("{}::{name}", scope.name()))
}

/// The name, if the type is written as `_Float32` or its kin. From GCC 13 on each is a type of its
/// own, but libclang sees a typedef of the C library's.
pub fn float_typedef(written: Type) -> Option<String> {
    let mut typedefs = std::iter::successors(written.typedef(), |(_, meaning)| meaning.typedef());
    typedefs.find(|(name, _)| name.starts_with("_Float")).map(|(name, _)| name)
}

/// Whether any part of the type is written as a [`float_typedef`].
pub fn mentions_float_typedef(written: Type) -> bool {
    let parts = match written.typedef() {
        Some((_, meaning)) => vec![meaning],
        None => (written.pointee().into_iter().chain(written.element()).chain(written.result()))
            .chain(written.parameters())
            .chain(written.template_arguments().into_iter().flatten())
            .collect(),
    };
    float_typedef(written).is_some() || parts.into_iter().any(mentions_float_typedef)
}

/// Whether it is the compiler's own struct behind `va_list`, on x86-64 or on AArch64.
pub fn is_va_list(class: Cursor) -> bool {
    matches!(class.name().as_str(), "__va_list_tag" | "__va_list")
}
