//! Enters Python from library code, on any thread and at any time.
//!
//! Invariant: once the interpreter has begun to exit, only a thread that holds the GIL enters it.

use super::PERMIT;
use metart::managed;
use pyo3::ffi::{self, PyObject, PyThreadState};
use pyo3::prelude::*;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// How long a callback waits for the GIL before the user is told, and the exit for the callbacks.
const PATIENCE: Duration = Duration::from_secs(2);

static IS_EXITING: AtomicBool = AtomicBool::new(false);
/// How many threads are in a callback for which they have to take the GIL, and how many still wait for it.
static ENTERED: AtomicUsize = AtomicUsize::new(0);
static WAITING: AtomicUsize = AtomicUsize::new(0);
/// How often one of them has got it.
static ADMITTED: AtomicUsize = AtomicUsize::new(0);
/// How many callables and objects of subclasses C++ could call.
static CALLABLE: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    #[cfg_attr(not(Py_3_13), link_name = "_PyThreadState_UncheckedGet")]
    fn PyThreadState_GetUnchecked() -> *mut PyThreadState;
    #[cfg(not(Py_3_12))]
    fn _PyOS_IsMainThread() -> c_int;
}

// At exit, CPython before 3.14 ends a thread that wants the GIL, by unwinding it.
unsafe extern "C-unwind" {
    fn PyGILState_Ensure() -> ffi::PyGILState_STATE;
    fn PyEval_RestoreThread(state: *mut PyThreadState);
}

/// Runs a function of CPython's that may end the thread. The thread then stops for good instead, as it
/// does from 3.14 on, since our frames and the library's cannot be unwound so.
#[inline(always)]
pub(super) fn or_hang<T>(call: impl FnOnce() -> T) -> T {
    struct Hang;
    impl Drop for Hang {
        fn drop(&mut self) {
            loop {
                std::thread::park();
            }
        }
    }
    let hang = Hang;
    let result = call();
    std::mem::forget(hang);
    result
}

#[inline(always)]
pub(super) fn holds_gil() -> bool {
    // SAFETY: it only reads, and works with no interpreter.
    let current = unsafe { PyThreadState_GetUnchecked() };
    // Before 3.12 that is the state of whichever thread holds the GIL.
    !current.is_null() && (cfg!(Py_3_12) || is_own(current))
}

/// The main thread and its state. Any other thread's may be freed, and its address used again.
static MAIN: OnceLock<(usize, usize)> = OnceLock::new();

#[inline(always)]
fn is_own(state: *mut PyThreadState) -> bool {
    // SAFETY: it only reads, and works with no interpreter.
    MAIN.get() == Some(&(managed::this_thread(), state.addr()))
        || state == unsafe { ffi::PyGILState_GetThisThreadState() }
}

/// Runs `body` with the GIL and with no exception set. `None` if the interpreter is exiting.
#[inline(always)]
pub(super) fn enter<T>(body: impl FnOnce(Python) -> T) -> Option<T> {
    // SAFETY: the GIL is held when the indicator is read.
    match holds_gil() && unsafe { ffi::PyErr_Occurred() }.is_null() {
        // SAFETY: the GIL is held.
        true => Some(managed::in_callback(PERMIT, || body(unsafe { Python::assume_attached() }))),
        false => enter_slowly(body),
    }
}

#[cold]
#[inline(never)]
fn enter_slowly<T>(body: impl FnOnce(Python) -> T) -> Option<T> {
    metart::resume_call();
    let _gil = if holds_gil() { None } else { Some(Gil::take()?) };
    // A destructor may call back while an exception is on its way.
    Some(Python::attach(|py| {
        let current = PyErr::take(py);
        let result = managed::in_callback(PERMIT, || body(py));
        current.into_iter().for_each(|it| it.restore(py));
        result
    }))
}

struct Gil(ffi::PyGILState_STATE);

impl Gil {
    fn take() -> Option<Gil> {
        ENTERED.fetch_add(1, SeqCst);
        if IS_EXITING.load(SeqCst) {
            ENTERED.fetch_sub(1, SeqCst);
            return None;
        }
        managed::note_library_thread();
        if WAITING.fetch_add(1, Relaxed) == 0 {
            wake_watchdog();
        }
        // SAFETY: the interpreter is running.
        let state = or_hang(|| unsafe { PyGILState_Ensure() });
        WAITING.fetch_sub(1, Relaxed);
        ADMITTED.fetch_add(1, Relaxed);
        Some(Gil(state))
    }
}

impl Drop for Gil {
    fn drop(&mut self) {
        // SAFETY: it undoes this thread's own `PyGILState_Ensure`.
        unsafe { ffi::PyGILState_Release(self.0) };
        ENTERED.fetch_sub(1, SeqCst);
    }
}

