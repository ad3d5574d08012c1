//! Takes a callback's error back through the library, to the call that is waiting for it.
//!
//! Invariant: no error is lost. It is thrown if that is safe, or else deferred until the outer call
//! returns. What no call can deliver goes to the reporter.

use super::held::Held;
use crate::abi::Failure;
use crate::error::error;
use crate::{Error, unwind};
use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_void};
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, RwLock};

/// An error that a call on this thread has to look at when it returns.
struct Pending {
    /// The [`unwind::guard_depth`] within that call.
    depth: usize,
    error: Error,
    /// Its C++ exception has been thrown again. It waits here so that the guard can give the same
    /// error back, and is dropped if the library handles it.
    is_thrown: bool,
    /// How often a callback has failed in the same way since.
    repeats: usize,
}

/// A library that has called a failing callback so often may never stop.
const MANY_REPEATS: usize = 10_000;

thread_local! {
    static PENDING: RefCell<Vec<Pending>> = const { RefCell::new(Vec::new()) };
}

/// How many are pending on all threads. Every call reads it, so it has a cache line to itself.
static COUNT: crossbeam_utils::CachePadded<AtomicUsize> =
    crossbeam_utils::CachePadded::new(AtomicUsize::new(0));

/// Like a [`Pending`] that is thrown, on a thread with no outer call. A `std::future` may bring it to one.
static LAST_UNGUARDED: Mutex<Option<Error>> = Mutex::new(None);

static REPORTER: RwLock<fn(Error)> =
    RwLock::new(|error| _ = writeln!(std::io::stderr(), "metart: a callback failed: {error}"));

/// Not zero while some call has to run [`take_deferred_error`] as it returns.
#[inline(always)]
pub fn pending_errors() -> &'static AtomicUsize {
    &COUNT
}

thread_local! {
    static AFTER_CALL: Cell<Option<fn()>> = const { Cell::new(None) };
}

/// Has `action` run as soon as library code on this thread comes back to the runtime: when its call
/// returns or throws, or when a callback runs [`resume_call`].
pub fn after_call(action: fn()) {
    if AFTER_CALL.replace(Some(action)).is_none() {
        COUNT.fetch_add(1, Relaxed);
    }
}

/// Runs what [`after_call`] was given, if that has not run yet.
pub fn resume_call() {
    if let Some(action) = AFTER_CALL.take() {
        COUNT.fetch_sub(1, Relaxed);
        action();
    }
}

/// Says where an error goes that no call can deliver. At first that is the standard error.
pub fn set_error_reporter(reporter: fn(Error)) {
    *REPORTER.write().unwrap_or_else(PoisonError::into_inner) = reporter;
}

pub fn report_error(error: Error) {
    let reporter = *REPORTER.read().unwrap_or_else(PoisonError::into_inner);
    reporter(error);
}

/// Gives the error back if no call is under way on this thread.
fn push(error: Error, is_thrown: bool) -> Option<Error> {
    let (depth, mut error) = (unwind::guard_depth(), Some(error));
    if depth > 0 {
        // A thread that is ending has no list.
        _ = PENDING.try_with(|all| {
            all.borrow_mut().extend(error.take().map(|error| Pending {
                depth,
                error,
                is_thrown,
                repeats: 0,
            }));
            COUNT.fetch_add(1, Relaxed);
        });
    }
    error
}

/// Removes those that `is_taken` picks. Dropping one may run any code, so the caller does that.
fn remove(is_taken: impl FnMut(&mut Pending) -> bool) -> Vec<Pending> {
    let taken = PENDING.try_with(|all| all.borrow_mut().extract_if(.., is_taken).collect());
    let taken: Vec<_> = taken.unwrap_or_default();
    COUNT.fetch_sub(taken.len(), Relaxed);
    taken
}

