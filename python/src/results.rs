//! Handles as Python values.

use crate::cpython::{self, AnyResult, PERMIT, text};
use crate::errors::OrRaise;
use crate::{class, enums};
use metart::managed::Handle;
use metart::model::{CompositeFamily, Repr, Scalar, TypeKind, ViewFamily};
use metart::standard::Adapter;
use metart::{Arg, Form, Number, Type, container};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyComplex, PyDict, PyList, PySet, PyTuple, PyType};

/// Whether a value is the caller's to take apart.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Taken,
    Viewed,
}

fn none(py: Python<'_>) -> AnyResult<'_> {
    Ok(py.None().into_bound(py))
}

/// A scalar or an enum.
fn number<'py>(py: Python<'py>, ty: Type, number: Number) -> AnyResult<'py> {
    let integer = number.to_integer();
    match (ty.scalar(), integer) {
        (None, Some(value)) => enums::member(py, ty, value),
        (Some(Scalar::Nullptr), _) => none(py),
        (Some(Scalar::Bool), _) => (integer != Some(0)).into_bound_py_any(py),
        (Some(Scalar::Char), Some(byte)) => text(py, &[byte as u8]),
        (Some(scalar), Some(code @ 0..=0x10ffff)) if scalar.is_python_str() => {
            cpython::character(py, code as i32)
        }
        (Some(scalar), _) if scalar.repr() == Repr::Float => number.to_f64().into_bound_py_any(py),
        (_, Some(value)) => value.into_bound_py_any(py),
        (_, None) => number.to_bits(Scalar::UnsignedInt128).into_bound_py_any(py),
    }
}

/// A value that needs no handle: nothing, a number or a text.
#[inline]
pub fn simple<'py>(py: Python<'py>, arg: Arg) -> Option<AnyResult<'py>> {
    if let Some(Adapter::Text(string)) = arg.ty().adapter()
        && string.is_plain()
        && arg.shape().is_place()
    {
        return Some(arg.to_text(PERMIT).or_raise().and_then(|it| text(py, &it)));
    }
    if let Some(value) = arg.number() {
        return Some(number(py, arg.ty(), value));
    }
    if arg.form() == Form::Void || arg.is_null() {
        return Some(none(py));
    }
    let bytes = container::is_text(arg.shape()).then(|| container::text(PERMIT, arg))??;
    let made = bytes.or_raise().and_then(|bytes| text(py, &bytes));
    let kind = arg.ty().standard().map(|it| &it.kind);
    Some(match kind {
        Some(metart::model::StandardKind::String { is_path: true, .. }) => {
            made.and_then(|it| py.import("pathlib")?.call_method1("Path", (it,)))
        }
        _ => made,
    })
}

/// The same, or a pair of such values.
fn simple_or_pair<'py>(py: Python<'py>, arg: Arg) -> Option<AnyResult<'py>> {
    let Some(Adapter::Composite(CompositeFamily::Pair, _)) = arg.ty().adapter() else {
        return simple(py, arg);
    };
    let mut parts = container::parts(arg)?.map(|part| simple(py, part));
    let (first, second) = (parts.next()??, parts.next()??);
    Some(first.and_then(|first| (first, second?).into_bound_py_any(py)))
}

