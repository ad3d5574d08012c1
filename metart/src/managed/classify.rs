//! The properties of a type that decide how its values are kept.

use crate::Type;
use crate::layout::Pointers;
use crate::model::SequenceFamily::{ForwardList, List};
use crate::model::{Special, StandardKind};

/// The largest object that is cheap enough to copy whenever it is returned by reference.
const SMALL_VALUE: usize = 128;

#[inline]
pub(super) fn has_destructor(ty: Type) -> bool {
    ty.flattened().0.def().lifecycle.destroy != Special::Trivial
}

/// Whether an object of this type has any pointer or reference, raw or smart.
#[inline]
pub fn may_point(ty: Type) -> bool {
    Pointers::of(ty).any()
}

/// Whether it is an array class whose elements lie inside its objects.
pub(super) fn is_inline_array(ty: Type) -> bool {
    ty.array_class().is_some() && !may_point(ty) && !has_destructor(ty)
}

fn is_copyable_class(ty: Type) -> bool {
    ty.class().is_some_and(|it| !it.is_polymorphic) && ty.check_copyable().is_ok()
}

/// Whether objects of a class have no identity: they can be copied, and point to nothing.
pub fn is_plain_value(ty: Type) -> bool {
    is_copyable_class(ty) && !may_point(ty)
}

/// Whether a copy of an object of this class is cheap, and as good as the object for reading.
pub fn is_small_value(ty: Type) -> bool {
    let pointers = Pointers::of(ty);
    ty.size() <= SMALL_VALUE
        && is_copyable_class(ty)
        && ty.check_destructible().is_ok()
        && !pointers.has_unmanaged
        && !(pointers.any() && ty.array_class().is_some())
        && (ty.is_trivial() || !(ty.protocols().is_container() || pointers.has_containers))
}

/// Whether the elements of this container stay where they are until they are removed.
pub(super) fn has_nodes(ty: Type) -> bool {
    ty.standard().is_some_and(|it| match it.kind {
        StandardKind::Sequence { family, .. } => matches!(family, List | ForwardList),
        _ => matches!(it.kind, StandardKind::Associative { .. }),
    })
}
