//! The values of constants and default arguments, where they are simple enough for the model to hold.

use crate::clang::{Cursor, CursorKind, Type, TypeClass};
use foldhash::HashSet;
use metart_model::{Constant, Scalar};

/// The value of a variable or a default argument, if a [`Constant`] holds it exactly.
pub fn constant(declaration: Cursor, ty: Type) -> Option<Constant> {
    let ty = ty.unqualified();
    let target = ty.pointee().or(ty.element());
    let is_text = target.is_some_and(|it| it.kind() == TypeClass::Scalar(Scalar::Char));
    match ty.kind() {
        // libclang would cut its value to 64 bits.
        TypeClass::Scalar(_) | TypeClass::Enum if ty.size() > Some(size_of::<u64>()) => None,
        TypeClass::Scalar(Scalar::Nullptr) => Some(Constant::Null),
        TypeClass::Scalar(_) | TypeClass::Enum => declaration.evaluate(),
        TypeClass::Pointer | TypeClass::Array => match initializer_text(declaration)?.as_str() {
            "0" | "0L" | "__null" | "nullptr" | "{}" if ty.kind() == TypeClass::Pointer => {
                Some(Constant::Null)
            }
            text if is_text && text.starts_with('"') && !text.contains("\\000") => {
                declaration.evaluate().filter(|value| matches!(value, Constant::Text(_)))
            }
            _ => None,
        },
        _ => None,
    }
}

pub fn initializer_text(declaration: Cursor) -> Option<String> {
    declaration.initializer()?;
    let (whole, bare) = (declaration.printed(true), declaration.printed(false));
    Some(whole.strip_prefix(&bare)?.trim_start_matches([' ', '=']).to_owned())
}

/// Whether evaluating a default argument may do more than give its value. libclang folds
/// `(log(), 3)` to 3 silently.
pub fn has_side_effects(parameter: Cursor) -> bool {
    let (mut pending, mut called) = (Vec::from_iter(parameter.initializer()), HashSet::default());
    while let Some(cursor) = pending.pop() {
        match (cursor.kind(), cursor.referenced()) {
            (CursorKind::Unevaluated | CursorKind::StaticAssert, _) => continue,
            (CursorKind::New | CursorKind::Delete | CursorKind::NeedsTypeInfo, _) => return true,
            (CursorKind::Name | CursorKind::Member, Some(it))
                if it.kind() == CursorKind::Variable
                    && it.is_global()
                    && (!it.ty().is_const() || it.ty().is_volatile()) =>
            {
                return true;
            }
            (CursorKind::Call, Some(callee)) if callee.is_function() => match callee.definition() {
                Some(body) => pending.extend(called.insert(body).then_some(body)),
                None if callee.is_defaulted() || callee.name().starts_with("__builtin_") => {}
                None => return true,
            },
            (CursorKind::Call, _) => return true,
            _ => {}
        }
        pending.extend(cursor.children());
    }
    false
}
