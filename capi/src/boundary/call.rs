//! Calls, and what a caller needs to repeat one by itself.

use super::site::{metart_site, site};
use super::value::{argument, arguments, metart_arg, metart_value};
use super::{answer, given, guard, metart_error, metart_text, slice};
use crate::method::metart_method;
use crate::types::{class, metart_type};
use metart::{Arg, Binding, Method, Parameter, Passing, Result, SelectedPlan};
use std::ffi::c_void;

/// Generated code. It may throw, so only C++ may call it.
pub type metart_thunk = Option<
    unsafe extern "C" fn(
        target: *const c_void,
        self_: *mut c_void,
        argv: *const *mut c_void,
        result: *mut c_void,
    ),
>;

#[repr(C)]
#[derive(Clone, Copy)]
pub enum metart_passing {
    METART_BY_VALUE,
    METART_BY_REFERENCE,
    METART_BY_CONST_REFERENCE,
    METART_BY_RVALUE_REFERENCE,
}

/// A parameter or a result, as `metart_bind` takes it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct metart_parameter {
    pub type_: metart_type,
    pub passing: metart_passing,
}

/// One overload, ready for `metart_call_bound`.
#[repr(C)]
pub struct metart_binding {
    /// If so, C++ may call `target` itself, on the object's address plus `self_offset`.
    pub is_member_pointer: bool,
    /// Or so.
    pub is_function_pointer: bool,
    pub target: [usize; 2],
    pub self_offset: usize,
    pub opaque: [usize; 8],
}

const _: () = assert!(size_of::<Binding>() <= size_of::<[usize; 8]>());

#[inline(always)]
unsafe fn invoke(
    plan: &SelectedPlan,
    this: &Arg,
    args: &[Arg],
    found: *mut *const metart_site,
) -> Result<metart_value> {
    // SAFETY: passed on from the caller.
    unsafe {
        if let (SelectedPlan::Cached(plan), Some(found)) = (plan, found.as_mut()) {
            *found = site(plan).map_or(std::ptr::null(), std::ptr::from_ref);
        }
        plan.invoke(this, args).map(metart_value::from)
    }
}

/// Calls the overload that the arguments pick. `self_` is null for a static or free function or a
/// constructor. `site` may be null; otherwise it is set if the call has one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_invoke(
    method: metart_method,
    self_: *const metart_arg,
    args: *const metart_arg,
    count: usize,
    out: *mut metart_value,
    site: *mut *const metart_site,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe {
        answer(out, || {
            let (this, args) = (argument(self_)?, arguments(args, count)?);
            invoke(&given(method, "method")?.select(this, args, &[])?, this, args, site)
        })
    }
}

/// Like `metart_invoke`, on the method of this name in the object that `self_` is or points to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_call(
    self_: *const metart_arg,
    name: metart_text,
    args: *const metart_arg,
    count: usize,
    out: *mut metart_value,
    site: *mut *const metart_site,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe {
        answer(out, || {
            let (this, name, args) = (argument(self_)?, name.name()?, arguments(args, count)?);
            match this.own_method(name).and_then(|method| method.select(this, args, &[]).ok()) {
                Some(plan) => invoke(&plan, this, args, site),
                None => this.call(name, args).map(metart_value::from),
            }
        })
    }
}

/// A new object on the heap. `site` is as for `metart_invoke`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_create(
    type_: metart_type,
    args: *const metart_arg,
    count: usize,
    out: *mut metart_value,
    site: *mut *const metart_site,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe {
        answer(out, || {
            let args = arguments(args, count)?;
            invoke(
                &class(type_)?.constructors().select(&Arg::VOID, args, &[])?,
                &Arg::VOID,
                args,
                site,
            )
        })
    }
}

/// A new object in the caller's `size` bytes. Dropping the value runs only its destructor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_create_in(
    type_: metart_type,
    storage: *mut c_void,
    size: usize,
    args: *const metart_arg,
    count: usize,
    out: *mut metart_value,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe {
        answer(out, || {
            let storage = given(std::ptr::NonNull::new(storage), "storage")?;
            let storage = std::slice::from_raw_parts_mut(storage.as_ptr().cast(), size);
            Ok(class(type_)?.create_in(storage, arguments(args, count)?)?.into_value().into())
        })
    }
}

/// Calls the set's one overload with no check. `argv[i]` points to a value of the parameter's type
/// less its reference. The result is constructed in `result`, and a reference is stored as a pointer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_invoke_raw(
    method: metart_method,
    self_: *mut c_void,
    argv: *const *mut c_void,
    result: *mut c_void,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    guard(|| unsafe {
        given(method, "method")?.invoke_raw(self_.cast(), argv.cast(), result.cast())
    })
}

fn bind(
    method: Method,
    result: metart_parameter,
    params: &[metart_parameter],
) -> Result<metart_binding> {
    let parameter = |it: &metart_parameter| {
        let passing = match it.passing {
            metart_passing::METART_BY_VALUE => Passing::Value,
            metart_passing::METART_BY_REFERENCE => Passing::Reference,
            metart_passing::METART_BY_CONST_REFERENCE => Passing::ConstReference,
            metart_passing::METART_BY_RVALUE_REFERENCE => Passing::RvalueReference,
        };
        Ok(Parameter { ty: given(it.type_, "type")?, passing })
    };
    let params = params.iter().map(parameter).collect::<Result<Vec<_>>>()?;
    let binding = method.bind_exact(parameter(&result)?, &params)?;
    let is_direct = binding.is_direct && binding.this_offset.is_some();
    let mut opaque = [0; 8];
    // SAFETY: the words have room for a binding.
    unsafe { opaque.as_mut_ptr().cast::<Binding>().write(binding) };
    Ok(metart_binding {
        is_member_pointer: is_direct && binding.needs_object,
        is_function_pointer: is_direct && !binding.needs_object,
        target: binding.entry.raw().target,
        self_offset: binding.this_offset.unwrap_or(0),
        opaque,
    })
}

/// Finds the overload that has exactly these types.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_bind(
    method: metart_method,
    result: metart_parameter,
    params: *const metart_parameter,
    count: usize,
    out: *mut metart_binding,
) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    unsafe { answer(out, || bind(given(method, "method")?, result, slice(params, count)?)) }
}

/// Like `metart_invoke_raw`, on what `metart_bind` found.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_call_bound(
    binding: Option<&metart_binding>,
    self_: *mut c_void,
    argv: *const *mut c_void,
    result: *mut c_void,
) -> *mut metart_error {
    guard(|| {
        let binding = given(binding, "binding")?.opaque.as_ptr().cast::<Binding>();
        // SAFETY: `metart_bind` wrote the binding, and the caller vouches for the rest.
        unsafe { (*binding).call(self_.cast(), argv.cast(), result.cast()) }
    })
}

/// Runs `thunk` with null arguments, and gives what it throws as an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_catch(thunk: metart_thunk) -> *mut metart_error {
    // SAFETY: passed on from the caller.
    guard(|| unsafe { metart::catch_exception(given(thunk, "function")?) })
}
