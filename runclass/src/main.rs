#![deny(unsafe_code)]

use std::process::ExitCode;

// So that a dangling pointer is not taken for live once the runtime has been given its block.
#[global_allocator]
static ALLOCATOR: metart::heap::MarkedAllocator = metart::heap::MarkedAllocator;

fn main() -> ExitCode {
    runclass::run(std::env::args_os()).into()
}
