//! Arrays, strings, standard containers, optionals and smart pointers, as values.
//!
//! A class that derives from a standard container counts as that container.

mod edit;
mod make;
mod methods;
mod text;

pub use edit::{clear, erase, insert, push, resize, set};
pub(crate) use make::{build, conversion, list_conversion};
pub(crate) use methods::{assignment, constructors, methods, synthesize};
pub(crate) use text::{encode, units};
pub use text::{is_character, is_text, text};

use crate::call::{Items, Temporaries};
use crate::error::error;
use crate::model::{CompositeFamily, Part, Qualified, TypeKind};
use crate::standard::{Adapter, Bits, Container};
use crate::{Arg, Error, Form, Live, Result, Type};

/// The value that holds the elements: a standard base, an `array`'s array, an adaptor's container.
fn core(value: Arg) -> Arg {
    if !value.shape.is_place() {
        return value;
    }
    if let Some(Adapter::Composite(CompositeFamily::Array | CompositeFamily::Adaptor, _)) =
        value.ty().adapter()
    {
        return parts(value).and_then(|mut parts| parts.next()).map_or(value, core);
    }
    let is_holder = |ty: Type| {
        matches!(
            ty.adapter(),
            Some(Adapter::Text(_) | Adapter::View(_) | Adapter::Container(_) | Adapter::Bits(_))
                | Some(Adapter::Composite(CompositeFamily::Array | CompositeFamily::Adaptor, _))
        )
    };
    let base = value.ty().subobjects()[1..].iter().find(|it| it.is_public && is_holder(it.ty));
    base.and_then(|base| value.cast(base.ty).ok()).map_or(value, core)
}

/// The adapter of an object in memory.
fn adapter(value: Arg) -> Option<Adapter> {
    value.ty().adapter().filter(|_| value.shape.is_place())
}

/// Elements that lie side by side.
#[derive(Clone, Copy)]
pub struct Run {
    pub element: Qualified<Live>,
    /// It may be null if there are none.
    pub first: *mut u8,
    pub len: usize,
}

/// The element of a type whose elements lie side by side, const if they are never written.
pub(crate) fn contiguous_element(ty: Type) -> Option<Qualified<Live>> {
    if let TypeKind::Array { element, len: Some(_) } = ty.kind() {
        return Some(Qualified::plain(*element));
    }
    match ty.adapter()? {
        Adapter::Text(text) => Some(Qualified {
            is_const: text.may_share() || text::is_path(ty),
            ..Qualified::plain(text.character())
        }),
        Adapter::View(view) => Some(view.element()),
        Adapter::Container(it) if it.walks() == crate::model::Walks::Array => {
            Some(Qualified::plain(it.element()))
        }
        Adapter::Composite(CompositeFamily::Array, [array]) => contiguous_element(array.ty.ty),
        _ => None,
    }
}

/// The elements of an array, a string, a vector or a span.
pub fn contiguous(value: Arg) -> Option<Run> {
    let value = Some(core(value)).filter(|it| it.shape.is_place())?;
    let (mut element, object) = (contiguous_element(value.ty())?, value.address());
    // SAFETY: a place is a live object of its type.
    let (first, len) = unsafe {
        match (value.ty().kind(), value.ty().adapter()) {
            (TypeKind::Array { len, .. }, _) => (object, (*len)?),
            (_, Some(Adapter::View(view))) => {
                let (first, len) = view.read(object);
                return Some(Run { element, first, len });
            }
            (_, Some(Adapter::Text(text))) => {
                let bytes = text.read(object);
                (bytes.as_ptr().cast_mut(), bytes.len() / text.width())
            }
            (_, Some(Adapter::Container(container))) => container.contiguous(object)?,
            _ => return None,
        }
    };
    element.is_const |= value.is_const();
    Some(Run { element, first, len })
}

