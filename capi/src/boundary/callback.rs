//! C functions as callbacks, and as the overrides of a subclass.

use super::value::{arguments, checked, metart_arg, metart_value};
use super::{PERMIT, class, given, guard, metart_error, metart_text, reply, slice};
use crate::handles::{metart_method, metart_type};
use metart::callback::{
    Callable, Callback, Closure, Handler, Invocation, Returned, Signature, Subclass,
    SubclassBuilder, state_of,
};
use metart::{Arg, Error, ErrorKind, Form, Result};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, PoisonError};

/// A handler with this `arity` takes whatever arguments there are.
pub const METART_ANY_ARITY: usize = 0xffff;

/// One call from the library. It and its arguments last until the handler returns.
#[repr(C)]
pub struct metart_invocation {
    args: *const metart_arg,
    count: usize,
    /// In an override: the object, and its `metart_state`'s value.
    self_: metart_arg,
    state: *mut c_void,
    name: metart_text,
    signature: metart_text,
    returns_pointer: bool,
    opaque: *const c_void,
}

/// A C function that the library can call, on any of its threads.
#[repr(C)]
pub struct metart_handler {
    /// It may not throw. An error that it returns is taken over, and goes back to the outer call.
    call: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            call: *mut metart_invocation,
        ) -> *mut metart_error,
    >,
    context: *mut c_void,
    /// Null, or what runs once nothing can make a call any more.
    release: Option<unsafe extern "C" fn(context: *mut c_void)>,
    /// How many arguments it takes: all, or all but each `void*`.
    arity: usize,
    /// Null, or a type for each argument, by which an override picks its overloads. A null one fits any.
    params: *const metart_type,
}

/// What an object of a subclass carries. `release` may be null, and runs once the object has ended.
#[repr(C)]
pub struct metart_state {
    value: *mut c_void,
    release: Option<unsafe extern "C" fn(value: *mut c_void)>,
}

/// `method` is a name, or one overload as in `Visit(const Text&)`.
#[repr(C)]
pub struct metart_override {
    method: metart_text,
    closure: *const metart_closure,
}

/// An argument for a `std::function` or a function pointer. One thread at a time may pass it.
pub struct metart_closure {
    closure: Closure<'static>,
    function: Option<Arc<Function>>,
}

/// It lasts as long as the process.
pub struct metart_subclass(Subclass);

impl Drop for metart_state {
    fn drop(&mut self) {
        // SAFETY: C gave this function for this value.
        self.release.inspect(|release| unsafe { release(self.value) });
    }
}

struct Function {
    call: unsafe extern "C" fn(*mut c_void, *mut metart_invocation) -> *mut metart_error,
    context: metart_state,
    arity: RangeInclusive<usize>,
    params: Vec<metart_type>,
}

// SAFETY: C answers for the threads on which the library runs its function.
unsafe impl Send for Function {}
// SAFETY: see `Send`.
unsafe impl Sync for Function {}

/// A function, with the parameters that it is given.
struct Bound(Arc<Function>, Vec<usize>);

/// What `metart_invocation::opaque` leads to.
struct Running<'a>(&'a Invocation<'a>, Cell<Option<Returned>>);

impl Handler for Bound {
    fn call(&self, call: &Invocation) -> Result<Returned> {
        let mut args = SmallVec::<[metart_arg; 8]>::new();
        for &at in &self.1 {
            args.push(call.arg(at)?.into());
        }
        let (function, running) = (call.function(), Running(call, Cell::new(None)));
        // SAFETY: the state is zero or the box that `metart_subclass_create` made. C gave a function
        // for this context, whose error is ours to free. Only a result that was made is destroyed.
        unsafe {
            let state = std::ptr::with_exposed_provenance::<metart_state>(call.state()).as_ref();
            let mut raw = metart_invocation {
                args: args.as_ptr(),
                count: args.len(),
                self_: call.object().into(),
                state: state.map_or(std::ptr::null_mut(), |it| it.value),
                name: metart_text::new(&function.name),
                signature: metart_text::new(&function.signature),
                returns_pointer: function.result.ty.pointee().is_some(),
                opaque: (&raw const running).cast(),
            };
            let error = (self.0.call)(self.0.context.value, &raw mut raw);
            match running.1.take() {
                returned if error.is_null() => returned.map_or_else(|| call.finish(Arg::VOID), Ok),
                returned => {
                    if returned.is_some() && function.result.ty.is_class() {
                        _ = function.result.ty.destroy(call.result());
                    }
                    Err(Box::from_raw(error).0)
                }
            }
        }
    }
}

