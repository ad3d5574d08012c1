//! Changes a container. Values and keys are converted as arguments would be.
//!
//! # Safety
//! One contract covers every function here: that of [`crate::Method::invoke`], and no view of an
//! element is used again that C++ would call invalidated.

#![expect(clippy::missing_safety_doc, reason = "the module's contract covers each function")]

use super::{adapter, at, core, find, index, is_map, len, nth, units};
use crate::call::{Items, Temporaries};
use crate::error::error;
use crate::model::{CompositeFamily, Scalar};
use crate::standard::{Adapter, Container, Text};
use crate::{Arg, Error, Form, Result, Type};

/// The writable container beneath `value`.
fn open(value: Arg) -> Result<(Arg, Option<Adapter>)> {
    if let Some(Adapter::Composite(CompositeFamily::Adaptor, _)) = adapter(value) {
        return Err(error!(
            Unavailable,
            "a `{}` keeps its own order: assign a whole one",
            value.ty()
        ));
    }
    let value = core(value);
    value.check_writable()?;
    Ok((value, adapter(value)))
}

#[cold]
fn cannot(value: Arg, verb: &str) -> Error {
    error!(Mismatch, "a `{}` cannot {verb}", value.ty())
}

/// `value` as a `ty` that may be moved from, and that lies in no container.
unsafe fn loose<'a>(value: Arg<'a>, ty: Type, temporaries: &mut Temporaries) -> Result<Arg<'a>> {
    // SAFETY: passed on from the caller.
    let value = unsafe { Items::new(temporaries, true, 0).convert(&value, ty) }?.loaded();
    match value.form() {
        Form::Lvalue => Ok(temporaries.hold(value.copied()?)),
        _ => Ok(value),
    }
}

unsafe fn bit(value: Arg) -> Result<bool> {
    // SAFETY: passed on from the caller.
    unsafe { value.assigned_bits(Type::of_scalar(Scalar::Bool)) }.map(|bits| bits as u8 != 0)
}

/// Replaces `removed` characters at `index` with those of `added`.
unsafe fn splice(text: Text, value: Arg, index: usize, removed: usize, added: &[u8]) -> Result<()> {
    // SAFETY: the value is a live string of this kind, and is read before it is replaced.
    unsafe {
        let (old, width) = (text.read(value.address()), text.width());
        let Some(tail) =
            index.checked_add(removed).and_then(|end| old.get(end.checked_mul(width)?..))
        else {
            return Err(error!(Index, "index {index} is past the end of the string"));
        };
        text.assign(value.address(), &[&old[..index * width], added, tail].concat())
    }
}

/// Adds a key to a set, or to a map with `mapped` or a default value. Tells whether it is new.
pub(super) unsafe fn add_key<'a>(
    value: Arg<'a>,
    key: Arg,
    mapped: Option<Arg>,
) -> Result<(Arg<'a>, bool)> {
    let (value, Some(Adapter::Container(container))) = open(value)? else {
        return Err(cannot(value, "take a key"));
    };
    let keys = container.keys().ok_or_else(|| cannot(value, "take a key"))?;
    let mut temporaries = Temporaries::default();
    // SAFETY: both values have the container's types once they are converted.
    unsafe {
        let key = loose(key, keys.key, &mut temporaries)?;
        let mapped = mapped
            .zip(keys.mapped)
            .map(|(it, part)| loose(it, part.ty.ty, &mut temporaries))
            .transpose()?;
        let (at, is_new) = container.insert_key(
            value.address(),
            key.storage(),
            mapped.as_ref().map(Arg::storage),
        )?;
        let element = super::node(&value, &container, at);
        temporaries.leave_in(&element);
        Ok((element, is_new))
    }
}

unsafe fn insert_element(container: Container, value: Arg, index: usize, item: Arg) -> Result<()> {
    let mut temporaries = Temporaries::default();
    // SAFETY: the item has the element's type once it is converted.
    unsafe {
        let item = loose(item, container.element(), &mut temporaries)?;
        let at = container.insert(value.address(), index, item.storage())?;
        temporaries.leave_in(&value.part(container.element(), at, false));
    }
    Ok(())
}

