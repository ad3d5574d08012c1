//! Python values as arguments.

use crate::builtins;
use crate::errors::{OrRaise, raised, type_name};
use crate::import::{self, Buffer};
use crate::out::Out;
use crate::{duration, enums, instance, metaclass, raw};
use metart::managed::{Handle, Operand};
use metart::model::{StandardKind, TypeKind};
use metart::{Arg, Form, Type};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{
    PyByteArray, PyBytes, PyComplex, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple,
};
use std::cell::RefCell;
use std::rc::Rc;

/// The runtime's own limit on lists within lists.
const MAX_DEPTH: usize = 64;

/// From this length on, a list of numbers is worth copying straight into a vector.
const BULK: usize = 16;

/// The types that a value might be meant for. It is asked only where a value has several readings.
pub type Wanted<'w> = &'w dyn Fn() -> Vec<Type>;

/// # Safety
/// A NUL follows the text.
unsafe fn terminated(text: &[u8]) -> Arg<'_> {
    // SAFETY: passed on from the caller.
    Arg::terminated_text(unsafe { std::slice::from_raw_parts(text.as_ptr(), text.len() + 1) })
}

/// The text of a `str` or a `bytes`, which the lifetime rules may keep.
///
/// # Safety
/// The text lies in `owner`.
unsafe fn lent<'a>(text: Arg<'a>, owner: &Bound<PyAny>) -> Operand<'a> {
    struct Guest(*mut ffi::PyObject);
    impl Drop for Guest {
        fn drop(&mut self) {
            // SAFETY: it owns a reference, and whatever drops a handle holds the GIL.
            unsafe { ffi::Py_DECREF(self.0) }
        }
    }
    // SAFETY: neither a `str` nor a `bytes` ever changes.
    unsafe { Operand::lent(text, Rc::new(Guest(owner.clone().into_ptr()))) }
}

/// A number, a text, `None` or an object that needs nothing to be made or found.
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
        } else if object == ffi::Py_None() {
            Some(Arg::NULL)
        } else {
            enums::argument(value)
        }
    }
}

/// Keeps what the operands of one call borrow.
#[derive(Default)]
pub struct Arena<'py> {
    objects: RefCell<Vec<Bound<'py, PyAny>>>,
    #[expect(clippy::vec_box, reason = "operands point to them while the vector grows")]
    handles: RefCell<Vec<Box<Handle>>>,
}

/// A parameter's type, less its reference and any `optional`.
pub fn bare(ty: Type) -> Type {
    let ty = ty.referent().map_or(ty, |it| it.ty);
    match ty.standard().map(|it| &it.kind) {
        Some(StandardKind::Optional { value, .. }) => value.ty,
        _ => ty,
    }
}

/// Whether a type takes bytes one by one, and not as a text.
fn is_sequence(ty: Type) -> bool {
    matches!(
        bare(ty).standard().map(|it| &it.kind),
        Some(StandardKind::Sequence { .. } | StandardKind::Composite { .. })
    )
}

