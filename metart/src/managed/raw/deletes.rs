//! Notices when a library frees memory that a handle stands for.
//!
//! The libraries' slots for `operator delete` and `free` are pointed at a check that then calls the
//! real function. That happens with the first [`Watch`], so a program with no handles pays nothing.

use crate::module::libraries::libraries;
use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

/// Neighbouring addresses share a list, so that a freed range need not be tried byte by byte.
const STRIDE: usize = 128;
static LISTS: [AtomicPtr<Watch>; 1 << 18] = [const { AtomicPtr::new(null_mut()) }; 1 << 18];
static COUNT: AtomicUsize = AtomicUsize::new(0);
static IS_PAUSED: AtomicBool = AtomicBool::new(false);

/// Guards the lists, since any thread may delete. It is held for a few instructions, but during a scan.
struct Lock;

static IS_LOCKED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
fn lock() -> Lock {
    while IS_LOCKED.swap(true, Acquire) {
        std::thread::yield_now();
    }
    Lock
}

impl Drop for Lock {
    #[inline(always)]
    fn drop(&mut self) {
        IS_LOCKED.store(false, Release);
    }
}

#[inline(always)]
fn list(stride: usize) -> &'static AtomicPtr<Watch> {
    &LISTS[stride % LISTS.len()]
}

/// What has become of the memory at one address.
#[derive(Default)]
pub struct Watch {
    address: usize,
    /// The slot of the life that owns the object, counted from 1.
    pub owner: AtomicUsize,
    is_freed: AtomicBool,
    has_new_owner: AtomicBool,
    next: AtomicPtr<Watch>,
    /// The pointer that leads to it, while it is listed.
    link: AtomicPtr<AtomicPtr<Watch>>,
}

impl Watch {
    #[inline]
    pub fn new(address: usize) -> Watch {
        let (owner, is_freed, has_new_owner, next, link) = Default::default();
        Watch { address, owner, is_freed, has_new_owner, next, link }
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        self.address
    }

    #[inline(always)]
    pub fn is_freed(&self) -> bool {
        self.is_freed.load(Relaxed)
    }

    #[inline(always)]
    pub fn has_new_owner(&self) -> bool {
        self.has_new_owner.load(Relaxed)
    }

    /// # Safety
    /// It does not move from now on, and has not been started before.
    #[inline]
    pub unsafe fn start(&self) {
        static INSTALLED: AtomicUsize = AtomicUsize::new(usize::MAX);
        if INSTALLED.load(Relaxed) != crate::generation() {
            INSTALLED.store(crate::generation(), Relaxed);
            install();
        }
        let (_lock, head) = (lock(), list(self.address / STRIDE));
        let next = head.load(Relaxed);
        // SAFETY: a listed watch is live, since it leaves its list under the lock.
        if let Some(next) = unsafe { next.as_ref() } {
            next.link.store(std::ptr::from_ref(&self.next).cast_mut(), Relaxed);
        }
        self.next.store(next, Relaxed);
        self.link.store(std::ptr::from_ref(head).cast_mut(), Relaxed);
        head.store(std::ptr::from_ref(self).cast_mut(), Release);
        COUNT.store(COUNT.load(Relaxed) + 1, Relaxed);
    }

    /// The caller holds the lock.
    fn unlist(&self) {
        let (link, next) = (self.link.load(Relaxed), self.next.load(Relaxed));
        // SAFETY: its neighbours are listed, and so live.
        unsafe {
            let Some(before) = link.as_ref() else { return };
            before.store(next, Relaxed);
            next.as_ref().inspect(|next| next.link.store(link, Relaxed));
        }
        COUNT.store(COUNT.load(Relaxed) - 1, Relaxed);
        self.link.store(null_mut(), Release);
    }
}

impl Drop for Watch {
    #[inline]
    fn drop(&mut self) {
        if !self.link.load(Acquire).is_null() {
            let _lock = lock();
            self.unlist();
        }
    }
}

#[inline(always)]
fn each_watch(range: Range<usize>, mut visit: impl FnMut(&Watch)) {
    for stride in (range.start / STRIDE..range.end.div_ceil(STRIDE)).take(LISTS.len()) {
        if list(stride).load(Acquire).is_null() {
            continue;
        }
        let _lock = lock();
        let mut next = list(stride).load(Relaxed);
        // SAFETY: a listed watch is live while the lock is held.
        while let Some(watch) = unsafe { next.as_ref() } {
            next = watch.next.load(Relaxed);
            if range.contains(&watch.address) {
                visit(watch);
            }
        }
    }
}

/// The [`Watch::owner`] of the object at `address`, or 0.
#[inline]
pub fn owner_at(address: usize) -> usize {
    let list = list(address / STRIDE);
    if !list.load(Acquire).is_null() {
        let _lock = lock();
        // SAFETY: a listed watch is live while the lock is held.
        let follow = |link: &AtomicPtr<Watch>| unsafe { link.load(Relaxed).as_ref() };
        let all = std::iter::successors(follow(list), |it| follow(&it.next));
        // Many handles may borrow one object, and each would walk past all the others.
        let here = all.take(8).filter(|it| it.address == address);
        return here.map(|it| it.owner.load(Relaxed)).find(|&it| it != 0).unwrap_or(0);
    }
    0
}

