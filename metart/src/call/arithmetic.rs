//! Conversions between numbers, characters and enums.

use super::{ArgInfo, Conversion, ConversionStep, Rank};
use crate::error::error;
use crate::model::{Enum, Repr, Scalar};
use crate::{Arg, Error, Number, Result, Type};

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
        let named = super::explain::some_of(named, ", ");
        return error!(Range, "{number} is no value of the enum `{ty}` ({named})");
    }
    match ty.scalar().and_then(|scalar| number.to_bits_rounding(scalar)) {
        Some(_) => error!(Range, "{number} does not fit in `{ty}` exactly: pass a `{ty}`"),
        None => error!(Range, "{number} does not fit in `{ty}`"),
    }
}

/// Whether `arg` keeps its value as a `ty`, which is a number, a character or a C string.
pub(super) fn keeps_value(arg: &Arg, ty: Type) -> bool {
    match (arg.literal_text(), arg.number()) {
        (Some(text), _) if ty.pointee().is_some() => !text.contains(&0),
        (Some(text), _) => character(text, ty).is_ok(),
        (None, Some(number)) => exact_bits(ty, number, arg.shape().is_literal).is_some(),
        (None, None) => true,
    }
}

/// The bits of the character type `ty` for a text of one character.
pub(super) fn character(text: &[u8], ty: Type) -> Result<u128> {
    let mut characters = str::from_utf8(text).unwrap_or_default().chars();
    match (text, characters.next(), characters.next()) {
        (&[byte], ..) => Ok(byte.into()),
        (_, Some(only), None) if ty.size() > 1 => {
            bits_for(ty, Number::Integer(u32::from(only).into()), false)
        }
        _ => Err(error!(Range, "a text of {} bytes does not fit in one `{ty}`", text.len())),
    }
}

/// The type that integral or floating-point promotion gives.
fn promoted(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::Float => Scalar::Double,
        Scalar::Wchar | Scalar::Char32 if scalar.repr() == Repr::Unsigned => Scalar::UnsignedInt,
        Scalar::Wchar => Scalar::Int,
        _ if scalar.size() < Scalar::Int.size() => Scalar::Int,
        _ => scalar,
    }
}

fn promoted_enum(def: &Enum) -> Scalar {
    let holds_all = |scalar: &Scalar| {
        def.enumerators.iter().all(|it| Number::Integer(it.value).to_bits(*scalar).is_some())
    };
    let ladder = [Scalar::Int, Scalar::UnsignedInt, Scalar::Long, Scalar::UnsignedLong];
    ladder.into_iter().filter(|_| !def.is_fixed).find(holds_all).unwrap_or(promoted(def.underlying))
}

fn always_fits(from: Scalar, to: Scalar) -> bool {
    match (from.repr(), to.repr()) {
        (Repr::Bool, _) => true,
        (a, b) if a == b => from.size() <= to.size(),
        (Repr::Unsigned, Repr::Signed) | (Repr::Signed | Repr::Unsigned, Repr::Float) => {
            from.size() < to.size()
        }
        _ => false,
    }
}

/// Among targets that C++ ranks alike, a literal goes to its own family, and to the roomiest type.
fn preference(from: Scalar, to: Scalar) -> u32 {
    use Scalar::*;
    const ORDER: &[Scalar] = &[
        Long,
        LongLong,
        Int,
        UnsignedLong,
        UnsignedLongLong,
        UnsignedInt,
        Int128,
        UnsignedInt128,
        Short,
        UnsignedShort,
        SignedChar,
        UnsignedChar,
        Double,
        LongDouble,
        Float,
        Char,
    ];
    let is_real = |scalar: Scalar| scalar.repr() == Repr::Float;
    let place = ORDER.iter().position(|&it| it == to).unwrap_or(ORDER.len());
    let is_other_family = is_real(from) && !is_real(to);
    (1 + place + if is_other_family { ORDER.len() } else { 0 }) as u32
}

/// From a number, an enum or a text of one character to the scalar or enum `to`.
pub(super) fn conversion(arg: &ArgInfo, to: Type) -> Option<Conversion> {
    if arg.shape.is_text() {
        let is_character = to.is_character();
        let found = Conversion::new(Rank::Conversion, to).then(ConversionStep::Character(to));
        return is_character.then(|| found.checked(arg, to).extended());
    }
    let from = arg.ty();
    let source = from.storage_scalar().filter(|_| arg.shape.is_value())?;
    if from == to {
        return Some(Conversion::new(Rank::Exact, to));
    }
    let converted = |rank| Conversion::new(rank, to).then(ConversionStep::Number(to));
    let Some(target) = to.scalar() else {
        let is_integer = matches!(from.scalar()?.repr(), Repr::Signed | Repr::Unsigned);
        let is_open = to.enumeration().is_some_and(|it| !it.is_scoped);
        return (is_integer && is_open)
            .then(|| converted(Rank::Conversion).checked(arg, to).extended());
    };
    let rank = match from.enumeration() {
        _ if source == Scalar::Nullptr || target == Scalar::Nullptr => return None,
        Some(def) if def.is_scoped => return None,
        Some(def) if def.is_fixed && def.underlying == target => Rank::Underlying,
        Some(def) if promoted_enum(def) == target => Rank::Promotion,
        None if promoted(source) == target => Rank::Promotion,
        _ => Rank::Conversion,
    };
    let mut found = converted(rank);
    if arg.shape.is_literal {
        found.preference = preference(source, target);
    }
    Some(if always_fits(source, target) { found } else { found.checked(arg, to) })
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