struct Unbound(Arc<Function>);

impl Callable for Unbound {
    fn arity(&self) -> RangeInclusive<usize> {
        self.0.arity.clone()
    }

    fn bind(&self, signature: &'static Signature) -> Result<Callback> {
        let passed = Signature::passed(signature.function(), &self.0.arity).unwrap_or_default();
        Ok(Callback::new(signature, Bound(self.0.clone(), passed)))
    }
}

/// Takes over the handler's context, even if it fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_closure_new(
    handler: metart_handler,
    out: Option<&mut MaybeUninit<Box<metart_closure>>>,
) -> *mut metart_error {
    let metart_handler { call, context, release, arity, params } = handler;
    let context = metart_state { value: context, release };
    reply(out, move || {
        let is_any = arity == METART_ANY_ARITY;
        // SAFETY: C gives null, or a type for each argument.
        let params = unsafe { slice(params, if is_any || params.is_null() { 0 } else { arity }) }?;
        let (call, least) = (given(call, "handler's function")?, if is_any { 0 } else { arity });
        let function =
            Arc::new(Function { call, context, arity: least..=arity, params: params.into() });
        let closure = Closure::new(Unbound(function.clone()));
        Ok(Box::new(metart_closure { closure, function: Some(function) }))
    })
}

/// A closure for a static or free function of a module.
#[unsafe(no_mangle)]
pub extern "C" fn metart_closure_of(
    function: metart_method,
    out: Option<&mut MaybeUninit<Box<metart_closure>>>,
) -> *mut metart_error {
    reply(out, || {
        let closure = Closure::new(given(function, "function")?);
        Ok(Box::new(metart_closure { closure, function: None }))
    })
}

/// It borrows the closure, which may not be null.
#[unsafe(no_mangle)]
pub extern "C" fn metart_closure_arg(closure: &metart_closure) -> metart_arg {
    Arg::from(&closure.closure).into()
}

/// A `std::function` or a subclass that has the closure goes on working. A function pointer gives errors.
#[unsafe(no_mangle)]
pub extern "C" fn metart_closure_free(closure: Option<Box<metart_closure>>) {
    drop(closure);
}

/// Like `metart_closure_free`, but a closure that has become a function pointer lasts as long as the process.
#[unsafe(no_mangle)]
pub extern "C" fn metart_closure_abandon(closure: Option<Box<metart_closure>>) {
    // Listed, so that a leak checker sees that they are kept on purpose.
    static KEPT: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    if let Some(kept) = closure.filter(|it| it.closure.has_function_pointer()) {
        KEPT.lock().unwrap_or_else(PoisonError::into_inner).push(Box::into_raw(kept).addr());
    }
}

fn finish(
    call: Option<&metart_invocation>,
    make: impl FnOnce(&Invocation) -> Result<Returned>,
) -> *mut metart_error {
    guard(|| {
        // SAFETY: only `Bound::call` makes an invocation, and C uses it only during that call.
        let running = unsafe { &*given(call, "invocation")?.opaque.cast::<Running>() };
        if let Some(earlier) = running.1.take() {
            running.1.set(Some(earlier));
            let signature = &running.0.function().signature;
            return Err(Error::new(
                ErrorKind::Mismatch,
                format!("`{signature}` has its result already"),
            ));
        }
        running.1.set(Some(make(running.0)?));
        Ok(())
    })
}

