//! The API for Rust programs. Its `unsafe` functions wrap the safe ones that take a [`crate::Permit`].
//!
//! Invariant: a safe function here follows a raw pointer only if it came from an `unsafe` call.

/// The permit of an `unsafe fn` in this module. Use it nowhere else.
macro_rules! permit {
    () => {{
        // SAFETY: each such function asks of its caller what `Permit::new` does, for one operation.
        unsafe { crate::Permit::new() }
    }};
}

mod bound;
mod callbacks;
mod calls;
mod object;
mod to_rust;
mod view;

pub use bound::{Bound, Scalars};
pub use callbacks::{Derived, IntoResult, Overrides};
pub use object::{AssertSend, Object, Placed};
pub use to_rust::FromValue;
pub use view::{Mut, Ref, View};
