//! The files that a module was made from, and whether they have changed since.

use super::cache::digest;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A larger file, such as a library, counts as changed whenever it is touched.
const MAX_DIGESTED: u64 = 8 << 20;

/// Changes whenever the file is written or replaced.
pub fn stamp(path: &Path) -> Option<String> {
    let it = path.metadata().ok()?;
    let times = [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()];
    Some(format!("{} {} {times:?}", it.ino(), it.len()))
}

fn file_digest(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|it| it.len() <= MAX_DIGESTED)?;
    std::fs::read(path).ok().map(|it| digest(&it))
}

/// For each file its path, its stamp and its digest, with a NUL after each.
pub struct Inputs(pub Vec<u8>);

impl Inputs {
    pub fn of(files: &[PathBuf]) -> Inputs {
        let mut bytes = Vec::new();
        for path in files {
            let [stamp, digest] = [stamp(path), file_digest(path)].map(Option::unwrap_or_default);
            for field in [path.as_os_str().as_bytes(), stamp.as_bytes(), digest.as_bytes()] {
                bytes.extend(field.iter().chain(b"\0"));
            }
        }
        Inputs(bytes)
    }

    /// The first file that is not as it was.
    pub fn changed(&self) -> Option<&Path> {
        let mut fields = self.0.split(|&byte| byte == 0);
        while let (Some(path), Some(old_stamp), Some(old_digest)) =
            (fields.next(), fields.next(), fields.next())
        {
            let path = Path::new(OsStr::from_bytes(path));
            let is = |new: Option<String>, old: &[u8]| new.is_some_and(|it| it.as_bytes() == old);
            if !is(stamp(path), old_stamp) && !is(file_digest(path), old_digest) {
                return Some(path);
            }
        }
        None
    }
}

/// Whether a file may have been read before its last change, by a run that began at `start`.
pub fn has_changed_since(path: &Path, start: SystemTime) -> bool {
    path.metadata().is_ok_and(|it| {
        SystemTime::UNIX_EPOCH + Duration::new(it.ctime() as u64, it.ctime_nsec() as u32) >= start
    })
}
