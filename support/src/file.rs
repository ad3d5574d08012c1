//! Replaces a file atomically.
//!
//! Invariant: a regular file holds either all of its earlier contents or all of the new ones.
//! Errors do not name the path; the caller's message does.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use tempfile::{NamedTempFile, TempPath};

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// A file's next contents, written beside it until [`commit`](Self::commit). Unbuffered.
///
/// Dropping it leaves the earlier file as it was. The draft has no name until it is whole, so a
/// killed process leaves nothing behind. A symbolic link is followed, and permissions are kept.
/// What cannot be replaced (a device, a FIFO, `/dev/stdout`) is written in place.
#[derive(Debug)]
pub struct Replacement {
    file: File,
    /// The draft's name, if its file system demands one, and the target.
    rename: Option<(Option<TempPath>, PathBuf)>,
}

impl Replacement {
    /// Starts to replace or create `path`.
    pub fn create(path: &Path) -> io::Result<Self> {
        let Some(target) = replaceable_target(path)? else {
            return Ok(Self { file: File::options().append(true).open(path)?, rename: None });
        };
        let earlier = match File::options().write(true).open(&target) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(error),
            _ => fs::metadata(&target).ok(),
        };
        let (file, draft) = match unnamed_file(folder_of(&target)) {
            Some(file) => (file, None),
            None => {
                let (file, draft) = beside(&target, |draft| File::create_new(draft))?.into_parts();
                (file, Some(draft))
            }
        };
        if let Some(earlier) = earlier {
            // Only root may give a file away; for anyone else the group is the most to keep.
            let _ = fchown(&file, Some(earlier.uid()), Some(earlier.gid()))
                .or_else(|_| fchown(&file, None, Some(earlier.gid())));
            file.set_permissions(Permissions::from_mode(earlier.mode() & 0o777))?;
        }
        Ok(Self { file, rename: Some((draft, target)) })
    }

    /// The file that is being written, unless that is the target itself.
    pub fn draft(&self) -> Option<&File> {
        self.rename.is_some().then_some(&self.file)
    }

    /// Puts what was written on disk, and in the file's place.
    pub fn commit(self) -> io::Result<()> {
        let Some((draft, target)) = self.rename else { return Ok(()) };
        self.file.sync_all()?;
        // A link cannot replace a file, so the draft gets a name of its own first.
        let link = |name: &Path| {
            let follow = AtFlags::SYMLINK_FOLLOW;
            Ok(rustix::fs::linkat(CWD, descriptor_path(&self.file), CWD, name, follow)?)
        };
        let draft = match draft {
            Some(named) => named,
            None => beside(&target, link)?.into_temp_path(),
        };
        draft.persist(&target)?;
        // The file is in place by now, and not every folder can be opened or synced.
        let _ = File::open(folder_of(&target)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

/// `None` where the file system has no such files, or no `/proc` could give one a name later.
fn unnamed_file(folder: &Path) -> Option<File> {
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
    descriptor_path(&file).exists().then_some(file)
}

fn descriptor_path(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// Has `make` create a file under a free name in the folder of `target`.
fn beside<T>(
    target: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".metart-").make_in(folder_of(target), make)
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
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
                // A link in /proc stands for an open descriptor, which a rename would orphan.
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
    use std::os::unix::fs::symlink;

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
