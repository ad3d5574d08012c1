//! The rule that tells Make or Ninja when to run metagen again.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub fn render(targets: &[PathBuf], inputs: &[PathBuf]) -> Vec<u8> {
    let mut rule = targets.iter().map(|target| escape(target)).collect::<Vec<_>>().join(&b' ');
    rule.push(b':');
    for input in inputs {
        rule.extend(b" \\\n  ");
        rule.extend(escape(input));
    }
    rule.push(b'\n');
    // As with `-MP`, so that Make goes on when a header is removed.
    for input in inputs {
        rule.extend(escape(input));
        rule.extend(b":\n");
    }
    rule
}

/// Whether these bytes were written here: one rule with no recipe, then an empty rule for each input.
pub fn is_output(contents: &[u8]) -> bool {
    let text = String::from_utf8_lossy(contents).replace(" \\\n  ", "\0");
    let Some((rule, rest)) = text.split_once('\n') else { return false };
    rule.split_once(":\0").is_some_and(|(_, inputs)| inputs.replace('\0', ":\n") + ":\n" == rest)
}

fn escape(path: &Path) -> Vec<u8> {
    let mut escaped = Vec::new();
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b' ' | b'\t' | b'#' => escaped.push(b'\\'),
            b'$' => escaped.push(b'$'),
            _ => {}
        }
        escaped.push(byte);
    }
    escaped
}
