//! Arrays, strings, standard containers, optionals and smart pointers, as values.
//!
//! A class that derives from a standard container counts as that container.

mod constructors;
mod edit;
mod fill;
mod make;
mod methods;
mod text;

pub use crate::value::{RawSlice, optional, parts, smart_pointer, smart_target};
pub(crate) use constructors::constructors;
pub use edit::{clear, erase, insert, push, resize, set, set_plain};
pub(crate) use fill::{build, list_conversion};
pub(crate) use make::conversion;
pub(crate) use methods::{assignment, methods, param, synthesize};
pub(crate) use text::{encode, recode, stored_text};
pub use text::{is_text, text};

use crate::call::ItemConverter;
use crate::error::error;
use crate::model::{CompositeFamily, TypeKind};
use crate::standard::{Adapter, Bits, Container};
use crate::value::{Open, Span, Temporaries};
use crate::{Arg, Error, Form, Permit, Result, Type};

/// The value that holds the elements: a standard base, an `array`'s array, an adaptor's container.
#[inline(always)]
fn core(value: Arg) -> Arg {
    match value.adapter() {
        Some(Adapter::Composite(..)) | None if value.shape().is_place() => unwrapped(value),
        _ => value,
    }
}

fn unwrapped(value: Arg) -> Arg {
    use CompositeFamily::{Adaptor, Array};
    if let Some(Adapter::Composite(Array | Adaptor, _)) = value.adapter() {
        return parts(value).and_then(|mut parts| parts.next()).map_or(value, core);
    }
    let is_holder = |ty: Type| {
        matches!(
            ty.kept_adapter(),
            Some(Adapter::Text(_) | Adapter::View(_) | Adapter::Container(_) | Adapter::Bits(_))
                | Some(Adapter::Composite(Array | Adaptor, _))
        )
    };
    let base = value.ty().subobjects()[1..].iter().find(|it| it.is_public && is_holder(it.ty));
    base.and_then(|base| value.cast(base.ty).ok()).map_or(value, core)
}

/// The elements of an array, a string, a vector or a span.
pub fn contiguous(value: Arg) -> Option<RawSlice> {
    core(value).span().map(Span::run)
}

