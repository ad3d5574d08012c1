//! `metart.build`, and what a pickle must know of the instances that were compiled for it.

use crate::cpython::PERMIT;
use crate::errors::OrRaise;
use crate::{enums, object};
use metart::{Build, Module, Type, templates};
use pyo3::prelude::*;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// Loads the module from the cache, after making it if need be, and gives its file.
#[pyfunction]
fn build(
    py: Python,
    headers: Vec<PathBuf>,
    libraries: Vec<PathBuf>,
    config: Option<PathBuf>,
    flags: Vec<OsString>,
    name: Option<String>,
    metagen: Vec<OsString>,
) -> PyResult<OsString> {
    let extension: PathBuf = py.import("metart._native")?.getattr("__file__")?.extract()?;
    let mut build = Build::new().metagen(metagen).metagen_file(extension);
    build = headers.into_iter().fold(build, Build::header);
    build = libraries.into_iter().fold(build, Build::library);
    build = config.into_iter().fold(build, Build::config);
    build = name.into_iter().fold(flags.into_iter().fold(build, Build::flag), Build::name);
    let built = py.detach(|| build.run()).map_err(|error| {
        let class = py.import("metart._errors").and_then(|it| it.getattr("BuildError"));
        class.and_then(|it| it.call1((error.message(),))).map_or_else(|it| it, PyErr::from_value)
    })?;
    Ok(built.load(PERMIT).or_raise()?.path().into())
}

/// For a class or an object: the names of the instances that it may hold, its own first, and the files
/// that describe those.
#[pyfunction]
fn instances_in(value: &Bound<PyAny>) -> (Vec<&'static str>, Vec<&'static OsStr>) {
    let all: Vec<_> = templates::instance_modules().collect();
    let module_of = |ty: &Type| ty.module().filter(|it| all.contains(it));
    let own = enums::class_or_enum(value);
    let own = own.or_else(|| Some(object::arg_of(value).ok()?.most_derived().ty()));
    // A pointer to a base may lead to any of these.
    let listed = all
        .iter()
        .flat_map(|&module| module.types().iter().filter(move |it| it.module() == Some(module)));
    let polymorphic = listed.filter(|it| it.class().is_some_and(|it| it.is_polymorphic));
    let types: Vec<_> =
        own.iter().chain(polymorphic).filter(|it| module_of(it).is_some()).collect();
    let (mut modules, mut pending) = (Vec::<Module>::new(), types.clone());
    while let Some(ty) = pending.pop() {
        if let Some(module) = module_of(ty).filter(|it| !modules.contains(it)) {
            modules.push(module);
            pending.extend(module.types());
        }
    }
    (
        types.iter().map(|it| it.name()).collect(),
        modules.iter().map(|it| it.path().as_ref()).collect(),
    )
}

/// Has the first library that `metart.build` made, and that can, describe this instance.
#[pyfunction]
fn instantiate(name: &str) {
    _ = templates::extensible().any(|it| it.instantiate(name).is_ok());
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module: build, instances_in, instantiate)
}
