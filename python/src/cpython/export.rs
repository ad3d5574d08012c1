//! Offers array classes, and sequences of numbers or plain structs, through the buffer protocol.

use super::formats::format_of;
use super::instance::{OBJECT, handle_in};
use super::slots::{StaticType, slot};
use super::{Class, PERMIT, builtins, hooks};
use crate::errors::OrRaise;
use metart::container::{RawArray, RawSlice};
use metart::managed::{Handle, Pin};
use metart::model::{Qualified, Scalar};
use metart::{Arg, Type, container};
use pyo3::exceptions::PyBufferError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyType};
use std::ffi::c_int;
use std::ptr::null_mut;

/// The base of the views whose memory can be lent.
static CONTIGUOUS: StaticType = StaticType::new();
/// A list that was a C++ vector of numbers or plain structs.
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
    _copy: Vec<u8>,
}

/// The same items, in a list that remembers their C++ type.
pub fn numbers<'py>(items: Bound<'py, PyList>, element: Type) -> PyResult<Bound<'py, PyAny>> {
    let list = NUMBERS.bind(items.py()).call1((items,))?;
    // SAFETY: the list is a `Numbers`.
    unsafe { (*list.as_ptr().cast::<Numbers>()).element = Some(element) };
    Ok(list)
}

/// The C++ type that a list from [`numbers`] remembers.
pub fn element_type(list: &Bound<PyAny>) -> Option<Type> {
    // SAFETY: the list is a `Numbers`.
    let element = || unsafe { (*list.as_ptr().cast::<Numbers>()).element };
    list.get_type().is(NUMBERS.bind(list.py())).then(element).flatten()
}

fn one_dimension(slice: RawSlice) -> RawArray {
    RawArray::packed(slice.element, slice.first, [slice.len as isize].into_iter().collect())
}

/// Fails unless the array is what a consumer with these flags can take.
fn check_request(array: &RawArray, flags: c_int) -> PyResult<()> {
    let asks = |flag| flags & flag == flag;
    if array.element.is_const && asks(ffi::PyBUF_WRITABLE) {
        return Err(PyBufferError::new_err("the container is const"));
    }
    let (by_rows, by_columns) = (array.is_row_major(), array.clone().transposed().is_row_major());
    let needs_rows = !asks(ffi::PyBUF_STRIDES) || asks(ffi::PyBUF_C_CONTIGUOUS);
    if (needs_rows && !by_rows)
        || (asks(ffi::PyBUF_F_CONTIGUOUS) && !by_columns)
        || (asks(ffi::PyBUF_ANY_CONTIGUOUS) && !by_rows && !by_columns)
    {
        return Err(PyBufferError::new_err("the elements are not contiguous in that order"));
    }
    Ok(())
}

/// # Safety
/// `view` is to be filled for `owner`, and `export` keeps the memory of `array` alive.
unsafe fn fill(
    view: *mut ffi::Py_buffer,
    flags: c_int,
    owner: Bound<PyAny>,
    mut array: RawArray,
    export: Export,
) -> PyResult<c_int> {
    let element = array.element.ty;
    let unfit = || PyBufferError::new_err(format!("a `{element}` is no number or plain struct"));
    let format = format_of(element).ok_or_else(unfit)?;
    array.element.ty = format.item;
    array.shape.extend_from_slice(&format.shape);
    array.strides.extend_from_slice(&format.strides);
    check_request(&array, flags)?;

    let asks = |flag| flags & flag == flag;
    let mut export =
        Box::new(Export { shape: array.shape.to_vec(), strides: array.strides.to_vec(), ..export });
    let filled = ffi::Py_buffer {
        buf: if array.count() == 0 {
            std::ptr::dangling_mut::<u128>().cast()
        } else {
            array.first.cast()
        },
        obj: owner.into_ptr(),
        len: (array.count() * format.item.size()) as isize,
        itemsize: format.item.size() as isize,
        readonly: array.element.is_const.into(),
        ndim: if asks(ffi::PyBUF_ND) { export.shape.len() as c_int } else { 1 },
        format: if asks(ffi::PyBUF_FORMAT) { format.text.as_ptr().cast_mut() } else { null_mut() },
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
            let (array, pin) = match handle.ty().array_class() {
                Some(_) => handle.pin_array().or_raise()?,
                None => {
                    let slice =
                        container::contiguous(handle.arg().or_raise()?).ok_or_else(scattered)?;
                    (one_dimension(slice), handle.pin().or_raise()?)
                }
            };
            fill(view, flags, owner.clone(), array, Export { _pin: Some(pin), ..Export::default() })
        })
    }
}

/// Has the objects of a new array class lend their memory.
pub fn enable_buffer(py: Python, class: Class) {
    // SAFETY: a class that `type` has made has a table of its own, and its objects are `Instance`s.
    let slots = unsafe { &mut *(*class.bind(py).as_type_ptr()).tp_as_buffer };
    slots.bf_getbuffer = Some(lend);
    slots.bf_releasebuffer = Some(release);
}

unsafe extern "C" fn pack(object: *mut PyObject, view: *mut ffi::Py_buffer, flags: c_int) -> c_int {
    // SAFETY: CPython calls this with the GIL, a `Numbers` and a view to fill. The copy is large
    // enough and aligned for the items.
    unsafe {
        slot(-1, |py| {
            let ty = (*object.cast::<Numbers>()).element.unwrap_or(Type::of_scalar(Scalar::Double));
            let owner = Bound::from_borrowed_ptr(py, object);
            let items = owner.cast::<PyList>()?.to_tuple();
            let mut copy = vec![0u8; items.len() * ty.size() + ty.align()];
            let first = copy.as_mut_ptr().add(copy.as_ptr().align_offset(ty.align()));
            for (index, item) in items.as_slice().iter().enumerate() {
                let at = first.add(index * ty.size());
                if let Some(object) = handle_in(item).filter(|it| it.ty() == ty) {
                    at.copy_from(object.arg().or_raise()?.storage(), ty.size());
                } else if ty
                    .scalar()
                    .and_then(|it| builtins::store(it, at, item.as_ptr()))
                    .is_none()
                {
                    (hooks().assign)(&Handle::constant(PERMIT, Arg::place(ty, at, false)), item)?;
                }
            }
            let array =
                one_dimension(RawSlice { element: Qualified::plain(ty), first, len: items.len() });
            fill(view, flags, owner.clone(), array, Export { _copy: copy, ..Export::default() })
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
