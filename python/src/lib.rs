//! `metart._native`: Python's view of the runtime.
//!
//! Invariant: it has no rule of its own for conversions, overloads, printing or lifetimes. It only
//! turns Python values into arguments, and handles into Python values.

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

mod arguments;
mod class;
mod commands;
// Trusted with CPython's C API, with the quick way from its objects to a call's parameters, and with
// the user's word for the libraries that they load.
#[allow(unsafe_code)]
mod cpython;
mod duration;
mod enums;
mod errors;
mod field;
mod files;
mod function;
mod invoke;
mod object;
mod operators;
mod out;
mod protocols;
mod results;
mod scope;
mod streams;
mod subclass;
mod views;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let hooks = cpython::Hooks {
        class_for: class::type_for,
        enumerator: enums::member,
        value: results::to_python,
        assign: arguments::assign,
        call: function::call,
        construct: class::construct,
        subscript: protocols::__getitem__,
        item: views::quick_item,
        set_item: views::quick_set_item,
        read_field: field::read,
        write_field: field::write,
    };
    cpython::register(module, hooks)?;
    cpython::enable_field_access::<field::Field>(module.py());
    object::register(module)?;
    subclass::register(module.py())?;
    function::register(module)?;
    protocols::register(module)?;
    scope::register(module)?;
    streams::register(module)?;
    views::register(module)?;
    module.add_class::<out::Out>()?;
    add_functions!(module: enums::enum_holds, commands::run_command)
}

// So that a dangling pointer is not taken for live once the runtime has been given its block.
#[global_allocator]
static ALLOCATOR: metart::heap::MarkedAllocator = metart::heap::MarkedAllocator;
