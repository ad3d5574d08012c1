//! [`Stub`]: a function of its own for each callback, made without a compiler.
//!
//! Stubs lie in blocks of equal code, each followed by a block of records. A stub takes the address of
//! its record and jumps to one shared frame, which calls the entry function.
//!
//! Invariant: no page is ever both writable and executable.

use crate::Result;
use crate::abi;
use crate::error::error;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

/// The distance from a stub to its record, and a multiple of every page size.
const BLOCK: usize = 64 << 10;
/// A stub is used again only after this many others, so that a late call finds it retired.
const QUARANTINE: usize = 16 << 10;

/// The assembly below knows these offsets.
#[repr(C)]
struct Record {
    frame: AtomicUsize,
    enter: AtomicUsize,
    /// How many bytes of arguments may lie on the stack: a multiple of 64.
    stack_bytes: AtomicUsize,
    callback: AtomicUsize,
}

/// `endbr64; lea r11, [record]; jmp [r11]`
#[cfg(target_arch = "x86_64")]
const CODE: &[u8] = &{
    let [a, b, c, d] = (BLOCK as u32 - 11).to_le_bytes();
    [0xf3, 0x0f, 0x1e, 0xfa, 0x4c, 0x8d, 0x1d, a, b, c, d, 0x41, 0xff, 0x23]
};

/// The copy of the stack arguments keeps their alignment, up to 64.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
extern "C" fn frame() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "endbr64",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push [r11 + 24]",
        "mov r10, [r11 + 16]",
        "push r10",
        "test r10, r10",
        "jz 3f",
        "sub rsp, 32",
        "2: push [rbp + r10 + 8]",
        "sub r10, 8",
        "jnz 2b",
        "3: call [r11 + 8]",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// `adr x16, record; ldr x17, [x16]; br x17`
#[cfg(target_arch = "aarch64")]
const CODE: &[u8] = &{
    let [a, b, c, d] = (0x1000_0010 | (BLOCK as u32 / 4) << 5).to_le_bytes();
    [a, b, c, d, 0x11, 0x02, 0x40, 0xf9, 0x20, 0x02, 0x1f, 0xd6]
};

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
extern "C" fn frame() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "hint #34",
        "stp x29, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "ldp x9, x10, [x16, #16]",
        "stp x9, x10, [sp, #-16]!",
        "cbz x9, 3f",
        "2: add x10, x29, x9",
        "ldp x10, x11, [x10]",
        "stp x10, x11, [sp, #-16]!",
        "subs x9, x9, #16",
        "b.ne 2b",
        "3: ldr x17, [x16, #8]",
        "blr x17",
        "mov sp, x29",
        "ldp x29, x30, [sp], #16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

/// The addresses of the stubs that are not in use: new ones first, and then the oldest.
static FREE: Mutex<(usize, VecDeque<usize>)> = Mutex::new((0, VecDeque::new()));

/// The addresses of a new block of stubs.
fn map_block() -> Result<impl Iterator<Item = usize>> {
    let refused = || {
        let cause = std::io::Error::last_os_error();
        error!(OutOfMemory, "a callback needs executable memory, which the system refuses: {cause}")
    };
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, each stub is written within its first half, and it is never unmapped.
    unsafe {
        let block = libc::mmap(std::ptr::null_mut(), 2 * BLOCK, access, flags, -1, 0);
        if block == libc::MAP_FAILED {
            return Err(refused());
        }
        // Clang's `-fsanitize=function` reads the bytes before a function, so the first is left out.
        let offsets = (0..BLOCK).step_by(size_of::<Record>()).skip(1);
        offsets
            .clone()
            .for_each(|at| block.cast::<u8>().add(at).copy_from(CODE.as_ptr(), CODE.len()));
        #[cfg(target_arch = "aarch64")]
        {
            unsafe extern "C" {
                fn __clear_cache(start: *mut libc::c_void, end: *mut libc::c_void);
            }
            __clear_cache(block, block.add(BLOCK));
        }
        if libc::mprotect(block, BLOCK, libc::PROT_READ | libc::PROT_EXEC) != 0 {
            return Err(refused());
        }
        let start = block.expose_provenance();
        Ok(offsets.map(move |at| start + at))
    }
}

pub(super) struct Stub(usize);

impl Stub {
    /// A function that calls the entry function at `enter` for `callback`.
    pub fn new(enter: *mut u8, stack_bytes: usize, callback: *const abi::Callback) -> Result<Stub> {
        let (unused, free) = &mut *FREE.lock().unwrap_or_else(PoisonError::into_inner);
        if *unused == 0 && free.len() < QUARANTINE {
            map_block()?.for_each(|stub| {
                free.push_front(stub);
                *unused += 1;
            });
        }
        *unused = unused.saturating_sub(1);
        let stub = Stub(free.pop_front().expect("the list has just been filled"));
        let record = stub.record();
        record.enter.store(enter.addr(), Ordering::Relaxed);
        record.stack_bytes.store(stack_bytes.next_multiple_of(64), Ordering::Relaxed);
        record.callback.store(callback.expose_provenance(), Ordering::Relaxed);
        let frame = *crate::unwind::TRANSPARENT.get_or_init(|| (frame as *const ()).addr());
        record.frame.store(frame, Ordering::Release);
        Ok(stub)
    }

    fn record(&self) -> &'static Record {
        // SAFETY: each stub has a record there, and zeros are a valid one.
        unsafe { &*std::ptr::with_exposed_provenance(self.0 + BLOCK) }
    }

    pub fn address(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    /// Frees it. Until it is used again, it calls `replacement`.
    pub fn retire(self, replacement: *const abi::Callback) {
        self.record().callback.store(replacement.expose_provenance(), Ordering::Release);
        FREE.lock().unwrap_or_else(PoisonError::into_inner).1.push_back(self.0);
    }
}
