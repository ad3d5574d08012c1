//! What every function shares: errors, the panic guard, null checks, and text and lists.

use metart::{Error, ErrorKind, Result};
use std::ffi::{c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};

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
}

/// Bytes with no NUL after them. Those that describe a module last as long as the process.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct metart_text {
    pub data: *const c_char,
    pub size: usize,
}

/// Receives text that is made for the occasion. `write` may not throw.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct metart_sink {
    pub write: Option<unsafe extern "C" fn(context: *mut c_void, text: metart_text)>,
    pub context: *mut c_void,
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
    pub fn new(text: &(impl AsRef<[u8]> + ?Sized)) -> metart_text {
        metart_text { data: text.as_ref().as_ptr().cast(), size: text.as_ref().len() }
    }

    #[inline]
    pub unsafe fn bytes<'a>(self) -> Result<&'a [u8]> {
        // SAFETY: passed on from the caller.
        unsafe { slice(self.data.cast(), self.size) }
    }

    #[inline]
    pub unsafe fn name<'a>(self) -> Result<&'a str> {
        // SAFETY: passed on from the caller.
        let bytes = unsafe { self.bytes() }?;
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8, and much quicker to recognise.
            return Ok(unsafe { str::from_utf8_unchecked(bytes) });
        }
        str::from_utf8(bytes).map_err(|_| Error::new(ErrorKind::NotFound, "a name must be UTF-8"))
    }
}

impl metart_sink {
    pub unsafe fn send(self, text: &(impl AsRef<[u8]> + ?Sized)) -> Result<()> {
        // SAFETY: the caller gave a function that takes this context.
        unsafe { given(self.write, "sink")?(self.context, metart_text::new(text)) };
        Ok(())
    }
}

#[cold]
fn failed(error: Error) -> *mut metart_error {
    Box::into_raw(Box::new(metart_error(error)))
}

/// Runs the body of a function. A panic becomes an error.
#[inline(always)]
pub fn guard(body: impl FnOnce() -> Result<()>) -> *mut metart_error {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => std::ptr::null_mut(),
        Ok(Err(error)) => failed(error),
        Err(_) => failed(Error::new(
            ErrorKind::Internal,
            "metart has a fault: please report the message above",
        )),
    }
}

/// Like [`guard`], for a body whose answer goes to `out`.
#[inline(always)]
pub unsafe fn answer<T>(out: *mut T, body: impl FnOnce() -> Result<T>) -> *mut metart_error {
    guard(|| {
        let out = given(std::ptr::NonNull::new(out), "place for the result")?;
        // SAFETY: the caller gave room for a `T`.
        body().map(|value| unsafe { out.write(value) })
    })
}

/// Like [`answer`] for a list: fills `out` as far as `*count` allows, and sets that to the total.
pub unsafe fn answer_list<T, List: IntoIterator<Item = T>>(
    out: *mut T,
    count: *mut usize,
    body: impl FnOnce() -> Result<List>,
) -> *mut metart_error {
    // SAFETY: the caller gave room for `*count` items.
    unsafe {
        answer(count, || {
            let (room, mut total) = (if out.is_null() { 0 } else { *count }, 0);
            for item in body()? {
                if total < room {
                    out.add(total).write(item);
                }
                total += 1;
            }
            Ok(total)
        })
    }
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

/// An empty slice may be given as null.
#[inline(always)]
pub unsafe fn slice<'a, T>(first: *const T, len: usize) -> Result<&'a [T]> {
    match (len, first.is_null()) {
        (0, _) => Ok(&[]),
        (_, true) => Err(missing("array")),
        // SAFETY: passed on from the caller.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, len) }),
    }
}

/// `error` may not be null.
#[unsafe(no_mangle)]
pub extern "C" fn metart_error_describe(error: &metart_error) -> metart_error_info {
    use metart_error_kind::*;
    let exception = error.0.exception();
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
            ErrorKind::Module => METART_MODULE,
            ErrorKind::OutOfMemory => METART_OUT_OF_MEMORY,
            ErrorKind::Refused => METART_REFUSED,
            ErrorKind::Damaged => METART_DAMAGED,
            ErrorKind::Truncated => METART_TRUNCATED,
            ErrorKind::Io => METART_IO,
            _ => METART_OTHER,
        },
        message: metart_text::new(error.0.message()),
        exception_type: metart_text::new(exception.map_or("", |it| &it.type_name)),
        exception_what: metart_text::new(exception.and_then(|it| it.what.as_deref()).unwrap_or("")),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_error_free(error: Option<Box<metart_error>>) {
    drop(error);
}
