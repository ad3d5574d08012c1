//! Questions about parameter types, for a front end that has yet to build its arguments.

use crate::model::{Function, StandardKind, TypeKind};
use crate::{Live, Method, Type};

/// The overloads that accept `count` arguments.
pub fn fitting(method: Method, count: usize) -> impl Iterator<Item = &'static Function<Live>> {
    let takes = move |it: &&Function<Live>| (it.required()..=it.params.len()).contains(&count);
    method.functions().filter(|it| !it.is_deleted).filter(takes)
}

/// A parameter's type without its reference, and without an `optional` around it.
pub fn bare(param: Type) -> Type {
    let ty = param.without_reference();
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
