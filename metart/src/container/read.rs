//! Counts, indexes and walks the elements of a value.

use crate::call::ItemConverter;
use crate::error::error;
use crate::model::{CompositeFamily, ContainerKind, TypeKind};
use crate::standard::{Adapter, is_expected};
use crate::value::{
    AdaptedObject, BitsObject, ContainerObject, Span, Temporaries, optional, parts,
};
use crate::{Arg, Error, Form, Number, Permit, Result, Type};
use either::Either;

/// A value that has elements, by how they are stored.
enum Collection<'a> {
    Contiguous(Span<'a>),
    Container(ContainerObject<'a>),
    Bits(BitsObject<'a>),
    Adapted(AdaptedObject<'a>),
    /// A pair, a tuple or an empty `array`.
    Tuple(Arg<'a>),
}

impl<'a> Collection<'a> {
    fn of(value: Arg<'a>) -> Result<Collection<'a>> {
        use CompositeFamily::{Array, Pair, Tuple};
        let value = value.collection();
        let found = match value.adapter() {
            Some(Adapter::Composite(Pair | Tuple | Array, _)) => Some(Collection::Tuple(value)),
            Some(Adapter::Bits(_)) => value.as_bits().map(Collection::Bits),
            _ => value.span().map(Collection::Contiguous),
        };
        let found = found.or_else(|| value.as_container().map(Collection::Container));
        found.or_else(|| value.as_adapted().map(Collection::Adapted)).ok_or_else(|| {
            error!(Mismatch, "a `{}` is no array, string or standard container", value.shape())
        })
    }
}

/// The number of elements, characters or parts.
pub fn len(value: Arg) -> Result<usize> {
    Ok(match Collection::of(value)? {
        Collection::Contiguous(span) => span.raw().len,
        Collection::Container(container) => container.len(),
        Collection::Bits(bits) => bits.len(),
        Collection::Adapted(adapted) => adapted.len()?,
        Collection::Tuple(tuple) => parts(tuple).map_or(0, |parts| parts.len()),
    })
}

/// Whether it is a set or a map, and if so whether it is a map.
pub fn is_map(value: Arg) -> Option<bool> {
    let value = value.collection();
    match value.as_adapted().map(AdaptedObject::kind) {
        Some(ContainerKind::Map) => Some(true),
        Some(ContainerKind::Set) => Some(false),
        _ => Some(value.as_container()?.keys()?.mapped.is_some()),
    }
}

#[cold]
fn past_the_end(value: Arg, index: usize) -> Error {
    let (ty, len) = (value.collection().ty(), len(value).unwrap_or(0));
    error!(Index, "index {index} is past the end of a `{ty}` of {len}")
}

/// The element at `index`, whatever the container's keys are.
pub fn nth(value: Arg, index: usize) -> Result<Arg> {
    let found = match Collection::of(value)? {
        Collection::Contiguous(span) => span.get(index),
        Collection::Container(container) => return container.at(index),
        Collection::Bits(bits) => return bits.get(index).map(Arg::from),
        Collection::Adapted(adapted) => adapted.get(index)?,
        Collection::Tuple(tuple) => parts(tuple).and_then(|mut parts| parts.nth(index)),
    };
    found.ok_or_else(|| past_the_end(value, index))
}

/// Each element in order. Those of a map are pairs. The container may not change meanwhile.
#[inline]
pub fn elements<'a>(value: Arg<'a>) -> Result<impl ExactSizeIterator<Item = Arg<'a>>> {
    let other: Box<dyn ExactSizeIterator<Item = Arg<'a>>> = match Collection::of(value)? {
        Collection::Contiguous(span) => return Ok(Either::Left(span.elements())),
        Collection::Container(container) => Box::new(container.elements()),
        Collection::Adapted(adapted) => Box::new(adapted.elements()?.into_iter()),
        Collection::Bits(it) => {
            Box::new((0..it.len()).map(move |at| (it.get(at) == Ok(true)).into()))
        }
        Collection::Tuple(it) => {
            Box::new(Vec::from_iter(parts(it).into_iter().flatten()).into_iter())
        }
    };
    Ok(Either::Right(other))
}

#[inline(always)]
pub(super) fn index(key: Arg) -> Result<usize> {
    let index = key.number().and_then(Number::to_integer);
    let index = index
        .ok_or_else(|| error!(Mismatch, "an index is a whole number, not a `{}`", key.shape()))?;
    usize::try_from(index).map_err(|_| error!(Index, "index {index} is out of range"))
}

/// The first element of a set or a map that has this key.
#[inline]
pub fn find<'a>(permit: Permit, value: Arg<'a>, key: Arg) -> Result<Option<Arg<'a>>> {
    if let Some(adapted) = value.collection().as_adapted().filter(|_| is_map(value).is_some()) {
        let temporaries = &Temporaries::new(permit);
        let key =
            ItemConverter::new(temporaries, false, 0).convert(&key, adapted.part_types()[0])?;
        return adapted.find(permit, &key);
    }
    let container = value.collection().as_container();
    let container =
        container.ok_or_else(|| error!(Mismatch, "a `{}` is no set or map", value.shape()))?;
    if let Some(found) = key.narrow_text(permit).and_then(|it| container.find_text(it)) {
        return Ok(found);
    }
    let (ty, temporaries) = (container.require_keys()?.key, &Temporaries::new(permit));
    match key.shape().is_value() && key.ty() == ty {
        true => container.find(permit, &key),
        false => {
            container.find(permit, &ItemConverter::new(temporaries, false, 0).convert(&key, ty)?)
        }
    }
}

