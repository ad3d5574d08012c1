//! What lies in an object, by the offsets that its module has confirmed.

use super::scan::block_around;
use crate::heap::Heap;
use crate::managed::life::Life;
use crate::managed::profile::Profile;
use crate::model::Allocator;
use crate::standard::Adapter;
use crate::{Arg, Permit, Type, Value, container};
use std::ops::Range;

/// The words of an object. Some may never have been set.
#[inline]
pub fn words(object: &Arg) -> impl Iterator<Item = usize> {
    let (first, is_there) = (object.address().cast::<[u8; 8]>(), object.shape().is_place());
    let count = if is_there { object.ty().size() / size_of::<usize>() } else { 0 };
    // SAFETY: a place is a live object of its type.
    (0..count).map(move |nth| usize::from_ne_bytes(unsafe { first.add(nth).read_volatile() }))
}

/// The vectors of classes that lie in the object itself.
pub fn vectors<'a>(object: Arg<'a>) -> impl Iterator<Item = Arg<'a>> {
    let is_there = object.shape().is_place();
    let vectors = if is_there { &Profile::of(object.ty()).vectors[..] } else { &[] };
    let has_objects =
        |ty: Type| matches!(ty.adapter(), Some(Adapter::Container(it)) if it.element().is_class());
    // SAFETY: a place is a live object, and the profile of its type says where its vectors are.
    vectors
        .iter()
        .filter(move |it| has_objects(it.1))
        .map(move |&(at, ty)| unsafe { Arg::place(ty, object.address().add(at), false) })
}

#[inline]
pub fn extent(object: &Arg) -> Range<usize> {
    object.address().addr()..object.address().addr().saturating_add(object.ty().size())
}

pub fn run_extent(run: container::RawSlice) -> Range<usize> {
    run.first.addr()..run.first.addr() + run.len * run.element.ty.size()
}

/// The size of an object with all that a derived class adds to it, which no module may describe.
#[inline]
pub fn complete_size(object: &Arg) -> usize {
    let (ty, address) = (object.ty(), object.address());
    // SAFETY: a place is a live object of its type.
    if !object.shape().is_place() || unsafe { crate::itanium::dynamic_type(ty, address) }.is_exact {
        return ty.size();
    }
    block_around(&mut Heap::new(), address.addr())
        .map_or(0, |it| it.end - address.addr())
        .max(ty.size() + 1)
}

/// Whether deleting the object would give its memory back to the heap, and not to a pool.
pub fn is_deletion_visible(ty: Type, address: usize) -> bool {
    const MOST_HEADER: usize = 256;
    !matches!(ty.def().lifecycle.allocator, Allocator::Own { .. })
        || block_around(&mut Heap::new(), address)
            .is_some_and(|it| it.len() < ty.size() + MOST_HEADER)
}

/// The address of the control block of a `shared_ptr`.
pub fn control_block(share: &Value) -> usize {
    words(&share.as_arg()).nth(1).unwrap_or(0)
}

/// A hash of the bytes of an object that has not ended.
pub(in crate::managed) fn digest(life: &Life) -> u64 {
    let (first, len) =
        (std::ptr::with_exposed_provenance(life.watch.address()), life.ty.map_or(0, Type::size));
    // SAFETY: the life keeps its object.
    xxhash_rust::xxh3::xxh3_64(unsafe { std::slice::from_raw_parts(first, len) })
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

/// The value of a scalar or an enum in memory.
#[inline]
pub fn number(place: &Arg) -> Arg<'static> {
    Arg::immediate(place.ty(), place.loaded().bits())
}

pub fn first_byte(object: &Arg) -> Option<i8> {
    // SAFETY: a place is a live object of its type.
    (object.shape().is_place() && object.ty().size() > 0)
        .then(|| unsafe { object.address().cast::<i8>().read() })
}

/// Where a standard iterator stands.
pub fn position(iterator: &Arg) -> Option<*mut u8> {
    let Adapter::Iterator(cursor) = iterator.adapter()? else { return None };
    // SAFETY: a place is a live object of its type.
    Some(unsafe { cursor.position(iterator.address()) })
}
