//! What the package needs of CPython's own API, beneath PyO3: the layout of its objects, fast type
//! slots, and buffers.
//!
//! Invariant: all that it offers is safe, and it decides nothing. Whatever a slot does not cover goes
//! to a [`Hooks`] function.

mod builtins;
mod cache;
mod callable;
mod containers;
mod descriptor;
mod exception;
mod export;
mod formats;
mod forward;
mod gil;
mod handlers;
mod import;
mod instance;
mod metaclass;
mod nested;
mod peer;
mod reachability;
mod reentry;
mod slots;
mod values;

pub use cache::CallCache;
pub use callable::{
    Callable, bind, enable_calls, is_bare_function, is_unary_builtin, method, parts_of_method,
};
pub use containers::{enable_slots, iterator};
pub use descriptor::Field;
pub use exception::{is_exception_class, new_exception};
pub use export::{element_type, enable_buffer, numbers};
pub use formats::format_of;
pub use forward::{Forward, Replicated, enable_forwarding, share_observers};
pub use gil::{UnderGil, run_without_gil};
pub use handlers::{callback, look_up, subclass, version_of};
pub use import::{Buffer, vector_of_numbers};
pub use instance::{handle_in, initialise, instance, object_type, wrap_as};
pub use metaclass::{Class, class_of, metaclass, own_class, set_type_attribute};
pub use nested::NestedNumbers;
pub use peer::{at_address as peer_at, subclass_of, tie};
pub use reachability::{Subgraph, search};
pub use reentry::release_deferred;
pub use slots::Arguments;
pub use values::{NumberVector, character, index, lent_text, number, numbers_in, plain, text};

use metart::callback::Returned;
use metart::managed::{Handle, Loans, Permit};
use metart::{Klass, Type};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::sync::OnceLock;

// SAFETY: as with `ctypes`, whoever loads a module answers for its library and for the calls that they
// make, and for a stream as for a pickle. The GIL keeps two threads from using handles at once.
pub const PERMIT: Permit = unsafe { Permit::new() };

pub type AnyResult<'py> = PyResult<Bound<'py, PyAny>>;

type Value<'py> = Bound<'py, PyAny>;

/// How the lower layers call the higher ones: a slot needs the general path of its operation, and a
/// result needs a class, whose methods make results in turn.
pub struct Hooks {
    pub class_for: fn(Python, Type) -> PyResult<Class>,
    pub add_operators: fn(Type, &Bound<PyDict>) -> PyResult<()>,
    pub enumerator: fn(Python, Type, i128) -> AnyResult,
    pub symbol: fn(Python, metart::Symbol) -> AnyResult,
    pub value: fn(Python, Handle) -> AnyResult,
    pub assign: fn(&Handle, &Bound<PyAny>) -> PyResult<()>,
    pub call: for<'py> fn(&Bound<'py, PyAny>, Arguments<'_, 'py>) -> AnyResult<'py>,
    pub construct: for<'py> fn(Python<'py>, Klass, &CallCache, Arguments) -> AnyResult<'py>,
    pub subscript: for<'py> fn(&Value<'py>, &Value<'py>) -> AnyResult<'py>,
    pub item: for<'py> fn(&Handle, &Bound<'py, PyAny>) -> Option<AnyResult<'py>>,
    pub set_item: fn(&Handle, &Value, &Value) -> Option<PyResult<()>>,
    pub read_field: for<'py> fn(Python<'py>, metart::Field, Option<&Value>) -> AnyResult<'py>,
    pub free_function: fn(&Value) -> Option<metart::Method>,
    pub lend: for<'py> fn(Python<'py>, &mut Loans, usize) -> AnyResult<'py>,
    pub answer: fn(&Loans, &Value, Option<&Handle>) -> PyResult<Returned>,
    pub check_attribute: fn(&Value, &str) -> PyResult<()>,
    pub write_field: fn(metart::Field, Option<&Value>, &Value) -> PyResult<()>,
}

static HOOKS: OnceLock<Hooks> = OnceLock::new();

pub fn hooks() -> &'static Hooks {
    HOOKS.get().expect("no slot exists before `register`")
}

pub fn register(module: &Bound<PyModule>, hooks: Hooks) -> PyResult<()> {
    HOOKS.get_or_init(|| hooks);
    instance::register(module)?;
    metaclass::register(module)?;
    descriptor::register(module.py());
    containers::register(module)?;
    module.add_function(wrap_pyfunction!(reentry::stop_callbacks, module)?)?;
    export::register(module)
}
