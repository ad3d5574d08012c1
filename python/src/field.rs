//! Fields and static members as attributes.

use crate::arguments::Arena;
use crate::builtins;
use crate::errors::{OrRaise, raised};
use crate::{instance, metaclass, raw, results};
use metart::managed::Handle;
use metart::model::Scalar;
use metart::{Form, Shape};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use std::ffi::c_int;

// No doc comment, which would hide the `__doc__` of each field.
#[pyclass(frozen, immutable_type, module = "metart._native")]
pub struct Field(pub metart::Field);

fn with_object<T>(
    field: metart::Field,
    object: Option<&Bound<PyAny>>,
    action: impl FnOnce(&Handle) -> PyResult<T>,
) -> PyResult<T> {
    match object.filter(|_| !field.is_static()) {
        Some(object) => action(instance::handle_of(object)?),
        None => action(&Handle::void()),
    }
}

impl Field {
    pub fn read<'py>(
        py: Python<'py>,
        field: metart::Field,
        object: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        with_object(field, object, |handle| results::to_view(py, handle.field(field).or_raise()?))
    }

    pub fn assign(
        field: metart::Field,
        object: Option<&Bound<PyAny>>,
        value: &Bound<PyAny>,
    ) -> PyResult<()> {
        let arena = Arena::default();
        let value = arena.operand(value, &|| vec![field.ty()])?;
        // SAFETY: the user vouches.
        with_object(field, object, |handle| unsafe { handle.set_field(field, &value) }.or_raise())
    }
}

#[pymethods]
impl Field {
    // These two make it a descriptor to `inspect`. CPython itself calls `get` and `set`.
    fn __get__<'py>(
        this: Bound<'py, Self>,
        object: Option<Bound<'py, PyAny>>,
        _class: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        value(this.as_borrowed(), object.as_ref())
    }

    fn __set__(&self, object: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
        Field::assign(self.0, Some(object), value)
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

fn value<'py>(
    descriptor: Borrowed<'_, 'py, Field>,
    object: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    match (descriptor.get().0, object) {
        (field, None) if !field.is_static() => Ok(descriptor.to_owned().into_any()),
        (field, _) => Field::read(descriptor.py(), field, object),
    }
}

/// The scalar and the address of a field, if it is a plain number in this very object.
///
/// # Safety
/// This thread holds the GIL, `descriptor` is a `Field`, and `object` is live or null.
#[inline(always)]
unsafe fn plain_in(
    descriptor: *mut PyObject,
    object: *mut PyObject,
    must_write: bool,
) -> Option<(Scalar, *mut u8)> {
    // SAFETY: passed on from the caller, and the objects of a class of ours are `Instance`s.
    unsafe {
        let plain = Borrowed::from_ptr(Python::assume_attached(), descriptor)
            .cast_unchecked::<Field>()
            .get()
            .0
            .plain()?;
        let is_ours = !object.is_null() && metaclass::is_made(ffi::Py_TYPE(object));
        let handle = is_ours.then(|| instance::handle_at(object))?;
        let is_const = handle.shape().is_const;
        if must_write && (is_const || plain.is_const) {
            return None;
        }
        let address = handle.address_if(&Shape::new(plain.owner, Form::Lvalue, is_const))?;
        Some((plain.ty.scalar()?, address.add(plain.offset)))
    }
}

unsafe extern "C" fn get(
    descriptor: *mut PyObject,
    object: *mut PyObject,
    _class: *mut PyObject,
) -> *mut PyObject {
    #[inline(never)]
    unsafe fn slowly(descriptor: *mut PyObject, object: *mut PyObject) -> *mut PyObject {
        // SAFETY: passed on from the caller.
        unsafe {
            raw::slot(std::ptr::null_mut(), |py| {
                let object = Borrowed::from_ptr_or_opt(py, object);
                value(Borrowed::from_ptr(py, descriptor).cast_unchecked(), object.as_deref())
                    .map(Bound::into_ptr)
            })
        }
    }
    // SAFETY: CPython calls this with the GIL, a `Field`, and an object or null.
    unsafe {
        match plain_in(descriptor, object, false) {
            Some((scalar, at)) if builtins::is_common(scalar) => builtins::new_scalar(scalar, at),
            _ => slowly(descriptor, object),
        }
    }
}

unsafe extern "C" fn set(
    descriptor: *mut PyObject,
    object: *mut PyObject,
    value: *mut PyObject,
) -> c_int {
    #[inline(never)]
    unsafe fn slowly(
        descriptor: *mut PyObject,
        object: *mut PyObject,
        value: *mut PyObject,
    ) -> c_int {
        // SAFETY: passed on from the caller.
        unsafe {
            raw::slot(-1, |py| {
                let field = Borrowed::from_ptr(py, descriptor).cast_unchecked::<Field>().get().0;
                let value = Borrowed::from_ptr_or_opt(py, value)
                    .ok_or_else(|| raised!(Mismatch, "`{field}` cannot be deleted"))?;
                Field::assign(field, Some(&Borrowed::from_ptr(py, object)), &value).map(|()| 0)
            })
        }
    }
    // SAFETY: CPython calls this with the GIL, a `Field`, an object, and a value or null.
    unsafe {
        match plain_in(descriptor, object, true) {
            Some((scalar, at))
                if !value.is_null() && builtins::store(scalar, at, value).is_some() =>
            {
                0
            }
            _ => slowly(descriptor, object, value),
        }
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let class = module.py().get_type::<Field>().as_type_ptr();
    // SAFETY: the two slots do what PyO3's own would, with less around it.
    unsafe {
        (*class).tp_descr_get = Some(get);
        (*class).tp_descr_set = Some(set);
    }
    Ok(())
}
