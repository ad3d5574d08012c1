//! Handles as Python values.

use crate::builtins::{is_common, new_scalar};
use crate::errors::OrRaise;
use crate::{class, enums, export, instance, raw};
use metart::managed::Handle;
use metart::model::{CompositeFamily, Repr, Scalar, TypeKind, ViewFamily};
use metart::standard::Adapter;
use metart::{Arg, Form, Number, Type, container};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyComplex, PyDict, PyList, PySet, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, ffi};

type Converted<'py> = PyResult<Bound<'py, PyAny>>;

/// Whether a value is the caller's to take apart.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Taken,
    Viewed,
}

fn none(py: Python<'_>) -> Converted<'_> {
    Ok(py.None().into_bound(py))
}

/// A scalar or an enum.
fn number<'py>(py: Python<'py>, ty: Type, number: Number) -> Converted<'py> {
    let integer = number.to_integer();
    match (ty.scalar(), integer) {
        (None, Some(value)) => enums::member(py, ty, value),
        (Some(Scalar::Nullptr), _) => none(py),
        (Some(Scalar::Bool), _) => (integer != Some(0)).into_bound_py_any(py),
        (Some(Scalar::Char), Some(byte)) => text(py, &[byte as u8]),
        (Some(Scalar::Wchar | Scalar::Char16 | Scalar::Char32), Some(code @ 0..=0x10ffff)) => {
            // SAFETY: the code point is in range.
            unsafe { raw::owned(py, ffi::PyUnicode_FromOrdinal(code as _)) }
        }
        (Some(scalar), _) if scalar.repr() == Repr::Float => number.to_f64().into_bound_py_any(py),
        (_, Some(value)) => value.into_bound_py_any(py),
        (_, None) => number.to_bits(Scalar::UnsignedInt128).into_bound_py_any(py),
    }
}

pub fn text<'py>(py: Python<'py>, bytes: &[u8]) -> Converted<'py> {
    // SAFETY: it is given the bytes and their number.
    unsafe {
        raw::owned(
            py,
            ffi::PyUnicode_DecodeUTF8(
                bytes.as_ptr().cast(),
                bytes.len() as isize,
                c"surrogateescape".as_ptr(),
            ),
        )
    }
}

/// A value that needs no handle: nothing, a number or a text.
fn simple<'py>(py: Python<'py>, arg: Arg) -> Option<Converted<'py>> {
    if let Some(value) = arg.number() {
        return Some(number(py, arg.ty(), value));
    }
    if arg.form() == Form::Void || arg.is_null() {
        return Some(none(py));
    }
    // SAFETY: the user vouches that a pointer to characters leads to a C string.
    let bytes = container::is_text(arg.shape()).then(|| unsafe { container::text(arg) })??;
    let made = bytes.or_raise().and_then(|bytes| text(py, &bytes));
    let kind = arg.ty().standard().map(|it| &it.kind);
    Some(match kind {
        Some(metart::model::StandardKind::String { is_path: true, .. }) => {
            made.and_then(|it| py.import("pathlib")?.call_method1("Path", (it,)))
        }
        _ => made,
    })
}

