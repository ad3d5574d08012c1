//! [`Field`]: the descriptor of a field or a static member. It reads and writes a number directly.

use super::slots::slot;
use super::{AnyResult, builtins, hooks, instance, metaclass};
use crate::errors::raised;
use metart::model::Scalar;
use metart::{Form, Shape};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use std::ffi::c_int;

// No doc comment, which would hide the `__doc__` of each field.
#[pyclass(frozen, immutable_type, module = "metart._native")]
pub struct Field(pub metart::Field);

#[pymethods]
impl Field {
    #[inline(never)]
    fn __get__<'py>(
        this: &Bound<'py, Self>,
        object: Option<&Bound<'py, PyAny>>,
        _class: Option<&Bound<'py, PyAny>>,
    ) -> AnyResult<'py> {
        match this.get().0 {
            field if object.is_none() && !field.is_static() => Ok(this.clone().into_any()),
            field => (hooks().read_field)(this.py(), field, object),
        }
    }

    #[inline(never)]
    fn __set__(&self, object: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
        (hooks().write_field)(self.0, Some(object), value)
    }

    #[getter]
    fn __doc__(&self) -> String {
        let (field, doc) = (self.0, self.0.source().map_or("", |it| &it.doc));
        let constness = if field.is_const() { "const " } else { "" };
        let text = format!("{} {constness}{} {}\n{doc}", field.access(), field.ty(), field.name());
        text.trim_end().to_owned()
    }

    fn __repr__(&self) -> String {
        format!("<C++ field {}>", self.0)
    }
}

impl Field {
    /// The type and the address of the field, if it is a number that the object's own class declares.
    #[inline(always)]
    fn number_in(&self, object: &Bound<PyAny>, must_write: bool) -> Option<(Scalar, *mut u8)> {
        let (plain, object) = (self.0.plain()?, object.as_ptr());
        // SAFETY: the object is live, and each object of a class of ours is an `Instance`.
        let handle = unsafe {
            metaclass::is_made(ffi::Py_TYPE(object)).then(|| instance::handle_at(object))
        }?;
        let is_const = handle.shape().is_const;
        if must_write && (is_const || plain.is_const) {
            return None;
        }
        let address = handle.address_if(&Shape::new(plain.owner, Form::Lvalue, is_const))?;
        Some((plain.ty.scalar()?, address.wrapping_add(plain.offset)))
    }
}

unsafe extern "C" fn get(
    this: *mut PyObject,
    object: *mut PyObject,
    _: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: CPython calls this with the GIL, a `Field`, and an object or null. `number_in` gives
    // the address of that scalar.
    unsafe {
        let py = Python::assume_attached();
        let this = Borrowed::from_ptr(py, this).cast_unchecked::<Field>();
        let object = Borrowed::from_ptr_or_opt(py, object);
        match object.and_then(|it| this.get().number_in(&it, false)) {
            Some((scalar, at)) if builtins::is_common(scalar) => builtins::new_scalar(scalar, at),
            _ => slot(std::ptr::null_mut(), |_| {
                Field::__get__(&this, object.as_deref(), None).map(Bound::into_ptr)
            }),
        }
    }
}

unsafe extern "C" fn set(
    this: *mut PyObject,
    object: *mut PyObject,
    value: *mut PyObject,
) -> c_int {
    // SAFETY: CPython calls this with the GIL, a `Field`, an object, and a value or null. `number_in`
    // gives the address of that scalar, which is not const.
    unsafe {
        let py = Python::assume_attached();
        let field = Borrowed::from_ptr(py, this).cast_unchecked::<Field>().get();
        let object = Borrowed::from_ptr(py, object);
        match field.number_in(&object, true).filter(|_| !value.is_null()) {
            Some((scalar, at)) if builtins::store(scalar, at, value).is_some() => 0,
            _ => slot(-1, |_| match Borrowed::from_ptr_or_opt(py, value) {
                Some(value) => field.__set__(&object, &value).map(|()| 0),
                None => Err(raised!(Mismatch, "`{}` cannot be deleted", field.0)),
            }),
        }
    }
}

/// Replaces the slots that PyO3 made for `__get__` and `__set__` with the faster ones.
pub fn register(py: Python) {
    let class = py.get_type::<Field>().as_type_ptr();
    // SAFETY: the two slots take a `Field`.
    unsafe {
        (*class).tp_descr_get = Some(get);
        (*class).tp_descr_set = Some(set);
    }
}
