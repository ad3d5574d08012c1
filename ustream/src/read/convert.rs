//! Turns a stored number, enumerator or duration into one of another type.
//!
//! Invariant: the value stays exactly what it was, or the load fails.

use crate::error::error;
use crate::format::schema::{Def, StoredType};
use crate::format::wire::Cursor;
use foldhash::HashMap;
use metart::bits::BitField;
use metart::layout::{Layout, LayoutKind};
use metart::model::{self, Repr, Scalar};
use metart::number::fits;
use metart::{Number, Result, Type};

enum Rule {
    Same,
    /// By name. Each stored enumerator has its new value, or else its name.
    Enumerators(Vec<(i128, Result<i128, String>)>),
    /// A plain number becomes one of this enum.
    IntoEnum(&'static model::Enum),
    /// Multiplies, then divides.
    Scale(i128, i128),
}

pub struct Conversion {
    from: Scalar,
    to: Scalar,
    ty: Type,
    bits: Option<BitField>,
    rule: Rule,
}

/// What to put in a member.
pub enum Converted {
    Scalar { len: usize, bits: u128 },
    BitField(BitField, i128),
}

fn by_name(old: &[(String, i128)], new: &model::Enum) -> Rule {
    let values: HashMap<&str, i128> =
        new.enumerators.iter().map(|it| (it.name.as_str(), it.value)).collect();
    let mapped = |(name, value): &(String, i128)| {
        (*value, values.get(name.as_str()).copied().ok_or_else(|| name.clone()))
    };
    let mut pairs: Vec<_> = old.iter().map(mapped).collect();
    if pairs.iter().all(|(old, new)| new.as_ref() == Ok(old)) {
        // The bits are kept as they are, since they may never have been initialised.
        return Rule::Same;
    }
    // Of two names for one value, one that is still there comes first.
    pairs.sort_by_key(|(old, new)| (*old, new.is_err()));
    pairs.dedup_by_key(|pair| pair.0);
    Rule::Enumerators(pairs)
}

impl Conversion {
    /// `None` unless both are numbers, enums or durations that convert. `bits` is given for a bit-field.
    pub fn new(stored: &StoredType, layout: &Layout, bits: Option<BitField>) -> Option<Self> {
        let (from, to, rule) = match (&stored.def, layout.kind()) {
            (
                &(Def::Number(from) | Def::Enum { underlying: from, .. }),
                &LayoutKind::Number(to),
            ) => (from, to, Rule::Same),
            (&Def::Number(from), LayoutKind::Enum(new)) => {
                (from, new.underlying, Rule::IntoEnum(new))
            }
            (Def::Enum { underlying, enumerators }, LayoutKind::Enum(new)) => {
                (*underlying, new.underlying, by_name(enumerators, new))
            }
            (
                &Def::Duration { count: from, ratio: old },
                &LayoutKind::Duration { count: to, ratio: new },
            ) => {
                let product = |a: usize, b: usize| (a as i128).checked_mul(b as i128);
                let (times, over) = (product(old.0, new.1)?, product(old.1, new.0)?);
                (from, to, if times == over { Rule::Same } else { Rule::Scale(times, over) })
            }
            _ => return None,
        };
        Some(Conversion { from, to, ty: layout.ty, bits, rule })
    }

    /// How many bytes to copy, if that is all that it does.
    pub fn copy_len(&self) -> Option<usize> {
        let is_alike = self.from.repr() == self.to.repr() && self.from.size() == self.to.size();
        (is_alike && self.bits.is_none() && matches!(self.rule, Rule::Same))
            .then(|| self.from.value_size())
    }

    #[inline]
    pub fn read(&self, input: &mut Cursor) -> Result<Converted> {
        let stored = Number::from_bits(self.from, input.bits(self.from.value_size())?);
        let misfit = || {
            error!(Range, "the stream holds {stored}, which a `{}` cannot hold exactly", self.ty)
        };
        let value = match &self.rule {
            Rule::Same => stored,
            Rule::Enumerators(pairs) => {
                Number::Integer(self.enumerator(pairs, stored.to_integer().ok_or_else(misfit)?)?)
            }
            Rule::IntoEnum(def) => Number::Integer(
                stored.to_integer().filter(|&value| def.holds(value)).ok_or_else(misfit)?,
            ),
            &Rule::Scale(times, over) => match stored {
                _ if self.to.repr() == Repr::Float => {
                    let scaled = stored.to_f64() * times as f64 / over as f64;
                    let is_single = self.to == Scalar::Float;
                    Number::Float(if is_single { f64::from(scaled as f32) } else { scaled })
                }
                _ => {
                    let scaled = stored.to_integer().and_then(|count| count.checked_mul(times));
                    Number::Integer(scaled.filter(|it| it % over == 0).ok_or_else(misfit)? / over)
                }
            },
        };
        let Some(field) = self.bits else {
            let bits = value.to_bits(self.to).ok_or_else(misfit)?;
            return Ok(Converted::Scalar { len: self.to.value_size(), bits });
        };
        let value =
            value.to_integer().filter(|&it| fits(it, field.width, self.to.repr() == Repr::Signed));
        let too_wide =
            || error!(Range, "the stream holds {stored}, which {} bits cannot hold", field.width);
        Ok(Converted::BitField(field, value.ok_or_else(too_wide)?))
    }

    /// The new value of an enumerator, or of a set of flags.
    fn enumerator(&self, pairs: &[(i128, Result<i128, String>)], value: i128) -> Result<i128> {
        let renumbered = |new: &Result<i128, String>| match new {
            Ok(new) => Ok(*new),
            Err(name) => Err(error!(
                Range,
                "the stream holds the enumerator `{name}`, which `{}` no longer has", self.ty
            )),
        };
        if let Ok(at) = pairs.binary_search_by_key(&value, |pair| pair.0) {
            return renumbered(&pairs[at].1);
        }
        let mut flags =
            pairs.iter().filter(|(flag, _)| flag.count_ones() == 1 && value & flag != 0);
        if flags.clone().fold(0, |all, pair| all | pair.0) != value {
            return Err(error!(
                Range,
                "the stream holds {value}, which named nothing in `{}`, and that has changed",
                self.ty
            ));
        }
        flags.try_fold(0, |all, pair| Ok(all | renumbered(&pair.1)?))
    }
}
