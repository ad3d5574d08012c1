//! The properties of a type that decide how its values are kept.

use crate::layout::Pointers;
use crate::model::SequenceFamily::{ForwardList, List};
use crate::model::{CompositeFamily, Keys, Special, StandardKind, ViewFamily};
use crate::standard::Adapter;
use crate::value::SmartPointer;
use crate::{Live, Type};

/// The largest object that is cheap enough to copy whenever it is returned by reference.
const SMALL_VALUE: usize = 128;

#[inline]
pub(super) fn has_destructor(ty: Type) -> bool {
    ty.flattened().0.def().lifecycle.destroy != Special::Trivial
}

/// Whether an object of this type has any pointer or reference, raw or smart. One to a function
/// counts, since it may keep a callback alive.
#[inline]
pub fn may_point(ty: Type) -> bool {
    let pointers = Pointers::of(ty);
    pointers.any() || pointers.has_functions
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
    is_copyable_class(ty) && !Pointers::of(ty).any()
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

/// Whether it is a class of the library's whose objects stay objects in a script.
#[inline]
pub fn is_object_class(ty: Type) -> bool {
    ty.class().is_some_and(|it| it.value_adapter().is_none()) && SmartPointer::of(ty).is_none()
}

/// Whether it is a standard class that a script gets as a list, a set or a map.
pub fn is_collection(ty: Type) -> bool {
    use Adapter::{Bits, Composite, Container};
    matches!(ty.adapter(), Some(Container(_) | Bits(_) | Composite(CompositeFamily::Array, _)))
}

/// The keys of a standard map or set.
pub fn keys_of(ty: Type) -> Option<&'static Keys<Live>> {
    let StandardKind::Associative { keys, .. } = &ty.standard()?.kind else { return None };
    Some(keys)
}

/// The key type of a map or a set, standard or adapted, whose keys do not repeat.
pub fn unique_key(ty: Type) -> Option<Type> {
    match ty.adapted_container() {
        Some(it) => {
            (it.elements.has_keys() && !it.def.is_multi).then(|| it.elements.part_types()[0])
        }
        None => keys_of(ty).filter(|it| !it.is_multi).map(|it| it.key),
    }
}

/// Whether values of a type become a script's values that are equal, and hash alike, when they are.
pub fn is_hashable(ty: Type) -> bool {
    match ty.adapter() {
        Some(Adapter::Text(_)) => true,
        Some(Adapter::View(view)) => view.family() == ViewFamily::StringView,
        Some(Adapter::Composite(CompositeFamily::Pair | CompositeFamily::Tuple, parts)) => {
            parts.iter().all(|it| is_hashable(it.ty.ty))
        }
        _ => {
            ty.storage_scalar().is_some()
                || ty.value_adapter().and(ty.adapted_character()).is_some()
        }
    }
}
