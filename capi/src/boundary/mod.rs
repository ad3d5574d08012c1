//! The code that has to trust C: raw pointers, arrays, and the layout of values.
//!
//! Invariant: the types that leave this module have private fields, so only C can have filled them
//! with a pointer. Safe code reads them, and cannot forge one.

pub mod call;
pub mod callback;
pub mod exception;
pub mod value;

use crate::handles::metart_type;
use metart::{Error, ErrorKind, Klass, Permit, Result};
use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// cbindgen:ignore
// SAFETY: C has no safe subset, so each caller of this library already accepts what a permit asks.
pub(crate) const PERMIT: Permit = unsafe { Permit::new() };

/// A failure. A function that returns one returns null on success. See `metart_error_free`.
pub struct metart_error(pub(crate) Error);

#[repr(C)]
#[derive(Clone, Copy)]
pub enum metart_error_kind {
    /// No class, member or function has that name.
    METART_NOT_FOUND,
    /// The arguments or the object have the wrong type, or fit more than one overload.
    METART_MISMATCH,
    /// A value does not fit the type that it is meant for.
    METART_RANGE,
    /// An index or a key that a container does not have.
    METART_INDEX,
    /// A write to something const.
    METART_CONST,
    METART_NULL,
    /// Described, but not possible: a deleted method, an abstract class.
    METART_UNAVAILABLE,
    /// The library threw.
    METART_EXCEPTION,
    METART_MODULE,
    METART_OUT_OF_MEMORY,
    /// An object that would not come back right, and so is not saved.
    METART_REFUSED,
    /// A stream that is not what was written.
    METART_DAMAGED,
    /// A stream that stops before its end.
    METART_TRUNCATED,
    /// A file, pipe or stream failed.
    METART_IO,
    METART_OTHER,
    /// A callback failed in its own language.
    METART_CALLBACK,
    /// No answer came in time. What was asked for may or may not have happened.
    METART_TIMEOUT,
    /// A server or a broker cannot be reached, or has lost the objects.
    METART_DISCONNECTED,
    /// A server does not allow it, or a broker does not accept the credentials.
    METART_DENIED,
    /// A replica no longer equals the others, and has stopped.
    METART_DIVERGED,
    /// Another replica has broken the lock of one that was idle for too long.
    METART_LOCK_LOST,
}

/// Bytes with no NUL after them. Those that describe a module last as long as the process.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct metart_text {
    data: *const c_char,
    size: usize,
}

/// Receives text that lasts only for the call of `write`. `write` may not throw.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct metart_sink {
    write: Option<unsafe extern "C" fn(context: *mut c_void, text: metart_text)>,
    context: *mut c_void,
}

/// The parts of an error, which last until it is freed.
#[repr(C)]
pub struct metart_error_info {
    pub kind: metart_error_kind,
    pub message: metart_text,
    /// Both are empty unless the library threw.
    pub exception_type: metart_text,
    pub exception_what: metart_text,
}

impl metart_text {
    pub fn new(text: &'static (impl AsRef<[u8]> + ?Sized)) -> metart_text {
        // SAFETY: the text is static.
        unsafe { metart_text::lent(text) }
    }

    /// # Safety
    /// It is read only while `text` lasts.
    pub unsafe fn lent(text: &(impl AsRef<[u8]> + ?Sized)) -> metart_text {
        metart_text { data: text.as_ref().as_ptr().cast(), size: text.as_ref().len() }
    }

    #[inline]
    pub fn bytes(&self) -> Result<&[u8]> {
        // SAFETY: the text is static, or C gave it for the length of a call.
        unsafe { self.lasting() }
    }

    /// # Safety
    /// C keeps the bytes for `'a`.
    #[inline]
    pub unsafe fn lasting<'a>(self) -> Result<&'a [u8]> {
        // SAFETY: C gave the address and the size of these bytes.
        unsafe { slice(self.data.cast(), self.size) }
    }

    #[inline]
    pub fn name(&self) -> Result<&str> {
        let bytes = self.bytes()?;
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8, and much quicker to recognise.
            return Ok(unsafe { str::from_utf8_unchecked(bytes) });
        }
        str::from_utf8(bytes).map_err(|_| Error::new(ErrorKind::NotFound, "a name must be UTF-8"))
    }
}

impl metart_sink {
    pub fn check(self) -> Result<()> {
        given(self.write, "sink").map(drop)
    }

