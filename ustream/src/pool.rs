//! Reuses a thread's working memory and caches from one stream to the next.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::thread::LocalKey;

/// The most that one table keeps allocated between streams.
const KEPT_BYTES: usize = 8 << 20;

/// How many schemas a thread remembers.
const KEPT_SCHEMAS: usize = 32;

pub(crate) type Pool<T> = LocalKey<Cell<Option<Box<T>>>>;

/// The thread's `T`, or a new one if that is in use. It goes back when this is dropped.
pub(crate) struct Pooled<T: 'static>(Option<Box<T>>, &'static Pool<T>);

impl<T: Default> Pooled<T> {
    #[inline(always)]
    pub fn take(pool: &'static Pool<T>) -> Pooled<T> {
        Pooled(Some(pool.try_with(Cell::take).ok().flatten().unwrap_or_default()), pool)
    }
}

impl<T> Deref for Pooled<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.0.as_ref().expect("it is there until the drop")
    }
}

impl<T> DerefMut for Pooled<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("it is there until the drop")
    }
}

impl<T> Drop for Pooled<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // A thread that is ending has no pool.
            let _ = self.1.try_with(|pool| pool.set(self.0.take()));
        }
    }
}

/// Empties a list, and frees it if it was large.
#[inline(always)]
pub(crate) fn recycle<T>(list: &mut Vec<T>) {
    if list.len() * size_of::<T>() > KEPT_BYTES {
        *list = Vec::new();
    }
    list.clear();
}

/// Like [`recycle`], for a scratch buffer, whose last length says nothing of its size.
#[inline(always)]
pub(crate) fn shrink<T>(buffer: &mut Vec<T>) {
    buffer.clear();
    buffer.shrink_to(KEPT_BYTES / size_of::<T>());
}

/// [`Vec::reserve`], for a list that grows with a graph.
#[inline(always)]
pub(crate) fn reserve<T>(list: &mut Vec<T>, more: usize) {
    // From 1 MB it jumps to a size that the allocator maps, and can grow in place. Untouched pages
    // cost nothing, while each smaller step would leave its old block behind in the heap.
    if list.capacity() - list.len() < more {
        let is_large = size_of_val(&list[..]) >= 1 << 20;
        list.reserve(if is_large { more.max((32 << 20) / size_of::<T>()) } else { more });
    }
}

/// Moves the wanted item, or else a new one, to the front. The least recently used is dropped.
#[inline(always)]
pub(crate) fn move_to_front<T: Default>(items: &mut Vec<T>, is_wanted: impl Fn(&T) -> bool) {
    match items.iter().position(is_wanted) {
        Some(0) => {}
        Some(at) => items[..=at].rotate_right(1),
        None => {
            items.truncate(KEPT_SCHEMAS - 1);
            items.insert(0, T::default());
        }
    }
}
