//! Rust closures as overrides and as callables.

use super::{FromValue, Mut, Object, View};
use crate::callback::{
    Callable, Callback, Closure, Handler, Invocation, Returned, Signature, Subclass,
    SubclassBuilder, state_of,
};
use crate::error::error;
use crate::{Arg, Args, Error, Klass, Primitive, Result, Value};
use std::any::Any;
use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// What a callback may return. It is converted to the C++ result as an assignment would.
pub trait IntoResult {
    fn finish(self, call: &Invocation) -> Result<Returned>;
}

impl<P: Primitive + Into<Arg<'static>>> IntoResult for P {
    #[inline(always)]
    fn finish(self, call: &Invocation) -> Result<Returned> {
        call.finish(self.into().literal())
    }
}

macro_rules! results {
    ($($(#[$doc:meta])* $ty:ty: |$value:pat_param, $call:pat_param| $body:expr;)*) => {$(
        $(#[$doc])*
        impl IntoResult for $ty {
            #[inline(always)]
            fn finish(self, $call: &Invocation) -> Result<Returned> {
                let $value = self;
                $body
            }
        }
    )*};
}

results! {
    (): |(), call| call.finish(Arg::VOID);
    &str: |text, call| call.finish(text.into());
    String: |text, call| call.finish((&text).into());
    Arg<'_>: |arg, call| call.finish(arg);
    /// For a callback that has called [`Invocation::finish`] or [`Invocation::call_base`] itself.
    Returned: |returned, _| Ok(returned);
    Object: |object, call| object.into_value().finish(call);
    /// An object that it owns is moved from. For a pointer, raw or smart, the library takes it over.
    Value<'_>: |mut value, call| {
        let (result, is_owned) = (call.function().result.ty, value.is_owned());
        if is_owned && result.referent().is_some() {
            return Err(error!(Mismatch, "`{}` returns a reference, which would dangle", call.function().signature));
        }
        let returned = call.finish(if is_owned { value.moved() } else { value.as_arg() })?;
        if result.pointee().is_some() {
            value.release();
        }
        Ok(returned)
    };
}

/// `None` is a null pointer or an empty `std::optional`.
impl<T: IntoResult> IntoResult for Option<T> {
    #[inline]
    fn finish(self, call: &Invocation) -> Result<Returned> {
        self.map_or_else(|| call.finish(Arg::NULL), |it| it.finish(call))
    }
}

impl<'c> Invocation<'c> {
    /// An argument as a number, a `String`, a `Vec` or an `Option`, if nothing is lost.
    #[inline(always)]
    pub fn get<T: FromValue>(&self, index: usize) -> Result<T> {
        T::from_argument(self, index)
    }

    /// An argument, which lasts only for this call.
    pub fn value(&self, index: usize) -> Result<Value<'c>> {
        self.arg(index).map(|it| Value::borrowed(self.permit(), it))
    }

    /// The object whose method is overridden. `Base::name` calls that base's own implementation.
    pub fn this(&self) -> Result<Mut<'c>> {
        View::new(self.object())
    }
}

struct ClosureFn<F>(Arc<F>, usize);

impl<F: Fn(&Invocation) -> Result<R>, R: IntoResult> Handler for ClosureFn<F> {
    #[inline(always)]
    fn call(&self, call: &Invocation) -> Result<Returned> {
        (self.0)(call)?.finish(call)
    }
}

impl<F: Fn(&Invocation) -> Result<R> + 'static, R: IntoResult> Callable for ClosureFn<F> {
    fn arity(&self) -> RangeInclusive<usize> {
        self.1..=self.1
    }

    fn bind(&self, signature: &'static Signature) -> Result<Callback> {
        Ok(Callback::new(signature, ClosureFn(self.0.clone(), self.1)))
    }
}

impl Closure<'static> {
    /// An argument for a `std::function` or a function pointer with so many parameters. The call that
    /// gives it to the library answers for the threads on which that runs and drops it.
    pub fn from_fn<R: IntoResult>(
        parameters: usize,
        function: impl Fn(&Invocation) -> Result<R> + 'static,
    ) -> Self {
        Closure::new(ClosureFn(Arc::new(function), parameters))
    }
}

/// The overrides of a subclass whose objects each have an `S`. See [`Klass::subclass`].
pub struct Overrides<S>(Result<SubclassBuilder>, Klass, PhantomData<fn(S)>);