/// The types of the items of a list that is meant for `ty`.
fn item_types(ty: Type) -> Vec<Type> {
    match bare(ty).kind() {
        TypeKind::Array { element, .. } => vec![*element],
        TypeKind::Standard(standard) => match &standard.kind {
            StandardKind::Sequence { element, .. } | StandardKind::Associative { element, .. } => {
                vec![*element]
            }
            StandardKind::Composite { parts, .. } => parts.iter().map(|part| part.ty.ty).collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

impl<'py> Arena<'py> {
    pub fn operand<'a>(
        &'a self,
        value: &'a Bound<'py, PyAny>,
        wanted: Wanted,
    ) -> PyResult<Operand<'a>> {
        self.convert(value, wanted, 0)
    }

    fn hold(&self, handle: Handle) -> PyResult<Operand<'_>> {
        let boxed = Box::new(handle);
        let address = &raw const *boxed;
        self.handles.borrow_mut().push(boxed);
        // SAFETY: the box lives as long as the arena.
        unsafe { &*address }.operand().or_raise()
    }

    fn hold_tuple(&self, items: Bound<'py, PyTuple>) -> &[Bound<'py, PyAny>] {
        let slice = std::ptr::from_ref(items.as_slice());
        self.objects.borrow_mut().push(items.into_any());
        // SAFETY: the tuple never changes, and lives as long as the arena.
        unsafe { &*slice }
    }

    /// Converts a value that was made from the caller's.
    fn substitute(
        &self,
        value: Bound<'py, PyAny>,
        wanted: Wanted,
        depth: usize,
    ) -> PyResult<Operand<'_>> {
        self.convert(&self.hold_tuple(PyTuple::new(value.py(), [value])?)[0], wanted, depth + 1)
    }

    fn list(
        &self,
        iterable: &Bound<'py, PyAny>,
        wanted: Wanted,
        depth: usize,
    ) -> PyResult<Operand<'_>> {
        // SAFETY: it takes any object, and makes a tuple.
        let items = unsafe {
            raw::owned(iterable.py(), ffi::PySequence_Tuple(iterable.as_ptr()))?
                .cast_into_unchecked()
        };
        let items: Bound<PyTuple> = items;
        if items.len() >= BULK
            && let Some(vector) =
                import::vector_of_numbers(items.as_slice(), &wanted()).or_raise()?
        {
            return Ok(self.hold(vector)?.moved());
        }
        let wanted = || wanted().into_iter().flat_map(item_types).collect();
        let mut failure = Ok(());
        let convert = |item| {
            self.convert(item, &wanted, depth + 1).map_err(|error| failure = Err(error)).ok()
        };
        let list = Operand::list(self.hold_tuple(items).iter().map_while(convert));
        failure.map(|()| list)
    }

    fn convert<'a>(
        &'a self,
        value: &'a Bound<'py, PyAny>,
        wanted: Wanted,
        depth: usize,
    ) -> PyResult<Operand<'a>> {
        match plain(value) {
            Some(arg) if depth == 0 && arg.shape().is_text() => {
                // SAFETY: a plain text lies in its `str`.
                return Ok(unsafe { lent(arg, value) });
            }
            Some(arg) if !arg.shape().is_place() => return Ok(arg.into()),
            _ if instance::handle_in(value).is_some() => {
                return instance::handle_of(value)?.operand().or_raise();
            }
            _ if depth > MAX_DEPTH => {
                return Err(raised!(
                    Mismatch,
                    "an argument may be nested {MAX_DEPTH} deep, and this one is deeper"
                ));
            }
            _ => {}
        }
        let py = value.py();
        if value.is_exact_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            self.list(value, wanted, depth)
        } else if value.is_instance_of::<PyInt>() {
            let number = value
                .extract()
                .map_err(|_| raised!(Range, "the number does not fit in any C++ integer"))?;
            Ok(Arg::integer(number).into())
        } else if let Ok(number) = value.cast::<PyFloat>() {
            Ok(Arg::real(number.value()).into())
        } else if value.is_instance_of::<PyString>() {
            let encoded = py
                .get_type::<PyString>()
                .call_method1("encode", (value, "utf-8", "surrogateescape"))?;
            self.substitute(encoded, &Vec::new, depth)
        } else if let Ok(bytes) = value.cast::<PyBytes>()
            && !wanted().into_iter().any(is_sequence)
        {
            // SAFETY: CPython keeps a NUL after the bytes.
            Ok(unsafe { lent(terminated(bytes.as_bytes()), value) })
        } else if let Ok(out) = value.cast::<Out>() {
            out.get().handle(py, wanted)?.operand().or_raise()
        } else if let Ok(number) = value.cast::<PyComplex>() {
            Ok(Operand::list([number.real(), number.imag()].map(|part| Arg::real(part).into())))
        } else if value.is_instance_of::<PyList>() {
            self.list(value, wanted, depth)
        } else if let Some(buffer) = Buffer::of(value) {
            self.buffer(value, buffer, wanted, depth)
        } else {
            self.by_protocol(value, wanted, depth)
        }
    }

    fn buffer(
        &self,
        value: &Bound<'py, PyAny>,
        buffer: Buffer,
        wanted: Wanted,
        depth: usize,
    ) -> PyResult<Operand<'_>> {
        if let Some(number) = buffer.number() {
            return Ok(number.into());
        }
        let types = wanted();
        if let Some(vector) = buffer.to_vector(&types).or_raise()? {
            return Ok(self.hold(vector)?.moved());
        }
        let takes_text =
            value.is_instance_of::<PyByteArray>() && !types.iter().any(|&it| is_sequence(it));
        match buffer.lend(&types)? {
            Some(memory) => self.hold(memory),
            None if takes_text => {
                self.substitute(value.py().get_type::<PyBytes>().call1((value,))?, wanted, depth)
            }
            None => self.by_protocol(value, wanted, depth),
        }
    }

    fn by_protocol(
        &self,
        value: &Bound<'py, PyAny>,
        wanted: Wanted,
        depth: usize,
    ) -> PyResult<Operand<'_>> {
        let class = value.get_type();
        if value.is_instance_of::<PyDict>() || (class.hasattr("keys")? && class.hasattr("items")?) {
            return self.list(&value.call_method0("items")?, wanted, depth);
        }
        if class.hasattr("__iter__")? || class.hasattr("__len__")? {
            return self.list(value, wanted, depth);
        }
        for protocol in ["__fspath__", "__index__", "__float__"] {
            if class.hasattr(protocol)? {
                return self.substitute(value.call_method0(protocol)?, wanted, depth);
            }
        }
        if let Some(duration) = duration::convert(value, &wanted())? {
            return Ok(self.hold(duration)?.moved());
        }
        let cause = if value.is_callable() { ": C++ cannot call back into Python" } else { "" };
        Err(raised!(Mismatch, "a Python `{}` has no C++ counterpart{cause}", type_name(value)))
    }
}
