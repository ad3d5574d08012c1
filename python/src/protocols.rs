//! `len`, indexing, iteration, truth, `str` and `hash`, for the classes that the model says have them.

use crate::arguments::Arena;
use crate::cpython::{self, AnyResult, Arguments, PERMIT};
use crate::errors::{OrRaise, raised};
use crate::function::{Function, Target};
use crate::invoke::{self, Manner};
use crate::object::{arg_of, ask_proxy, handle_of};
use crate::results;
use metart::managed::parameters::fitting;
use metart::managed::{self, Edit, Elements, Handle, Operand, conversions};
use metart::model::{ClassAdapter, python};
use metart::{Arg, Klass, Method, container};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySlice, PyString, PyTuple};
use std::borrow::Cow;
use std::cell::RefCell;

fn method(class: Klass, name: &str) -> Option<Method> {
    class.method(name).ok().filter(|it| it.is_callable())
}

pub fn install(class: Klass, members: &Bound<PyDict>) -> PyResult<()> {
    let (py, mut protocols) = (members.py(), class.ty().protocols().clone());
    let nullary = |name| method(class, name).filter(|&it| fitting(it, 0).next().is_some());
    let alias =
        |special, method| members.set_item(special, Function::new(py, Target::Method(method))?);
    // A standard container that has no view, such as a `std::stack`, has the runtime's methods.
    if class.def().is_none() && nullary("size").is_some() {
        (protocols.has_len, protocols.is_derived_container) = (true, true);
    }
    // Its loops and its `operator<<` are compiled when they are first used.
    if class.ty().is_deferred() && nullary("begin").and(nullary("end")).is_some() {
        protocols.is_derived_container = class.ty().array_class().is_none();
    }
    if class.def().is_some() && class.name().contains('<') && metart::templates::is_active() {
        members.set_item("__str__", method_of!(py, print_instance)?)?;
    }
    for special in ["__int__", "__float__", "__str__"] {
        match (special, &conversions(class, special)[..]) {
            ("__int__", [_, _, ..]) => members.set_item(special, method_of!(py, __int__)?)?,
            (_, [best, ..]) => alias(special, *best)?,
            _ => {}
        }
    }
    if class.ty().adapted_character().is_some() {
        members.set_item("__str__", method_of!(py, adapted_text)?)?;
    }
    method(class, "operator()").map_or(Ok(()), |call| alias("__call__", call))?;
    if let Some(subscript) = method(class, "operator[]") {
        let is_special = subscript.functions().any(|it| it.is_implicit || it.params.len() > 1);
        // With no index to check, it is a call like any other.
        match protocols.is_sequence || is_special {
            true => members.set_item("__getitem__", method_of!(py, __getitem__)?)?,
            false => alias("__getitem__", subscript)?,
        }
        members.set_item("__setitem__", method_of!(py, __setitem__)?)?;
        // Python would otherwise try one index after another, which nothing checks.
        members.set_item("__iter__", py.None())?;
    }
    if class.def().is_some() && method(class, "operator->").is_some() {
        members.set_item("__getattr__", method_of!(py, __getattr__)?)?;
        members.set_item("__setattr__", method_of!(py, __setattr__)?)?;
    }
    // Python would answer `in` by a loop, but only a sequence's elements are known to be its keys.
    if protocols.is_derived_container && method(class, "contains").is_some() {
        members.set_item("__contains__", method_of!(py, __contains__)?)?;
    } else if protocols.is_container() && !protocols.is_sequence && !protocols.is_derived_container
    {
        members.set_item("__contains__", method_of!(py, refuse_in)?)?;
    }
    let is_optional =
        matches!(class.ty().class_adapter(), Some(ClassAdapter::Choice(it)) if it.is_optional);
    let has_truth = is_optional
        || protocols.truth.is_some()
        || nullary("operator bool").or(nullary("operator!")).is_some();
    for special in python::protocol_methods(&protocols).chain(has_truth.then_some("__bool__")) {
        let implementation = match (special, nullary("size")) {
            ("__len__", Some(size)) => Function::of(py, size),
            ("__iter__", _) => method_of!(py, __iter__),
            ("__bool__", _) if has_truth => method_of!(py, __bool__),
            ("__bool__", _) => method_of!(py, always_true),
            ("__contains__", _) => method_of!(py, __contains__),
            ("__str__", _) => method_of!(py, __str__),
            ("__hash__", _) => method_of!(py, __hash__),
            _ => continue,
        };
        members.set_item(special, implementation?)?;
    }
    Ok(())
}

/// Has CPython reach the commonest of the special methods with no lookup, and an array's memory.
pub fn speed_up(py: Python, class: Klass, made: cpython::Class) {
    let protocols = class.ty().protocols();
    let is_array = class.ty().array_class().is_some();
    let is_sequence = protocols.is_sequence && !is_array && method(class, "operator[]").is_some();
    cpython::enable_slots(py, made, protocols.truth.is_some(), is_sequence);
    if is_array {
        cpython::enable_buffer(py, made);
    }
}

