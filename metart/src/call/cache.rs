//! Builds the [`CachedCall`] of a plan whose conversions are simple enough.

use super::ConversionStep as Step;
use super::plan::{CallPlan, CallTarget, ParamSource};
use crate::invoke::{ArgConversion, CachedArg, CachedCall, ConvertedArg};
use crate::model::Scalar;
use crate::standard::Adapter;
use crate::value::Condition;
use crate::{Form, Shape, Type};

pub(super) fn cached_call(plan: &CallPlan) -> Option<CachedCall> {
    let (CallTarget::Library(callee), []) = (&plan.target, &plan.lengths[..]) else { return None };
    let (method, (this, shapes)) = (plan.method(), plan.shapes());
    let (this_offset, class) = fixed_upcast(this.ty, &plan.receiver)?;
    if method.is_for_subclass() || callee.class.is_some_and(|it| !this.is_place() || it != class) {
        return None;
    }
    let (mut args, mut defaults) = (Vec::new(), Vec::new());
    for (source, (at, param)) in plan.sources.iter().zip(plan.function().params.iter().enumerate())
    {
        match *source {
            ParamSource::Default(bits) if param.ty.referent().is_none() && !param.ty.is_class() => {
                defaults.push((at, bits))
            }
            ParamSource::Argument { index, ref steps, .. } => {
                let own = plan.conditions.iter().filter(|it| it.0 == index).map(|it| it.1);
                let conversion = Some(conversion(shapes[index], steps, param.ty)?)
                    .filter(|it| !matches!(it, ArgConversion::Base(0) | ArgConversion::Pointer(0)));
                let conversion = with_conditions(shapes[index], conversion, own.collect());
                args.push((index, CachedArg::new(shapes[index], conversion, (at, param))));
            }
            _ => return None,
        }
    }
    args.sort_by_key(|it| it.0);
    let args = args.into_iter().map(|it| it.1).collect();
    CachedCall::new((method.address(), method.name()), callee, (this, this_offset), args, defaults)
}

/// The offset and the type of the base that `steps` lead to, if they only add a constant.
fn fixed_upcast(from: Type, steps: &[Step]) -> Option<(usize, Type)> {
    steps.iter().try_fold((0, from), |(offset, ty), step| match step {
        Step::Upcast(base) if base.whole() == ty => Some((offset + base.fixed_offset()?, base.ty)),
        _ => None,
    })
}

/// The shortcut for `steps`, if there is one. An offset of zero leaves the argument as it is.
fn conversion(from: Shape, steps: &[Step], param: Type) -> Option<ArgConversion> {
    let to = param.without_reference();
    let pointer_offset = |from, steps| to.pointee().and(fixed_upcast(from, steps)).map(|it| it.0);
    let from_c_string = from.pointed().is_some_and(|it| it.ty.scalar() == Some(Scalar::Char));
    match (from.form, steps) {
        (Form::Immediate | Form::Null, []) => {
            from.is_stored_as(to).then_some(ArgConversion::Base(0))
        }
        (_, [Step::Number(ty)]) if *ty == to && from.is_value() => Some(number(from, to)),
        (_, [Step::CString { character, .. }]) if character.size() == 1 && from.is_text() => {
            let is_terminated = from.form == Form::TerminatedText;
            to.pointee().map(|_| ArgConversion::CString { is_terminated })
        }
        (_, [Step::Make { ty, .. }]) if *ty == to && (from.is_text() || from_c_string) => {
            let Adapter::Text(text) = ty.adapter()? else { return None };
            let is_const = param.referent().is_some_and(|it| it.is_const);
            let fits =
                text.width() == 1 && !text.may_share() && to.size() <= ConvertedArg::CAPACITY;
            (fits && from.ty.standard().is_none()).then_some(ArgConversion::String {
                from_c_string,
                ty: to,
                text,
                is_const,
            })
        }
        (Form::Pointer, _) => pointer_offset(from.ty, steps).map(ArgConversion::Pointer),
        _ if !from.is_place() => None,
        (_, [Step::Load, rest @ ..]) => {
            pointer_offset(from.ty.pointee()?.ty, rest).map(ArgConversion::Pointer)
        }
        (_, [Step::Address, rest @ ..]) => {
            pointer_offset(from.ty, rest).map(ArgConversion::Address)
        }
        _ => {
            let (offset, ty) = fixed_upcast(from.ty, steps)?;
            Shape { ty, ..from }.is_stored_as(to).then_some(ArgConversion::Base(offset))
        }
    }
}

fn number(from: Shape, to: Type) -> ArgConversion {
    use Scalar::*;
    let integer = |source: Scalar| {
        let (ours, theirs) = (source.exact_integers()?, to.scalar()?.exact_integers()?);
        let range = *ours.start().max(theirs.start())..=*ours.end().min(theirs.end());
        Some(ArgConversion::Integer { is_int: source == Int, range, to: to.scalar()? })
    };
    let shortcut = match from.ty.storage_scalar() {
        Some(source @ (Int | Long | LongLong | UnsignedLong | UnsignedLongLong)) => integer(source),
        Some(Double) if from.is_literal && to.scalar() == Some(Float) => {
            Some(ArgConversion::RoundToFloat)
        }
        _ => None,
    };
    shortcut.unwrap_or(ArgConversion::Number { from, to })
}

/// Makes `conversion` decline each value that would have selected another overload.
fn with_conditions(
    from: Shape,
    mut conversion: Option<ArgConversion>,
    mut conditions: Vec<Condition>,
) -> Option<ArgConversion> {
    // Most conditions are implied by the conversion, or by a narrower range for it.
    conditions.retain(|condition| match &mut conversion {
        _ if !condition.fits => true,
        Some(ArgConversion::Integer { range, .. }) => {
            let Some(other) = condition.ty.scalar().and_then(Scalar::exact_integers) else {
                return true;
            };
            *range = *range.start().max(other.start())..=*range.end().min(other.end());
            false
        }
        Some(ArgConversion::RoundToFloat) => condition.ty.scalar() != Some(Scalar::Float),
        Some(ArgConversion::CString { .. }) => condition.ty.pointee().is_none(),
        _ => true,
    });
    match conditions.is_empty() {
        true => conversion,
        false => Some(ArgConversion::Checked { from, conditions, then: conversion.map(Box::new) }),
    }
}
