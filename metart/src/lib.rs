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

// The layers, lowest first. Each imports only the earlier ones, and a test holds that.
// `allow(unsafe_code)` marks the modules that docs/architecture.md lists as trusted.

mod error;

mod sync;

#[allow(unsafe_code)]
mod permit;

pub mod number;

mod types;

mod module;

pub mod literals;

#[allow(unsafe_code)]
pub mod heap;

#[allow(unsafe_code)]
pub mod itanium;

#[allow(unsafe_code)]
mod unwind;

#[allow(unsafe_code)]
mod guard;

#[allow(unsafe_code)]
pub mod memory;

#[allow(unsafe_code)]
pub mod standard;

pub mod layout;

#[allow(unsafe_code)]
mod value;

#[allow(unsafe_code)]
mod invoke;

#[allow(unsafe_code)]
mod closure;

pub mod templates;

mod call;

pub mod container;

mod class;

pub mod callback;

mod lookup;

mod operator;

mod scopes;

pub mod print;

pub mod managed;

mod build;

#[allow(unsafe_code)]
mod thrown;

#[allow(unsafe_code)]
mod api;

#[allow(unsafe_code)]
pub mod typed;

pub use api::{
    AssertSend, Bound, Derived, FromValue, IntoResult, Mut, Object, Overrides, Placed, Ref,
    Scalars, View,
};
pub use build::{Build, Built};
pub use call::{CallPlan, Method, Parameter, Passing, SelectedPlan};
pub use class::{Field, Klass, Member};
pub use closure::{Closure, Invocation};
pub use error::{Error, ErrorKind, Exception, Result};
pub use guard::{
    after_call, can_throw, catch_exception, defer_error, fail_callback, fill_stack_before_calls,
    into_failure, pending_errors, report_error, resume_call, set_error_reporter,
    take_deferred_error, take_suspended_unwind,
};
pub use invoke::{
    ArgConversion, ArgStorage, Binding, CachedArg, CachedCall, ConvertedArg, MAX_CACHED_PARAMETERS,
};
pub use lookup::{
    Symbol, SymbolKind, classes, enums, find, find_type, get_class, get_enumerator, get_function,
    get_type, get_variable, names, renamed_class, undescribed,
};
pub use memory::{Subobject, bits};
pub use metart_model::{self as model, abi, enclosing, suggest};
pub use module::registry::by_mangled as type_by_mangled;
pub use module::{
    Requirement, Segment, Static, derived_classes, load, load_matching, modules, segment_of,
    segments, segments_epoch, static_at, static_named, static_pointers,
};
pub use number::Number;
pub use operator::operator;
pub use permit::Permit;
pub use sync::{MaybeStatic, generation};
pub use typed::{Borrowing, Owned};
pub use types::{Entry, Live, Module, Type};
pub use value::{Arg, Args, Form, ListKind, PlainField, Primitive, Shape, Value};
