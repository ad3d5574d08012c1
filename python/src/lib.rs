//! `metart._native`: Python's view of the runtime.
//!
//! Invariant: it has no rule of its own for conversions, overloads, printing or lifetimes. It only
//! turns Python values into arguments, and handles into Python values.
//!
//! # Safety
//! Whoever loads a module vouches for its library, and for the calls that they make of it. That is
//! the reason of each block that says "the user vouches". Handles are not `Send`, and the GIL keeps
//! threads from using them at once.

mod arguments;
mod builtins;
mod class;
mod commands;
mod duration;
mod enums;
mod errors;
mod export;
mod field;
mod function;
mod import;
mod instance;
mod invoke;
mod metaclass;
mod operators;
mod out;
mod protocols;
mod raw;
mod recipe;
mod results;
mod scope;
mod streams;
mod views;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    instance::register(module)?;
    metaclass::register(module)?;
    export::register(module)?;
    function::register(module)?;
    field::register(module)?;
    scope::register(module)?;
    streams::register(module)?;
    views::register(module)?;
    module.add_class::<out::Out>()?;
    raw::add_functions!(module: enums::enum_holds, commands::run_command)
}
