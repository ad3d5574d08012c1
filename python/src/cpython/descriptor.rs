//! Reads and writes a field that is a plain number, with no call in between.

use super::slots::slot;
use super::{builtins, hooks, instance, metaclass};
use crate::errors::raised;
use metart::model::Scalar;
use metart::{Field, Form, Shape};
use pyo3::PyClass;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;
use std::ffi::c_int;

/// A Python class whose objects each stand for a field.
pub trait Descriptor: PyClass<Frozen = True> + Sync + AsRef<Field> {}

impl<T: PyClass<Frozen = True> + Sync + AsRef<Field>> Descriptor for T {}

/// # Safety
/// This thread holds the GIL, and `descriptor` is a `T`.
#[inline(always)]
unsafe fn field_at<T: Descriptor>(descriptor: *mut PyObject) -> Field {
    // SAFETY: passed on from the caller.
    *unsafe { Borrowed::from_ptr(Python::assume_attached(), descriptor).cast_unchecked::<T>() }
        .get()
        .as_ref()
}

/// The scalar and the address of a field, if it is a plain number in this very object.
///
/// # Safety
/// This thread holds the GIL, and `object` is live or null.
#[inline(always)]
unsafe fn plain_in(
    field: Field,
    object: *mut PyObject,
    must_write: bool,
) -> Option<(Scalar, *mut u8)> {
    let plain = field.plain()?;
    // SAFETY: passed on from the caller, and the objects of a class of ours are `Instance`s.
    let handle = unsafe {
        let is_ours = !object.is_null() && metaclass::is_made(ffi::Py_TYPE(object));
        is_ours.then(|| instance::handle_at(object))?
    };
    let is_const = handle.shape().is_const;
    if must_write && (is_const || plain.is_const) {
        return None;
    }
    let address = handle.address_if(&Shape::new(plain.owner, Form::Lvalue, is_const))?;
    Some((plain.ty.scalar()?, address.wrapping_add(plain.offset)))
}

unsafe extern "C" fn get<T: Descriptor>(
    descriptor: *mut PyObject,
    object: *mut PyObject,
    _class: *mut PyObject,
) -> *mut PyObject {
    #[inline(never)]
    unsafe fn slowly(
        descriptor: *mut PyObject,
        field: Field,
        object: *mut PyObject,
    ) -> *mut PyObject {
        // SAFETY: passed on from the caller.
        unsafe {
            slot(std::ptr::null_mut(), |py| match Borrowed::from_ptr_or_opt(py, object) {
                None if !field.is_static() => Ok(ffi::Py_NewRef(descriptor)),
                object => (hooks().read_field)(py, field, object.as_deref()).map(Bound::into_ptr),
            })
        }
    }
    // SAFETY: CPython calls this with the GIL, a `T`, and an object or null.
    unsafe {
        let field = field_at::<T>(descriptor);
        match plain_in(field, object, false) {
            Some((scalar, at)) if builtins::is_common(scalar) => builtins::new_scalar(scalar, at),
            _ => slowly(descriptor, field, object),
        }
    }
}

unsafe extern "C" fn set<T: Descriptor>(
    descriptor: *mut PyObject,
    object: *mut PyObject,
    value: *mut PyObject,
) -> c_int {
    #[inline(never)]
    unsafe fn slowly(field: Field, object: *mut PyObject, value: *mut PyObject) -> c_int {
        // SAFETY: passed on from the caller.
        unsafe {
            slot(-1, |py| {
                let value = Borrowed::from_ptr_or_opt(py, value)
                    .ok_or_else(|| raised!(Mismatch, "`{field}` cannot be deleted"))?;
                (hooks().write_field)(field, Some(&Borrowed::from_ptr(py, object)), &value)
                    .map(|()| 0)
            })
        }
    }
    // SAFETY: CPython calls this with the GIL, a `T`, an object, and a value or null.
    unsafe {
        let field = field_at::<T>(descriptor);
        match plain_in(field, object, true).filter(|_| !value.is_null()) {
            Some((scalar, at)) if builtins::store(scalar, at, value).is_some() => 0,
            _ => slowly(field, object, value),
        }
    }
}

/// Puts these slots in the place of `T`'s own `__get__` and `__set__`.
pub fn enable_field_access<T: Descriptor>(py: Python) {
    let class = py.get_type::<T>().as_type_ptr();
    // SAFETY: the two slots take a `T`.
    unsafe {
        (*class).tp_descr_get = Some(get::<T>);
        (*class).tp_descr_set = Some(set::<T>);
    }
}
