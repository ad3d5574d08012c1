//! Python values as the plain data that goes to a server, and back.

use crate::arguments::Out;
use crate::cpython::{self, AnyResult, Buffer};
use crate::errors::{OrRaise, exception, raised, type_name};
use crate::{duration, enums, object, results};
use metart::model::python as names;
use metart::{Arg, Number, Type};
use metart_remote::encoding::{MAX_DEPTH, too_deep};
use metart_remote::{Arguments, Array, Value};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyBytes, PyComplex, PyDict, PyFloat, PyInt, PyList, PyMemoryView, PySet, PyString,
    PyTuple,
};

/// The values that only a connection understands.
pub trait References<O> {
    /// What a value stands for, if it is one of its own. It is asked of all but built-in values. A
    /// C++ object that it leaves alone goes by value, as a stream.
    fn to_plain(&self, value: &Bound<PyAny>) -> PyResult<Option<Value<O>>>;

    fn object<'py>(&self, py: Python<'py>, reference: O) -> AnyResult<'py>;

    fn enumerator<'py>(&self, py: Python<'py>, ty: &str, value: i128) -> AnyResult<'py>;
}

/// The arguments of `f(*values, **keywords)`.
pub fn arguments<O>(
    values: &Bound<PyTuple>,
    keywords: Option<&Bound<PyDict>>,
    references: &dyn References<O>,
) -> PyResult<Arguments<O>> {
    let values = values.iter().map(|it| to_plain(&it, references));
    let mut arguments = Arguments::from(values.collect::<PyResult<Vec<_>>>()?);
    for (name, value) in keywords.into_iter().flatten() {
        arguments.keywords.push(names::unescaped(name.extract()?).to_owned());
        arguments.values.push(to_plain(&value, references)?);
    }
    Ok(arguments)
}

pub fn to_plain<O>(value: &Bound<PyAny>, references: &dyn References<O>) -> PyResult<Value<O>> {
    convert(value, references, 0)
}

fn integer<O>(value: &Bound<PyAny>) -> PyResult<Value<O>> {
    let wide = |_| {
        value.extract().map_err(|_| raised!(Range, "the number does not fit in any C++ integer"))
    };
    value.extract::<i64>().map(i128::from).or_else(wide).map(Value::Integer)
}

fn text<O>(text: &Bound<PyString>) -> PyResult<Value<O>> {
    Ok(Value::Text(match text.to_str() {
        Ok(text) => text.into(),
        Err(_) => {
            let encode = text.py().get_type::<PyString>().getattr("encode")?;
            encode.call1((text, "utf-8", "surrogateescape"))?.extract()?
        }
    }))
}

fn typed<O>(number: Arg) -> Option<Value<O>> {
    Some(match (number.ty().scalar(), number.number()?) {
        (Some(scalar), number) => Value::typed(scalar, number),
        (None, it) => Value::Enum { ty: number.ty().name().into(), value: it.to_integer()? },
    })
}

fn convert<O>(
    value: &Bound<PyAny>,
    references: &dyn References<O>,
    depth: usize,
) -> PyResult<Value<O>> {
    if depth > MAX_DEPTH {
        return Err(exception(too_deep()));
    }
    let inner = |value: &Bound<PyAny>| convert(value, references, depth + 1);
    let items =
        |all: &Bound<PyAny>| all.try_iter()?.map(|it| inner(&it?)).collect::<PyResult<Vec<_>>>();
    if value.is_exact_instance_of::<PyInt>() {
        return integer(value);
    } else if let Ok(number) = value.cast_exact::<PyFloat>() {
        return Ok(Value::Real(number.value()));
    } else if let Ok(string) = value.cast::<PyString>() {
        return text(string);
    } else if let Ok(truth) = value.cast::<PyBool>() {
        return Ok(Value::Bool(truth.is_true()));
    } else if value.is_none() {
        return Ok(Value::Null);
    } else if value.is_instance_of::<PyList>() {
        return items(value).map(Value::List);
    } else if value.is_instance_of::<PyTuple>() {
        return items(value).map(Value::Tuple);
    } else if let Some(own) = references.to_plain(value)? {
        return Ok(own);
    }
    let class = value.get_type();
    if let Some(member) = enums::argument(value).and_then(typed) {
        Ok(member)
    } else if value.is_instance_of::<PyInt>() {
        integer(value)
    } else if let Ok(number) = value.cast::<PyFloat>() {
        Ok(Value::Real(number.value()))
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        Ok(Value::Bytes(bytes.as_bytes().into()))
    } else if let Ok(number) = value.cast::<PyComplex>() {
        Ok(Value::Complex(number.real(), number.imag()))
    } else if let Ok(out) = value.cast::<Out>() {
        let ty = out.get().variable.get(value.py()).get().map(|it| it.ty().name().to_owned());
        let first = Some(value.getattr("value")?).filter(|it| !it.is_none());
        Ok(Value::Out { ty, first: first.iter().map(inner).collect::<PyResult<_>>()? })
    } else if cpython::handle_in(value).is_some_and(|it| !is_view(it.ty())) {
        Ok(Value::Stream(ustream::handles::dump(object::handle_of(value)?).or_raise()?))
    } else if let Some(numbers) = numbers(value)? {
        Ok(numbers)
    } else if class.hasattr("write")? || class.hasattr("readline")? {
        Err(raised!(Mismatch, "a file stays in its own process: send its contents"))
    } else if class.hasattr("keys")? && class.hasattr("items")? {
        items(&value.call_method0("items")?).map(Value::Map)
    } else if class.hasattr("__iter__")? || class.hasattr("__len__")? {
        items(value).map(Value::List)
    } else if let Some(length) = duration::microseconds(value)? {
        Ok(Value::Duration(length))
    } else {
        for protocol in ["__fspath__", "__index__", "__float__"] {
            if class.hasattr(protocol)? {
                return inner(&value.call_method0(protocol)?);
            }
        }
        let cause = if value.is_callable() { ": code stays in its own process" } else { "" };
        Err(raised!(Mismatch, "a Python `{}` cannot be sent{cause}", type_name(value)))
    }
}

