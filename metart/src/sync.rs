//! Caches that many threads share.

use foldhash::HashMap;
use std::hash::Hash;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

/// No update in this crate can stop half-way, so a poisoned lock still guards sound data.
pub(crate) fn read<T>(lock: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    lock.read().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn write<T>(lock: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    lock.write().unwrap_or_else(PoisonError::into_inner)
}

/// Meta objects live as long as the process, since modules are never unloaded.
pub(crate) fn leak<T>(value: T) -> &'static T {
    /// Each stays reachable, so that a user's leak checker has nothing to report.
    static KEPT: RwLock<Vec<usize>> = RwLock::new(Vec::new());
    let kept = &*Box::leak(Box::new(value));
    write(&KEPT).push(std::ptr::from_ref(kept).expose_provenance());
    kept
}

/// Remembers answers until another module is loaded, which may change them.
pub(crate) struct Memo<K, V>(RwLock<Option<HashMap<K, (usize, V)>>>);

impl<K: Hash + Eq, V: Copy> Memo<K, V> {
    pub const fn new() -> Self {
        Memo(RwLock::new(None))
    }

    /// `compute` runs with no lock held.
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let now = crate::generation();
        let known = read(&self.0).as_ref().and_then(|map| map.get(&key).copied());
        if let Some((_, value)) = known.filter(|&(then, _)| then == now) {
            return value;
        }
        let value = compute();
        write(&self.0).get_or_insert_default().insert(key, (now, value));
        value
    }
}
