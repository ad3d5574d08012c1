//! Runs a [`CallPlan`] step by step.

use super::plan::{CallTarget, ParamSource, in_argument};
use super::{CallPlan, ConversionStep, Native};
use crate::invoke::INLINE;
use crate::value::{Destination, Temporaries};
use crate::{Arg, Form, Permit, Result, Value};
use smallvec::SmallVec;

impl CallPlan {
    /// Makes the call. An object that it returns is made in `destination`, if given.
    #[inline(never)]
    pub(crate) fn run<'a>(
        &self,
        permit: Permit,
        this: &Arg<'a>,
        args: &[Arg<'a>],
        destination: Option<Destination<'a>>,
    ) -> Result<Value<'a>> {
        let function = self.function();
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
            let mut values = SmallVec::<[Arg; INLINE]>::new();
            for (source, param) in self.sources.iter().zip(&function.params) {
                values.push(match source {
                    ParamSource::Argument { index, steps, is_given_away: false } => {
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
                    ParamSource::Constant(bits) => Arg::of_bits(param.ty, *bits),
                    ParamSource::Argument { .. } | ParamSource::Absent => Arg::VOID,
                });
            }
            // Last, so that a call that is refused has taken nothing.
            for (source, value) in self.sources.iter().zip(&mut values) {
                if let ParamSource::Argument { index, steps, is_given_away: true } = source {
                    *value = convert(*index, steps)?;
                }
            }
            match &self.target {
                CallTarget::Library(callee) => callee.call(permit, &this, &values, destination),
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
