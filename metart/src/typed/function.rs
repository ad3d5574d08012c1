//! Calls a function whose types the bindings know.
//!
//! | The function | Is called |
//! |---|---|
//! | Cannot throw, and takes nothing that Rust cannot pass | By [`Target::direct`] |
//! | May throw, and takes its arguments in registers | Through one of the module's register guards |
//! | Any other | Through its [`Function::thunk`] |
//!
//! One contract covers the unsafe functions here: the arguments and the result are those of the
//! function, or of its thunk as [`crate::abi::Thunk`] says, and the call keeps the library's rules.

use super::module::{Bindings, expect};
use crate::abi::RegisterCall;
use crate::error::error;
use crate::guard::CatchState;
use crate::{Entry, Error, Result, Type};
use std::ffi::c_void;
use std::mem::{MaybeUninit, transmute};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A tuple of arguments, each of a type that Rust passes as C++ does.
pub trait Arguments {
    /// # Safety
    /// `function` takes these arguments, and returns an `R`.
    unsafe fn pass<R>(self, function: *const c_void) -> R;

    /// # Safety
    /// Likewise, for a function that takes `first` before them.
    unsafe fn pass_after<R>(self, first: *mut c_void, function: *const c_void) -> R;
}

macro_rules! arguments {
    () => { arguments!(@); };
    ($first:ident $($rest:ident)*) => { arguments!(@ $first $($rest)*); arguments!($($rest)*); };
    (@ $($name:ident)*) => {
        #[allow(non_snake_case)]
        impl<$($name),*> Arguments for ($($name,)*) {
            #[inline(always)]
            unsafe fn pass<R>(self, function: *const c_void) -> R {
                let ($($name,)*) = self;
                // SAFETY: it is the function's own type.
                unsafe { transmute::<*const c_void, unsafe extern "C-unwind" fn($($name),*) -> R>(function)($($name),*) }
            }

            #[inline(always)]
            unsafe fn pass_after<R>(self, first: *mut c_void, function: *const c_void) -> R {
                type First = *mut c_void;
                let ($($name,)*) = self;
                // SAFETY: it is the function's own type.
                unsafe { transmute::<*const c_void, unsafe extern "C" fn(First, $($name),*) -> R>(function)(first, $($name),*) }
            }
        }
    };
}

arguments!(A B C D E F G H I J K L M N O P);

struct Resolved {
    entry: Entry,
    /// The type of a result that the caller has to destroy.
    object: Option<Type>,
    params: Vec<Type>,
}

/// One overload, with so many arguments.
pub struct Function {
    /// The function's address or, for a virtual one, its offset in the vtable plus one.
    code: AtomicPtr<c_void>,
    guards: [AtomicPtr<c_void>; 3],
    resolved: OnceLock<Resolved>,
    bindings: &'static Bindings,
    scope: &'static str,
    signature: &'static str,
    count: usize,
}

