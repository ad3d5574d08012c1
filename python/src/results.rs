//! Handles as Python values.

use crate::cpython::{self, AnyResult, PERMIT, text};
use crate::errors::OrRaise;
use crate::{callables, enums};
use metart::container::SmartPointer;
use metart::managed::{Handle, is_collection, is_hashable, is_object_class, unique_key};
use metart::model::{
    CompositeFamily, PointerKind, Repr, Scalar, StandardKind, TypeKind, ViewFamily,
};
use metart::standard::Adapter;
use metart::{Arg, Form, Number, Type, container};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyComplex, PyDict, PyList, PySet, PyTuple, PyType};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// The value is about to be destroyed: a container becomes a `list`, and its objects are moved out.
    Taken,
    /// The value stays where it is: a container becomes a view.
    Viewed,
}

fn none(py: Python<'_>) -> AnyResult<'_> {
    Ok(py.None().into_bound(py))
}

/// A scalar or an enum.
pub fn number<'py>(py: Python<'py>, ty: Type, number: Number) -> AnyResult<'py> {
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
    let is_text = container::is_text(arg.shape()) && !is_object_class(arg.ty());
    let bytes = is_text.then(|| container::text(PERMIT, arg))??;
    let made = bytes.or_raise().and_then(|bytes| text(py, &bytes));
    let kind = arg.ty().standard().map(|it| &it.kind);
    Some(match kind {
        Some(StandardKind::String { is_path: true, .. }) => {
            made.and_then(|it| py.import("pathlib")?.call_method1("Path", (it,)))
        }
        _ => made,
    })
}

/// A [`simple`] value, or a pair of two.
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
    if mode == Mode::Taken && is_object_class(handle.ty()) {
        return cpython::instance(py, handle);
    }
    convert(py, handle, mode)
}

