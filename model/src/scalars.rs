//! Arithmetic types and enums, and the values that they can hold.

use super::Source;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering};

macro_rules! scalars {
    ($($variant:ident $name:literal $size:literal $repr:expr;)*) => {
        /// The arithmetic types, and `std::nullptr_t`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Scalar { $($variant),* }

        impl Scalar {
            pub const ALL: &[Scalar] = &[$(Scalar::$variant),*];

            /// The [`TypeDef::name`] of this type.
            pub const fn name(self) -> &'static str {
                match self { $(Scalar::$variant => $name),* }
            }

            /// Also its alignment.
            pub const fn size(self) -> usize {
                match self { $(Scalar::$variant => $size),* }
            }

            #[inline]
            pub fn repr(self) -> Repr {
                match self { $(Scalar::$variant => $repr),* }
            }
        }
    };
}

/// How a scalar's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repr {
    Bool,
    Signed,
    Unsigned,
    Float,
    Null,
}

/// The platform's ABI fixes it. A module lists the `wchar_t` of `-fshort-wchar` as `char16_t`.
const WCHAR_REPR: Repr = if cfg!(target_arch = "aarch64") { Repr::Unsigned } else { Repr::Signed };

/// A process has one `char`: the platform's, until a module says how it was compiled.
static CHAR_IS_SIGNED: AtomicBool = AtomicBool::new(std::ffi::c_char::MIN != 0);

/// How many of a `long double`'s bytes hold its value. The rest are padding.
pub const LONG_DOUBLE_BYTES: usize = if cfg!(target_arch = "x86_64") { 10 } else { 16 };

/// Whether an integer of `width` bits holds `value`.
#[inline]
pub fn fits(value: i128, width: u32, is_signed: bool) -> bool {
    let unused = 128 - width;
    match is_signed {
        true => value << unused >> unused == value,
        false => value >= 0 && (value as u128).leading_zeros() >= unused,
    }
}

impl Scalar {
    /// Whether this integer type can represent `value`.
    #[inline]
    pub fn holds(self, value: i128) -> bool {
        let width = if self == Scalar::Bool { 1 } else { 8 * self.size() as u32 };
        fits(value, width, self.repr() == Repr::Signed)
    }

    /// A range of integers that it represents exactly. `None` if it is wider than 64 bits.
    pub fn exact_integers(self) -> Option<RangeInclusive<i64>> {
        let unused = 64 - 8 * self.size().min(8) as u32;
        Some(match self.repr() {
            Repr::Bool => 0..=1,
            _ if self.size() > 8 => return None,
            Repr::Signed => i64::MIN >> unused..=i64::MAX >> unused,
            Repr::Unsigned => 0..=(u64::MAX >> unused.max(1)) as i64,
            Repr::Float => -(1 << f32::MANTISSA_DIGITS)..=1 << f32::MANTISSA_DIGITS,
            Repr::Null => return None,
        })
    }

    /// How many of its bytes are not padding.
    #[inline]
    pub fn value_size(self) -> usize {
        if self == Scalar::LongDouble { LONG_DOUBLE_BYTES } else { self.size() }
    }

    /// Whether it is a unit of text, rather than a small number.
    pub fn is_character(self) -> bool {
        use Scalar::*;
        matches!(self, Char | Wchar | Char8 | Char16 | Char32)
    }

    /// Whether Python gets one value of it as a `str`. A lone `char8_t` is a number there.
    pub fn is_python_str(self) -> bool {
        self.is_character() && self != Scalar::Char8
    }

    /// Records how the library's compiler treats plain `char`.
    pub fn set_char_is_signed(is_signed: bool) {
        CHAR_IS_SIGNED.store(is_signed, Ordering::Relaxed);
    }
}

scalars! {
    Bool "bool" 1 Repr::Bool;
    Char "char" 1 if CHAR_IS_SIGNED.load(Ordering::Relaxed) { Repr::Signed } else { Repr::Unsigned };
    SignedChar "signed char" 1 Repr::Signed;
    UnsignedChar "unsigned char" 1 Repr::Unsigned;
    Short "short" 2 Repr::Signed;
    UnsignedShort "unsigned short" 2 Repr::Unsigned;
    Int "int" 4 Repr::Signed;
    UnsignedInt "unsigned int" 4 Repr::Unsigned;
    Long "long" 8 Repr::Signed;
    UnsignedLong "unsigned long" 8 Repr::Unsigned;
    LongLong "long long" 8 Repr::Signed;
    UnsignedLongLong "unsigned long long" 8 Repr::Unsigned;
    Int128 "__int128" 16 Repr::Signed;
    UnsignedInt128 "unsigned __int128" 16 Repr::Unsigned;
    Wchar "wchar_t" 4 WCHAR_REPR;
    Char8 "char8_t" 1 Repr::Unsigned;
    Char16 "char16_t" 2 Repr::Unsigned;
    Char32 "char32_t" 4 Repr::Unsigned;
    Float "float" 4 Repr::Float;
    Double "double" 8 Repr::Float;
    LongDouble "long double" 16 Repr::Float;
    Nullptr "std::nullptr_t" 8 Repr::Null;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enum {
    pub underlying: Scalar,
    pub is_scoped: bool,
    /// The underlying type is fixed, so the enum can hold each of its values.
    pub is_fixed: bool,
    /// Declared by the library itself, rather than described because something refers to it.
    pub is_own: bool,
    pub enumerators: Vec<Enumerator>,
    pub source: Source,
}

impl Enum {
    /// Whether `value` lies in the smallest bit-field that holds every enumerator, which admits
    /// their combinations as flags. An enum with no enumerator holds what its underlying type does.
    pub fn holds(&self, value: i128) -> bool {
        let values = || self.enumerators.iter().map(|enumerator| enumerator.value);
        let is_signed = values().any(|value| value < 0);
        let width = (1..128).find(|&width| values().all(|value| fits(value, width, is_signed)));
        self.underlying.holds(value)
            && (self.enumerators.is_empty() || fits(value, width.unwrap_or(128), is_signed))
    }

    /// Whether its enumerators are bits to combine. Those that count, as 0, 1 and 2 do, are not.
    pub fn is_flags(&self) -> bool {
        let values: std::collections::BTreeSet<_> =
            self.enumerators.iter().map(|it| it.value).collect();
        let (bits, others): (Vec<i128>, Vec<i128>) =
            values.iter().filter(|&&it| it != 0).partition(|it| it.count_ones() == 1);
        let all = bits.iter().fold(0, |all, bit| all | bit);
        let is_mask = |it: &i128| it & !all == 0 || it & it.wrapping_add(1) == 0;
        let counts =
            values.len() > 2 && values.iter().zip(values.iter().skip(1)).all(|(a, b)| a + 1 == *b);
        !counts && bits.len() > others.len().max(1) && others.iter().all(is_mask)
    }

    /// Whether only a cast gives it a value that has no name: it is scoped, and no set of flags.
    pub fn is_closed(&self) -> bool {
        self.is_scoped && !self.enumerators.is_empty() && !self.is_flags()
    }

    /// The name of the first enumerator with this value.
    pub fn name_of(&self, value: i128) -> Option<&str> {
        self.enumerators.iter().find(|it| it.value == value).map(|it| it.name.as_str())
    }

    pub fn names(&self) -> Vec<&str> {
        self.enumerators.iter().map(|it| it.name.as_str()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enumerator {
    pub name: String,
    pub value: i128,
    pub doc: String,
}
