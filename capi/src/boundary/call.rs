//! Calls: by the general path, by a cached call that C++ repeats itself, and bound.

use super::value::{arguments, checked, metart_arg, metart_value};
use super::{PERMIT, class, given, guard, metart_error, metart_text, reply, slice};
use crate::handles::{metart_method, metart_type};
use metart::{
    Arg, ArgConversion, Binding, CachedCall, ConvertedArg, Method, Parameter, Passing, Result,
    SelectedPlan,
};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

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
    /// If so, C++ may call `target[0]` itself.
    pub is_function_pointer: bool,
    pub target: [usize; 2],
    pub self_offset: usize,
    /// After such a call, `metart_deferred_error` has to be asked unless this word is zero.
    pub pending_errors: *const usize,
    pub opaque: [usize; 10],
}

const _: () = assert!(size_of::<Binding>() <= size_of::<[usize; 10]>());

/// Runs a plan. `cached` is set if the caller wants to repeat the call by itself, and can.
#[inline(always)]
fn run(
    plan: &SelectedPlan,
    this: &Arg,
    args: &[Arg],
    cached: Option<&mut *const CachedCall>,
) -> Result<metart_value> {
    if let (SelectedPlan::Static(plan), Some(cached)) = (plan, cached) {
        let found = plan.cached_call().filter(|it| it.suits_cpp());
        *cached = found.map_or(std::ptr::null(), std::ptr::from_ref);
    }
    plan.run(PERMIT, this, args).map(metart_value::from)
}

#[inline(always)]
fn invoke(
    method: Method,
    this: &Arg,
    args: &[Arg],
    cached: Option<&mut *const CachedCall>,
) -> Result<metart_value> {
    match cached {
        None => method.run(PERMIT, this, args).map(metart_value::from),
        _ => run(&method.select(this, args, &[])?, this, args, cached),
    }
}

/// Calls the overload that the arguments select. `self_` is null for a static or free function or a
/// constructor. `cached` is for `metart.h`: C passes null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_invoke(
    method: metart_method,
    self_: Option<&metart_arg>,
    args: *const metart_arg,
    count: usize,
    out: Option<&mut MaybeUninit<metart_value>>,
    cached: Option<&mut *const CachedCall>,
) -> *mut metart_error {
    reply(out, || {
        // SAFETY: C gives `count` arguments, which outlast the call.
        let args = unsafe { arguments(args, count) }?;
        invoke(given(method, "method")?, checked(self_)?, args, cached)
    })
}

/// Like `metart_invoke`, on the method of this name in the object that `self_` is or points to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_call(
    self_: Option<&metart_arg>,
    name: metart_text,
    args: *const metart_arg,
    count: usize,
    out: Option<&mut MaybeUninit<metart_value>>,
    cached: Option<&mut *const CachedCall>,
) -> *mut metart_error {
    reply(out, || {
        // SAFETY: C gives `count` arguments, which outlast the call.
        let (this, name, args) =
            (checked(self_)?, name.name()?, unsafe { arguments(args, count) }?);
        match this.own_method(name).and_then(|method| method.select(this, args, &[]).ok()) {
            Some(plan) => run(&plan, this, args, cached),
            None => this.call_by_name(PERMIT, name, args).map(metart_value::from),
        }
    })
}

/// A new object on the heap. `cached` is as for `metart_invoke`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_create(
    type_: metart_type,
    args: *const metart_arg,
    count: usize,
    out: Option<&mut MaybeUninit<metart_value>>,
    cached: Option<&mut *const CachedCall>,
) -> *mut metart_error {
    reply(out, || {
        // SAFETY: C gives `count` arguments, which outlast the call.
        let args = unsafe { arguments(args, count) }?;
        invoke(class(type_)?.constructors(), &Arg::VOID, args, cached)
    })
}

/// A new object in the caller's `size` bytes. Dropping the value runs only its destructor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_create_in(
    type_: metart_type,
    storage: *mut c_void,
    size: usize,
    args: *const metart_arg,
    count: usize,
    out: Option<&mut MaybeUninit<metart_value>>,
) -> *mut metart_error {
    reply(out, || {
        let storage = given(std::ptr::NonNull::new(storage), "storage")?;
        // SAFETY: C gives `size` unused bytes and `count` arguments, and asks for the constructor to run.
        unsafe {
            let storage = std::slice::from_raw_parts_mut(storage.as_ptr().cast(), size);
            Ok(class(type_)?.create_in(storage, arguments(args, count)?)?.into_value().into())
        }
    })
}

/// The address of the parameter for one argument of a cached call, or null if the runtime has to make
/// the call. `storage` is the argument's address or, if it is not an object, that of its payload.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_convert(
    conversion: &ArgConversion,
    storage: *mut c_void,
    out: &mut ConvertedArg,
) -> *mut c_void {
    // SAFETY: the header has compared the argument's shape with the one that goes with the conversion.
    let convert = AssertUnwindSafe(|| unsafe { conversion.apply(storage.cast(), out) });
    catch_unwind(convert).ok().flatten().map_or(std::ptr::null_mut(), <*mut u8>::cast)
}

/// Destroys the string that `metart_convert` has made.
#[unsafe(no_mangle)]
pub extern "C" fn metart_converted_arg_clear(converted: &mut ConvertedArg) {
    _ = catch_unwind(AssertUnwindSafe(|| converted.clear()));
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
    // SAFETY: a raw call is unchecked by definition: C gives an object and values of the overload's types.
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
    let mut opaque = [0; 10];
    // SAFETY: a binding fits the words, as the assertion above checks.
    unsafe { opaque.as_mut_ptr().cast::<Binding>().write(binding) };
    Ok(metart_binding {
        is_member_pointer: is_direct && binding.needs_object,
        is_function_pointer: is_direct && !binding.needs_object,
        target: binding.entry.raw().target,
        self_offset: binding.this_offset.unwrap_or(0),
        pending_errors: metart::pending_errors().as_ptr(),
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
    out: Option<&mut MaybeUninit<metart_binding>>,
) -> *mut metart_error {
    // SAFETY: C gives `count` parameters.
    reply(out, || bind(given(method, "method")?, result, unsafe { slice(params, count) }?))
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
        // SAFETY: `metart_bind` wrote the binding, and C gives values of the types that it bound.
        unsafe { (*binding).call(self_.cast(), argv.cast(), result.cast()) }
    })
}
