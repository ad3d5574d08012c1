//! The C layout of arguments and results, and the functions that take a raw address for one.

use super::{given, guard, metart_error, reply, slice};
use crate::handles::metart_type;
use metart::{Arg, Error, ErrorKind, Form, Result, Shape, Value};
use std::ffi::c_void;
use std::mem::{MaybeUninit, offset_of, transmute};

/// How a `metart_arg` holds its value.
#[repr(C)]
pub enum metart_form {
    METART_VOID,
    /// A number or an enum, whose bytes begin the payload.
    METART_IMMEDIATE,
    /// A pointer to the type. The payload's first word is its value.
    METART_POINTER,
    METART_NULLPTR,
    /// An object. The payload's first word is its address.
    METART_LVALUE,
    /// The same, and it may be moved from. If it is owned, the second word may point to its
    /// `metart_value`'s `holding`, which lets a callee take it over.
    METART_RVALUE,
    /// The address and the size of some bytes.
    METART_TEXT,
    /// The same, with a NUL after them.
    METART_TERMINATED_TEXT,
    /// The address and the number of further arguments.
    METART_LIST,
}

/// All of an argument that takes part in the choice of an overload.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct metart_shape {
    pub type_: metart_type,
    /// A `metart_form`.
    pub form: u8,
    pub is_const: bool,
    /// It has no C++ type of its own, and takes one that holds its value.
    pub is_literal: bool,
    /// A handle will delete the object.
    pub is_owned: bool,
}

/// A borrowed value. Where a function takes a pointer to one, null means no value.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct metart_arg {
    payload: [usize; 2],
    shape: metart_shape,
}

/// What becomes of a `metart_value`'s object when it is dropped.
#[repr(C)]
pub enum metart_holding {
    METART_BORROWED,
    METART_ON_HEAP,
    METART_IN_PLACE,
}

/// A result. If either of its last members is set, pass it to `metart_value_drop` once.
#[repr(C)]
pub struct metart_value {
    arg: metart_arg,
    /// A `metart_holding`.
    holding: u8,
    temporaries: *mut c_void,
}

const _: () = {
    assert!(metart_form::METART_LIST as u8 == Form::List as u8);
    assert!(offset_of!(metart_shape, is_owned) == offset_of!(Shape, is_owned));
};

impl From<Shape> for metart_shape {
    fn from(shape: Shape) -> metart_shape {
        // SAFETY: the two have one layout.
        unsafe { transmute(shape) }
    }
}

impl From<Arg<'_>> for metart_arg {
    #[inline(always)]
    fn from(arg: Arg) -> metart_arg {
        // SAFETY: the two have one layout.
        unsafe { transmute(arg) }
    }
}

impl metart_arg {
    /// No value, with not even `void` for its type.
    const UNTYPED: metart_arg = metart_arg {
        payload: [0; 2],
        shape: metart_shape {
            type_: None,
            form: 0,
            is_const: false,
            is_literal: false,
            is_owned: false,
        },
    };
}

impl From<Value<'_>> for metart_value {
    #[inline(always)]
    fn from(value: Value) -> metart_value {
        // SAFETY: the two have one layout.
        unsafe { transmute(value) }
    }
}

#[cold]
fn malformed() -> Error {
    Error::new(ErrorKind::Null, "an argument has no type: it is empty, or was moved from")
}

/// Checks that each of C's arguments is a valid [`Arg`].
///
/// # Safety
/// `first` points to `count` of them, which last for `'a`.
#[inline(always)]
pub unsafe fn arguments<'a>(first: *const metart_arg, count: usize) -> Result<&'a [Arg<'a>]> {
    // SAFETY: `first` points to `count` items, or is rejected as null.
    let list = unsafe { slice(first, count) }?;
    match list.iter().all(|it| it.shape.type_.is_some() && it.shape.form <= Form::List as u8) {
        // SAFETY: the two have one layout, and the type and the form are valid.
        true => Ok(unsafe { transmute::<&[metart_arg], &[Arg]>(list) }),
        false => Err(malformed()),
    }
}

/// The value that C describes, where null means none.
#[inline(always)]
pub fn checked(arg: Option<&metart_arg>) -> Result<&Arg<'_>> {
    // SAFETY: a reference is to one argument.
    arg.map_or(Ok(&Arg::VOID), |arg| unsafe { arguments(arg, 1) }.map(|it| &it[0]))
}

/// A braced list. Its items are borrowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_list(
    items: *const metart_arg,
    count: usize,
    out: Option<&mut MaybeUninit<metart_arg>>,
) -> *mut metart_error {
    // SAFETY: C gives `count` items, and keeps them while it uses the list.
    reply(out, || Ok(Arg::list(unsafe { arguments(items, count) }?).into()))
}

/// The object at `address`, as the nearest class that a module describes. If its static `type_` is
/// null, it must be polymorphic, and `out` has a null type if no module knows any of its bases.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_borrow(
    type_: metart_type,
    address: *mut c_void,
    is_const: bool,
    out: Option<&mut MaybeUninit<metart_arg>>,
) -> *mut metart_error {
    // SAFETY: C gives the address of a live object, of `type_` or else polymorphic.
    unsafe {
        reply(out, || {
            let address = given(std::ptr::NonNull::new(address), "object")?.as_ptr().cast();
            let base = || metart::itanium::described_base(address).map(|it| (it.ty, it.address));
            let found = type_.map(|ty| (ty, address)).or_else(base);
            let object =
                found.map(|(ty, address)| Arg::place(ty, address, is_const).most_derived());
            Ok(object.map_or(metart_arg::UNTYPED, metart_arg::from))
        })
    }
}

/// Destroys what it owns, and leaves it empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_value_drop(value: *mut metart_value) -> *mut metart_error {
    guard(|| {
        // SAFETY: the two have one layout.
        *given(unsafe { value.cast::<Value>().as_mut() }, "value")? = Value::VOID;
        Ok(())
    })
}

/// Gives its object up, to the caller or to a library that will delete it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_value_release(value: *mut metart_value) -> *mut metart_error {
    // SAFETY: the two have one layout.
    guard(|| given(unsafe { value.cast::<Value>().as_mut() }, "value").map(|it| _ = it.release()))
}

/// Writes the value as the number or enum `type_`, if nothing is lost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_read_number(
    value: Option<&metart_arg>,
    type_: metart_type,
    out: *mut c_void,
) -> *mut metart_error {
    guard(|| {
        let (ty, out) =
            (given(type_, "type")?, given(std::ptr::NonNull::new(out), "place for the result")?);
        // SAFETY: C gives storage for a `ty`, which is a scalar if the conversion succeeds.
        unsafe {
            checked(value)?
                .converted_bits(ty)
                .map(|bits| metart::bits::write_bits(out.as_ptr().cast(), ty.size(), bits))
        }
    })
}
