//! The operations on containers and pointers that the classes of `metart._views` are built from.

use crate::arguments::{self, Arena};
use crate::cpython::{self, AnyResult, NumberVector, PERMIT};
use crate::errors::OrRaise;
use crate::object::{arg_of, handle_of};
use crate::results;
use metart::managed::{Edit, Handle, Operand, keys_of, may_point, unique_key};
use metart::model::Walks;
use metart::standard::Adapter;
use metart::{Type, container};
use pyo3::prelude::*;
use pyo3::types::PyList;
use std::cell::Cell;

/// The type of a map's values, of a container's elements, or of a pointer's target.
pub fn value_type(view: &Handle) -> Type {
    if let Some(ty) = view.ty().adapted_container().and_then(|it| it.elements.part_types().pop()) {
        return ty;
    }
    let contiguous = || Some(container::contiguous(view.arg().ok()?)?.element.ty);
    match view.ty().adapter() {
        Some(Adapter::Container(it)) => {
            it.keys().and_then(|it| it.mapped).map_or(it.element(), |it| it.ty.ty)
        }
        _ => contiguous().unwrap_or(view.ty()),
    }
}

/// A multimap or a multiset is indexed by position, like a sequence.
fn element(view: &Handle, key: &Bound<PyAny>) -> PyResult<Handle> {
    let has_keys = container::is_map(view.arg().or_raise()?).is_some();
    match has_keys && unique_key(view.ty()).is_none() {
        true => view.nth(key.extract()?).or_raise(),
        false => view.at(&Arena::default().operand(key, &Vec::new)?).or_raise(),
    }
}

/// An element of a vector of objects, if the index is in range.
#[inline]
fn object_at<'py>(
    py: Python<'py>,
    vector: &Handle,
    ty: Type,
    index: usize,
) -> Option<AnyResult<'py>> {
    ty.class()?;
    Some(cpython::instance(py, vector.vector_element(index)?))
}

/// `view[key]`, for a small index, or for a number or a text that the map has.
#[inline]
pub fn quick_item<'py>(view: &Handle, key: &Bound<'py, PyAny>) -> Option<AnyResult<'py>> {
    let py = key.py();
    let Some(Adapter::Container(adapter)) = view.ty().adapter() else { return None };
    if let Some(keys) = adapter.keys() {
        let key = cpython::plain(key).filter(|_| !keys.is_multi)?;
        let pair = container::find(PERMIT, view.arg().ok()?, key).ok()??;
        let simple = results::simple(py, container::parts(pair)?.nth(1)?);
        return simple.or_else(|| Some(results::to_view(py, view.at(&key.into()).ok()?)));
    }
    let index = cpython::index(key)?;
    match NumberVector::with(view, adapter) {
        Some(numbers) => numbers.get(py, view, index).map(Ok),
        None => object_at(py, view, adapter.element(), index)
            .or_else(|| Some(results::nth(py, view, index))),
    }
}

/// `view[key] = value`, for a number in a vector, or for a map of numbers and texts.
#[inline]
pub fn quick_set_item(
    view: &Handle,
    key: &Bound<PyAny>,
    value: &Bound<PyAny>,
) -> Option<PyResult<()>> {
    if let Some(numbers) = NumberVector::of(view) {
        return numbers.set(view, cpython::index(key)?, value).map(Ok);
    }
    keys_of(view.ty())
        .filter(|it| !it.is_multi && !arguments::has_enum(it) && !may_point(view.ty()))?;
    let [key, value] =
        [key, value].map(|it| cpython::plain(it).filter(|it| !it.shape().is_place()));
    Some(view.edit(Edit::Set(&key?.into(), &value?.into())).or_raise())
}

#[pyfunction]
fn length(view: &Bound<PyAny>) -> PyResult<usize> {
    container::len(arg_of(view)?).or_raise()
}

