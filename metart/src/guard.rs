//! Runs generated code.
//!
//! Invariant: every thunk that Rust calls runs under its module's guard, so no C++ exception reaches Rust.

use crate::abi::{self, Catcher, Descriptor};
use crate::itanium::TypeInfo;
use crate::{Entry, Error, Exception, Result};
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicI16, Ordering};

#[repr(C)]
struct CatchState {
    catcher: Catcher,
    caught: Option<Error>,
}

unsafe extern "C" fn report(context: *mut c_void, type_info: *const c_void, what: *const c_char) {
    // SAFETY: the guard passes the thrown type's `type_info`, or null for a foreign exception.
    let thrown = unsafe { TypeInfo::new(type_info) };
    // SAFETY: `what` is a C string that lives until the guard's catch block ends.
    let what = (!what.is_null()).then(|| unsafe { CStr::from_ptr(what) }.to_string_lossy());
    let exception = Exception {
        type_name: thrown.map_or_else(|| "an unknown exception".into(), TypeInfo::readable_name),
        bases: thrown.map(TypeInfo::ancestor_names).unwrap_or_default(),
        what: what.map(Into::into),
    };
    // SAFETY: `context` is the catcher at the start of the `CatchState` that `guarded` made.
    unsafe { (*context.cast::<CatchState>()).caught = Some(exception.into()) };
}

thread_local! {
    /// The `_Unwind_Exception` that [`suspend`] was given last.
    static SUSPENDED: Cell<*mut c_void> = const { Cell::new(std::ptr::null_mut()) };
}

/// A forced unwind may not cross Rust's frames, so a cancellation crosses them as an error.
unsafe extern "C" fn suspend(context: *mut c_void, exception: *mut c_void) {
    // SAFETY: `context` is the catcher at the start of the `CatchState` that `guarded` made.
    unsafe { (*context.cast::<CatchState>()).caught = Some(suspended(exception)) };
}

fn suspended(exception: *mut c_void) -> Error {
    SUSPENDED.set(exception);
    let what = Some("the thread is ending, or another language has thrown".to_owned());
    Exception { type_name: "a foreign exception".into(), bases: Vec::new(), what }.into()
}

/// Takes the `_Unwind_Exception` of a thread's cancellation or exit, if one has made a call fail.
/// Whoever returns to C or C++ resumes it.
pub fn take_suspended_unwind() -> Option<NonNull<c_void>> {
    NonNull::new(SUSPENDED.replace(std::ptr::null_mut()))
}

/// A byte, or negative for none.
static STACK_FILL: AtomicI16 = AtomicI16::new(-1);

/// Has each checked call find the stack filled with `byte`, so that a test can tell what the library
/// leaves uninitialised. It slows calls down.
pub fn fill_stack_before_calls(byte: u8) {
    STACK_FILL.store(byte.into(), Ordering::Relaxed);
}

#[cold]
#[inline(never)]
fn fill_stack() {
    std::hint::black_box(&mut [STACK_FILL.load(Ordering::Relaxed) as u8; 32 << 10]);
}

#[inline(always)]
unsafe fn guarded(
    descriptor: &Descriptor,
    entry: &abi::Entry,
    this: *mut u8,
    argv: &[*mut u8],
    result: *mut u8,
) -> Result<()> {
    let mut state = CatchState { catcher: Catcher { report, suspend }, caught: None };
    let (argv, catcher) = (argv.as_ptr().cast(), (&raw mut state).cast());
    if STACK_FILL.load(Ordering::Relaxed) >= 0 {
        fill_stack();
    }
    // SAFETY: the arguments have the types of the entry, and the guard lets no exception out.
    unsafe { (descriptor.guard)(entry, this.cast(), argv, result.cast(), catcher) };
    state.caught.map_or(Ok(()), Err)
}

/// Runs a C++ function that may throw, with null arguments. Its exception comes back as an error.
/// If the caller is handling a cancellation, which libc++ could not rethrow, that comes back instead.
///
/// # Safety
/// `thunk` is safe to call so.
pub unsafe fn catch_exception(thunk: abi::Thunk) -> Result<()> {
    let (entry, null) = (abi::Entry { thunk: Some(thunk), target: [0; 2] }, std::ptr::null_mut());
    let descriptor = crate::Type::VOID.allocating_module()?;
    // SAFETY: `uncatch` has no precondition.
    match unsafe { (descriptor.uncatch)() } {
        // SAFETY: the thunk reads none of its arguments.
        none if none.is_null() => unsafe { guarded(descriptor, &entry, null, &[], null) },
        foreign => Err(suspended(foreign)),
    }
}

impl Entry {
    /// Runs the entry's thunk. A C++ exception comes back as an error.
    ///
    /// # Safety
    /// The entry has a thunk, and the arguments are what [`abi::Thunk`] and the model ask of it.
    #[inline]
    pub unsafe fn call(self, this: *mut u8, argv: &[*mut u8], result: *mut u8) -> Result<()> {
        // SAFETY: the guard is that of the entry's own module, and the arguments have the entry's types.
        unsafe { guarded(self.descriptor(), self.raw(), this, argv, result) }
    }

    /// Runs an entry whose result is a `T`, such as a pointer or a size.
    ///
    /// # Safety
    /// As for [`Entry::call`], and the thunk writes a valid `T` to its result.
    #[inline]
    pub unsafe fn get<T>(self, this: *mut u8, argv: &[*mut u8]) -> Result<T> {
        let mut result = std::mem::MaybeUninit::<T>::uninit();
        // SAFETY: the result is storage for a `T`, which a call that succeeds has written.
        unsafe {
            self.call(this, argv, result.as_mut_ptr().cast())?;
            Ok(result.assume_init())
        }
    }
}
