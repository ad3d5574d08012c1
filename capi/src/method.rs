//! Describes methods, constructors and free functions.

use crate::boundary::{answer, answer_list, given, guard, metart_error, metart_text};
use crate::types::{metart_access, metart_source, metart_type};
use metart::model::{Function, FunctionKind};
use metart::{Error, ErrorKind, Live, Method, Result};

/// cbindgen:ignore
pub type metart_method = Option<Method>;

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
    pub source: metart_source,
}

#[repr(C)]
pub struct metart_parameter_info {
    pub name: metart_text,
    pub type_: metart_type,
    /// As the header writes it. Empty if there is none.
    pub default_value: metart_text,
}

fn first(method: metart_method) -> Result<&'static Function<Live>> {
    let first = given(method, "method")?.functions().next();
    first.ok_or_else(|| Error::new(ErrorKind::NotFound, "the overload set is empty"))
}

/// Each overload, as a set of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_method_overloads(
    method: metart_method,
    out: *mut metart_method,
    count: *mut usize,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe {
        answer_list(out, count, || {
            Ok(given(method, "method")?.overloads().iter().copied().map(Some))
        })
    }
}

/// Describes its first overload.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_method_describe(
    method: metart_method,
    out: *mut metart_method_info,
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
        source: Some(&function.source).into(),
    };
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || first(method).map(describe)) }
}

/// Those of its first overload.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_method_parameters(
    method: metart_method,
    out: *mut metart_parameter_info,
    count: *mut usize,
) -> *mut metart_error {
    let list = || {
        Ok(first(method)?.params.iter().map(|param| metart_parameter_info {
            name: metart_text::new(&param.name),
            type_: Some(param.ty),
            default_value: metart_text::new(param.default.as_ref().map_or("", |it| &it.text)),
        }))
    };
    // SAFETY: passed on from the caller.
    unsafe { answer_list(out, count, list) }
}

/// Fails, with the reason, unless some overload can be called.
#[unsafe(no_mangle)]
pub extern "C" fn metart_method_check_callable(method: metart_method) -> *mut metart_error {
    guard(|| given(method, "method")?.check_callable())
}
