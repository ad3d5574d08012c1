//! Requests to Valgrind, which do nothing on a real processor.

#[inline(always)]
fn request(arguments: [usize; 6]) -> usize {
    let mut answer = 0;
    // SAFETY: the rotations add up to none. Valgrind takes them for a request, and answers it.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") arguments.as_ptr(), inout("rdx") answer,
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            "ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61",
            "orr x10, x10, x10",
            in("x4") arguments.as_ptr(), inout("x3") answer,
        );
    }
    answer
}

pub(super) fn is_running() -> bool {
    const RUNNING_ON_VALGRIND: usize = 0x1001;
    request([RUNNING_ON_VALGRIND, 0, 0, 0, 0, 0]) != 0
}

/// Asks for a byte's validity bits, which Memcheck gives or denies without a report.
pub(super) fn is_unaddressable(address: usize) -> bool {
    const GET_VBITS: usize = 0x4d43_0008;
    const UNADDRESSABLE: usize = 3;
    let mut bits = 0u8;
    request([GET_VBITS, address, (&raw mut bits).expose_provenance(), 1, 0, 0]) == UNADDRESSABLE
}

/// Runs `read`, which looks at words that may never have been set, with no report from Valgrind.
#[inline]
pub fn unreported<T>(read: impl FnOnce() -> T) -> T {
    const CHANGE_ERROR_REPORTING: usize = 0x1801;
    request([CHANGE_ERROR_REPORTING, 1, 0, 0, 0, 0]);
    let outcome = read();
    request([CHANGE_ERROR_REPORTING, usize::MAX, 0, 0, 0, 0]);
    outcome
}
