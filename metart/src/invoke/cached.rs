//! [`CachedCall`]: a call that was resolved once, and can be repeated for arguments of the same shapes.
//!
//! It has a C layout, which cbindgen copies to `metart_c.h`. So the C++ header, the Rust API and
//! Python all run the same record. Invariant: it holds every decision, so none of them makes one.

use super::callee::ResultKind;
use super::{ArgConversion, Callee, ConvertedArg};
use crate::abi::Thunk;
use crate::bits::read_bits;
use crate::layout::Pointers;
use crate::model::{Param, Repr, Scalar};
use crate::value::Ownership;
use crate::{Arg, Entry, Form, Live, Permit, Result, Shape, Type, Value};
use std::cell::Cell;
use std::ffi::c_void;
use std::mem::MaybeUninit;

/// A call with more parameters always takes the general path.
pub const MAX_CACHED_PARAMETERS: usize = 16;

/// cbindgen:ignore
type NullableThunk = Option<Thunk>;

/// One argument of a cached call.
#[repr(C)]
pub struct CachedArg {
    pub shape: Shape,
    /// Null if the parameter takes the argument's own storage.
    pub conversion: Option<Box<ArgConversion>>,
    /// The index of its parameter.
    pub parameter: usize,
    /// In a direct call, a C++ number can be passed as it is.
    pub passes_number: bool,
    /// In a direct call, the first word of the payload can be passed as it is.
    pub passes_word: bool,
}

/// A thunk, and its first argument.
#[repr(C)]
pub struct CachedThunk {
    thunk: NullableThunk,
    target: *const c_void,
}

/// How C++ allocates and deletes a result that is returned by value.
#[repr(C)]
pub struct CachedObject {
    /// For the global `operator new`. Zero for any other result.
    size: usize,
    /// Its thunk is null if the destructor is trivial.
    destroy: CachedThunk,
    /// `destroy` frees the memory too.
    destroy_frees: bool,
    /// The memory of the last result that was deleted, which the next one reuses.
    spare: Cell<*mut c_void>,
    /// The one `pthread_t` that may use `spare`, so that it needs no lock. Zero for none.
    spare_thread: usize,
}

/// A resolved call. It lasts as long as the process.
#[repr(C)]
pub struct CachedCall {
    /// The handle and the name of its overload set, by which C++ recognises it.
    method: *const c_void,
    name: *const u8,
    name_size: usize,
    pub receiver: Shape,
    /// After a call, `metart_deferred_error` has to be asked unless this word is zero.
    pending_errors: *const usize,
    /// From the receiver's address to `this`.
    this_offset: usize,
    /// The pointer to the member function, if `is_direct`.
    member: [usize; 2],
    /// C++ may call `member` itself: each parameter and the result fit one register.
    is_direct: bool,
    /// The result is a `float` or a `double`.
    returns_real: bool,
    /// Some parameter takes its default argument.
    pub has_defaults: bool,
    /// `argv` is the arguments' own storage, in their order.
    needs_no_conversion: bool,
    /// The result may point into a converted argument, so it must be read before those are gone.
    pub result_may_borrow: bool,
    /// The thunk constructs an object, rather than writing a payload.
    pub makes_object: bool,
    pub result: Shape,
    /// How many bytes of a payload the thunk writes.
    result_size: usize,
    args: *const CachedArg,
    arg_count: usize,
    entry: CachedThunk,
    callee: Box<Callee>,
    object: CachedObject,
    /// An `argv` in which only the default arguments are set.
    defaults: [*mut c_void; MAX_CACHED_PARAMETERS],
}

// SAFETY: its pointers lead to constants that are never freed. Only `spare_thread` uses `spare`.
unsafe impl Send for CachedCall {}
// SAFETY: see `Send`.
unsafe impl Sync for CachedCall {}

/// What a front end supplies for one argument.
pub enum ArgStorage {
    /// Its [`Arg::storage`].
    Argument(*mut u8),
    /// The parameter itself, which the front end has already made.
    Parameter(*mut u8),
}

