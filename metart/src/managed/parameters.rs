//! Questions about parameter types, for a front end that has yet to build its arguments.

use crate::error::error;
use crate::model::{
    ClassAdapter, ContainerKind, Function, Qualified, Scalar, StandardKind, TypeKind, ViewFamily,
};
use crate::{Live, Method, Result, Type};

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

/// The types that the overloads have for the argument at `index`.
pub fn parameter_types(method: Method, count: usize, names: &[&str], index: usize) -> Vec<Type> {
    let keyword = (index + names.len()).checked_sub(count).map(|at| names[at]);
    let params = fitting(method, count).filter_map(|it| match keyword {
        Some(name) => it.params.iter().find(|param| param.name == name),
        None => it.params.get(index),
    });
    params.map(|param| param.ty).collect()
}

/// Whether a type takes bytes one by one, and not as a text.
pub fn is_sequence(ty: Type) -> bool {
    let ty = bare(ty);
    match (ty.standard().map(|it| &it.kind), ty.value_adapter()) {
        (Some(StandardKind::Sequence { .. } | StandardKind::Composite { .. }), _) => true,
        (_, Some(ClassAdapter::Container(it))) => it.kind == ContainerKind::Sequence,
        _ => false,
    }
}

/// The types of the items of a list that is meant for `ty`.
pub fn item_types(ty: Type) -> Vec<Type> {
    match bare(ty).kind() {
        TypeKind::Array { element, .. } => vec![*element],
        TypeKind::Class(_) => {
            Vec::from_iter(bare(ty).adapted_container().map(|it| it.def.elements.element))
        }
        TypeKind::Standard(standard) => match &standard.kind {
            StandardKind::Sequence { element, .. } | StandardKind::Associative { element, .. } => {
                vec![*element]
            }
            StandardKind::Composite { parts, .. } => parts.iter().map(|part| part.ty.ty).collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// The type of an out-parameter, if it is one. A `char*` is none: it wants a buffer.
pub fn out_type(param: Type) -> Option<Type> {
    written_type(param).filter(|it| param.pointee().is_none() || !it.is_character())
}

/// The one [`out_type`] of these parameters, for an `Out` that names none.
pub fn only_out_type(params: Vec<Type>) -> Result<Type> {
    if params.is_empty() && crate::templates::is_active() {
        let cure = "a template's gives it none, so name one, as in `Out(int)`";
        return Err(error!(Mismatch, "an `Out` takes its type from a parameter: {cure}"));
    }
    let mut types = params.into_iter().filter_map(out_type);
    let unfit = "no overload writes one value to this parameter; a `char*` takes a `bytearray`";
    let ty = types.next().ok_or_else(|| error!(Mismatch, "{unfit}"))?;
    types.find(|&it| it != ty).map_or(Ok(ty), |other| {
        let cure = format!("name one, as in `Out(\"{ty}\")`");
        Err(error!(Mismatch, "this `Out` could be a `{ty}` or a `{other}`: {cure}"))
    })
}

/// What a pointer or a span leads to.
pub fn pointed_to(param: Type) -> Option<Qualified<Live>> {
    match bare(param).standard().map(|it| &it.kind) {
        Some(&StandardKind::View { family: ViewFamily::Span, element, .. }) => Some(element),
        _ => bare(param).pointee(),
    }
}

/// Whether an array of one scalar can stand for an array of the other.
pub fn are_stored_alike(ours: Scalar, theirs: Scalar) -> bool {
    let is_byte = |it: Scalar| it.size() == 1 && it != Scalar::Bool;
    (ours.repr(), ours.size()) == (theirs.repr(), theirs.size())
        || (is_byte(ours) && is_byte(theirs) && [ours, theirs].contains(&Scalar::Char))
}