/// The ways to walk a value.
enum Walk<'a> {
    Span(Span<'a>),
    Nodes(Open<'a, Container>),
    Bits(Open<'a, Bits>),
    Parts(Vec<Arg<'a>>),
}

#[cold]
fn no_container(value: Arg) -> Error {
    error!(Mismatch, "a `{}` is no array, string or standard container", value.shape())
}

#[inline(always)]
fn walk(value: Arg) -> Result<Walk> {
    let value = core(value);
    value.span().map_or_else(|| walk_scattered(value), |span| Ok(Walk::Span(span)))
}

fn walk_scattered(value: Arg) -> Result<Walk> {
    use CompositeFamily::{Array, Pair, Tuple};
    let found = match value.adapter() {
        Some(Adapter::Composite(Pair | Tuple | Array, _)) => {
            parts(value).map(|parts| Walk::Parts(parts.collect()))
        }
        _ => value.as_container().map(Walk::Nodes).or_else(|| value.as_bits().map(Walk::Bits)),
    };
    found.ok_or_else(|| no_container(value))
}

/// The number of elements, characters or parts.
pub fn len(value: Arg) -> Result<usize> {
    Ok(match walk(value)? {
        Walk::Span(span) => span.run().len,
        Walk::Nodes(container) => container.len(),
        Walk::Bits(bits) => bits.len(),
        Walk::Parts(parts) => parts.len(),
    })
}

/// Whether it is a set or a map, and if so whether it is a map.
#[inline(always)]
pub fn is_map(value: Arg) -> Option<bool> {
    Some(core(value).as_container()?.adapter().keys()?.mapped.is_some())
}

#[cold]
fn past_the_end(value: Arg, index: usize, len: usize) -> Error {
    error!(Index, "index {index} is past the end of a `{}` of {len}", core(value).ty())
}

/// The element at `index`, whatever the container's keys are.
#[inline(always)]
pub fn nth(value: Arg, index: usize) -> Result<Arg> {
    if let Some(Adapter::Composite(CompositeFamily::Pair, _)) = value.adapter() {
        let half = parts(value).and_then(|mut halves| halves.nth(index));
        return half.ok_or_else(|| past_the_end(value, index, 2));
    }
    match walk(value)? {
        Walk::Span(it) => it.get(index).ok_or_else(|| past_the_end(value, index, it.run().len)),
        Walk::Nodes(container) => container.at(index),
        Walk::Bits(bits) => bits.get(index).map(Arg::from),
        Walk::Parts(it) => {
            it.get(index).copied().ok_or_else(|| past_the_end(value, index, it.len()))
        }
    }
}

/// Each element in order. Those of a map are pairs. The container may not change meanwhile.
pub fn elements<'a>(value: Arg<'a>) -> Result<Box<dyn ExactSizeIterator<Item = Arg<'a>> + 'a>> {
    Ok(match walk(value)? {
        Walk::Span(span) => Box::new(span.elements()),
        Walk::Nodes(container) => Box::new(container.elements()),
        Walk::Bits(it) => Box::new((0..it.len()).map(move |at| (it.get(at) == Ok(true)).into())),
        Walk::Parts(parts) => Box::new(parts.into_iter()),
    })
}

#[inline(always)]
fn index(key: Arg) -> Result<usize> {
    let index = key.number().and_then(crate::Number::to_integer);
    let index = index
        .ok_or_else(|| error!(Mismatch, "an index is a whole number, not a `{}`", key.shape()))?;
    usize::try_from(index).map_err(|_| error!(Index, "index {index} is out of range"))
}

/// The first element of a set or a map that has this key.
#[inline]
pub fn find<'a>(permit: Permit, value: Arg<'a>, key: Arg) -> Result<Option<Arg<'a>>> {
    let container = core(value).as_container();
    let container =
        container.ok_or_else(|| error!(Mismatch, "a `{}` is no set or map", value.shape()))?;
    if let Some(found) = key.literal_text().and_then(|it| container.find_text(it)) {
        return Ok(found);
    }
    let (ty, temporaries) = (container.keys()?.key, &Temporaries::new(permit));
    match key.shape().is_value() && key.ty() == ty {
        true => container.find(permit, &key),
        false => {
            container.find(permit, &ItemConverter::new(temporaries, false, 0).convert(&key, ty)?)
        }
    }
}

/// A map's value for a key, or any other container's element at an index.
#[inline]
pub fn at<'a>(permit: Permit, value: Arg<'a>, key: Arg) -> Result<Arg<'a>> {
    if is_map(value) != Some(true) {
        return nth(value, index(key)?);
    }
    match find(permit, value, key)? {
        Some(pair) => nth(pair, 1),
        None => Err(error!(Index, "the `{}` has no key {}", value.ty(), key.print(permit))),
    }
}

pub fn is_expected(ty: Type) -> bool {
    ty.standard().is_some() && ty.name().starts_with("std::expected<")
}

/// Whether an `optional`, a `variant` or an `expected` holds a value. `None` for anything else.
pub fn has_value(choice: Arg) -> Option<bool> {
    let held = optional(choice)?;
    Some(if is_expected(choice.ty()) { choice.alternative() == Some(1) } else { held.is_some() })
}

/// The seconds in one tick of a `std::chrono::duration`, as a numerator and a denominator.
pub fn tick(duration: Type) -> (usize, usize) {
    duration.standard().and_then(|it| it.period).unwrap_or((1, 1))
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
            _ => ty.subobjects()[1..].iter().any(|it| it.ty.standard().is_some() && holds(it.ty)),
        }
    }
    value.form() == Form::Pointer || holds(value.ty())
}
