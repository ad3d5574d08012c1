//! Operators and truth, as the library defines them.

use super::{Handle, Operand, Permit, call};
use crate::model::Scalar;
use crate::sync::Memo;
use crate::{Arg, Form, Member, Method, Result, Shape, Type, Value, container};

/// The overloads of an operator that suit some operands.
#[derive(Clone, Copy)]
pub struct Operator {
    pub method: Method,
    /// Of the first operand.
    pub is_member: bool,
}

/// An operator's name, and the shapes of its operands.
type Key = ([u8; 12], [Option<(Type, u8, [bool; 3])>; 2]);

/// `None` where more than their shapes decides: the items of a list, or the class of an object.
fn key(name: &str, operands: &[Arg]) -> Option<Key> {
    let mut key = Key::default();
    key.0.get_mut(..name.len())?.copy_from_slice(name.as_bytes());
    for (slot, operand) in key.1.get_mut(..operands.len())?.iter_mut().zip(operands) {
        let Shape { ty, form, is_const, is_literal, is_owned } = operand.shape();
        if form == Form::List || operand.most_derived().ty() != ty {
            return None;
        }
        *slot = Some((ty, form as u8, [is_const, is_literal, is_owned]));
    }
    Some(key)
}

impl Operator {
    /// The one of this name, such as `operator+`, that can take these operands.
    pub fn find(name: &str, operands: &[Arg]) -> Option<Operator> {
        static KNOWN: Memo<Key, Option<Operator>> = Memo::new();
        let search = || {
            crate::operator(name, operands)
                .map(|(method, is_member)| Operator { method, is_member })
        };
        key(name, operands).map_or_else(search, |key| KNOWN.get(key, search))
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
