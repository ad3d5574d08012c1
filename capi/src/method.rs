//! Describes methods, constructors and free functions.

use crate::boundary::{given, guard, metart_error, metart_text, reply};
use crate::handles::{metart_method, metart_type};
use crate::types::{metart_access, metart_source};
use metart::model::{Function, FunctionKind};
use metart::{Error, ErrorKind, Live, Method, Result};
use std::mem::MaybeUninit;

#[repr(C)]
pub struct metart_method_info {
    pub name: metart_text,
    pub signature: metart_text,
    /// The class that was asked for it. Null for a free function.
    pub scope: metart_type,
    pub result: metart_type,
    pub access: metart_access,
    pub is_constructor: bool,
    pub needs_object: bool,
    pub is_const: bool,
    pub is_virtual: bool,
    pub is_pure: bool,
    /// Some overload can be called.
    pub is_callable: bool,
    pub overload_count: usize,
    pub source: metart_source,
}

#[repr(C)]
pub struct metart_parameter_info {
    pub name: metart_text,
    pub type_: metart_type,
    /// As the header writes it. Empty if there is none.
    pub default_value: metart_text,
}

pub fn first(method: metart_method) -> Result<&'static Function<Live>> {
    let first = given(method, "method")?.functions().next();
    first.ok_or_else(|| Error::new(ErrorKind::NotFound, "the overload set is empty"))
}

/// Describes its first overload.
#[unsafe(no_mangle)]
pub extern "C" fn metart_method_describe(
    method: metart_method,
    out: Option<&mut MaybeUninit<metart_method_info>>,
) -> *mut metart_error {
    let describe = |function: &'static Function<Live>| metart_method_info {
        name: metart_text::new(&function.name),
        signature: metart_text::new(&function.signature),
        scope: method.and_then(Method::scope),
        result: Some(function.result.ty),
        access: function.access.into(),
        is_constructor: function.kind == FunctionKind::Constructor,
        needs_object: function.needs_object(),
        is_const: function.is_const,
        is_virtual: function.is_virtual,
        is_pure: function.is_pure,
        is_callable: method.is_some_and(Method::is_callable),
        overload_count: method.map_or(0, |it| it.functions().len()),
        source: Some(&function.source).into(),
    };
    reply(out, || first(method).map(describe))
}

/// Fails, with the reason, unless some overload can be called.
#[unsafe(no_mangle)]
pub extern "C" fn metart_method_check_callable(method: metart_method) -> *mut metart_error {
    guard(|| given(method, "method")?.check_callable())
}
