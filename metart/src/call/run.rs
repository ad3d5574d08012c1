//! Runs a call: by its cached call if that accepts the arguments, and otherwise step by step.

use super::plan::{CallTarget, ParamSource, in_argument};
use super::{CallPlan, ConversionStep, Method, Native};
use crate::closure::Closure;
use crate::invoke::MatchedCall;
use crate::value::{Destination, Temporaries};
use crate::{Arg, Form, Permit, Result, Value};
use smallvec::SmallVec;

impl Method {
    /// Calls the overload that the arguments select, on the object that `this` is or points to.
    #[inline(always)]
    pub fn run<'a>(self, permit: Permit, this: &Arg<'a>, args: &[Arg<'a>]) -> Result<Value<'a>> {
        // No closure here or in what this inlines: the optimiser would leave it out of line.
        let cached = self.matching_cached_call(this, args);
        match cached {
            Some(call) if call.needs_no_conversion() => call.run_unconverted(permit),
            _ => self
                .convert_and_run(permit, cached, this.copy_fields(), args)
                .map(Value::copy_fields),
        }
    }

    #[inline(always)]
    fn matching_cached_call<'c, 'a>(
        self,
        this: &Arg<'a>,
        args: &'c [Arg<'a>],
    ) -> Option<MatchedCall<'c, 'a>> {
        for plan in self.plans() {
            if let Some(cached) = plan.cached_call()
                && let Some(call) = cached.matching(this, args)
                && plan.names.is_empty()
            {
                return Some(call);
            }
        }
        None
    }

    #[inline(never)]
    fn convert_and_run<'a>(
        self,
        permit: Permit,
        cached: Option<MatchedCall<'_, 'a>>,
        this: Arg<'a>,
        args: &[Arg<'a>],
    ) -> Result<Value<'a>> {
        if let Some(call) = cached
            && let Some(result) = call.run(permit)
        {
            return result;
        }
        self.select(&this, args, &[])?.run(permit, &this, args)
    }
}

impl CallPlan {
    /// Makes the call that these arguments have selected.
    #[inline(always)]
    pub fn run<'a>(&self, permit: Permit, this: &Arg<'a>, args: &[Arg<'a>]) -> Result<Value<'a>> {
        match self.target {
            CallTarget::Native(Native::Method(method)) if self.has_no_steps => {
                Ok(Value::borrowed(permit, method(permit, *this, args)?))
            }
            _ => self.run_with_conversions(permit, this, args),
        }
    }

    fn run_with_conversions<'a>(
        &self,
        permit: Permit,
        this: &Arg<'a>,
        args: &[Arg<'a>],
    ) -> Result<Value<'a>> {
        if let Some(cached) = self.cached_call()
            && let Some(call) = cached.matching(this, args)
            && let Some(result) = call.run(permit)
        {
            return result;
        }
        self.run_steps(permit, this, args, None)
    }

    /// The general path. An object that it returns is made in `destination`, or else on the heap.
    #[inline(never)]
    pub(crate) fn run_steps<'a>(
        &self,
        permit: Permit,
        this: &Arg<'a>,
        args: &[Arg<'a>],
        destination: Option<Destination<'a>>,
    ) -> Result<Value<'a>> {
        let function = self.function();
        let for_subclass = || {
            self.method().is_for_subclass().then(|| Destination::for_subclass(function.result.ty))
        };
        let destination = destination.or_else(for_subclass);
        for length in &self.lengths {
            length.check(args).map_err(|cause| in_argument(function, length.argument, cause))?;
        }
        Temporaries::scope(permit, |scope| {
            let temporaries = &scope.temporaries;
            let this = ConversionStep::run(&self.receiver, *this, temporaries)
                .map_err(|it| it.context(format_args!("cannot call `{}`", function.signature)))?;
            let convert = |index: usize, steps: &[ConversionStep]| {
                ConversionStep::run(steps, args[index], temporaries)
                    .map_err(|cause| in_argument(function, index, cause))
            };
            let mut values = SmallVec::<[Arg; 16]>::new();
            for (source, param) in self.sources.iter().zip(&function.params) {
                values.push(match source {
                    ParamSource::Argument { index, steps, is_given_away: false } => {
                        Closure::declare(&args[*index], param.measured);
                        let value = convert(*index, steps)?;
                        let is_bound =
                            value.form() == Form::Immediate && param.ty.referent().is_some();
                        match is_bound && Temporaries::are_retained() {
                            true => {
                                temporaries.hold(Destination::heap(value.ty()).copy_of(&value)?)
                            }
                            false => value,
                        }
                    }
                    ParamSource::Default(bits) => Arg::of_bits(param.ty, *bits),
                    ParamSource::Argument { .. } | ParamSource::Absent => Arg::VOID,
                });
            }
            // Ownership moves last, so that a call that is refused has taken nothing.
            for (source, value) in self.sources.iter().zip(&mut values) {
                if let ParamSource::Argument { index, steps, is_given_away: true } = source {
                    *value = convert(*index, steps)?;
                }
            }
            match &self.target {
                CallTarget::Library(callee) => {
                    Temporaries::apart(|| callee.call(permit, &this, &values, destination))
                }
                CallTarget::Native(Native::Method(method)) => {
                    Ok(Value::borrowed(permit, method(permit, this, &values)?))
                }
                CallTarget::Native(Native::Constructor(construct)) => construct(
                    permit,
                    destination.unwrap_or(Destination::heap(function.result.ty)),
                    &values,
                ),
            }
        })
    }
}
