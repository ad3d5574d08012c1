//! The memory of NumPy arrays, `bytearray`s and `ctypes` values, as arguments.

use super::formats::{LETTERS, format_of};
use super::gil::Reference;
use super::{PERMIT, builtins, handle_in};
use crate::errors::raised;
use metart::container::{Array, Dimensions, RawArray};
use metart::managed::parameters::{are_stored_alike, bare, pointed_to, written_type};
use metart::managed::{Edit, ForeignMemory, Handle, Kept};
use metart::model::{Qualified, Scalar, SequenceFamily, StandardKind};
use metart::{Arg, Number, Type, container};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyMemoryView, PyTuple};
use std::cell::RefCell;
use std::ffi::CStr;
use std::rc::Rc;

/// The `std::vector` that a parameter takes a temporary of, and its element.
fn vector_parameter(param: Type) -> Option<(Type, Type)> {
    match bare(param).standard().filter(|_| written_type(param).is_none())?.kind {
        StandardKind::Sequence { family: SequenceFamily::Vector, element, .. } => {
            Some((bare(param), element))
        }
        _ => None,
    }
}

/// A vector of `len` zeros, and the address of the first.
fn new_vector(ty: Type, len: usize) -> metart::Result<(Handle, *mut u8)> {
    let vector = Handle::blank(PERMIT, ty)?;
    vector.edit(Edit::Resize(len))?;
    let first = container::contiguous(vector.arg()?).map_or(std::ptr::null_mut(), |it| it.first);
    Ok((vector, first))
}

/// The items as a vector, if all of the types are that one vector and each item is a number that fits.
pub fn vector_of_numbers(items: &[Bound<PyAny>], types: &[Type]) -> metart::Result<Option<Handle>> {
    let found = types.first().and_then(|&it| vector_parameter(it));
    let found = found.filter(|_| types.iter().all(|&it| vector_parameter(it) == found));
    let Some((ty, scalar)) = found.and_then(|(ty, element)| Some((ty, element.scalar()?))) else {
        return Ok(None);
    };
    let (vector, first) = new_vector(ty, items.len())?;
    // SAFETY: the vector has a scalar for each item.
    let store = |(at, item): (usize, &Bound<PyAny>)| unsafe {
        builtins::store(scalar, first.add(at * scalar.size()), item.as_ptr())
    };
    Ok(items.iter().enumerate().try_for_each(store).map(|()| vector))
}

/// Memory that a Python object lends, and may not move meanwhile, with the struct that its records are.
pub struct Buffer(Box<ffi::Py_buffer>, Option<Type>);

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the view is filled, and whatever drops a handle holds the GIL.
        unsafe { ffi::PyBuffer_Release(&mut *self.0) }
    }
}

impl Buffer {
    pub fn of(value: &Bound<PyAny>) -> Option<Buffer> {
        let mut view = Box::new(ffi::Py_buffer::new());
        // SAFETY: the view is boxed, so it stays where the exporter saw it.
        unsafe {
            if ffi::PyObject_CheckBuffer(value.as_ptr()) == 0 {
                return None;
            }
            if ffi::PyObject_GetBuffer(value.as_ptr(), &mut *view, ffi::PyBUF_FULL_RO) != 0 {
                ffi::PyErr_Clear();
                return None;
            }
        }
        Some(Buffer(view, None))
    }

    /// Its format, less a mark for the machine's own byte order.
    fn format(&self) -> &[u8] {
        // SAFETY: a format is a C string that lives as long as the view.
        let format =
            unsafe { if self.0.format.is_null() { c"B" } else { CStr::from_ptr(self.0.format) } };
        let ([b'@' | b'=' | b'<' | b'^', rest @ ..] | rest) = format.to_bytes();
        rest
    }

    pub fn rank(&self) -> usize {
        self.0.ndim as usize
    }

    pub fn has_records(&self) -> bool {
        self.format().starts_with(b"T{")
    }

