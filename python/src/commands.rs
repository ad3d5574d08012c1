//! The three commands, inside the wheel.

use pyo3::prelude::*;
use std::ffi::OsString;

/// Runs a command, and gives its exit code. `launcher` starts the same one in another process.
#[pyfunction]
pub fn run_command(name: &str, arguments: Vec<OsString>, launcher: Vec<OsString>) -> u32 {
    let arguments = [name.into()].into_iter().chain(arguments);
    u32::from(match name {
        "metagen" => metagen::run(arguments),
        "runclass" => runclass::run_as(launcher, arguments),
        _ => ustream::run(arguments),
    })
}
