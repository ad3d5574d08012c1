//! [`Held`]: a C++ exception that outlives its `catch` block.

use crate::abi::{self, Descriptor, Failure};
use crate::itanium::TypeInfo;
use crate::{Error, Exception};
use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

/// A `std::exception_ptr`.
pub(crate) struct Held {
    pub object: *mut c_void,
    pub info: TypeInfo,
    /// The module that caught it, whose C++ runtime counts its references.
    pub descriptor: &'static Descriptor,
}

// SAFETY: an `exception_ptr` may be copied, rethrown and destroyed on any thread.
unsafe impl Send for Held {}
// SAFETY: see `Send`.
unsafe impl Sync for Held {}

impl Drop for Held {
    fn drop(&mut self) {
        // SAFETY: the guard gave us this reference.
        self.descriptor.release.inspect(|release| unsafe { release(self.object) });
    }
}

impl Held {
    /// The failure inside, if it is the exception in which `meta_throw` wraps one.
    pub(super) fn failure(&self) -> Option<*const Failure> {
        // SAFETY: that class is a vtable pointer and then the failure.
        (self.info.mangled().ends_with(abi::FAILURE_TYPE))
            .then(|| unsafe { self.object.cast::<*const Failure>().add(1).read() })
    }

    /// # Safety
    /// `what` is null or a C string.
    pub(super) unsafe fn into_error(self, what: *const c_char) -> Error {
        let exception = Exception {
            type_name: self.info.readable_name(),
            bases: self.info.ancestors().into_iter().map(TypeInfo::readable_name).collect(),
            // SAFETY: it is not null here.
            what: (!what.is_null())
                .then(|| unsafe { CStr::from_ptr(what) }.to_string_lossy().into()),
        };
        Error::from(exception).holding(Arc::new(self))
    }
}

impl Error {
    /// The one word of the `std::exception_ptr` that it holds, or null.
    pub fn exception_ptr(&self) -> *mut c_void {
        self.held().map_or(std::ptr::null_mut(), |it| it.object)
    }

    pub(crate) fn held(&self) -> Option<&Held> {
        self.held_exception()?.downcast_ref()
    }
}
