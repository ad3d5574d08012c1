//! [`Binding`]: a call whose types were checked once, when it was bound.

use super::Callee;
use super::callee::OwnedResult;
use crate::{Entry, Result, Subobject};

/// One overload, ready to be called with no check.
#[derive(Clone, Copy)]
pub struct Binding {
    pub entry: Entry,
    /// The entry's target is the pointer to the function or member function itself.
    pub is_direct: bool,
    pub needs_object: bool,
    /// From the object to `this`, unless a virtual base lies between them.
    pub this_offset: Option<usize>,
    owner: Option<&'static Subobject>,
    parameter_count: usize,
    result: OwnedResult,
}

impl Binding {
    /// `owner` is the base that declares the function, within the class that was asked.
    pub(crate) fn new(callee: &Callee, owner: Option<&'static Subobject>) -> Binding {
        let function = callee.function;
        let owner = owner.filter(|_| function.needs_object());
        Binding {
            entry: callee.entry,
            is_direct: callee.is_direct(),
            needs_object: function.needs_object(),
            this_offset: owner.map_or(Some(0), Subobject::fixed_offset),
            owner,
            parameter_count: callee.count(),
            result: callee.owned_result(),
        }
    }

    /// Makes the call, as [`crate::abi::Thunk`] describes it.
    ///
    /// # Safety
    /// As for [`crate::Method::invoke`]. `object` is of the class that the method was asked of, and `argv`
    /// and `result` have the function's own types.
    #[inline(always)]
    pub unsafe fn call(
        &self,
        object: *mut u8,
        argv: *const *mut u8,
        result: *mut u8,
    ) -> Result<()> {
        // SAFETY: `owner` is a base of the object's class, and `argv` has one address for each parameter.
        unsafe {
            let this = match (self.this_offset, self.owner) {
                (None, Some(owner)) => owner.locate(object)?,
                (offset, _) => object.wrapping_add(offset.unwrap_or(0)),
            };
            let argv = match self.parameter_count {
                0 => &[],
                count => std::slice::from_raw_parts(argv, count),
            };
            self.entry.call_function(this, argv, result, || self.result.discard(result))
        }
    }
}