/// The ways to walk a value.
enum Walk {
    Run(Run),
    Nodes(Container),
    Bits(Bits),
    Parts(&'static [Part<Live>]),
}

#[cold]
fn no_container(value: Arg) -> Error {
    error!(Mismatch, "a `{}` is no array, string or standard container", value.shape)
}

fn walk(value: Arg) -> Result<(Arg, Walk)> {
    let value = core(value);
    let walk = contiguous(value).map(Walk::Run).or_else(|| match adapter(value)? {
        Adapter::Container(container) => Some(Walk::Nodes(container)),
        Adapter::Bits(bits) => Some(Walk::Bits(bits)),
        Adapter::Composite(
            CompositeFamily::Pair | CompositeFamily::Tuple | CompositeFamily::Array,
            parts,
        ) => Some(Walk::Parts(parts)),
        _ => None,
    });
    walk.map(|walk| (value, walk)).ok_or_else(|| no_container(value))
}

/// The number of elements, characters or parts.
pub fn len(value: Arg) -> Result<usize> {
    let (value, walk) = walk(value)?;
    // SAFETY: a place is a live object of its type.
    Ok(unsafe {
        match walk {
            Walk::Run(run) => run.len,
            Walk::Nodes(container) => container.len(value.address()),
            Walk::Bits(bits) => bits.read(value.address()).1,
            Walk::Parts(parts) => parts.len(),
        }
    })
}

/// Whether it is a set or a map, and if so whether it is a map.
pub fn is_map(value: Arg) -> Option<bool> {
    match adapter(core(value))? {
        Adapter::Container(container) => container.keys().map(|keys| keys.mapped.is_some()),
        _ => None,
    }
}

/// # Safety
/// `address` is an element of `owner`.
unsafe fn node<'a>(owner: &Arg<'a>, container: &Container, address: *mut u8) -> Arg<'a> {
    let is_key = container.keys().is_some_and(|keys| keys.mapped.is_none());
    // SAFETY: passed on from the caller.
    unsafe { owner.part(container.element(), address, is_key) }
}

fn part<'a>(owner: &Arg<'a>, part: &Part<Live>) -> Arg<'a> {
    // SAFETY: the part lies in the live `owner`, and a reference among its parts is bound.
    unsafe { owner.part(part.ty.ty, owner.address().add(part.offset), part.ty.is_const).referred() }
}

/// The element at `index`, whatever the container's keys are.
pub fn nth(value: Arg, index: usize) -> Result<Arg> {
    let (value, walk) = walk(value)?;
    let past = |len| error!(Index, "index {index} is past the end of a `{}` of {len}", value.ty());
    // SAFETY: a place is a live object of its type, and each index is checked.
    unsafe {
        match walk {
            Walk::Run(Run { len, .. }) if index >= len => Err(past(len)),
            Walk::Run(Run { element, first, .. }) => {
                Ok(Arg::place(element.ty, first.add(index * element.ty.size()), element.is_const))
            }
            Walk::Nodes(it) => Ok(node(&value, &it, it.at(value.address(), index)?)),
            Walk::Bits(bits) => bits.get(value.address(), index).map(Arg::from),
            Walk::Parts(parts) => {
                parts.get(index).map(|it| part(&value, it)).ok_or_else(|| past(parts.len()))
            }
        }
    }
}

/// Each element in order. Those of a map are pairs. The container may not change meanwhile.
pub fn elements<'a>(value: Arg<'a>) -> Result<Box<dyn ExactSizeIterator<Item = Arg<'a>> + 'a>> {
    let (value, walk) = walk(value)?;
    // SAFETY: a place is a live object of its type, and the indices stay below the length.
    Ok(unsafe {
        match walk {
            Walk::Run(Run { element, first, len }) => Box::new((0..len).map(move |index| {
                Arg::place(element.ty, first.add(index * element.ty.size()), element.is_const)
            })),
            Walk::Nodes(it) => {
                Box::new(it.elements(value.address()).map(move |at| node(&value, &it, at)))
            }
            Walk::Bits(bits) => Box::new(
                (0..bits.read(value.address()).1)
                    .map(move |at| Arg::from(bits.get(value.address(), at) == Ok(true))),
            ),
            Walk::Parts(parts) => Box::new(parts.iter().map(move |it| part(&value, it))),
        }
    })
}

fn index(key: Arg) -> Result<usize> {
    let index = key.number().and_then(crate::Number::to_integer);
    let index = index
        .ok_or_else(|| error!(Mismatch, "an index is a whole number, not a `{}`", key.shape))?;
    usize::try_from(index).map_err(|_| error!(Index, "index {index} is out of range"))
}

