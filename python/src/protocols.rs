//! `len`, indexing, iteration, truth and conversions, for the classes that have the means.

use crate::arguments::Arena;
use crate::errors::OrRaise;
use crate::function::{Function, Target};
use crate::instance::handle_of;
use crate::operators::operate;
use crate::raw::{self, UnderGil, method_of};
use crate::results;
use metart::managed::{self, Edit, Handle};
use metart::model::{FunctionKind, Repr};
use metart::{Arg, Form, Klass, Member, Method, Shape, Type, container};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySlice};
use std::cell::Cell;

fn is_integer(ty: Type) -> bool {
    ty.scalar().is_some_and(|it| {
        matches!(it.repr(), Repr::Signed | Repr::Unsigned) && !container::is_character(it)
    })
}

/// The special method that a conversion to `ty` serves.
fn conversion_name(ty: Type) -> Option<&'static str> {
    match ty.scalar().map(|it| it.repr()) {
        Some(Repr::Bool) => Some("__bool__"),
        Some(Repr::Float) => Some("__float__"),
        _ if is_integer(ty) => Some("__int__"),
        _ => (ty.standard().is_some() && container::is_text(Shape::new(ty, Form::Lvalue, true)))
            .then_some("__str__"),
    }
}

pub fn install(class: Klass, members: &Bound<PyDict>) -> PyResult<()> {
    let py = members.py();
    let method = |name| match class.find_member(name) {
        Ok(Some(Member::Method(method))) if method.is_callable() => Some(method),
        _ => None,
    };
    let nullary = |name| method(name).filter(|it| it.functions().any(|it| it.required() == 0));
    let alias = |special: &str, method: Method| {
        members.set_item(special, Function::new(py, Target::Method(method))?)
    };

    if nullary("operator!").is_some() {
        members.set_item("__bool__", method_of!(py, __bool__)?)?;
    }
    for conversion in class
        .member_names()
        .into_iter()
        .filter(|name| name.starts_with("operator "))
        .filter_map(method)
    {
        let function = conversion.functions().find(|it| it.kind == FunctionKind::Conversion);
        let special = function.and_then(|it| conversion_name(crate::arguments::bare(it.result.ty)));
        special.map_or(Ok(()), |special| alias(special, conversion))?;
    }
    method("operator()").map_or(Ok(()), |call| alias("__call__", call))?;
    let size = nullary("size").filter(|it| it.functions().all(|it| is_integer(it.result.ty)));
    size.map_or(Ok(()), |size| alias("__len__", size))?;

    let is_indexed = method("operator[]").is_some();
    if is_indexed {
        members.set_item("__getitem__", method_of!(py, __getitem__)?)?;
        members.set_item("__setitem__", method_of!(py, __setitem__)?)?;
        // Python would otherwise try one index after another, which nothing checks.
        members.set_item("__iter__", py.None())?;
    }
    let has_range = nullary("begin").is_some() && nullary("end").is_some();
    let is_standard =
        class.ty().subobjects().iter().any(|it| it.ty.standard().is_some()) && size.is_some();
    if has_range || is_standard || Handle::is_array(class.ty()) {
        members.set_item("__iter__", method_of!(py, __iter__)?)?;
    }
    Ok(())
}

fn truth(value: Handle) -> PyResult<bool> {
    Ok(value.arg().or_raise()?.number().and_then(|it| it.to_integer()) != Some(0))
}

#[pyfunction]
fn __bool__(object: &Bound<PyAny>) -> PyResult<bool> {
    Ok(!truth(operate("operator!", &[handle_of(object)?])?)?)
}

/// A negative index counts from the end of a class that acts as an array.
fn position<'py>(handle: &Handle, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    match key.extract::<isize>() {
        Ok(..0) => {
            // SAFETY: the user vouches.
            unsafe { handle.array_len() }.or_raise()?.map_or(Ok(key.clone()), |len| key.add(len))
        }
        _ => Ok(key.clone()),
    }
}

#[pyfunction]
fn __getitem__<'py>(
    object: &Bound<'py, PyAny>,
    key: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, handle, arena) = (object.py(), handle_of(object)?, Arena::default());
    // SAFETY: the user vouches.
    unsafe {
        if let Ok(slice) = key.cast::<PySlice>()
            && let Some(len) = handle.array_len().or_raise()?
        {
            let range = slice.indices(len as isize)?;
            let at = |step| handle.at(&Arg::from(range.start + range.step * step as isize).into());
            let items =
                (0..range.slicelength).map(|step| results::to_python(py, at(step).or_raise()?));
            return Ok(PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any());
        }
        let key = position(handle, key)?;
        results::to_python(py, handle.at(&arena.operand(&key, &Vec::new)?).or_raise()?)
    }
}

#[pyfunction]
fn __setitem__(object: &Bound<PyAny>, key: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
    let (handle, arena) = (handle_of(object)?, Arena::default());
    let key = position(handle, key)?;
    let (key, value) = (arena.operand(&key, &Vec::new)?, arena.operand(value, &Vec::new)?);
    // SAFETY: the user vouches.
    unsafe { handle.edit(Edit::Set(&key, &value)) }.or_raise()
}

#[pyfunction]
fn __iter__<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (py, handle) = (object.py(), handle_of(object)?);
    if container::len(handle.arg().or_raise()?).is_ok() {
        return Ok(results::elements(py, handle)?.try_iter()?.into_any());
    }
    // SAFETY: the user vouches, and `PySeqIter_New` takes any object that can be indexed.
    unsafe {
        if Handle::is_array(handle.ty()) {
            return raw::owned(py, pyo3::ffi::PySeqIter_New(object.as_ptr()));
        }
        let bound =
            |name| managed::call(Klass::of(handle.ty())?.method(name)?, Some(handle), &[], &[]);
        let (at, end) = (bound("begin").or_raise()?, bound("end").or_raise()?);
        match handle.between(&at, &end).or_raise()? {
            Some(elements) => {
                let items: PyResult<Vec<_>> =
                    elements.into_iter().map(|it| results::to_view(py, it)).collect();
                Ok(PyList::new(py, items?)?.try_iter()?.into_any())
            }
            None => {
                let walk = Walk { _range: handle.clone(), at, end, stage: Cell::new(Stage::New) };
                Ok(Bound::new(py, Iterator(UnderGil(walk)))?.into_any())
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    New,
    Started,
    Ended,
}

struct Walk {
    _range: Handle,
    at: Handle,
    end: Handle,
    stage: Cell<Stage>,
}

/// Walks a range with the library's own iterators.
#[pyclass(frozen, module = "metart._native")]
struct Iterator(UnderGil<Walk>);

#[pymethods]
impl Iterator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Walk { at, end, stage, .. } = &self.0.0;
        match stage.replace(Stage::Ended) {
            Stage::New => {}
            Stage::Started => drop(operate("operator++", &[at])?),
            Stage::Ended => return Ok(None),
        }
        let has_more = operate("operator!=", &[at, end]).and_then(truth);
        if !has_more.or_else(|_| Ok::<_, PyErr>(!truth(operate("operator==", &[at, end])?)?))? {
            return Ok(None);
        }
        stage.set(Stage::Started);
        let element = operate("operator*", &[at])?;
        let (cursor, value) = (at.arg().or_raise()?, element.arg().or_raise()?);
        // Some iterators hold the element themselves, and overwrite it at each step.
        let is_inside = value.shape().is_place()
            && value.address().addr().wrapping_sub(cursor.address().addr()) < cursor.ty().size();
        results::to_python(py, if is_inside { element.copied().or_raise()? } else { element })
            .map(Some)
    }
}
