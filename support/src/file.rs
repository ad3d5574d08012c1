//! Replaces a file atomically.
//!
//! Invariant: a regular file holds either all of its earlier contents or all of the new ones.
//! Errors do not name the path; the caller's message does.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use atomic_write_file::unix::OpenOptionsExt;

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// A file's next contents, written beside it until [`commit`](Self::commit). Unbuffered.
///
/// Dropping it leaves the earlier file as it was. The draft has no name until it is whole, so a
/// killed process leaves nothing behind. A symbolic link is followed, and permissions are kept.
/// What cannot be replaced (a device, a FIFO, `/dev/stdout`) is written in place.
#[derive(Debug)]
pub enum Replacement {
    Draft(AtomicWriteFile),
    InPlace(File),
}

impl Replacement {
    /// Starts to replace or create `path`.
    pub fn create(path: &Path) -> io::Result<Self> {
        let Some(target) = replaceable_target(path)? else {
            return File::options().append(true).open(path).map(Self::InPlace);
        };
        // A rename would succeed even over a read-only file.
        let earlier = match File::options().write(true).open(&target) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(error),
            _ => fs::metadata(&target).ok(),
        };
        let draft = AtomicWriteFile::options().read(true).preserve_owner(false).open(&target)?;
        if let Some(earlier) = earlier {
            // Only root may keep the owner. Anyone else keeps the group, which the crate would not.
            let _ = fchown(draft.as_file(), Some(earlier.uid()), Some(earlier.gid()))
                .or_else(|_| fchown(draft.as_file(), None, Some(earlier.gid())));
        }
        Ok(Self::Draft(draft))
    }

    /// The file that is being written, unless that is the target itself.
    pub fn draft(&self) -> Option<&File> {
        matches!(self, Self::Draft(_)).then(|| self.file())
    }

    /// Puts what was written on disk, and in the file's place.
    pub fn commit(self) -> io::Result<()> {
        match self {
            Self::Draft(draft) => draft.commit(),
            Self::InPlace(_) => Ok(()),
        }
    }

    fn file(&self) -> &File {
        match self {
            Self::Draft(draft) => draft.as_file(),
            Self::InPlace(file) => file,
        }
    }
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file().flush()
    }
}

/// Replaces or creates `path` with `contents`.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut replacement = Replacement::create(path)?;
    replacement.write_all(contents)?;
    replacement.commit()
}

/// Like [`replace`], but leaves a file that already holds `contents` alone, so that a build
/// does not run again. Returns whether it wrote.
pub fn replace_if_changed(path: &Path, contents: &[u8]) -> io::Result<bool> {
    let unchanged = replaceable_target(path)?
        .is_some_and(|target| fs::read(target).is_ok_and(|earlier| earlier == contents));
    if !unchanged {
        replace(path, contents)?;
    }
    Ok(!unchanged)
}

/// The regular file, present or not, that `path` leads to; `None` if it leads to anything else.
pub(crate) fn replaceable_target(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut target = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        match fs::symlink_metadata(&target) {
            Ok(found) if found.is_symlink() => {
                let folder = folder_of(&target).canonicalize()?;
                // A link in /proc stands for an open descriptor, which would still refer to the old file after a rename.
                if folder.starts_with("/proc") {
                    return Ok(None);
                }
                target = folder.join(fs::read_link(&target)?);
            }
            Ok(found) => return Ok(found.is_file().then_some(target)),
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Some(target)),
            Err(error) => return Err(error),
        }
    }
    // Opening the path reports the loop in the system's words.
    Ok(None)
}

fn folder_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn folder_with_file() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("résumé 1");
        fs::write(&path, "old").unwrap();
        (folder, path)
    }

    #[test]
    fn an_abandoned_replacement_leaves_no_trace() {
        let (folder, path) = folder_with_file();
        Replacement::create(&path).unwrap().write_all(b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn a_killed_writer_leaves_no_trace() {
        let (folder, path) = folder_with_file();
        let mut replacement = Replacement::create(&path).unwrap();
        replacement.write_all(b"new").unwrap();
        // A killed process runs no destructor either.
        std::mem::forget(replacement);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn links_and_permissions_survive() {
        let (folder, path) = folder_with_file();
        fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
        let link = folder.path().join("link");
        symlink(path.file_name().unwrap(), &link).unwrap();
        replace(&link, b"new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o640);
    }

    #[test]
    fn a_dangling_link_gets_its_target_and_a_loop_is_an_error() {
        let (folder, _) = folder_with_file();
        symlink("absent", folder.path().join("link")).unwrap();
        replace(&folder.path().join("link"), b"new").unwrap();
        assert_eq!(fs::read(folder.path().join("absent")).unwrap(), b"new");
        symlink("loop", folder.path().join("loop")).unwrap();
        assert!(replace(&folder.path().join("loop"), b"new").is_err());
    }

    #[test]
    fn an_unchanged_file_is_left_alone() {
        let (_folder, path) = folder_with_file();
        let inode = fs::metadata(&path).unwrap().ino();
        assert!(!replace_if_changed(&path, b"old").unwrap());
        assert_eq!(fs::metadata(&path).unwrap().ino(), inode);
        assert!(replace_if_changed(&path, b"new").unwrap());
        assert_eq!(fs::read(&path).unwrap(), b"new");
    }

    #[test]
    fn devices_and_open_descriptors_are_written_in_place() {
        replace(Path::new("/dev/null"), b"new").unwrap();
        let (_folder, path) = folder_with_file();
        let open = File::open(&path).unwrap();
        replace(Path::new(&format!("/dev/fd/{}", open.as_raw_fd())), b" new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old new");
    }
}
