//! Reads text that people wrote, which must be UTF-8.
//!
//! Errors name the line and the cure, and not the file; the caller's message does.

use std::io::{self, ErrorKind};
use std::path::Path;

/// What to do about a file in another encoding.
pub const CURE: &str = "save the file as UTF-8, or convert it with `iconv -f ENCODING -t UTF-8`";

/// A whole file.
pub fn read(path: &Path) -> io::Result<String> {
    decode(std::fs::read(path)?, 1)
}

/// Some lines of a file, the first of which has the number `first_line`.
pub fn decode(bytes: Vec<u8>, first_line: usize) -> io::Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = first_line + valid.iter().filter(|&&byte| byte == b'\n').count();
        io::Error::new(ErrorKind::InvalidData, format!("line {line} is not UTF-8: {CURE}"))
    })
}
