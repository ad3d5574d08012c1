//! Reads and makes Python's numbers and strings. The small ones take no call into the interpreter.
//!
//! # Safety
//! Each function needs the GIL, and a live object of the type that it names.

use metart::model::Scalar;
use pyo3::ffi::{self, PyObject};
use std::sync::atomic::{AtomicPtr, Ordering};

/// The value of an `int` that has at most one digit.
#[inline(always)]
pub unsafe fn small_integer(object: *mut PyObject) -> Option<i64> {
    /// As in CPython's `longintrepr.h`.
    #[repr(C)]
    struct Long {
        head: PyObject,
        /// The signed number of digits; since 3.12, that number above three bits that hold the sign.
        tag: isize,
        digit: u32,
    }
    let long = object.cast::<Long>();
    // SAFETY: an `int` has this layout. A digit is read only where there is one.
    unsafe {
        let tag = (*long).tag as i64;
        let sign = if cfg!(Py_3_12) { 1 - (tag & 3) } else { tag };
        match sign {
            _ if cfg!(Py_3_15) || (cfg!(Py_3_12) && tag >= 2 << 3) => None,
            0 => Some(0),
            1 | -1 => Some(sign * i64::from((*long).digit)),
            _ => None,
        }
    }
}

/// The value of an `int`, if it fits.
#[inline(always)]
pub unsafe fn integer(object: *mut PyObject) -> Option<i64> {
    // SAFETY: both functions take any `int`, and neither can raise for one.
    unsafe {
        small_integer(object).or_else(|| {
            let mut overflow = 0;
            let number = ffi::PyLong_AsLongAndOverflow(object, &mut overflow);
            (overflow == 0).then_some(number)
        })
    }
}

/// The UTF-8 of a `str` that holds no surrogate, and lives for `'a`. A NUL follows it.
#[inline(always)]
pub unsafe fn utf8<'a>(object: *mut PyObject) -> Option<&'a [u8]> {
    // SAFETY: a `str` keeps its UTF-8 while it lives, and an ASCII one has it after its header.
    unsafe {
        #[cfg(not(Py_3_14))]
        if ffi::PyUnicode_IS_COMPACT_ASCII(object) != 0 {
            let first = object.cast::<ffi::PyASCIIObject>().add(1).cast();
            return Some(std::slice::from_raw_parts(
                first,
                ffi::PyUnicode_GET_LENGTH(object) as usize,
            ));
        }
        let mut len = 0;
        let first = ffi::PyUnicode_AsUTF8AndSize(object, &mut len);
        if first.is_null() {
            ffi::PyErr_Clear();
            return None;
        }
        Some(std::slice::from_raw_parts(first.cast(), len as usize))
    }
}

#[inline(always)]
unsafe fn new_integer(value: i64) -> *mut PyObject {
    static SMALL: [AtomicPtr<PyObject>; 257] =
        [const { AtomicPtr::new(std::ptr::null_mut()) }; 257];
    // SAFETY: the table keeps a reference to each number in it.
    unsafe {
        let Some(slot) = SMALL.get(value as usize) else { return ffi::PyLong_FromLong(value) };
        let mut known = slot.load(Ordering::Relaxed);
        if known.is_null() {
            // CPython keeps these numbers itself, so this cannot fail.
            known = ffi::PyLong_FromLong(value);
            slot.store(known, Ordering::Relaxed);
        }
        ffi::Py_INCREF(known);
        known
    }
}

/// Whether [`new_scalar`] takes it.
#[inline(always)]
pub fn is_common(scalar: Scalar) -> bool {
    use Scalar::*;
    let is_long = matches!(scalar, Long | LongLong | UnsignedLong | UnsignedLongLong);
    is_long || matches!(scalar, Bool | UnsignedChar | Int | UnsignedInt | Float | Double)
}

/// A new reference to the number at `at`, or null with an exception set.
/// The scalar must be one that [`is_common`].
#[inline(always)]
pub unsafe fn new_scalar(scalar: Scalar, at: *const u8) -> *mut PyObject {
    // SAFETY: each arm reads the type that `scalar` names, and the last an unsigned 64-bit one.
    unsafe {
        match scalar {
            Scalar::Int => new_integer(at.cast::<i32>().read_unaligned().into()),
            Scalar::UnsignedInt => new_integer(at.cast::<u32>().read_unaligned().into()),
            Scalar::Long | Scalar::LongLong => new_integer(at.cast::<i64>().read_unaligned()),
            Scalar::UnsignedChar => new_integer(at.read().into()),
            Scalar::Double => ffi::PyFloat_FromDouble(at.cast::<f64>().read_unaligned()),
            Scalar::Float => ffi::PyFloat_FromDouble(at.cast::<f32>().read_unaligned().into()),
            Scalar::Bool => ffi::PyBool_FromLong(at.read().into()),
            _ => match at.cast::<i64>().read_unaligned() {
                number @ 0.. => new_integer(number),
                number => ffi::PyLong_FromUnsignedLong(number as u64),
            },
        }
    }
}

/// The value of a `float`, if a C++ `float` can take it by no more than rounding.
#[inline(always)]
pub unsafe fn ordinary_real(object: *mut PyObject) -> Option<f64> {
    // SAFETY: it reads the value of a `float`.
    let value = unsafe { ffi::PyFloat_AS_DOUBLE(object) };
    (value == 0.0 || (value as f32).is_normal()).then_some(value)
}

/// Stores any object as the `scalar` at `at`, if it is a number that fits with no further check.
#[inline(always)]
pub unsafe fn store(scalar: Scalar, at: *mut u8, object: *mut PyObject) -> Option<()> {
    // SAFETY: the object's type is checked before it is read, and each arm writes a `scalar`.
    unsafe {
        let whole = if ffi::PyLong_CheckExact(object) != 0 { integer(object) } else { None };
        let small = || whole.and_then(|it| i16::try_from(it).ok());
        let is_real = ffi::PyFloat_CheckExact(object) != 0;
        match scalar {
            Scalar::Int => at.cast::<i32>().write_unaligned(whole?.try_into().ok()?),
            Scalar::UnsignedInt => at.cast::<u32>().write_unaligned(whole?.try_into().ok()?),
            Scalar::Long | Scalar::LongLong => at.cast::<i64>().write_unaligned(whole?),
            Scalar::UnsignedLong | Scalar::UnsignedLongLong => {
                at.cast::<u64>().write_unaligned(whole?.try_into().ok()?)
            }
            Scalar::UnsignedChar => at.write(whole?.try_into().ok()?),
            Scalar::Double if is_real => {
                at.cast::<f64>().write_unaligned(ffi::PyFloat_AS_DOUBLE(object))
            }
            Scalar::Double => at.cast::<f64>().write_unaligned(i32::try_from(whole?).ok()?.into()),
            Scalar::Float if is_real => {
                at.cast::<f32>().write_unaligned(ordinary_real(object)? as f32)
            }
            Scalar::Float => at.cast::<f32>().write_unaligned(small()?.into()),
            Scalar::Bool if ffi::PyBool_Check(object) != 0 => {
                at.write((object == ffi::Py_True()).into())
            }
            _ => return None,
        }
    }
    Some(())
}
