//! Run-time reflection for C++ libraries that you cannot edit.

#![deny(unsafe_code)]

#[cfg(not(all(
    target_os = "linux",
    target_env = "gnu",
    target_endian = "little",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64"),
)))]
compile_error!(
    "metart reads C++ objects as their ABI lays them out, and knows two targets: \
     x86_64-unknown-linux-gnu and aarch64-unknown-linux-gnu"
);

// Trusted to turn a caller's `unsafe` into a `Permit`, and a plan into a call only for the
// arguments that selected it.
#[allow(unsafe_code)]
mod api;
mod call;
mod class;
pub mod container;
// Trusted to run generated code only under its module's guard.
#[allow(unsafe_code)]
mod entry;
mod error;
// Trusted to give each parameter of a function its own type.
#[allow(unsafe_code)]
mod invoke;
// Trusted with the layout of vtables and of `type_info`.
#[allow(unsafe_code)]
pub mod itanium;
pub mod layout;
pub mod literals;
mod lookup;
pub mod managed;
// Trusted to allocate, construct and read at raw addresses as the model says.
#[allow(unsafe_code)]
mod memory;
mod module;
pub mod number;
pub mod print;
mod scopes;
// Trusted with the layouts of libstdc++ and libc++.
#[allow(unsafe_code)]
pub mod standard;
mod sync;
mod types;
// Trusted that each place is a live object of its type.
#[allow(unsafe_code)]
mod value;

pub use api::{AssertSend, FromValue, Mut, Object, Placed, Ref, View};
pub use call::{Method, Plan, Selected};
pub use class::{Field, Klass, Member, operator};
pub use entry::{Entry, catch_exception, fill_stack_before_calls, take_suspended_unwind};
pub use error::{Error, ErrorKind, Exception, Result};
pub use invoke::{Binding, Bound, Filling, Outline, Parameter, Passing, Scalars, Way};
pub use lookup::*;
pub use memory::heap;
pub use metart_model::{self as model, abi, enclosing, suggest};
pub use module::{
    Module, Requirement, Segment, Static, generation, load, load_matching, modules, segment_of,
    segments, segments_epoch, static_at, static_named, static_pointers,
};
pub use number::Number;
pub use types::{Live, Subobject, Type};
pub use value::{Arg, Args, Form, Permit, PlainField, Primitive, Shape, Value};
