//! What the bindings of standard classes and of bit-fields do, through the runtime's own adapters.
//!
//! A pointer that is returned here is to a live part of the object, whose type the bindings know.

use super::class::{CppType, address_mut, place};
use super::convert::{Lists, ToArg, permit};
use super::module::expect;
use crate::bits::BitField;
use crate::model::{Bits, Stored};
use crate::standard::Adapter;
use crate::{Arg, Result, container};
use std::ptr::null_mut;

fn place_mut<T: CppType>(object: &mut T) -> Arg<'_> {
    // SAFETY: the object lives as long as it is borrowed, and may be written.
    unsafe { Arg::place(T::cpp_type(), address_mut(object), false) }
}

pub fn len(object: &impl CppType) -> usize {
    expect(container::len(place(object)))
}

/// The elements of a vector, an array or a view.
pub fn contiguous<E>(object: &impl CppType) -> *mut [E] {
    let slice = container::contiguous(place(object)).filter(|it| it.len > 0);
    let (first, len) = slice.map_or((null_mut(), 0), |it| (it.first.cast(), it.len));
    super::slices::elements_at(first, len)
}

pub fn elements<E, T: CppType>(object: &T) -> impl Iterator<Item = *mut E> {
    expect(container::elements(place(object))).map(|it| it.address().cast())
}

/// The element at an index, or null.
pub fn nth<E>(object: &impl CppType, index: usize) -> *mut E {
    let element = (index < len(object)).then(|| expect(container::nth(place(object), index)));
    element.map_or(null_mut(), |it| it.address().cast())
}

/// What an `optional` or a `variant` holds, or null.
pub fn held<E>(object: &impl CppType) -> *mut E {
    container::optional(place(object)).flatten().map_or(null_mut(), |it| it.address().cast())
}

/// The index of a variant's alternative.
pub fn alternative(object: &impl CppType) -> Option<usize> {
    place(object).alternative()
}

/// What a smart pointer points to.
pub fn pointee<E>(pointer: &impl CppType) -> *mut E {
    container::smart_pointer(place(pointer)).map_or(null_mut(), |it| it.address().cast())
}

/// Takes the object out of a `unique_ptr`.
pub fn release<P: CppType, E>(pointer: &mut P) -> *mut E {
    let Some(Adapter::Unique(unique)) = P::cpp_type().kept_adapter() else { return null_mut() };
    // SAFETY: the pointer is live, and may be written.
    unsafe { unique.exchange(address_mut(pointer), null_mut()) }.cast()
}

/// The element of a set or a map that has this key, or null.
pub fn find<E>(object: &impl CppType, key: &(impl ToArg + ?Sized)) -> Result<*mut E> {
    let found = container::find(permit(), place(object), key.to_arg(&Lists::default()))?;
    Ok(found.map_or(null_mut(), |it| it.address().cast()))
}

pub fn push(object: &mut impl CppType, item: &(impl ToArg + ?Sized)) -> Result<()> {
    container::push(permit(), place_mut(object), item.to_arg(&Lists::default())).map(drop)
}

pub fn insert<K: ToArg + ?Sized, V: ToArg + ?Sized>(
    map: &mut impl CppType,
    key: &K,
    value: &V,
) -> Result<()> {
    let lists = &Lists::default();
    container::set(permit(), place_mut(map), key.to_arg(lists), value.to_arg(lists))
}

pub fn clear(object: &mut impl CppType) {
    expect(container::clear(permit(), place_mut(object)));
}

pub fn assign(object: &mut impl CppType, value: &(impl ToArg + ?Sized)) -> Result<()> {
    place_mut(object).assign(permit(), value.to_arg(&Lists::default()))
}

/// The bit-field that begins `shift` bits into its first byte.
#[inline]
pub fn bit_field(shift: u8, width: u8) -> BitField {
    Bits::<Stored> { shift, width, probe: None }.into()
}
