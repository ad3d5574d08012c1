//! Rust's slices as views and as vectors, and back. Each lies on the stack for one call.

use super::class::{CppType, address, address_mut};
use crate::Result;
use crate::model::Slice;
use crate::standard::{Vector, View};
use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut, slice_from_raw_parts_mut};

/// A `string_view`, a `span` or an `initializer_list`. It is passed as one of two words would be.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ViewStorage(*mut u8, *mut u8);

/// A view of these elements.
///
/// # Safety
/// `T` is a view of `E` that has this layout, and fits a [`ViewStorage`].
#[inline(always)]
pub unsafe fn view_of<T: CppType, E>(items: *const [E], layout: Slice) -> Result<ViewStorage> {
    let mut view = ViewStorage(null_mut(), null_mut());
    let (place, first) = (address_mut(&mut view), items.cast_mut().cast());
    // SAFETY: the storage has room for the view.
    unsafe { View::construct_as(T::cpp_type, layout, size_of::<E>(), place, first, items.len()) }?;
    Ok(view)
}

/// The elements of a view.
///
/// # Safety
/// It is a view of `E` that has this layout.
#[inline(always)]
pub unsafe fn viewed<E>(view: &ViewStorage, layout: Slice) -> *mut [E] {
    // SAFETY: the storage holds that view.
    let (first, len) = unsafe { View::read_as(layout, size_of::<E>(), address(view)) };
    elements_at(first, len)
}

/// An empty slice may not be null in Rust.
#[inline(always)]
pub(super) fn elements_at<E>(first: *mut u8, len: usize) -> *mut [E] {
    slice_from_raw_parts_mut(
        NonNull::new(first.cast()).unwrap_or(NonNull::dangling()).as_ptr(),
        len,
    )
}

/// [The usual vector](crate::model::Storage::is_vector), of elements that are copied as bytes.
///
/// # Safety
/// The type is such a vector of `Item`.
pub unsafe trait PlainVector: CppType {
    type Item: Copy;

    fn adapter() -> &'static Vector;
}

pub fn vector_adapter<V: CppType>() -> Vector {
    V::cpp_type().as_vector().and_then(|it| it.vector()).expect("the bindings say that it is one")
}

pub use crate::standard::Vector as VectorAdapter;

/// A vector for C++ to read, whose elements are the slice's own. It is never destroyed.
#[inline(always)]
pub fn lend_vector<E>(items: &[E]) -> [*const E; 3] {
    let range = items.as_ptr_range();
    [range.start, range.end, range.end]
}

/// A vector that owns its elements. It holds no address of its own, so Rust may move it.
#[repr(C)]
pub struct StackVector<V: PlainVector>([*mut u8; 3], PhantomData<V>);

impl<V: PlainVector> StackVector<V> {
    #[inline(always)]
    fn empty() -> Self {
        StackVector([null_mut(); 3], PhantomData)
    }

    #[inline(always)]
    pub fn new(items: &[V::Item]) -> Result<Self> {
        let (mut vector, len) = (Self::empty(), items.len());
        // SAFETY: an empty vector holds no memory, and the new one has room for the elements.
        unsafe {
            let first = V::adapter().construct(address_mut(&mut vector), len, len)?;
            let room = elements_at::<V::Item>(first, len);
            room.cast::<V::Item>().copy_from_nonoverlapping(items.as_ptr(), len);
        }
        Ok(vector)
    }
}

impl<V: PlainVector> Drop for StackVector<V> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the vector is live, and is not used again.
        unsafe { V::adapter().release(address_mut(self)) }
    }
}

/// The elements of the vector that `call` makes.
///
/// # Safety
/// If `call` succeeds, it has constructed a `V` at the address that it is given.
#[inline(always)]
pub unsafe fn returned_items<V: PlainVector>(
    call: impl FnOnce(*mut u8) -> Result<()>,
) -> Result<Vec<V::Item>> {
    // SAFETY: the call makes the vector, which has as many live elements.
    unsafe {
        let vector: StackVector<V> = super::function::returned(call)?;
        let (first, bytes) = Vector::bytes(address(&vector));
        Ok((*elements_at(first, bytes / size_of::<V::Item>())).to_vec())
    }
}

/// That a class is a [`PlainVector`].
#[doc(hidden)]
#[macro_export]
macro_rules! typed_vector {
    ($ty:ty, $item:ty) => {
        unsafe impl $crate::typed::support::PlainVector for $ty {
            type Item = $item;

            #[inline(always)]
            fn adapter() -> &'static $crate::typed::support::VectorAdapter {
                static __VECTOR: ::std::sync::OnceLock<$crate::typed::support::VectorAdapter> =
                    ::std::sync::OnceLock::new();
                __VECTOR.get_or_init($crate::typed::support::vector_adapter::<Self>)
            }
        }
    };
}
