//! Values: making arguments, reading results, and copying, casting and printing objects.

use crate::boundary::value::{checked, metart_arg, metart_value};
use crate::boundary::{PERMIT, given, guard, metart_error, metart_sink, metart_text, reply};
use crate::handles::metart_type;
use metart::{Arg, Form, Type, container};
use std::ffi::c_void;
use std::mem::MaybeUninit;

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
pub extern "C" fn metart_string(text: metart_text) -> metart_arg {
    text.bytes().map_or(Arg::NULL, Arg::text).into()
}

/// The bytes of a string of any kind. A wide one comes as UTF-8.
#[unsafe(no_mangle)]
pub extern "C" fn metart_read_text(
    value: Option<&metart_arg>,
    sink: metart_sink,
) -> *mut metart_error {
    guard(|| sink.send(&checked(value)?.to_text(PERMIT)?))
}

/// The value as a pointer to `target`, also by a cast up, down or across.
#[unsafe(no_mangle)]
pub extern "C" fn metart_read_pointer(
    value: Option<&metart_arg>,
    target: metart_type,
    is_const: bool,
    out: Option<&mut MaybeUninit<*mut c_void>>,
) -> *mut metart_error {
    let target = || given(target, "type").map(|ty| ty.const_if(is_const));
    reply(out, || Ok(checked(value)?.pointer_as(PERMIT, target()?)?.cast()))
}

/// Whether it is a null pointer, raw or smart, or no value at all.
#[unsafe(no_mangle)]
pub extern "C" fn metart_is_null(
    value: Option<&metart_arg>,
    out: Option<&mut MaybeUninit<bool>>,
) -> *mut metart_error {
    let is_null = |it: &Arg| {
        it.form() == Form::Void || container::smart_pointer(*it).unwrap_or(*it).is_null()
    };
    reply(out, || checked(value).map(is_null))
}

/// The object that it is or points to: as a `target` or, if that is null, as its dynamic class.
#[unsafe(no_mangle)]
pub extern "C" fn metart_cast(
    value: Option<&metart_arg>,
    target: metart_type,
    out: Option<&mut MaybeUninit<metart_arg>>,
) -> *mut metart_error {
    reply(out, || {
        let value = *checked(value)?;
        let is_it = value.shape().is_place() && Some(value.ty()) == target;
        let object = if is_it { value } else { value.object(PERMIT)? };
        Ok(target.map_or(Ok(object.most_derived()), |class| object.cast(class))?.into())
    })
}

/// A new object, by the copy constructor or, if `value` is an rvalue, the move constructor.
#[unsafe(no_mangle)]
pub extern "C" fn metart_copy(
    value: Option<&metart_arg>,
    out: Option<&mut MaybeUninit<metart_value>>,
) -> *mut metart_error {
    let copy = |it: &Arg| if it.form() == Form::Rvalue { it.taken(PERMIT) } else { it.copied() };
    reply(out, || Ok(copy(checked(value)?)?.into()))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_assign(
    target: Option<&metart_arg>,
    value: Option<&metart_arg>,
) -> *mut metart_error {
    guard(|| checked(target)?.assign(PERMIT, *checked(value)?))
}

/// The value as readable text, within bounds.
#[unsafe(no_mangle)]
pub extern "C" fn metart_print(value: Option<&metart_arg>, sink: metart_sink) -> *mut metart_error {
    guard(|| sink.send(&checked(value)?.print(PERMIT)))
}

/// The number of elements in an array, a string or a standard container.
#[unsafe(no_mangle)]
pub extern "C" fn metart_size(
    value: Option<&metart_arg>,
    out: Option<&mut MaybeUninit<usize>>,
) -> *mut metart_error {
    reply(out, || container::len(checked(value)?.object(PERMIT)?))
}

/// A `std::vector` that begins with the addresses of its first element and of its end.
#[repr(C)]
pub struct metart_vector_info {
    pub type_: metart_type,
    pub element: metart_type,
    pub element_size: usize,
}

/// What a caller needs to index such a vector by itself, which lasts as long as the process. Null
/// for any other type.
#[unsafe(no_mangle)]
pub extern "C" fn metart_vector_describe(type_: metart_type) -> *const metart_vector_info {
    type_.and_then(Type::as_vector).map_or(std::ptr::null(), |it| std::ptr::from_ref(it).cast())
}

/// A map's value for a key, or any other container's element at an index.
#[unsafe(no_mangle)]
pub extern "C" fn metart_at(
    value: Option<&metart_arg>,
    key: Option<&metart_arg>,
    out: Option<&mut MaybeUninit<metart_arg>>,
) -> *mut metart_error {
    let element = || container::at(PERMIT, checked(value)?.object(PERMIT)?, *checked(key)?);
    reply(out, || element().map(metart_arg::from))
}
