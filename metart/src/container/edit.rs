//! Changes a container. Values and keys are converted as arguments would be.

use super::read::{at, find, index, is_map, len, nth};
use crate::error::error;
use crate::model::{CompositeFamily, Scalar};
use crate::standard::Adapter;
use crate::value::{
    AdaptedObject, Destination, StringObject, Temporaries, recode, smart_target, units,
};
use crate::{Arg, Error, Form, Permit, Result, Type, Value};
use std::mem::MaybeUninit;

/// The writable container beneath `value`.
fn writable(value: Arg) -> Result<Arg> {
    if let Some(Adapter::Composite(CompositeFamily::Adaptor, _)) = value.adapter() {
        let ty = value.ty();
        return Err(error!(Unavailable, "a `{ty}` keeps its own order: assign a whole one"));
    }
    let value = value.collection();
    value.check_writable().map(|()| value)
}

#[cold]
fn cannot(value: Arg, verb: &str) -> Error {
    let cure =
        if value.as_adapted().is_some() { " through its adapter: assign a whole one" } else { "" };
    error!(Mismatch, "a `{}` cannot {verb}{cure}", value.ty())
}

/// `value` as a `ty` that may be moved from, and that is no variable of the caller's.
fn movable<'t>(value: Arg<'t>, ty: Type, temporaries: &'t Temporaries) -> Result<Arg<'t>> {
    let value = value.stored_as(ty, temporaries)?.loaded();
    match value.form() {
        Form::Lvalue => Ok(temporaries.hold(value.copied()?)),
        _ => Ok(value),
    }
}

fn bit(permit: Permit, value: Arg) -> Result<bool> {
    Ok(value.assigned_number(permit, Type::of_scalar(Scalar::Bool))?.bits() as u8 != 0)
}

/// Replaces `removed` characters at `index` with those of `added`.
fn splice(
    permit: Permit,
    string: StringObject,
    index: usize,
    removed: usize,
    added: &[u8],
) -> Result<()> {
    let (old, width) = (string.bytes(), string.width());
    let rest = index.checked_add(removed).and_then(|end| old.get(end.checked_mul(width)?..));
    let rest = rest.ok_or_else(|| error!(Index, "index {index} is past the end of the string"))?;
    string.assign(permit, &[&old[..index * width], added, rest].concat())
}

/// Adds a key to a set, or to a map with `mapped` or a default value. Tells whether it is new.
pub(super) fn add_key<'a>(
    permit: Permit,
    value: Arg<'a>,
    key: Arg,
    mapped: Option<Arg>,
) -> Result<(Arg<'a>, bool)> {
    if let Some(adapted) = writable(value)?.as_adapted() {
        let known = find(permit, value, key)?.filter(|_| !adapted.is_multi());
        let parts: Vec<_> = [key].into_iter().chain(mapped).collect();
        known.map_or_else(|| add_to_adapted(permit, adapted, &parts), |_| Ok(()))?;
        let element = find(permit, value, key)?.ok_or_else(|| cannot(value, "take that key"))?;
        return Ok((element, known.is_none()));
    }
    let mut container =
        writable(value)?.as_container().ok_or_else(|| cannot(value, "take a key"))?;
    let (keys, temporaries) = (container.require_keys()?, &Temporaries::new(permit));
    let key = movable(key, keys.key, temporaries)?;
    let mapped = mapped.zip(keys.mapped).map(|(it, part)| movable(it, part.ty.ty, temporaries));
    let (element, is_new) = container.insert_key(permit, &key, mapped.transpose()?.as_ref())?;
    temporaries.leave_in(&element);
    Ok((element, is_new))
}

/// `parts` is an element, or a key and perhaps its value.
fn add_to_adapted(permit: Permit, container: AdaptedObject, parts: &[Arg]) -> Result<()> {
    let temporaries = &Temporaries::new(permit);
    let convert = |(at, ty)| match parts.get(at) {
        Some(&part) => movable(part, ty, temporaries),
        None => Ok(temporaries.hold(Destination::heap(ty).empty(permit)?)),
    };
    let parts = container.part_types().into_iter().enumerate().map(convert);
    container.add(permit, &parts.collect::<Result<Vec<_>>>()?)
}

/// Puts `item` before the element at `index` of a sequence.
fn insert_at(permit: Permit, value: Arg, index: usize, item: Arg) -> Result<()> {
    let value = writable(value)?;
    if let Some(mut container) = value.as_container().filter(|it| it.keys().is_none()) {
        let temporaries = &Temporaries::new(permit);
        let item = movable(item, container.element(), temporaries)?;
        temporaries.leave_in(&container.insert(permit, index, &item)?);
        return Ok(());
    }
    if let Some(adapted) = value.as_adapted().filter(|it| it.len().is_ok_and(|len| len == index)) {
        return add_to_adapted(permit, adapted, &[item]);
    }
    if let Some(mut bits) = value.as_bits() {
        return bits.edit(permit)?.insert(index, bit(permit, item)?);
    }
    let string = value.as_string().ok_or_else(|| cannot(value, "grow at an index"))?;
    let (character, width) = (string.character(), string.width());
    let added = match units(permit, item).transpose()? {
        Some((bytes, from)) => recode(bytes, from, width)?.into_owned(),
        None => item.assigned_number(permit, character)?.bits().to_le_bytes()[..width].to_vec(),
    };
    splice(permit, string, index, 0, &added)
}

/// Puts `item` before the element at an index, or into a map under a key that is not there yet.
pub fn insert(permit: Permit, value: Arg, key: Arg, item: Arg) -> Result<bool> {
    match is_map(value) {
        Some(true) => Ok(add_key(permit, value, key, Some(item))?.1),
        Some(false) => Err(cannot(value, "grow at an index")),
        None => insert_at(permit, value, index(key)?, item).map(|()| true),
    }
}

