//! Truth, membership, printing and hashing, by what the model says of a class.

use super::{Handle, Operand, Operator, Range, call};
use crate::error::error;
use crate::model::{Membership, Scalar};
use crate::{Arg, Form, Klass, Member, Result, Type, container};
use std::cmp::Ordering;

/// What the result of a `<=>` says, if the value is one. The inner `None` stands for "unordered".
pub fn ordering(value: Arg) -> Option<Option<Ordering>> {
    let names = ["std::strong_ordering", "std::weak_ordering", "std::partial_ordering"];
    let sign =
        names.contains(&value.ty().name()).then(|| super::raw::layout::first_byte(&value))??;
    Some((-1..=1).contains(&sign).then(|| sign.cmp(&0)))
}

impl Handle {
    /// Its truth, if no code of the library's has a say in that.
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
            (_, Some(end)) => Range::is_apart(&answer, &end),
            (_, None) => answer.truth(),
        }
    }

    /// What its `operator->` leads to, and so on, if it has one.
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
