//! Calls whose types are checked once, or not at all.

use super::Callee;
use crate::call::{Candidate, Method, explain, is_same};
use crate::error::error;
use crate::model::{FunctionKind, RefQualifier, TypeKind};
use crate::{Entry, Primitive, Result, Subobject, Type};
use std::fmt;
use std::marker::PhantomData;

/// How a [`Parameter`] is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Passing {
    Value,
    Reference,
    ConstReference,
    RvalueReference,
}

/// A parameter or a result, as the caller of [`Method::bind_exact`] declares it.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub ty: Type,
    pub passing: Passing,
}

impl Parameter {
    pub fn value(ty: Type) -> Parameter {
        Parameter { ty, passing: Passing::Value }
    }

    fn is(self, declared: Type) -> bool {
        let (ty, passing) = match declared.kind() {
            TypeKind::LvalueReference(to) if to.is_const => (to.ty, Passing::ConstReference),
            TypeKind::LvalueReference(to) => (to.ty, Passing::Reference),
            TypeKind::RvalueReference(to) => (to.ty, Passing::RvalueReference),
            _ => (declared, Passing::Value),
        };
        self.passing == passing && is_same(self.ty, ty, false)
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.passing {
            Passing::Value => write!(f, "{}", self.ty),
            Passing::Reference => write!(f, "{}&", self.ty),
            Passing::ConstReference => write!(f, "const {}&", self.ty),
            Passing::RvalueReference => write!(f, "{}&&", self.ty),
        }
    }
}

/// One overload, ready to be called with no check.
#[derive(Clone, Copy)]
pub struct Binding {
    pub entry: Entry,
    /// The entry's target is the pointer to the function or member function itself.
    pub is_direct: bool,
    pub needs_object: bool,
    /// From the object to `this`, unless a virtual base lies between them.
    pub this_offset: Option<usize>,
    owner: Option<&'static Subobject>,
    parameter_count: usize,
}

impl Binding {
    fn new(method: Method, candidate: &Candidate) -> Result<Binding> {
        let function = candidate.function;
        let callees = Callee::all(function, None, method.is_qualified());
        let callee = &callees.map_err(|reason| explain::not_callable(function, reason))?[0];
        let owner = candidate.owner.filter(|_| function.needs_object());
        method.scope().map_or(Ok(()), Type::confirm)?;
        Ok(Binding {
            entry: callee.entry,
            is_direct: callee.is_direct(),
            needs_object: function.needs_object(),
            this_offset: owner.map_or(Some(0), Subobject::fixed_offset),
            owner,
            parameter_count: callee.count(),
        })
    }

    /// Makes the call, as [`crate::abi::Thunk`] describes it.
    ///
    /// # Safety
    /// As for [`Method::invoke`]. `object` is of the class that the method was asked of, and `argv`
    /// and `result` have the function's own types.
    #[inline(always)]
    pub unsafe fn call(
        &self,
        object: *mut u8,
        argv: *const *mut u8,
        result: *mut u8,
    ) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe {
            let this = match (self.this_offset, self.owner) {
                (None, Some(owner)) => owner.locate(object)?,
                (offset, _) => object.wrapping_add(offset.unwrap_or(0)),
            };
            let argv = match self.parameter_count {
                0 => &[],
                count => std::slice::from_raw_parts(argv, count),
            };
            self.entry.call(this, argv, result)
        }
    }
}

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
    /// The overload with exactly these types. Of a const one and another, it is the other.
    pub fn bind_exact(self, result: Parameter, params: &[Parameter]) -> Result<Binding> {
        let is_it = |candidate: &&Candidate| {
            let function = candidate.function;
            result.is(function.result.ty)
                && function.params.len() == params.len()
                && params.iter().zip(&function.params).all(|(ours, its)| ours.is(its.ty))
        };
        let order = |candidate: &&Candidate| {
            let function = candidate.function;
            (
                function.call.is_err(),
                function.ref_qualifier == RefQualifier::Rvalue,
                function.is_const,
            )
        };
        let Some(found) = self.candidates().iter().filter(is_it).min_by_key(order) else {
            let params: Vec<_> = params.iter().map(Parameter::to_string).collect();
            return Err(error!(
                Mismatch,
                "no overload of `{}` has exactly the type `{result}({})`; on offer:{}",
                self.qualified_name(),
                params.join(", "),
                explain::signatures(self.functions())
            ));
        };
        Binding::new(self, found)
    }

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
        let [only] = self.candidates() else {
            return Err(error!(
                Mismatch,
                "a raw call has no types to choose by: take one of the overloads of `{}`:{}",
                self.qualified_name(),
                explain::signatures(self.functions())
            ));
        };
        let function = only.function;
        if function.needs_object() && object.is_null() {
            return Err(error!(Null, "`{}` needs an object", function.signature));
        }
        let has_result =
            function.result.ty != Type::VOID || function.kind == FunctionKind::Constructor;
        if (has_result && result.is_null()) || (!function.params.is_empty() && argv.is_null()) {
            return Err(error!(
                Null,
                "`{}` needs its arguments, and room for its result", function.signature
            ));
        }
        // SAFETY: passed on from the caller.
        unsafe { self.raw_binding(|| Binding::new(self, only))?.call(object, argv, result) }
    }
}
