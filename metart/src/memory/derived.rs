//! The memory of an object of a subclass: an object of its base, and then one word of state.

use crate::heap::WORD;
use crate::itanium::DerivedClass;
use crate::{Result, Type};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering};

impl Type {
    pub(crate) fn state_offset(self) -> usize {
        self.size().next_multiple_of(WORD)
    }

    /// What `sizeof` would give for a subclass.
    pub(crate) fn subclass_size(self) -> usize {
        (self.state_offset() + WORD).next_multiple_of(self.align())
    }
}

impl DerivedClass {
    /// # Safety
    /// `object` is a whole object of this subclass, which lives for `'a`.
    pub unsafe fn state<'a>(&self, object: *mut u8) -> &'a AtomicUsize {
        // SAFETY: its memory has the word, and nothing else uses that.
        unsafe { AtomicUsize::from_ptr(object.add(self.base.state_offset()).cast()) }
    }

    /// Runs the destructor, and with `frees` gives the memory back.
    ///
    /// # Safety
    /// `object` is a whole object of this subclass that is not used again.
    pub unsafe fn end(&self, object: *mut u8, frees: bool) -> Result<()> {
        // SAFETY: the object is live until its destructor, and was allocated with that size.
        unsafe {
            let state = self.state(object).swap(0, Ordering::AcqRel);
            let destroyed = self.destroy.map_or(Ok(()), |it| it.call(object, &[], null_mut()));
            (self.dispose)(state, object);
            if frees {
                self.base.deallocate_bytes(object, self.base.subclass_size(), false);
            }
            destroyed
        }
    }
}
