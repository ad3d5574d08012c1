//! What lies in an object, by the offsets that its module has confirmed.

use crate::managed::profile::Profile;
use crate::model::{ClassKey, Qualified, Walks};
use crate::standard::Adapter;
use crate::{Arg, Permit, Value, container};
use std::ops::Range;

/// The values of the raw pointers that lie in the object itself. Some may never have been set.
pub fn pointers(object: Arg) -> impl Iterator<Item = usize> + Clone {
    let is_there = object.shape().is_place();
    let offsets = if is_there { &Profile::of(object.ty()).pointers[..] } else { &[] };
    offsets.iter().map(move |&offset| {
        // SAFETY: a place is a live object, and the profile of its type gives offsets within it.
        usize::from_ne_bytes(unsafe {
            object.address().add(offset).cast::<[u8; 8]>().read_volatile()
        })
    })
}

/// The vectors of classes that lie in the object itself.
pub fn vectors<'a>(object: Arg<'a>) -> impl Iterator<Item = Arg<'a>> {
    let is_there = object.shape().is_place();
    let vectors = if is_there { &Profile::of(object.ty()).vectors[..] } else { &[] };
    // SAFETY: a place is a live object, and the profile of its type says where its vectors are.
    vectors.iter().map(move |&(at, ty)| unsafe { Arg::place(ty, object.address().add(at), false) })
}

/// What lies in an object itself. The members of a union are left out, since most of them are dead.
fn members(whole: Arg) -> Vec<Arg> {
    let Some(class) = whole.ty().class().filter(|it| it.key != ClassKey::Union) else {
        return match (container::optional(whole), container::parts(whole)) {
            (Some(held), _) => held.into_iter().collect(),
            (_, Some(parts)) => parts.collect(),
            _ if whole.ty().is_class() => Vec::new(),
            _ => container::elements(whole).into_iter().flatten().collect(),
        };
    };
    let fields = class.fields.iter().map(|field| (field.ty.ty, field.offset));
    let bases = class.bases.iter().filter(|it| !it.is_virtual).map(|it| (it.ty, it.offset));
    // SAFETY: each lies at its offset in the live object.
    let place = |(ty, offset)| unsafe { Arg::place(ty, whole.address().add(offset), true) };
    fields.chain(bases).map(place).collect()
}

pub fn extent(object: &Arg) -> Range<usize> {
    object.address().addr()..object.address().addr() + object.ty().size()
}

pub fn run_extent(run: container::Run) -> Range<usize> {
    run.first.addr()..run.first.addr() + run.len * run.element.ty.size()
}

/// Visits an object, and what it holds in fields, standard containers and `unique_ptr`s, as far as
/// `is_wanted` accepts their types. `owned` gets each piece of memory that these own.
pub fn descend(
    object: Arg,
    is_wanted: fn(&Profile) -> bool,
    visit: &mut dyn FnMut(Arg),
    owned: &mut dyn FnMut(Range<usize>),
) {
    let mut pending = vec![object];
    while let Some(whole) = pending.pop() {
        if !whole.shape().is_place() || !is_wanted(Profile::of(whole.ty())) {
            continue;
        }
        visit(whole);
        let known = pending.len();
        match whole.ty().adapter() {
            Some(Adapter::Unique(_)) => {
                let pointer = container::smart_pointer(whole).filter(|it| !it.is_null());
                // SAFETY: a `unique_ptr` that is not null owns its object.
                let owned = pointer.map(|it| unsafe { Arg::place(it.ty(), it.address(), true) });
                pending.extend(owned.map(Arg::most_derived))
            }
            Some(Adapter::Container(_) | Adapter::Text(_)) => match container::contiguous(whole) {
                Some(run) if !is_wanted(Profile::of(run.element.ty)) => owned(run_extent(run)),
                _ => pending.extend(container::elements(whole).into_iter().flatten()),
            },
            _ => {
                pending.extend(members(whole));
                continue;
            }
        }
        pending[known..].iter().for_each(|it| owned(extent(it)));
    }
}

/// Where a pointer or a standard iterator stands.
pub struct Position {
    pub element: Qualified<crate::Live>,
    pub address: *mut u8,
    /// The next element follows it in memory.
    pub is_in_row: bool,
}

pub fn position(iterator: Arg) -> Option<Position> {
    if iterator.form() == crate::Form::Pointer {
        let element = iterator.shape().pointed()?;
        return Some(Position { element, address: iterator.address(), is_in_row: true });
    }
    let Adapter::Iterator(cursor) = iterator.adapter()? else { return None };
    // SAFETY: a place is a live object of its type.
    let address = unsafe { cursor.position(iterator.address()) };
    Some(Position { element: cursor.element(), address, is_in_row: cursor.walks() == Walks::Array })
}

/// A `unique_ptr` of the caller's own stands for its object, which it would only delete.
pub fn unwrapped(permit: Permit, value: Value<'static>) -> Value<'static> {
    let Some(Adapter::Unique(unique)) = value.as_arg().adapter().filter(|_| value.is_owned())
    else {
        return value;
    };
    if unique.is_array() || unique.deleter().is_some() || unique.target().ty.class().is_none() {
        return value;
    }
    // SAFETY: the pointer owns its object, which `new` made, and is left null.
    unsafe {
        let Ok(owned) = Value::adopting(permit, value.as_arg()) else {
            return Value::borrowed(permit, Arg::NULL);
        };
        unique.exchange(value.address(), std::ptr::null_mut());
        owned
    }
}
