//! Reads a Python value as the argument of a cached call. The runtime then converts that.

use crate::cpython::{PERMIT, builtins, instance, lent_text};
use metart::managed::{CallEffects, Handle};
use metart::model::Scalar;
use metart::{ArgConversion, ArgStorage, CachedArg, Form, Shape, Type};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyString};
use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::rc::Rc;

/// The payload of an argument, as [`metart::Arg`] has it.
#[repr(C, align(16))]
pub struct Payload([usize; 2]);

/// How to read the values of one Python class.
#[derive(Clone, Copy)]
pub enum Reader {
    /// An integer outside the range would have another shape.
    Integer {
        least: i64,
        most: i64,
    },
    Float,
    None,
    Object(&'static Shape),
    Text,
    /// A text that the library may keep a pointer to, so that it needs a handle.
    RetainedText(&'static TextCache),
}

/// The handle of the last text that a parameter was given, since the same one often comes again.
pub struct TextCache {
    /// The type of the string to make, unless the parameter is a pointer.
    string: Option<Type>,
    last: RefCell<Option<(Py<PyAny>, Rc<Handle>)>>,
}

impl TextCache {
    /// A longer text is not cached.
    const MAX_BYTES: usize = 256;

    #[inline(always)]
    pub fn handle(&self, value: &Bound<PyAny>) -> Option<Rc<Handle>> {
        let known = self.last.borrow().as_ref().filter(|it| it.0.is(value)).map(|it| it.1.clone());
        known.or_else(|| self.make(value))
    }

    #[inline(never)]
    fn make(&self, value: &Bound<PyAny>) -> Option<Rc<Handle>> {
        let text = value.cast::<PyString>().ok()?;
        // SAFETY: it is a `str`, and `value` keeps it alive.
        let bytes = unsafe { builtins::utf8(text.as_ptr()) }?;
        let mut made = self.string.and_then(|ty| Handle::string(PERMIT, ty, bytes).ok());
        if self.string.is_none() && !bytes.contains(&0) {
            lent_text(value)?.each_text(PERMIT, &mut |it| made = Some(it));
        }
        let made = Rc::new(made?);
        if bytes.len() <= TextCache::MAX_BYTES
            && let Some((old, _)) = self.last.replace(Some((value.clone().unbind(), made.clone())))
        {
            old.drop_ref(value.py());
        }
        Some(made)
    }
}

impl Reader {
    /// For values of the class of `value`, which became `arg`. The receiver has `position` 0.
    pub fn new(
        value: &Bound<PyAny>,
        arg: &'static CachedArg,
        effects: &CallEffects,
        position: usize,
    ) -> Option<Reader> {
        let (shape, conversion) = (&arg.shape, arg.conversion.as_deref());
        let (escapes, keeps_temporary) =
            (effects.escapes(position), effects.keeps_temporary(position));
        let retained = |string| {
            Reader::RetainedText(Box::leak(Box::new(TextCache {
                string,
                last: RefCell::default(),
            })))
        };
        match (shape.form, shape.ty.storage_scalar()) {
            (Form::TerminatedText, _) if value.is_instance_of::<PyString>() => match *conversion? {
                ArgConversion::String { ty, is_const: true, .. } if keeps_temporary => {
                    Some(retained(Some(ty)))
                }
                _ if keeps_temporary => None,
                ArgConversion::CString { .. } if escapes => Some(retained(None)),
                ref other => (!escapes || other.copies_text()).then_some(Reader::Text),
            },
            _ if keeps_temporary => None,
            (Form::Null, _) if value.is_none() => Some(Reader::None),
            (Form::Lvalue, _) if shape.ty.class().is_some() => {
                instance::handle_in(value).map(|_| Reader::Object(shape))
            }
            (Form::Immediate, Some(Scalar::Double)) if value.is_instance_of::<PyFloat>() => {
                Some(Reader::Float)
            }
            // A literal is wider than `int` only because of its value.
            (Form::Immediate, Some(scalar))
                if value.is_instance_of::<PyInt>()
                    && (!shape.is_literal || scalar == Scalar::Int) =>
            {
                let (least, most) = scalar.exact_integers()?.into_inner();
                Some(Reader::Integer { least, most })
            }
            _ => None,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Reader::Integer { .. } | Reader::Float)
    }

    /// `None` if the value needs the general path. With `NUMBERS_ONLY`, that is any but a float or a
    /// small integer. `retained` gives the handle of a retained text.
    ///
    /// # Safety
    /// This thread holds the GIL, and `value` is a live object of the class that `new` was given.
    #[inline(always)]
    pub unsafe fn read<'h, const NUMBERS_ONLY: bool>(
        &self,
        value: *mut PyObject,
        payload: &mut MaybeUninit<Payload>,
        retained: impl FnOnce() -> Option<&'h Handle>,
    ) -> Option<ArgStorage> {
        let payload = payload.as_mut_ptr().cast::<u8>();
        // SAFETY: `new` has checked the class that each arm reads, and none writes more than a payload.
        unsafe {
            match *self {
                Reader::Integer { least, most } => {
                    let number = if NUMBERS_ONLY {
                        builtins::small_integer(value)
                    } else {
                        builtins::integer(value)
                    };
                    payload.cast::<i64>().write(number.filter(|it| (least..=most).contains(it))?);
                }
                Reader::Float => payload.cast::<f64>().write(ffi::PyFloat_AS_DOUBLE(value)),
                _ if NUMBERS_ONLY => return None,
                Reader::None => payload.cast::<Payload>().write(Payload([0; 2])),
                Reader::Object(shape) => {
                    return instance::handle_at(value).argument_if(shape).map(ArgStorage::Argument);
                }
                Reader::Text => {
                    let text = builtins::utf8(value)?;
                    payload
                        .cast::<Payload>()
                        .write(Payload([text.as_ptr().expose_provenance(), text.len()]));
                }
                Reader::RetainedText(_) => {
                    let text = retained()?.fixed()?;
                    payload.cast::<*mut u8>().write(text.address());
                    let is_string = text.shape().is_place();
                    return Some(ArgStorage::Parameter(if is_string {
                        text.address()
                    } else {
                        payload
                    }));
                }
            }
        }
        Some(ArgStorage::Argument(payload))
    }
}