/// An object that the handle owns is taken apart; any other container becomes a view.
#[inline(never)]
pub fn to_python(py: Python<'_>, handle: Handle) -> AnyResult<'_> {
    let mode = if handle.is_owner() { Mode::Taken } else { Mode::Viewed };
    if mode == Mode::Taken && handle.ty().class().is_some() {
        return class::instance(py, handle);
    }
    convert(py, handle, mode)
}

/// A small value that was given by const reference, as a copy that later changes do not reach.
pub fn copied_if_small(handle: Handle) -> PyResult<Handle> {
    let shape = handle.shape();
    match shape.is_const
        && shape.is_place()
        && shape.ty.class().is_some()
        && metart::managed::is_small_value(shape.ty)
    {
        true => handle.copied().map(Handle::into_const).or_raise(),
        false => Ok(handle),
    }
}

/// What a loop or an index has given.
#[inline]
pub fn of_element(py: Python<'_>, handle: Handle) -> AnyResult<'_> {
    let shape = handle.shape();
    match shape.ty.class().filter(|_| shape.is_place()) {
        Some(class) if !class.is_polymorphic || handle.is_owner() => {
            class::instance(py, copied_if_small(handle)?)
        }
        _ => match handle.fixed().and_then(|it| cpython::number(py, &it)) {
            Some(number) => number,
            None => to_python(py, handle),
        },
    }
}

/// A value that stays where it is.
pub fn to_view(py: Python<'_>, handle: Handle) -> AnyResult<'_> {
    convert(py, handle, Mode::Viewed)
}

fn convert(py: Python<'_>, handle: Handle, mode: Mode) -> AnyResult<'_> {
    let arg = handle.arg().or_raise()?;
    let is_object = arg.shape().is_place() && arg.ty().class().is_some();
    if let Some(made) = (!is_object).then(|| simple(py, arg)).flatten() {
        return made;
    }
    let followed = || handle.object().or_raise();
    match (arg.form(), arg.ty().kind()) {
        (Form::Pointer, TypeKind::Class(_)) => class::instance(py, followed()?),
        (Form::Pointer, TypeKind::Standard(_)) => to_view(py, followed()?),
        (Form::Pointer, _) => cpython::wrap_as(&View::Pointer.class(py)?, handle),
        (_, TypeKind::Pointer(_)) => to_view(py, handle.loaded().or_raise()?),
        (_, TypeKind::Class(_)) if mode == Mode::Taken => class::instance(py, extracted(handle)),
        (_, TypeKind::Class(class)) if class.is_polymorphic => class::instance(py, followed()?),
        (_, TypeKind::Class(_)) => class::instance(py, handle),
        (_, TypeKind::Array { len: None, .. }) => to_view(py, handle.loaded().or_raise()?),
        (_, TypeKind::Array { .. }) => collection(py, handle, mode),
        (_, TypeKind::Standard(_)) => standard(py, handle, mode),
        _ => cpython::wrap_as(&cpython::object_type(py), handle),
    }
}

/// An element of something that is taken apart, as an object of its own if it can be moved.
fn extracted(handle: Handle) -> Handle {
    match handle.is_owner() {
        true => handle,
        false => handle.taken().or_else(|_| handle.copied()).unwrap_or(handle),
    }
}

fn standard(py: Python<'_>, handle: Handle, mode: Mode) -> AnyResult<'_> {
    use CompositeFamily as Family;
    let parts = |declared: &[metart::model::Part<metart::Live>]| -> PyResult<Vec<_>> {
        let mode_of = |ty: Type| if ty.referent().is_some() { Mode::Viewed } else { mode };
        let parts = handle.parts().or_raise()?.into_iter().zip(declared);
        parts.map(|(part, declared)| convert(py, part, mode_of(declared.ty.ty))).collect()
    };
    let pointee = |handle: &Handle| match container::smart_pointer(handle.arg().or_raise()?) {
        Some(pointer) if pointer.is_null() => none(py),
        _ => to_view(py, handle.object().or_raise()?),
    };
    match handle.ty().adapter() {
        Some(Adapter::Container(_) | Adapter::Bits(_) | Adapter::Composite(Family::Array, _)) => {
            collection(py, handle, mode)
        }
        Some(Adapter::View(view)) if view.family() != ViewFamily::StringView => {
            collection(py, handle, Mode::Viewed)
        }
        Some(Adapter::Composite(Family::Pair | Family::Tuple, declared)) => {
            PyTuple::new(py, parts(declared)?)?.into_bound_py_any(py)
        }
        Some(Adapter::Composite(Family::Atomic | Family::ReferenceWrapper, declared @ [_])) => {
            Ok(parts(declared)?.remove(0))
        }
        Some(Adapter::Composite(Family::Complex, declared @ [_, _])) => {
            let parts = parts(declared)?;
            PyComplex::from_doubles(py, parts[0].extract()?, parts[1].extract()?)
                .into_bound_py_any(py)
        }
        Some(Adapter::Composite(Family::Empty, _)) if handle.ty().name() == "std::monostate" => {
            none(py)
        }
        Some(Adapter::Choice(_)) if !container::is_expected(handle.ty()) => {
            handle.held().or_raise()?.map_or_else(|| none(py), |held| convert(py, held, mode))
        }
        Some(Adapter::Unique(unique)) if !unique.is_array() && unique.target().ty.is_class() => {
            let handle = if mode == Mode::Taken { extracted(handle) } else { handle };
            match handle.ty().standard().is_some() {
                true => pointee(&handle),
                false => to_python(py, handle),
            }
        }
        Some(Adapter::Shared(shared))
            if !shared.is_array() && !shared.is_weak() && shared.target().ty.is_class() =>
        {
            pointee(&handle)
        }
        _ if mode == Mode::Taken => class::instance(py, extracted(handle)),
        _ => class::instance(py, handle),
    }
}

/// How Python sees a container.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Sequence,
    /// With their scalar, unless they are arrays of it.
    Numbers(Option<Scalar>),
    Map,
    Set,
}

fn kind_of(arg: Arg) -> Kind {
    match (arg.ty().adapter(), container::contiguous(arg)) {
        (Some(Adapter::Container(it)), _) if it.keys().is_some_and(|keys| !keys.is_multi) => {
            if container::is_map(arg) == Some(true) {
                Kind::Map
            } else {
                Kind::Set
            }
        }
        (_, Some(run)) if cpython::format_of(run.element.ty).is_some() => {
            Kind::Numbers(run.element.ty.scalar())
        }
        _ => Kind::Sequence,
    }
}

/// The classes of `metart._views`.
#[derive(Clone, Copy)]
pub enum View {
    Pointer,
    Sequence,
    Numbers,
    Map,
    Set,
}

impl View {
    pub fn class(self, py: Python<'_>) -> PyResult<Bound<'_, PyType>> {
        const NAMES: [&str; 5] = ["Pointer", "SequenceView", "NumberView", "MapView", "SetView"];
        static CLASSES: [PyOnceLock<Py<PyType>>; 5] = [const { PyOnceLock::new() }; 5];
        CLASSES[self as usize].import(py, "metart._views", NAMES[self as usize]).cloned()
    }
}

/// The class of a view of this value, if it is a container.
pub fn view_class<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Option<Bound<'py, PyType>>> {
    use {
        Adapter::{Bits, Composite, Container},
        CompositeFamily::Array,
    };
    if !matches!(
        handle.ty().adapter(),
        None | Some(Container(_) | Bits(_) | Adapter::View(_) | Composite(Array, _))
    ) {
        return Ok(None);
    }
    let view = match kind_of(handle.arg().or_raise()?) {
        Kind::Sequence => View::Sequence,
        Kind::Numbers(_) => View::Numbers,
        Kind::Map => View::Map,
        Kind::Set => View::Set,
    };
    view.class(py).map(Some)
}

/// Whether values of a type become Python values that are equal, and hash alike, when they are.
fn is_hashable(ty: Type) -> bool {
    match ty.adapter() {
        Some(Adapter::Text(_)) => true,
        Some(Adapter::View(view)) => view.family() == ViewFamily::StringView,
        Some(Adapter::Composite(CompositeFamily::Pair | CompositeFamily::Tuple, parts)) => {
            parts.iter().all(|it| is_hashable(it.ty.ty))
        }
        _ => ty.storage_scalar().is_some(),
    }
}

fn collection(py: Python<'_>, handle: Handle, mode: Mode) -> AnyResult<'_> {
    let kind = kind_of(handle.arg().or_raise()?);
    let has_plain_keys = match (kind, handle.ty().adapter()) {
        (Kind::Map | Kind::Set, Some(Adapter::Container(it))) => {
            it.keys().is_some_and(|keys| is_hashable(keys.key))
        }
        _ => true,
    };
    if mode == Mode::Viewed || !has_plain_keys {
        let handle = if mode == Mode::Taken { extracted(handle) } else { handle };
        let class = view_class(py, &handle)?.unwrap_or_else(|| cpython::object_type(py));
        return cpython::wrap_as(&class, handle);
    }
    let items = list(py, &handle, mode)?;
    match kind {
        Kind::Numbers(Some(scalar)) => cpython::numbers(items, scalar),
        Kind::Sequence | Kind::Numbers(None) => Ok(items.into_any()),
        Kind::Map => PyDict::from_sequence(&items)?.into_bound_py_any(py),
        Kind::Set => PySet::new(py, items)?.into_bound_py_any(py),
    }
}

fn list<'py>(py: Python<'py>, handle: &Handle, mode: Mode) -> PyResult<Bound<'py, PyList>> {
    let container = handle.arg().or_raise()?;
    if let Some(numbers) = cpython::numbers_in(py, container) {
        return numbers;
    }
    let plain =
        container::elements(container).or_raise()?.map(|element| simple_or_pair(py, element));
    let items: Vec<_> = match plain.collect::<Option<PyResult<_>>>() {
        Some(items) => items?,
        None => handle
            .elements()
            .or_raise()?
            .into_iter()
            .map(|it| convert(py, it, mode))
            .collect::<PyResult<_>>()?,
    };
    PyList::new(py, items)
}

/// The elements of a container that stays as it is.
pub fn elements<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Bound<'py, PyList>> {
    list(py, handle, Mode::Viewed)
}

/// One of them.
pub fn nth<'py>(py: Python<'py>, handle: &Handle, index: usize) -> AnyResult<'py> {
    let may_be_simple = !matches!(handle.ty().adapter(), Some(Adapter::Container(it)) if it.element().class().is_some());
    let element = || container::nth(handle.arg().ok()?, index).ok();
    let plain = may_be_simple.then(|| simple_or_pair(py, element()?)).flatten();
    plain.unwrap_or_else(|| to_view(py, handle.nth(index).or_raise()?))
}

/// The keys of a map.
pub fn keys<'py>(py: Python<'py>, map: &Handle) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let pairs = container::elements(map.arg().or_raise()?).or_raise()?;
    let plain = pairs.map(|pair| simple(py, container::parts(pair)?.next()?));
    plain.collect::<Option<_>>().unwrap_or_else(|| {
        let key = |pair: &Handle| to_view(py, pair.nth(0).or_raise()?);
        map.elements().or_raise()?.iter().map(key).collect()
    })
}

/// The value of an element that is about to be removed.
pub fn salvage(py: Python<'_>, element: Handle) -> AnyResult<'_> {
    convert(py, element, Mode::Taken)
}
