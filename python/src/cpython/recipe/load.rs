//! From one Python value to one parameter.

use crate::cpython::{PERMIT, builtins, instance, lent_text};
use metart::managed::Handle;
use metart::model::Scalar;
use metart::standard::Text;
use metart::{Form, Shape, Type, Way};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyString};
use std::cell::RefCell;
use std::rc::Rc;

/// The longest string that every standard library keeps inside the object.
const SHORT_STRING: usize = 15;

/// Room for any parameter that is loaded, a string too.
#[repr(C, align(16))]
pub struct Slot([usize; 4]);

#[derive(Clone, Copy)]
pub struct StringKind {
    pub ty: Type,
    pub text: Text,
    /// The callee cannot make it grow.
    is_const: bool,
}

/// A [`Way`], for a value of one Python class.
#[derive(Clone, Copy)]
pub enum Load {
    Integer {
        least: i64,
        most: i64,
    },
    IntegerAsReal {
        least: i64,
        most: i64,
        is_float: bool,
    },
    Double,
    Real {
        is_float: bool,
    },
    Null,
    Object {
        shape: Shape,
        offset: usize,
        is_pointer: bool,
    },
    CString,
    String(&'static StringKind),
    /// A text that the library may go on pointing to.
    Kept(&'static KeptText),
}

/// The last text that a parameter was given. The same one is often given again.
pub struct KeptText {
    /// That of the string to make, unless the parameter is a pointer.
    string: Option<Type>,
    last: RefCell<Option<(Py<PyAny>, Rc<Handle>)>>,
}

impl KeptText {
    /// A longer text is not held on to.
    const MOST_BYTES: usize = 256;

    #[inline(always)]
    pub fn handle(&self, value: &Bound<PyAny>) -> Option<Rc<Handle>> {
        let known = self.last.borrow().as_ref().filter(|it| it.0.is(value)).map(|it| it.1.clone());
        known.or_else(|| self.make(value))
    }

    #[inline(never)]
    fn make(&self, value: &Bound<PyAny>) -> Option<Rc<Handle>> {
        // SAFETY: the load accepts only a `str`.
        let bytes = unsafe { builtins::utf8(value.as_ptr()) }?;
        let mut made = self.string.and_then(|ty| Handle::string(PERMIT, ty, bytes).ok());
        if self.string.is_none() && !bytes.contains(&0) {
            lent_text(value)?.each_text(PERMIT, &mut |it| made = Some(it));
        }
        let made = Rc::new(made?);
        if bytes.len() <= KeptText::MOST_BYTES
            && let Some((old, _)) = self.last.replace(Some((value.clone().unbind(), made.clone())))
        {
            old.drop_ref(value.py());
        }
        Some(made)
    }
}

impl Load {
    /// `is_seen` and `is_kept` say whether the callee may keep the address of the argument, and that of
    /// a temporary that is made from it.
    pub fn of(way: &Way, shape: Shape, param: Type, is_seen: bool, is_kept: bool) -> Option<Load> {
        let kept =
            |string| Load::Kept(Box::leak(Box::new(KeptText { string, last: RefCell::default() })));
        Some(match *way {
            Way::String(ty, _)
                if is_kept && shape.is_text() && param.referent().is_some_and(|it| it.is_const) =>
            {
                kept(Some(ty))
            }
            _ if is_kept => return None,
            Way::CString if is_seen => kept(None),
            _ if shape.is_place() && shape.ty.class().is_none() => return None,
            _ if matches!(shape.form, Form::Rvalue | Form::Pointer | Form::Text) => return None,
            Way::Number(_) | Way::Pointer(_) | Way::CopiedCString => return None,
            Way::Integer(ref range, to @ (Scalar::Float | Scalar::Double)) => Load::IntegerAsReal {
                least: *range.start(),
                most: *range.end(),
                is_float: to == Scalar::Float,
            },
            Way::Integer(ref range, _) => {
                Load::Integer { least: *range.start(), most: *range.end() }
            }
            Way::Real(to) => Load::Real { is_float: to == Scalar::Float },
            Way::Double => Load::Double,
            Way::Null => Load::Null,
            Way::Object(offset) => Load::Object { shape, offset, is_pointer: false },
            Way::Address(offset) => Load::Object { shape, offset, is_pointer: true },
            Way::CString => Load::CString,
            Way::String(ty, _) if ty.size() > size_of::<Slot>() => return None,
            Way::String(ty, text) => {
                let is_const = param.referent().is_some_and(|it| it.is_const);
                Load::String(Box::leak(Box::new(StringKind { ty, text, is_const })))
            }
        })
    }

    /// Whether it can read the values of this one's class.
    pub fn accepts(self, value: &Bound<PyAny>) -> bool {
        match self {
            Load::Integer { .. } | Load::IntegerAsReal { .. } => value.is_instance_of::<PyInt>(),
            Load::Double | Load::Real { .. } => value.is_instance_of::<PyFloat>(),
            Load::Null => value.is_none(),
            Load::Object { .. } => instance::handle_in(value).is_some(),
            Load::CString | Load::String(_) | Load::Kept(_) => value.is_instance_of::<PyString>(),
        }
    }

    /// The address of the parameter for a text that is kept.
    ///
    /// # Safety
    /// `slot` may be written.
    #[inline(always)]
    pub unsafe fn pass_kept(text: &Handle, slot: *mut Slot) -> Option<*mut u8> {
        let text = text.fixed()?;
        if text.shape().is_place() {
            return Some(text.address());
        }
        // SAFETY: passed on from the caller.
        unsafe { slot.cast::<*mut u8>().write(text.address()) };
        Some(slot.cast())
    }

    pub fn is_number(self) -> bool {
        matches!(
            self,
            Load::Integer { .. } | Load::IntegerAsReal { .. } | Load::Double | Load::Real { .. }
        )
    }

    /// The address of the parameter, if the value is covered; if `LEAN`, only small numbers are. For
    /// a string that will need destroying, it leaves the bytes in the slot and calls `defer`.
    ///
    /// # Safety
    /// This thread holds the GIL, and `value` is of a class that this load [`Load::accepts`].
    #[inline(always)]
    pub unsafe fn apply<const LEAN: bool>(
        &self,
        value: *mut PyObject,
        slot: *mut Slot,
        defer: impl FnOnce(),
    ) -> Option<*mut u8> {
        // SAFETY: the caller vouches for the value's class, and the slot has room for each parameter.
        unsafe {
            let real = |number: f64, is_float| match is_float {
                true => slot.cast::<f32>().write(number as f32),
                false => slot.cast::<f64>().write(number),
            };
            let integer = |least, most| {
                let number =
                    if LEAN { builtins::small_integer(value) } else { builtins::integer(value) };
                number.filter(|it| (least..=most).contains(it))
            };
            match *self {
                Load::Integer { least, most } => slot.cast::<i64>().write(integer(least, most)?),
                Load::IntegerAsReal { least, most, is_float } => {
                    real(integer(least, most)? as f64, is_float)
                }
                Load::Double => real(ffi::PyFloat_AS_DOUBLE(value), false),
                Load::Real { is_float } => real(builtins::ordinary_real(value)?, is_float),
                _ if LEAN => return None,
                Load::Kept(_) => return None,
                Load::Null => slot.cast::<usize>().write(0),
                Load::Object { ref shape, offset, is_pointer } => {
                    let address =
                        instance::handle_at(value).argument_if(shape)?.wrapping_add(offset);
                    if !is_pointer {
                        return Some(address);
                    }
                    slot.cast::<*mut u8>().write(address);
                }
                Load::CString => {
                    let text = builtins::utf8(value).filter(|it| !it.contains(&0))?;
                    slot.cast::<*const u8>().write(text.as_ptr());
                }
                Load::String(kind) => match builtins::utf8(value)? {
                    short if kind.is_const && short.len() <= SHORT_STRING => {
                        kind.text.construct(slot.cast(), short).ok()?
                    }
                    bytes => {
                        slot.cast::<&[u8]>().write(bytes);
                        defer();
                    }
                },
            }
        }
        Some(slot.cast())
    }
}
