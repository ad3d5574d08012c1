//! C++ calls back: subclasses that override virtual methods, and callables for a `std::function` or a
//! function pointer.
//!
//! This is what the front ends build on. A Rust program starts from [`crate::Klass::subclass`] and
//! [`Closure::from_fn`].

mod base;
mod functions;
mod overridable;
mod result;
// Trusted to read and replace the vtable pointers of a new object.
#[allow(unsafe_code)]
mod subclass;

pub use crate::closure::{
    Callable, Callback, Closure, Handler, Invocation, Returned, Signature, WeakCallback,
};
pub use base::undescribed_methods;
pub use overridable::{Overridable, virtual_methods};
pub use subclass::{Dispose, Subclass, SubclassBuilder, replace_state, state_of};
