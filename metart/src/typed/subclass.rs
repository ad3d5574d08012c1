//! A Rust value that implements a class's trait, as an object of a subclass.
//!
//! Invariant: the value is used and dropped only on the thread that made the object, unless it has
//! been shared, which takes `Send` and `Sync`.

use super::class::{CppType, place};
use super::convert::{owner, permit};
use super::owned::Borrowing;
use crate::callback::{Handler, Invocation, Returned, Subclass, SubclassBuilder, state_of};
use crate::error::error;
use crate::sync::Memo;
use crate::value::Destination;
use crate::{Arg, Error, FromValue, Klass, Result, Type};
use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::ThreadId;

/// The object whose method is being overridden. It dereferences to the base class.
pub struct This<'a, T, const MUTABLE: bool = false> {
    call: &'a Invocation<'a>,
    is_inherited: &'a AtomicBool,
    object: PhantomData<&'a T>,
}

/// [`This`] in a method that is not const.
pub type ThisMut<'a, T> = This<'a, T, true>;

#[derive(Debug, thiserror::Error)]
#[error("`inherited` is only for an override to return")]
struct Inherited;

impl<T, const MUTABLE: bool> This<'_, T, MUTABLE> {
    /// Return this to have the base's own code run next, with the same arguments, and give the result.
    pub fn inherited<R>(self) -> Result<R> {
        Err(Error::foreign(Inherited))
    }

    /// Runs the base's own code now, with the same arguments, and gives a copy of its result.
    pub fn call_base<R: FromValue>(self) -> Result<R> {
        let (ty, storage) = (self.call.function().result.ty, self.call.result());
        let _: Returned = self.call.call_base()?;
        if ty == Type::VOID {
            return R::from_value(permit(), Arg::VOID);
        }
        // SAFETY: the base has made its result there. It is destroyed, since the override makes its own.
        unsafe {
            let result = R::from_value(permit(), Arg::place(ty, storage, true).referred());
            if ty.is_class() { ty.destroy(storage).and(result) } else { result }
        }
    }

    /// For a trait's default methods. Later calls go straight to the base.
    #[doc(hidden)]
    pub fn not_overridden<R>(self) -> Result<R> {
        self.is_inherited.store(true, Relaxed);
        self.inherited()
    }
}

impl<T, const MUTABLE: bool> Deref for This<'_, T, MUTABLE> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the object is live during its method, and `T` is the class that was derived from.
        unsafe { &*self.call.object().address().cast() }
    }
}

impl<T> DerefMut for This<'_, T, true> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: likewise, and the method is not const. An opaque class may be aliased.
        unsafe { &mut *self.call.object().address().cast() }
    }
}

/// One call of a virtual method, for the function that passes it on to the trait.
pub struct VirtualCall<'a> {
    pub index: usize,
    pub call: &'a Invocation<'a>,
    is_inherited: &'a AtomicBool,
}

impl<'a> VirtualCall<'a> {
    /// # Safety
    /// `T` is the class that was derived from, and `MUTABLE` only if the method is not const.
    #[inline(always)]
    pub unsafe fn this<T, const MUTABLE: bool>(&self) -> This<'a, T, MUTABLE> {
        This { call: self.call, is_inherited: self.is_inherited, object: PhantomData }
    }
}

