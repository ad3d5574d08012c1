//! A conservative garbage collector for the C++ objects whose address the library has had.
//!
//! Each module uses only those before it:
//!
//! | Module | Its job |
//! |---|---|
//! | `watch` | Records that an object has been freed |
//! | `stacks` | The stacks that library code is using |
//! | `threads` | Intercepts the libraries' calls that start a thread or wait for one |
//! | `hooks` | Intercepts the libraries' `operator delete`, `free` and `malloc` |
//! | `scan` | Finds what points to what |
//! | `tracked` | The record of one object, and the list of all |
//! | `mark` | Finds the dropped objects that are still reachable |
//! | `sweep` | Destroys the others, in a safe order |
//! | `collector` | Decides when to collect |
//! | `cycles` | Finds cycles that pass through the front end's objects |

mod collector;
mod cycles;
// Trusted to replace the libraries' allocation functions.
#[allow(unsafe_code)]
mod hooks;
mod mark;
// Trusted to read only memory that is mapped.
#[allow(unsafe_code)]
mod scan;
// Trusted to find the threads' stacks, and with a list that lies on them.
#[allow(unsafe_code)]
mod stacks;
mod sweep;
// Trusted to replace the libraries' thread functions.
#[allow(unsafe_code)]
mod threads;
// Trusted that one thread at a time uses the records, and to read a tracked object's bytes.
#[allow(unsafe_code)]
mod tracked;
// Trusted with linked lists that any thread may change.
#[allow(unsafe_code)]
mod watch;

pub(super) use collector::{VariablesBefore, collect_soon};
pub use collector::{catch_up, collect};
pub use cycles::{Suspect, Unreachable, collect_cycles};
pub use hooks::{clear_new_blocks, with_cleared_memory};
pub use scan::{FrontEndMemory, set_front_end_memory};
pub(super) use stacks::expect_callbacks;
pub use stacks::{in_callback, note_library_thread, this_thread};
pub use threads::{enable_callbacks, may_leave_lock};
pub(super) use tracked::{Content, Link, Tracked, complete_size, self_registrations};
pub use tracked::{ForeignMemory, Kept, Peer};
pub(super) use watch::{note_freed, note_new_owner};
