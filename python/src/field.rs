//! Fields and static members as attributes.

use crate::arguments::Arena;
use crate::cpython::{AnyResult, PERMIT};
use crate::errors::OrRaise;
use crate::{object, results};
use metart::Arg;
use metart::managed::{Edit, Handle};
use pyo3::prelude::*;

// No doc comment, which would hide the `__doc__` of each field.
#[pyclass(frozen, immutable_type, module = "metart._native")]
pub struct Field(pub metart::Field);

impl AsRef<metart::Field> for Field {
    fn as_ref(&self) -> &metart::Field {
        &self.0
    }
}

fn with_object<T>(
    field: metart::Field,
    object: Option<&Bound<PyAny>>,
    action: impl FnOnce(&Handle) -> metart::Result<T>,
) -> PyResult<T> {
    match object.filter(|_| !field.is_static()) {
        Some(object) => action(object::handle_of(object)?),
        None => action(&Handle::constant(PERMIT, Arg::VOID)),
    }
    .or_raise()
}

pub fn read<'py>(
    py: Python<'py>,
    field: metart::Field,
    object: Option<&Bound<PyAny>>,
) -> AnyResult<'py> {
    results::to_view(py, with_object(field, object, |handle| handle.field(field))?)
}

pub fn write(
    field: metart::Field,
    object: Option<&Bound<PyAny>>,
    value: &Bound<PyAny>,
) -> PyResult<()> {
    let arena = Arena::default();
    let value = arena.operand(value, &|| vec![field.ty()])?;
    with_object(field, object, |handle| handle.edit(Edit::Field(field, &value)))
}

#[pymethods]
impl Field {
    // These two make it a descriptor to `inspect`. CPython itself calls quicker slots.
    fn __get__<'py>(
        this: Bound<'py, Self>,
        object: Option<Bound<'py, PyAny>>,
        _class: Option<Bound<'py, PyAny>>,
    ) -> AnyResult<'py> {
        match (this.get().0, object) {
            (field, None) if !field.is_static() => Ok(this.into_any()),
            (field, object) => read(this.py(), field, object.as_ref()),
        }
    }

    fn __set__(&self, object: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
        write(self.0, Some(object), value)
    }

    #[getter]
    fn __doc__(&self) -> String {
        let (field, doc) = (self.0, self.0.source().map_or("", |it| &it.doc));
        let constness = if field.is_const() { "const " } else { "" };
        format!("{} {constness}{} {}\n{doc}", field.access(), field.ty(), field.name())
            .trim_end()
            .to_owned()
    }

    fn __repr__(&self) -> String {
        format!("<C++ field {}>", self.0)
    }
}