/// A map's value for a key, or any other container's element at an index.
#[inline(always)]
pub fn at<'a>(permit: Permit, value: Arg<'a>, key: Arg) -> Result<Arg<'a>> {
    let in_vector = || value.as_container()?.span()?.get(key.small_index()?);
    in_vector().map_or_else(|| look_up(permit, value.copy_fields(), key.copy_fields()), Ok)
}

#[inline(never)]
fn look_up<'a>(permit: Permit, value: Arg<'a>, key: Arg) -> Result<Arg<'a>> {
    if is_map(value) != Some(true) {
        return nth(value, index(key)?);
    }
    match find(permit, value, key)? {
        Some(pair) => nth(pair, 1),
        None => Err(error!(Index, "the `{}` has no key {}", value.ty(), key.print(permit))),
    }
}

/// Whether an `optional`, a `variant` or an `expected` holds a value. `None` for anything else.
pub fn has_value(choice: Arg) -> Option<bool> {
    let held = optional(choice)?;
    Some(if is_expected(choice.ty()) { choice.alternative() == Some(1) } else { held.is_some() })
}

/// Whether reading it as a Rust value would follow a pointer that it does not own.
pub(crate) fn holds_raw_pointer(value: Arg) -> bool {
    fn holds(ty: Type) -> bool {
        match (ty.kind(), ty.adapter()) {
            (TypeKind::Pointer(_), _) | (_, Some(Adapter::View(_))) => true,
            (TypeKind::Array { element, .. }, _) => holds(*element),
            (_, Some(Adapter::Container(container))) => holds(container.element()),
            (_, Some(Adapter::Choice(choice))) => {
                choice.alternatives().iter().any(|it| holds(it.ty))
            }
            (_, Some(Adapter::Composite(_, parts))) => parts.iter().any(|it| holds(it.ty.ty)),
            _ if ty
                .adapted()
                .is_some_and(|it| it.parts().iter().any(|it| it.reachable().has_pointers)) =>
            {
                true
            }
            _ => ty.subobjects()[1..].iter().any(|it| it.ty.standard().is_some() && holds(it.ty)),
        }
    }
    value.form() == Form::Pointer || holds(value.ty())
}
