//! Gives the library a wrong clock, so that whatever it derives from the time comes out otherwise.
//!
//! Two plain runs will not do: a timestamp in seconds, or a duration of a microsecond, is often the
//! same in both, and differs on the day of the replay.

use libc::{c_int, c_void, clock_t, clockid_t, time_t, timespec, timeval};
use object::{Object, ObjectSegment, ObjectSymbol, ObjectSymbolTable, ReadCache, RelocationTarget};
use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicI64, Ordering};

const SECOND_NS: i64 = 1_000_000_000;

/// Changes every part of a date. It goes back, since a wait until a later date would be long.
const CALENDAR_SHIFT_S: time_t = -(((400 * 24 + 5) * 60 + 17) * 60 + 23);

/// What each reading adds to all clocks.
const JUMP_NS: i64 = 1_370_123;

/// Runs `load`, and has the shared libraries that it brings in call this module's clocks.
/// `modules` are the files that it names.
pub fn skew_for<T>(modules: &[PathBuf], load: impl FnOnce() -> T) -> io::Result<T> {
    let ours = mapped_files(modules)?;
    let loaded = load();
    // Writes through this file pass over the protection of a table that the loader has sealed.
    let memory = File::options().write(true).open("/proc/self/mem")?;
    for (path, start) in mapped_files(modules)? {
        // The C++ library reads the clock for `std::chrono`, and may have been loaded before.
        if !ours.contains_key(&path) || path.contains("c++.so") {
            for (offset, replacement) in clock_slots(&path).unwrap_or_default() {
                memory.write_all_at(&replacement.addr().to_ne_bytes(), start + offset)?;
            }
        }
    }
    Ok(loaded)
}

/// Where the code of each shared library is mapped from: its path, and the address of its start.
fn mapped_files(modules: &[PathBuf]) -> io::Result<HashMap<String, u64>> {
    let maps = fs::read("/proc/self/maps")?;
    let (mut starts, mut images) = (HashMap::new(), HashMap::new());
    for line in String::from_utf8_lossy(&maps).lines() {
        let [range, access, offset, _, inode, path] = line.splitn(6, ' ').collect::<Vec<_>>()[..]
        else {
            continue;
        };
        // A module that was copied into memory has no path but the one that it was loaded by.
        let is_it =
            |module: &&PathBuf| module.metadata().is_ok_and(|it| Ok(it.ino()) == inode.parse());
        let copy = path.trim_start().starts_with("/memfd:").then(|| modules.iter().find(is_it));
        let path = copy.flatten().map_or(path.trim_start().into(), |it| it.to_string_lossy());
        let (path, start) = (path.into_owned(), range.split('-').next());
        if u64::from_str_radix(offset, 16) == Ok(0) {
            starts.insert(path.clone(), start.and_then(|it| u64::from_str_radix(it, 16).ok()));
        }
        if let (true, Some(&Some(start))) = (access.contains('x'), starts.get(&path)) {
            images.entry(path).or_insert(start);
        }
    }
    Ok(images)
}

/// The places, from its start, where a shared library keeps the addresses of the C library's clocks.
fn clock_slots(path: &str) -> Option<Vec<(u64, *const ())>> {
    let cache = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&cache).ok()?;
    let (symbols, start) = (file.dynamic_symbol_table()?, file.segments().next()?.address());
    let slots = file.dynamic_relocations()?.filter_map(|(address, relocation)| {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        let symbol = symbols.symbol_by_index(index).ok().filter(ObjectSymbol::is_undefined)?;
        let replacement = match symbol.name().ok()? {
            "clock_gettime" => clock_gettime as *const (),
            "gettimeofday" => gettimeofday as *const (),
            "time" => time as *const (),
            "clock" => clock as *const (),
            _ => return None,
        };
        Some((address - start, replacement))
    });
    Some(slots.collect())
}

fn skewed(id: clockid_t) -> Option<timespec> {
    static AHEAD_NS: AtomicI64 = AtomicI64::new(0);
    let mut now = timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` may be written.
    (unsafe { libc::clock_gettime(id, &mut now) } == 0).then_some(())?;
    let nanoseconds = now.tv_nsec + AHEAD_NS.fetch_add(JUMP_NS, Ordering::Relaxed);
    let is_calendar = matches!(id, libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE);
    let shift = if is_calendar { CALENDAR_SHIFT_S } else { 0 };
    Some(timespec {
        tv_sec: now.tv_sec + nanoseconds / SECOND_NS + shift,
        tv_nsec: nanoseconds % SECOND_NS,
    })
}

fn store<T>(place: Option<&mut T>, value: Option<T>) -> c_int {
    let Some(value) = value else { return -1 };
    if let Some(place) = place {
        *place = value;
    }
    0
}

extern "C" fn clock_gettime(id: clockid_t, result: Option<&mut timespec>) -> c_int {
    store(result, skewed(id))
}

extern "C" fn gettimeofday(result: Option<&mut timeval>, _zone: *mut c_void) -> c_int {
    let now = skewed(libc::CLOCK_REALTIME);
    store(result, now.map(|now| timeval { tv_sec: now.tv_sec, tv_usec: now.tv_nsec / 1000 }))
}

extern "C" fn time(result: Option<&mut time_t>) -> time_t {
    let now = skewed(libc::CLOCK_REALTIME).map(|now| now.tv_sec);
    store(result, now);
    now.unwrap_or(-1)
}

extern "C" fn clock() -> clock_t {
    let now = skewed(libc::CLOCK_PROCESS_CPUTIME_ID);
    now.map_or(-1, |now| now.tv_sec * 1_000_000 + now.tv_nsec / 1000)
}
