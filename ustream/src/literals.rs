//! The pool that loaded literals live in, each once, for as long as the process.

use foldhash::HashMap;
use metart::Segment;
use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
struct Pool {
    addresses: HashMap<&'static [u8], usize>,
    /// By where each begins.
    ends: BTreeMap<usize, usize>,
}

fn pool() -> MutexGuard<'static, Pool> {
    static POOL: LazyLock<Mutex<Pool>> = LazyLock::new(Mutex::default);
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The copy of these characters. A zero of any width follows it.
pub(crate) fn pooled(bytes: &[u8]) -> *mut u8 {
    let mut pool = pool();
    if let Some(&address) = pool.addresses.get(bytes) {
        return std::ptr::with_exposed_provenance_mut(address);
    }
    let room = vec![0u32; bytes.len() / size_of::<u32>() + 2].leak();
    let (len, start) = (size_of_val(room), room.as_mut_ptr().cast::<u8>());
    // SAFETY: the room is longer than the bytes, and is never freed.
    let copy = unsafe {
        start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        std::slice::from_raw_parts(start, bytes.len())
    };
    pool.addresses.insert(copy, start.expose_provenance());
    pool.ends.insert(start.addr(), start.addr() + len);
    start
}

/// The literal that holds `address`, as the read-only memory that it stands for.
pub(crate) fn segment_of(address: usize) -> Option<Segment> {
    let (&start, &end) = pool().ends.range(..=address).next_back()?;
    (address < end).then_some(Segment { start, end, is_writable: false })
}
