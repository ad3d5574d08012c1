//! Describes, reads and writes fields, static members and globals.

use crate::boundary::value::{checked, metart_arg};
use crate::boundary::{PERMIT, given, guard, metart_error, metart_text, reply};
use crate::handles::{metart_field, metart_type};
use crate::types::{metart_access, metart_source};
use metart::{Error, ErrorKind, Field, Member};
use std::mem::MaybeUninit;

/// A number or an enum that a caller may copy by itself, in an object of exactly `owner`.
#[repr(C)]
pub struct metart_plain_field {
    /// Null for any other field.
    pub owner: metart_type,
    pub type_: metart_type,
    pub offset: usize,
    pub size: usize,
    pub is_const: bool,
}

#[repr(C)]
pub struct metart_field_info {
    pub name: metart_text,
    pub type_: metart_type,
    pub access: metart_access,
    pub is_const: bool,
    pub is_static: bool,
    /// In a complete object of the class that was asked.
    pub offset: usize,
    /// Zero unless it is a bit-field.
    pub bits: u32,
    pub source: metart_source,
    pub plain: metart_plain_field,
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_field_describe(
    field: metart_field,
    out: Option<&mut MaybeUninit<metart_field_info>>,
) -> *mut metart_error {
    let describe = |field: Field| metart_field_info {
        name: metart_text::new(field.name()),
        type_: Some(field.ty()),
        access: field.access().into(),
        is_const: field.is_const(),
        is_static: field.is_static(),
        offset: field.offset().unwrap_or(0),
        bits: field.def().and_then(|def| def.bits).map_or(0, |bits| bits.width.into()),
        source: field.source().into(),
        plain: metart_plain_field {
            owner: field.plain().map(|it| it.owner),
            type_: Some(field.ty()),
            offset: field.plain().map_or(0, |it| it.offset),
            size: field.plain().map_or(0, |it| it.size),
            is_const: field.is_const(),
        },
    };
    reply(out, || given(field, "field").map(describe))
}

/// The field of this name in the object that `object` is or points to.
#[unsafe(no_mangle)]
pub extern "C" fn metart_object_field(
    object: Option<&metart_arg>,
    name: metart_text,
    out: Option<&mut MaybeUninit<metart_field>>,
) -> *mut metart_error {
    reply(out, || match checked(object)?.member(PERMIT, name.name()?)? {
        (_, Member::Field(field)) => Ok(Some(field)),
        (_, Member::Method(method)) => {
            Err(Error::new(ErrorKind::Mismatch, format!("`{method:?}` is a method, not a field")))
        }
    })
}

/// The value of a number, an enum or a pointer. Any other field, in place. A static one ignores
/// `object`, which may then be null.
#[unsafe(no_mangle)]
pub extern "C" fn metart_field_get(
    field: metart_field,
    object: Option<&metart_arg>,
    out: Option<&mut MaybeUninit<metart_arg>>,
) -> *mut metart_error {
    reply(out, || {
        let field = given(field, "field")?;
        field.read(field.holder(PERMIT, *checked(object)?)?).map(metart_arg::from)
    })
}

/// The field itself, in place.
#[unsafe(no_mangle)]
pub extern "C" fn metart_field_place(
    field: metart_field,
    object: Option<&metart_arg>,
    out: Option<&mut MaybeUninit<metart_arg>>,
) -> *mut metart_error {
    reply(out, || {
        let field = given(field, "field")?;
        field.place(field.holder(PERMIT, *checked(object)?)?).map(metart_arg::from)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn metart_field_set(
    field: metart_field,
    object: Option<&metart_arg>,
    value: Option<&metart_arg>,
) -> *mut metart_error {
    guard(|| given(field, "field")?.write(PERMIT, *checked(object)?, *checked(value)?))
}
