//! `len`, indexing, iteration, truth and conversions, for the classes that have the means.

use crate::arguments::Arena;
use crate::cpython::{Made, UnderGil};
use crate::errors::{OrRaise, raised};
use crate::function::{Function, Target};
use crate::object::handle_of;
use crate::results;
use metart::managed::parameters::{bare, fitting};
use metart::managed::{self, Edit, Handle, Range};
use metart::model::{FunctionKind, Repr};
use metart::{Arg, Form, Klass, Member, Method, Shape, Type, container};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList, PySlice};
use std::cell::RefCell;
use std::cmp::Reverse;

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

/// The conversions that serve a special method. The one that loses least comes first.
fn conversions(class: Klass, special: &str) -> Vec<Method> {
    let names = class.member_names().into_iter().filter(|name| name.starts_with("operator "));
    let target = |method: Method| {
        let function = method.functions().find(|it| it.kind == FunctionKind::Conversion)?;
        Some(bare(function.result.ty)).filter(|&ty| conversion_name(ty) == Some(special))
    };
    let methods = names.filter_map(|name| class.method(name).ok()).filter(|it| it.is_callable());
    let mut found: Vec<_> = methods.filter_map(|it| Some((it, target(it)?))).collect();
    let is_unsigned = |ty: Type| ty.scalar().is_some_and(|it| it.repr() == Repr::Unsigned);
    found.sort_by_key(|&(_, ty)| (is_unsigned(ty), Reverse(ty.size())));
    found.into_iter().map(|it| it.0).collect()
}

pub fn install(class: Klass, members: &Bound<PyDict>) -> PyResult<()> {
    let py = members.py();
    let method = |name| match class.find_member(name) {
        Ok(Some(Member::Method(method))) if method.is_callable() => Some(method),
        _ => None,
    };
    let nullary = |name| method(name).filter(|&it| fitting(it, 0).next().is_some());
    let alias = |special: &str, method: Method| {
        members.set_item(special, Function::new(py, Target::Method(method))?)
    };

    if nullary("operator!").is_some() {
        members.set_item("__bool__", method_of!(py, __bool__)?)?;
    }
    for special in ["__bool__", "__int__", "__float__", "__str__"] {
        match (special, &conversions(class, special)[..]) {
            ("__int__", [_, _, ..]) => members.set_item(special, method_of!(py, __int__)?)?,
            (_, [best, ..]) => alias(special, *best)?,
            _ => {}
        }
    }
    method("operator()").map_or(Ok(()), |call| alias("__call__", call))?;
    let size = nullary("size").filter(|it| it.functions().all(|it| is_integer(it.result.ty)));
    size.map_or(Ok(()), |size| alias("__len__", size))?;

    if let Some(subscript) = method("operator[]") {
        // With no index to check, it is a call like any other.
        match managed::is_array(class.ty()) || subscript.functions().any(|it| it.is_implicit) {
            true => members.set_item("__getitem__", method_of!(py, __getitem__)?)?,
            false => alias("__getitem__", subscript)?,
        }
        members.set_item("__setitem__", method_of!(py, __setitem__)?)?;
        // Python would otherwise try one index after another, which nothing checks.
        members.set_item("__iter__", py.None())?;
    }
    if managed::is_range(class) {
        members.set_item("__iter__", method_of!(py, __iter__)?)?;
    }
    Ok(())
}

#[pyfunction]
fn __bool__(object: &Bound<PyAny>) -> PyResult<bool> {
    handle_of(object)?.truth().or_raise()
}

/// Of several conversions, the first that does not throw: a variant may allow only its own type.
#[pyfunction]
fn __int__<'py>(object: &Bound<'py, PyAny>) -> Made<'py> {
    let handle = handle_of(object)?;
    let mut outcomes = conversions(Klass::of(handle.ty()).or_raise()?, "__int__")
        .into_iter()
        .map(|method| managed::call(handle.permit(), method, Some(handle), &[]));
    let best =
        outcomes.next().ok_or_else(|| raised!(Mismatch, "a `{}` is no integer", handle.ty()))?;
    let number = best.or_else(|error| outcomes.find_map(Result::ok).ok_or(error));
    results::to_python(object.py(), number.or_raise()?)
}

/// A negative index counts from the end of a class that acts as an array.
fn position<'py>(handle: &Handle, key: &Bound<'py, PyAny>) -> Made<'py> {
    let may_be_index = key.is_instance_of::<PyInt>() || managed::is_array(handle.ty());
    match may_be_index.then(|| key.extract::<isize>()) {
        Some(Ok(..0)) => handle.array_len().or_raise()?.map_or(Ok(key.clone()), |len| key.add(len)),
        _ => Ok(key.clone()),
    }
}

#[pyfunction]
fn __getitem__<'py>(object: &Bound<'py, PyAny>, key: &Bound<'py, PyAny>) -> Made<'py> {
    let (py, handle, arena) = (object.py(), handle_of(object)?, Arena::default());
    if let Ok(slice) = key.cast::<PySlice>()
        && let Some(len) = handle.array_len().or_raise()?
    {
        let range = slice.indices(len as isize)?;
        let at = |step| handle.at(&Arg::from(range.start + range.step * step as isize).into());
        let items = (0..range.slicelength).map(|step| results::to_python(py, at(step).or_raise()?));
        return Ok(PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any());
    }
    let key = position(handle, key)?;
    results::to_python(py, handle.at(&arena.operand(&key, &Vec::new)?).or_raise()?)
}

#[pyfunction]
fn __setitem__(object: &Bound<PyAny>, key: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
    let (handle, arena) = (handle_of(object)?, Arena::default());
    let key = position(handle, key)?;
    let (key, value) = (arena.operand(&key, &Vec::new)?, arena.operand(value, &Vec::new)?);
    handle.edit(Edit::Set(&key, &value)).or_raise()
}

#[pyfunction]
fn __iter__(object: &Bound<PyAny>) -> PyResult<Iterator> {
    let range = handle_of(object)?.range().or_raise()?;
    Ok(Iterator(UnderGil::new(object.py(), RefCell::new(range))))
}

/// Walks an object of the library's.
#[pyclass(frozen, module = "metart._native")]
struct Iterator(UnderGil<RefCell<Range>>);

#[pymethods]
impl Iterator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let next = self.0.get(py).borrow_mut().next();
        next.map(|element| results::to_python(py, element.or_raise()?)).transpose()
    }
}
