//! Notices when a handle frees something that a method's result points to.
//!
//! Such a result does not say which container it lies in, and searching would cost each call the
//! size of them all. So the result is listed by address, and a change looks for it in what it frees.

use super::profile::Profile;
use crate::standard::Adapter;
use crate::sync::{read, write};
use crate::{Arg, container};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};

type Flag = Arc<AtomicBool>;

/// By the address that is watched, and that of the flag.
static WATCHED: RwLock<BTreeMap<(usize, usize), Flag>> = RwLock::new(BTreeMap::new());

pub(super) struct Watch {
    address: usize,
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

    fn add_range(&mut self, range: Range<usize>) {
        let watched = read(&WATCHED);
        self.0.extend(watched.range((range.start, 0)..(range.end, 0)).map(|it| it.1.clone()));
    }

    /// The object's own bytes.
    pub fn add_object(&mut self, object: Arg) {
        if object.shape.is_place() {
            self.add_range(object.address().addr()..object.address().addr() + object.ty().size());
        }
    }

    /// The memory that holds the elements of a vector.
    pub fn add_run(&mut self, run: container::Run) {
        self.add_range(run.first.addr()..run.first.addr() + run.len * run.element.ty.size());
    }

    /// All that the standard containers and `unique_ptr`s in an object own, at any depth.
    pub fn add_contents(&mut self, object: Arg) {
        let mut pending = vec![object];
        while let Some(whole) = pending.pop() {
            let ty = whole.ty();
            if !whole.shape.is_place() || !Profile::of(ty).owns_memory {
                continue;
            }
            let known = pending.len();
            match ty.adapter() {
                Some(Adapter::Unique(_)) => {
                    // SAFETY: a `unique_ptr` is null or owns its object.
                    pending.extend(unsafe { whole.object() }.map(Arg::most_derived))
                }
                Some(Adapter::Container(_)) => match container::contiguous(whole) {
                    Some(run) if !Profile::of(run.element.ty).owns_memory => self.add_run(run),
                    _ => pending.extend(container::elements(whole).into_iter().flatten()),
                },
                _ => {
                    pending.extend(members(whole));
                    continue;
                }
            }
            pending[known..].iter().for_each(|&owned| self.add_object(owned));
        }
    }

    /// Tells the watches, once the change has been made.
    pub fn condemn(self) {
        self.0.iter().for_each(|flag| flag.store(true, Ordering::Relaxed));
    }
}

/// What lies in an object itself. The members of a union are left out, since most of them are dead.
fn members(whole: Arg) -> Vec<Arg> {
    let Some(class) = whole.ty().class().filter(|it| it.key != crate::model::ClassKey::Union)
    else {
        return match (container::optional(whole), container::parts(whole)) {
            (Some(held), _) => held.into_iter().collect(),
            (_, Some(parts)) => parts.collect(),
            _ if whole.ty().is_class() => Vec::new(),
            _ => container::elements(whole).into_iter().flatten().collect(),
        };
    };
    let fields = class.fields.iter().map(|field| (field.ty.ty, field.offset));
    let bases =
        class.bases.iter().filter(|base| !base.is_virtual).map(|base| (base.ty, base.offset));
    // SAFETY: each lies at its offset in the live object.
    fields
        .chain(bases)
        .map(|(ty, offset)| unsafe { Arg::place(ty, whole.address().add(offset), true) })
        .collect()
}
