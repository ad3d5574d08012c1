//! [`Callback`]: a handler for one signature, which C++ and Rust own together.

use super::stub::Stub;
use super::{Invocation, Returned, Signature};
use crate::error::error;
use crate::sync::{Memo, leak};
use crate::{Error, Result, abi, fail_callback, report_error};
use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, Weak};

/// The code behind a callback or an override.
///
/// It runs, and is dropped, on whatever thread the library chooses. The permit under which the library
/// gets it says that this is sound.
pub trait Handler {
    /// An error, or a panic, goes back through the library to the outer call.
    fn call(&self, call: &Invocation) -> Result<Returned>;
}

impl<H: Handler + ?Sized> Handler for &H {
    #[inline(always)]
    fn call(&self, call: &Invocation) -> Result<Returned> {
        (**self).call(call)
    }
}

#[repr(C)]
struct Block<H: ?Sized> {
    abi: abi::Callback,
    signature: &'static Signature,
    stub: OnceLock<Stub>,
    handler: H,
}

/// A clone is the same callback. Each `std::function` that holds it is one more owner.
#[derive(Clone)]
pub struct Callback(Arc<Block<dyn Handler>>);

/// A callback that may be gone.
#[derive(Clone)]
pub struct WeakCallback(Weak<Block<dyn Handler>>);

unsafe extern "C" fn run<H: Handler>(
    callback: *const abi::Callback,
    argv: *const *mut u8,
    result: *mut u8,
) -> *mut c_void {
    // SAFETY: `Callback::new` put this function in a block of that type, and the entry function is the
    // signature's own. The block is not used after the handler, which may have dropped it.
    let (handler, call) = unsafe {
        let block = &*callback.cast::<Block<H>>();
        (&block.handler, Invocation::new(block.signature, argv, result))
    };
    match catch_unwind(AssertUnwindSafe(|| call.adjust_result(handler.call(&call)?))) {
        Ok(Ok(())) => std::ptr::null_mut(),
        Ok(Err(error)) => fail(&call, error),
        Err(panic) => fail(&call, Error::from_panic(panic)),
    }
}

#[cold]
#[inline(never)]
fn fail(call: &Invocation, error: Error) -> *mut c_void {
    let (function, copy) = (call.function(), error.clone());
    let failure = fail_callback(error, call.argv().as_ptr().cast(), !function.is_noexcept);
    if failure.is_null()
        && call.finish_with_default().and_then(|it| call.adjust_result(it)).is_err()
    {
        // C++ ends the program in the same case.
        report_error(copy);
        eprintln!(
            "metart: `{}` has failed where nothing can be thrown, and has nothing to return",
            function.signature
        );
        std::process::abort();
    }
    failure
}

unsafe extern "C" fn count<H: Handler>(callback: *const abi::Callback, change: c_int) {
    let block = callback.cast::<Block<H>>();
    // SAFETY: the block is in an `Arc`, and each owner in C++ is counted once and released once.
    unsafe {
        match change {
            1.. => Arc::increment_strong_count(block),
            _ => {
                _ = catch_unwind(AssertUnwindSafe(|| Arc::decrement_strong_count(block)))
                    .map_err(|it| report_error(Error::from_panic(it)))
            }
        }
    }
}

/// What a function pointer leads to once its callback has been dropped.
struct Retired;

impl Handler for Retired {
    fn call(&self, call: &Invocation) -> Result<Returned> {
        let signature = &call.function().signature;
        Err(error!(
            Null,
            "the library has called a `{signature}` that is gone: keep the callable as long as the library uses it"
        ))
    }
}

impl<H: ?Sized> Drop for Block<H> {
    fn drop(&mut self) {
        static RETIRED: Memo<usize, usize> = Memo::new();
        let Some(stub) = self.stub.take() else { return };
        let make = || leak(Callback::new(self.signature, Retired)).as_ptr().expose_provenance();
        stub.retire(std::ptr::with_exposed_provenance(
            RETIRED.get(std::ptr::from_ref(self.signature).addr(), make),
        ));
    }
}

impl Callback {
    pub fn new<H: Handler + 'static>(signature: &'static Signature, handler: H) -> Callback {
        let abi = abi::Callback { run: run::<H>, count: count::<H> };
        Callback(Arc::new(Block { abi, signature, stub: OnceLock::new(), handler }))
    }

    pub fn signature(&self) -> &'static Signature {
        self.0.signature
    }

    pub(super) fn as_ptr(&self) -> *const abi::Callback {
        Arc::as_ptr(&self.0).cast()
    }

    /// A function with its signature, which lasts as long as it does.
    pub(crate) fn function_pointer(&self) -> Result<*mut u8> {
        let Block { signature, stub, .. } = &*self.0;
        if stub.get().is_none() {
            let made =
                Stub::new(signature.enter.address(), signature.stack_bytes(), self.as_ptr())?;
            stub.set(made).unwrap_or_else(|spare| spare.retire(self.as_ptr()));
        }
        Ok(self.address())
    }

    /// What the library points to: its function if it has one, and else the callback itself.
    pub fn address(&self) -> *mut u8 {
        self.0.stub.get().map_or(self.as_ptr().cast_mut().cast(), Stub::address)
    }

    /// How many other clones and `std::function`s hold it.
    pub fn other_owners(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }

    pub fn downgrade(&self) -> WeakCallback {
        WeakCallback(Arc::downgrade(&self.0))
    }
}

impl WeakCallback {
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }

    pub fn upgrade(&self) -> Option<Callback> {
        self.0.upgrade().map(Callback)
    }
}
