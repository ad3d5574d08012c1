//! Values: making arguments, reading results, and copying, casting and printing objects.

use crate::boundary::{
    answer, answer_list, given, guard, metart_error, metart_sink, metart_text, slice,
};
use crate::types::metart_type;
use metart::model::Qualified;
use metart::{Arg, Error, ErrorKind, Form, Result, Shape, Value, container};
use std::ffi::c_void;
use std::mem::{offset_of, transmute};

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

/// A borrowed value. Where a function takes a pointer to one, null stands for no value.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct metart_arg {
    pub payload: [usize; 2],
    pub shape: metart_shape,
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
    pub arg: metart_arg,
    /// A `metart_holding`.
    pub holding: u8,
    pub temporaries: *mut c_void,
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
#[inline(always)]
pub unsafe fn arguments<'a>(first: *const metart_arg, count: usize) -> Result<&'a [Arg<'a>]> {
    // SAFETY: passed on from the caller.
    let list = unsafe { slice(first, count) }?;
    match list.iter().all(|it| it.shape.type_.is_some() && it.shape.form <= Form::List as u8) {
        // SAFETY: the two have one layout, and the type and the form are valid.
        true => Ok(unsafe { transmute::<&[metart_arg], &[Arg]>(list) }),
        false => Err(malformed()),
    }
}

#[inline(always)]
pub unsafe fn argument<'a>(arg: *const metart_arg) -> Result<&'a Arg<'a>> {
    // SAFETY: passed on from the caller.
    if arg.is_null() { Ok(&Arg::VOID) } else { unsafe { arguments(arg, 1) }.map(|it| &it[0]) }
}

/// An integer that takes the type of a C++ literal, or of the parameter that holds it.
#[unsafe(no_mangle)]
pub extern "C" fn metart_integer(value: i64) -> metart_arg {
    Arg::integer(value.into()).into()
}

/// A `double` that may round to a `float`.
#[unsafe(no_mangle)]
pub extern "C" fn metart_real(value: f64) -> metart_arg {
    Arg::real(value).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_bool(value: bool) -> metart_arg {
    Arg::from(value).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_nullptr() -> metart_arg {
    Arg::NULL.into()
}

/// Bytes that act as a string literal. They are borrowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_string(text: metart_text) -> metart_arg {
    // SAFETY: passed on from the caller.
    unsafe { text.bytes() }.map_or(Arg::NULL, Arg::text).into()
}

/// A braced list. Its items are borrowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_list(
    items: *const metart_arg,
    count: usize,
    out: *mut metart_arg,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || Ok(Arg::list(arguments(items, count)?).into())) }
}

/// The object at `address`, as the nearest class that a module describes. If its static `type_` is
/// null, it must be polymorphic, and `out` has a null type if no module knows any of its bases.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_borrow(
    type_: metart_type,
    address: *mut c_void,
    is_const: bool,
    out: *mut metart_arg,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe {
        answer(out, || {
            let address = given(std::ptr::NonNull::new(address), "object")?.as_ptr().cast();
            let base = || metart::itanium::described_base(address).map(|it| (it.ty, it.address));
            let found = type_.map(|ty| (ty, address)).or_else(base);
            let object =
                found.map(|(ty, address)| Arg::place(ty, address, is_const).most_derived());
            let mut arg = metart_arg::from(object.unwrap_or(Arg::VOID));
            arg.shape.type_ = object.map(|it| it.ty());
            Ok(arg)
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
    value: *const metart_arg,
    type_: metart_type,
    out: *mut c_void,
) -> *mut metart_error {
    guard(|| {
        let (ty, out) =
            (given(type_, "type")?, given(std::ptr::NonNull::new(out), "place for the result")?);
        // SAFETY: the caller gave room for a `ty`, which is a scalar if the conversion succeeds.
        unsafe {
            argument(value)?
                .converted_bits(ty)
                .map(|bits| metart::number::write_bits(out.as_ptr().cast(), ty.size(), bits))
        }
    })
}

/// The bytes of a string of any kind. A wide one comes as UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_read_text(
    value: *const metart_arg,
    sink: metart_sink,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    guard(|| unsafe { sink.send(&argument(value)?.to_text()?) })
}

/// The value as a pointer to `target`, also by a cast up, down or across.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_read_pointer(
    value: *const metart_arg,
    target: metart_type,
    is_const: bool,
    out: *mut *mut c_void,
) -> *mut metart_error {
    let target = || given(target, "type").map(|ty| Qualified { is_const, ..Qualified::plain(ty) });
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || Ok(argument(value)?.pointer_as(target()?)?.cast())) }
}

/// Whether it is a null pointer, raw or smart, or no value at all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_is_null(
    value: *const metart_arg,
    out: *mut bool,
) -> *mut metart_error {
    let is_null = |it: &Arg| {
        it.form() == Form::Void || container::smart_pointer(*it).unwrap_or(*it).is_null()
    };
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || argument(value).map(is_null)) }
}

/// The object that it is or points to: as a `target` or, if that is null, as its dynamic class.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_cast(
    value: *const metart_arg,
    target: metart_type,
    out: *mut metart_arg,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe {
        answer(out, || {
            let value = *argument(value)?;
            let is_it = value.shape().is_place() && Some(value.ty()) == target;
            let object = if is_it { value } else { value.object()? };
            Ok(target.map_or(Ok(object.most_derived()), |class| object.cast(class))?.into())
        })
    }
}

/// A new object, by the copy constructor or, if `value` is an rvalue, the move constructor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_copy(
    value: *const metart_arg,
    out: *mut metart_value,
) -> *mut metart_error {
    let copy = |it: &Arg| if it.form() == Form::Rvalue { it.taken() } else { it.copied() };
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || Ok(copy(argument(value)?)?.into())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_assign(
    target: *const metart_arg,
    value: *const metart_arg,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    guard(|| unsafe { argument(target)?.assign(*argument(value)?) })
}

/// The value as readable text, within bounds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_print(
    value: *const metart_arg,
    sink: metart_sink,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    guard(|| unsafe { sink.send(&argument(value)?.print()) })
}

/// The number of elements in an array, a string or a standard container.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_size(
    value: *const metart_arg,
    out: *mut usize,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || container::len(argument(value)?.object()?)) }
}

/// A map's value for a key, or any other container's element at an index.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_at(
    value: *const metart_arg,
    key: *const metart_arg,
    out: *mut metart_arg,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe {
        answer(out, || Ok(container::at(argument(value)?.object()?, *argument(key)?)?.into()))
    }
}

/// The elements of a container. Those of a map are pairs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_elements(
    value: *const metart_arg,
    out: *mut metart_arg,
    count: *mut usize,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe {
        answer_list(out, count, || {
            Ok(container::elements(argument(value)?.object()?)?.map(metart_arg::from))
        })
    }
}
