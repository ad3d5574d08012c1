//! Numbers and texts, to and from Python's objects.

use super::builtins::{self, is_common, new_scalar};
use super::gil::Reference;
use super::{AnyResult, instance, metaclass};
use metart::managed::{ForeignMemory, Handle, Kept, Operand};
use metart::model::Scalar;
use metart::standard::{Adapter, Container};
use metart::{Arg, Form, Shape, container};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyList};
use std::rc::Rc;

/// # Safety
/// A NUL follows the text.
unsafe fn terminated(text: &[u8]) -> Arg<'_> {
    // SAFETY: the NUL lies in the same allocation, just after the text.
    Arg::terminated_text(unsafe { std::slice::from_raw_parts(text.as_ptr(), text.len() + 1) })
}

/// A number, a text, `None` or an object that needs no conversion and no lookup.
#[inline(always)]
pub fn plain<'a>(value: &'a Bound<PyAny>) -> Option<Arg<'a>> {
    let object = value.as_ptr();
    // SAFETY: each function gets an object of its own type. A string keeps its UTF-8, with a NUL.
    unsafe {
        let class = ffi::Py_TYPE(object);
        if class == &raw mut ffi::PyLong_Type {
            builtins::integer(object).map(|number| Arg::integer(number.into()))
        } else if class == &raw mut ffi::PyFloat_Type {
            Some(Arg::real(ffi::PyFloat_AS_DOUBLE(object)))
        } else if metaclass::is_made(class) {
            instance::handle_in(value)?.fixed_argument().filter(|it| it.form() != Form::Void)
        } else if class == &raw mut ffi::PyUnicode_Type {
            builtins::utf8(object).map(|text| terminated(text))
        } else if class == &raw mut ffi::PyBool_Type {
            Some(Arg::from(object == ffi::Py_True()))
        } else {
            value.is_none().then_some(Arg::NULL)
        }
    }
}

/// The text of a `bytes` or of a [`plain`] `str`, which the lifetime rules may keep.
pub fn lent_text<'a>(value: &'a Bound<PyAny>) -> Option<Operand<'a>> {
    unsafe fn retain(text: *mut ()) -> Rc<dyn ForeignMemory> {
        // SAFETY: the operand borrows the object, under the GIL.
        Rc::new(Kept(Reference(unsafe { ffi::Py_NewRef(text.cast()) })))
    }
    // SAFETY: neither kind of object ever changes, and CPython keeps a NUL after the bytes.
    unsafe {
        let bytes = || value.cast::<PyBytes>().ok().map(|it| terminated(it.as_bytes()));
        let text = plain(value).filter(|it| it.shape().is_text()).or_else(bytes)?;
        Some(Operand::lent(text, value.as_ptr().cast(), retain))
    }
}

/// The value of a small `int` that is not negative.
#[inline(always)]
pub fn index(key: &Bound<PyAny>) -> Option<usize> {
    let is_int = key.is_exact_instance_of::<PyInt>();
    // SAFETY: it is read only if it is an `int`.
    is_int.then(|| unsafe { builtins::small_integer(key.as_ptr()) })??.try_into().ok()
}

/// The value of a common scalar.
#[inline(always)]
pub fn number<'py>(py: Python<'py>, value: &Arg) -> Option<AnyResult<'py>> {
    let scalar = value.ty().scalar().filter(|&it| is_common(it) && value.shape().is_value())?;
    // SAFETY: the storage holds that scalar, and making a number gives a new reference.
    Some(unsafe { Bound::from_owned_ptr_or_err(py, new_scalar(scalar, value.storage())) })
}

/// A `str`, with surrogates for what is not UTF-8.
pub fn text<'py>(py: Python<'py>, bytes: &[u8]) -> AnyResult<'py> {
    let (first, len) = (bytes.as_ptr().cast(), bytes.len() as isize);
    let errors = c"surrogateescape".as_ptr();
    // SAFETY: it is given the bytes and their number, and gives a new reference.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyUnicode_DecodeUTF8(first, len, errors)) }
}

/// A `str` of one code point, which may be a surrogate.
pub fn character(py: Python<'_>, code: i32) -> AnyResult<'_> {
    // SAFETY: it checks the range, and gives a new reference.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyUnicode_FromOrdinal(code)) }
}

/// Direct access to the elements of a vector of common numbers.
pub struct NumberVector {
    shape: Shape,
    adapter: Container,
    scalar: Scalar,
}

impl NumberVector {
    #[inline(always)]
    pub fn of(vector: &Handle) -> Option<NumberVector> {
        let Adapter::Container(adapter) = vector.ty().adapter()? else { return None };
        NumberVector::with(vector, adapter)
    }

    /// Like [`NumberVector::of`], for a caller that has looked up the vector's adapter.
    #[inline(always)]
    pub fn with(vector: &Handle, adapter: Container) -> Option<NumberVector> {
        let shape = Some(vector.shape()).filter(|it| it.is_place() && it.ty == adapter.ty())?;
        let scalar = adapter.element().scalar().filter(|&it| is_common(it))?;
        Some(NumberVector { shape, adapter, scalar })
    }

    #[inline(always)]
    fn address(&self, vector: &Handle, index: usize) -> Option<*mut u8> {
        // SAFETY: a place of that shape is a live container of the adapter's type.
        let (first, len) =
            unsafe { self.adapter.open(vector.address_if(&self.shape)?).contiguous() }?;
        (index < len).then(|| first.wrapping_add(index * self.scalar.size()))
    }

    /// The element, if `vector` has this type and the index is in range.
    #[inline(always)]
    pub fn get<'py>(
        &self,
        py: Python<'py>,
        vector: &Handle,
        index: usize,
    ) -> Option<Bound<'py, PyAny>> {
        let at = self.address(vector, index)?;
        // SAFETY: the scalar lies there, and making a number gives a new reference.
        let number = unsafe { Bound::from_owned_ptr_or_opt(py, new_scalar(self.scalar, at)) };
        // With no memory for the number, the caller's general path fails too, and raises that.
        number.or_else(|| PyErr::take(py).and(None))
    }

    /// Sets that element, if the value is a number that fits with no further check.
    #[inline(always)]
    pub fn set(&self, vector: &Handle, index: usize, value: &Bound<PyAny>) -> Option<()> {
        let at = self.address(vector, index).filter(|_| !self.shape.is_const)?;
        // SAFETY: the scalar lies there, and may be written.
        unsafe { builtins::store(self.scalar, at, value.as_ptr()) }
    }
}

/// The elements, if they are contiguous common numbers.
pub fn numbers_in<'py>(py: Python<'py>, sequence: Arg) -> Option<PyResult<Bound<'py, PyList>>> {
    let slice = container::contiguous(sequence)?;
    let scalar = slice.element.ty.scalar().filter(|&it| is_common(it))?;
    // SAFETY: the slice holds a scalar at each index, and making a number starts no Python code.
    let number = |index| unsafe {
        Bound::from_owned_ptr_or_err(py, new_scalar(scalar, slice.first.add(index * scalar.size())))
    };
    let mut numbers = Vec::with_capacity(slice.len);
    let made = (0..slice.len).try_for_each(|index| number(index).map(|it| numbers.push(it)));
    Some(made.and_then(|()| PyList::new(py, numbers)))
}
