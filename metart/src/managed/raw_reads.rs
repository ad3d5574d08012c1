//! Reads inside live objects, and calls whose result needs no handle.
//!
//! Invariant: it reads an [`Arg`] only if that is a place, which is a live object of its type.

use crate::layout::Pointers;
use crate::standard::Adapter;
use crate::{Arg, Args, Method, Permit, Result, Value, container};
use std::ops::Range;

/// The words of an object. Some may never have been set.
#[inline]
pub fn words(object: &Arg) -> impl Iterator<Item = usize> {
    let first = object.address().cast::<[u8; 8]>();
    let count = if object.shape().is_place() { object.ty().size() / 8 } else { 0 };
    // SAFETY: the word lies within the size of a live object.
    (0..count).map(move |nth| usize::from_ne_bytes(unsafe { first.add(nth).read_volatile() }))
}

/// The vectors of class objects that are fields of the object.
pub fn vectors<'a>(object: Arg<'a>) -> impl Iterator<Item = Arg<'a>> {
    let all = Pointers::of(object.ty()).vectors.iter();
    all.filter_map(move |&(offset, ty)| {
        let Adapter::Container(vector) = ty.adapter()? else { return None };
        // SAFETY: `Pointers` lists only the vectors that each object of the type has.
        let place = || unsafe { Arg::place(ty, object.address().add(offset), false) };
        (object.shape().is_place() && vector.element().is_class()).then(place)
    })
}

#[inline]
pub fn extent(object: &Arg) -> Range<usize> {
    object.address().addr()..object.address().addr().saturating_add(object.ty().size())
}

/// A `unique_ptr` that was returned by value, as the object that it owns. Anything else is unchanged.
pub fn unwrap_unique(permit: Permit, value: Value<'static>) -> Value<'static> {
    let unique = match value.as_arg().adapter() {
        Some(Adapter::Unique(it)) if value.is_owned() && it.target().ty.class().is_some() => it,
        _ => return value,
    };
    if unique.is_array() || unique.deleter().is_some() {
        return value;
    }
    // SAFETY: with the default deleter, `new` made the object. The pointer is set to null, so the
    // result is its only owner.
    unsafe {
        let Ok(owned) = Value::adopting(permit, value.as_arg()) else {
            return Value::borrowed(permit, Arg::NULL);
        };
        unique.exchange(value.address(), std::ptr::null_mut());
        owned
    }
}

/// The element or node that a standard iterator points to.
pub fn iterator_position(iterator: &Arg) -> Option<*mut u8> {
    let Adapter::Iterator(cursor) = iterator.adapter()? else { return None };
    // SAFETY: only a place has an adapter, and that is the adapter of its type.
    Some(unsafe { cursor.position(iterator.address()) })
}

impl Permit {
    /// The bytes of an object, or of its elements if they are contiguous.
    pub fn bytes(self, object: Arg<'_>) -> Option<&[u8]> {
        let (first, len) = match container::contiguous(object).or(object.buffer_run()) {
            Some(slice) => (slice.first, slice.len * slice.element.ty.size()),
            None if object.shape().is_place() && object.ty().is_class() => {
                (object.address(), object.ty().size())
            }
            None => return None,
        };
        // SAFETY: the bytes are a live object's, or those of a view, which the permit says is valid.
        Some(if len > 0 { unsafe { std::slice::from_raw_parts(first, len) } } else { &[] })
    }

    /// The bytes of an [`Arg::buffer`] that is not null.
    pub(super) fn buffer_bytes(self, buffer: Arg<'_>) -> Option<&[u8]> {
        // SAFETY: under the permit the pointer is valid for its length.
        buffer.buffer_run().map(|it| unsafe {
            std::slice::from_raw_parts(it.first, it.len * it.element.ty.size())
        })
    }

    /// A call that cannot store a pointer to its arguments, such as `size()`.
    #[inline]
    pub(super) fn invoke<'a>(
        self,
        method: Method,
        this: Arg<'a>,
        args: impl Args<'a>,
    ) -> Result<Value<'a>> {
        // SAFETY: the permit is the user's promise that the library's methods may be called.
        unsafe { method.invoke(this, args) }
    }
}
