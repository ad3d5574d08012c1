//! Run-time reflection for C++ libraries that you cannot edit.

pub mod abi;
mod call;
mod class;
pub mod container;
mod entry;
mod error;
pub mod itanium;
pub mod literals;
mod lookup;
pub mod managed;
pub mod model;
mod module;
pub mod number;
pub mod print;
mod scopes;
pub mod standard;
pub mod suggest;
mod sync;
mod types;
mod value;

pub use call::{
    Binding, Bound, Filling, Method, Outline, Parameter, Passing, Plan, Scalars, Selected,
    Shortcut, Way,
};
pub use class::{Field, Klass, Member, PlainField, operator};
pub use entry::{Entry, catch_exception, fill_stack_before_calls};
pub use error::{Error, ErrorKind, Exception, Result};
pub use lookup::*;
pub use module::{
    Module, Requirement, Segment, Static, generation, load, load_matching, modules, segment_of,
    segments, segments_epoch, static_at, static_named,
};
pub use number::Number;
pub use scopes::enclosing;
pub use types::{Live, Subobject, Type};
pub use value::{
    Arg, Args, AssertSend, Form, FromValue, Mut, Object, Placed, Primitive, Ref, Shape, Value, View,
};
