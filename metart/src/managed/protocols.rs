//! Truth, membership and `operator->`, by what the model says of a class.

use super::loops::iterators_differ;
use super::{Handle, Operand, Operator, call};
use crate::error::error;
use crate::model::{Membership, Scalar};
use crate::{Form, Klass, Member, Result, Type, container};

impl Handle {
    /// Its truth, if that needs no code of the library's.
    pub fn plain_truth(&self) -> Result<Option<bool>> {
        let arg = self.arg()?.loaded();
        let arg = container::smart_pointer(arg).unwrap_or(arg);
        Ok(match (arg.number(), container::has_value(arg)) {
            (Some(number), _) => Some(number.to_f64() != 0.0),
            (_, Some(has_value)) => Some(has_value),
            _ => matches!(arg.form(), Form::Pointer | Form::Null).then(|| !arg.is_null()),
        })
    }

    /// What `if` would make of it.
    #[inline]
    pub fn truth(&self) -> Result<bool> {
        let (permit, arg) = (self.permit(), self.arg()?);
        if let Some(answer) = permit.truth(&arg) {
            return answer;
        }
        if let Some(plain) = self.plain_truth()? {
            return Ok(plain);
        }
        for (name, when_true) in [("operator bool", true), ("operator!", false)] {
            if let Some((object, Member::Method(method))) = arg.find_member(permit, name)? {
                return Ok(permit.invoke(method, object, ())?.get::<bool>()? == when_true);
            }
        }
        arg.converted(permit, Type::of_scalar(Scalar::Bool))?.get()
    }

    /// Whether this set, map or class of the library's has the key.
    pub fn contains(&self, key: &Operand) -> Result<bool> {
        let (permit, object) = (self.permit(), self.arg()?);
        let Some(membership) = object.ty().protocols().membership else {
            return Ok(container::find(permit, object, key.arg())?.is_some());
        };
        let ask =
            |name, keys| call(permit, Klass::of(object.ty())?.method(name)?, Some(self), keys);
        let answer = ask(membership.method(), std::slice::from_ref(key))?;
        if membership != Membership::Find {
            return answer.truth();
        }
        let end =
            ask("end", &[]).ok().filter(|it| it.ty() == answer.ty() || answer.ty().is_class());
        match (answer.shape().form, end) {
            (Form::Pointer, end) => {
                let (found, end) = (answer.arg()?, end.as_ref().and_then(Handle::fixed));
                Ok(!found.is_null() && end.is_none_or(|it| it.address() != found.address()))
            }
            (_, Some(end)) => iterators_differ(&answer, &end),
            (_, None) => answer.truth(),
        }
    }

    /// The end of its chain of `operator->` calls, if it has that operator.
    pub fn arrow(&self) -> Result<Option<Handle>> {
        const MOST_STEPS: usize = 64;
        let mut reached = None::<Handle>;
        for _ in 0..MOST_STEPS {
            let from = reached.as_ref().unwrap_or(self);
            let arg = from.arg()?;
            let found = Operator::find("operator->", &[arg])
                .filter(|_| arg.shape().is_place() && arg.ty().class().is_some());
            let Some(arrow) = found else { return Ok(reached) };
            reached = Some(arrow.apply(self.permit(), &[from.operand()?])?);
        }
        Err(error!(Mismatch, "the `operator->` of `{}` never leads to a pointer", self.ty()))
    }
}
