//! ObjectStream: writers, readers, comparisons and codecs.
//!
//! `ustream.h` requires of its user what the `ustream` crate does: the objects that are saved are valid
//! and do not change meanwhile, and the streams that are loaded are trusted.

pub mod codec;
pub mod read;
pub mod write;

use crate::boundary::value::{checked, metart_arg, metart_value};
use crate::boundary::{PERMIT, given, guard, metart_error, metart_sink, metart_text, reply};
use metart::{Arg, Ref, Result};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The object that a value is, or that it points to if it is a raw pointer.
#[inline]
fn object(value: Option<&metart_arg>) -> Result<Arg<'_>> {
    let value = *checked(value)?;
    let is_object = value.shape().is_place() && value.ty().pointee().is_none();
    if is_object { Ok(value) } else { value.object(PERMIT) }
}

#[inline]
fn root(value: Option<&metart_arg>) -> Result<Ref<'_>> {
    Ref::new(object(value)?)
}

#[repr(C)]
struct Stored<T> {
    is_live: usize,
    stream: MaybeUninit<T>,
}

/// A struct in C's memory that holds a Rust stream, so that opening one allocates nothing.
///
/// # Safety
/// Its first word is zero unless [`StreamHandle::open`] has filled it. C is told so, and nothing in
/// this crate writes one otherwise.
unsafe trait StreamHandle: Sized {
    type Stream;

    #[inline(always)]
    fn stored(handle: *mut Self) -> *mut Stored<Self::Stream> {
        const { assert!(size_of::<Stored<Self::Stream>>() <= size_of::<Self>()) };
        const { assert!(align_of::<Stored<Self::Stream>>() <= align_of::<Self>()) };
        handle.cast()
    }

    /// Fills a handle, whatever its bytes were.
    #[inline(always)]
    fn open(
        out: Option<&mut MaybeUninit<Self>>,
        make: impl FnOnce() -> Result<Self::Stream>,
    ) -> *mut metart_error {
        guard(|| {
            let stored = Self::stored(given(out, "stream")?.as_mut_ptr());
            // SAFETY: the handle is large enough and aligned, and is only written here.
            unsafe {
                (*stored).is_live = 0;
                (*stored).stream.write(make()?);
                (*stored).is_live = 1;
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn stream(handle: Option<&mut Self>) -> Result<&mut Self::Stream> {
        // SAFETY: the handle is large enough and aligned, and holds a stream if its first word is set.
        unsafe {
            let stored = handle.map(|it| &mut *Self::stored(it)).filter(|it| it.is_live != 0);
            given(stored, "stream").map(|it| it.stream.assume_init_mut())
        }
    }

    #[inline(always)]
    fn drop_stream(handle: Option<&mut Self>) {
        let Some(stored) = handle.map(|it| Self::stored(it)) else { return };
        // SAFETY: it holds a stream if its first word is set, and that is cleared before the drop.
        unsafe {
            if std::mem::take(&mut (*stored).is_live) != 0 {
                (*stored).stream.assume_init_drop();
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
    value: Option<&metart_arg>,
    out: Option<&mut MaybeUninit<metart_value>>,
) -> *mut metart_error {
    // SAFETY: C guarantees valid objects, whose graphs do not change during the call.
    unsafe { reply(out, || Ok(ustream::clone(root(value)?)?.into_value().into())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_equal(
    left: Option<&metart_arg>,
    right: Option<&metart_arg>,
    out: Option<&mut MaybeUninit<bool>>,
) -> *mut metart_error {
    // SAFETY: C guarantees valid objects, whose graphs do not change during the call.
    unsafe { reply(out, || ustream::equal(root(left)?, root(right)?)) }
}

/// Sends three texts for each difference: its path, and the left and right values. An absent value
/// is empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ustream_diff(
    left: Option<&metart_arg>,
    right: Option<&metart_arg>,
    sink: metart_sink,
) -> *mut metart_error {
    let text = |leaf: Option<ustream::Leaf>| leaf.map(|leaf| leaf.to_string()).unwrap_or_default();
    // SAFETY: C guarantees valid objects, whose graphs do not change during the call.
    guard(|| unsafe {
        sink.check()?;
        let differences = ustream::diff(root(left)?, root(right)?)?.into_iter();
        differences
            .flat_map(|it| [it.path, text(it.left), text(it.right)])
            .try_for_each(|it| sink.send(&it))
    })
}
