//! What the overloads want at one position, for a front end that must know before it can make an
//! argument.

use crate::model::{Function, StandardKind, TypeKind};
use crate::{Live, Method, Type};

/// The overloads that take so many arguments.
pub fn fitting(method: Method, count: usize) -> impl Iterator<Item = &'static Function<Live>> {
    let takes = move |it: &&Function<Live>| (it.required()..=it.params.len()).contains(&count);
    method.functions().filter(|it| !it.is_deleted).filter(takes)
}

/// A parameter's type, less its reference.
pub fn decayed(param: Type) -> Type {
    param.referent().map_or(param, |it| it.ty)
}

/// The same, less any `optional`.
pub fn bare(param: Type) -> Type {
    let ty = decayed(param);
    match ty.standard().map(|it| &it.kind) {
        Some(StandardKind::Optional { value, .. }) => value.ty,
        _ => ty,
    }
}

/// The type of the variable that a callee can write through a pointer or a reference.
pub fn written_type(param: Type) -> Option<Type> {
    let (TypeKind::Pointer(target) | TypeKind::LvalueReference(target)) = param.kind() else {
        return None;
    };
    (!target.is_const && target.ty.size() > 0).then_some(target.ty)
}
