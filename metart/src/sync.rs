//! Caches that many threads share.

use crossbeam_utils::atomic::AtomicCell;
use foldhash::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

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
    static KEPT: boxcar::Vec<usize> = boxcar::Vec::new();
    let kept = &*Box::leak(Box::new(value));
    KEPT.push(std::ptr::from_ref(kept).expose_provenance());
    kept
}

static GENERATION: AtomicUsize = AtomicUsize::new(0);

/// A number that grows whenever a module is registered. What was worked out from types before
/// stays sound, but a newer module may describe more.
#[inline]
pub fn generation() -> usize {
    GENERATION.load(Ordering::Acquire)
}

pub(crate) fn advance_generation() {
    GENERATION.fetch_add(1, Ordering::Release);
}

/// What one layer caches about the types or the call plans of a lower one, by their indices. Entries
/// never move, and reading one takes no lock.
pub(crate) struct SideTable<T>([OnceLock<Box<[T]>>; usize::BITS as usize]);

impl<T: Default> SideTable<T> {
    pub const fn new() -> Self {
        SideTable([const { OnceLock::new() }; usize::BITS as usize])
    }

    #[inline(always)]
    pub fn at(&self, index: usize) -> &T {
        // Bucket `n` has 2^n entries, and the first that is used has 64.
        let position = index + 64;
        let bucket = position.ilog2() as usize;
        let allocate = || (0..1usize << bucket).map(|_| T::default()).collect();
        &self.0[bucket].get_or_init(allocate)[position - (1 << bucket)]
    }
}

/// A [`SideTable`] whose entries are worked out again once another module has been loaded.
pub(crate) struct RefreshedTable<T: 'static>(SideTable<AtomicCell<Option<&'static (usize, T)>>>);

impl<T> RefreshedTable<T> {
    pub const fn new() -> Self {
        RefreshedTable(SideTable::new())
    }

    #[inline]
    pub fn get(&self, index: usize, compute: impl FnOnce() -> T) -> &'static T {
        let (entry, now) = (self.0.at(index), generation());
        let current = entry.load().filter(|it| it.0 == now).unwrap_or_else(|| {
            let computed = leak((now, compute()));
            entry.store(Some(computed));
            computed
        });
        &current.1
    }
}

/// Remembers answers until another module is loaded, which may change them.
pub(crate) struct Memo<K, V>(RwLock<Option<HashMap<K, (usize, V)>>>);

impl<K: Hash + Eq, V: Copy> Memo<K, V> {
    pub const fn new() -> Self {
        Memo(RwLock::new(None))
    }

    /// `compute` runs with no lock held.
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let now = generation();
        let known = read(&self.0).as_ref().and_then(|map| map.get(&key).copied());
        if let Some((_, value)) = known.filter(|&(then, _)| then == now) {
            return value;
        }
        let value = compute();
        write(&self.0).get_or_insert_default().insert(key, (now, value));
        value
    }
}

/// A value that is cached until the process ends, or that was made for one use.
pub enum MaybeStatic<T: 'static> {
    Static(&'static T),
    Owned(Box<T>),
}

impl<T> std::ops::Deref for MaybeStatic<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        match self {
            MaybeStatic::Static(value) => value,
            MaybeStatic::Owned(value) => value,
        }
    }
}
