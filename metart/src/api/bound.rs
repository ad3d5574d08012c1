//! Calls with no check at each call: bound ones, and raw ones.

use crate::error::error;
use crate::{Binding, Method, Parameter, Primitive, Result, Type};
use std::marker::PhantomData;

/// `()`, a [`Primitive`], or a tuple of them: the arguments or the result of a [`Bound`] call.
///
/// # Safety
/// [`Scalars::with_addresses`] gives one valid address for each of [`Scalars::types`].
pub unsafe trait Scalars: Copy {
    fn types() -> Vec<Type>;

    fn with_addresses<T>(&mut self, call: impl FnOnce(&[*mut u8]) -> T) -> T;
}

// SAFETY: a primitive has the layout of its scalar.
unsafe impl<P: Primitive> Scalars for P {
    fn types() -> Vec<Type> {
        vec![Type::of_scalar(P::SCALAR)]
    }

    #[inline(always)]
    fn with_addresses<T>(&mut self, call: impl FnOnce(&[*mut u8]) -> T) -> T {
        call(&[std::ptr::from_mut(self).cast()])
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt)*))*) => {$(
        // SAFETY: each primitive has the layout of its scalar.
        unsafe impl<$($name: Primitive),*> Scalars for ($($name,)*) {
            fn types() -> Vec<Type> {
                vec![$(Type::of_scalar($name::SCALAR)),*]
            }

            #[inline(always)]
            fn with_addresses<T>(&mut self, call: impl FnOnce(&[*mut u8]) -> T) -> T {
                call(&[$((&raw mut self.$index).cast()),*])
            }
        }
    )*};
}

tuples! { () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5) }

/// A method on scalars whose signature has been checked. See [`Method::bind`].
#[derive(Clone, Copy)]
pub struct Bound<A, R>(Binding, PhantomData<fn(A) -> R>);

impl<A: Scalars, R: Scalars> Bound<A, R> {
    /// # Safety
    /// As for [`Method::invoke`], and `object` is of the class that the method was asked of.
    #[inline(always)]
    pub unsafe fn call(&self, object: *mut u8, mut args: A) -> Result<R> {
        let mut result = std::mem::MaybeUninit::<R>::uninit();
        // SAFETY: `bind` has checked the types, and a call that succeeds has written the result.
        unsafe {
            args.with_addresses(|argv| {
                self.0.call(object, argv.as_ptr(), result.as_mut_ptr().cast())
            })?;
            Ok(result.assume_init())
        }
    }
}

impl Method {
    /// Checks once that an overload takes the tuple `A` and returns `R`.
    pub fn bind<A: Scalars, R: Scalars>(self) -> Result<Bound<A, R>> {
        let result = match R::types()[..] {
            [] => Type::VOID,
            [only] => only,
            _ => return Err(error!(Mismatch, "a C++ function has one result, not a tuple")),
        };
        let params: Vec<_> = A::types().into_iter().map(Parameter::value).collect();
        Ok(Bound(self.bind_exact(Parameter::value(result), &params)?, PhantomData))
    }

    /// Calls the one overload with no check and no conversion, as [`crate::abi::Thunk`] describes.
    ///
    /// # Safety
    /// As for [`Binding::call`].
    pub unsafe fn invoke_raw(
        self,
        object: *mut u8,
        argv: *const *mut u8,
        result: *mut u8,
    ) -> Result<()> {
        let function = self.only_overload()?.function;
        if function.needs_object() && object.is_null() {
            return Err(error!(Null, "`{}` needs an object", function.signature));
        }
        let has_result = function.result.ty != Type::VOID || function.is_constructor();
        if (has_result && result.is_null()) || (!function.params.is_empty() && argv.is_null()) {
            return Err(error!(
                Null,
                "`{}` needs its arguments, and memory for its result", function.signature
            ));
        }
        // SAFETY: the set has one overload, whose types the caller has given.
        unsafe { self.raw_binding()?.call(object, argv, result) }
    }
}
