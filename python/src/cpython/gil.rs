//! Handles are not `Send`: the GIL is what keeps two threads from using them at once.

use metart::managed::{Call, Handle};
use pyo3::prelude::*;
use std::mem::ManuallyDrop;

/// Something that only the holder of the GIL can touch.
pub struct UnderGil<T>(ManuallyDrop<T>);

// SAFETY: the module declares that it needs the GIL, and `drop` takes that first.
unsafe impl<T> Send for UnderGil<T> {}
// SAFETY: `get` needs the GIL, so one thread at a time has the value.
unsafe impl<T> Sync for UnderGil<T> {}

impl<T> UnderGil<T> {
    pub fn new(_: Python, value: T) -> Self {
        UnderGil(ManuallyDrop::new(value))
    }

    /// For a static.
    pub const fn constant(value: T) -> Self {
        UnderGil(ManuallyDrop::new(value))
    }

    #[inline(always)]
    pub fn get<'a>(&'a self, _: Python<'a>) -> &'a T {
        &self.0
    }
}

impl<T> Drop for UnderGil<T> {
    fn drop(&mut self) {
        // SAFETY: the value is not used again. It is leaked if the interpreter is gone.
        Python::try_attach(|_| unsafe { ManuallyDrop::drop(&mut self.0) });
    }
}

/// A strong reference. Unlike a `Py`, it is released at once inside a slot of ours, where PyO3 does
/// not know that the GIL is held. Only handles keep one, and they are dropped under the GIL.
pub(super) struct Reference(pub *mut pyo3::ffi::PyObject);

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: it owns this reference, and whatever drops a handle holds the GIL.
        unsafe { pyo3::ffi::Py_DECREF(self.0) }
    }
}

/// Makes a call, and lets other threads run while the library's code does.
pub fn run_without_gil(call: &Call) -> metart::Result<Handle> {
    struct LibraryCode<'a>(&'a mut dyn FnMut());
    // SAFETY: it stays on this thread, and touches no handle and no Python object.
    unsafe impl Send for LibraryCode<'_> {}
    impl LibraryCode<'_> {
        fn run(self) {
            (self.0)()
        }
    }
    // PyO3 does not know that a slot of ours holds the GIL, until it is told.
    call.run(&|code| {
        let code = LibraryCode(code);
        Python::attach(|py| py.detach(|| code.run()))
    })
}
