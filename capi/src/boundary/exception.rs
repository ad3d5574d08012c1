//! C++ exceptions as errors, and errors as the exceptions that they were.

use super::value::metart_arg;
use super::{given, guard, metart_error, metart_text};
use metart::{Arg, Error, ErrorKind};
use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};

/// cbindgen:ignore
pub type metart_thunk = Option<metart::abi::Thunk>;

/// Runs `thunk` with null arguments, and gives what it throws as an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_catch(thunk: metart_thunk) -> *mut metart_error {
    // SAFETY: the thunk takes no argument, and the guard catches what it throws.
    guard(|| unsafe { metart::catch_exception(given(thunk, "function")?) })
}

/// For `metart.h`, after a call that it has made itself: the error of a callback that could not throw.
#[unsafe(no_mangle)]
pub extern "C" fn metart_deferred_error() -> *mut metart_error {
    guard(|| metart::take_deferred_error().map_or(Ok(()), Err))
}

/// The object that the library threw, as the nearest type that a module describes. It lasts until the
/// error is freed, and is void if there is none. `error` may not be null.
#[unsafe(no_mangle)]
pub extern "C" fn metart_error_thrown(error: &metart_error) -> metart_arg {
    error.0.thrown_value().unwrap_or(Arg::VOID).into()
}

/// The one word of the `std::exception_ptr` that the error holds, or null. `error` may not be null.
#[unsafe(no_mangle)]
pub extern "C" fn metart_error_exception(error: &metart_error) -> *mut c_void {
    error.0.exception_ptr()
}

/// Marks an exception that the caller's own callback threw.
struct Own;

/// For `metart.h`: like `metart_catch`, for a callback's exception that the outer call throws as itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_catch_own(thunk: metart_thunk) -> *mut metart_error {
    guard(|| {
        // SAFETY: as in `metart_catch`.
        unsafe { metart::catch_exception(given(thunk, "function")?) }
            .map_err(|it| it.thrown_by_callback().with_payload(Own))
    })
}

/// Whether `metart_catch_own` made it. `error` may not be null.
#[unsafe(no_mangle)]
pub extern "C" fn metart_error_is_own(error: &metart_error) -> bool {
    error.0.downcast_ref::<Own>().is_some() && !error.0.exception_ptr().is_null()
}

/// An error of the kind `METART_CALLBACK`, for a handler to return.
#[unsafe(no_mangle)]
pub extern "C" fn metart_error_new(message: metart_text) -> *mut metart_error {
    guard(|| Err(Error::new(ErrorKind::Callback, String::from_utf8_lossy(message.bytes()?))))
}

/// Says what gets a callback's error that no call can deliver, in place of the standard error. It runs on
/// the callback's thread, and only borrows the error. Null changes nothing.
#[unsafe(no_mangle)]
pub extern "C" fn metart_set_error_reporter(reporter: Option<extern "C" fn(error: &metart_error)>) {
    static CHOSEN: Mutex<Option<extern "C" fn(&metart_error)>> = Mutex::new(None);
    fn report(error: Error) {
        let chosen = *CHOSEN.lock().unwrap_or_else(PoisonError::into_inner);
        chosen.inspect(|report| report(&metart_error(error)));
    }
    if reporter.is_some() {
        *CHOSEN.lock().unwrap_or_else(PoisonError::into_inner) = reporter;
        metart::set_error_reporter(report);
    }
}
