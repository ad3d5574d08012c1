//! Converts a number or a character to another type, or refuses if its value would change.

use super::Arg;
use crate::error::{error, some_of};
use crate::{Error, Number, Result, Type};

/// What the choice of an overload assumed about an argument: that it fits `ty`, or that it does not.
#[derive(Clone, Copy, PartialEq)]
pub struct Condition {
    pub(crate) ty: Type,
    pub(crate) fits: bool,
}

impl Condition {
    pub(crate) fn holds_for(self, arg: &Arg) -> bool {
        keeps_value(arg, self.ty) == self.fits
    }
}

/// The bits of the scalar or enum `ty` that has this value. Only a literal may round.
#[inline]
pub(crate) fn bits_for(ty: Type, number: Number, is_literal: bool) -> Result<u128> {
    exact_bits(ty, number, is_literal).ok_or_else(|| does_not_fit(ty, number))
}

#[inline]
fn exact_bits(ty: Type, number: Number, is_literal: bool) -> Option<u128> {
    match ty.scalar() {
        Some(scalar) if is_literal => number.to_bits_rounding(scalar),
        Some(scalar) => number.to_bits(scalar),
        None => {
            let def = ty.enumeration()?;
            let is_value =
                |&it: &i128| def.name_of(it).is_some() || def.holds(it) && !def.is_closed();
            number.to_integer().filter(is_value)?;
            number.to_bits(def.underlying)
        }
    }
}

#[cold]
fn does_not_fit(ty: Type, number: Number) -> Error {
    if let Some(def) = ty.enumeration() {
        let named = def.enumerators.iter().map(|it| format!("{} = {}", it.name, it.value));
        let named = some_of(named, ", ");
        return error!(Range, "{number} is no value of the enum `{ty}` ({named})");
    }
    match ty.scalar().and_then(|scalar| number.to_bits_rounding(scalar)) {
        Some(_) => error!(Range, "{number} does not fit in `{ty}` exactly: pass a `{ty}`"),
        None => error!(Range, "{number} does not fit in `{ty}`"),
    }
}

/// Whether `arg` keeps its value as a `ty`, which is a number, a character or a C string.
pub(crate) fn keeps_value(arg: &Arg, ty: Type) -> bool {
    match (arg.literal_text(), arg.number()) {
        (Some(text), _) if ty.pointee().is_some() => !text.contains(&0),
        (Some(text), _) => character_bits(text, ty).is_ok(),
        (None, Some(number)) => exact_bits(ty, number, arg.shape().is_literal).is_some(),
        (None, None) => true,
    }
}

/// The bits of the character type `ty` for a text of one character.
pub(crate) fn character_bits(text: &[u8], ty: Type) -> Result<u128> {
    let mut characters = str::from_utf8(text).unwrap_or_default().chars();
    match (text, characters.next(), characters.next()) {
        (&[byte], ..) => Ok(byte.into()),
        (_, Some(only), None) if ty.size() > 1 => {
            bits_for(ty, Number::Integer(u32::from(only).into()), false)
        }
        _ => Err(error!(Range, "a text of {} bytes does not fit in one `{ty}`", text.len())),
    }
}

impl Arg<'_> {
    /// The bits of the scalar or enum `ty` that has the same value.
    #[inline(never)]
    pub fn converted_bits(self, ty: Type) -> Result<u128> {
        let is_other_enum =
            self.ty() != ty && [ty, self.ty()].iter().all(|it| it.enumeration().is_some());
        match self.number().filter(|_| !is_other_enum) {
            Some(_) if self.ty() == ty => Ok(self.loaded().bits()),
            Some(number) => bits_for(ty, number, self.shape().is_literal),
            None => Err(error!(Mismatch, "the value is a `{}`, not a `{ty}`", self.shape())),
        }
    }
}
