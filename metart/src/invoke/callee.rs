//! [`Callee`]: one entry of one function, and how its result is returned.

use crate::model::{Callable, Function, Param, Scalar, TypeKind};
use crate::value::Destination;
use crate::{Arg, Entry, Error, Form, Live, Permit, Result, Shape, Type, Value};
use smallvec::SmallVec;
use std::ptr::NonNull;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ResultKind {
    /// Nothing, a number, a pointer or a reference: it becomes the payload of an [`Arg`].
    Payload,
    /// A const reference to a number, which may be one of the call's own arguments.
    NumberReference,
    /// A pointer that the caller deletes.
    OwnedPointer,
    Object,
}

/// What has to be destroyed if a call fails after it has returned.
#[derive(Clone, Copy)]
pub(super) struct OwnedResult {
    pub ty: Option<Type>,
    pub is_pointer: bool,
}

impl OwnedResult {
    /// # Safety
    /// The call has written its result to `result`, and nothing else will use that.
    #[cold]
    pub unsafe fn discard(self, result: *mut u8) {
        let Some(ty) = self.ty else { return };
        // SAFETY: the result is an object of that type, or a pointer that owns one.
        _ = unsafe {
            match self.is_pointer {
                true => {
                    NonNull::new(result.cast::<*mut u8>().read()).map(|it| ty.delete(it.as_ptr()))
                }
                false => Some(ty.destroy(result)),
            }
        };
    }
}

/// The general path into a function: it checks the type of each value that it is given.
#[derive(Clone, Copy)]
pub(crate) struct Callee {
    pub(super) function: &'static Function<Live>,
    pub(super) entry: Entry,
    /// The parameters that the entry takes, which may be fewer than the function has.
    params: &'static [Param<Live>],
    /// The class that `this` points to.
    pub class: Option<Type>,
    pub(super) result: Shape,
    pub(super) result_kind: ResultKind,
}

/// The shape of a call's result, given its declared type.
pub(crate) fn result_shape(ty: Type) -> Shape {
    match ty.kind() {
        TypeKind::Void => Arg::VOID.shape(),
        TypeKind::Scalar(Scalar::Nullptr) => Arg::NULL.shape(),
        TypeKind::Scalar(_) | TypeKind::Enum(_) => Shape::new(ty, Form::Immediate, false),
        TypeKind::Pointer(to) => Shape::new(to.ty, Form::Pointer, to.is_const),
        TypeKind::LvalueReference(to) => Shape::new(to.ty, Form::Lvalue, to.is_const),
        TypeKind::RvalueReference(to) => Shape::new(to.ty, Form::Rvalue, to.is_const),
        _ => Shape::new(ty, Form::Lvalue, false),
    }
}

impl Callee {
    /// The entries of `function`, fullest first, or the one that does not dispatch. `class` declares
    /// it. The error is the reason why there is none.
    pub fn all(
        function: &'static Function<Live>,
        class: Option<Type>,
        is_qualified: bool,
    ) -> Result<Vec<Callee>, &'static str> {
        let Callable { entry, qualified, shorter, .. } =
            function.call.as_ref().map_err(String::as_str)?;
        let (entry, shorter) = match is_qualified && function.is_virtual {
            false => (*entry, &shorter[..]),
            true if function.is_pure => (qualified.ok_or("it is pure")?, &[][..]),
            true => (qualified.ok_or("the library does not export it")?, &[][..]),
        };
        let made = class.filter(|_| function.is_constructor());
        let result = result_shape(made.unwrap_or(function.result.ty));
        let result_kind = match result.form {
            Form::Pointer if function.returns_owned => ResultKind::OwnedPointer,
            _ if !result.is_place() => ResultKind::Payload,
            _ if function.result.ty.referent().is_none() => ResultKind::Object,
            _ if result.is_const && result.ty.storage_scalar().is_some() => {
                ResultKind::NumberReference
            }
            _ => ResultKind::Payload,
        };
        let class = class.filter(|_| function.needs_object());
        let callee = |&(count, entry): &(usize, Entry)| {
            let params = &function.params[..count];
            Callee { function, entry, params, class, result, result_kind }
        };
        Ok([(function.params.len(), entry)].iter().chain(shorter).map(callee).collect())
    }

    /// How many of the function's parameters it takes.
    pub fn count(&self) -> usize {
        self.params.len()
    }

    /// Whether the entry's target is the pointer to the function or member function itself.
    pub(super) fn is_direct(&self) -> bool {
        let is_whole = |it: &Callable<Live>| it.is_direct && it.entry == self.entry;
        self.function.call.as_ref().is_ok_and(is_whole) && !self.function.is_variadic
    }

    /// The result, if the caller has to destroy it.
    pub(super) fn owned_result(&self) -> OwnedResult {
        let is_pointer = self.result_kind == ResultKind::OwnedPointer;
        let is_owned = is_pointer || self.result_kind == ResultKind::Object;
        OwnedResult { ty: is_owned.then_some(self.result.ty), is_pointer }
    }

    /// # Safety
    /// As for [`Entry::call`].
    #[inline(always)]
    pub(super) unsafe fn enter(
        &self,
        this: *mut u8,
        argv: &[*mut u8],
        result: *mut u8,
    ) -> Result<()> {
        // SAFETY: the arguments suit the entry, which has written the result if that is discarded.
        unsafe {
            self.entry.call_function(this, argv, result, || self.owned_result().discard(result))
        }
    }

    #[cold]
    fn misuse(&self) -> Error {
        crate::error::error!(Internal, "`{}` is called in the wrong way", self.function.signature)
    }

    /// Makes the call. An object that it returns is made in `destination`, or else on the heap.
    #[inline(always)]
    pub fn call<'a>(
        &self,
        permit: Permit,
        this: &Arg<'a>,
        values: &[Arg<'a>],
        destination: Option<Destination<'a>>,
    ) -> Result<Value<'a>> {
        let destination = destination.unwrap_or(Destination::heap(self.result.ty));
        if values.len() != self.count() || destination.ty() != self.result.ty {
            return Err(self.misuse());
        }
        let this = self.class.map_or(Ok(std::ptr::null_mut()), |it| this.storage_of(it))?;
        let mut argv = SmallVec::<[_; 16]>::new();
        for (value, param) in values.iter().zip(self.params) {
            argv.push(value.storage_of(param.ty.without_reference())?);
        }
        // SAFETY: the values have the function's own types, and the permit covers the call and
        // what its result points to. Any result but an object fits a payload.
        let result = unsafe {
            if self.result_kind == ResultKind::Object {
                return destination.build(|at| self.enter(this, &argv, at));
            }
            let mut bits = 0u128;
            self.enter(this, &argv, (&raw mut bits).cast())?;
            Arg::from_parts(self.result, [bits as usize, (bits >> 64) as usize])
        };
        match self.result_kind {
            ResultKind::NumberReference => Ok(Value::borrowed(permit, result.loaded())),
            ResultKind::OwnedPointer if !result.address().is_null() => {
                Value::adopting(permit, result)
            }
            _ => Ok(Value::borrowed(permit, result)),
        }
    }
}
