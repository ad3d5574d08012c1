//! Decides whether a command may write a file.
//!
//! Invariant: a command replaces none of its inputs, and only what it could have written itself.
//! Errors do not name the output; the caller's message does.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::file::replaceable_target;

/// Enough of a file to tell its kind.
const HEAD_LEN: u64 = 64 << 10;

/// Fails if `output` holds anything but `kind`, such as "a log", which `is_kind` tells by its first
/// bytes. An empty file, as `mktemp` leaves one, holds nothing to lose.
pub fn check_kind(
    output: &Path,
    kind: &str,
    is_kind: impl FnOnce(&[u8]) -> bool,
) -> io::Result<()> {
    let Some(target) = replaceable_target(output)?.filter(|it| it.exists()) else { return Ok(()) };
    let mut head = Vec::new();
    File::open(target)?.take(HEAD_LEN).read_to_end(&mut head)?;
    match head.is_empty() || is_kind(&head) {
        true => Ok(()),
        false => Err(in_the_way(format!(
            "it holds something other than {kind}: choose another name, or remove it"
        ))),
    }
}

/// Fails if `output` is one of `inputs`, under any name.
pub fn check_not_input(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> io::Result<()> {
    let identity = |path: &Path| {
        fs::metadata(path).ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()))
    };
    let Some(target) = identity(output) else { return Ok(()) };
    match inputs.into_iter().find(|input| identity(input.as_ref()) == Some(target)) {
        None => Ok(()),
        Some(input) => Err(in_the_way(format!(
            "it is this command's input {}: choose another name",
            input.as_ref().display()
        ))),
    }
}

/// Whether writing to `first` and to `second` would replace one file, which need not exist yet.
pub fn is_same_target(first: &Path, second: &Path) -> bool {
    let real = |path: &Path| {
        let target = replaceable_target(path).ok()??;
        Some(target.parent()?.canonicalize().ok()?.join(target.file_name()?))
    };
    real(first).is_some_and(|first| Some(first) == real(second))
}

fn in_the_way(message: String) -> io::Error {
    io::Error::new(ErrorKind::AlreadyExists, message)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_a_file_of_the_same_kind_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let check = |path: &Path| check_kind(path, "a log", |head| head.starts_with(b"log"));
        assert!(check(&path).is_ok() && check("/dev/null".as_ref()).is_ok());
        for (contents, is_replaced) in [("", true), ("log 1", true), ("notes", false)] {
            fs::write(&path, contents).unwrap();
            assert_eq!(check(&path).is_ok(), is_replaced, "{contents:?}");
        }
    }

    #[test]
    fn an_input_is_known_under_any_name() {
        let folder = tempfile::tempdir().unwrap();
        let [input, soft, hard, other] =
            ["in", "soft", "hard", "other"].map(|it| folder.path().join(it));
        symlink(&input, &soft).unwrap();
        assert!(is_same_target(&input, &soft) && !is_same_target(&input, &other));
        fs::write(&input, "").and(fs::write(&other, "")).and(fs::hard_link(&input, &hard)).unwrap();
        assert!([&input, &soft, &hard].iter().all(|it| check_not_input(it, [&input]).is_err()));
        assert!(check_not_input(&other, [&input]).is_ok());
    }
}
