//! What the user's compiler makes of the arithmetic types, with the user's flags.
//!
//! Invariant: these facts come from its predefined macros, and never from metagen's own platform.

use crate::error::{Error, Result};
use metart_model::Scalar;
use std::ffi::OsString;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Target {
    pub is_aarch64: bool,
    pub char_is_signed: bool,
    has_short_wchar: bool,
    /// The binary digits of a `long double`.
    long_double_digits: u32,
    /// `_Float32` and its kin are types of their own, where libclang sees the C library's typedefs.
    pub has_distinct_floats: bool,
}

/// Each name and value in the output of `-dM -E`. A name loses its parameters.
pub fn macro_definitions(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    listing.lines().filter_map(|line| {
        let definition = line.strip_prefix("#define ")?;
        Some(definition.split_once([' ', '(']).unwrap_or((definition, "")))
    })
}

impl Target {
    /// From what `compiler` prints for `-dM -E`. Fails for a target that metart does not know.
    pub fn read(listing: &str, compiler: &str) -> Result<Target> {
        let value = |name: &str| macro_definitions(listing).find(|it| it.0 == name).map(|it| it.1);
        let has = |name| value(name).is_some();
        let number = |name| value(name).and_then(|it| it.parse().ok()).unwrap_or(0);
        let is_known = has("__linux__")
            && has("__LP64__")
            && !has("__ANDROID__")
            && (has("__x86_64__") || has("__AARCH64EL__"));
        if !is_known {
            return Err(Error::new(format!(
                "`{compiler}` builds for a target that metart does not support"
            ))
            .help("use a compiler and flags for 64-bit Linux on x86-64 or little-endian AArch64"));
        }
        Ok(Target {
            is_aarch64: has("__aarch64__"),
            char_is_signed: !has("__CHAR_UNSIGNED__"),
            has_short_wchar: number("__SIZEOF_WCHAR_T__") == 2,
            long_double_digits: number("__LDBL_MANT_DIG__"),
            has_distinct_floats: !has("__clang__") && number("__GNUC__") >= 13,
        })
    }

    /// What makes libclang agree, even where the flags hide in a wrapper script.
    pub fn libclang_arguments(self) -> impl Iterator<Item = OsString> {
        let processor = if self.is_aarch64 { "aarch64" } else { "x86_64" };
        let sign = if self.char_is_signed { "-fsigned-char" } else { "-funsigned-char" };
        let wchar = self.has_short_wchar.then_some("-fshort-wchar");
        let triple = format!("--target={processor}-linux-gnu");
        [triple.into()].into_iter().chain([sign].into_iter().chain(wchar).map(Into::into))
    }

    /// The runtime's scalar whose bits mean what those of `written` do here, if it has one.
    pub fn scalar(self, written: Scalar) -> Option<Scalar> {
        let usual_digits = if self.is_aarch64 { 113 } else { 64 };
        match written {
            Scalar::Wchar if self.has_short_wchar => Some(Scalar::Char16),
            Scalar::LongDouble if self.long_double_digits == f64::MANTISSA_DIGITS => {
                Some(Scalar::Double)
            }
            Scalar::LongDouble if self.long_double_digits != usual_digits => None,
            other => Some(other),
        }
    }

    /// A C++ condition that holds only where `scalar` is as it is here, if it ever differs.
    pub fn condition(self, scalar: Scalar) -> Option<String> {
        match scalar {
            Scalar::Char => Some(format!("(char(-1) < 0) == {}", self.char_is_signed)),
            Scalar::Wchar => Some(format!("(sizeof(wchar_t) == 2) == {}", self.has_short_wchar)),
            Scalar::LongDouble => Some(format!("__LDBL_MANT_DIG__ == {}", self.long_double_digits)),
            _ => None,
        }
    }
}
