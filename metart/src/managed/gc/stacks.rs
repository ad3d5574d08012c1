//! The stacks on which library code may hold the only pointer to an object.
//!
//! Without callbacks no handle is used while library code runs, and no stack is read. With them, a
//! collection reads the stack above each callback that is under way, and the whole stack of each thread
//! that runs library code beside the front end.

use std::cell::Cell;
use std::ops::Range;
use std::ptr::from_ref;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

static HAS_CALLBACKS: AtomicBool = AtomicBool::new(false);

/// Call it before the library gets its first callback or object of a subclass.
pub fn expect_callbacks() {
    HAS_CALLBACKS.store(true, Relaxed);
}

/// A callback that is under way. It lies on the stack, below all the library's frames.
struct Running {
    /// The library's frames may still have values in the registers that a callee has to preserve.
    registers: [usize; 12],
    thread: usize,
    /// Callbacks of several threads end in any order.
    next: Cell<*const Running>,
}

/// Only the thread that may use handles reads or changes the list.
static RUNNING: AtomicPtr<Running> = AtomicPtr::new(std::ptr::null_mut());

/// What `pthread_self` gives.
#[inline(always)]
pub fn this_thread() -> usize {
    let thread;
    // SAFETY: the ABI has the thread's own address in the first word of its block.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("mov {}, fs:0", out(reg) thread, options(nostack, preserves_flags, pure, nomem));
    }
    // SAFETY: it has no precondition.
    #[cfg(not(target_arch = "x86_64"))]
    unsafe {
        thread = libc::pthread_self() as usize;
    }
    thread
}

/// Removes a callback from the list.
struct Unlink<'a>(&'a Running);

impl Drop for Unlink<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let mut link = RUNNING.load(Relaxed).cast_const();
        if std::ptr::eq(link, self.0) {
            return RUNNING.store(self.0.next.get().cast_mut(), Relaxed);
        }
        // SAFETY: each listed callback is live until it has removed itself.
        while let Some(later) = unsafe { link.as_ref() } {
            link = later.next.get();
            if std::ptr::eq(link, self.0) {
                return later.next.set(self.0.next.get());
            }
        }
    }
}

/// Runs front-end code that library code has called. Any use of a handle there has to be within this.
#[inline(always)]
pub fn in_callback<T>(_: crate::Permit, body: impl FnOnce() -> T) -> T {
    let mut running = std::mem::MaybeUninit::<Running>::uninit();
    let at = running.as_mut_ptr();
    // SAFETY: each field is written before the callback is listed, and the registers only as words.
    let running = unsafe {
        let registers = &raw mut (*at).registers;
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            "mov [rax], rbx", "mov [rax + 8], rbp", "mov [rax + 16], r12",
            "mov [rax + 24], r13", "mov [rax + 32], r14", "mov [rax + 40], r15",
            in("rax") registers, options(nostack, preserves_flags),
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            "stp x19, x20, [x9]", "stp x21, x22, [x9, #16]", "stp x23, x24, [x9, #32]",
            "stp x25, x26, [x9, #48]", "stp x27, x28, [x9, #64]", "stp x29, xzr, [x9, #80]",
            in("x9") registers, options(nostack, preserves_flags),
        );
        (&raw mut (*at).thread).write(this_thread());
        (&raw mut (*at).next).write(Cell::new(RUNNING.load(Relaxed)));
        &*at
    };
    RUNNING.store(at, Relaxed);
    let _unlink = Unlink(running);
    body()
}

/// A thread that may be running library code at any time.
struct Thread {
    /// What the library gave to `pthread_create`, as a range that holds it.
    argument: Box<usize>,
    id: Option<usize>,
    stack: Range<usize>,
}

/// A thread cannot end, and so lose its stack, while this is locked.
static THREADS: Mutex<Vec<Thread>> = Mutex::new(Vec::new());

fn threads() -> MutexGuard<'static, Vec<Thread>> {
    THREADS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A place in [`THREADS`], by the address of its argument.
pub struct Registration(usize);

impl Drop for Registration {
    fn drop(&mut self) {
        threads().retain(|it| from_ref(&*it.argument).addr() != self.0);
    }
}

thread_local! {
    static OWN: std::cell::OnceCell<Registration> = const { std::cell::OnceCell::new() };
}