/// A subclass whose objects each have an `S`.
pub struct Derived<S>(Subclass, PhantomData<fn(S)>);

/// What the state of an object points to. The first field tells its type.
#[repr(C)]
struct State<S>(*mut dyn Any, S);

struct Override<S, F>(Arc<F>, PhantomData<fn(S)>);

impl<S, F: Fn(&S, &Invocation) -> Result<R>, R: IntoResult> Handler for Override<S, F> {
    #[inline(always)]
    fn call(&self, call: &Invocation) -> Result<Returned> {
        // SAFETY: `Derived::create` has stored this pointer, which is null only in the destructor.
        match unsafe { std::ptr::with_exposed_provenance::<State<S>>(call.state()).as_ref() } {
            Some(state) => (self.0)(&state.1, call)?.finish(call),
            None => call.call_base(),
        }
    }
}

/// One function for every `S`, so that its address tells a Rust state from another language's.
#[inline(never)]
unsafe fn dispose(state: usize, _: *mut u8) {
    // SAFETY: `Derived::create` has made the box, which begins with a pointer to itself.
    let state =
        unsafe { Box::from_raw(std::ptr::with_exposed_provenance::<*mut dyn Any>(state).read()) };
    let dropped = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(state)));
    dropped.unwrap_or_else(|panic| crate::report_error(Error::from_panic(panic)));
}

static DISPOSE: crate::callback::Dispose = dispose;

impl Klass {
    /// Begins a class that derives from this one. It is never freed, so define each one once.
    pub fn subclass<S: 'static>(self) -> Overrides<S> {
        Overrides(SubclassBuilder::new(self), self, PhantomData)
    }
}

impl<S: 'static> Overrides<S> {
    /// Overrides each virtual method of this name, or the one with this signature, such as
    /// `visit(const Text&)`. A mistake is reported by [`Overrides::build`].
    pub fn method<R: IntoResult>(
        mut self,
        name: &str,
        body: impl Fn(&S, &Invocation) -> Result<R> + Send + Sync + 'static,
    ) -> Self {
        let body = Arc::new(body);
        self.0 = self.0.and_then(|mut builder| {
            for index in builder.find(name)? {
                builder.set(index, Override::<S, _>(body.clone(), PhantomData))?;
            }
            Ok(builder)
        });
        self
    }

    /// Fails if a pure method has been left out.
    pub fn build(self) -> Result<Derived<S>> {
        let subclass = self.0?.build(std::any::type_name::<S>(), DISPOSE)?;
        match subclass.has_state() {
            true => Ok(Derived(subclass, PhantomData)),
            false => Err(error!(Unavailable, "`{}` has no virtual method to override", self.1)),
        }
    }
}

impl<S: 'static> Derived<S> {
    /// A new object, by the base's constructor that the arguments select. Whoever deletes it, C++ too,
    /// drops `state`.
    ///
    /// # Safety
    /// As for [`crate::Method::invoke`], and `state` may be used and dropped on each thread on which the
    /// library uses the object.
    pub unsafe fn create<'a>(self, state: S, args: impl Args<'a>) -> Result<Object> {
        let permit = permit!();
        let made = self.0.constructors().run(permit, &Arg::VOID, args.into_list().as_ref())?;
        let state =
            Box::into_raw(Box::new(State(std::ptr::null_mut::<()>() as *mut dyn Any, state)));
        // SAFETY: the box is new, and is freed here unless the object takes it. A constructor's result owns
        // its object, and borrows nothing.
        unsafe {
            (*state).0 = state;
            self.0
                .attach(permit, made.as_arg(), state.expose_provenance())
                .inspect_err(|_| drop(Box::from_raw(state)))?;
            Ok(Object(made.detach()))
        }
    }
}

impl<S> Clone for Derived<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S> Copy for Derived<S> {}

impl<'a, const MUTABLE: bool> View<'a, MUTABLE> {
    /// The state of an object that [`Derived::create`] made, however C++ has handed it back.
    pub fn state<S: 'static>(self) -> Option<&'a S> {
        let (state, _) =
            state_of(self.0).filter(|it| it.0 != 0 && std::ptr::fn_addr_eq(it.1, DISPOSE))?;
        // SAFETY: it is a `State` of ours, which lives as long as the object.
        let state = unsafe { &*std::ptr::with_exposed_provenance::<*mut dyn Any>(state).read() };
        state.downcast_ref::<State<S>>().map(|it| &it.1)
    }
}