    pub fn send(self, text: &(impl AsRef<[u8]> + ?Sized)) -> Result<()> {
        // SAFETY: C gave a function that takes this context.
        unsafe { given(self.write, "sink")?(self.context, metart_text::lent(text)) };
        Ok(())
    }
}

/// cbindgen:ignore
mod unwinder {
    unsafe extern "C-unwind" {
        pub fn _Unwind_Resume_or_Rethrow(exception: *mut std::ffi::c_void) -> std::ffi::c_int;
    }
}

/// Does not return if the library's code was cancelled, or ended its thread.
#[cold]
fn failed(error: Error) -> *mut metart_error {
    if let Some(exception) = metart::take_suspended_unwind() {
        drop(error);
        // SAFETY: the guard left it alive, and no Rust frame from here up has anything to drop.
        unsafe { unwinder::_Unwind_Resume_or_Rethrow(exception.as_ptr()) };
        std::process::abort();
    }
    Box::into_raw(Box::new(metart_error(error)))
}

/// Runs the body of a function. A panic becomes an error.
#[inline(always)]
pub fn guard(body: impl FnOnce() -> Result<()>) -> *mut metart_error {
    let error = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return std::ptr::null_mut(),
        Ok(Err(error)) => error,
        Err(_) => {
            Error::new(ErrorKind::Internal, "metart has a fault: please report the message above")
        }
    };
    failed(error)
}

/// Like [`guard`], for a body whose answer goes to `out`.
#[inline(always)]
pub fn reply<T>(
    out: Option<&mut MaybeUninit<T>>,
    body: impl FnOnce() -> Result<T>,
) -> *mut metart_error {
    guard(|| {
        let out = given(out, "place for the result")?;
        body().map(|value| _ = out.write(value))
    })
}

#[cold]
fn missing(what: &str) -> Error {
    Error::new(ErrorKind::Null, format!("the {what} is null"))
}

/// A handle or a pointer that may not be null.
#[inline(always)]
pub fn given<T>(handle: Option<T>, what: &str) -> Result<T> {
    handle.ok_or_else(|| missing(what))
}

#[inline]
pub fn class(handle: metart_type) -> Result<Klass> {
    Klass::of(given(handle, "class")?)
}

/// An empty slice may be given as null.
///
/// # Safety
/// `first` is null, or points to `len` items that last for `'a`.
#[inline(always)]
pub unsafe fn slice<'a, T>(first: *const T, len: usize) -> Result<&'a [T]> {
    match (len, first.is_null()) {
        (0, _) => Ok(&[]),
        (_, true) => Err(missing("array")),
        // SAFETY: `first` is not null, and points to `len` items.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, len) }),
    }
}

/// `error` may not be null.
#[unsafe(no_mangle)]
pub extern "C" fn metart_error_describe(error: &metart_error) -> metart_error_info {
    use metart_error_kind::*;
    let exception = error.0.exception();
    // SAFETY: C reads the parts only until it frees the error.
    let part = |text: &str| unsafe { metart_text::lent(text) };
    metart_error_info {
        kind: match error.0.kind() {
            ErrorKind::NotFound => METART_NOT_FOUND,
            ErrorKind::Mismatch => METART_MISMATCH,
            ErrorKind::Range => METART_RANGE,
            ErrorKind::Index => METART_INDEX,
            ErrorKind::Const => METART_CONST,
            ErrorKind::Null => METART_NULL,
            ErrorKind::Unavailable => METART_UNAVAILABLE,
            ErrorKind::Exception => METART_EXCEPTION,
            ErrorKind::Callback => METART_CALLBACK,
            ErrorKind::Module => METART_MODULE,
            ErrorKind::OutOfMemory => METART_OUT_OF_MEMORY,
            ErrorKind::Refused => METART_REFUSED,
            ErrorKind::Damaged => METART_DAMAGED,
            ErrorKind::Truncated => METART_TRUNCATED,
            ErrorKind::Io => METART_IO,
            ErrorKind::Timeout => METART_TIMEOUT,
            ErrorKind::Disconnected => METART_DISCONNECTED,
            ErrorKind::Denied => METART_DENIED,
            ErrorKind::Diverged => METART_DIVERGED,
            ErrorKind::LockLost => METART_LOCK_LOST,
            _ => METART_OTHER,
        },
        message: part(error.0.message()),
        exception_type: part(exception.map_or("", |it| &it.type_name)),
        exception_what: part(exception.and_then(|it| it.what.as_deref()).unwrap_or("")),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_error_free(error: Option<Box<metart_error>>) {
    drop(error);
}