/// # Safety
/// The thread has not ended.
unsafe fn stack_of(thread: usize) -> Range<usize> {
    let (mut attributes, mut start, mut len) =
        (std::mem::MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read only if they have been filled.
    unsafe {
        if libc::pthread_getattr_np(thread as libc::pthread_t, attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut start, &raw mut len);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    start.addr()..start.addr() + len
}

impl Registration {
    /// For a thread that is about to be started with `argument`.
    pub fn new(argument: usize) -> Registration {
        static FORK: std::sync::Once = std::sync::Once::new();
        FORK.call_once(|| {
            // SAFETY: the handlers only lock and unlock the list.
            _ = unsafe {
                libc::pthread_atfork(
                    Some(before_fork),
                    Some(after_fork::<false>),
                    Some(after_fork::<true>),
                )
            }
        });
        let thread = Thread { argument: Box::new(argument), id: None, stack: 0..0 };
        let key = from_ref(&*thread.argument).addr();
        threads().push(thread);
        Registration(key)
    }

    /// Gives it to the calling thread, until that ends.
    pub fn adopt(self) {
        // SAFETY: this thread is running.
        let (id, stack) = (this_thread(), unsafe { stack_of(this_thread()) });
        if let Some(thread) =
            threads().iter_mut().find(|it| from_ref(&*it.argument).addr() == self.0)
        {
            (thread.id, thread.stack) = (Some(id), stack);
        }
        _ = OWN.try_with(|own| own.set(self));
    }
}

thread_local! {
    static FORKING: Cell<Option<MutexGuard<'static, Vec<Thread>>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    _ = FORKING.try_with(|it| it.set(Some(threads())));
}

/// A child has only the thread that forked.
extern "C" fn after_fork<const IS_CHILD: bool>() {
    if let Ok(Some(mut threads)) = FORKING.try_with(Cell::take) {
        threads.retain(|it| !IS_CHILD || it.id == Some(this_thread()));
    }
}

/// Says that the calling thread may be in library code while another uses handles.
pub fn note_library_thread() {
    if OWN.try_with(|it| it.get().is_none()) == Ok(true) {
        Registration::new(0).adopt();
    }
}

/// The pages of a stack that have been touched. The others hold nothing, and may not be mapped.
fn used_part(stack: &Range<usize>) -> Range<usize> {
    // SAFETY: it only reads a setting.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let is_resident = |start: usize| {
        let mut state = 0u8;
        // SAFETY: it writes one byte for the one page, and fails if that is not mapped.
        let found =
            unsafe { libc::mincore(std::ptr::without_provenance_mut(start), page, &raw mut state) };
        found == 0 && state & 1 == 1
    };
    // A large buffer in a frame may leave a run of pages untouched.
    const GAP: usize = 32;
    let (mut lowest, mut start) = (stack.end, stack.end.next_multiple_of(page));
    while start >= stack.start + page && lowest.saturating_sub(start) < GAP * page {
        start -= page;
        if is_resident(start) {
            lowest = start;
        }
    }
    lowest..stack.end
}

/// Runs `read` with the ranges to scan, which stay mapped meanwhile.
pub fn with_stacks<T>(read: impl FnOnce(&[Range<usize>]) -> T) -> T {
    if !HAS_CALLBACKS.load(Relaxed) {
        return read(&[]);
    }
    let (threads, mut ranges) = (threads(), Vec::new());
    for thread in threads.iter() {
        let argument = from_ref(&*thread.argument).expose_provenance();
        ranges.push(argument..argument + size_of::<usize>());
        ranges.extend((thread.id != Some(this_thread())).then(|| used_part(&thread.stack)));
    }
    let (mut link, mut seen) = (RUNNING.load(Relaxed).cast_const(), Vec::new());
    while !link.is_null() {
        // SAFETY: a listed callback is live, and so is its thread.
        unsafe {
            let (thread, at) = ((*link).thread, link.expose_provenance());
            // The innermost callback of a thread comes first, and the others lie above it.
            if !seen.contains(&thread) {
                seen.push(thread);
                ranges.extend(
                    Some(stack_of(thread)).filter(|it| it.contains(&at)).map(|it| at..it.end),
                );
            }
            link = (*link).next.get();
        }
    }
    read(&ranges)
}