/// Adds `item` to the end of a sequence, or to a set. Tells whether it was added.
#[inline]
pub fn push(permit: Permit, value: Arg, item: Arg) -> Result<bool> {
    if let Some(pushed) = value.as_container().and_then(|mut it| it.try_push(permit, &item)) {
        return pushed.map(|()| true);
    }
    match is_map(value) {
        None => insert_at(permit, value, len(value)?, item).map(|()| true),
        Some(false) => Ok(add_key(permit, value, item, None)?.1),
        Some(true) => Err(cannot(value, "take a value without a key")),
    }
}

/// A literal as a number of type `ty`, or as such a string in `space`.
#[inline(always)]
fn plain<'s>(permit: Permit, literal: Arg, ty: Type, space: &'s mut Space) -> Option<Value<'s>> {
    match literal.literal_text() {
        Some(text) if ty.as_narrow_string().is_some() => {
            Destination::within(ty, &mut space.0).and_then(|it| it.text(text)).ok()
        }
        None if literal.form() == Form::Immediate && ty.scalar().is_some() => {
            Some(Value::borrowed(permit, Arg::immediate(ty, literal.converted_bits(ty).ok()?)))
        }
        _ => None,
    }
}

/// Stack memory that any string fits in.
#[repr(align(16))]
struct Space([MaybeUninit<u8>; 48]);

/// [`set`] in one search, if this is a map and both the key and the value are plain numbers or texts.
#[inline]
pub fn set_plain(permit: Permit, map: Arg, key: Arg, item: Arg) -> Option<Result<()>> {
    let mut container = map.as_container()?;
    let is_enum = |it: Arg| it.ty().enumeration().is_some();
    let keys = container.keys().filter(|it| !it.is_multi && !is_enum(key) && !is_enum(item))?;
    let [key_space, item_space] = &mut [const { Space([MaybeUninit::uninit(); 48]) }; 2];
    let key = plain(permit, key, keys.key, key_space)?;
    let item = plain(permit, item, keys.mapped?.ty.ty, item_space)?;
    let assign = |pair| nth(pair, 1)?.assign(permit, item.as_arg());
    let inserted = container.insert_key(permit, &key.as_arg(), Some(&item.as_arg()));
    Some(inserted.and_then(|(pair, is_new)| if is_new { Ok(()) } else { assign(pair) }))
}

/// Assigns to the element at an index, or to a map's value for a key, which is added if need be.
pub fn set(permit: Permit, value: Arg, key: Arg, item: Arg) -> Result<()> {
    match value.collection().as_bits() {
        Some(mut bits) => {
            writable(value).and(bits.edit(permit))?.set(index(key)?, bit(permit, item)?)
        }
        None if is_map(value) != Some(true) => at(permit, value, key)?.assign(permit, item),
        None => match find(permit, value, key)? {
            Some(pair) => nth(pair, 1)?.assign(permit, item),
            None => add_key(permit, value, key, Some(item)).map(drop),
        },
    }
}

/// Removes the element at an index, or those of a set or a map that have a key, and counts them.
pub fn erase(permit: Permit, value: Arg, key: Arg) -> Result<usize> {
    let value = writable(value)?;
    match (value.as_container(), value.as_bits(), value.as_string()) {
        (Some(mut container), ..) if container.keys().is_some() => {
            let (ty, temporaries) = (container.require_keys()?.key, &Temporaries::new(permit));
            return container.erase_key(permit, &movable(key, ty, temporaries)?);
        }
        (Some(mut container), ..) => container.edit(permit)?.erase(index(key)?),
        (_, Some(mut bits), _) => bits.edit(permit)?.erase(index(key)?),
        (.., Some(string)) => splice(permit, string, index(key)?, 1, &[]),
        _ => Err(cannot(value, "lose an element")),
    }?;
    Ok(1)
}

/// Empties a container, an `optional` or a smart pointer.
pub fn clear(permit: Permit, value: Arg) -> Result<()> {
    let value = writable(value)?;
    if let Some(adapted) = value.as_adapted() {
        return value.overwrite(permit, &adapted.emptied()?.as_arg(), true);
    }
    match value.as_container() {
        Some(mut container) => container.edit(permit)?.clear(),
        None if value.ty().class_adapter().is_some() => value.assign(permit, Arg::NULL),
        None if smart_target(value.ty()).is_some() => value.assign(permit, Arg::NULL),
        None => value.reset_optional(permit).unwrap_or_else(|| resize(permit, value, 0)),
    }
}

/// Drops elements from the end of a sequence, or adds value-initialised ones there.
pub fn resize(permit: Permit, value: Arg, new_len: usize) -> Result<()> {
    let value = writable(value)?;
    match (value.as_container(), value.as_bits(), value.as_string()) {
        (Some(mut it), ..) if it.keys().is_none() => it.edit(permit)?.resize(new_len),
        (_, Some(mut bits), _) => bits.edit(permit)?.resize(new_len),
        (.., Some(string)) => resize_string(permit, string, new_len, 0),
        _ => Err(cannot(value, "change its length")),
    }
}

/// Cuts a string to `len` characters, or pads it with `fill`.
pub(super) fn resize_string(
    permit: Permit,
    string: StringObject,
    len: usize,
    fill: u128,
) -> Result<()> {
    let (size, mut bytes) = (len.saturating_mul(string.width()), Vec::new());
    bytes.try_reserve(size).map_err(|_| error!(OutOfMemory, "no memory for a string of {len}"))?;
    let fill = fill.to_le_bytes();
    bytes.extend(string.bytes().iter().chain(fill[..string.width()].iter().cycle()).take(size));
    string.assign(permit, &bytes)
}
