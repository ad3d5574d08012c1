//! The vtables that the runtime has made for subclasses.
//!
//! Invariant: such a vtable is never freed, so its address names one subclass for good.

use crate::heap::WORD;
use crate::module::{read_unwatched, segment_of};
use crate::sync::{leak, read, write};
use crate::{Entry, Type};
use foldhash::HashMap;
use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// A subclass, as far as ending one of its objects needs it.
pub(crate) struct DerivedClass {
    pub base: Type,
    /// Runs the base's destructor without dispatch, unless that is trivial.
    pub destroy: Option<Entry>,
    /// Gets an object's state and its address, after the destructor.
    pub dispose: unsafe fn(state: usize, object: *mut u8),
}

/// By vtable pointer: the subclass, and the offset of that pointer in its objects.
type Known = HashMap<usize, (&'static DerivedClass, usize)>;
static KNOWN: RwLock<Option<Known>> = RwLock::new(None);
static HAS_ANY: AtomicBool = AtomicBool::new(false);

impl DerivedClass {
    /// The subclass and the whole object, if this is a part of one.
    ///
    /// # Safety
    /// `part` is a live object with a vtable pointer.
    #[inline]
    pub unsafe fn of(part: *mut u8) -> Option<(&'static DerivedClass, *mut u8)> {
        HAS_ANY.load(Ordering::Acquire).then_some(())?;
        // SAFETY: it begins with its vtable pointer.
        let (class, offset) = DerivedClass::with_vtable(unsafe { part.cast::<usize>().read() })?;
        Some((class, part.wrapping_sub(offset)))
    }

    /// The subclass that has this vtable pointer, and its offset there.
    pub fn with_vtable(vtable: usize) -> Option<(&'static DerivedClass, usize)> {
        read(&KNOWN).as_ref()?.get(&vtable).copied()
    }

    /// The vtable pointer for the part at `offset`, whose table has these `slots`. Up to `prefix` words
    /// ahead of them are copied from the table that `original` points into.
    ///
    /// # Safety
    /// `original` is a vtable pointer.
    pub unsafe fn add_vtable(
        &'static self,
        offset: usize,
        original: usize,
        prefix: usize,
        slots: &[usize],
    ) -> usize {
        let prefix =
            segment_of(original - 1).map_or(2, |it| prefix.min((original - it.start) / WORD));
        // SAFETY: the words lie in the segment of the table. Some may belong to its neighbours.
        let ahead = (1..=prefix).rev().map(|back| unsafe {
            crate::heap::unreported(|| read_unwatched(original - back * WORD))
        });
        let table = leak(Vec::from_iter(ahead.chain(slots.iter().copied()).chain([0])));
        let pointer = table[prefix..].as_ptr().expose_provenance();
        write(&KNOWN).get_or_insert_default().insert(pointer, (self, offset));
        HAS_ANY.store(true, Ordering::Release);
        pointer
    }
}

/// A pointer to a member function that is not virtual, which adds `offset` to `this`.
pub(crate) fn member_pointer(function: usize, offset: usize) -> [usize; 2] {
    [function, offset << usize::from(cfg!(target_arch = "aarch64"))]
}

/// The slot that a pointer to a virtual member function names.
pub(crate) fn slot_of([pointer, _]: [usize; 2]) -> usize {
    pointer / WORD
}

/// Whether it is a vtable pointer of a subclass that was defined at run time.
pub fn is_subclass_vtable(vtable: usize) -> bool {
    DerivedClass::with_vtable(vtable).is_some()
}
