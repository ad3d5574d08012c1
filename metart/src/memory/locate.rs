//! Finds a base in a live object.

use crate::error::error;
use crate::{Result, Subobject, Type};

impl Subobject {
    /// Its address in `object`.
    ///
    /// # Safety
    /// `object` is live, and of the class that this subobject was listed for or derived from it.
    #[inline]
    pub unsafe fn locate(&self, object: *mut u8) -> Result<*mut u8> {
        if let Some(offset) = self.fixed_offset() {
            return Ok(object.wrapping_add(offset));
        }
        self.route().iter().try_fold(object, |at, base| match (base.is_virtual, base.upcast) {
            (false, _) => Ok(at.wrapping_add(base.offset)),
            // SAFETY: `at` is the live class that declares this base.
            (true, Some(upcast)) => unsafe { upcast.get(at, &[]) },
            (true, None) => Err(error!(Unavailable, "no cast reaches the base `{}`", base.ty)),
        })
    }
}

impl Type {
    /// Whether the `base` at `part` belongs to the object of this type at `object`.
    ///
    /// # Safety
    /// `object` is a live object of this type.
    pub(crate) unsafe fn holds(self, object: *mut u8, base: Type, part: *mut u8) -> bool {
        // SAFETY: `object` is live, and these are the subobjects of its own type.
        let is_it = |it: &Subobject| it.ty == base && unsafe { it.locate(object) } == Ok(part);
        self.subobjects().iter().any(is_it)
    }
}
