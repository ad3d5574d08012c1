//! What the library prints.

use std::io::{self, Write};

/// How much of one statement's output is kept. All of it is shown.
const KEPT_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Output {
    /// It goes to our own standard output and standard error as it comes.
    pub is_shown: bool,
    /// Standard output alone, for the log.
    pub standard: Vec<u8>,
    both: Vec<u8>,
    is_mid_line: bool,
}

impl Output {
    pub fn add(&mut self, is_error: bool, bytes: &[u8]) {
        let keep = |kept: &mut Vec<u8>| kept.extend(bytes.iter().take(KEPT_BYTES - kept.len()));
        if !is_error {
            keep(&mut self.standard);
        }
        if !self.is_shown {
            return keep(&mut self.both);
        }
        // Output that cannot be shown is no fault of the statement.
        if is_error {
            _ = io::stderr().write_all(bytes);
        } else {
            _ = io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
            self.is_mid_line = !bytes.ends_with(b"\n");
        }
    }

    /// Ends a line that the library left open, so that what we print begins on its own.
    pub fn end_line(&mut self) {
        if std::mem::take(&mut self.is_mid_line) {
            _ = io::stdout().write_all(b"\n");
        }
    }

    /// What was not shown, since this was last asked.
    pub fn take(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.both)).into_owned()
    }
}
