//! Operators and truth, as the library defines them.

use super::{Handle, Operand, Permit, call};
use crate::model::Scalar;
use crate::{Arg, Form, Member, Method, Result, Type, Value, container};

/// The overloads of an operator that suit some operands.
#[derive(Clone, Copy)]
pub struct Operator {
    pub method: Method,
    /// Of the first operand.
    pub is_member: bool,
}

impl Operator {
    /// The one of this name, such as `operator+`, that can take these operands.
    pub fn find(name: &str, operands: &[Arg]) -> Option<Operator> {
        crate::operator(name, operands).map(|(method, is_member)| Operator { method, is_member })
    }

    pub fn apply(self, permit: Permit, operands: &[Operand]) -> Result<Handle> {
        match operands {
            [first, rest @ ..] if self.is_member => call(permit, self.method, first.handle(), rest),
            _ => call(permit, self.method, None, operands),
        }
    }

    /// For a call that has no bearing on any lifetime.
    pub(super) fn run<'a>(self, permit: Permit, operands: &[Arg<'a>]) -> Result<Value<'a>> {
        match operands {
            [first, rest @ ..] if self.is_member => permit.invoke(self.method, *first, rest),
            _ => permit.invoke(self.method, Arg::VOID, operands),
        }
    }
}

impl Handle {
    /// Its truth, if no code of the library's has a say in that.
    pub fn plain_truth(&self) -> Result<Option<bool>> {
        let arg = self.arg()?.loaded();
        let arg = container::smart_pointer(arg).unwrap_or(arg);
        Ok(match (arg.number(), container::optional(arg)) {
            (Some(number), _) => Some(number.to_f64() != 0.0),
            (_, Some(held)) => Some(held.is_some()),
            _ => matches!(arg.form(), Form::Pointer | Form::Null).then(|| !arg.is_null()),
        })
    }

    /// What `if` would make of it.
    pub fn truth(&self) -> Result<bool> {
        if let Some(plain) = self.plain_truth()? {
            return Ok(plain);
        }
        let (permit, arg) = (self.permit(), self.arg()?);
        // A class that converts to some pointer, as the safe-bool idiom does, also has a `!`.
        for (name, when_true) in [("operator bool", true), ("operator!", false)] {
            if let Some((object, Member::Method(method))) = arg.find_member(permit, name)? {
                return Ok(permit.invoke(method, object, ())?.get::<bool>()? == when_true);
            }
        }
        arg.converted(permit, Type::of_scalar(Scalar::Bool))?.get()
    }
}
