//! What `metart._views` does to containers.

use crate::arguments::Arena;
use crate::errors::OrRaise;
use crate::instance::{arg_of, handle_of};
use crate::{builtins, raw, results};
use metart::managed::{Edit, Handle, Operand};
use metart::model::Scalar;
use metart::standard::Adapter;
use metart::{Type, container};
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyList};

/// The types of a container's keys and values.
fn member_types(view: &Handle) -> Vec<Type> {
    match view.ty().adapter() {
        Some(Adapter::Container(it)) => {
            vec![it.keys().and_then(|keys| keys.mapped).map_or(it.element(), |part| part.ty.ty)]
        }
        _ => Vec::new(),
    }
}

fn with_operand<T>(
    value: &Bound<PyAny>,
    wanted: &[Type],
    action: impl FnOnce(&Operand) -> PyResult<T>,
) -> PyResult<T> {
    action(&Arena::default().operand(value, &|| wanted.to_vec())?)
}

fn edit(view: &Handle, edit: Edit) -> PyResult<()> {
    // SAFETY: the user vouches.
    unsafe { view.edit(edit) }.or_raise()
}

/// A multimap or a multiset goes by position, like a sequence.
fn element(view: &Handle, key: &Bound<PyAny>) -> PyResult<Handle> {
    let keys = match view.ty().adapter() {
        Some(Adapter::Container(it)) => it.keys(),
        _ => None,
    };
    match keys {
        Some(keys) if keys.is_multi => view.nth(key.extract()?).or_raise(),
        // SAFETY: the user vouches.
        _ => with_operand(key, &[], |key| unsafe { view.at(key) }.or_raise()),
    }
}

/// The scalar at an index of a vector of numbers, its address, and whether it is const.
fn number_at(view: &Bound<PyAny>, key: &Bound<PyAny>) -> Option<(Scalar, *mut u8, bool)> {
    let vector = arg_of(view)
        .ok()
        .filter(|it| it.shape().is_place() && key.is_exact_instance_of::<PyInt>())?;
    let Adapter::Container(adapter) = vector.ty().adapter()? else { return None };
    let scalar = adapter.element().scalar()?;
    // SAFETY: the vector is live.
    let (first, len) = unsafe { adapter.contiguous(vector.address()) }?;
    let index = key.extract::<usize>().ok().filter(|&index| index < len)?;
    Some((scalar, first.wrapping_add(index * scalar.size()), vector.is_const()))
}

#[pyfunction]
fn length(view: &Bound<PyAny>) -> PyResult<usize> {
    container::len(arg_of(view)?).or_raise()
}

#[pyfunction]
fn contains(view: &Bound<PyAny>, key: &Bound<PyAny>) -> PyResult<bool> {
    with_operand(key, &[], |key| {
        // SAFETY: the user vouches.
        Ok(unsafe { container::find(arg_of(view)?, key.arg()) }.or_raise()?.is_some())
    })
}

#[pyfunction]
fn item<'py>(view: &Bound<'py, PyAny>, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    if let Some((scalar, at, _)) = number_at(view, key).filter(|it| builtins::is_common(it.0)) {
        // SAFETY: the scalar lies there.
        return unsafe { raw::owned(view.py(), builtins::new_scalar(scalar, at)) };
    }
    results::to_view(view.py(), element(handle_of(view)?, key)?)
}

#[pyfunction]
fn elements<'py>(view: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    results::elements(view.py(), handle_of(view)?)
}

#[pyfunction]
fn assign(view: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
    let view = handle_of(view)?;
    with_operand(value, &[view.ty()], |value| edit(view, Edit::Assign(value)))
}

#[pyfunction]
fn set_item(view: &Bound<PyAny>, key: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
    if let Some((scalar, at, false)) = number_at(view, key)
        // SAFETY: the scalar lies there, and may be written.
        && unsafe { builtins::store(scalar, at, value.as_ptr()) }.is_some()
    {
        return Ok(());
    }
    let view = handle_of(view)?;
    with_operand(key, &[], |key| {
        with_operand(value, &member_types(view), |value| edit(view, Edit::Set(key, value)))
    })
}

/// With no index, at the end of a sequence or into a set.
#[pyfunction]
fn insert(view: &Bound<PyAny>, index: Option<usize>, value: &Bound<PyAny>) -> PyResult<()> {
    let (view, index) = (handle_of(view)?, index.map(|it| Operand::from(metart::Arg::from(it))));
    with_operand(value, &member_types(view), |value| {
        edit(view, index.as_ref().map_or(Edit::Push(value), |at| Edit::Insert(at, value)))
    })
}

#[pyfunction]
fn erase(view: &Bound<PyAny>, key: &Bound<PyAny>) -> PyResult<()> {
    with_operand(key, &[], |key| edit(handle_of(view)?, Edit::Erase(key)))
}

/// Removes an element of a sequence or a map, and gives it as a value of its own.
#[pyfunction]
fn take<'py>(view: &Bound<'py, PyAny>, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let handle = handle_of(view)?;
    handle.check_resizable().or_raise()?;
    let value = results::salvage(view.py(), element(handle, key)?)?;
    erase(view, key).map(|()| value)
}

#[pyfunction]
fn clear(view: &Bound<PyAny>) -> PyResult<()> {
    edit(handle_of(view)?, Edit::Clear)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    raw::add_functions!(module: length, contains, item, elements, assign, set_item, insert, erase, take, clear)
}