impl CachedArg {
    pub(crate) fn new(
        shape: Shape,
        conversion: Option<ArgConversion>,
        (parameter, declared): (usize, &Param<Live>),
    ) -> CachedArg {
        let is_by_value = declared.ty.referent().is_none();
        // A narrower integer would have to be extended, and a real number uses other registers.
        let fills_register = |it: Scalar| it.size() >= size_of::<i32>() && it.repr() != Repr::Float;
        let passes_word = match (&conversion, shape.form) {
            (Some(ArgConversion::Address(0)), _) => is_by_value,
            (Some(_), _) => false,
            (None, Form::Lvalue | Form::Rvalue) => !is_by_value,
            (None, Form::Immediate) => {
                is_by_value && declared.ty.storage_scalar().is_some_and(fills_register)
            }
            (None, _) => is_by_value,
        };
        let passes_number = conversion.is_none() && is_by_value;
        CachedArg {
            shape,
            conversion: conversion.map(Box::new),
            parameter,
            passes_number,
            passes_word,
        }
    }
}

impl CachedThunk {
    fn new(entry: Option<Entry>) -> CachedThunk {
        CachedThunk {
            thunk: entry.and_then(|it| it.raw().thunk),
            target: entry.map_or(std::ptr::null(), |it| it.raw().target.as_ptr().cast()),
        }
    }
}

impl CachedObject {
    /// Larger objects are not worth keeping memory for.
    const MAX_SPARE_SIZE: usize = 64;

    fn new(callee: &Callee) -> CachedObject {
        let ty = callee.result.ty;
        let deletion = ty.plain_deletion().filter(|_| callee.result_kind == ResultKind::Object);
        let (destroy, destroy_frees) = deletion.unwrap_or_default();
        // A constructor's object is likely to be pointed to. Once it is deleted, a save must see
        // that such pointers are stale, so its memory goes back to the allocator.
        let keeps_spare = ty.size() <= Self::MAX_SPARE_SIZE && !callee.function.is_constructor();
        CachedObject {
            size: deletion.map_or(0, |_| ty.size()),
            destroy: CachedThunk::new(destroy),
            destroy_frees,
            spare: Cell::new(std::ptr::null_mut()),
            // SAFETY: `pthread_self` has no precondition.
            spare_thread: if keeps_spare { unsafe { libc::pthread_self() as usize } } else { 0 },
        }
    }
}

fn fits_register(ty: Type) -> bool {
    let is_number = ty.storage_scalar().is_some_and(|it| it.size() <= size_of::<usize>());
    is_number || ty.pointee().or(ty.referent()).is_some() || ty == Type::VOID
}

/// Whether the result could point into a temporary string, or into its characters.
fn may_point_into_text(callee: &Callee) -> bool {
    let is_text = |ty: Type| {
        ty == Type::VOID || ty.scalar().is_some_and(|it| it.size() == 1) || ty.standard().is_some()
    };
    match (callee.result_kind, callee.result.form) {
        (ResultKind::Object, _) => {
            Pointers::of(callee.result.ty).inline.iter().any(|it| is_text(it.1))
        }
        (_, Form::Void | Form::Immediate) => false,
        _ => is_text(callee.result.ty),
    }
}

