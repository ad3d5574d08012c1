//! Where the cache is, how processes share it, and how it is kept within its size.
//!
//! The cache holds an *entry* for each set of arguments, and an entry holds a folder for each build.
//! A process that uses a build has a shared lock on its folder, and one that makes a build has the
//! lock on its entry.

use rustix::fs::{FlockOperation, flock};
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// In a build's folder.
pub const INSTANCES: &str = "instances";
/// In an entry: holds the name of its latest build.
pub const CURRENT: &str = "current";

const DEFAULT_SIZE: u64 = 4 << 30;
const DIGEST_LEN: usize = 32;

pub fn folder() -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let home = || std::env::home_dir().unwrap_or_default().join(".cache");
    let usual = || variable("XDG_CACHE_HOME").unwrap_or_else(home).join("metart");
    super::absolute(&variable("METART_CACHE").unwrap_or_else(usual))
}

pub fn digest(bytes: &[u8]) -> String {
    format!("{:0DIGEST_LEN$x}", xxhash_rust::xxh3::xxh3_128(bytes))
}

/// A number of bytes, with `K`, `M` or `G` for a power of 1024.
fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_uppercase();
    let text = text.trim_end_matches('B').trim_end_matches('I');
    let number = text.trim_end_matches(['K', 'M', 'G']);
    let unit = ["", "K", "M", "G"].iter().position(|it| *it == &text[number.len()..])?;
    let number = number.trim().parse::<f64>().ok().filter(|it| *it >= 0.0)?;
    Some((number * (1u64 << (10 * unit)) as f64) as u64)
}

pub fn size_limit() -> io::Result<u64> {
    let Some(text) = std::env::var("METART_CACHE_SIZE").ok().filter(|it| !it.is_empty()) else {
        return Ok(DEFAULT_SIZE);
    };
    let invalid =
        || io::Error::other(format!("METART_CACHE_SIZE is `{text}`, and no size such as `500M`"));
    parse_size(&text).ok_or_else(invalid)
}

/// Locks a file or a folder until the result is dropped.
pub fn lock(file: File, how: FlockOperation) -> io::Result<File> {
    flock(&file, how)?;
    Ok(file)
}

/// Notes that something is in use, so that it is among the last to be removed.
pub fn touch(file: &File) {
    _ = file.set_modified(SystemTime::now());
}

fn children(folder: &Path) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|it| Some((it.path(), it.metadata().ok()?)))
}

/// Every file beneath a folder.
pub fn files_in(folder: &Path) -> Vec<(PathBuf, Metadata)> {
    children(folder).flat_map(|it| if it.1.is_dir() { files_in(&it.0) } else { vec![it] }).collect()
}

/// Whether a folder is named as an entry is. The user may keep anything else beside those.
fn is_entry(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let key = name.rsplit_once('-').map_or("", |it| it.1);
    key.len() == DIGEST_LEN && key.bytes().all(|it| it.is_ascii_hexdigit())
}

/// Removes a build, unless a process uses it or is making it.
fn remove_build(build: &Path) -> io::Result<()> {
    let entry = build.parent().unwrap_or(build);
    let take = |path| lock(File::open(path)?, FlockOperation::NonBlockingLockExclusive);
    let _locks = (take(entry)?, take(build)?);
    fs::remove_dir_all(build)?;
    if !children(entry).any(|it| it.1.is_dir()) {
        _ = fs::remove_dir_all(entry);
    }
    Ok(())
}

/// Removes the builds that have been unused for longest until the cache fits, and then the instances
/// of those that are in use.
pub fn trim(cache: &Path, limit: u64) {
    let entries = children(cache).filter(|it| is_entry(&it.0));
    let builds = entries.flat_map(|it| children(&it.0)).filter(|it| it.1.is_dir());
    let size = |build: &Path| files_in(build).iter().map(|it| it.1.len()).sum::<u64>();
    let mut builds: Vec<_> = builds.map(|it| (it.1.modified().ok(), size(&it.0), it.0)).collect();
    builds.sort();
    let mut total: u64 = builds.iter().map(|it| it.1).sum();
    let mut instances = Vec::new();
    for (_, size, build) in &builds {
        if total <= limit {
            return;
        }
        match remove_build(build) {
            Ok(()) => total -= size,
            Err(_) => instances.extend(children(&build.join(INSTANCES))),
        }
    }
    instances.sort_by_key(|it| it.1.modified().ok());
    for (path, metadata) in instances.into_iter().filter(|it| it.1.len() > 0) {
        if total > limit && fs::remove_file(path).is_ok() {
            total = total.saturating_sub(metadata.len());
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_size_may_have_a_unit() {
        let sizes = ["12", "3k", "1.5 GiB", "500MB", "lots", "-1", "2KM"].map(super::parse_size);
        assert_eq!(sizes, [Some(12), Some(3072), Some(3 << 29), Some(500 << 20), None, None, None]);
    }
}
