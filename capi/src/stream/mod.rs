//! ObjectStream: writers, readers, comparisons and codecs.

pub mod codec;
pub mod read;
pub mod write;

use crate::boundary::value::{checked, metart_arg, metart_value};
use crate::boundary::{PERMIT, answer, given, guard, metart_error, metart_sink, metart_text};
use metart::{Arg, Ref, Result};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The object that a value is, or that it points to if it is a raw pointer.
#[inline]
unsafe fn object<'a>(value: *const metart_arg) -> Result<Arg<'a>> {
    // SAFETY: passed on from the caller.
    unsafe {
        let value = *checked(value.as_ref())?;
        if value.shape().is_place() && value.ty().pointee().is_none() {
            Ok(value)
        } else {
            value.object(PERMIT)
        }
    }
}

#[inline]
unsafe fn root<'a>(value: *const metart_arg) -> Result<Ref<'a>> {
    // SAFETY: passed on from the caller.
    Ref::new(unsafe { object(value) }?)
}

/// Where a `T` lives inside a handle of the caller's. Zeroed, it holds none.
#[repr(C)]
struct Stored<T> {
    is_live: usize,
    value: MaybeUninit<T>,
}

impl<T> Stored<T> {
    #[inline(always)]
    unsafe fn of<'a, Handle>(handle: *mut Handle) -> Result<&'a mut Stored<T>> {
        const {
            assert!(
                size_of::<Self>() <= size_of::<Handle>()
                    && align_of::<Self>() <= align_of::<Handle>()
            )
        };
        // SAFETY: the handle has room for it, and is zeroed or was filled here.
        given(unsafe { handle.cast::<Self>().as_mut() }, "stream")
    }

    /// Fills a handle, whatever its bytes were.
    #[inline(always)]
    unsafe fn fill<Handle>(
        handle: *mut Handle,
        make: impl FnOnce() -> Result<T>,
    ) -> *mut metart_error {
        guard(|| {
            // SAFETY: passed on from the caller.
            let stored = unsafe { Self::of(handle) }?;
            stored.is_live = 0;
            stored.value.write(make()?);
            stored.is_live = 1;
            Ok(())
        })
    }

    #[inline(always)]
    unsafe fn get<'a, Handle>(handle: *mut Handle) -> Result<&'a mut T> {
        // SAFETY: a handle that is live holds a `T`.
        unsafe {
            given(Some(Self::of(handle)?).filter(|it| it.is_live != 0), "stream")
                .map(|it| it.value.assume_init_mut())
        }
    }

    #[inline(always)]
    unsafe fn clear<Handle>(handle: *mut Handle) {
        // SAFETY: a handle that is live holds a `T`, which is dropped once.
        unsafe {
            if let Ok(stored) = Self::of(handle)
                && std::mem::take(&mut stored.is_live) != 0
            {
                stored.value.assume_init_drop();
            }
        }
    }
}

fn path(text: &metart_text) -> Result<&Path> {
    text.bytes().map(|bytes| Path::new(OsStr::from_bytes(bytes)))
}

/// A deep copy, of the object's dynamic class.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_clone(
    value: *const metart_arg,
    out: *mut metart_value,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || Ok(ustream::clone(root(value)?)?.into_value().into())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_equal(
    left: *const metart_arg,
    right: *const metart_arg,
    out: *mut bool,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || ustream::equal(root(left)?, root(right)?)) }
}

/// Sends three texts for each difference: its path, and the left and right values. An absent value
/// is empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_diff(
    left: *const metart_arg,
    right: *const metart_arg,
    sink: metart_sink,
) -> *mut metart_error {
    let text = |leaf: Option<ustream::Leaf>| leaf.map(|leaf| leaf.to_string()).unwrap_or_default();
    // SAFETY: passed on from the caller.
    guard(|| unsafe {
        sink.check()?;
        let differences = ustream::diff(root(left)?, root(right)?)?.into_iter();
        differences
            .flat_map(|it| [it.path, text(it.left), text(it.right)])
            .try_for_each(|it| sink.send(&it))
    })
}