impl CachedCall {
    /// `args` and `defaults` must give each parameter of `callee` a value of its type, and
    /// `this_offset` must lead from the receiver to the callee's class.
    pub(crate) fn new(
        (method, name): (*const c_void, &'static str),
        callee: &Callee,
        (receiver, this_offset): (Shape, usize),
        args: Vec<CachedArg>,
        defaults: Vec<(usize, u128)>,
    ) -> Option<CachedCall> {
        let (function, makes_object) = (callee.function, callee.result_kind == ResultKind::Object);
        let mut conversions = args.iter().filter_map(|it| it.conversion.as_deref());
        let borrows_text =
            conversions.any(ArgConversion::copies_text) && may_point_into_text(callee);
        // Only the general path can keep a temporary alive for an object that points into it.
        if callee.count() > MAX_CACHED_PARAMETERS
            || callee.result_kind == ResultKind::OwnedPointer
            || (borrows_text && makes_object)
        {
            return None;
        }
        let result_may_borrow = borrows_text || callee.result_kind == ResultKind::NumberReference;
        let has_defaults = !defaults.is_empty();
        let mut default_argv = [std::ptr::null_mut(); MAX_CACHED_PARAMETERS];
        for (parameter, bits) in defaults.leak() {
            default_argv[*parameter] = std::ptr::from_mut(bits).cast();
        }
        let is_as_given =
            |(at, arg): (usize, &CachedArg)| arg.parameter == at && arg.conversion.is_none();
        let mut types = function.params.iter().map(|it| it.ty).chain([function.result.ty]);
        Some(CachedCall {
            method,
            name: name.as_ptr(),
            name_size: name.len(),
            receiver,
            pending_errors: crate::pending_errors().as_ptr(),
            this_offset,
            member: callee.entry.raw().target,
            is_direct: callee.is_direct()
                && callee.class.is_some()
                && function.params.len() == args.len()
                && types.all(fits_register),
            returns_real: function.result.ty.scalar().is_some_and(|it| it.repr() == Repr::Float),
            has_defaults,
            needs_no_conversion: args.iter().enumerate().all(is_as_given)
                && !has_defaults
                && !result_may_borrow,
            result_may_borrow,
            makes_object,
            result: Shape { is_owned: makes_object, ..callee.result },
            result_size: function.result.ty.size(),
            arg_count: args.len(),
            args: args.leak().as_ptr(),
            entry: CachedThunk::new(Some(callee.entry)),
            object: CachedObject::new(callee),
            callee: Box::new(*callee),
            defaults: default_argv,
        })
    }

    #[inline(always)]
    pub fn args(&self) -> &[CachedArg] {
        // SAFETY: `new` took both fields from a leaked vector.
        unsafe { std::slice::from_raw_parts(self.args, self.arg_count) }
    }

    /// Whether the C++ header can run it and own its result without the runtime.
    pub fn suits_cpp(&self) -> bool {
        !self.result_may_borrow && (!self.makes_object || self.object.size > 0)
    }

    /// Converts the arguments that `supply` gives by index, and runs `body` with the parameters. It
    /// gives `None`, and calls nothing, if `supply` or a conversion declines a value.
    ///
    /// # Safety
    /// Each argument has the shape in [`CachedCall::args`], and its pointers are valid.
    #[inline(always)]
    pub unsafe fn with_parameters<T>(
        &self,
        mut supply: impl FnMut(usize) -> Option<ArgStorage>,
        body: impl FnOnce(&[*mut u8]) -> T,
    ) -> Option<T> {
        let mut argv = MaybeUninit::uninit();
        let mut converted = [const { MaybeUninit::uninit() }; MAX_CACHED_PARAMETERS];
        let mut strings = Strings { first: converted.as_mut_ptr(), mask: 0 };
        if self.has_defaults {
            argv.write(self.defaults);
        }
        let argv = argv.as_mut_ptr().cast::<*mut u8>();
        // SAFETY: `new` has bounded the number of parameters, and the arguments and the defaults
        // together set each of them.
        unsafe {
            for (index, arg) in self.args().iter().enumerate() {
                argv.add(arg.parameter).write(match (supply(index)?, &arg.conversion) {
                    (ArgStorage::Argument(storage), Some(conversion)) => {
                        let out = (*strings.first.add(index)).write(ConvertedArg::empty());
                        let parameter = conversion.apply(storage, out)?;
                        strings.mask |= u32::from(out.needs_destructor()) << index;
                        parameter
                    }
                    (ArgStorage::Argument(at) | ArgStorage::Parameter(at), _) => at,
                });
            }
            Some(body(std::slice::from_raw_parts(argv, self.callee.count())))
        }
    }

    /// Runs the thunk, which writes a payload or constructs an object at `result`.
    ///
    /// # Safety
    /// `receiver` is the address of an object of the shape [`CachedCall::receiver`], `argv` comes
    /// from [`CachedCall::with_parameters`], and `result` is large enough.
    #[inline(always)]
    pub unsafe fn run_into(
        &self,
        _: Permit,
        receiver: *mut u8,
        argv: &[*mut u8],
        result: *mut u8,
    ) -> Result<()> {
        // SAFETY: the offset leads to the class that declares the function, and `argv` has its types.
        unsafe { self.callee.enter(receiver.wrapping_add(self.this_offset), argv, result) }
    }

    /// Like [`CachedCall::run_into`], with the result as a value.
    ///
    /// # Safety
    /// `receiver` and `argv` are as for [`CachedCall::run_into`].
    #[inline(always)]
    pub unsafe fn run(
        &self,
        permit: Permit,
        receiver: *mut u8,
        argv: &[*mut u8],
    ) -> Result<Value<'static>> {
        let mut payload = MaybeUninit::<u128>::uninit();
        // SAFETY: an object gets memory of its own type, and any other result fits a payload.
        unsafe {
            if self.makes_object {
                let object = self.run_on_heap(permit, receiver, argv)?;
                return Ok(Value::owning(self.result.ty, object, Ownership::Heap));
            }
            self.run_into(permit, receiver, argv, payload.as_mut_ptr().cast())?;
            // A read that is wider than the write would stall until that has retired.
            let bits = read_bits(payload.as_ptr().cast(), self.result_size);
            Ok(Value::borrowed(
                permit,
                Arg::from_parts(self.result, [bits as usize, (bits >> 64) as usize]),
            ))
        }
    }

