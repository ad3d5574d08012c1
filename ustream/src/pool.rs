//! Keeps a thread's working memory and compiled plans from one stream to the next.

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
        #[cold]
        fn discard<T>(_: Box<T>) {}
        let mut value = self.0.take();
        if !std::thread::panicking() {
            // A thread that is ending has no shelf.
            let _ = self.1.try_with(|pool| value = pool.replace(value.take()));
        }
        if let Some(value) = value {
            discard(value);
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

/// Makes room in a list that may grow with a graph.
#[inline(always)]
pub(crate) fn make_room<T>(list: &mut Vec<T>, more: usize) {
    /// Untouched room costs nothing, and a block of this size is a mapping that can grow in place.
    /// Each smaller step would leave its old block behind in the heap.
    #[cold]
    fn grow<T>(list: &mut Vec<T>, more: usize) {
        const LARGE: usize = 32 << 20;
        let len = list.len() * size_of::<T>();
        if !(1 << 20..LARGE).contains(&len) {
            return list.reserve(more);
        }
        let mut large = Vec::with_capacity(list.len() + more.max(LARGE / size_of::<T>()));
        crate::memory::prefer_huge_pages(large.spare_capacity_mut());
        large.append(list);
        *list = large;
    }
    if list.capacity() - list.len() < more {
        grow(list, more);
    }
}

/// Moves the wanted item, or else a new one, to the front. The least recently used makes way.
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
