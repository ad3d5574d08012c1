//! The conversions that a cached call can make on the stack, for C++, Rust and Python alike.
//!
//! Each is a shortcut for a sequence of `call::ConversionStep`s, and may decline a value. The call
//! then takes the general path, which converts the value or reports the error.

use crate::bits::read_bits;
use crate::model::Scalar;
use crate::standard::Text;
use crate::value::Condition;
use crate::{Arg, Shape, Type};
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ops::RangeInclusive;

const WORD: usize = size_of::<usize>();
/// The longest string that every standard library keeps inside the string object.
const SHORT_STRING: usize = 15;

/// cbindgen:ignore
type NullableType = Option<Type>;

/// Stack storage for one converted argument: a number, a pointer, a string, or a pointer followed
/// by a short text.
#[repr(C, align(16))]
pub struct ConvertedArg {
    words: MaybeUninit<[usize; 7]>,
    /// The type of the string in `words`, if it needs its destructor. Null otherwise.
    string: NullableType,
}

impl ConvertedArg {
    pub(crate) const CAPACITY: usize = 7 * WORD;

    #[inline(always)]
    pub(super) fn empty() -> ConvertedArg {
        ConvertedArg { words: MaybeUninit::uninit(), string: None }
    }

    #[inline(always)]
    pub(super) fn needs_destructor(&self) -> bool {
        self.string.is_some()
    }

    /// Destroys the string that it holds, if any.
    pub fn clear(&mut self) {
        if let Some(ty) = self.string.take() {
            // SAFETY: `string` is set only once a string of that type has been constructed here.
            _ = unsafe { ty.destroy(self.words.as_mut_ptr().cast()) };
        }
    }

    #[inline(always)]
    fn store<T: Copy>(&mut self, value: T) -> *mut u8 {
        const { assert!(size_of::<T>() <= ConvertedArg::CAPACITY) };
        let at = self.words.as_mut_ptr().cast::<T>();
        // SAFETY: the words are large enough, and aligned for any scalar.
        unsafe { at.write(value) };
        at.cast()
    }
}

/// How a cached call turns one argument into its parameter.
pub enum ArgConversion {
    /// From an object to its base at this offset.
    Base(usize),
    /// From an object to a pointer to its base at this offset.
    Address(usize),
    /// From a pointer to a pointer to the base at this offset. Null stays null.
    Pointer(usize),
    /// From an `int`, or else a 64-bit integer, to a scalar that holds each value in `range`.
    Integer { is_int: bool, range: RangeInclusive<i64>, to: Scalar },
    /// From a `double` literal to the nearest `float`, if that is finite.
    RoundToFloat,
    /// Between any other numbers, if the value is kept.
    Number { from: Shape, to: Type },
    /// From a text with no NUL inside to a C string. One that is not terminated is copied.
    CString { is_terminated: bool },
    /// From a text, or a C string, to a string object.
    String { from_c_string: bool, ty: Type, text: Text, is_const: bool },
    /// Tests what the choice of the overload assumed about the value, and then converts it.
    Checked { from: Shape, conditions: Vec<Condition>, then: Option<Box<ArgConversion>> },
}

impl ArgConversion {
    /// Whether the parameter is, or points to, a temporary copy of a text.
    pub fn copies_text(&self) -> bool {
        match self.unchecked() {
            Some(Self::CString { is_terminated }) => !is_terminated,
            other => matches!(other, Some(Self::String { .. })),
        }
    }

    /// What it does to a value that passes its checks.
    pub fn unchecked(&self) -> Option<&ArgConversion> {
        match self {
            Self::Checked { then, .. } => then.as_deref(),
            _ => Some(self),
        }
    }