/// A call that waits in a way that no hook sees, as by spinning, keeps the GIL. That must not be silent.
fn wake_watchdog() {
    static WATCHDOG: OnceLock<Option<std::thread::Thread>> = OnceLock::new();
    let watch = || {
        let mut reported = None;
        loop {
            std::thread::park();
            let admitted = ADMITTED.load(Relaxed);
            std::thread::sleep(PATIENCE);
            if WAITING.load(Relaxed) == 0 {
                continue;
            }
            std::thread::current().unpark();
            if ADMITTED.load(Relaxed) == admitted && reported.replace(admitted) != Some(admitted) {
                eprintln!(
                    "metart: a callback on a thread of the library is waiting for the GIL. If the call that \
                     holds it waits for that thread, make it through `metart.without_gil`."
                );
            }
        }
    };
    let spawn = || std::thread::Builder::new().name("metart-watchdog".into()).spawn(watch).ok();
    WATCHDOG
        .get_or_init(|| spawn().map(|it| it.thread().clone()))
        .as_ref()
        .inspect(|it| it.unpark());
}

thread_local! {
    /// This thread's state, while [`before_wait`] has given the GIL up.
    static RELEASED: Cell<*mut PyThreadState> = const { Cell::new(null_mut()) };
}

/// The thread that a call is about to wait for may need the GIL, to call back. So the call gives that up.
/// It takes it again only when it returns, since it may hold one of the library's locks until then.
fn before_wait() {
    fn take_back() {
        // SAFETY: this thread has given that state up.
        or_hang(|| unsafe { PyEval_RestoreThread(RELEASED.replace(null_mut())) })
    }
    if CALLABLE.load(Relaxed) > 0
        && holds_gil()
        && managed::may_leave_lock(ffi::PyEval_SaveThread as *const ())
    {
        // SAFETY: the GIL is held, and no Python code runs on this thread before `take_back`.
        RELEASED.set(unsafe { ffi::PyEval_SaveThread() });
        metart::after_call(take_back);
    }
}

/// Counts something that C++ could call.
pub(super) struct Exposed(());

impl Exposed {
    pub fn new(_: Python) -> Exposed {
        // SAFETY: the GIL is held.
        #[cfg(not(Py_3_12))]
        unsafe {
            if MAIN.get().is_none() && _PyOS_IsMainThread() != 0 {
                MAIN.get_or_init(|| (managed::this_thread(), ffi::PyThreadState_Get().addr()));
            }
        }
        managed::enable_callbacks(PERMIT, Some(before_wait));
        CALLABLE.fetch_add(1, Relaxed);
        Exposed(())
    }
}

impl Drop for Exposed {
    fn drop(&mut self) {
        CALLABLE.fetch_sub(1, Relaxed);
    }
}

/// The references that threads without the GIL have given up.
static DEFERRED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static IS_SCHEDULED: AtomicBool = AtomicBool::new(false);

/// Has the main thread do soon what a thread without the GIL has left undone.
pub(super) fn schedule_cleanup() {
    extern "C" fn run(_: *mut c_void) -> c_int {
        // SAFETY: CPython calls it with the GIL.
        unsafe {
            super::slots::slot(-1, |py| {
                release_deferred(py);
                managed::peer::release_peers(PERMIT);
                Ok(0)
            })
        }
    }
    if !IS_EXITING.load(SeqCst)
        && !IS_SCHEDULED.swap(true, SeqCst)
        // SAFETY: any thread may add a pending call while the interpreter runs.
        && unsafe { ffi::Py_AddPendingCall(Some(run), null_mut()) } != 0
    {
        IS_SCHEDULED.store(false, SeqCst);
    }
}

pub fn release_deferred(_: Python) {
    IS_SCHEDULED.store(false, SeqCst);
    let deferred = std::mem::take(&mut *DEFERRED.lock().unwrap_or_else(PoisonError::into_inner));
    // SAFETY: each is a reference that was ours, and the GIL is held.
    deferred
        .into_iter()
        .for_each(|it| unsafe { ffi::Py_DECREF(std::ptr::with_exposed_provenance_mut(it)) });
}

/// Gives up a reference from library code. It never waits for the GIL.
///
/// # Safety
/// The reference is the caller's.
pub(super) unsafe fn release(object: *mut PyObject) {
    if holds_gil() {
        // SAFETY: `enter` holds the GIL.
        enter(|_| unsafe { ffi::Py_DECREF(object) });
    } else {
        DEFERRED.lock().unwrap_or_else(PoisonError::into_inner).push(object.expose_provenance());
        schedule_cleanup();
    }
}

/// Lets the callbacks of other threads finish, and keeps further ones out of Python.
#[pyfunction]
pub fn stop_callbacks(py: Python) {
    IS_EXITING.store(true, SeqCst);
    let start = Instant::now();
    while ENTERED.load(SeqCst) > 0 && start.elapsed() < PATIENCE {
        py.detach(|| std::thread::sleep(Duration::from_millis(1)));
    }
}
