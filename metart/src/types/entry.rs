//! [`Entry`]: one item of a module's table. `guard.rs` runs it.

use crate::abi::{self, Descriptor};
use crate::sync::{Memo, leak};
use std::fmt;

/// An operation or an address in a module's table.
#[derive(Clone, Copy)]
pub struct Entry {
    raw: &'static abi::Entry,
    descriptor: &'static Descriptor,
}

impl Entry {
    pub(crate) fn new(descriptor: &'static Descriptor, index: usize) -> Option<Entry> {
        (index < descriptor.entry_count as usize).then(|| {
            // SAFETY: the chunks hold `entry_count` constant entries, and are never unloaded.
            let raw = unsafe {
                &*descriptor.chunks.add(index / abi::CHUNK_LEN).read().add(index % abi::CHUNK_LEN)
            };
            Entry { raw, descriptor }
        })
    }

    /// The entry as the module wrote it.
    #[inline(always)]
    pub fn raw(self) -> &'static abi::Entry {
        self.raw
    }

    /// The same thunk with another target.
    pub(crate) fn with_target(self, target: [usize; 2]) -> Entry {
        static KNOWN: Memo<(usize, [usize; 2]), &abi::Entry> = Memo::new();
        let (key, thunk) = ((std::ptr::from_ref(self.raw).addr(), target), self.raw.thunk);
        Entry { raw: KNOWN.get(key, || leak(abi::Entry { thunk, target })), ..self }
    }

    /// What an entry with no thunk holds.
    pub fn address(self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.raw.target[0])
    }

    #[inline(always)]
    pub(crate) fn descriptor(self) -> &'static Descriptor {
        self.descriptor
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Entry) -> bool {
        std::ptr::eq(self.raw, other.raw)
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Entry({:p})", self.raw)
    }
}