/// The first element of a set or a map that has this key.
///
/// # Safety
/// As for [`crate::Method::invoke`]: the key is converted, and the library compares it.
pub unsafe fn find<'a>(value: Arg<'a>, key: Arg) -> Result<Option<Arg<'a>>> {
    let value = core(value);
    let Some((Adapter::Container(container), Some(keys))) =
        adapter(value).map(|it| (it, keys_of(it)))
    else {
        return Err(error!(Mismatch, "a `{}` is no set or map", value.shape));
    };
    let mut temporaries = Temporaries::default();
    // SAFETY: the key has the container's key type once it is converted.
    unsafe {
        let key = match key.shape.is_place() && key.ty() == keys.key {
            true => key,
            false => Items::new(&mut temporaries, false, 0).convert(&key, keys.key)?,
        };
        Ok(container.find(value.address(), key.storage())?.map(|at| node(&value, &container, at)))
    }
}

fn keys_of(adapter: Adapter) -> Option<&'static crate::model::Keys<Live>> {
    match adapter {
        Adapter::Container(container) => container.keys(),
        _ => None,
    }
}

/// A map's value for a key, or any other container's element at an index.
///
/// # Safety
/// As for [`find`].
pub unsafe fn at<'a>(value: Arg<'a>, key: Arg) -> Result<Arg<'a>> {
    if is_map(value) != Some(true) {
        return nth(value, index(key)?);
    }
    // SAFETY: passed on from the caller.
    match unsafe { find(value, key) }? {
        Some(pair) => nth(pair, 1),
        // SAFETY: as above.
        None => Err(error!(Index, "the `{}` has no key {}", value.ty(), unsafe { key.print() })),
    }
}

/// The seconds in one tick of a `std::chrono::duration`, as a numerator and a denominator.
/// Its name leaves out a period of one second.
pub fn tick(duration: Type) -> (usize, usize) {
    ratio_in(duration.name())
}

fn ratio_in(name: &str) -> (usize, usize) {
    let arguments = name.split_once("ratio<").and_then(|(_, rest)| rest.split('>').next());
    let mut numbers = arguments.into_iter().flat_map(|it| it.split(',')).map(|number| {
        number.trim().trim_end_matches(char::is_alphabetic).parse().unwrap_or(1usize).max(1)
    });
    (numbers.next().unwrap_or(1), numbers.next().unwrap_or(1))
}

/// The parts of a pair, a tuple, a complex number, a duration or the like.
pub fn parts(value: Arg) -> Option<impl ExactSizeIterator<Item = Arg>> {
    let Adapter::Composite(_, parts) = adapter(value)? else { return None };
    Some(parts.iter().map(move |it| part(&value, it)))
}

/// What an `optional` or a `variant` holds, if anything. `None` for any other value.
pub fn optional(value: Arg) -> Option<Option<Arg>> {
    let Adapter::Choice(choice) = adapter(value)? else { return None };
    // SAFETY: a place is a live object of its type.
    let index = unsafe { choice.index(value.address()) };
    Some(index.map(|index| {
        part(&value, &Part { ty: choice.alternatives()[index], offset: choice.value_offset() })
    }))
}

/// What a smart pointer of this type points to.
pub fn smart_target(ty: Type) -> Option<Qualified<Live>> {
    match ty.adapter()? {
        Adapter::Unique(pointer) => Some(pointer.target()),
        Adapter::Shared(pointer) => Some(pointer.target()),
        _ => None,
    }
}

/// The raw pointer in a smart one. That of an expired `weak_ptr` is null.
pub fn smart_pointer(value: Arg) -> Option<Arg> {
    // SAFETY: a place is a live object of its type.
    let (target, address) = unsafe {
        match adapter(value)? {
            Adapter::Unique(pointer) => (pointer.target(), pointer.get(value.address())),
            Adapter::Shared(pointer) => (pointer.target(), pointer.get(value.address())),
            _ => return None,
        }
    };
    Some(Arg::pointer(target.ty, address, target.is_const))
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
            _ => false,
        }
    }
    value.form() == Form::Pointer || holds(core(value).ty())
}

#[cfg(test)]
mod tests {
    use super::ratio_in;

    #[test]
    fn a_period_is_read_from_the_name() {
        assert_eq!(ratio_in("std::chrono::duration<long, std::ratio<1, 1000>>"), (1, 1000));
        assert_eq!(ratio_in("std::chrono::duration<long, std::ratio<60L>>"), (60, 1));
        assert_eq!(ratio_in("std::chrono::duration<double>"), (1, 1));
    }
}
