//! Arithmetic values, and conversions between their types.
//!
//! Invariant: a conversion either keeps the value or is refused.

pub use crate::model::{LONG_DOUBLE_BYTES, fits};
use crate::model::{Repr, Scalar};
use rustc_apfloat::{Float, FloatConvert, Status, ieee};
use std::fmt;

#[cfg(target_arch = "x86_64")]
type LongDouble = ieee::X87DoubleExtended;
#[cfg(not(target_arch = "x86_64"))]
type LongDouble = ieee::Quad;

/// The value of any scalar, apart from its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// Also a `bool` or a character.
    Integer(i128),
    /// Above `i128::MAX`.
    Huge(u128),
    Float(f64),
    /// The bits of a `long double` that no `double` holds.
    Extended(u128),
}

impl Number {
    /// The value whose little-endian bytes begin `bits`.
    #[inline]
    pub fn from_bits(scalar: Scalar, bits: u128) -> Number {
        let unused = 128 - 8 * scalar.size() as u32;
        match scalar.repr() {
            Repr::Null => Number::Integer(0),
            Repr::Bool => Number::Integer((bits as u8 != 0).into()),
            Repr::Signed => Number::Integer((bits << unused) as i128 >> unused),
            Repr::Unsigned => {
                i128::try_from(bits << unused >> unused).map_or(Number::Huge(bits), Number::Integer)
            }
            Repr::Float if scalar == Scalar::Float => {
                Number::Float(f32::from_bits(bits as u32).into())
            }
            Repr::Float if scalar == Scalar::Double => Number::Float(f64::from_bits(bits as u64)),
            Repr::Float => {
                let bits = bits & u128::MAX >> (128 - LongDouble::BITS);
                match narrowed(bits) {
                    (double, true) => Number::Float(double),
                    _ => Number::Extended(bits),
                }
            }
        }
    }

    /// The bits of the `scalar` that has exactly this value.
    #[inline]
    pub fn to_bits(self, scalar: Scalar) -> Option<u128> {
        match (scalar.repr(), self) {
            (Repr::Null, _) => None,
            (Repr::Float, _) => self.float_bits(scalar),
            (_, Number::Integer(value)) => scalar.holds(value).then_some(value as u128),
            (_, Number::Huge(value)) => (scalar == Scalar::UnsignedInt128).then_some(value),
            _ => Number::Integer(self.to_integer()?).to_bits(scalar),
        }
    }

    /// Like [`Number::to_bits`], but a real number may round to a narrower real type that is large enough
    /// for its magnitude.
    pub fn to_bits_rounding(self, scalar: Scalar) -> Option<u128> {
        self.to_bits(scalar).or(match (self, scalar) {
            (Number::Float(value), Scalar::Float) => {
                Some(value as f32).filter(|it| it.is_finite()).map(|it| it.to_bits().into())
            }
            _ => None,
        })
    }

    fn float_bits(self, scalar: Scalar) -> Option<u128> {
        if scalar == Scalar::LongDouble {
            let wide = match self {
                Number::Integer(value) => LongDouble::from_i128(value),
                Number::Huge(value) => LongDouble::from_u128(value),
                Number::Float(value) => {
                    let double = ieee::Double::from_bits(value.to_bits().into());
                    Status::OK.and(double.convert(&mut false).value)
                }
                Number::Extended(bits) => return Some(bits),
            };
            return (wide.status == Status::OK).then(|| wide.value.to_bits());
        }
        let double = self.to_f64();
        let is_exact = match self {
            Number::Float(_) => true,
            Number::Integer(value) => value != i128::MAX && double as i128 == value,
            Number::Huge(value) => value != u128::MAX && double as u128 == value,
            Number::Extended(_) => false,
        };
        match scalar {
            Scalar::Double => is_exact.then_some(double.to_bits().into()),
            _ => (is_exact && (f64::from(double as f32) == double || double.is_nan()))
                .then_some((double as f32).to_bits().into()),
        }
    }

    /// The value, if it is a whole number that an `i128` holds.
    pub fn to_integer(self) -> Option<i128> {
        match self {
            Number::Integer(value) => Some(value),
            Number::Huge(_) => None,
            Number::Float(value) => {
                (value.fract() == 0.0 && value.abs() < i128::MAX as f64).then_some(value as i128)
            }
            Number::Extended(bits) => {
                let whole = LongDouble::from_bits(bits).to_i128(128);
                (whole.status == Status::OK).then_some(whole.value)
            }
        }
    }

    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Number::Integer(value) => value as f64,
            Number::Huge(value) => value as f64,
            Number::Float(value) => value,
            Number::Extended(bits) => narrowed(bits).0,
        }
    }
}

/// A `long double` as a `double`, and whether that is exact.
fn narrowed(bits: u128) -> (f64, bool) {
    let mut is_lossy = false;
    let double: ieee::Double = LongDouble::from_bits(bits).convert(&mut is_lossy).value;
    (f64::from_bits(double.to_bits() as u64), !is_lossy || double.is_nan())
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Number::Integer(value) => value.fmt(f),
            Number::Huge(value) => value.fmt(f),
            Number::Float(value) => fmt::Debug::fmt(&value, f),
            Number::Extended(bits) => write!(f, "{}", LongDouble::from_bits(bits)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conversion_keeps_the_value_or_is_refused() {
        let numbers = [0, 1, -1, 255, 256, 1 << 24, (1 << 24) + 1, 5_000_000_000, i128::MAX]
            .map(Number::Integer)
            .into_iter()
            .chain([0.5, 0.1, -3.0, 1e300].map(Number::Float))
            .chain([Number::Huge(u128::MAX)]);
        for number in numbers {
            for &scalar in Scalar::ALL {
                if let Some(bits) = number.to_bits(scalar) {
                    let back = Number::from_bits(scalar, bits);
                    assert_eq!(back.to_integer(), number.to_integer(), "{number} as {scalar:?}");
                    assert_eq!(back.to_f64(), number.to_f64(), "{number} as {scalar:?}");
                }
            }
        }
        assert_eq!(Number::Integer(5_000_000_000).to_bits(Scalar::Int), None);
        assert_eq!(Number::Integer(-1).to_bits(Scalar::UnsignedLong), None);
        assert_eq!(Number::Integer((1 << 24) + 1).to_bits(Scalar::Float), None);
        assert_eq!(Number::Float(-3.0).to_bits(Scalar::SignedChar), Some(-3i128 as u128));
        assert_eq!(Number::Float(1e300).to_bits_rounding(Scalar::Float), None);
    }
}
