//! A small safe wrapper around libclang, and the only user of `clang_sys`.
//!
//! Invariant: a cursor, a type or a file borrows its [`Unit`], which stays on the thread that
//! loaded the library.

// libclang's constants keep their C names.
#![allow(non_upper_case_globals)]

/// Calls a function of libclang that only reads its arguments.
macro_rules! query {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: the library is loaded on this thread, and each argument borrows a live unit.
        unsafe { clang_sys::$function($($argument),*) }
    };
}

mod cursor;
mod library;
mod types;
mod unit;

pub use cursor::{Cursor, CursorKind};
pub use library::{Clang, library_path, prefer_packaged};
pub use types::{Type, TypeClass};
pub use unit::{Diagnostic, File, Location, Purpose, Unit};

use clang_sys::CXString;
use std::ffi::CStr;

/// Takes over a string that libclang returned.
fn bytes(string: CXString) -> Vec<u8> {
    let start = query!(clang_getCString(string));
    if start.is_null() {
        return Vec::new();
    }
    // SAFETY: the text is copied before the string is disposed of, once.
    unsafe {
        let bytes = CStr::from_ptr(start).to_bytes().to_vec();
        clang_sys::clang_disposeString(string);
        bytes
    }
}

fn text(string: CXString) -> String {
    String::from_utf8(bytes(string))
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}
