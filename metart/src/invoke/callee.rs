//! [`Callee`]: one entry of one function, and what becomes of its result.

use crate::model::{Callable, Function, FunctionKind, Param, Scalar, TypeKind};
use crate::value::Destination;
use crate::{Arg, Entry, Error, Form, Live, Permit, Result, Shape, Type, Value};
use smallvec::SmallVec;

/// Calls with up to this many parameters keep their arguments on the stack.
pub(crate) const INLINE: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Returns {
    /// Nothing, a number, a pointer or a reference: it lands in an [`Arg`] as it is.
    Word,
    /// A const reference to a number, which may be one of the call's own arguments.
    Copied,
    /// A pointer that the caller deletes.
    Owned,
    Object,
}

pub(crate) struct Callee {
    pub(super) function: &'static Function<Live>,
    pub(super) entry: Entry,
    /// Those that the entry takes.
    pub(super) params: &'static [Param<Live>],
    /// The class that `this` points to.
    pub(super) class: Option<Type>,
    pub(super) result: Shape,
    pub(super) returns: Returns,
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
        let made = class.filter(|_| function.kind == FunctionKind::Constructor);
        let result = result_shape(made.unwrap_or(function.result.ty));
        let returns = match result.form {
            Form::Pointer if function.returns_owned => Returns::Owned,
            _ if !result.is_place() => Returns::Word,
            _ if function.result.ty.referent().is_none() => Returns::Object,
            _ if result.is_const && result.ty.storage_scalar().is_some() => Returns::Copied,
            _ => Returns::Word,
        };
        let class = class.filter(|_| function.needs_object());
        let callee = |&(count, entry): &(usize, Entry)| {
            let params = &function.params[..count];
            Callee { function, entry, params, class, result, returns }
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

    #[cold]
    fn misuse(&self) -> Error {
        crate::error::error!(Internal, "`{}` is called in the wrong way", self.function.signature)
    }

    /// Makes the call. An object that it returns is made in `destination`, if given.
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
        let mut argv = SmallVec::<[_; INLINE]>::new();
        for (value, param) in values.iter().zip(self.params) {
            argv.push(value.storage_of(param.ty.without_reference())?);
        }
        // SAFETY: the values have the function's own types, and the permit vouches for the call and
        // for what its result points to. Any result but an object fits a payload.
        let result = unsafe {
            if self.returns == Returns::Object {
                return destination.build(|at| self.entry.call(this, &argv, at));
            }
            let mut bits = 0u128;
            self.entry.call(this, &argv, (&raw mut bits).cast())?;
            Arg::from_parts(self.result, [bits as usize, (bits >> 64) as usize])
        };
        match self.returns {
            Returns::Copied => Ok(Value::borrowed(permit, result.loaded())),
            Returns::Owned if !result.address().is_null() => Value::adopting(permit, result),
            _ => Ok(Value::borrowed(permit, result)),
        }
    }
}
