//! The harness of the end-to-end tests, which use the installed product as a user would.
//!
//! Invariant: whatever goes wrong, a missing tool included, fails the test, and shows the command
//! with all that it printed.
//!
//! ```no_run
//! use metart_tests::{Scratch, Toolchain};
//!
//! let scratch = Scratch::new();
//! scratch.write("point.h", "struct Point { int x; };");
//! scratch.write("main.cpp", "#include <metart.h>\nint main() { metart::getClass(\"Point\"); }");
//! let toolchain = Toolchain::CLANG.sanitized();
//! scratch.metagen(toolchain).args(["point.h", "-o", "classInit.cpp"]).succeeds();
//! scratch.program(toolchain, ["main.cpp", "classInit.cpp"]).succeeds();
//! ```

mod fixture;
mod nats;
mod run;
mod scratch;
mod server;
mod toolchain;

pub use fixture::{
    library, library_built_by, link_flags, module, prefix, root, rust_libraries, target, tool, venv,
};
pub use nats::{Nats, wait_until};
pub use run::{Outcome, Run};
pub use scratch::Scratch;
pub use server::Server;
pub use toolchain::Toolchain;

/// The seeds of a property test: `count` of them, or as many as `$METART_SEEDS` says.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..std::env::var("METART_SEEDS").map_or(count, |count| count.parse().expect("a number"))
}
