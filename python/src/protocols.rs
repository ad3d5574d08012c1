//! `len`, indexing, iteration, truth, `str` and `hash`, for the classes that the model says have them.

use crate::arguments::Arena;
use crate::cpython::{self, AnyResult, Arguments, PERMIT, UnderGil};
use crate::errors::{OrRaise, raised};
use crate::function::{Function, Target};
use crate::invoke::{self, Manner};
use crate::object::{arg_of, handle_of};
use crate::results;
use metart::managed::parameters::{bare, fitting};
use metart::managed::{self, Edit, Handle, Operand, Operator, Range};
use metart::model::{FunctionKind, Repr};
use metart::{Arg, Form, Klass, Member, Method, Shape, Type, container};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySlice, PyString, PyTuple};
use std::cell::RefCell;
use std::cmp::Reverse;

fn is_integer(ty: Type) -> bool {
    ty.scalar()
        .is_some_and(|it| matches!(it.repr(), Repr::Signed | Repr::Unsigned) && !it.is_character())
}

/// The special method that a conversion to `ty` serves.
fn conversion_name(ty: Type) -> Option<&'static str> {
    match ty.scalar().map(|it| it.repr()) {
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

fn method(class: Klass, name: &str) -> Option<Method> {
    match class.find_member(name) {
        Ok(Some(Member::Method(method))) if method.is_callable() => Some(method),
        _ => None,
    }
}

pub fn install(class: Klass, members: &Bound<PyDict>) -> PyResult<()> {
    let (py, protocols) = (members.py(), class.ty().protocols());
    let nullary = |name| method(class, name).filter(|&it| fitting(it, 0).next().is_some());
    let alias = |special: &str, method: Method| {
        members.set_item(special, Function::new(py, Target::Method(method))?)
    };
    // A container that has no view of its own, such as a `std::stack`, has the runtime's methods.
    let is_standard = class.def().is_none() && nullary("size").is_some();
    let is_container = protocols.is_container() || is_standard;

    for special in ["__int__", "__float__", "__str__"] {
        match (special, &conversions(class, special)[..]) {
            ("__int__", [_, _, ..]) => members.set_item(special, method_of!(py, __int__)?)?,
            (_, [best, ..]) => alias(special, *best)?,
            _ => {}
        }
    }
    let has_len = protocols.has_len || is_standard;
    if protocols.truth.is_some()
        || ["operator bool", "operator!"].into_iter().any(|it| nullary(it).is_some())
    {
        members.set_item("__bool__", method_of!(py, __bool__)?)?;
    } else if has_len && !is_container {
        members.set_item("__bool__", method_of!(py, is_true)?)?;
    }
    nullary("size").filter(|_| has_len).map_or(Ok(()), |size| alias("__len__", size))?;
    method(class, "operator()").map_or(Ok(()), |call| alias("__call__", call))?;
    if let Some(subscript) = method(class, "operator[]") {
        // With no index to check, it is a call like any other.
        match protocols.is_sequence
            || subscript.functions().any(|it| it.is_implicit || it.params.len() > 1)
        {
            true => members.set_item("__getitem__", method_of!(py, __getitem__)?)?,
            false => alias("__getitem__", subscript)?,
        }
        members.set_item("__setitem__", method_of!(py, __setitem__)?)?;
        // Python would otherwise try one index after another, which nothing checks.
        members.set_item("__iter__", py.None())?;
    }
    if is_container {
        members.set_item("__iter__", method_of!(py, __iter__)?)?;
    }
    let has_keys = protocols.membership.is_some()
        || (protocols.is_derived_container && method(class, "contains").is_some());
    // Only the elements of a sequence are known to be what `in` asks about.
    if has_keys
        || (is_container
            && !protocols.is_sequence
            && !protocols.is_derived_container
            && !is_standard)
    {
        members.set_item(
            "__contains__",
            if has_keys { method_of!(py, __contains__)? } else { method_of!(py, refuse_in)? },
        )?;
    }
    if protocols.print.is_some() {
        members.set_item("__str__", method_of!(py, __str__)?)?;
    }
    if protocols.hash.is_some() {
        members.set_item("__hash__", method_of!(py, __hash__)?)?;
    }
    if class.def().is_some() && method(class, "operator->").is_some() {
        members.set_item("__getattr__", method_of!(py, __getattr__)?)?;
        members.set_item("__setattr__", method_of!(py, __setattr__)?)?;
    }
    Ok(())
}

/// Has CPython reach the commonest of the special methods with no lookup.
pub fn speed_up(py: Python, class: Klass, made: cpython::Class) {
    let protocols = class.ty().protocols();
    cpython::enable_slots(
        py,
        made,
        protocols.truth.is_some(),
        protocols.is_sequence && method(class, "operator[]").is_some(),
    );
}

#[pyfunction]
fn __bool__(object: &Bound<PyAny>) -> PyResult<bool> {
    handle_of(object)?.truth().or_raise()
}

/// A length of 0 makes only a container false.
#[pyfunction]
fn is_true(_object: &Bound<PyAny>) -> bool {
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
    let answer =
        object.ty().subobjects().iter().find_map(|part| ask(&object.cast(part.ty).ok()?));
    answer
        .ok_or_else(|| raised!(Mismatch, "a `{}` does not have this operation", object.ty()))?
        .or_raise()
}

#[pyfunction]
fn __str__<'py>(object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    cpython::text(object.py(), &by_nearest_base(object, |it| PERMIT.streamed(it))?)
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
    Err(raised!(
        Mismatch,
        "`in` needs a `contains`, `count` or `find`, and `{ty}` has none: search `list(...)` of it"
    ))
}

