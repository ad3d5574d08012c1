//! C++ enums as the types of `metart._enums`.

use crate::cpython::{AnyResult, hooks};
use foldhash::HashMap;
use metart::model::python as names;
use metart::model::unqualified;
use metart::{Arg, Number, Type};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyInt;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

#[derive(Default)]
struct Enums {
    classes: HashMap<Type, Py<PyAny>>,
    members: HashMap<(Type, i128), Py<PyAny>>,
    /// By the address of the Python class.
    types: HashMap<usize, Type>,
}

fn enums() -> MutexGuard<'static, Enums> {
    static ENUMS: LazyLock<Mutex<Enums>> = LazyLock::new(Mutex::default);
    ENUMS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The one Python type for an enum.
pub fn type_for(py: Python<'_>, ty: Type) -> AnyResult<'_> {
    if let Some(known) = enums().classes.get(&ty) {
        return Ok(known.bind(py).clone());
    }
    let module = ty.module().map_or("metart", |it| it.name());
    let enumerators = ty.enumeration().map_or(&[][..], |def| &def.enumerators);
    let named: Vec<_> =
        enumerators.iter().map(|it| (names::attribute(&it.name), it.value)).collect();
    let doc = ty.enumeration().map(|def| &def.source.doc);
    let operators = pyo3::types::PyDict::new(py);
    (hooks().add_operators)(ty, &operators)?;
    let arguments =
        (unqualified(ty.name()), names::dotted(ty.name()), module, doc, named, operators);
    let made = py.import("metart._enums")?.call_method1("make", arguments)?;
    let mut enums = enums();
    let class = enums.classes.entry(ty).or_insert(made.unbind()).bind(py).clone();
    enums.types.insert(class.as_ptr().addr(), ty);
    Ok(class)
}

/// The enum that a Python class stands for.
fn type_of(class: &Bound<PyAny>) -> Option<Type> {
    enums().types.get(&class.as_ptr().addr()).copied()
}

/// The member with this value. One of an enum that has no name is a plain `int`.
pub fn member(py: Python<'_>, ty: Type, value: i128) -> AnyResult<'_> {
    if let Some(known) = enums().members.get(&(ty, value)) {
        return Ok(known.bind(py).clone());
    }
    if !names::is_identifier(unqualified(ty.name())) {
        return value.into_bound_py_any(py);
    }
    let class = type_for(py, ty)?;
    if ty.enumeration().is_none_or(|def| def.name_of(value).is_none()) {
        return py.import("metart._enums")?.call_method1("unnamed", (class, value));
    }
    let named = class.call1((value,))?;
    enums().members.entry((ty, value)).or_insert_with(|| named.clone().unbind());
    Ok(named)
}

/// The argument that a value is, if it is a member of one of these enums.
pub fn argument(value: &Bound<PyAny>) -> Option<Arg<'static>> {
    let ty = value.is_instance_of::<PyInt>().then(|| type_of(&value.get_type()))??;
    let number = value.extract::<i64>().map(i128::from).or_else(|_| value.extract()).ok()?;
    Arg::number_as(ty, Number::Integer(number)).ok()
}

/// The C++ class or enum that a Python class stands for.
pub fn class_or_enum(class: &Bound<PyAny>) -> Option<Type> {
    crate::cpython::own_class(class).map(|it| it.ty()).or_else(|| type_of(class))
}

#[pyfunction]
pub fn enum_holds(class: &Bound<PyAny>, value: i128) -> bool {
    type_of(class).and_then(Type::enumeration).is_some_and(|def| def.holds(value))
}