/// Tells the watches on `address` that its object has a new owner. Says whether there were any.
pub fn note_new_owner(address: usize) -> bool {
    let mut is_watched = false;
    each_watch(address..address.saturating_add(1), |watch| {
        watch.has_new_owner.store(true, Relaxed);
        is_watched = true;
    });
    is_watched
}

#[inline(always)]
pub fn note_freed(range: Range<usize>) {
    each_watch(range, |watch| {
        watch.is_freed.store(true, Relaxed);
        watch.unlist();
    });
}

/// Runs `read` while the libraries' other threads wait to free anything. It may start no watch, end
/// none, and not ask the dynamic loader.
pub fn paused<T>(read: impl FnOnce() -> T) -> T {
    let _lock = lock();
    IS_PAUSED.store(true, Release);
    let outcome = read();
    IS_PAUSED.store(false, Release);
    outcome
}

/// How a function tells how much it frees.
#[derive(Clone, Copy, PartialEq)]
enum Size {
    /// If it goes on to `free`, that will tell.
    Unknown,
    SecondArgument,
    ByAllocator,
    /// The same, and it frees nothing if it returns its first argument.
    Reallocated,
}

const FUNCTIONS: [(&CStr, Size); 10] = [
    (c"_ZdlPv", Size::Unknown),
    (c"_ZdaPv", Size::Unknown),
    (c"_ZdlPvSt11align_val_t", Size::Unknown),
    (c"_ZdaPvSt11align_val_t", Size::Unknown),
    (c"_ZdlPvm", Size::SecondArgument),
    (c"_ZdaPvm", Size::SecondArgument),
    (c"_ZdlPvmSt11align_val_t", Size::SecondArgument),
    (c"_ZdaPvmSt11align_val_t", Size::SecondArgument),
    (c"free", Size::ByAllocator),
    (c"realloc", Size::Reallocated),
];

/// Each of them takes and gives only words, in registers, so one type serves all.
type Function = unsafe extern "C" fn(*mut c_void, usize, usize) -> *mut c_void;

macro_rules! hooks {
    ($($index:literal)*) => { [$(hook::<$index> as Function),*] };
}

/// Enough for three sets of the functions, since a library may bring its own.
const HOOKS: [Function; 30] =
    hooks!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29);
static REAL: [OnceLock<(usize, Size)>; HOOKS.len()] = [const { OnceLock::new() }; HOOKS.len()];

unsafe extern "C" fn hook<const N: usize>(memory: *mut c_void, a: usize, b: usize) -> *mut c_void {
    // SAFETY: `install` has set the real function, which gets the caller's own arguments.
    unsafe {
        let (real, size) = *REAL[N].get().unwrap_unchecked();
        let real = std::mem::transmute::<usize, Function>(real);
        if COUNT.load(Relaxed) == 0 || memory.is_null() {
            return real(memory, a, b);
        }
        check(memory, a, b, real, size)
    }
}

/// # Safety
/// A library has called `real` with these arguments.
#[inline(never)]
unsafe fn check(
    memory: *mut c_void,
    a: usize,
    b: usize,
    real: Function,
    size: Size,
) -> *mut c_void {
    if IS_PAUSED.load(Acquire) {
        drop(lock());
    }
    // SAFETY: passed on from the caller. The block is live until `real` has run.
    unsafe {
        let len = match size {
            Size::Unknown => 1,
            Size::SecondArgument => a,
            Size::ByAllocator | Size::Reallocated => libc::malloc_usable_size(memory),
        };
        let range = memory.addr()..memory.addr().saturating_add(len);
        if size != Size::Reallocated {
            note_freed(range);
            return real(memory, a, b);
        }
        let moved = real(memory, a, b);
        if moved != memory && (a == 0 || !moved.is_null()) {
            note_freed(range);
        }
        moved
    }
}

/// Whether a function is the allocator's own, as a sanitizer's `operator delete` is. It calls no `free`.
fn is_in_allocator(function: usize) -> bool {
    let image = |address: usize| {
        let mut found = std::mem::MaybeUninit::<libc::Dl_info>::zeroed();
        // SAFETY: it only looks the address up, and zeros are a valid `Dl_info`.
        unsafe {
            libc::dladdr(std::ptr::without_provenance(address), found.as_mut_ptr());
            found.assume_init().dli_fbase
        }
    };
    image(function) == image((libc::malloc_usable_size as *const ()).addr())
}

#[cold]
fn install() {
    let mut replace = |index: usize, present: usize| {
        if HOOKS.iter().any(|&hook| hook as usize == present) {
            return present;
        }
        let wanted = match FUNCTIONS[index].1 {
            Size::Unknown if is_in_allocator(present) => (present, Size::ByAllocator),
            size => (present, size),
        };
        let free = REAL.iter().position(|real| *real.get_or_init(|| wanted) == wanted);
        free.map_or(present, |at| HOOKS[at] as usize)
    };
    for image in libraries().0 {
        // SAFETY: a hook calls the function that it replaces.
        unsafe { image.redirect(&FUNCTIONS.map(|it| it.0), &mut replace) };
    }
}