#[pyfunction]
fn __bool__(object: &Bound<PyAny>) -> PyResult<bool> {
    handle_of(object)?.truth().or_raise()
}

#[pyfunction]
fn always_true(_object: &Bound<PyAny>) -> bool {
    true
}

/// Of several conversions, the first that does not throw: a variant may allow only its own type.
#[pyfunction]
fn __int__<'py>(object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let handle = handle_of(object)?;
    let mut outcomes = conversions(Klass::of(handle.ty()).or_raise()?, "__int__")
        .into_iter()
        .map(|method| managed::call(handle.permit(), method, Some(handle), &[]));
    let best =
        outcomes.next().ok_or_else(|| raised!(Mismatch, "a `{}` is no integer", handle.ty()))?;
    let number = best.or_else(|error| outcomes.find_map(Result::ok).ok_or(error));
    results::to_python(object.py(), number.or_raise()?)
}

/// A derived class inherits the special method, and may have no entry of its own for it.
fn by_nearest_base<T>(
    object: &Bound<PyAny>,
    ask: impl Fn(&Arg) -> Option<metart::Result<T>>,
) -> PyResult<T> {
    let object = arg_of(object)?;
    let lacking = || raised!(Mismatch, "a `{}` does not have this operation", object.ty());
    let mut bases = object.ty().subobjects().iter();
    bases.find_map(|base| ask(&object.cast(base.ty).ok()?)).ok_or_else(lacking)?.or_raise()
}

#[pyfunction]
fn __str__<'py>(object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    cpython::text(object.py(), &by_nearest_base(object, |it| PERMIT.streamed(it))?)
}

#[pyfunction]
fn print_instance<'py>(object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let Some(printer) = Method::printer(arg_of(object)?) else {
        return object.repr().map(Bound::into_any);
    };
    let arguments = Arguments::positional(std::slice::from_ref(object));
    results::to_python(object.py(), invoke::call(printer, None, arguments, Manner::Plain)?)
}

#[pyfunction]
fn adapted_text<'py>(object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let text = |it: &Arg| Some(container::text(PERMIT, *it)?.map(Cow::into_owned));
    cpython::text(object.py(), &by_nearest_base(object, text)?)
}

#[pyfunction]
fn __hash__(object: &Bound<PyAny>) -> PyResult<isize> {
    by_nearest_base(object, |it| PERMIT.hash(it)).map(|it| it as isize)
}

#[pyfunction]
fn __contains__(object: &Bound<PyAny>, key: &Bound<PyAny>) -> PyResult<bool> {
    handle_of(object)?.contains(&Arena::default().operand(key, &Vec::new)?).or_raise()
}

#[pyfunction]
fn refuse_in(object: &Bound<PyAny>, _key: &Bound<PyAny>) -> PyResult<bool> {
    let ty = handle_of(object)?.ty();
    let cure = "search `list(...)` of it";
    Err(raised!(
        Mismatch,
        "`in` needs a `contains`, `count` or `find`, and `{ty}` has none: {cure}"
    ))
}

/// What `operator->` leads to.
fn arrow_target(object: &Bound<PyAny>) -> PyResult<Handle> {
    let handle = handle_of(object)?;
    let lacking = || raised!(NotFound, "no `operator->` takes this `{}`", handle.shape());
    let pointer = handle.arrow().or_raise()?.ok_or_else(lacking)?;
    pointer.object().or_raise()
}

#[pyfunction]
fn __getattr__<'py>(object: &Bound<'py, PyAny>, name: &Bound<'py, PyString>) -> AnyResult<'py> {
    // Python probes for such names, and means the object itself.
    if name.to_str()?.starts_with("__") {
        return Err(raised!(NotFound, "a `{}` has no `{name}`", handle_of(object)?.ty()));
    }
    let target = arrow_target(object)?;
    match part_of_pair(&target, name)? {
        Some(part) => results::to_view(object.py(), part),
        None => results::to_view(object.py(), target)?.getattr(name),
    }
}

/// `it->first` or `it->second`, which a tuple would lack.
fn part_of_pair(pair: &Handle, name: &Bound<PyString>) -> PyResult<Option<Handle>> {
    let Some(index) = ["first", "second"].iter().position(|it| name == *it) else {
        return Ok(None);
    };
    pair.ty().standard().map(|_| pair.at(&Arg::from(index).into()).or_raise()).transpose()
}

