//! `metart.Out`: a variable for the callee to write.

use crate::arguments::{Wanted, assign};
use crate::cpython::{AnyResult, PERMIT, UnderGil};
use crate::errors::{OrRaise, raised};
use crate::{results, scope};
use metart::Type;
use metart::managed::{Handle, parameters};
use metart::model::Scalar;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString};
use std::cell::{OnceCell, RefCell};

/// A variable to pass for a `T&` or `T*` parameter. Read its `value` after the call.
///
/// `type` is a C++ type or its name. With none, it takes that of the first parameter it is given for.
#[pyclass(frozen, module = "metart")]
pub struct Out(UnderGil<State>);

#[derive(Default)]
struct State {
    variable: OnceCell<Handle>,
    /// Its value until it has a type.
    pending: RefCell<Option<Py<PyAny>>>,
}

/// The variable that a callee can write through a parameter of this type. A `char*` is no such
/// parameter: it wants a buffer.
pub fn written_type(param: Type) -> Option<Type> {
    parameters::written_type(param).filter(|it| param.pointee().is_none() || !it.is_character())
}

fn named_type(name: &Bound<PyAny>) -> PyResult<Type> {
    let py = name.py();
    let builtins = [
        (py.get_type::<PyInt>(), Scalar::Int.name()),
        (py.get_type::<PyFloat>(), Scalar::Double.name()),
        (py.get_type::<PyBool>(), Scalar::Bool.name()),
        (py.get_type::<PyString>(), "std::string"),
    ];
    let builtin = builtins.iter().find(|it| it.0.is(name)).map(|it| it.1);
    match builtin.or(name.extract().ok()) {
        Some(spelling) => metart::get_type(spelling).or_raise(),
        None => scope::type_of(name).ok_or_else(|| {
            raised!(
                Mismatch,
                "{name} is no C++ type: to give a first value, write `Out(value=...)`"
            )
        }),
    }
}

impl Out {
    /// The variable, which is made for the parameter if it has no type yet.
    pub fn handle<'a>(&'a self, py: Python<'a>, wanted: Wanted) -> PyResult<&'a Handle> {
        let State { variable, pending } = self.0.get(py);
        if let Some(variable) = variable.get() {
            return Ok(variable);
        }
        let types: Vec<_> = wanted().into_iter().filter_map(written_type).collect();
        let made = match (types.first(), types.iter().find(|&ty| Some(ty) != types.first())) {
            (Some(&ty), None) => Handle::blank(PERMIT, ty).or_raise()?,
            (Some(one), Some(other)) => {
                return Err(raised!(
                    Mismatch,
                    "this `Out` could be a `{one}` or a `{other}`: name one, as in `Out(\"{one}\")`"
                ));
            }
            (None, _) => {
                return Err(raised!(
                    Mismatch,
                    "no overload writes one value to this parameter; a `char*` takes a `bytearray`"
                ));
            }
        };
        let first_value = pending.borrow().as_ref().map(|it| it.bind(py).clone());
        first_value.map_or(Ok(()), |value| assign(&made, &value))?;
        Ok(variable.get_or_init(|| made))
    }
}

#[pymethods]
impl Out {
    #[new]
    #[pyo3(signature = (r#type = None, value = None))]
    fn new(
        py: Python,
        r#type: Option<&Bound<PyAny>>,
        value: Option<&Bound<PyAny>>,
    ) -> PyResult<Out> {
        let variable =
            r#type.map(|name| Handle::blank(PERMIT, named_type(name)?).or_raise()).transpose()?;
        let out = Out(UnderGil::new(
            py,
            State {
                variable: variable.map(OnceCell::from).unwrap_or_default(),
                ..State::default()
            },
        ));
        value.map_or(Ok(()), |value| out.set_value(value))?;
        Ok(out)
    }

    #[getter]
    fn value<'py>(&self, py: Python<'py>) -> AnyResult<'py> {
        let State { variable, pending } = self.0.get(py);
        match variable.get() {
            Some(variable) => results::to_view(py, variable.clone()),
            None => Ok(pending
                .borrow()
                .as_ref()
                .map_or(py.None(), |it| it.clone_ref(py))
                .into_bound(py)),
        }
    }

    #[setter]
    fn set_value(&self, value: &Bound<PyAny>) -> PyResult<()> {
        let state = self.0.get(value.py());
        match state.variable.get() {
            Some(variable) => assign(variable, value),
            None => {
                state.pending.replace(Some(value.clone().unbind()));
                Ok(())
            }
        }
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        let ty = self
            .0
            .get(py)
            .variable
            .get()
            .map(|it| format!("{:?}, ", it.ty().name()))
            .unwrap_or_default();
        Ok(format!("Out({ty}value={})", self.value(py)?.repr()?))
    }
}
