//! Calls whose object or arguments are replicated, and their results.

use crate::arguments::Arena;
use crate::cpython::{self, AnyResult, Arguments, CallCache, PERMIT, Replicated};
use crate::errors::OrRaise;
use crate::object;
use crate::operators::Operator;
use crate::replicated::{lending_parts, reference_in};
use crate::results::{self, View};
use metart::managed::parameters::parameter_types;
use metart::managed::{self, Operand};
use metart::model::python::{self as names, OperatorKind};
use metart::{Method, container};
use metart_remote::replica::{self, Reference, Returned};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PySet, PyTuple};
use smallvec::SmallVec;

/// The Python object for a reference, whose local object is of `class`.
pub fn proxy<'py>(class: &Bound<'py, PyAny>, reference: Reference) -> AnyResult<'py> {
    static CLASS_FOR: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = class.py();
    let class = CLASS_FOR
        .import(py, "metart._replicated", "class_for")?
        .call1((class, reference.ty().array_class().is_some()))?;
    class.call1((Replicated::new(py, reference),))
}

pub fn to_list(py: Python<'_>, all: Vec<Returned>) -> PyResult<Bound<'_, PyList>> {
    PyList::new(py, all.into_iter().map(|it| to_python(py, it)).collect::<PyResult<Vec<_>>>()?)
}

pub fn entries<'py>(py: Python<'py>, map: &Reference) -> PyResult<Bound<'py, PyList>> {
    let entry = |(key, value)| Ok((to_python(py, key)?, to_python(py, value)?));
    let _reading = map.read().or_raise()?;
    PyList::new(py, map.entries().or_raise()?.into_iter().map(entry).collect::<PyResult<Vec<_>>>()?)
}

/// As a local call would give it, but whatever leads into the replica is replicated too.
pub fn to_python(py: Python<'_>, Returned { handle, reference }: Returned) -> AnyResult<'_> {
    let Some(reference) = reference else {
        return results::to_python(py, handle.copied_if_small().or_raise()?);
    };
    let reading = reference.hold().or_raise()?;
    let local = results::to_view(py, reference.view(&reading).or_raise()?)?;
    let is = |view: View| local.is_instance(view.class(py)?.as_any());
    if let Ok(tuple) = local.cast::<PyTuple>() {
        let parts =
            (0..tuple.len()).map(|index| reference.nth(index)).collect::<metart::Result<_>>();
        Ok(to_list(py, parts.or_raise()?)?.to_tuple().into_any())
    } else if cpython::handle_in(&local).is_none() || is(View::Pointer)? {
        Ok(local)
    } else if reference.is_copy() && is(View::Sequence)? {
        to_list(py, reference.elements().or_raise()?).map(Bound::into_any)
    } else if reference.is_copy() && is(View::Set)? {
        PySet::new(py, to_list(py, reference.elements().or_raise()?)?)?.into_bound_py_any(py)
    } else if reference.is_copy() && is(View::Map)? {
        PyDict::from_sequence(entries(py, &reference)?.as_any()).map(Bound::into_any)
    } else {
        proxy(local.get_type().as_any(), reference)
    }
}

/// Converts the arguments of `method`, and gives them to `action` with their keywords.
pub fn with_operands<'py, T>(
    method: Method,
    arguments: Arguments<'_, 'py>,
    action: impl FnOnce(&Arena<'py>, &[Operand], &[&str]) -> PyResult<T>,
) -> PyResult<T> {
    let mut keywords = SmallVec::<[_; 4]>::new();
    for keyword in arguments.keywords {
        keywords.push(keyword.to_str().map(names::unescaped)?);
    }
    let (arena, mut operands) = (Arena::default(), SmallVec::<[_; 4]>::new());
    arena.lends_replicas.set(true);
    for (index, value) in arguments.values.iter().enumerate() {
        operands.push(arena.operand(value, &|| {
            parameter_types(method, arguments.values.len(), &keywords, index)
        })?);
    }
    action(&arena, &operands, &keywords)
}

pub fn call<'py>(
    py: Python<'py>,
    method: Method,
    this: Option<&Bound<'py, PyAny>>,
    arguments: Arguments<'_, 'py>,
) -> AnyResult<'py> {
    with_operands(method, arguments, |arena, operands, keywords| {
        let returned = match this.and_then(reference_in) {
            Some(reference) => lending_parts(|| reference.invoke(method, operands, keywords)),
            None => {
                let lent = Vec::from_iter(arena.replicated.borrow().iter().map(|it| it.0.clone()));
                let this = this.map(object::handle_of).transpose()?;
                lending_parts(|| {
                    replica::call_with_parts(PERMIT, method, this, operands, keywords, &lent)
                })
            }
        };
        arena.finish()?;
        to_python(py, returned.or_raise()?)
    })
}

/// Its first argument is the object, unless a static overload is meant.
pub fn method<'py>(
    py: Python<'py>,
    method: Method,
    arguments: Arguments<'_, 'py>,
) -> AnyResult<'py> {
    match arguments
        .split_first()
        .filter(|it| reference_in(it.0).is_some() || cpython::handle_in(it.0).is_some())
    {
        Some((this, rest)) => call(py, method, Some(this), rest),
        None => call(py, method, None, arguments),
    }
}

pub fn operator<'py>(operator: &Operator, values: &[Bound<'py, PyAny>]) -> AnyResult<'py> {
    let (py, kind, arena) = (values[0].py(), operator.method.kind, Arena::default());
    let mut operands = values.to_vec();
    if kind == OperatorKind::Reflected {
        operands.reverse();
    }
    arena.lends_replicas.set(true);
    let converted =
        operands.iter().map(|it| arena.operand(it, &Vec::new)).collect::<PyResult<Vec<_>>>();
    let args = Vec::from_iter(converted.iter().flatten().map(Operand::arg));
    let found = managed::Operator::find(&operator.method.operator, &args)
        .filter(|_| kind != OperatorKind::Comparison);
    let Some(found) = found.filter(|_| converted.is_ok()) else {
        let locals = values.iter().map(local).collect::<PyResult<Vec<_>>>()?;
        return operator.apply(&locals, &CallCache::default());
    };
    let (this, rest) =
        if found.is_member { (operands.first(), &operands[1..]) } else { (None, &operands[..]) };
    let result = call(py, found.method, this, Arguments::positional(rest))?;
    Ok(if kind == OperatorKind::InPlace { operands[0].clone() } else { result })
}

/// A replicated object's local one, as const and up to date. Any other value is unchanged.
pub fn local<'py>(value: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let Some(reference) = reference_in(value) else { return Ok(value.clone()) };
    let handle = reference.read().and_then(|it| reference.view(&it)).or_raise()?;
    let is_text = container::is_text(handle.shape());
    if is_text {
        cpython::instance(value.py(), handle)
    } else {
        results::to_view(value.py(), handle)
    }
}
