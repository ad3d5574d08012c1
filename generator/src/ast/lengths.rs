//! Which parameters of a callback are lengths, by the names that a declaration gives them.

use crate::clang::{Cursor, CursorKind, TypeClass};
use metart_model::{Measured, is_likely_length, measures};

/// The parameters that a declaration of a callback's type writes, itself or through its typedefs.
fn written_parameters(declaration: Cursor) -> Vec<Cursor> {
    let (own, others): (Vec<_>, Vec<_>) =
        declaration.children().into_iter().partition(|it| it.kind() == CursorKind::Parameter);
    let mut named = others.iter().filter(|it| it.kind() == CursorKind::TypeName);
    match named.next_back().and_then(|it| it.referenced()) {
        Some(alias) if own.is_empty() && alias.kind() == CursorKind::Alias => {
            written_parameters(alias)
        }
        _ => own,
    }
}

/// `declaration` is a parameter or a field, of any type.
pub fn measured(declaration: Cursor) -> Measured {
    let ty = declaration.ty().canonical().core();
    if ty.kind() != TypeClass::Function && !super::template_name(ty).ends_with("function") {
        return Measured::default();
    }
    let is_measured = |pair: &[Cursor]| {
        let (data, length) = (pair[0].name(), pair[1].name());
        pair[0].ty().canonical().kind() == TypeClass::Pointer
            && is_likely_length(&length)
            && measures(&length, &data)
    };
    let parameters = written_parameters(declaration);
    let pairs = parameters.windows(2).take(31).enumerate();
    Measured(pairs.filter(|it| is_measured(it.1)).map(|it| 1 << it.0).sum())
}
