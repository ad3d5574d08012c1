//! Conversions from a callable to a function pointer or a `std::function`.

use super::standard::StandardConstructor;
use super::{ArgInfo, Conversion, ConversionStep, Rank};
use crate::closure::Signature;
use crate::{Form, Type};

/// From a closure, or from a pointer to a function of the same signature, to a new `ty`.
pub(super) fn conversion(arg: &ArgInfo, ty: Type) -> Option<Conversion> {
    let from = arg
        .shape
        .pointed()
        .filter(|_| arg.form() == Form::Pointer || arg.ty().pointee().is_some())?
        .ty;
    let target = ty.pointee().map_or(ty, |it| it.ty);
    let wanted = &target.def().callback.as_ref()?.function;
    let passed = match from.arity() {
        Some(arity) => Signature::passed(wanted, &arity)?.len(),
        None if ty.is_class() && from.def().callback.as_ref()?.function.has_types_of(wanted) => {
            wanted.params.len()
        }
        None => return None,
    };
    let step = match ty.is_class() {
        true => ConversionStep::Make { constructor: StandardConstructor::Function, ty },
        false => ConversionStep::FunctionPointer(target),
    };
    // A `std::function` is better than a pointer, since it tells when the callable is no longer needed.
    let preference = u32::from(!ty.is_class()) + 2 * u32::from(passed < wanted.params.len());
    Some(Conversion { preference, ..Conversion::new(Rank::User, ty).then(step) })
}
