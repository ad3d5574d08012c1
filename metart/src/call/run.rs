//! Runs a [`Plan`] step by step.

use super::plan::{Source, Target, in_argument};
use super::{Native, Plan, Step};
use crate::invoke::INLINE;
use crate::value::{Room, Temporaries};
use crate::{Arg, Form, Permit, Result, Value};
use smallvec::SmallVec;

impl Plan {
    /// Makes the call. An object that it returns is made in `room`, if given.
    #[inline(never)]
    pub(crate) fn run<'a>(
        &self,
        permit: Permit,
        this: &Arg<'a>,
        args: &[Arg<'a>],
        room: Option<Room<'a>>,
    ) -> Result<Value<'a>> {
        let function = self.function();
        for length in &self.lengths {
            length.check(args).map_err(|cause| in_argument(function, length.argument, cause))?;
        }
        Temporaries::scope(permit, |scope| {
            let temporaries = &scope.temporaries;
            let this = Step::run(&self.receiver, *this, temporaries)
                .map_err(|it| it.context(format_args!("cannot call `{}`", function.signature)))?;
            let convert = |index: usize, steps: &[Step]| {
                Step::run(steps, args[index], temporaries)
                    .map_err(|cause| in_argument(function, index, cause))
            };
            let mut values = SmallVec::<[Arg; INLINE]>::new();
            for (source, param) in self.sources.iter().zip(&function.params) {
                values.push(match source {
                    Source::Argument { index, steps, is_given_away: false } => {
                        let value = convert(*index, steps)?;
                        let is_bound =
                            value.form() == Form::Immediate && param.ty.referent().is_some();
                        match is_bound && Temporaries::are_retained() {
                            true => temporaries.hold(Room::heap(value.ty()).copy_of(&value)?),
                            false => value,
                        }
                    }
                    Source::Constant(bits) => Arg::of_bits(param.ty, *bits),
                    Source::Argument { .. } | Source::Absent => Arg::VOID,
                });
            }
            // Last, so that a call that is refused has taken nothing.
            for (source, value) in self.sources.iter().zip(&mut values) {
                if let Source::Argument { index, steps, is_given_away: true } = source {
                    *value = convert(*index, steps)?;
                }
            }
            match &self.target {
                Target::Library(callee) => callee.call(permit, &this, &values, room),
                Target::Native(Native::Method(method)) => {
                    Ok(Value::borrowed(permit, method(permit, this, &values)?))
                }
                Target::Native(Native::Constructor(construct)) => {
                    construct(permit, room.unwrap_or(Room::heap(function.result.ty)), &values)
                }
            }
        })
    }
}