/// Has the innermost call on this thread fail with `error` when it returns. If there is none, or it
/// already has another error to deliver, the error is reported.
pub fn defer_error(error: Error) {
    let depth = unwind::guard_depth();
    let earlier = PENDING.try_with(|all| {
        let mut all = all.borrow_mut();
        let earlier = all.iter_mut().find(|it| it.depth == depth && !it.is_thrown)?;
        let is_same = earlier.error.message() == error.message();
        earlier.repeats += usize::from(is_same);
        Some(is_same.then_some(earlier.repeats))
    });
    match earlier.ok().flatten() {
        Some(Some(MANY_REPEATS)) => report_error(error!(
            Internal,
            "a callback has failed {MANY_REPEATS} times in one call, where nothing can be thrown, and \
             the library goes on. Have it return the library's own code for a failure. The error: {error}"
        )),
        // A comparator that fails once is likely to fail in the same way for each further pair.
        Some(Some(_)) => {}
        Some(None) => report_error(error),
        None => push(error, false).into_iter().for_each(report_error),
    }
}

/// The error that was deferred for the call that has just returned.
#[cold]
pub fn take_deferred_error() -> Option<Error> {
    resume_call();
    if PENDING.try_with(|all| all.borrow().is_empty()).unwrap_or(true) {
        return None;
    }
    let depth = unwind::guard_depth();
    let mut errors = remove(|it| it.depth > depth).into_iter().filter(|it| !it.is_thrown);
    let first = errors.next();
    errors.for_each(|it| report_error(it.error));
    first.map(|it| it.error.thrown_out())
}

/// The error that a callback sent as this exception, if one did.
pub(super) fn sent_as(caught: &Held) -> Option<Error> {
    if let Some(failure) = caught.failure() {
        // SAFETY: the exception owns the failure. Only an `Outgoing` of this copy of the runtime has our mark.
        return unsafe {
            ((*failure).owner == mark()).then(|| (*failure.cast::<Outgoing>()).error.clone())
        };
    }
    let is_same = |error: &Error| error.exception_ptr() == caught.object;
    let pending = remove(|it| it.is_thrown && is_same(&it.error)).pop().map(|it| it.error);
    let mut unguarded = LAST_UNGUARDED.lock().unwrap_or_else(PoisonError::into_inner);
    pending.or(unguarded.take_if(|it| is_same(it)))
}

fn mark() -> *const c_void {
    std::ptr::from_ref(&COUNT).cast()
}

#[repr(C)]
struct Outgoing {
    failure: Failure,
    error: Error,
    what: CString,
}

unsafe extern "C" fn release(failure: *mut Failure) {
    resume_call();
    // SAFETY: `into_failure` made the box, and its exception is destroyed once.
    drop(unsafe { Box::from_raw(failure.cast::<Outgoing>()) });
}

/// The argument for a module's `meta_throw`, which owns it from then on.
pub fn into_failure(error: Error) -> *mut c_void {
    let what = CString::new(error.message().replace('\0', " ")).unwrap_or_default();
    let failure = Failure {
        release,
        what: what.as_ptr(),
        exception: error.exception_ptr(),
        rethrow: error.held().and_then(|it| it.descriptor.rethrow),
        owner: mark(),
    };
    if error.held().is_some() {
        // The library may handle any number of them within one call.
        let depth = unwind::guard_depth();
        drop(remove(|it| it.is_thrown && it.depth >= depth));
        if let Some(error) = push(error.clone(), true) {
            let old = LAST_UNGUARDED.lock().unwrap_or_else(PoisonError::into_inner).replace(error);
            drop(old);
        }
    }
    Box::into_raw(Box::new(Outgoing { failure, error, what })).cast()
}

/// Whether `meta_throw` would take `error` safely to a guard or a handler. `frame` is the address of
/// a local variable in the C++ function that would call it.
pub fn can_throw(error: &Error, frame: *const c_void) -> bool {
    let types = match error.held() {
        Some(held) => {
            [held.info].into_iter().chain(held.info.ancestors()).map(|it| it.mangled()).collect()
        }
        None => vec!["St9exception"],
    };
    unwind::would_be_caught(frame.addr(), &types)
}

/// Sends a callback's error on its way. Gives the argument for `meta_throw`, or null if the error has
/// been deferred and the callback has to return. `may_throw` is false if it is `noexcept` itself.
#[cold]
pub fn fail_callback(error: Error, frame: *const c_void, may_throw: bool) -> *mut c_void {
    if may_throw && can_throw(&error, frame) {
        return into_failure(error);
    }
    defer_error(error);
    std::ptr::null_mut()
}
