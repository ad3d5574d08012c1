//! Rust closures as `std::function`s and function pointers, and what they and overrides return.

use super::class::{CppType, address_mut};
use super::convert::{Lists, ToArg, owner};
use super::owned::Owned;
use super::subclass::this_thread;
use crate::callback::{Callable, Callback, Closure, Handler, Invocation, Returned, Signature};
use crate::closure::function_object;
use crate::error::error;
use crate::sync::Memo;
use crate::{Arg, Result, Type};
use crossbeam_utils::atomic::AtomicCell;
use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::ThreadId;

type Body<'a> = Box<dyn FnMut(&Invocation) -> Result<Returned> + Send + 'a>;

/// A closure, which runs on one thread at a time.
struct Shared {
    /// `None` once its scope has ended.
    body: Mutex<Option<Body<'static>>>,
    running_on: AtomicCell<Option<ThreadId>>,
}

/// Says that a closure is no longer running, also after a panic.
struct Running<'a>(&'a Shared);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.running_on.store(None);
    }
}

impl Handler for Arc<Shared> {
    fn call(&self, call: &Invocation) -> Result<Returned> {
        // The call may drop the `std::function`, and with it this handler.
        let (shared, thread) = (self.clone(), Some(this_thread()));
        if shared.running_on.load() == thread {
            return Err(error!(Unavailable, "the library has called a closure from within itself"));
        }
        let mut body = shared.body.lock().unwrap_or_else(PoisonError::into_inner);
        shared.running_on.store(thread);
        let _running = Running(&shared);
        match body.as_mut() {
            Some(body) => body(call),
            None => Err(error!(
                Unavailable,
                "the library has kept a closure beyond its call: use the function without `_scoped`"
            )),
        }
    }
}

/// A closure that has its C++ type.
#[derive(Clone)]
struct Bound(Callback);

impl Callable for Bound {
    fn arity(&self) -> RangeInclusive<usize> {
        let count = self.0.signature().function().params.len();
        count..=count
    }

    fn bind(&self, _: &'static Signature) -> Result<Callback> {
        Ok(self.0.clone())
    }
}

/// A closure for the library. If it borrows, its calls fail once this has been dropped.
pub struct Lent<'a> {
    bound: Bound,
    scoped: Option<Arc<Shared>>,
    life: PhantomData<&'a mut ()>,
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        if let Some(shared) = &self.scoped {
            // It waits for a call on another thread.
            drop(shared.body.lock().unwrap_or_else(PoisonError::into_inner).take());
        }
    }
}

impl<'a> Lent<'a> {
    /// `ty` is a `std::function` or a function pointer, or a reference to one.
    ///
    /// # Safety
    /// `body` reads the arguments and makes the result of that type. If it borrows anything, it
    /// `is_scoped`, and the result is dropped.
    pub unsafe fn new(
        ty: Type,
        is_scoped: bool,
        body: impl FnMut(&Invocation) -> Result<Returned> + Send + 'a,
    ) -> Result<Lent<'a>> {
        let ty = ty.without_reference();
        let signature = Signature::of(ty.pointee().map_or(ty, |it| it.ty))?;
        // SAFETY: a body that borrows is taken away before its lifetime ends.
        let body = unsafe { std::mem::transmute::<Body<'a>, Body<'static>>(Box::new(body)) };
        let shared = Arc::new(Shared { body: Mutex::new(Some(body)), running_on: None.into() });
        let scoped = is_scoped.then(|| shared.clone());
        Ok(Lent { bound: Bound(Callback::new(signature, shared)), scoped, life: PhantomData })
    }

    /// It as the `std::function` that it was made for.
    pub fn function<T: CppType>(&self) -> Result<Owned<T>> {
        function_object((&Closure::new(self.bound.clone())).into(), T::cpp_type()).map(owner)
    }

    /// A function pointer that lasts as long as this does.
    pub fn pointer(&self) -> Result<*mut u8> {
        self.bound.0.function_pointer()
    }
}

/// A function pointer that is valid for good, since nothing tells when the library is done with it.
/// Closures of one type that capture nothing share one.
///
/// # Safety
/// As for [`Lent::new`].
pub unsafe fn lasting_pointer<F>(ty: Type, body: F) -> Result<*mut u8>
where
    F: FnMut(&Invocation) -> Result<Returned> + Send + 'static,
{
    static KEPT: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    static SHARED: Memo<(Type, TypeId), &Result<usize>> = Memo::new();
    let make = || {
        // SAFETY: the body borrows nothing.
        let lent = Box::leak(Box::new(unsafe { Lent::new(ty, false, body) }?));
        // A leak checker finds it here.
        KEPT.lock().unwrap_or_else(PoisonError::into_inner).push(address_mut(lent).addr());
        lent.pointer().map(<*mut u8>::expose_provenance)
    };
    let address = match size_of::<F>() {
        0 => SHARED.get((ty, TypeId::of::<F>()), || crate::sync::leak(make())).clone(),
        _ => make(),
    };
    address.map(std::ptr::with_exposed_provenance_mut)
}

/// A raw pointer for C++, which someone has vouched for.
#[repr(transparent)]
pub struct Valid<P>(P);

impl<P> Valid<P> {
    /// # Safety
    /// It is valid for all that the library does with it, and for as long.
    pub unsafe fn new(pointer: P) -> Valid<P> {
        Valid(pointer)
    }
}

/// The address of an argument, as [`crate::abi::Thunk`] describes it.
#[inline(always)]
pub fn argument<T>(call: &Invocation, index: usize) -> *mut T {
    call.argv()[index].cast()
}

/// # Safety
/// `value` has the layout of the result, or of a pointer for a reference.
#[inline(always)]
pub unsafe fn finish<T>(call: &Invocation, value: T) -> Result<Returned> {
    // SAFETY: the storage is for such a value. A `void` has none.
    unsafe {
        if size_of::<T>() > 0 {
            call.result().cast::<T>().write(value);
        }
        Ok(call.finished())
    }
}

/// Converts a Rust value into the result.
pub fn finish_converted(call: &Invocation, value: impl ToArg) -> Result<Returned> {
    call.finish(value.to_arg(&Lists::default()))
}

/// Moves from an object into the result.
pub fn finish_moved<T: CppType>(call: &Invocation, mut object: Owned<T>) -> Result<Returned> {
    // SAFETY: the object lives until its owner is dropped, and may be written.
    call.finish(unsafe { Arg::place(T::cpp_type(), address_mut(&mut *object), false) }.moved())
}

/// The bytes at `first`, which may be null if there are none.
///
/// # Safety
/// They live for `'a`.
pub unsafe fn bytes<'a>(first: *const u8, len: usize) -> &'a [u8] {
    // SAFETY: there are that many.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, len) } }
}