/// What `operator->` leads to.
fn pointee<'py>(object: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let handle = handle_of(object)?;
    let pointer = handle
        .arrow()
        .or_raise()?
        .ok_or_else(|| raised!(NotFound, "no `operator->` takes this `{}`", handle.shape()))?;
    results::to_view(object.py(), pointer.object().or_raise()?)
}

#[pyfunction]
fn __getattr__<'py>(object: &Bound<'py, PyAny>, name: &Bound<'py, PyString>) -> AnyResult<'py> {
    // Python probes for such names, and means the object itself.
    if name.to_str()?.starts_with("__") {
        return Err(raised!(NotFound, "a `{}` has no `{name}`", handle_of(object)?.ty()));
    }
    pointee(object)?.getattr(name)
}

#[pyfunction]
fn __setattr__(
    object: &Bound<PyAny>,
    name: &Bound<PyString>,
    value: &Bound<PyAny>,
) -> PyResult<()> {
    if object.get_type().hasattr(name)? || object.hasattr("__dict__")? {
        return cpython::object_type(object.py())
            .call_method1("__setattr__", (object, name, value))
            .map(drop);
    }
    pointee(object)?.setattr(name, value)
}

/// The index that a key is in a class that is known to be a sequence. A negative one counts from the end.
fn position(handle: &Handle, key: &Bound<PyAny>) -> PyResult<Option<isize>> {
    let is_index = handle.ty().protocols().is_sequence && crate::enums::argument(key).is_none();
    Ok(match is_index.then(|| key.extract::<isize>()) {
        Some(Ok(index @ ..0)) => handle
            .array_len()
            .or_raise()?
            .map(|len| index + len as isize)
            .map(|it| if it < 0 { index } else { it }),
        Some(Ok(index)) => Some(index),
        _ => None,
    })
}

/// `object[a, b]`, where an `operator[]` takes so many indices.
fn by_indices(object: &Bound<PyAny>, key: &Bound<PyAny>) -> PyResult<Option<Handle>> {
    let Ok(indices) = key.cast::<PyTuple>() else { return Ok(None) };
    let subscript = method(Klass::of(handle_of(object)?.ty()).or_raise()?, "operator[]");
    let subscript =
        subscript.filter(|&it| indices.len() > 1 && fitting(it, indices.len()).next().is_some());
    subscript
        .map(|it| {
            invoke::call(it, Some(object), Arguments::positional(indices.as_slice()), Manner::Plain)
        })
        .transpose()
}