/// Gives the call its result, converted as by an assignment. A `void` function needs none.
#[unsafe(no_mangle)]
pub extern "C" fn metart_invocation_return(
    call: Option<&metart_invocation>,
    result: Option<&metart_arg>,
) -> *mut metart_error {
    finish(call, |call| {
        let (result, function) = (*checked(result)?, call.function());
        let borrows = function.result.ty.pointee().or(function.result.ty.referent()).is_some();
        if borrows && result.form() == Form::Rvalue && result.ty().pointee().is_none() {
            let cure = "a temporary would dangle: return an object that lives on";
            return Err(Error::new(
                ErrorKind::Mismatch,
                format!("in `{}`, {cure}", function.signature),
            ));
        }
        call.finish(result)
    })
}

/// Runs the method that is overridden on the same arguments, and gives the call its result.
#[unsafe(no_mangle)]
pub extern "C" fn metart_invocation_call_base(
    call: Option<&metart_invocation>,
) -> *mut metart_error {
    finish(call, |call| call.call_base())
}

unsafe fn dispose(state: usize, _: *mut u8) {
    // SAFETY: `metart_subclass_create` has made the box, and the object ends once.
    drop(unsafe { Box::from_raw(std::ptr::with_exposed_provenance_mut::<metart_state>(state)) });
}

/// One address, which tells our states from those of another language.
static DISPOSE: unsafe fn(usize, *mut u8) = dispose;

/// A class that derives from `base`. It is an error if a pure method is left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_derive(
    base: metart_type,
    overrides: *const metart_override,
    count: usize,
    out: Option<&mut MaybeUninit<&'static metart_subclass>>,
) -> *mut metart_error {
    static ALL: Mutex<Vec<&metart_subclass>> = Mutex::new(Vec::new());
    reply(out, || {
        let mut builder = SubclassBuilder::new(class(base)?)?;
        // SAFETY: C gives `count` overrides.
        for it in unsafe { slice(overrides, count) }? {
            // SAFETY: each has null or a live closure.
            let function = given(unsafe { it.closure.as_ref() }, "closure")?.function.as_ref();
            let cure = "a module's function cannot be an override: call it from a handler";
            let function = function.ok_or_else(|| Error::new(ErrorKind::Mismatch, cure))?;
            for (index, passed) in
                builder.suiting(it.method.name()?, &function.arity, &function.params)?
            {
                builder.set(index, Bound(function.clone(), passed))?;
            }
        }
        let made = &*Box::leak(Box::new(metart_subclass(builder.build("the subclass", DISPOSE)?)));
        ALL.lock().unwrap_or_else(PoisonError::into_inner).push(made);
        Ok(made)
    })
}

/// A new object on the heap, by a constructor of the base. It takes over `state`, even if it fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn metart_subclass_create(
    subclass: Option<&metart_subclass>,
    args: *const metart_arg,
    count: usize,
    state: metart_state,
    out: Option<&mut MaybeUninit<metart_value>>,
) -> *mut metart_error {
    reply(out, move || {
        let (subclass, state) = (given(subclass, "subclass")?.0, Box::new(state));
        if !subclass.has_state() {
            let message = format!("`{}` has no virtual method to override", subclass.base());
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        // SAFETY: C gives `count` arguments, which outlast the call.
        let made =
            subclass.constructors().run(PERMIT, &Arg::VOID, unsafe { arguments(args, count) }?)?;
        subclass.attach(PERMIT, made.as_arg(), (&raw const *state).expose_provenance())?;
        std::mem::forget(state);
        Ok(made.into())
    })
}

/// The value of the `metart_state` of the object that `object` is or points to. Null if it has none.
#[unsafe(no_mangle)]
pub extern "C" fn metart_object_state(
    object: Option<&metart_arg>,
    out: Option<&mut MaybeUninit<*mut c_void>>,
) -> *mut metart_error {
    reply(out, || {
        let ours = state_of(checked(object)?.object(PERMIT)?)
            .filter(|it| std::ptr::fn_addr_eq(it.1, DISPOSE));
        // SAFETY: the state is zero, or a box of ours that lasts as long as the object.
        let state = ours.and_then(|it| unsafe {
            std::ptr::with_exposed_provenance::<metart_state>(it.0).as_ref()
        });
        Ok(state.map_or(std::ptr::null_mut(), |it| it.value))
    })
}