    /// Finds the struct among the elements of `types` that the records of the NumPy array `value` are
    /// laid out as. Failing that, gives the array with its fields in the order of such a struct.
    pub fn match_records<'py>(
        &mut self,
        value: &Bound<'py, PyAny>,
        types: &[Type],
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, mut reordered) = (value.py(), None);
        let Some(dtype) = value.getattr_opt("dtype")? else { return Ok(None) };
        let element =
            |&it: &Type| vector_parameter(it).map(|it| it.1).or(pointed_to(it).map(|it| it.ty));
        let is_record =
            |&ty: &Type| ty.class().is_some() && format_of(ty).is_some_and(|it| it.item == ty);
        for ty in types.iter().filter_map(element).filter(is_record) {
            let empty = super::numbers(PyList::empty(py), ty)?;
            let wanted = py.import("numpy")?.call_method1("asarray", (empty,))?.getattr("dtype")?;
            if wanted.eq(&dtype)? {
                self.1 = Some(ty);
                return Ok(None);
            }
            let names = PyList::new(py, wanted.getattr("names")?.cast::<PyTuple>()?)?;
            let misnamed =
                || raised!(Mismatch, "the fields of the array are not those of `{ty}`, {names}");
            let has_as_many = dtype.len()? == names.len();
            let found = value.get_item(&names).ok().filter(|_| has_as_many).ok_or_else(misnamed);
            reordered = reordered.filter(PyResult::is_ok).or(Some(found));
        }
        reordered.transpose()
    }

    fn scalar(&self) -> Option<Scalar> {
        let [letter] = self.format() else { return None };
        let scalar = LETTERS.iter().find(|(known, _)| known.to_bytes() == [*letter])?.1;
        (scalar.size() == self.0.itemsize as usize).then_some(scalar)
    }

    /// The type of a pointer to its numbers, if it is an array of those.
    pub fn pointer_type(&self) -> Option<Type> {
        let element = Type::of_scalar(self.scalar().filter(|_| self.rank() > 0)?);
        Some(Type::pointer_to(element.const_if(self.0.readonly != 0)))
    }

    /// Whether its items are values of `ty`.
    fn holds(&self, ty: Type) -> bool {
        if ty.is_class() {
            let is_complex = self.format().starts_with(b"Z")
                && format_of(ty)
                    .is_some_and(|it| it.item == ty && it.text.as_bytes() == self.format());
            return is_complex || self.1 == Some(ty);
        }
        self.scalar().zip(ty.scalar()).is_some_and(|(ours, theirs)| are_stored_alike(ours, theirs))
    }

    fn is_packed(&self) -> bool {
        // SAFETY: the view is filled.
        unsafe { ffi::PyBuffer_IsContiguous(&*self.0, b'C' as _) != 0 }
    }

    /// Its elements, as the first of `preferred` that they are values of, or else as their own scalar.
    pub fn array(&self, preferred: impl IntoIterator<Item = Type>) -> Option<Array<'_>> {
        let ty = preferred
            .into_iter()
            .find(|&it| self.holds(it))
            .or(self.scalar().map(Type::of_scalar))?;
        let element = Qualified { is_const: self.0.readonly != 0, ..Qualified::plain(ty) };
        if self.0.shape.is_null() || !self.0.suboffsets.is_null() {
            return None;
        }
        // SAFETY: the view has a number for each dimension, and its elements stay until it is released.
        unsafe {
            let read = |first: *mut isize| {
                Dimensions::from_slice(std::slice::from_raw_parts(first, self.rank()))
            };
            let mut raw = RawArray::packed(element, self.0.buf.cast(), read(self.0.shape));
            if !self.0.strides.is_null() {
                raw.strides = read(self.0.strides);
            }
            Some(Array::new(raw))
        }
    }

    /// A handle that keeps the memory of `array`, which lies in the buffer of `value`.
    pub fn memory_of(value: &Bound<PyAny>, array: &RawArray) -> PyResult<Handle> {
        let buffer =
            Buffer::of(value).ok_or_else(|| raised!(Mismatch, "the array lends no memory"))?;
        let (extent, memory) = (array.extent(), buffer.into_memory(value, memory_owner(value)?));
        let start = Arg::buffer(
            Type::VOID,
            array.first.with_addr(extent.start),
            extent.len(),
            array.element.is_const,
        );
        // SAFETY: the memory stays while the view is held, or else its owner, unless the user resizes that.
        Ok(unsafe { Handle::lent(PERMIT, start, extent.len(), memory) })
    }

    fn into_memory(self, value: &Bound<PyAny>, owner: Bound<PyAny>) -> Rc<Lent> {
        // NumPy never resizes an array that is referred to, so its view can be released at once.
        let view = Some(self).filter(|_| !is_numpy_array(value).unwrap_or(false));
        let kept = if value.is_instance_of::<PyMemoryView>() { owner } else { value.clone() };
        Rc::new(Lent { view: view.into(), _owner: Reference(kept.into_ptr()) })
    }

    /// The value of a NumPy scalar.
    pub fn number(&self) -> Option<Arg<'static>> {
        let scalar = self.scalar().filter(|_| self.0.ndim == 0 && self.0.readonly != 0)?;
        // SAFETY: the memory holds one such scalar.
        let number = unsafe { Number::read(scalar, self.0.buf.cast()) };
        Arg::number_as(Type::of_scalar(scalar), number)
            .ok()
            .map(|it| if scalar == Scalar::Bool { it } else { it.literal() })
    }

    /// Copies its bytes to `first`, row by row.
    ///
    /// # Safety
    /// `first` has space for them all.
    unsafe fn copy_to(&self, first: *mut u8) {
        let (view, len) = (std::ptr::from_ref(&*self.0).cast_mut(), self.0.len);
        if len > 0 {
            // SAFETY: the view is filled. It fails only for another length, or for want of memory.
            unsafe { ffi::PyBuffer_ToContiguous(first.cast(), view, len, b'C' as _) };
        }
    }

    /// A copy in a `std::vector`, if one of the types is that, with these very elements.
    pub fn to_vector(&self, types: &[Type]) -> metart::Result<Option<Handle>> {
        let found = types.iter().filter_map(|&it| vector_parameter(it)).find(|it| self.holds(it.1));
        let Some((ty, _)) = found.filter(|_| self.0.ndim == 1) else {
            return Ok(None);
        };
        let (vector, first) = new_vector(ty, (self.0.len / self.0.itemsize) as usize)?;
        // SAFETY: the vector is new, and has as many bytes as the buffer.
        unsafe { self.copy_to(first) };
        Ok(Some(vector))
    }

    /// Whether one of the types is a pointer that takes its memory as it is.
    pub fn suits_pointer(&self, types: &[Type]) -> bool {
        types
            .iter()
            .filter_map(|&it| pointed_to(it))
            .any(|it| it.ty == Type::VOID || self.holds(it.ty))
    }

    /// Its memory as a pointer, if one of the types wants that, or a `ctypes` number as a variable.
    /// The flag is set if the memory is a copy, because the array is not contiguous or not aligned.
    pub fn lend(self, value: &Bound<PyAny>, types: &[Type]) -> PyResult<Option<(Handle, bool)>> {
        let (mut first, len, is_const) =
            (self.0.buf.cast::<u8>(), self.0.len as usize, self.0.readonly != 0);
        let targets: Vec<_> = types.iter().filter_map(|&it| pointed_to(it)).collect();
        let exact = targets.iter().find(|it| self.holds(it.ty));
        let arg = match (exact.or(targets.iter().find(|it| it.ty == Type::VOID)), self.scalar()) {
            (Some(target), _)
                if !self.is_packed() || !first.addr().is_multiple_of(target.ty.align().max(1)) =>
            {
                let mut copy = vec![0u128; len.div_ceil(size_of::<u128>())];
                first = copy.as_mut_ptr().cast();
                // SAFETY: the copy is large enough for the bytes, and the handle keeps it.
                return unsafe {
                    self.copy_to(first);
                    let arg = Arg::buffer(target.ty, first, len, is_const);
                    Ok(Some((Handle::lent(PERMIT, arg, len, Rc::new(Kept(copy))), true)))
                };
            }
            (Some(target), _) => Arg::buffer(target.ty, first, len, is_const),
            (None, Some(scalar)) if self.0.ndim == 0 => {
                let ty = types.iter().map(|&it| bare(it)).find(|&it| self.holds(it));
                // SAFETY: the memory holds one such scalar.
                unsafe { Arg::place(ty.unwrap_or(Type::of_scalar(scalar)), first, is_const) }
            }
            _ => {
                let written = targets.iter().find(|it| !it.is_const && it.ty.scalar().is_some());
                let Some(it) = written.filter(|_| targets.len() == types.len()) else {
                    return Ok(None);
                };
                let cure = format!("the array must hold `{}`", it.ty);
                return Err(raised!(Mismatch, "the callee may write to it, so {cure}"));
            }
        };
        let owner = memory_owner(value)?;
        if let Some(container) = handle_in(&owner) {
            return Ok(Some((container.pointer_within(arg), false)));
        }
        let memory = self.into_memory(value, owner);
        // SAFETY: the memory stays while the view is held, or else its owner, unless the user resizes that.
        Ok(Some((unsafe { Handle::lent(PERMIT, arg, len, memory) }, false)))
    }
}

fn is_numpy_array(value: &Bound<PyAny>) -> PyResult<bool> {
    Ok(handle_in(value).is_none()
        && value.get_type().hasattr(pyo3::intern!(value.py(), "__array__"))?)
}

/// The object at the bottom of a chain of `memoryview`s and NumPy views.
fn memory_owner<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = value.py();
    let beneath = match value.is_instance_of::<PyMemoryView>() {
        true => Some(value.getattr(pyo3::intern!(py, "obj"))?),
        false if is_numpy_array(value)? => value.getattr_opt(pyo3::intern!(py, "base"))?,
        false => None,
    };
    beneath.filter(|it| !it.is_none()).map_or(Ok(value.clone()), |it| memory_owner(&it))
}

/// Memory that the library may be pointing into.
struct Lent {
    view: RefCell<Option<Buffer>>,
    _owner: Reference,
}

impl ForeignMemory for Lent {
    fn unlock(&self) {
        self.view.take();
    }

    fn is_locked(&self) -> bool {
        self.view.borrow().is_some()
    }
}