#[pyfunction]
pub fn __getitem__<'py>(object: &Bound<'py, PyAny>, key: &Bound<'py, PyAny>) -> AnyResult<'py> {
    let (py, handle) = (object.py(), handle_of(object)?);
    if let Some(index) = cpython::index(key)
        && let Some(element) = handle.array_element(index).or_raise()?
    {
        return results::of_element(py, element);
    }
    let at = |index: isize| {
        results::of_element(py, handle.at(&Arg::integer(index as i128).into()).or_raise()?)
    };
    if let Some(index) = position(handle, key)? {
        return at(index);
    }
    if let Ok(slice) = key.cast::<PySlice>()
        && let Some(len) = handle.array_len().or_raise()?
    {
        let range = slice.indices(len as isize)?;
        let items = (0..range.slicelength).map(|step| at(range.start + range.step * step as isize));
        return Ok(PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any());
    }
    match by_indices(object, key)? {
        Some(element) => results::to_python(py, element),
        None => results::of_element(
            py,
            handle.at(&Arena::default().operand(key, &Vec::new)?).or_raise()?,
        ),
    }
}

#[pyfunction]
fn __setitem__(object: &Bound<PyAny>, key: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
    let (handle, arena) = (handle_of(object)?, Arena::default());
    if let Some(element) = by_indices(object, key)? {
        return crate::arguments::assign(&element, value);
    }
    let key = match position(handle, key)? {
        Some(index) => Operand::from(Arg::integer(index as i128)),
        None => arena.operand(key, &Vec::new)?,
    };
    handle.edit(Edit::Set(&key, &arena.operand(value, &Vec::new)?)).or_raise()
}

/// A comparison that C++ would rewrite, or one of the result of a `<=>` with 0.
pub fn compare<'py>(
    left: &Bound<'py, PyAny>,
    right: &Bound<'py, PyAny>,
    symbol: &str,
) -> PyResult<Option<bool>> {
    let arena = Arena::default();
    let (Ok(first), Ok(second)) = (arena.operand(left, &Vec::new), arena.operand(right, &Vec::new))
    else {
        return Ok(None);
    };
    Operator::compare(PERMIT, symbol, [first, second]).or_raise()
}

#[pyfunction]
fn __iter__(object: &Bound<PyAny>) -> PyResult<Iterator> {
    Ok(Iterator::new(object.py(), handle_of(object)?.range().or_raise()?))
}

/// The elements from one C++ iterator or pointer up to another.
#[pyfunction]
fn range(begin: &Bound<PyAny>, end: &Bound<PyAny>) -> PyResult<Iterator> {
    let py = begin.py();
    if begin.is_none() && end.is_none() {
        return Ok(Iterator(UnderGil::new(py, RefCell::new(None))));
    }
    // A pointer to an object arrives as that object.
    let as_pointer = |value| {
        let handle = handle_of(value)?;
        let is_iterator = !handle.shape().is_place()
            || handle.is_owner()
            || Klass::of(handle.ty())
                .is_ok_and(|it| it.def().is_none() || method(it, "operator++").is_some());
        if is_iterator { Ok(handle.clone()) } else { handle.address_of().or_raise() }
    };
    Ok(Iterator::new(py, Range::between(&as_pointer(begin)?, &as_pointer(end)?).or_raise()?))
}

/// Walks an object of the library's.
#[pyclass(frozen, module = "metart._native")]
struct Iterator(UnderGil<RefCell<Option<Range>>>);

impl Iterator {
    fn new(py: Python, range: Range) -> Iterator {
        Iterator(UnderGil::new(py, RefCell::new(Some(range))))
    }
}

impl cpython::Next for Iterator {
    #[inline]
    fn next<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let next = self.0.get(py).borrow_mut().as_mut().and_then(Range::next);
        next.map(|element| results::of_element(py, element.or_raise()?)).transpose()
    }
}

#[pymethods]
impl Iterator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        cpython::Next::next(self, py)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    cpython::enable_next::<Iterator>(module.py());
    add_functions!(module: range)
}
