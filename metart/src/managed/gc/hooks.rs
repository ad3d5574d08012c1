//! Points the libraries' GOT entries for `operator delete`, `free` and `malloc` at hooks.
//!
//! Each hook calls the real function. They are installed when a handle first needs them, so a program
//! with no handles pays nothing.

use super::watch::{note_freed, wait_if_paused};
use crate::guard::STACK_FILL;
use crate::module::libraries::libraries;
use std::ffi::{CStr, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// A larger new block is not cleared, which would cost more than allocating it.
const MOST_CLEARED: usize = 1024;
/// The allocator maps a larger block anew, so it holds zeros already.
const MOST_REUSED: usize = 32 << 20;

static CLEARING_LIMIT: AtomicUsize = AtomicUsize::new(MOST_CLEARED);
static CLEARS_NEW_BLOCKS: AtomicBool = AtomicBool::new(false);

/// From now on, the libraries' small blocks start out as zeros. Call it before the libraries run.
///
/// Otherwise their padding and spare bytes hold old addresses. Those link dead objects to live ones,
/// and in a long loop to one another, until none can be freed.
pub fn clear_new_blocks(_: crate::Permit) {
    if !CLEARS_NEW_BLOCKS.load(Relaxed) {
        CLEARS_NEW_BLOCKS.store(true, Relaxed);
        INSTALLED.store(usize::MAX, Relaxed);
    }
    install();
}

/// Runs `action` while the libraries find zeros in all new blocks, and on the stack. What they leave
/// uninitialised is then the same in every process.
pub fn with_cleared_memory<T>(permit: crate::Permit, action: impl FnOnce() -> T) -> T {
    clear_new_blocks(permit);
    let before = (CLEARING_LIMIT.swap(MOST_REUSED, Relaxed), STACK_FILL.swap(0, Relaxed));
    let outcome = action();
    CLEARING_LIMIT.store(before.0, Relaxed);
    STACK_FILL.store(before.1, Relaxed);
    outcome
}

/// What a function does, which tells its hook the size of the block.
#[derive(Clone, Copy, PartialEq)]
enum Operation {
    /// It calls `free`, whose hook learns the size.
    Delete,
    SizedDelete,
    Free,
    Realloc,
    Malloc,
}

const FUNCTIONS: [(&CStr, Operation); 11] = [
    (c"_ZdlPv", Operation::Delete),
    (c"_ZdaPv", Operation::Delete),
    (c"_ZdlPvSt11align_val_t", Operation::Delete),
    (c"_ZdaPvSt11align_val_t", Operation::Delete),
    (c"_ZdlPvm", Operation::SizedDelete),
    (c"_ZdaPvm", Operation::SizedDelete),
    (c"_ZdlPvmSt11align_val_t", Operation::SizedDelete),
    (c"_ZdaPvmSt11align_val_t", Operation::SizedDelete),
    (c"free", Operation::Free),
    (c"realloc", Operation::Realloc),
    (c"malloc", Operation::Malloc),
];

/// Their arguments and results are all words in registers, so one type serves all.
type Function = unsafe extern "C" fn(*mut c_void, usize, usize) -> *mut c_void;

macro_rules! hooks {
    ($($index:literal)*) => { [$(hook::<$index> as Function),*] };
}

/// Enough for three sets of the functions, since a library may bring its own.
const HOOKS: [Function; 33] = hooks!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
static REAL: [OnceLock<(usize, Operation)>; HOOKS.len()] = [const { OnceLock::new() }; HOOKS.len()];

unsafe extern "C" fn hook<const N: usize>(memory: *mut c_void, a: usize, b: usize) -> *mut c_void {
    // SAFETY: `install` sets `REAL[N]` before it puts this hook in the place of that function.
    unsafe { intercept(memory, a, b, *REAL[N].get().unwrap_unchecked()) }
}

/// # Safety
/// A library has called the function at `real` with these arguments.
#[inline(never)]
unsafe fn intercept(
    memory: *mut c_void,
    a: usize,
    b: usize,
    (real, operation): (usize, Operation),
) -> *mut c_void {
    // SAFETY: the function gets the library's own arguments. A block has its usable size from `malloc`
    // until it is freed.
    unsafe {
        let real = std::mem::transmute::<usize, Function>(real);
        let len = match operation {
            _ if memory.is_null() => return real(memory, a, b),
            Operation::Malloc => {
                let block = real(memory, a, b);
                if memory.addr() <= CLEARING_LIMIT.load(Relaxed) && !block.is_null() {
                    block.write_bytes(0, libc::malloc_usable_size(block));
                }
                return block;
            }
            Operation::Delete => 1,
            Operation::SizedDelete => a,
            Operation::Free | Operation::Realloc => libc::malloc_usable_size(memory),
        };
        wait_if_paused();
        let range = memory.addr()..memory.addr().saturating_add(len);
        if operation != Operation::Realloc {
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

/// The generation of modules that has been hooked.
static INSTALLED: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Hooks the libraries that have been loaded since the last call.
#[inline]
pub fn install() {
    if INSTALLED.load(Relaxed) != crate::generation() {
        INSTALLED.store(crate::generation(), Relaxed);
        redirect_all();
        super::threads::redirect_all();
    }
}

#[cold]
fn redirect_all() {
    let mut replace = |index: usize, present: usize| {
        if HOOKS.iter().any(|&hook| hook as usize == present) {
            return present;
        }
        let wanted = match FUNCTIONS[index].1 {
            Operation::Delete if is_in_allocator(present) => (present, Operation::Free),
            Operation::Malloc if !CLEARS_NEW_BLOCKS.load(Relaxed) => return present,
            operation => (present, operation),
        };
        let free = REAL.iter().position(|real| *real.get_or_init(|| wanted) == wanted);
        free.map_or(present, |at| HOOKS[at] as usize)
    };
    for image in libraries().0 {
        // SAFETY: each hook has the calling convention of the function that it replaces, and calls it.
        unsafe { image.redirect(&FUNCTIONS.map(|it| it.0), &mut replace) };
    }
}
