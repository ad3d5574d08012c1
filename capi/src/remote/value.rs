//! The arguments and the results of remote calls.

use crate::boundary::{given, guard, metart_error, metart_text, reply, slice};
use metart::model::Scalar;
use metart::{Error, ErrorKind, Number, Result};
use metart_remote::{Proxy, Thrown, Value};
use std::ffi::c_void;
use std::mem::MaybeUninit;

/// Plain data, or a proxy of an object on a server. Whoever gets one frees it with `metart_proxy_free`.
pub struct metart_proxy(pub(crate) Value<Proxy>);

#[repr(C)]
#[derive(Clone, Copy)]
pub enum metart_proxy_kind {
    /// No result, a null pointer or an empty `optional`.
    METART_PROXY_NULL,
    /// A `bool`, a character or an enumerator too.
    METART_PROXY_NUMBER,
    METART_PROXY_TEXT,
    /// A container that was returned by value, a pair or a tuple.
    METART_PROXY_LIST,
    /// It is on the server.
    METART_PROXY_OBJECT,
    METART_PROXY_OTHER,
}

/// cbindgen:ignore
pub(crate) fn boxed(value: Value<Proxy>) -> Box<metart_proxy> {
    Box::new(metart_proxy(value))
}

/// cbindgen:ignore
pub(crate) fn value_of(value: Option<&metart_proxy>) -> Result<Value<Proxy>> {
    given(value, "value").map(|it| it.0.clone())
}

/// # Safety
/// `first` is null, or points to `count` pointers, each null or from this library.
pub(crate) unsafe fn values_of(
    first: *const *mut metart_proxy,
    count: usize,
) -> Result<Vec<Value<Proxy>>> {
    // SAFETY: the caller vouches for the array and for each of its pointers.
    unsafe { slice(first, count)?.iter().map(|it| value_of(it.as_ref())).collect() }
}

fn scalar_of(name: metart_text) -> Result<Scalar> {
    let ty = metart::get_type(name.name()?)?;
    ty.scalar()
        .ok_or_else(|| Error::new(ErrorKind::Mismatch, format!("`{ty}` is no arithmetic type")))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_free(value: Option<Box<metart_proxy>>) {
    drop(value);
}

/// Another reference to the same object, or a copy of plain data. Null gives null.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_clone(value: Option<&metart_proxy>) -> Option<Box<metart_proxy>> {
    value.map(|it| boxed(it.0.clone()))
}

/// A null pointer, or an empty `optional`.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_new_null() -> Box<metart_proxy> {
    boxed(Value::Null)
}

/// The number at `number`, of an arithmetic type such as "int".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_proxy_new_number(
    type_name: metart_text,
    number: *const c_void,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    reply(out, || {
        let (scalar, mut bits) = (scalar_of(type_name)?, [0; 16]);
        // SAFETY: C gave the address of a value of that type.
        let bytes = unsafe { slice(number.cast(), scalar.value_size()) }?;
        bits[..bytes.len()].copy_from_slice(bytes);
        Ok(boxed(Value::typed(scalar, Number::from_bits(scalar, u128::from_le_bytes(bits)))))
    })
}

/// A value of the enum whose `typeid(T).name()` is `mangled`. By its name, use `metart_remote_get`.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_new_enum(
    mangled: metart_text,
    value: i64,
    is_signed: bool,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    let value = if is_signed { value.into() } else { value.cast_unsigned().into() };
    reply(out, || {
        Ok(boxed(Value::Enum { ty: metart::itanium::demangle_type(mangled.name()?), value }))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_new_text(
    text: metart_text,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    reply(out, || Ok(boxed(Value::Text(text.bytes()?.into()))))
}

/// An object that goes by value, from its stream.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_new_stream(
    stream: metart_text,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    reply(out, || Ok(boxed(Value::Stream(stream.bytes()?.into()))))
}

/// A braced list of copies of the items.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_proxy_new_list(
    items: *const *mut metart_proxy,
    count: usize,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    // SAFETY: C gave so many items.
    reply(out, || unsafe { values_of(items, count) }.map(|it| boxed(Value::List(it))))
}

/// An out-parameter, which a call replaces by what the callee has written. It has the parameter's type
/// unless `type_name` names one. `first` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_new_out(
    type_name: metart_text,
    first: Option<&metart_proxy>,
    out: Option<&mut MaybeUninit<Box<metart_proxy>>>,
) -> *mut metart_error {
    reply(out, || {
        let ty = Some(type_name.name()?.to_owned()).filter(|it| !it.is_empty());
        Ok(boxed(Value::Out { ty, first: Vec::from_iter(first.map(|it| it.0.clone())) }))
    })
}

/// What the library threw on the server. It is null if no module describes that, or nothing was thrown.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_thrown(error: &metart_error) -> Option<Box<metart_proxy>> {
    error.0.downcast_ref::<Thrown>().map(|it| boxed(it.0.clone()))
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_get_kind(value: Option<&metart_proxy>) -> metart_proxy_kind {
    use metart_proxy_kind::*;
    match value.map_or(&Value::Null, |it| &it.0) {
        Value::Null => METART_PROXY_NULL,
        Value::Text(_) | Value::Path(_) | Value::Stream(_) => METART_PROXY_TEXT,
        Value::Object(_) => METART_PROXY_OBJECT,
        value if value.number().is_some() => METART_PROXY_NUMBER,
        value if value.items().is_some() => METART_PROXY_LIST,
        _ => METART_PROXY_OTHER,
    }
}

/// Stores it at `number` as an arithmetic type, if that holds it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_proxy_to_number(
    value: Option<&metart_proxy>,
    type_name: metart_text,
    number: *mut c_void,
) -> *mut metart_error {
    guard(|| {
        let scalar = scalar_of(type_name)?;
        let bytes = given(value, "value")?.0.to_bits(scalar)?.to_le_bytes();
        let number = given(std::ptr::NonNull::new(number), "place for the number")?;
        // SAFETY: C gave room for a value of that type, which has at most 16 bytes.
        unsafe { number.cast::<u8>().as_ptr().copy_from(bytes.as_ptr(), scalar.size()) };
        Ok(())
    })
}

/// The bytes last as long as the value.
#[unsafe(no_mangle)]
pub extern "C" fn metart_proxy_to_text(
    value: Option<&metart_proxy>,
    out: Option<&mut MaybeUninit<metart_text>>,
) -> *mut metart_error {
    reply(out, || match &given(value, "value")?.0 {
        Value::Text(it) | Value::Path(it) | Value::Stream(it) => {
            // SAFETY: C reads the bytes only until it frees the value.
            Ok(unsafe { metart_text::lent(it) })
        }
        other => Err(other.is_not("text")),
    })
}
