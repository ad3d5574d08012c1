//! Changes a container. Values and keys are converted as arguments would be.

use super::{at, core, find, index, is_map, len, nth, text};
use crate::error::error;
use crate::model::{CompositeFamily, Scalar};
use crate::standard::{Adapter, Text};
use crate::value::{Destination, Open, Temporaries};
use crate::{Arg, Error, Form, Permit, Result, Type, Value};
use std::mem::MaybeUninit;

/// The writable container beneath `value`.
fn writable(value: Arg) -> Result<Arg> {
    if let Some(Adapter::Composite(CompositeFamily::Adaptor, _)) = value.adapter() {
        let ty = value.ty();
        return Err(error!(Unavailable, "a `{ty}` keeps its own order: assign a whole one"));
    }
    let value = core(value);
    value.check_writable().map(|()| value)
}

#[cold]
fn cannot(value: Arg, verb: &str) -> Error {
    error!(Mismatch, "a `{}` cannot {verb}", value.ty())
}

/// `value` as a `ty` that may be moved from, and that is no variable of the caller's.
fn loose<'t>(value: Arg<'t>, ty: Type, temporaries: &'t Temporaries) -> Result<Arg<'t>> {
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
    string: Open<Text>,
    index: usize,
    removed: usize,
    added: &[u8],
) -> Result<()> {
    let (old, width) = (string.bytes(), string.adapter().width());
    let tail = index.checked_add(removed).and_then(|end| old.get(end.checked_mul(width)?..));
    let tail = tail.ok_or_else(|| error!(Index, "index {index} is past the end of the string"))?;
    string.assign(permit, &[&old[..index * width], added, tail].concat())
}

/// Adds a key to a set, or to a map with `mapped` or a default value. Tells whether it is new.
pub(super) fn add_key<'a>(
    permit: Permit,
    value: Arg<'a>,
    key: Arg,
    mapped: Option<Arg>,
) -> Result<(Arg<'a>, bool)> {
    let container = writable(value)?.as_container().ok_or_else(|| cannot(value, "take a key"))?;
    let (keys, temporaries) = (container.keys()?, &Temporaries::new(permit));
    let key = loose(key, keys.key, temporaries)?;
    let mapped = mapped.zip(keys.mapped).map(|(it, part)| loose(it, part.ty.ty, temporaries));
    let (element, is_new) = container.insert_key(permit, &key, mapped.transpose()?.as_ref())?;
    temporaries.leave_in(&element);
    Ok((element, is_new))
}

/// Puts `item` before the element at `index` of a sequence.
fn insert_at(permit: Permit, value: Arg, index: usize, item: Arg) -> Result<()> {
    let value = writable(value)?;
    if let Some(container) = value.as_container().filter(|it| it.adapter().keys().is_none()) {
        let temporaries = &Temporaries::new(permit);
        let item = loose(item, container.adapter().element(), temporaries)?;
        temporaries.leave_in(&container.insert(permit, index, &item)?);
        return Ok(());
    }
    if let Some(bits) = value.as_bits() {
        return bits.insert(permit, index, bit(permit, item)?);
    }
    let string = value.as_string().ok_or_else(|| cannot(value, "grow at an index"))?;
    let (character, width) = (string.adapter().character(), string.adapter().width());
    let added = match text::units(permit, item).transpose()? {
        Some((bytes, from)) => text::recode(bytes, from, width)?.into_owned(),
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
pub fn push(permit: Permit, value: Arg, item: Arg) -> Result<bool> {
    match is_map(value) {
        None => insert_at(permit, value, len(value)?, item).map(|()| true),
        Some(false) => Ok(add_key(permit, value, item, None)?.1),
        Some(true) => Err(cannot(value, "take a value without a key")),
    }
}

/// A literal as a number of type `ty`, or as such a string in `destination`.
#[inline(always)]
fn plain<'r>(
    permit: Permit,
    literal: Arg,
    ty: Type,
    destination: &'r mut Storage,
) -> Option<Value<'r>> {
    match (literal.literal_text(), ty.kept_adapter()) {
        (Some(text), Some(Adapter::Text(it))) if it.width() == 1 => {
            Destination::within(ty, &mut destination.0).and_then(|it| it.text(text)).ok()
        }
        (None, None) if literal.form() == Form::Immediate && ty.scalar().is_some() => {
            Some(Value::borrowed(permit, Arg::immediate(ty, literal.converted_bits(ty).ok()?)))
        }
        _ => None,
    }
}

#[repr(align(16))]
struct Storage([MaybeUninit<u8>; 48]);

/// [`set`] in one search, if this is a map and both the key and the value are plain numbers or texts.
#[inline]
pub fn set_plain(permit: Permit, map: Arg, key: Arg, item: Arg) -> Option<Result<()>> {
    let container = map.as_container()?;
    let keys = container.adapter().keys().filter(|it| !it.is_multi)?;
    let [key_room, item_room] = &mut [const { Storage([MaybeUninit::uninit(); 48]) }; 2];
    let is_scoped = |it: Arg| it.ty().enumeration().is_some();
    let key =
        plain(permit, key, keys.key, key_room).filter(|_| !is_scoped(key) && !is_scoped(item))?;
    let item = plain(permit, item, keys.mapped?.ty.ty, item_room)?;
    Some(container.insert_key(permit, &key.as_arg(), Some(&item.as_arg())).and_then(
        |(pair, is_new)| match is_new {
            true => Ok(()),
            false => nth(pair, 1)?.assign(permit, item.as_arg()),
        },
    ))
}

/// Assigns to the element at an index, or to a map's value for a key, which is added if need be.
pub fn set(permit: Permit, value: Arg, key: Arg, item: Arg) -> Result<()> {
    match core(value).as_bits() {
        Some(bits) => {
            writable(value).and_then(|_| bits.put(permit, index(key)?, bit(permit, item)?))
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
        (Some(container), ..) => match container.adapter().keys() {
            Some(keys) => {
                let temporaries = &Temporaries::new(permit);
                return container.erase_key(permit, &loose(key, keys.key, temporaries)?);
            }
            None => container.erase(permit, index(key)?),
        },
        (_, Some(bits), _) => bits.erase(permit, index(key)?),
        (.., Some(string)) => splice(permit, string, index(key)?, 1, &[]),
        _ => Err(cannot(value, "lose an element")),
    }?;
    Ok(1)
}

/// Empties a container, an `optional` or a smart pointer.
pub fn clear(permit: Permit, value: Arg) -> Result<()> {
    let value = writable(value)?;
    match value.as_container() {
        Some(container) => container.clear(permit),
        None if super::smart_target(value.ty()).is_some() => value.assign(permit, Arg::NULL),
        None => value.reset_optional(permit).unwrap_or_else(|| resize(permit, value, 0)),
    }
}

/// Drops elements from the end of a sequence, or adds value-initialised ones there.
pub fn resize(permit: Permit, value: Arg, new_len: usize) -> Result<()> {
    let value = writable(value)?;
    match (value.as_container(), value.as_bits(), value.as_string()) {
        (Some(it), ..) if it.adapter().keys().is_none() => it.resize(permit, new_len),
        (_, Some(bits), _) => bits.resize(permit, new_len),
        (.., Some(string)) => {
            let mut bytes = string.bytes().to_vec();
            let size = new_len.saturating_mul(string.adapter().width());
            let destination = bytes.try_reserve(size.saturating_sub(bytes.len()));
            destination.map_err(|_| error!(OutOfMemory, "no memory for a string of {new_len}"))?;
            bytes.resize(size, 0);
            string.assign(permit, &bytes)
        }
        _ => Err(cannot(value, "change its length")),
    }
}