/// Puts `item` before the element at an index, or into a map under a key that is not there yet.
pub unsafe fn insert(value: Arg, key: Arg, item: Arg) -> Result<bool> {
    // SAFETY: passed on from the caller.
    unsafe {
        match open(value)? {
            _ if is_map(value) == Some(true) => return Ok(add_key(value, key, Some(item))?.1),
            (value, Some(Adapter::Container(it))) if it.keys().is_none() => {
                insert_element(it, value, index(key)?, item)
            }
            (value, Some(Adapter::Bits(bits))) => {
                bits.insert(value.address(), index(key)?, bit(item)?)
            }
            (value, Some(Adapter::Text(text))) => {
                let added = match units(item).transpose()? {
                    Some((bytes, width)) => {
                        super::text::recode(bytes, width, text.width())?.into_owned()
                    }
                    None => {
                        item.assigned_bits(text.character())?.to_le_bytes()[..text.width()].to_vec()
                    }
                };
                splice(text, value, index(key)?, 0, &added)
            }
            _ => Err(cannot(value, "grow at an index")),
        }?;
    }
    Ok(true)
}

/// Adds `item` to the end of a sequence, or to a set. Tells whether it was added.
pub unsafe fn push(value: Arg, item: Arg) -> Result<bool> {
    // SAFETY: passed on from the caller.
    unsafe {
        match is_map(value) {
            None => insert(value, len(value)?.into(), item),
            Some(false) => Ok(add_key(value, item, None)?.1),
            Some(true) => Err(cannot(value, "take a value without a key")),
        }
    }
}

/// Assigns to the element at an index, or to a map's value for a key, which is added if need be.
pub unsafe fn set(value: Arg, key: Arg, item: Arg) -> Result<()> {
    // SAFETY: passed on from the caller.
    unsafe {
        match adapter(core(value)) {
            Some(Adapter::Bits(bits)) => {
                bits.put(open(value)?.0.address(), index(key)?, bit(item)?)
            }
            _ if is_map(value) != Some(true) => at(value, key)?.assign(item),
            _ => match find(value, key)? {
                Some(pair) => nth(pair, 1)?.assign(item),
                None => add_key(value, key, Some(item)).map(drop),
            },
        }
    }
}

/// Removes the element at an index, or those of a set or a map that have a key, and counts them.
pub unsafe fn erase(value: Arg, key: Arg) -> Result<usize> {
    let (value, adapter) = open(value)?;
    // SAFETY: the key has the container's key type once it is converted.
    unsafe {
        match adapter {
            Some(Adapter::Container(container)) => match container.keys() {
                Some(keys) => {
                    let mut temporaries = Temporaries::default();
                    let key = loose(key, keys.key, &mut temporaries)?;
                    return container.erase_key(value.address(), key.storage());
                }
                None => container.erase(value.address(), index(key)?),
            },
            Some(Adapter::Bits(bits)) => bits.erase(value.address(), index(key)?),
            Some(Adapter::Text(text)) => splice(text, value, index(key)?, 1, &[]),
            _ => Err(cannot(value, "lose an element")),
        }?;
    }
    Ok(1)
}

/// Empties a container, an `optional` or a smart pointer.
pub unsafe fn clear(value: Arg) -> Result<()> {
    let (value, adapter) = open(value)?;
    // SAFETY: the value is a live object of the adapter's type.
    unsafe {
        match adapter {
            Some(Adapter::Container(container)) => container.clear(value.address()),
            Some(Adapter::Choice(choice)) if choice.is_optional() => choice.reset(value.address()),
            Some(Adapter::Unique(_) | Adapter::Shared(_)) => value.assign(Arg::NULL),
            _ => resize(value, 0),
        }
    }
}

/// Drops elements from the end of a sequence, or adds value-initialised ones there.
pub unsafe fn resize(value: Arg, new_len: usize) -> Result<()> {
    let (value, adapter) = open(value)?;
    // SAFETY: the value is a live object of the adapter's type.
    unsafe {
        match adapter {
            Some(Adapter::Container(it)) if it.keys().is_none() => {
                it.resize(value.address(), new_len)
            }
            Some(Adapter::Bits(bits)) => bits.resize(value.address(), new_len),
            Some(Adapter::Text(text)) => {
                let mut bytes = text.read(value.address()).to_vec();
                let size = new_len.saturating_mul(text.width());
                let room = bytes.try_reserve(size.saturating_sub(bytes.len()));
                room.map_err(|_| error!(OutOfMemory, "no memory for a string of {new_len}"))?;
                bytes.resize(size, 0);
                text.assign(value.address(), &bytes)
            }
            _ => Err(cannot(value, "change its length")),
        }
    }
}