#[pyfunction]
fn contains(view: &Bound<PyAny>, key: &Bound<PyAny>) -> PyResult<bool> {
    handle_of(view)?.contains(&Arena::default().operand(key, &Vec::new)?).or_raise()
}

#[pyfunction]
fn item<'py>(view: &Bound<'py, PyAny>, key: &Bound<'py, PyAny>) -> AnyResult<'py> {
    results::to_view(view.py(), element(handle_of(view)?, key)?)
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
    let vector = handle_of(view)?.clone();
    let element = match vector.ty().adapter() {
        Some(Adapter::Container(it)) if it.walks() == Walks::Array => it.element(),
        _ => return Ok(elements(view)?.try_iter()?.into_any()),
    };
    let (numbers, next) = (NumberVector::of(&vector), Cell::new(0usize));
    cpython::iterator(view.py(), move |py| {
        let index = next.replace(next.get().saturating_add(1));
        match numbers.as_ref().and_then(|it| it.get(py, &vector, index)) {
            Some(number) => Some(Ok(number)),
            None => any_element(py, &vector, element, index, &next),
        }
    })
}

#[inline(never)]
fn any_element<'py>(
    py: Python<'py>,
    vector: &Handle,
    ty: Type,
    index: usize,
    next: &Cell<usize>,
) -> Option<AnyResult<'py>> {
    object_at(py, vector, ty, index).or_else(|| {
        if vector.arg().and_then(container::len).is_ok_and(|len| index >= len) {
            // An iterator that has ended stays so, even if the vector grows.
            next.set(usize::MAX);
            return None;
        }
        Some(results::nth(py, vector, index))
    })
}

/// Calls a function template of the standard library.
#[pyfunction]
fn standard_call<'py>(name: &str, value: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let arguments = cpython::Arguments::positional(std::slice::from_ref(value));
    let result = crate::invoke::call(
        metart::Method::by_compiler(name),
        None,
        arguments,
        crate::invoke::Manner::Plain,
    )?;
    results::to_python(value.py(), result)
}

/// What `view = value` does in C++.
#[pyfunction]
fn assign(view: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
    arguments::assign(handle_of(view)?, value)
}

#[pyfunction]
fn set_item(view: &Bound<PyAny>, key: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
    let (view, arena) = (handle_of(view)?, Arena::default());
    let (key, value) = (arena.operand(key, &Vec::new)?, arena.stored(value, value_type(view))?);
    view.edit(Edit::Set(&key, &value)).or_raise()
}

/// With no index, at the end of a sequence or into a set.
#[pyfunction]
fn insert(view: &Bound<PyAny>, index: Option<usize>, value: &Bound<PyAny>) -> PyResult<()> {
    let (view, arena) = (handle_of(view)?, Arena::default());
    let (index, value) = (
        index.map(|it| Operand::from(metart::Arg::from(it))),
        arena.stored(value, value_type(view))?,
    );
    view.edit(index.as_ref().map_or(Edit::Push(&value), |at| Edit::Insert(at, &value))).or_raise()
}

#[pyfunction]
fn erase(view: &Bound<PyAny>, key: &Bound<PyAny>) -> PyResult<()> {
    handle_of(view)?.edit(Edit::Erase(&Arena::default().operand(key, &Vec::new)?)).or_raise()
}

/// Removes an element of a sequence or a map, and gives it as a value of its own.
#[pyfunction]
fn take<'py>(view: &Bound<'py, PyAny>, key: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let handle = handle_of(view)?;
    handle.check_resizable().or_raise()?;
    if handle.ty().adapted_container().is_some() {
        // This fails, and must do so before the element is moved from.
        erase(view, key)?;
    }
    let value = results::take(view.py(), element(handle, key)?)?;
    erase(view, key).map(|()| value)
}

#[pyfunction]
fn clear(view: &Bound<PyAny>) -> PyResult<()> {
    handle_of(view)?.edit(Edit::Clear).or_raise()
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module: length, contains, item, first, elements, keys, iterate, standard_call, assign, set_item, insert, erase, take, clear)
}
