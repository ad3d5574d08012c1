//! The Python methods of `metart.Out`.

use crate::arguments::{Out, assign};
use crate::cpython::{AnyResult, PERMIT, UnderGil};
use crate::errors::{OrRaise, raised};
use crate::{enums, results};
use metart::Type;
use metart::managed::Handle;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString};
use std::cell::{OnceCell, RefCell};

fn named_type(name: &Bound<PyAny>) -> PyResult<Type> {
    let py = name.py();
    let builtins = [
        (py.get_type::<PyInt>(), "int"),
        (py.get_type::<PyFloat>(), "double"),
        (py.get_type::<PyBool>(), "bool"),
        (py.get_type::<PyString>(), "std::string"),
    ];
    let builtin = builtins.iter().find(|it| it.0.is(name)).map(|it| it.1);
    let cure = "to give a first value, write `Out(value=...)`";
    match builtin.or(name.extract().ok()) {
        Some(spelling) => metart::get_type(spelling).or_raise(),
        None => enums::class_or_enum(name)
            .ok_or_else(|| raised!(Mismatch, "{name} is no C++ type: {cure}")),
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
        let variable = match r#type {
            Some(name) => OnceCell::from(Handle::blank(PERMIT, named_type(name)?).or_raise()?),
            None => OnceCell::new(),
        };
        let pending = UnderGil::new(py, RefCell::default());
        let out = Out { variable: UnderGil::new(py, variable), pending };
        value.map_or(Ok(()), |value| out.set_value(value))?;
        Ok(out)
    }

    #[getter]
    fn value<'py>(&self, py: Python<'py>) -> AnyResult<'py> {
        match self.variable.get(py).get() {
            Some(variable) => results::to_view(py, variable.clone()),
            None => self.pending.get(py).borrow().as_ref().into_bound_py_any(py),
        }
    }

    #[setter]
    fn set_value(&self, value: &Bound<PyAny>) -> PyResult<()> {
        if let Some(variable) = self.variable.get(value.py()).get() {
            return assign(variable, value);
        }
        self.pending.get(value.py()).replace(Some(value.clone().unbind()));
        Ok(())
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        let ty = self.variable.get(py).get().map(|it| format!("{:?}, ", it.ty().name()));
        Ok(format!("Out({}value={})", ty.unwrap_or_default(), self.value(py)?.repr()?))
    }
}
