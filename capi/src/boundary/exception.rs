//! C++ exceptions as errors, and errors as the exceptions that they were.

use super::value::metart_arg;
use super::{given, guard, metart_error};
use metart::Arg;
use std::ffi::c_void;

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
