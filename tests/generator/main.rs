//! metagen, on awkward headers and real libraries.

mod config;
mod coverage;
mod inputs;
mod language;
mod libraries;
mod linking;
mod macros;
mod origins;
mod toolchains;

use metart_tests::{Outcome, Scratch, Toolchain};
use serde_json::Value;

/// Runs metagen, and returns what it said and the interface that it saw.
#[track_caller]
fn describe(scratch: &Scratch, arguments: &[&str]) -> (Outcome, Value) {
    let metagen = scratch.metagen(Toolchain::GCC).args(["-v", "-o", "interface.json"]);
    let outcome = metagen.args(arguments).succeeds();
    (outcome, serde_json::from_str(&scratch.read("interface.json")).unwrap())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn names<'a>(items: impl IntoIterator<Item = &'a Value>) -> Vec<&'a str> {
    items.into_iter().map(|item| item["name"].as_str().unwrap()).collect()
}

#[track_caller]
fn named<'a>(items: &'a Value, name: &str) -> &'a Value {
    let found = list(items).iter().find(|item| item["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} among {:?}", names(list(items))))
}

/// The classes that the library itself declares.
fn own_classes(interface: &Value) -> Vec<&str> {
    names(list(&interface["classes"]).iter().filter(|class| class["own"] == true))
}

/// A folder with the files of `tests/generator/NAME`.
fn folder(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(format!("tests/generator/{name}"));
    scratch
}