/// An object that the handle owns is taken apart; any other container becomes a view.
#[inline(never)]
pub fn to_python(py: Python<'_>, handle: Handle) -> Converted<'_> {
    let mode = if handle.is_owner() { Mode::Taken } else { Mode::Viewed };
    if mode == Mode::Taken && handle.ty().class().is_some() {
        return class::instance(py, handle);
    }
    convert(py, handle, mode)
}

/// A value that stays where it is.
pub fn to_view(py: Python<'_>, handle: Handle) -> Converted<'_> {
    convert(py, handle, Mode::Viewed)
}

fn convert(py: Python<'_>, handle: Handle, mode: Mode) -> Converted<'_> {
    let arg = handle.arg().or_raise()?;
    let is_object = arg.shape().is_place() && arg.ty().class().is_some();
    if let Some(made) = (!is_object).then(|| simple(py, arg)).flatten() {
        return made;
    }
    // SAFETY: the user vouches.
    let followed = || unsafe { handle.object() }.or_raise();
    match (arg.form(), arg.ty().kind()) {
        (Form::Pointer, TypeKind::Class(_)) => class::instance(py, followed()?),
        (Form::Pointer, TypeKind::Standard(_)) => to_view(py, followed()?),
        (Form::Pointer, _) => instance::wrap_as(&view_named(py, "Pointer")?, handle),
        (_, TypeKind::Pointer(_)) => to_view(py, handle.loaded().or_raise()?),
        (_, TypeKind::Class(_)) if mode == Mode::Taken => class::instance(py, extracted(handle)),
        (_, TypeKind::Class(class)) if class.is_polymorphic => class::instance(py, followed()?),
        (_, TypeKind::Class(_)) => class::instance(py, handle),
        (_, TypeKind::Array { len: None, .. }) => to_view(py, handle.loaded().or_raise()?),
        (_, TypeKind::Array { .. }) => collection(py, handle, mode),
        (_, TypeKind::Standard(_)) => standard(py, handle, mode),
        _ => instance::wrap_as(&instance::OBJECT.bind(py), handle),
    }
}

/// An element of something that is taken apart, as an object of its own if it can be moved.
fn extracted(handle: Handle) -> Handle {
    match handle.is_owner() {
        true => handle,
        false => handle.taken().or_else(|_| handle.copied()).unwrap_or(handle),
    }
}

fn standard(py: Python<'_>, handle: Handle, mode: Mode) -> Converted<'_> {
    use CompositeFamily as Family;
    let parts = |declared: &[metart::model::Part<metart::Live>]| -> PyResult<Vec<_>> {
        let mode_of = |ty: Type| if ty.referent().is_some() { Mode::Viewed } else { mode };
        let parts = handle.parts().or_raise()?.into_iter().zip(declared);
        parts.map(|(part, declared)| convert(py, part, mode_of(declared.ty.ty))).collect()
    };
    let pointee = |handle: &Handle| match container::smart_pointer(handle.arg().or_raise()?) {
        Some(pointer) if pointer.is_null() => none(py),
        // SAFETY: a smart pointer is null or valid.
        _ => to_view(py, unsafe { handle.object() }.or_raise()?),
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
        Some(Adapter::Choice(_)) => {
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
    Numbers(Type),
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
        (_, Some(run)) if export::format_of(run.element.ty).is_some() => {
            Kind::Numbers(run.element.ty)
        }
        _ => Kind::Sequence,
    }
}

pub fn view_named<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyType>> {
    static VIEWS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let views = VIEWS.get_or_try_init(py, || py.import("metart._views").map(Bound::unbind))?;
    Ok(views.bind(py).getattr(name)?.cast_into()?)
}

/// The class of a view of this value, if it is a container.
pub fn view_class<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Option<Bound<'py, PyType>>> {
    use {Adapter::*, CompositeFamily::Array};
    if !matches!(
        handle.ty().adapter(),
        None | Some(Container(_) | Bits(_) | View(_) | Composite(Array, _))
    ) {
        return Ok(None);
    }
    let name = match kind_of(handle.arg().or_raise()?) {
        Kind::Sequence => "SequenceView",
        Kind::Numbers(_) => "NumberView",
        Kind::Map => "MapView",
        Kind::Set => "SetView",
    };
    view_named(py, name).map(Some)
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

fn collection(py: Python<'_>, handle: Handle, mode: Mode) -> Converted<'_> {
    let kind = kind_of(handle.arg().or_raise()?);
    let has_plain_keys = match (kind, handle.ty().adapter()) {
        (Kind::Map | Kind::Set, Some(Adapter::Container(it))) => {
            it.keys().is_some_and(|keys| is_hashable(keys.key))
        }
        _ => true,
    };
    if mode == Mode::Viewed || !has_plain_keys {
        let handle = if mode == Mode::Taken { extracted(handle) } else { handle };
        let class = view_class(py, &handle)?.unwrap_or_else(|| instance::OBJECT.bind(py));
        return instance::wrap_as(&class, handle);
    }
    let items = list(py, &handle, mode)?;
    match kind {
        Kind::Numbers(element) if element.scalar().is_some() => export::numbers(items, element),
        Kind::Sequence | Kind::Numbers(_) => Ok(items.into_any()),
        Kind::Map => PyDict::from_sequence(&items)?.into_bound_py_any(py),
        Kind::Set => PySet::new(py, items)?.into_bound_py_any(py),
    }
}

fn list<'py>(py: Python<'py>, handle: &Handle, mode: Mode) -> PyResult<Bound<'py, PyList>> {
    let container = handle.arg().or_raise()?;
    if let Some(run) = container::contiguous(container)
        && let Some(scalar) = run.element.ty.scalar().filter(|&it| is_common(it))
    {
        // SAFETY: the run holds so many scalars, and a number starts no Python code.
        let number = |index| unsafe {
            raw::owned(py, new_scalar(scalar, run.first.add(index * scalar.size())))
        };
        let mut numbers = Vec::with_capacity(run.len);
        (0..run.len).try_for_each(|index| number(index).map(|it| numbers.push(it)))?;
        return PyList::new(py, numbers);
    }
    let plain = container::elements(container).or_raise()?.map(|element| simple(py, element));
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

/// The value of an element that is about to be removed.
pub fn salvage(py: Python<'_>, element: Handle) -> Converted<'_> {
    convert(py, element, Mode::Taken)
}
