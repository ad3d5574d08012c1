//! What the package needs of CPython's own API, beneath PyO3: the layout of its objects, the quick
//! slots, and buffers.
//!
//! Invariant: all that it offers is safe, and it decides nothing. Whatever a slot does not cover goes
//! to a [`Hooks`] function.

mod builtins;
mod cache;
mod callable;
mod containers;
mod descriptor;
mod export;
mod gil;
mod import;
mod instance;
mod metaclass;
mod slots;
mod values;

pub use cache::CallCache;
pub use callable::{Callable, bind, enable_calls, method};
pub use containers::{Next, enable_next, enable_slots};
pub use descriptor::enable_field_access;
pub use export::{format_of, numbers};
pub use gil::{UnderGil, run_without_gil};
pub use import::{Buffer, pointed_to, vector_of_numbers};
pub use instance::{handle_in, initialise, object_type, wrap_as};
pub use metaclass::{Class, class_of, metaclass, own_class, set_type_attribute};
pub use slots::Arguments;
pub use values::{NumberRow, character, index, lent_text, number, numbers_in, plain, text};

use metart::managed::{Handle, Permit};
use metart::{Field, Klass, Type};
use pyo3::prelude::*;
use std::sync::OnceLock;

// SAFETY: whoever loads a module vouches for its library and for the calls that they make of it, as
// with `ctypes`, and for a stream as for a pickle.
pub const PERMIT: Permit = unsafe { Permit::new() };

pub type AnyResult<'py> = PyResult<Bound<'py, PyAny>>;

type Value<'py> = Bound<'py, PyAny>;

/// The object of a field. A static one needs none.
type Holder<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

/// The rest of the package, as the slots see it.
pub struct Hooks {
    pub class_for: fn(Python, Type) -> PyResult<Class>,
    pub enumerator: fn(Python, Type, i128) -> AnyResult,
    pub value: fn(Python, Handle) -> AnyResult,
    pub assign: fn(&Handle, &Bound<PyAny>) -> PyResult<()>,
    pub call: for<'py> fn(&Bound<'py, PyAny>, Arguments<'_, 'py>) -> AnyResult<'py>,
    pub construct: for<'py> fn(Python<'py>, Klass, &CallCache, Arguments) -> AnyResult<'py>,
    pub subscript: for<'py> fn(&Value<'py>, &Value<'py>) -> AnyResult<'py>,
    pub item: for<'py> fn(&Handle, &Bound<'py, PyAny>) -> Option<AnyResult<'py>>,
    pub set_item: fn(&Handle, &Value, &Value) -> Option<PyResult<()>>,
    pub read_field: for<'py> fn(Python<'py>, Field, Holder) -> AnyResult<'py>,
    pub write_field: fn(Field, Holder, &Bound<PyAny>) -> PyResult<()>,
}

static HOOKS: OnceLock<Hooks> = OnceLock::new();

fn hooks() -> &'static Hooks {
    HOOKS.get().expect("no slot exists before `register`")
}

pub fn register(module: &Bound<PyModule>, hooks: Hooks) -> PyResult<()> {
    HOOKS.get_or_init(|| hooks);
    instance::register(module)?;
    metaclass::register(module)?;
    containers::register(module)?;
    export::register(module)
}
