//! What `metart._views` does to containers.

use crate::arguments::{self, Arena};
use crate::cpython::{self, AnyResult, NumberRow, PERMIT, UnderGil};
use crate::errors::OrRaise;
use crate::object::{arg_of, handle_of};
use crate::results;
use metart::managed::{Edit, Handle, Operand};
use metart::model::Walks;
use metart::standard::Adapter;
use metart::{Type, container};
use pyo3::prelude::*;
use pyo3::types::PyList;
use std::cell::Cell;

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
    view.edit(edit).or_raise()
}

/// A multimap or a multiset goes by position, like a sequence.
fn element(view: &Handle, key: &Bound<PyAny>) -> PyResult<Handle> {
    let keys = match view.ty().adapter() {
        Some(Adapter::Container(it)) => it.keys(),
        _ => None,
    };
    match keys {
        Some(keys) if keys.is_multi => view.nth(key.extract()?).or_raise(),
        _ => with_operand(key, &[], |key| view.at(key).or_raise()),
    }
}

#[pyfunction]
fn length(view: &Bound<PyAny>) -> PyResult<usize> {
    container::len(arg_of(view)?).or_raise()
}

#[pyfunction]
fn contains(view: &Bound<PyAny>, key: &Bound<PyAny>) -> PyResult<bool> {
    with_operand(key, &[], |key| handle_of(view)?.contains(key).or_raise())
}

#[pyfunction]
fn item<'py>(view: &Bound<'py, PyAny>, key: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let (py, view) = (view.py(), handle_of(view)?);
    match cpython::index(key).and_then(|index| NumberRow::of(view)?.get(py, view, index)) {
        Some(number) => Ok(number),
        None => results::to_view(py, element(view, key)?),
    }
}

/// `view[key]`, for a plain key that is there.
#[inline]
pub fn quick_item<'py>(view: &Handle, key: &Bound<'py, PyAny>) -> Option<AnyResult<'py>> {
    let py = key.py();
    let Some(Adapter::Container(adapter)) = view.ty().adapter() else { return None };
    if let Some(keys) = adapter.keys() {
        let key = cpython::plain(key).filter(|_| !keys.is_multi)?;
        let value =
            container::parts(container::find(PERMIT, view.arg().ok()?, key).ok()??)?.nth(1)?;
        return results::simple(py, value)
            .or_else(|| Some(results::to_view(py, view.at(&key.into()).ok()?)));
    }
    let index = cpython::index(key)?;
    match NumberRow::with(view, adapter) {
        Some(numbers) => numbers.get(py, view, index).map(Ok),
        None => object_at(py, view, adapter.element(), index)
            .or_else(|| Some(results::nth(py, view, index))),
    }
}

/// An element of a vector of objects, if there is one.
#[inline]
fn object_at<'py>(
    py: Python<'py>,
    vector: &Handle,
    element: Type,
    index: usize,
) -> Option<AnyResult<'py>> {
    element.class()?;
    Some(crate::class::instance(py, vector.vector_element(index)?))
}

/// `view[key] = value`, for a number in a vector, or a plain key and value of a map.
#[inline]
pub fn quick_set_item(
    view: &Handle,
    key: &Bound<PyAny>,
    value: &Bound<PyAny>,
) -> Option<PyResult<()>> {
    if let Some(numbers) = NumberRow::of(view) {
        return numbers.set(view, cpython::index(key)?, value).map(Ok);
    }
    let [key, value] =
        [key, value].map(|it| cpython::plain(it).filter(|it| !it.shape().is_place()));
    let is_map = matches!(view.ty().adapter(), Some(Adapter::Container(it)) if it.keys().is_some_and(|keys| !keys.is_multi));
    let (key, value) =
        key.zip(value).filter(|_| is_map && !metart::managed::may_point(view.ty()))?;
    Some(edit(view, Edit::Set(&key.into(), &value.into())))
}

#[pyfunction]
fn elements<'py>(view: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    results::elements(view.py(), handle_of(view)?)
}

/// The first element, whatever the container's keys are.
#[pyfunction]
fn first<'py>(view: &Bound<'py, PyAny>) -> AnyResult<'py> {
    results::to_view(view.py(), handle_of(view)?.nth(0).or_raise()?)
}

#[pyfunction]
fn keys<'py>(view: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    results::keys(view.py(), handle_of(view)?)
}

/// As with a list, the iterator of a vector sees what is changed ahead of it.
#[pyfunction]
fn iterate<'py>(view: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let is_vector = |it| matches!(it, Adapter::Container(it) if it.walks() == Walks::Array);
    if !handle_of(view)?.ty().adapter().is_some_and(is_vector) {
        return Ok(elements(view)?.try_iter()?.into_any());
    }
    let vector = handle_of(view)?.clone();
    let element = member_types(&vector)[0];
    let walk = Walk { element, numbers: NumberRow::of(&vector), vector, next: Cell::new(0) };
    Ok(Bound::new(view.py(), VectorIterator(UnderGil::new(view.py(), walk)))?.into_any())
}

struct Walk {
    vector: Handle,
    element: Type,
    numbers: Option<NumberRow>,
    next: Cell<usize>,
}

impl Walk {
    #[inline(never)]
    fn any_element<'py>(
        &self,
        py: Python<'py>,
        index: usize,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        if let Some(object) = object_at(py, &self.vector, self.element, index) {
            return object.map(Some);
        }
        let has_more = index < self.vector.arg().and_then(container::len).or_raise()?;
        if !has_more {
            self.next.set(usize::MAX);
        }
        has_more.then(|| results::nth(py, &self.vector, index)).transpose()
    }
}

#[pyclass(frozen, module = "metart._native")]
struct VectorIterator(UnderGil<Walk>);

#[pymethods]
impl VectorIterator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        cpython::Next::next(self, py)
    }
}

impl cpython::Next for VectorIterator {
    #[inline]
    fn next<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let walk = self.0.get(py);
        let index = walk.next.replace(walk.next.get().saturating_add(1));
        match walk.numbers.as_ref().and_then(|it| it.get(py, &walk.vector, index)) {
            None => walk.any_element(py, index),
            number => Ok(number),
        }
    }
}

#[pyfunction]
fn assign(view: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
    arguments::assign(handle_of(view)?, value)
}

#[pyfunction]
fn set_item(view: &Bound<PyAny>, key: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
    let view = handle_of(view)?;
    if cpython::index(key).and_then(|index| NumberRow::of(view)?.set(view, index, value)).is_some()
    {
        return Ok(());
    }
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
fn take<'py>(view: &Bound<'py, PyAny>, key: &Bound<'py, PyAny>) -> AnyResult<'py> {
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
    cpython::enable_next::<VectorIterator>(module.py());
    add_functions!(module: length, contains, item, first, elements, keys, iterate, assign, set_item, insert, erase, take, clear)
}
