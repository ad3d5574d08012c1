//! [`Watch`]: whether the memory that a handle stands for has been freed, by any thread.

use std::ops::Range;
use std::ptr::{from_ref, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

/// Neighbouring addresses share a list, so that a freed range need not be tried byte by byte.
const STRIDE: usize = 128;
static LISTS: [AtomicPtr<Watch>; 1 << 18] = [const { AtomicPtr::new(null_mut()) }; 1 << 18];
static IS_PAUSED: AtomicBool = AtomicBool::new(false);

/// A spin lock on the lists, since any thread may delete. Only a scan holds it for long.
pub struct Lock(());

static IS_LOCKED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
fn lock() -> Lock {
    while IS_LOCKED.swap(true, Acquire) {
        std::thread::yield_now();
    }
    Lock(())
}

impl Drop for Lock {
    #[inline(always)]
    fn drop(&mut self) {
        IS_LOCKED.store(false, Release);
    }
}

#[inline(always)]
fn list(stride: usize) -> &'static AtomicPtr<Watch> {
    &LISTS[stride % LISTS.len()]
}

/// Records whether the memory at one address has been freed, or taken by another owner.
///
/// Invariant: a watch in [`LISTS`] is live, because its `drop` unlinks it under the lock.
#[derive(Default)]
pub struct Watch {
    address: usize,
    /// The index of its `Tracked` in the list of all.
    pub index: AtomicUsize,
    is_freed: AtomicBool,
    has_new_owner: AtomicBool,
    next: AtomicPtr<Watch>,
    /// The pointer that leads to it, while it is listed.
    link: AtomicPtr<AtomicPtr<Watch>>,
}

impl Watch {
    #[inline]
    pub fn new(address: usize) -> Watch {
        let mut watch = Watch::default();
        watch.address = address;
        watch
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        self.address
    }

    #[inline(always)]
    pub fn is_freed(&self) -> bool {
        self.is_freed.load(Relaxed)
    }

    #[inline(always)]
    pub fn has_new_owner(&self) -> bool {
        self.has_new_owner.load(Relaxed)
    }

    pub fn forget_new_owner(&self) {
        self.has_new_owner.store(false, Relaxed);
    }

    /// Has this watch alone take the memory for freed.
    pub fn expire(&self) {
        self.is_freed.store(true, Relaxed);
        self.unlink(&lock());
    }

    /// # Safety
    /// It does not move from now on, and has not been started before.
    #[inline]
    pub unsafe fn start(&self) {
        let (lock, head) = (lock(), list(self.address / STRIDE));
        if let Some(next) = lock.follow(head) {
            next.link.store(from_ref(&self.next).cast_mut(), Relaxed);
        }
        self.next.store(head.load(Relaxed), Relaxed);
        self.link.store(from_ref(head).cast_mut(), Relaxed);
        head.store(from_ref(self).cast_mut(), Release);
    }

    fn unlink(&self, lock: &Lock) {
        let link = self.link.load(Relaxed);
        // SAFETY: a link lies in `LISTS` or in a listed watch, which the lock keeps live.
        let Some(before) = (unsafe { link.as_ref() }) else { return };
        before.store(self.next.load(Relaxed), Relaxed);
        lock.follow(&self.next).inspect(|next| next.link.store(link, Relaxed));
        self.link.store(null_mut(), Release);
    }
}

impl Drop for Watch {
    #[inline]
    fn drop(&mut self) {
        if !self.link.load(Acquire).is_null() {
            self.unlink(&lock());
        }
    }
}

impl Lock {
    #[inline(always)]
    fn follow(&self, link: &AtomicPtr<Watch>) -> Option<&Watch> {
        // SAFETY: a link leads to a listed watch, which cannot be dropped while the lock is held.
        unsafe { link.load(Relaxed).as_ref() }
    }
}

/// Visits the watches in `range`, among the first `limit` of each list.
#[inline(always)]
pub fn each_watch(range: Range<usize>, limit: usize, mut visit: impl FnMut(&Watch, &Lock)) {
    for head in (range.start / STRIDE..range.end.div_ceil(STRIDE)).take(LISTS.len()).map(list) {
        if !head.load(Acquire).is_null() {
            let lock = lock();
            let all = std::iter::successors(lock.follow(head), |it| lock.follow(&it.next));
            all.take(limit)
                .filter(|it| range.contains(&it.address))
                .for_each(|it| visit(it, &lock));
        }
    }
}

/// Tells the watches on `address` that its object has a new owner. Returns whether there were any.
pub fn note_new_owner(address: usize) -> bool {
    let mut is_watched = false;
    each_watch(address..address.saturating_add(1), usize::MAX, |watch, _| {
        watch.has_new_owner.store(true, Relaxed);
        is_watched = true;
    });
    is_watched
}

#[inline(always)]
pub fn note_freed(range: Range<usize>) {
    each_watch(range, usize::MAX, |watch, lock| {
        watch.is_freed.store(true, Relaxed);
        watch.unlink(lock);
    });
}

/// Runs `read` while the libraries' other threads wait to free anything. It must not start or drop a
/// watch, or call the dynamic loader: that would deadlock.
pub fn paused<T>(read: impl FnOnce() -> T) -> T {
    let _lock = lock();
    IS_PAUSED.store(true, Release);
    let outcome = read();
    IS_PAUSED.store(false, Release);
    outcome
}

/// Waits while a scan reads the heap.
#[inline(always)]
pub fn wait_if_paused() {
    if IS_PAUSED.load(Acquire) {
        drop(lock());
    }
}