/// What a loop or an index has given.
#[inline]
pub fn of_element(py: Python<'_>, handle: Handle) -> AnyResult<'_> {
    match handle.ty().class().filter(|_| handle.shape().is_place() && is_object_class(handle.ty()))
    {
        Some(class) if !class.is_polymorphic || handle.is_owner() => {
            cpython::instance(py, handle.copied_if_small().or_raise()?)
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
    let is_object = arg.shape().is_place() && is_object_class(arg.ty());
    if let Some(made) = (!is_object).then(|| simple(py, arg)).flatten() {
        return made;
    }
    let followed = || handle.object().or_raise();
    match (arg.form(), arg.ty().kind()) {
        (Form::Pointer, _) if is_object_class(arg.ty()) => cpython::instance(py, followed()?),
        (Form::Pointer, TypeKind::Class(_) | TypeKind::Standard(_)) => to_view(py, followed()?),
        (Form::Pointer, kind) => {
            let object =
                (*kind == TypeKind::Void).then(|| callables::behind(py, arg.address())).flatten();
            let view =
                if *kind == TypeKind::Function { View::FunctionPointer } else { View::Pointer };
            object.map_or_else(|| cpython::wrap_as(&view.class(py)?, handle), Ok)
        }
        (_, TypeKind::Pointer(_) | TypeKind::Array { len: None, .. }) => {
            to_view(py, handle.loaded().or_raise()?)
        }
        _ if SmartPointer::of(arg.ty()).is_some() => smart_pointer(py, handle, mode),
        (_, TypeKind::Class(class)) if class.value_adapter().is_some() => adapted(py, handle, mode),
        (_, TypeKind::Class(class)) if class.is_polymorphic && mode == Mode::Viewed => {
            cpython::instance(py, followed()?)
        }
        (_, TypeKind::Class(_)) => cpython::instance(py, extracted(handle, mode)),
        (_, TypeKind::Array { .. }) => collection(py, handle, mode),
        (_, TypeKind::Standard(_)) => standard(py, handle, mode),
        _ => cpython::wrap_as(&cpython::object_type(py), handle),
    }
}

/// The value as an object of its own, if it is to be taken and can be moved or copied.
fn extracted(handle: Handle, mode: Mode) -> Handle {
    match mode == Mode::Taken && !handle.is_owner() {
        true => handle.taken().or_else(|_| handle.copied()).unwrap_or(handle),
        false => handle,
    }
}

/// A pointer that owns one object gives that object, or `None`.
fn smart_pointer(py: Python<'_>, mut handle: Handle, mode: Mode) -> AnyResult<'_> {
    let owns_object =
        |it: &SmartPointer| !it.is_array && it.kind != PointerKind::Weak && it.target.ty.is_class();
    let Some(pointer) = SmartPointer::of(handle.ty()).filter(owns_object) else {
        return cpython::instance(py, extracted(handle, mode));
    };
    if container::smart_pointer(handle.arg().or_raise()?).is_some_and(|it| it.is_null()) {
        return none(py);
    }
    if pointer.kind == PointerKind::Unique {
        let ty = handle.ty();
        handle = extracted(handle, mode);
        // A standard one gives its object up. An adapted one cannot, and a callee may still take it.
        if handle.ty() != ty {
            return to_python(py, handle);
        } else if mode == Mode::Taken && ty.class().is_some() {
            return cpython::instance(py, handle);
        }
    }
    to_view(py, handle.object().or_raise()?)
}

/// An adapted container, optional or variant, as the standard class of its kind is given.
fn adapted(py: Python<'_>, handle: Handle, mode: Mode) -> AnyResult<'_> {
    if handle.ty().adapted_container().is_some() {
        collection(py, handle, mode)
    } else if container::optional(handle.arg().or_raise()?).is_some() {
        held(py, &handle, mode)
    } else {
        cpython::instance(py, extracted(handle, mode))
    }
}

/// The value of an optional or a variant, or `None`.
fn held<'py>(py: Python<'py>, choice: &Handle, mode: Mode) -> AnyResult<'py> {
    choice.held().or_raise()?.map_or_else(|| none(py), |held| convert(py, held, mode))
}

fn standard(py: Python<'_>, handle: Handle, mode: Mode) -> AnyResult<'_> {
    use CompositeFamily as Family;
    let parts = |declared: &[metart::model::Part<metart::Live>]| -> PyResult<Vec<_>> {
        let mode_of = |ty: Type| if ty.referent().is_some() { Mode::Viewed } else { mode };
        let parts = handle.parts().or_raise()?.into_iter().zip(declared);
        parts.map(|(part, declared)| convert(py, part, mode_of(declared.ty.ty))).collect()
    };
    match handle.ty().adapter() {
        Some(Adapter::View(view)) if view.family() != ViewFamily::StringView => {
            collection(py, handle, Mode::Viewed)
        }
        _ if is_collection(handle.ty()) => collection(py, handle, mode),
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
        Some(Adapter::Choice(_)) if !container::is_expected(handle.ty()) => held(py, &handle, mode),
        _ => cpython::instance(py, extracted(handle, mode)),
    }
}

/// The classes of `metart._views`.
#[derive(Clone, Copy)]
pub enum View {
    Pointer,
    FunctionPointer,
    Sequence,
    Numbers,
    Map,
    Set,
}

impl View {
    /// A multimap or a multiset is a sequence, since its keys repeat.
    fn of(value: Arg) -> View {
        let has_numbers = |it: container::RawSlice| cpython::format_of(it.element.ty).is_some();
        match unique_key(value.ty()).and_then(|_| container::is_map(value)) {
            Some(true) => View::Map,
            Some(false) => View::Set,
            None if container::contiguous(value).is_some_and(has_numbers) => View::Numbers,
            None => View::Sequence,
        }
    }

    pub fn class(self, py: Python<'_>) -> PyResult<Bound<'_, PyType>> {
        const NAMES: [&str; 6] =
            ["Pointer", "FunctionPointer", "SequenceView", "NumberView", "MapView", "SetView"];
        static CLASSES: [PyOnceLock<Py<PyType>>; 6] = [const { PyOnceLock::new() }; 6];
        CLASSES[self as usize].import(py, "metart._views", NAMES[self as usize]).cloned()
    }
}

/// An object that a constructor has made. A container is a view that owns it.
pub fn constructed(py: Python<'_>, made: Handle) -> AnyResult<'_> {
    match is_collection(made.ty()) || matches!(made.ty().adapter(), Some(Adapter::View(_))) {
        true => collection(py, made, Mode::Viewed),
        false => cpython::instance(py, made),
    }
}

fn collection(py: Python<'_>, handle: Handle, mode: Mode) -> AnyResult<'_> {
    let arg = handle.arg().or_raise()?;
    let view = View::of(arg);
    if mode == Mode::Viewed || unique_key(arg.ty()).is_some_and(|it| !is_hashable(it)) {
        return cpython::wrap_as(&view.class(py)?, extracted(handle, mode));
    }
    let element = container::contiguous(arg).map(|it| it.element.ty);
    let items = list(py, &handle, mode)?;
    match (view, element) {
        (View::Numbers, Some(element)) => cpython::numbers(items, element),
        (View::Map, _) => PyDict::from_sequence(&items)?.into_bound_py_any(py),
        (View::Set, _) => PySet::new(py, items)?.into_bound_py_any(py),
        _ => Ok(items.into_any()),
    }
}

fn list<'py>(py: Python<'py>, handle: &Handle, mode: Mode) -> PyResult<Bound<'py, PyList>> {
    let container = handle.arg().or_raise()?;
    if let Some(numbers) = cpython::numbers_in(py, container) {
        return numbers;
    }
    let plain = container::elements(container).ok();
    let plain = plain.and_then(|all| all.map(|element| simple_or_pair(py, element)).collect());
    let items: PyResult<Vec<_>> = plain.unwrap_or_else(|| {
        handle.elements().or_raise()?.into_iter().map(|it| convert(py, it, mode)).collect()
    });
    PyList::new(py, items?)
}

/// The elements of a container that stays as it is.
pub fn elements<'py>(py: Python<'py>, handle: &Handle) -> PyResult<Bound<'py, PyList>> {
    list(py, handle, Mode::Viewed)
}

/// The element at `index` of a container that stays as it is.
pub fn nth<'py>(py: Python<'py>, handle: &Handle, index: usize) -> AnyResult<'py> {
    let element = handle.arg().and_then(|it| container::nth(it, index)).ok();
    element
        .and_then(|it| simple_or_pair(py, it))
        .unwrap_or_else(|| to_view(py, handle.nth(index).or_raise()?))
}

/// The keys of a map.
pub fn keys<'py>(py: Python<'py>, map: &Handle) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let pairs = container::elements(map.arg().or_raise()?).ok();
    let plain =
        pairs.and_then(|all| all.map(|it| simple(py, container::parts(it)?.next()?)).collect());
    plain.unwrap_or_else(|| {
        let key = |pair: &Handle| to_view(py, pair.nth(0).or_raise()?);
        map.elements().or_raise()?.iter().map(key).collect()
    })
}

/// The value of an element that is about to be removed.
pub fn take(py: Python<'_>, element: Handle) -> AnyResult<'_> {
    convert(py, element, Mode::Taken)
}
