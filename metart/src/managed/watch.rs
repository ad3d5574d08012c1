//! Notices when a handle frees something that a method's result points to.
//!
//! Such a result does not say which container it lies in, and searching would cost each call the
//! size of them all. So the result is listed by address, and a change looks for it in what it frees.

use super::raw::layout;
use crate::Arg;
use crate::sync::{read, write};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};

type Flag = Arc<AtomicBool>;

/// By the address that is watched, and that of the flag.
static WATCHED: RwLock<BTreeMap<(usize, usize), Flag>> = RwLock::new(BTreeMap::new());

pub(super) struct Watch {
    pub address: usize,
    is_freed: Flag,
}

impl Watch {
    pub fn on(address: *mut u8) -> Watch {
        let watch = Watch { address: address.addr(), is_freed: Flag::default() };
        write(&WATCHED).insert(watch.key(), watch.is_freed.clone());
        watch
    }

    fn key(&self) -> (usize, usize) {
        (self.address, Arc::as_ptr(&self.is_freed).addr())
    }

    pub fn is_freed(&self) -> bool {
        self.is_freed.load(Ordering::Relaxed)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        write(&WATCHED).remove(&self.key());
    }
}

/// The watches on what a change is about to free.
#[derive(Default)]
pub(super) struct Doomed(Vec<Flag>);

impl Doomed {
    pub fn is_needed() -> bool {
        !read(&WATCHED).is_empty()
    }

    /// Tells the watches on all that an object owns, which it is losing.
    pub fn condemn_contents(object: Arg) {
        let mut doomed = Doomed::default();
        if Doomed::is_needed() {
            doomed.add_contents(object);
        }
        doomed.condemn();
    }

    pub fn add(&mut self, range: Range<usize>) {
        let watched = read(&WATCHED);
        self.0.extend(watched.range((range.start, 0)..(range.end, 0)).map(|it| it.1.clone()));
    }

    /// The object's own bytes.
    pub fn add_object(&mut self, object: Arg) {
        if object.shape().is_place() {
            self.add(layout::extent(&object));
        }
    }

    /// All that the standard containers and `unique_ptr`s in an object own, at any depth.
    pub fn add_contents(&mut self, object: Arg) {
        layout::descend(object, |it| it.owns_memory, &mut |_| {}, &mut |range| self.add(range));
    }

    /// Tells the watches, once the change has been made.
    pub fn condemn(self) {
        self.0.iter().for_each(|flag| flag.store(true, Ordering::Relaxed));
    }
}
