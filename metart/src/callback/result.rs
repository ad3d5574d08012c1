//! Converts what a handler returns, by the rules of an assignment.

use super::{Invocation, Returned};
use crate::error::error;
use crate::value::{Destination, Temporaries};
use crate::{Arg, Form, Result};

impl Invocation<'_> {
    /// Returns `value` to C++. What a pointer or a reference leads to has to outlive the call.
    #[inline(always)]
    pub fn finish(&self, value: Arg) -> Result<Returned> {
        match self.finish_exactly(&value) {
            Some(returned) => Ok(returned),
            None => self.convert_result(value.copy_fields()),
        }
    }

    #[inline(never)]
    fn convert_result(&self, value: Arg) -> Result<Returned> {
        let (ty, permit) = (self.function().result.ty, self.permit());
        let temporaries = &Temporaries::new(permit);
        let convert = || {
            if ty.referent().is_none() {
                let value = value.stored_as(ty, temporaries)?;
                return self.finish_with(|new| {
                    new.moved_from(permit, &value).inspect(|it| temporaries.leave_in(&it.as_arg()))
                });
            }
            let mut object = value.stored_as(ty, temporaries)?;
            if !object.shape().is_place() && object.form() != Form::Void {
                object =
                    temporaries.hold(Destination::heap(ty.without_reference()).copy_of(&object)?);
            }
            if !temporaries.is_empty() && !Temporaries::are_retained() {
                return Err(error!(
                    Mismatch,
                    "a reference to a temporary would dangle: return an object that lives on"
                ));
            }
            self.finish_with_reference(&object)
        };
        convert()
            .map_err(|it| it.context(format_args!("the result of `{}`", self.function().signature)))
    }
}
