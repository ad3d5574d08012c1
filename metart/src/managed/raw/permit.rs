//! What a [`Permit`] lets a front end do.

use crate::{Arg, Args, Method, Permit, Result, Value, container};

impl Permit {
    /// The bytes of an object, or of the elements that it holds side by side.
    pub fn bytes(self, object: Arg<'_>) -> Option<&[u8]> {
        let (first, len) = match container::contiguous(object) {
            Some(run) => (run.first, run.len * run.element.ty.size()),
            None if object.shape().is_place() && object.ty().class().is_some() => {
                (object.address(), object.ty().size())
            }
            None => return None,
        };
        // SAFETY: these are the object's own bytes or, as the permit vouches, its elements'.
        let bytes = (len > 0).then(|| unsafe { std::slice::from_raw_parts(first, len) });
        Some(bytes.unwrap_or_default())
    }

    /// A call that has no bearing on any lifetime.
    #[inline]
    pub(in crate::managed) fn invoke<'a>(
        self,
        method: Method,
        this: Arg<'a>,
        args: impl Args<'a>,
    ) -> Result<Value<'a>> {
        // SAFETY: the permit vouches for the call.
        unsafe { method.invoke(this, args) }
    }
}
