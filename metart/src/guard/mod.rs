//! Runs generated code.
//!
//! Invariant: every thunk that Rust calls runs under its module's guard, so no C++ exception reaches Rust.

mod callback;
mod held;

pub use callback::{
    after_call, can_throw, defer_error, fail_callback, into_failure, pending_errors, report_error,
    resume_call, set_error_reporter, take_deferred_error,
};

use crate::abi::{self, Catcher, Descriptor};
use crate::itanium::TypeInfo;
use crate::{Entry, Error, Exception, Permit, Result};
use held::Held;
use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicI16, Ordering};

#[repr(C)]
pub(crate) struct CatchState {
    catcher: Catcher,
    caught: Option<Error>,
}

impl CatchState {
    #[inline(always)]
    pub fn new() -> CatchState {
        CatchState { catcher: Catcher { report, suspend }, caught: None }
    }

    /// If it succeeds, the caller has to look for a deferred error.
    #[inline(always)]
    pub fn outcome(self) -> Result<()> {
        self.caught.map_or(Ok(()), |error| Err(first_error(error)))
    }
}

unsafe extern "C" fn report(
    context: *mut c_void,
    descriptor: &'static Descriptor,
    type_info: *const c_void,
    object: *mut c_void,
    what: *const c_char,
) {
    resume_call();
    // SAFETY: the guard passes the thrown type's `type_info`, a reference to the exception, and a C
    // string that lives until its catch block ends. Whoever ran the library's code had a permit.
    let error = unsafe {
        match TypeInfo::new(type_info).map(|info| Held { object, info, descriptor }) {
            Some(held) => match callback::sent_as(&held) {
                Some(error) => error.thrown_out(),
                None => held.into_error(what).explained(Permit::new()),
            },
            None => {
                Exception { type_name: "an unknown exception".into(), bases: vec![], what: None }
                    .into()
            }
        }
    };
    // SAFETY: `context` is the catcher at the start of a `CatchState`.
    unsafe { (*context.cast::<CatchState>()).caught = Some(error) };
}

thread_local! {
    /// The `_Unwind_Exception` that [`suspend`] was given last.
    static SUSPENDED: Cell<*mut c_void> = const { Cell::new(std::ptr::null_mut()) };
}

/// A forced unwind may not cross Rust's frames, so a cancellation crosses them as an error.
unsafe extern "C" fn suspend(context: *mut c_void, exception: *mut c_void) {
    // SAFETY: `context` is the catcher at the start of a `CatchState`.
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
pub(crate) static STACK_FILL: AtomicI16 = AtomicI16::new(-1);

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

/// Where both the library and an earlier callback have failed, the callback is the cause.
#[cold]
#[inline(never)]
fn first_error(thrown: Error) -> Error {
    let Some(deferred) = take_deferred_error() else { return thrown };
    report_error(thrown);
    deferred
}

#[inline(always)]
fn may_have_deferred_error() -> bool {
    pending_errors().load(Ordering::Relaxed) != 0
}

#[cold]
#[inline(never)]
fn report_deferred_error() {
    take_deferred_error().into_iter().for_each(report_error);
}

/// If it succeeds, the caller has to look for a deferred error.
#[inline(always)]
unsafe fn guarded(
    descriptor: &Descriptor,
    entry: &abi::Entry,
    this: *mut u8,
    argv: &[*mut u8],
    result: *mut u8,
) -> Result<()> {
    let mut state = CatchState::new();
    let (argv, catcher) = (argv.as_ptr().cast(), (&raw mut state).cast());
    if STACK_FILL.load(Ordering::Relaxed) >= 0 {
        fill_stack();
    }
    // SAFETY: the arguments have the types of the entry, and the guard lets no exception out.
    unsafe { (descriptor.guard)(entry, this.cast(), argv, result.cast(), catcher) };
    state.outcome()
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
    /// Runs the entry's thunk. A C++ exception comes back as an error. A callback's deferred error is
    /// only reported, since an operation such as a destructor cannot be undone.
    ///
    /// # Safety
    /// The entry has a thunk, and the arguments are what [`abi::Thunk`] and the model ask of it.
    #[inline]
    pub unsafe fn call(self, this: *mut u8, argv: &[*mut u8], result: *mut u8) -> Result<()> {
        // SAFETY: the guard is that of the entry's own module, and the arguments have the entry's types.
        unsafe { guarded(self.descriptor(), self.raw(), this, argv, result) }?;
        if may_have_deferred_error() {
            report_deferred_error();
        }
        Ok(())
    }

    /// Like [`Entry::call`], but a deferred error is the outcome, and `discard` then destroys the result.
    ///
    /// # Safety
    /// As for [`Entry::call`].
    #[inline(always)]
    pub unsafe fn call_function(
        self,
        this: *mut u8,
        argv: &[*mut u8],
        result: *mut u8,
        discard: impl FnOnce(),
    ) -> Result<()> {
        // SAFETY: as in `call`.
        unsafe { guarded(self.descriptor(), self.raw(), this, argv, result) }?;
        if may_have_deferred_error()
            && let Some(error) = take_deferred_error()
        {
            discard();
            return Err(error);
        }
        Ok(())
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
