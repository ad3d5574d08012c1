//! Which build of the library a session runs.
//!
//! Invariant: a file that is replaced on disk is never mistaken for the one that the session began
//! with.

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Resource, getrlimit};
use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Changes when a file is written or replaced.
#[derive(Clone, Copy, PartialEq)]
struct FileStamp {
    inode: u64,
    len: u64,
    modified: (i64, i64),
}

impl FileStamp {
    fn of(path: &Path) -> Option<FileStamp> {
        let file = fs::metadata(path).ok()?;
        let modified = (file.mtime(), file.mtime_nsec());
        Some(FileStamp { inode: file.ino(), len: file.len(), modified })
    }
}

/// The files whose code a worker runs.
pub struct LoadedFiles(Vec<(PathBuf, FileStamp)>);

impl LoadedFiles {
    pub fn of_process(id: u32) -> LoadedFiles {
        let maps = fs::read(format!("/proc/{id}/maps")).unwrap_or_default();
        let image = |line: &str| {
            line.split(' ').nth(1).filter(|permissions| permissions.contains('x'))?;
            let path = PathBuf::from(&line[line.find('/')?..]);
            FileStamp::of(&path).map(|stamp| (path, stamp))
        };
        LoadedFiles(String::from_utf8_lossy(&maps).lines().filter_map(image).collect())
    }

    /// One of these files that `later` has another version of.
    pub fn changed_in(&self, later: &LoadedFiles) -> Option<&Path> {
        self.0.iter().find(|it| !later.0.contains(it)).map(|(path, _)| &**path)
    }
}

/// A module, copied into memory.
pub struct ModuleCopy {
    pub original: PathBuf,
    stamp: Option<FileStamp>,
    file: File,
}

impl ModuleCopy {
    /// `None` for a module that must be loaded from its own folder, or cannot be read.
    pub fn new(path: &Path) -> Option<ModuleCopy> {
        let stamp = FileStamp::of(path);
        let bytes = path.is_file().then(|| fs::read(path).ok())??;
        let mentions = |text: &str| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
        // The loader would look for its libraries beside the copy.
        if mentions("$ORIGIN") || mentions("${ORIGIN}") {
            return None;
        }
        // Writing past `ulimit -f` would end this process.
        getrlimit(Resource::Fsize)
            .current
            .is_none_or(|most| bytes.len() as u64 <= most)
            .then_some(())?;
        let mut file = File::from(memfd_create(path.file_name()?, MemfdFlags::CLOEXEC).ok()?);
        file.write_all(&bytes).ok()?;
        let copy = ModuleCopy { original: path.to_owned(), stamp, file };
        copy.path().exists().then_some(copy)
    }

    /// Where a worker finds it.
    pub fn path(&self) -> PathBuf {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd()).into()
    }

    pub fn is_outdated(&self) -> bool {
        FileStamp::of(&self.original) != self.stamp
    }
}
