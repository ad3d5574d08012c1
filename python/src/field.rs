//! Reads and writes fields and variables of any type. A static one needs no object.

use crate::arguments::Arena;
use crate::cpython::{AnyResult, PERMIT, class_of};
use crate::errors::OrRaise;
use crate::{callables, object, parts, results};
use metart::managed::{Edit, Handle};
use metart::{Arg, Field};
use pyo3::prelude::*;

fn with_object<T>(
    field: Field,
    object: Option<&Bound<PyAny>>,
    action: impl FnOnce(&Handle) -> metart::Result<T>,
) -> PyResult<T> {
    match object.filter(|_| !field.is_static()) {
        Some(object) => {
            let part =
                parts::find(object, &|it| field.scope().is_some_and(|scope| it.is_a(scope)))?;
            action(object::handle_of(part.as_ref().unwrap_or(object))?).or_raise()
        }
        None => action(&Handle::constant(PERMIT, Arg::VOID)).or_raise(),
    }
}

pub fn read<'py>(py: Python<'py>, field: Field, object: Option<&Bound<PyAny>>) -> AnyResult<'py> {
    results::to_view(py, with_object(field, object, |it| it.field(field))?)
}

pub fn write(field: Field, object: Option<&Bound<PyAny>>, value: &Bound<PyAny>) -> PyResult<()> {
    let arena = Arena::default();
    // A `void*` beside a function pointer that takes one is that function's user data.
    let has_callback = || {
        object
            .and_then(|it| class_of(&it.get_type()))
            .is_some_and(|it| it.fields().any(|it| callables::takes_user_data(it.ty())))
    };
    let boxed = (callables::is_void_pointer(field.ty()) && has_callback())
        .then(|| arena.user_data(value))
        .flatten();
    let value = boxed.unwrap_or_else(|| arena.stored(value, field.ty()))?;
    with_object(field, object, |it| it.edit(Edit::Field(field, &value)))
}