/// Whether Python has its objects as views, which go element by element.
fn is_view(ty: Type) -> bool {
    metart::managed::is_collection(ty) || ty.value_adapter().and(ty.adapted_container()).is_some()
}

/// A NumPy scalar, or a buffer of numbers.
fn numbers<O>(value: &Bound<PyAny>) -> PyResult<Option<Value<O>>> {
    let Some(buffer) = Buffer::of(value) else { return Ok(None) };
    if let Some(number) = buffer.number() {
        return Ok(typed(number));
    }
    let Some(raw) = buffer.array([]).map(|it| it.raw().clone()).filter(|it| !it.shape.is_empty())
    else {
        return Ok(None);
    };
    Ok(Some(Value::Array(Box::new(Array {
        element: raw.element.ty.name().to_owned(),
        shape: raw.shape.iter().map(|&it| it as u64).collect(),
        bytes: PyMemoryView::from(value)?
            .call_method0("tobytes")?
            .cast::<PyBytes>()?
            .as_bytes()
            .into(),
        is_writable: !raw.element.is_const,
    }))))
}

/// Gives an `Out` or a buffer what the callee has written to it.
pub fn write_back(argument: &Bound<PyAny>, written: &Bound<PyAny>) -> PyResult<()> {
    if argument.is_instance_of::<Out>() {
        return argument.setattr("value", written);
    }
    let py = argument.py();
    py.import("metart._buffers")?.call_method1("overwrite", (argument, written)).map(drop)
}

pub fn to_python<'py, O>(
    py: Python<'py>,
    value: Value<O>,
    references: &dyn References<O>,
) -> AnyResult<'py> {
    let all = |items: Vec<Value<O>>| {
        items.into_iter().map(|it| to_python(py, it, references)).collect::<PyResult<Vec<_>>>()
    };
    match value {
        Value::Null | Value::Out { .. } => Ok(py.None().into_bound(py)),
        Value::Bool(value) => value.into_bound_py_any(py),
        Value::Integer(value) => match i64::try_from(value) {
            Ok(small) => small.into_bound_py_any(py),
            Err(_) => value.into_bound_py_any(py),
        },
        Value::Real(value) => value.into_bound_py_any(py),
        Value::Scalar { ref ty, .. } => {
            let unknown = || raised!(Mismatch, "a `{ty}` is no number");
            let (scalar, number): (_, Number) = value.scalar().ok_or_else(unknown)?;
            results::number(py, Type::of_scalar(scalar), number)
        }
        Value::Enum { ty, value } => references.enumerator(py, &ty, value),
        Value::Text(text) => cpython::text(py, &text),
        Value::Bytes(bytes) | Value::Stream(bytes) => Ok(PyBytes::new(py, &bytes).into_any()),
        Value::Path(text) => {
            py.import("pathlib")?.call_method1("Path", (cpython::text(py, &text)?,))
        }
        Value::List(items) => PyList::new(py, all(items)?)?.into_bound_py_any(py),
        Value::Tuple(items) => PyTuple::new(py, all(items)?)?.into_bound_py_any(py),
        Value::Set(items) => PySet::new(py, all(items)?)?.into_bound_py_any(py),
        Value::Map(pairs) => {
            PyDict::from_sequence(&PyList::new(py, all(pairs)?)?.into_any())?.into_bound_py_any(py)
        }
        Value::Complex(real, imaginary) => {
            Ok(PyComplex::from_doubles(py, real, imaginary).into_any())
        }
        Value::Duration(length) => py.import("datetime")?.call_method1("timedelta", (0, 0, length)),
        Value::Array(array) => {
            let format = cpython::format_of(metart::get_type(&array.element).or_raise()?);
            let format = format.map(|it| it.text.to_string_lossy());
            let arguments = (PyBytes::new(py, &array.bytes), format, array.shape);
            py.import("metart._buffers")?.call_method1("to_numpy", arguments)
        }
        Value::Object(reference) => references.object(py, reference),
    }
}
