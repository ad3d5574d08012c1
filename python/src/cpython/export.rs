//! Offers sequences of numbers through the buffer protocol.

use super::import::FORMATS;
use super::instance::{OBJECT, handle_in};
use super::slots::{StaticType, slot};
use super::{PERMIT, builtins, hooks};
use crate::errors::OrRaise;
use metart::managed::{Handle, Pin};
use metart::model::{Qualified, Scalar, TypeKind};
use metart::{Arg, Type, container};
use pyo3::exceptions::PyBufferError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyType};
use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

/// The base of the views whose memory can be lent.
static CONTIGUOUS: StaticType = StaticType::new();
/// A list that was a C++ vector of numbers.
static NUMBERS: StaticType = StaticType::new();

#[repr(C)]
struct Numbers {
    list: ffi::PyListObject,
    /// `None` in one that Python code made.
    element: Option<Type>,
}

/// What a `Py_buffer` points to, until it is released.
#[derive(Default)]
struct Export {
    shape: Vec<isize>,
    strides: Vec<isize>,
    _pin: Option<Pin>,
    _copy: Vec<u128>,
}

/// The format of the numbers that `element` is, or is an array of.
pub fn format_of(element: Type) -> Option<&'static CStr> {
    let scalar = element.flattened().0.scalar()?;
    FORMATS.iter().find(|it| it.1 == scalar).map(|it| it.0)
}

/// The same items, in a list that remembers their C++ type.
pub fn numbers<'py>(items: Bound<'py, PyList>, element: Scalar) -> PyResult<Bound<'py, PyAny>> {
    let list = NUMBERS.bind(items.py()).call1((items,))?;
    // SAFETY: the list is a `Numbers`.
    unsafe { (*list.as_ptr().cast::<Numbers>()).element = Some(Type::of_scalar(element)) };
    Ok(list)
}

/// # Safety
/// `view` is to be filled for `owner`, and `export` keeps the memory of `slice` alive.
unsafe fn fill(
    view: *mut ffi::Py_buffer,
    flags: c_int,
    owner: Bound<PyAny>,
    slice: container::RawSlice,
    mut export: Export,
) -> PyResult<c_int> {
    let format = format_of(slice.element.ty)
        .ok_or_else(|| PyBufferError::new_err("the elements are no numbers"))?;
    let asks = |flag| flags & flag == flag;
    if slice.element.is_const && asks(ffi::PyBUF_WRITABLE) {
        return Err(PyBufferError::new_err("the container is const"));
    }
    let mut level = Some((slice.len, slice.element.ty));
    while let Some((len, element)) = level.take() {
        export.shape.push(len as isize);
        export.strides.push(element.size() as isize);
        if let TypeKind::Array { element, len } = element.kind() {
            level = Some((len.unwrap_or(0), *element));
        }
    }
    let mut export = Box::new(export);
    let filled = ffi::Py_buffer {
        buf: if slice.len == 0 {
            std::ptr::dangling_mut::<u128>().cast()
        } else {
            slice.first.cast()
        },
        obj: owner.into_ptr(),
        len: (slice.len * slice.element.ty.size()) as isize,
        itemsize: slice.element.ty.flattened().0.size() as isize,
        readonly: slice.element.is_const.into(),
        ndim: if asks(ffi::PyBUF_ND) { export.shape.len() as c_int } else { 1 },
        format: if asks(ffi::PyBUF_FORMAT) { format.as_ptr().cast_mut() } else { null_mut() },
        shape: if asks(ffi::PyBUF_ND) { export.shape.as_mut_ptr() } else { null_mut() },
        strides: if asks(ffi::PyBUF_STRIDES) { export.strides.as_mut_ptr() } else { null_mut() },
        suboffsets: null_mut(),
        internal: Box::into_raw(export).cast(),
    };
    // SAFETY: CPython gave `view` for the slot to fill.
    unsafe { view.write(filled) };
    Ok(0)
}

unsafe extern "C" fn lend(object: *mut PyObject, view: *mut ffi::Py_buffer, flags: c_int) -> c_int {
    // SAFETY: CPython calls this with the GIL and a view to fill. The pin keeps the elements in place.
    unsafe {
        slot(-1, |py| {
            let owner = Bound::from_borrowed_ptr(py, object);
            let scattered = || PyBufferError::new_err("the elements are not contiguous");
            let handle = handle_in(&owner).ok_or_else(scattered)?;
            let slice = container::contiguous(handle.arg().or_raise()?).ok_or_else(scattered)?;
            let pin = Some(handle.pin().or_raise()?);
            fill(view, flags, owner.clone(), slice, Export { _pin: pin, ..Export::default() })
        })
    }
}

unsafe extern "C" fn pack(object: *mut PyObject, view: *mut ffi::Py_buffer, flags: c_int) -> c_int {
    // SAFETY: CPython calls this with the GIL, a `Numbers` and a view to fill. The copy is large
    // enough and aligned for the items.
    unsafe {
        slot(-1, |py| {
            let ty = (*object.cast::<Numbers>()).element.unwrap_or(Type::of_scalar(Scalar::Double));
            let owner = Bound::from_borrowed_ptr(py, object);
            let items = owner.cast::<PyList>()?.to_tuple();
            let mut copy = vec![0u128; (items.len() * ty.size()).div_ceil(size_of::<u128>())];
            let first = copy.as_mut_ptr().cast::<u8>();
            for (index, item) in items.as_slice().iter().enumerate() {
                let at = first.add(index * ty.size());
                if ty.scalar().and_then(|it| builtins::store(it, at, item.as_ptr())).is_none() {
                    (hooks().assign)(&Handle::constant(PERMIT, Arg::place(ty, at, false)), item)?;
                }
            }
            let slice =
                container::RawSlice { element: Qualified::plain(ty), first, len: items.len() };
            fill(view, flags, owner.clone(), slice, Export { _copy: copy, ..Export::default() })
        })
    }
}

unsafe extern "C" fn release(_: *mut PyObject, view: *mut ffi::Py_buffer) {
    // SAFETY: `fill` made the box, and CPython releases a view once.
    drop(unsafe { Box::from_raw((*view).internal.cast::<Export>()) });
}

/// A copy is a plain list, which needs no module to load.
#[pyfunction]
fn __reduce__<'py>(list: &Bound<'py, PyList>) -> (Bound<'py, PyType>, (Bound<'py, PyList>,)) {
    (list.py().get_type::<PyList>(), (list.get_slice(0, list.len()),))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let slots =
        |get: *mut _| [(ffi::Py_bf_getbuffer, get), (ffi::Py_bf_releasebuffer, release as *mut _)];
    let (lending, packing) = (slots(lend as *mut _), slots(pack as *mut _));
    let (list, size) = (&raw mut ffi::PyList_Type, size_of::<Numbers>());
    // SAFETY: `lend` takes an `Instance`, and `pack` a `Numbers`.
    let numbers = unsafe {
        CONTIGUOUS.create(module, c"metart._native.Contiguous", OBJECT.as_ptr(), 0, &lending)?;
        NUMBERS.create(module, c"metart._native.Numbers", list, size, &packing)?
    };
    numbers.setattr("__reduce__", method_of!(module.py(), __reduce__)?)
}