/// A function at its address.
#[derive(Clone, Copy)]
pub struct Target(&'static Function, *const c_void);

/// A panic in a callback goes on where it comes back to Rust.
#[cold]
#[inline(never)]
fn resume_panic(error: Error) -> Error {
    error.take_panic().map_or(error, |panic| std::panic::resume_unwind(panic))
}

impl Function {
    /// `scope` is its class, or its own name if it has none.
    pub const fn new(
        bindings: &'static Bindings,
        scope: &'static str,
        signature: &'static str,
        count: usize,
    ) -> Function {
        let (code, guards) =
            (AtomicPtr::new(null_mut()), [const { AtomicPtr::new(null_mut()) }; 3]);
        let resolved = OnceLock::new();
        Function { code, guards, resolved, bindings, scope, signature, count }
    }

    fn resolve(&self) -> Result<Resolved> {
        let function = self.bindings.function(self.scope, self.signature)?;
        let call = function.call.as_ref().map_err(|reason| {
            error!(Unavailable, "`{}` cannot be called, because {reason}", self.signature)
        })?;
        let entry = match self.count == function.params.len() {
            true => Some(call.entry),
            false => call.shorter.iter().find(|it| it.0 == self.count).map(|it| it.1),
        };
        let entry = entry.ok_or_else(|| {
            error!(Unavailable, "the module cannot call `{}` in this way", self.signature)
        })?;
        let object = Some(function.result.ty).filter(|it| it.is_class());
        Ok(Resolved { entry, object, params: function.params.iter().map(|it| it.ty).collect() })
    }

    #[inline(always)]
    fn resolved(&self) -> &Resolved {
        self.resolved.get_or_init(|| expect(self.resolve()))
    }

    #[cold]
    #[inline(never)]
    fn find_code(&self) -> *mut c_void {
        let entry = self.resolved().entry;
        for (guard, &address) in self.guards.iter().zip(&entry.descriptor().register_guards) {
            guard.store(address.cast_mut(), Ordering::Relaxed);
        }
        // A pointer to a member marks a virtual one in its first word on x86-64, and on AArch64 in
        // its second. The rest of that is an offset, which is 0 for the class that declares it.
        let [pointer, mark] = entry.raw().target;
        let code = std::ptr::with_exposed_provenance_mut(pointer | mark & 1);
        self.code.store(code, Ordering::Release);
        code
    }

    /// The type of one of its parameters.
    pub fn parameter(&self, index: usize) -> Type {
        self.resolved().params[index]
    }

    /// The function, which is not virtual.
    #[inline(always)]
    pub fn target(&'static self) -> Target {
        let code = self.code.load(Ordering::Acquire);
        Target(self, if code.is_null() { self.find_code() } else { code })
    }

    /// The override of this virtual method that `object` has.
    ///
    /// # Safety
    /// `object` is live, and of the class that declares the method.
    #[inline(always)]
    pub unsafe fn dispatch(&'static self, object: *mut u8) -> Target {
        let offset = self.target().1.addr() - 1;
        // SAFETY: the object begins with the address of a vtable that has this slot.
        Target(self, unsafe {
            object.cast::<*const *const c_void>().read().byte_add(offset).read()
        })
    }

    /// # Safety
    /// See the module's contract.
    #[inline]
    pub unsafe fn thunk(&self, this: *mut u8, argv: &[*mut u8], result: *mut u8) -> Result<()> {
        let resolved = self.resolved();
        // SAFETY: the caller gives the thunk's own arguments, and it has made the result.
        unsafe { resolved.entry.call_function(this, argv, result, || self.discard(result)) }
            .map_err(resume_panic)
    }

    /// # Safety
    /// See the module's contract. The thunk cannot throw.
    #[inline(always)]
    pub unsafe fn unguarded_thunk(
        &self,
        this: *mut u8,
        argv: &[*mut u8],
        result: *mut u8,
    ) -> Result<()> {
        let entry = self.resolved().entry.raw();
        let (target, argv) = (entry.target.as_ptr().cast(), argv.as_ptr().cast());
        // SAFETY: a function's entry has a thunk, and these are its arguments.
        unsafe { entry.thunk.unwrap_unchecked()(target, this.cast(), argv, result.cast()) };
        Ok(())
    }

    /// # Safety
    /// `result` is null, or holds the function's result, which is not used again.
    #[cold]
    unsafe fn discard(&self, result: *mut u8) {
        if let Some(ty) = self.resolved().object.filter(|_| !result.is_null()) {
            // SAFETY: the result is of this type. The callback's error is the one to give.
            _ = unsafe { ty.destroy(result) };
        }
    }

    /// # Safety
    /// As for [`Function::discard`].
    #[cold]
    #[inline(never)]
    unsafe fn fail_if_deferred(&self, result: *mut u8) -> Result<()> {
        let Some(error) = crate::take_deferred_error() else { return Ok(()) };
        // SAFETY: a call that fails gives no result.
        unsafe { self.discard(result) };
        Err(resume_panic(error))
    }
}

impl Target {
    /// # Safety
    /// See the module's contract.
    #[inline(always)]
    pub unsafe fn direct<R>(self, arguments: impl Arguments) -> R {
        // SAFETY: these are its types.
        unsafe { arguments.pass(self.1) }
    }

    #[inline(always)]
    unsafe fn guarded<R>(
        self,
        guard: usize,
        arguments: impl Arguments,
        storage: Option<*mut u8>,
    ) -> Result<R> {
        let Target(function, code) = self;
        let result = storage.map_or(MaybeUninit::uninit(), |it| MaybeUninit::new(it.cast()));
        let mut call = RegisterCall { function: code, result, catcher: CatchState::new() };
        let guard = function.guards[guard].load(Ordering::Relaxed);
        // SAFETY: the guard passes the registers on, both ways, and lets no exception out.
        unsafe {
            let result: MaybeUninit<R> = arguments.pass_after((&raw mut call).cast(), guard);
            call.catcher.outcome().map_err(resume_panic)?;
            if crate::pending_errors().load(Ordering::Relaxed) != 0 {
                function.fail_if_deferred(storage.unwrap_or(null_mut()))?;
            }
            Ok(result.assume_init())
        }
    }

    /// # Safety
    /// See the module's contract. The arguments lie in registers, and the result in integer ones.
    #[inline(always)]
    pub unsafe fn integers<R>(self, arguments: impl Arguments) -> Result<R> {
        // SAFETY: that guard is for such a result.
        unsafe { self.guarded(0, arguments, None) }
    }

    /// # Safety
    /// Likewise, with the result in floating-point registers.
    #[inline(always)]
    pub unsafe fn floats<R>(self, arguments: impl Arguments) -> Result<R> {
        // SAFETY: that guard is for such a result.
        unsafe { self.guarded(1, arguments, None) }
    }

    /// # Safety
    /// Likewise, with the result in memory.
    #[inline(always)]
    pub unsafe fn in_memory(self, arguments: impl Arguments, result: *mut u8) -> Result<()> {
        // SAFETY: that guard is for such a result.
        unsafe { self.guarded(2, arguments, Some(result)) }
    }
}

/// The value that `call` stores. What C++ leaves uninitialised is zero.
///
/// # Safety
/// If `call` succeeds, it has stored a `T` at the address that it is given.
#[inline(always)]
pub unsafe fn returned<T>(call: impl FnOnce(*mut u8) -> Result<()>) -> Result<T> {
    let mut result = MaybeUninit::<T>::zeroed();
    call(result.as_mut_ptr().cast())?;
    // SAFETY: it has succeeded.
    Ok(unsafe { result.assume_init() })
}
