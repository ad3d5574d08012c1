//! Code of another language, in the forms in which C++ can call it.
//!
//! A call through a function pointer or a vtable goes from a [`stub`] to the module's entry function
//! for that signature, and from there to the [`Handler`] of a [`Callback`]. A `std::function` holds the
//! callback itself.
//!
//! Invariant: no frame of ours is unwound but the stub's. A handler's error is returned to the entry
//! function, which throws it.

mod argument;
mod callback;
mod invocation;
mod signature;
mod stub;

pub use argument::{Callable, Closure};
pub(crate) use argument::{function_object, function_pointer};
pub use callback::{Callback, Handler, WeakCallback};
pub use invocation::{Invocation, Returned};
pub(crate) use signature::Receiver;
pub use signature::Signature;
