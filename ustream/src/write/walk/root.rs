//! The object that a graph begins with.

use crate::error::error;
use crate::memory::pointer_at;
use crate::write::causes::{self, Rejection};
use crate::write::state::{Purpose, SaveState};
use metart::layout::Layout;
use metart::{Error, Ref, Result};

/// A live complete object whose strings, containers and smart pointers are valid, and whose graph
/// does not change while this is in use. Its raw pointers may hold anything.
#[derive(Clone, Copy)]
pub struct Root {
    address: *mut u8,
    layout: &'static Layout,
}

impl Root {
    /// # Safety
    /// `object` is such an object, or a base of one.
    #[inline(always)]
    pub(super) unsafe fn new(object: Ref, purpose: Purpose, state: &mut SaveState) -> Result<Root> {
        let stamp = metart::layout::stamp();
        if state.cache.stamp != stamp {
            state.cache.reset(stamp);
        }
        let root = Root { address: object.address(), layout: state.cache.layout(object.ty()) };
        let is_exact = !root.layout.is_polymorphic() && !root.layout.has_trailing_array();
        if is_exact { Ok(root) } else { root.examined(purpose, state) }
    }

    /// For an object that may be a base of another class, or be larger than its class.
    #[inline(never)]
    fn examined(mut self, purpose: Purpose, state: &mut SaveState) -> Result<Root> {
        let mut rejection = None;
        if self.layout.is_polymorphic() {
            // SAFETY: a root is live, and a polymorphic object begins with its vtable pointer.
            let vtable = unsafe { pointer_at(self.address) }.addr();
            match state.complete_object(self.address, vtable, self.layout) {
                Ok(it) => {
                    self = Root {
                        address: self.address.wrapping_sub(it.offset),
                        layout: it.pointee.layout,
                    }
                }
                Err(Rejection::UnknownClass(cause)) => rejection = Some(cause.into()),
                Err(_) => rejection = Some(causes::NOT_CONSTRUCTED.to_owned()),
            }
        }
        let doubt = self.layout.check_owned(&mut state.heap, self.address.addr(), false).err();
        state.heap.refresh();
        match rejection.or(doubt.map(|it| causes::of_doubt(it, self.layout.as_object(), 1))) {
            Some(cause) if purpose != Purpose::Snapshot => Err(self.refusal(&cause)),
            _ => Ok(self),
        }
    }

    pub fn address(self) -> *mut u8 {
        self.address
    }

    pub fn layout(self) -> &'static Layout {
        self.layout
    }

    #[cold]
    pub(super) fn refusal(self, cause: &str) -> Error {
        error!(Refused, "cannot save this `{}`, because {cause}", self.layout.ty)
    }
}
