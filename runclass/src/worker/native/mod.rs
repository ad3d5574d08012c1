//! The worker's unsafe code: the permit to run the library, its standard streams, its clocks, and
//! `fork`.

mod child;
mod clock;
mod streams;

pub use child::in_child;
pub use clock::skew_for;
pub use streams::{flush_library_output, take_channel};

use metart::managed::Permit;

/// For the worker alone.
pub(super) fn permit() -> Permit {
    // SAFETY: the user named the modules in order to run them, and a statement is trusted as compiled
    // C++ would be. One that breaks the library's rules loses this process, and nothing else.
    unsafe { Permit::new() }
}