#[pyfunction]
fn __setattr__(
    object: &Bound<PyAny>,
    name: &Bound<PyString>,
    value: &Bound<PyAny>,
) -> PyResult<()> {
    if object.get_type().hasattr(name)? || object.hasattr("__dict__")? {
        let base = match object.is_instance_of::<PyBaseException>() {
            true => object.py().get_type::<PyBaseException>(),
            false => cpython::object_type(object.py()),
        };
        return base.call_method1("__setattr__", (object, name, value)).map(drop);
    }
    let target = arrow_target(object)?;
    match part_of_pair(&target, name)? {
        Some(part) => crate::arguments::assign(&part, value),
        None => results::to_view(object.py(), target)?.setattr(name, value),
    }
}

/// The index that a key stands for, if the class is a sequence. A negative one counts from the end.
fn position(handle: &Handle, key: &Bound<PyAny>) -> PyResult<Option<isize>> {
    let is_index = handle.ty().protocols().is_sequence && crate::enums::argument(key).is_none();
    let Some(Ok(index)) = is_index.then(|| key.extract::<isize>()) else { return Ok(None) };
    let len = if index < 0 { handle.sequence_len().or_raise()? } else { Some(0) };
    // One that is still negative is left as it was given, for the error message.
    Ok(len.map(|len| Some(index + len as isize).filter(|&it| it >= 0).unwrap_or(index)))
}

/// `object[a, b]`, if an `operator[]` takes that many indices.
fn by_indices(object: &Bound<PyAny>, key: &Bound<PyAny>) -> PyResult<Option<Handle>> {
    let Ok(indices @ [_, _, ..]) = key.cast::<PyTuple>().map(|it| it.as_slice()) else {
        return Ok(None);
    };
    let subscript = method(Klass::of(handle_of(object)?.ty()).or_raise()?, "operator[]");
    let call = |it| invoke::call(it, Some(object), Arguments::positional(indices), Manner::Plain);
    subscript.filter(|&it| fitting(it, indices.len()).next().is_some()).map(call).transpose()
}

#[pyfunction]
pub fn __getitem__<'py>(object: &Bound<'py, PyAny>, key: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let (py, handle) = (object.py(), handle_of(object)?);
    if let Some(index) = cpython::index(key)
        && let Some(element) = handle.sequence_element(index).or_raise()?
    {
        return results::of_element(py, element);
    }
    let at = |key: Operand| results::of_element(py, handle.at(&key).or_raise()?);
    let at_index = |index: isize| at(Arg::integer(index as i128).into());
    if let Some(index) = position(handle, key)? {
        return at_index(index);
    }
    if let Ok(slice) = key.cast::<PySlice>()
        && let Some(len) = handle.sequence_len().or_raise()?
    {
        let range = slice.indices(len as isize)?;
        let items =
            (0..range.slicelength as isize).map(|it| at_index(range.start + range.step * it));
        return Ok(PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any());
    }
    match by_indices(object, key)? {
        Some(element) => results::to_python(py, element),
        None => at(Arena::default().operand(key, &Vec::new)?),
    }
}

#[pyfunction]
pub fn __setitem__(
    object: &Bound<PyAny>,
    key: &Bound<PyAny>,
    value: &Bound<PyAny>,
) -> PyResult<()> {
    let (handle, arena) = (handle_of(object)?, Arena::default());
    if let Some(element) = by_indices(object, key)? {
        return crate::arguments::assign(&element, value);
    }
    let key = match position(handle, key)? {
        Some(index) => Operand::from(Arg::integer(index as i128)),
        None => arena.operand(key, &Vec::new)?,
    };
    match handle.ty().class().is_some() && container::is_map(arg_of(object)?).is_none() {
        true => crate::arguments::assign(&handle.at(&key).or_raise()?, value),
        false => handle.edit(Edit::Set(&key, &arena.operand(value, &Vec::new)?)).or_raise(),
    }
}

fn iterator(py: Python, elements: Elements) -> AnyResult {
    let elements = RefCell::new(elements);
    cpython::iterator(py, move |py| {
        let next = elements.borrow_mut().next()?;
        Some(next.or_raise().and_then(|it| results::of_element(py, it)))
    })
}

#[pyfunction]
fn __iter__<'py>(object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    iterator(object.py(), handle_of(object)?.iterate().or_raise()?)
}

/// The elements from one C++ iterator or pointer up to another.
#[pyfunction]
fn range<'py>(begin: &Bound<'py, PyAny>, end: &Bound<'py, PyAny>) -> AnyResult<'py> {
    if begin.is_none() && end.is_none() {
        return cpython::iterator(begin.py(), |_| None);
    }
    if let Some(elements) = ask_proxy(begin, "_metart_range_", (end,)) {
        return elements;
    }
    let as_pointer = |value| handle_of(value)?.as_iterator().or_raise();
    iterator(begin.py(), as_pointer(begin)?.iterate_to(&as_pointer(end)?).or_raise()?)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    add_functions!(module: range)
}