    /// The address of the parameter, which lies in the argument or in `out`.
    ///
    /// # Safety
    /// `storage` is the [`Arg::storage`] of an argument of the shape that this conversion was made
    /// for. If that is a C string, it is null or terminated.
    #[inline(always)]
    pub unsafe fn apply(&self, storage: *mut u8, out: &mut ConvertedArg) -> Option<*mut u8> {
        // SAFETY: each arm reads the type that its argument's shape stores. A string's size was
        // checked when its conversion was made.
        unsafe {
            Some(match *self {
                Self::Base(offset) => storage.wrapping_add(offset),
                Self::Address(offset) => out.store(storage.wrapping_add(offset)),
                Self::Pointer(offset) => match storage.cast::<*mut u8>().read_unaligned() {
                    null if null.is_null() => storage,
                    pointer => out.store(pointer.wrapping_add(offset)),
                },
                Self::Integer { is_int, ref range, to } => {
                    let value = match is_int {
                        true => storage.cast::<i32>().read_unaligned().into(),
                        false => storage.cast::<i64>().read_unaligned(),
                    };
                    match to {
                        _ if value < *range.start() || value > *range.end() => return None,
                        Scalar::Float => out.store(value as f32),
                        Scalar::Double => out.store(value as f64),
                        _ => out.store(value),
                    }
                }
                Self::RoundToFloat => {
                    let value = storage.cast::<f64>().read_unaligned() as f32;
                    value.is_finite().then(|| out.store(value))?
                }
                Self::String { from_c_string, ty, ref text, is_const } => {
                    let bytes =
                        if from_c_string { c_string_at(storage) } else { text_at(storage) }?;
                    let string = out.words.as_mut_ptr().cast();
                    text.construct(string, bytes).ok()?;
                    out.string = (!is_const || bytes.len() > SHORT_STRING).then_some(ty);
                    string
                }
                _ => self.apply_out_of_line(storage, out)?,
            })
        }
    }

    /// The conversions that are too long to inline, under the contract of [`Self::apply`].
    #[inline(never)]
    unsafe fn apply_out_of_line(
        &self,
        storage: *mut u8,
        out: &mut ConvertedArg,
    ) -> Option<*mut u8> {
        // SAFETY: each arm reads the type that its argument's shape stores. A copy is checked to
        // fit in `out`.
        unsafe {
            match *self {
                Self::Number { from, to } => {
                    Some(out.store(argument(from, storage).converted_bits(to).ok()?))
                }
                Self::CString { is_terminated } => {
                    let text = text_at(storage).filter(|text| !text.contains(&0))?;
                    if is_terminated {
                        return Some(storage);
                    }
                    (WORD + text.len() < ConvertedArg::CAPACITY).then(|| {
                        let pointer = out.words.as_mut_ptr().cast::<*mut u8>();
                        let copy = pointer.add(1).cast::<u8>();
                        copy.copy_from_nonoverlapping(text.as_ptr(), text.len());
                        copy.add(text.len()).write(0);
                        pointer.write(copy);
                        pointer.cast()
                    })
                }
                Self::Checked { from, ref conditions, ref then } => {
                    let arg = argument(from, storage);
                    conditions.iter().all(|it| it.holds_for(&arg)).then_some(())?;
                    then.as_ref().map_or(Some(storage), |then| then.apply(storage, out))
                }
                _ => None,
            }
        }
    }
}

/// # Safety
/// `storage` is the [`Arg::storage`] of a live argument of this shape.
unsafe fn argument<'a>(shape: Shape, storage: *mut u8) -> Arg<'a> {
    // C++ gives the address of a number itself, which may be shorter than a payload.
    let len = if shape.is_value() { shape.ty.size() } else { 2 * WORD };
    // SAFETY: an object's storage is its address, and any other value's storage is its payload.
    unsafe {
        let bits = if shape.is_place() {
            storage.expose_provenance() as u128
        } else {
            read_bits(storage, len)
        };
        Arg::from_parts(shape, [bits as usize, (bits >> 64) as usize])
    }
}

/// # Safety
/// `storage` holds the address and the length of a live text. C may give null for an empty one.
#[inline(always)]
unsafe fn text_at<'a>(storage: *mut u8) -> Option<&'a [u8]> {
    // SAFETY: the payload is two words, and they describe readable bytes unless the first is null.
    unsafe {
        let [first, len] = storage.cast::<[usize; 2]>().read();
        std::ptr::slice_from_raw_parts(std::ptr::with_exposed_provenance(first), len).as_ref()
    }
}

/// # Safety
/// `storage` holds a null pointer, or one to a terminated text.
#[inline]
unsafe fn c_string_at<'a>(storage: *mut u8) -> Option<&'a [u8]> {
    // SAFETY: the pointer is followed only if it is not null.
    unsafe {
        let first = storage.cast::<*const c_char>().read_unaligned();
        (!first.is_null()).then(|| CStr::from_ptr(first).to_bytes())
    }
}
