//! `metart._native`: Python's view of the runtime.
//!
//! Invariant: it has no rule of its own for conversions, overloads, printing or lifetimes. It only
//! turns Python values into arguments, and handles into Python values.
//!
//! The modules are listed as layers: each uses only those before it, or else a [`cpython::Hooks`].

#![deny(unsafe_code)]

/// Adds `#[pyfunction]`s to a module.
macro_rules! add_functions {
    ($module:ident: $($function:path),* $(,)?) => {{
        $($module.add_function(pyo3::wrap_pyfunction!($function, $module)?)?;)*
        Ok(())
    }};
}

/// A `#[pyfunction]` as a method.
macro_rules! method_of {
    ($py:expr, $function:path) => {
        pyo3::wrap_pyfunction!($function, $py).and_then($crate::cpython::method)
    };
}

mod errors;

// Trusted with CPython's C API, with the fast path from its objects to a call's parameters, and with
// the permit for the libraries that the user loads.
#[allow(unsafe_code)]
mod cpython;

// Single values.
mod callables;
mod duration;
mod enums;
mod files;
mod object;
mod parts;
mod replicated;

mod results;

mod exceptions;

mod arguments;

mod field;
mod invocation;
mod out;

mod plain;

mod invoke;

mod templates;

mod operators;
mod overrides;

mod replica_calls;

mod function;

// What is found by name, and what Python code calls.
mod build;
mod commands;
mod events;
mod protocols;
mod proxies;
mod replicas;
mod scope;
mod streams;
mod subclass;
mod views;

mod arrays;

mod class;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let hooks = cpython::Hooks {
        class_for: class::type_for,
        add_operators: function::add_operators,
        enumerator: enums::member,
        symbol: scope::value_of,
        value: results::to_python,
        assign: arguments::assign,
        call: function::call,
        construct: class::construct,
        subscript: protocols::__getitem__,
        item: views::quick_item,
        set_item: views::quick_set_item,
        read_field: field::read,
        free_function: function::free_function,
        lend: invocation::lend,
        answer: invocation::answer,
        check_attribute: overrides::check_attribute,
        write_field: field::write,
    };
    cpython::register(module, hooks)?;
    object::register(module)?;
    exceptions::register(module)?;
    subclass::register(module.py())?;
    function::register(module)?;
    operators::register(module)?;
    protocols::register(module)?;
    events::register(module)?;
    replicas::register(module)?;
    proxies::register(module)?;
    scope::register(module)?;
    build::register(module)?;
    streams::register(module)?;
    views::register(module)?;
    module.add_class::<arguments::Out>()?;
    add_functions!(module: callables::collect_cycles, overrides::as_subclass, overrides::overridden_names, enums::enum_holds, commands::run_command)
}

// Marks the runtime's own blocks, so that a dangling C++ pointer to one is not taken for live.
#[global_allocator]
static ALLOCATOR: metart::heap::MarkedAllocator = metart::heap::MarkedAllocator;
