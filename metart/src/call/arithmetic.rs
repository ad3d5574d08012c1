//! Conversions between numbers, characters and enums.

use super::{ArgInfo, Conversion, ConversionStep, Rank};
use crate::Type;
use crate::model::{Enum, Repr, Scalar};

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
    let holds_all = |scalar: &Scalar| def.enumerators.iter().all(|it| scalar.holds(it.value));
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

/// Among targets that C++ ranks alike, a literal goes to its own family, and to the widest type.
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
        return is_character.then(|| found.checked(arg, to).into_extension());
    }
    let from = arg.ty();
    let source = from.storage_scalar().filter(|_| arg.shape.is_value())?;
    if from == to {
        return Some(Conversion::new(Rank::Exact, to));
    }
    let converted = |rank| Conversion::new(rank, to).then(ConversionStep::Number(to));
    let Some(target) = to.scalar() else {
        let is_open = to.enumeration().is_some_and(|it| !it.is_scoped);
        return (from.is_integer() && is_open)
            .then(|| converted(Rank::Conversion).checked(arg, to).into_extension());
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