    /// The part of [`CachedCall::run`] for a result that is an object, under the same contract.
    #[inline(never)]
    unsafe fn run_on_heap(
        &self,
        permit: Permit,
        receiver: *mut u8,
        argv: &[*mut u8],
    ) -> Result<*mut u8> {
        // SAFETY: the thunk constructs an object of the result's type, or throws and leaves none.
        unsafe { self.result.ty.new_with(|at| self.run_into(permit, receiver, argv, at)) }
    }

    /// This call on these arguments, if they have its shapes.
    #[inline(always)]
    pub(crate) fn matching<'c, 'a>(
        &'c self,
        this: &Arg<'a>,
        args: &'c [Arg<'a>],
    ) -> Option<MatchedCall<'c, 'a>> {
        let is_match = self.arg_count == args.len()
            && self.receiver.same(&this.shape())
            && args.iter().zip(self.args()).all(|(arg, cached)| cached.shape.same(&arg.shape()));
        is_match.then(|| MatchedCall { call: self, receiver: this.address(), args })
    }
}

/// Destroys the temporary strings of a call. Bit `i` of `mask` is set if argument `i` has one.
struct Strings {
    first: *mut MaybeUninit<ConvertedArg>,
    mask: u32,
}

impl Drop for Strings {
    #[inline(always)]
    fn drop(&mut self) {
        while let Some(index) = self.mask.checked_ilog2() {
            self.mask ^= 1 << index;
            // SAFETY: a bit is set only for an element that has been written.
            unsafe { (*self.first.add(index as usize)).assume_init_mut() }.clear();
        }
    }
}

/// A cached call, with arguments that are known to have its shapes.
#[derive(Clone, Copy)]
pub(crate) struct MatchedCall<'c, 'a> {
    call: &'c CachedCall,
    receiver: *mut u8,
    args: &'c [Arg<'a>],
}

impl<'a> MatchedCall<'_, 'a> {
    #[inline(always)]
    pub fn needs_no_conversion(self) -> bool {
        self.call.needs_no_conversion
    }

    /// For a call that needs no conversion. This is short enough to inline into each caller.
    #[inline(always)]
    pub fn run_unconverted(self, permit: Permit) -> Result<Value<'a>> {
        assert!(self.needs_no_conversion());
        let mut argv = [MaybeUninit::<*mut u8>::uninit(); MAX_CACHED_PARAMETERS];
        argv.iter_mut().zip(self.args).for_each(|(slot, arg)| _ = slot.write(arg.storage()));
        // SAFETY: the shapes match, and each parameter is the storage of its argument.
        unsafe {
            let argv = std::slice::from_raw_parts(argv.as_ptr().cast(), self.args.len());
            self.call.run(permit, self.receiver, argv)
        }
    }

    /// `None` if the call has to take the general path.
    #[inline(always)]
    pub fn run(self, permit: Permit) -> Option<Result<Value<'a>>> {
        let call = Some(self.call).filter(|it| !it.result_may_borrow)?;
        let supply = |index: usize| Some(ArgStorage::Argument(self.args.get(index)?.storage()));
        // SAFETY: the shapes match, and the permit covers the arguments' pointers.
        unsafe {
            call.with_parameters(
                supply,
                #[inline(always)]
                |argv| call.run(permit, self.receiver, argv),
            )
        }
    }
}
