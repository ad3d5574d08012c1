//! The arguments of a call from C++ as Python values, and a Python value as its result.

use crate::arguments::{Arena, Out};
use crate::cpython::{self, AnyResult};
use crate::errors::{OrRaise, raised};
use crate::results::{self, View};
use metart::callback::Returned;
use metart::container::is_text;
use metart::managed::parameters::written_type;
use metart::managed::{Handle, Loans, is_measured};
use metart::model::Scalar;
use metart::{Form, Shape, Type};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Whether Python would get a value of this type as one that cannot be changed in place.
fn is_immutable(ty: Type) -> bool {
    let is_string =
        is_text(Shape::new(ty, Form::Lvalue, false)) && !metart::managed::is_object_class(ty);
    ty.storage_scalar().is_some()
        || ty.pointee().is_some()
        || is_string
        || metart::container::smart_target(ty).is_some()
}

pub fn lend<'py>(py: Python<'py>, loans: &mut Loans, index: usize) -> AnyResult<'py> {
    let function = loans.function();
    let ty = function.params[index].ty;
    if let Some(bytes) = is_measured(function, index).then(|| loans.measured(index)).flatten() {
        let is_char = ty.pointee().is_some_and(|it| it.ty.scalar() == Some(Scalar::Char));
        return if is_char {
            cpython::text(py, bytes)
        } else {
            Ok(PyBytes::new(py, bytes).into_any())
        };
    }
    let handle = crate::replicated::protected(loans.argument(index).or_raise()?);
    match (written_type(ty).filter(|&it| is_immutable(it)), handle.shape().form) {
        (Some(_), Form::Lvalue) => Out::of(py, handle),
        // A `char*` may be a buffer to fill, so it is not read as a text.
        (Some(_), Form::Pointer) if !handle.arg().or_raise()?.is_null() => {
            cpython::wrap_as(&View::Pointer.class(py)?, handle)
        }
        _ => results::to_python(py, handle),
    }
}

pub fn answer(
    loans: &Loans,
    value: &Bound<PyAny>,
    receiver: Option<&Handle>,
) -> PyResult<Returned> {
    let (function, arena) = (loans.function(), Arena::default());
    let operand = arena.stored(value, function.result.ty)?;
    loans.finish(&operand, receiver).or_raise().map_err(|error| match value.is_none() {
        true => raised!(
            Mismatch,
            "`{}` has to return a `{}`, and Python has returned None",
            function.signature,
            function.result.ty
        ),
        false => error,
    })
}
