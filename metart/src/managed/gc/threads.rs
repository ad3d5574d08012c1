//! Hooks on the libraries' calls that start a thread, and on those that wait for one.
//!
//! Invariant: a hook has no destructor in scope while the real function runs, so a thread's cancellation
//! may unwind it.

use super::stacks::{Registration, expect_callbacks, note_library_thread};
use crate::module::libraries::libraries;
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The first starts a thread, and the others may wait for one.
const FUNCTIONS: [&CStr; 20] = [
    c"pthread_create",
    c"pthread_mutex_lock",
    c"pthread_rwlock_rdlock",
    c"pthread_rwlock_wrlock",
    c"syscall",
    c"pthread_join",
    c"pthread_cond_wait",
    c"pthread_cond_timedwait",
    c"pthread_cond_clockwait",
    c"pthread_barrier_wait",
    c"sem_wait",
    c"sem_timedwait",
    c"sem_clockwait",
    c"nanosleep",
    c"clock_nanosleep",
    c"usleep",
    c"sched_yield",
    c"poll",
    c"select",
    c"epoll_wait",
];

static REAL: [AtomicUsize; FUNCTIONS.len()] = [const { AtomicUsize::new(0) }; FUNCTIONS.len()];
static BEFORE_WAIT: OnceLock<fn()> = OnceLock::new();

/// Their arguments and results are all words, and `syscall` has the most.
type Function =
    unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize, usize) -> usize;
type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

macro_rules! hooks {
    ($($index:literal)*) => { [create as *const (), $(wait::<$index> as *const ()),*] };
}

const HOOKS: [*const (); FUNCTIONS.len()] = hooks!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);

unsafe extern "C-unwind" fn start(launch: *mut c_void) -> *mut c_void {
    // SAFETY: `create` has made the box for this thread, from the library's own routine and argument.
    unsafe {
        let (routine, argument, registration) =
            *Box::from_raw(launch.cast::<(Routine, *mut c_void, Registration)>());
        registration.adopt();
        routine(argument)
    }
}

unsafe extern "C" fn create(
    thread: *mut c_void,
    attributes: *const c_void,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    type Create = unsafe extern "C" fn(*mut c_void, *const c_void, Routine, *mut c_void) -> c_int;
    let launch = Box::into_raw(Box::new((routine, argument, Registration::new(argument.addr()))));
    // SAFETY: the real function gets the library's arguments. The box is ours again if no thread starts.
    unsafe {
        let status = std::mem::transmute::<usize, Create>(REAL[0].load(Relaxed))(
            thread,
            attributes,
            start,
            launch.cast(),
        );
        if status != 0 {
            drop(Box::from_raw(launch));
        }
        status
    }
}

unsafe extern "C-unwind" fn wait<const N: usize>(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    g: usize,
) -> usize {
    let lock = std::ptr::with_exposed_provenance_mut::<c_void>(a);
    // SAFETY: each function gets the library's own arguments, and a lock that is free is taken as it asked.
    unsafe {
        let status = match N {
            1 => libc::pthread_mutex_trylock(lock.cast()),
            2 => libc::pthread_rwlock_tryrdlock(lock.cast()),
            3 => libc::pthread_rwlock_trywrlock(lock.cast()),
            _ => libc::EBUSY,
        };
        if status != libc::EBUSY {
            return status as usize;
        }
        let is_wait = |operation| {
            [libc::FUTEX_WAIT, libc::FUTEX_WAIT_BITSET].contains(&(operation as c_int & 0x7f))
        };
        if N != 4 || (a == libc::SYS_futex as usize && is_wait(c)) {
            announce_wait();
        }
        std::mem::transmute::<usize, Function>(REAL[N].load(Relaxed))(a, b, c, d, e, f, g)
    }
}

#[inline(never)]
fn announce_wait() {
    thread_local! {
        /// The observer may walk the stack, and the unwinder takes a lock.
        static IS_BUSY: Cell<bool> = const { Cell::new(false) };
    }
    if !IS_BUSY.replace(true) {
        BEFORE_WAIT.get().inspect(|observer| observer());
        IS_BUSY.set(false);
    }
}

/// Call it before the libraries get their first callback. From then on, a library calls `before_wait`
/// before it may wait for another thread. A front end with a lock of its own may then give that up until
/// the call returns: see [`crate::after_call`].
pub fn enable_callbacks(_: crate::Permit, before_wait: Option<fn()>) {
    expect_callbacks();
    if before_wait.is_some_and(|it| BEFORE_WAIT.set(it).is_ok()) {
        redirect_all();
    }
}

/// Whether this thread is in a call into a library, with no code of the front end since. `front_end`
/// is any function of that. If so, the collector reads this thread's stack from now on.
pub fn may_leave_lock(front_end: *const ()) -> bool {
    crate::unwind::is_in_library_call(front_end.addr()).then(note_library_thread).is_some()
}

pub fn redirect_all() {
    let hooked = if BEFORE_WAIT.get().is_some() { FUNCTIONS.len() } else { 1 };
    // A library that binds a name to another function than the first one did is left alone.
    let mut replace = |index: usize, present: usize| {
        let is_ours = present == HOOKS[index].addr();
        let real = REAL[index]
            .compare_exchange(0, present, Relaxed, Relaxed)
            .map_or_else(|it| it, |_| present);
        if is_ours || real == present { HOOKS[index].addr() } else { present }
    };
    for image in libraries().0 {
        // SAFETY: each hook has the calling convention of the function that it replaces, and calls it.
        unsafe { image.redirect(&FUNCTIONS[..hooked], &mut replace) };
    }
}
