//! The values at the ends of paths, as text.

use super::{Field, Location, Node, Value};
use metart::model::{Repr, Scalar};
use metart::{Number, Type};
use std::borrow::Cow;
use std::fmt;

/// What lies at a path. Two values are the same exactly if their texts are.
#[derive(Clone, Debug)]
pub enum Leaf {
    Value(String),
    /// A floating-point number, for comparisons with a tolerance.
    Real {
        value: f64,
        text: String,
    },
    /// Why it cannot be compared, worded to follow "because".
    Unknown(String),
}

impl Leaf {
    pub(super) fn text(&self) -> &str {
        let (Leaf::Value(text) | Leaf::Real { text, .. } | Leaf::Unknown(text)) = self;
        text
    }

    pub(crate) fn shown(&self) -> Cow<'_, str> {
        match self {
            Leaf::Unknown(cause) => format!("(unknown, because {cause})").into(),
            _ => self.text().into(),
        }
    }
}

impl PartialEq for Leaf {
    fn eq(&self, other: &Leaf) -> bool {
        matches!(self, Leaf::Unknown(_)) == matches!(other, Leaf::Unknown(_))
            && self.text() == other.text()
    }
}

impl fmt::Display for Leaf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown())
    }
}

/// Characters of any width as UTF-8, or `None` if wide ones are not Unicode.
pub fn narrowed(width: usize, bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
    let text: Option<String> = match width {
        1 => return Some(bytes.into()),
        2 => char::decode_utf16(bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes))
            .map(Result::ok)
            .collect(),
        _ => bytes.as_chunks().0.iter().map(|&it| char::from_u32(u32::from_le_bytes(it))).collect(),
    };
    text.map(|text| text.into_bytes().into())
}

pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}

fn quoted(width: usize, bytes: &[u8]) -> String {
    narrowed(width, bytes).map_or_else(
        || format!("bytes {}", hex(bytes)),
        |text| metart::print::quoted(&text, '"', usize::MAX),
    )
}

/// The characters of a literal that a view of `count` of them covers, or else all.
pub fn viewed(width: usize, bytes: &[u8], count: Option<usize>) -> &[u8] {
    count.and_then(|count| bytes.get(..count.checked_mul(width)?)).unwrap_or(bytes)
}

/// The leaf for a pointer to something outside the graph. A span gives its `count`.
pub(super) fn of_location(location: Location, count: Option<usize>) -> Option<Leaf> {
    Some(Leaf::Value(match location {
        Location::StaticTarget(name) => format!("::{name}"),
        Location::Function(name) => format!("&{name}"),
        Location::Literal { width, bytes } => quoted(width, viewed(width, bytes, count)),
        Location::Refused(cause) => return Some(Leaf::Unknown(cause.into())),
        Location::Within { .. } => return None,
        _ => if count.is_some() { "nullptr" } else { "expired" }.into(),
    }))
}

pub fn enumerator_name(value: i128, names: &[(String, i128)]) -> Option<&str> {
    names.iter().find(|it| it.1 == value).map(|it| it.0.as_str())
}

fn number(scalar: Scalar, number: Number, bytes: &[u8]) -> Leaf {
    let text = metart::print::number(Type::of_scalar(scalar), number);
    match number.to_f64() {
        _ if scalar.repr() != Repr::Float => Leaf::Value(text),
        value if value.is_nan() => {
            Leaf::Real { value, text: format!("NaN (bytes {})", hex(bytes)) }
        }
        value => Leaf::Real { value, text },
    }
}

/// The text for a choice that holds none of its alternatives.
pub(super) fn empty_choice(alternatives: &[Field]) -> &'static str {
    if alternatives.len() == 1 { "nullopt" } else { "nothing" }
}

/// The leaf for a value that has no parts.
pub(super) fn of(node: Node, value: &Value) -> Option<Leaf> {
    Some(match *value {
        Value::Number(scalar, value) => number(scalar, value, node.bytes()),
        Value::Enumerator { value, names } => Leaf::Value(
            enumerator_name(value, names).map_or_else(|| value.to_string(), str::to_owned),
        ),
        Value::Bytes(bytes) => Leaf::Value(format!("bytes {}", hex(bytes))),
        Value::Text { width, bytes } => Leaf::Value(quoted(width, bytes)),
        _ => return None,
    })
}
