//! Reads and writes fields and variables of any type. A static one needs no object.

use crate::arguments::Arena;
use crate::cpython::{AnyResult, PERMIT};
use crate::errors::OrRaise;
use crate::{object, results};
use metart::managed::{Edit, Handle};
use metart::{Arg, Field};
use pyo3::prelude::*;

fn with_object<T>(
    object: Option<&Bound<PyAny>>,
    action: impl FnOnce(&Handle) -> metart::Result<T>,
) -> PyResult<T> {
    match object {
        Some(object) => action(object::handle_of(object)?).or_raise(),
        None => action(&Handle::constant(PERMIT, Arg::VOID)).or_raise(),
    }
}

pub fn read<'py>(py: Python<'py>, field: Field, object: Option<&Bound<PyAny>>) -> AnyResult<'py> {
    results::to_view(py, with_object(object.filter(|_| !field.is_static()), |it| it.field(field))?)
}

pub fn write(field: Field, object: Option<&Bound<PyAny>>, value: &Bound<PyAny>) -> PyResult<()> {
    let arena = Arena::default();
    let value = arena.stored(value, field.ty())?;
    with_object(object.filter(|_| !field.is_static()), |it| it.edit(Edit::Field(field, &value)))
}