pub type Dispatch<S> = unsafe fn(&S, VirtualCall<'_>) -> Result<Returned>;

/// What the state of an object points to.
#[repr(C)]
struct State<S> {
    header: Header,
    value: S,
}

struct Header {
    whole: *mut dyn Any,
    thread: ThreadId,
    is_shared: AtomicBool,
}

#[inline]
pub(super) fn this_thread() -> ThreadId {
    thread_local!(static ID: ThreadId = std::thread::current().id());
    ID.with(|id| *id)
}

impl Header {
    #[inline]
    fn check_thread(&self) -> Result<()> {
        match self.is_shared.load(Relaxed) || self.thread == this_thread() {
            true => Ok(()),
            false => Err(error!(
                Unavailable,
                "the library has used a Rust subclass on another thread: call `share_state` on the object first"
            )),
        }
    }
}

struct Override<S> {
    index: usize,
    dispatch: Dispatch<S>,
    is_inherited: AtomicBool,
}

impl<S> Handler for Override<S> {
    fn call(&self, call: &Invocation) -> Result<Returned> {
        // SAFETY: `construct_subclass` has stored this pointer, which is null only in the destructor.
        let state = unsafe { std::ptr::with_exposed_provenance::<State<S>>(call.state()).as_ref() };
        let Some(state) = state.filter(|_| !self.is_inherited.load(Relaxed)) else {
            return call.call_base();
        };
        state.header.check_thread()?;
        let passed = VirtualCall { index: self.index, call, is_inherited: &self.is_inherited };
        // SAFETY: the call is of the method that has this index.
        match unsafe { (self.dispatch)(&state.value, passed) } {
            Err(error) if error.downcast_ref::<Inherited>().is_some() => call.call_base(),
            outcome => outcome,
        }
    }
}

/// One function for every state, so that its address tells ours from any other.
#[inline(never)]
unsafe fn dispose(state: usize, _: *mut u8) {
    // SAFETY: `construct_subclass` has made the box, which begins with its header.
    let header = unsafe { &*std::ptr::with_exposed_provenance::<Header>(state) };
    let whole = header.whole;
    // SAFETY: the object is gone, so nothing else uses its state.
    let end = std::panic::AssertUnwindSafe(|| drop(unsafe { Box::from_raw(whole) }));
    let ended = header.check_thread();
    let ended = ended.and_then(|()| std::panic::catch_unwind(end).map_err(Error::from_panic));
    ended.unwrap_or_else(crate::report_error);
}

static DISPOSE: crate::callback::Dispose = dispose;

fn define<S: 'static>(class: Type, methods: &[&str], dispatch: Dispatch<S>) -> Result<Subclass> {
    let mut builder = SubclassBuilder::new(Klass::of(class)?)?;
    for (at, method) in builder.methods().iter().enumerate() {
        if let Some(index) = methods.iter().position(|it| *it == method.function.signature) {
            builder.set(at, Override { index, dispatch, is_inherited: AtomicBool::new(false) })?;
        }
    }
    builder.build(std::any::type_name::<S>(), DISPOSE)
}

/// A new object of the subclass for `S`.
///
/// # Safety
/// `dispatch` takes the calls of `methods`, which are signatures, by their index. `construct` is as
/// for [`super::owned::construct`].
pub unsafe fn construct_subclass<'a, T: CppType, S: 'static>(
    value: S,
    (methods, dispatch): (&[&str], Dispatch<S>),
    construct: impl FnOnce(*mut u8) -> Result<()>,
) -> Result<Borrowing<'a, T>> {
    static KNOWN: Memo<(Type, TypeId), &Result<Subclass>> = Memo::new();
    let class = T::cpp_type();
    let subclass = KNOWN
        .get((class, TypeId::of::<S>()), || crate::sync::leak(define(class, methods, dispatch)));
    let subclass = subclass.clone()?;
    // SAFETY: `construct` makes the base. The box is new, and is freed here unless the object takes it.
    unsafe {
        let made = Destination::for_subclass(class).build(construct)?;
        let (whole, thread) = (std::ptr::null_mut::<()>(), this_thread());
        let header = Header { whole, thread, is_shared: AtomicBool::new(false) };
        let state = Box::into_raw(Box::new(State { header, value }));
        (*state).header.whole = state;
        let attached = subclass.attach(permit(), made.as_arg(), state.expose_provenance());
        attached.inspect_err(|_| drop(Box::from_raw(state)))?;
        Ok(owner(made))
    }
}

fn state<S: 'static>(object: &impl CppType) -> Option<&State<S>> {
    let is_ours = |it: &(usize, _)| it.0 != 0 && std::ptr::fn_addr_eq(it.1, DISPOSE);
    let (state, _) = state_of(place(object)).filter(is_ours)?;
    // SAFETY: it is a state of ours, which lives as long as the object.
    unsafe {
        let header = &*std::ptr::with_exposed_provenance::<Header>(state);
        header.check_thread().ok().and((*header.whole).downcast_ref())
    }
}

pub(super) fn value_of<S: 'static>(object: &impl CppType) -> Option<&S> {
    state(object).map(|it| &it.value)
}

pub(super) fn share<S: Send + Sync + 'static>(object: &impl CppType) -> Option<&S> {
    state(object).inspect(|it| it.header.is_shared.store(true, Relaxed)).map(|it| &it.value)
}
