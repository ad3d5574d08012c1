//! C++ functions as callables, and function pointers as functions.

use super::{Callable, Callback, Handler, Invocation, Returned, Signature};
use crate::call::Candidate;
use crate::error::error;
use crate::model::{Function, TypeKind};
use crate::sync::{Memo, leak};
use crate::{Arg, Live, Method, Result, Type};
use smallvec::SmallVec;
use std::ops::RangeInclusive;

/// A free or static function, with the parameters of the callback that it is given.
struct FunctionCall(Method, Vec<usize>);

impl Handler for FunctionCall {
    fn call(&self, call: &Invocation) -> Result<Returned> {
        let args: SmallVec<[_; 8]> =
            self.1.iter().map(|&at| call.arg(at)).collect::<Result<_>>()?;
        let mut result = self.0.run(call.permit(), &Arg::VOID, &args)?;
        call.finish(if result.is_owned() { result.moved() } else { result.as_arg() })
    }
}

impl Callable for Method {
    fn arity(&self) -> RangeInclusive<usize> {
        let least = self.functions().map(Function::required).min();
        least.unwrap_or(0)..=self.functions().map(|it| it.params.len()).max().unwrap_or(0)
    }

    fn bind(&self, signature: &'static Signature) -> Result<Callback> {
        if self.functions().all(Function::needs_object) {
            return Err(error!(Mismatch, "`{self:?}` needs an object, so it cannot be a callback"));
        }
        self.check_callable()?;
        let passed = Signature::passed(signature.function(), &self.arity()).unwrap_or_default();
        Ok(Callback::new(signature, FunctionCall(*self, passed)))
    }

    fn address(&self, wanted: &Function<Live>) -> Option<*mut u8> {
        let same = self.functions().find(|it| !it.needs_object() && it.has_types_of(wanted))?;
        same.call.as_ref().ok().filter(|it| it.is_direct).map(|it| it.entry.address())
    }
}

impl Arg<'_> {
    /// The function that this pointer or reference leads to. `None` for any other value.
    pub fn pointed_function(self) -> Option<Result<Method>> {
        static KNOWN: Memo<(Type, usize), Method> = Memo::new();
        let is_function = |it: &Arg| *it.ty().kind() == TypeKind::Function;
        let pointer = Some(self.loaded()).filter(is_function)?;
        let (ty, address) = (pointer.ty(), pointer.address().addr());
        let declared = &ty.def().callback.as_ref()?.function;
        let make = || {
            let mut function = declared.clone();
            function.call.iter_mut().for_each(|it| it.entry = it.entry.with_target([address, 0]));
            Method::new(ty.name(), None, false, vec![Candidate::new(leak(function), None)])
        };
        Some(if address == 0 {
            Err(error!(Null, "the `{}` is null", pointer.shape()))
        } else {
            Ok(KNOWN.get((ty, address), make))
        })
    }
}
