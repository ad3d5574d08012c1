//! [`Selection`]: a plan, with the very arguments that chose it.

use super::Permit;
use crate::{Arg, Method, Result, SelectedPlan, Value};
use smallvec::SmallVec;

pub(in crate::managed) struct Selection<'a> {
    plan: SelectedPlan,
    receiver: Arg<'a>,
    args: SmallVec<[Arg<'a>; 4]>,
}

impl<'a> Selection<'a> {
    #[inline]
    pub fn new(
        method: Method,
        receiver: Arg<'a>,
        args: impl Iterator<Item = Arg<'a>>,
        names: &[&str],
    ) -> Result<Selection<'a>> {
        let args: SmallVec<_> = args.collect();
        Ok(Selection { plan: method.select(&receiver, &args, names)?, receiver, args })
    }

    pub fn plan(&self) -> &SelectedPlan {
        &self.plan
    }

    pub fn receiver(&self) -> Arg<'a> {
        self.receiver
    }

    /// The caller keeps whatever the result points into. Only the general way makes its temporaries
    /// where they can be retained.
    pub fn run(&self, permit: Permit, retains: bool) -> Result<Value<'static>> {
        // SAFETY: the permit vouches for the call, and these arguments selected the plan.
        unsafe {
            match retains {
                true => self.plan.run_steps(permit, &self.receiver, &self.args, None),
                false => self.plan.run(permit, &self.receiver, &self.args),
            }
            .map(|it| it.detach())
        }
    }
}
