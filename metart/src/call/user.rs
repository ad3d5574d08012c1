//! User conversions: converting constructors and conversion functions.

use super::choose::{CallArgs, Resolution};
use super::{ArgInfo, CallPlan, Conversion, ConversionSearch, ConversionStep, Rank};
use crate::invoke::result_shape;
use crate::model::{Function, Param};
use crate::{Arg, Form, Live, Shape, Type, value};

fn identity(function: &'static Function<Live>) -> usize {
    std::ptr::from_ref(function).addr()
}

/// Whether it is a converting constructor from a standard string or string view.
fn takes_string(function: &Function<Live>) -> bool {
    let is_string = |param: &Param<Live>| {
        let ty = param.ty.without_reference();
        ty.standard().is_some() && value::is_text(Shape::new(ty, Form::Lvalue, true))
    };
    !function.is_explicit
        && function.required() <= 1
        && function.params.first().is_some_and(is_string)
}

impl ConversionSearch {
    /// To a new `ty`, through one constructor or conversion function.
    pub(super) fn user_conversion(&mut self, arg: &ArgInfo, ty: Type) -> Option<Conversion> {
        let constructed = match ty.standard() {
            Some(_) => self.convert_to_std_class(arg, ty),
            None => self
                .convert_to_adapted(arg, ty)
                .or_else(|| self.constructor_conversion(arg, ty))
                .or_else(|| self.convert_to_referring(arg, ty)),
        };
        if constructed.as_ref().is_some_and(|it| !it.is_extension) {
            return constructed;
        }
        let converted = self.operator_conversion(arg, |search, result| search.pass(result, ty));
        [constructed, converted].into_iter().flatten().min_by_key(|it| it.is_extension)
    }

    fn constructor_conversion(&mut self, arg: &ArgInfo, ty: Type) -> Option<Conversion> {
        ty.class().filter(|class| !class.is_abstract)?;
        let call =
            CallArgs { this: &Arg::VOID, args: std::slice::from_ref(arg.value?), names: &[] };
        let constructors = ty.members().constructors();
        let mut choice = self.without_user_conversions(|search| {
            search.choose(constructors, call, |it| !it.is_explicit)
        });
        // A text goes through a string first if a NUL would cut it short, or if it would otherwise
        // pass for raw bytes, as C++ does not let it.
        let mut is_extension = false;
        if let Resolution::One(first) = &choice
            && arg.shape.is_text()
            && (first.conversions[0].check.is_some() || first.conversions[0].is_extension)
            && constructors.functions().any(takes_string)
        {
            self.record_condition(0, &first.conversions[0]);
            is_extension = first.conversions[0].is_lossy || first.conversions[0].is_extension;
        }
        if is_extension {
            choice = self
                .allowing_user_conversion(|search| search.choose(constructors, call, takes_string));
        }
        match choice {
            Resolution::None => None,
            Resolution::Ambiguous(error) => {
                Some(Conversion::new(Rank::User, ty).then(ConversionStep::Refuse(error)))
            }
            Resolution::One(chosen) => {
                // The constructor's plan runs the steps to its parameter.
                let first = Conversion { steps: Default::default(), ..chosen.conversions[0] };
                let mut found = first.into_user(ty);
                found.is_extension |= is_extension;
                found.via = identity(chosen.candidate.function);
                let step = CallPlan::new(constructors, call, chosen)
                    .map(|it| ConversionStep::Construct(it.into()));
                Some(found.then(step.unwrap_or_else(ConversionStep::Refuse)))
            }
        }
    }

    /// Through the best of the argument's conversion functions whose result `then` accepts.
    pub(super) fn operator_conversion(
        &mut self,
        arg: &ArgInfo,
        then: impl Fn(&mut ConversionSearch, &ArgInfo) -> Option<Conversion>,
    ) -> Option<Conversion> {
        if self.is_within_user || !arg.shape.is_place() {
            return None;
        }
        arg.ty().class()?;
        let call = CallArgs { this: arg.value?, args: &[], names: &[] };
        let mut found = Vec::new();
        for method in arg.ty().members().conversions() {
            let Resolution::One(chosen) = self.choose(method, call, |it| !it.is_explicit) else {
                continue;
            };
            let function = chosen.candidate.function;
            let mut shape = result_shape(function.result.ty);
            if shape.form == Form::Lvalue && function.result.ty.referent().is_none() {
                shape.form = Form::Rvalue;
            }
            let second =
                self.without_user_conversions(|search| then(search, &ArgInfo::shaped(shape)));
            if let Some(second) = second.filter(|it| !it.is_extension) {
                let key = (function.is_const != arg.is_const(), second.rank);
                found.push((key, method, chosen, second));
            }
        }
        found.sort_by_key(|it| it.0);
        let is_tie = matches!(&found[..], [a, b, ..] if a.0 == b.0);
        let (_, method, chosen, second) = found.into_iter().next()?;
        let via = identity(chosen.candidate.function);
        let step = match is_tie {
            true => ConversionStep::Refuse(super::explain::ambiguous_conversion(
                arg.shape,
                second.target,
            )),
            false => CallPlan::new(method, call, chosen)
                .map_or_else(ConversionStep::Refuse, |plan| ConversionStep::Convert(plan.into())),
        };
        let sequence = Conversion { rank: Rank::User, second: second.rank, via, ..second };
        Some(Conversion { check: None, is_lossy: false, ..sequence }.after(step))
    }
}
