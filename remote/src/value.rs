//! [`Value`]: an argument or a result as plain data, which needs no module.

use crate::encoding::limited;
use crate::error::error;
use metart::model::Scalar;
use metart::{Number, Result};
use serde::{Deserialize, Serialize};

/// `O` refers to an object that stays where it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound(deserialize = "O: Deserialize<'de>"))]
pub enum Value<O> {
    /// No result, a null pointer or an empty `optional`.
    Null,
    Bool(bool),
    /// As an argument, it takes the type of a C++ literal.
    Integer(i128),
    Real(f64),
    /// A character, or a number whose type matters.
    Scalar {
        ty: String,
        bits: u128,
    },
    Enum {
        ty: String,
        value: i128,
    },
    Text(#[serde(with = "serde_bytes")] Vec<u8>),
    /// A text, unless a sequence is wanted.
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
    Path(#[serde(with = "serde_bytes")] Vec<u8>),
    /// As an argument, each of these four is a braced list.
    List(#[serde(deserialize_with = "limited")] Vec<Value<O>>),
    Tuple(#[serde(deserialize_with = "limited")] Vec<Value<O>>),
    Set(#[serde(deserialize_with = "limited")] Vec<Value<O>>),
    /// Its items are tuples of a key and a value.
    Map(#[serde(deserialize_with = "limited")] Vec<Value<O>>),
    Complex(f64, f64),
    /// In microseconds.
    Duration(i128),
    Array(Box<Array>),
    /// A whole graph, as ObjectStream saves it.
    Stream(#[serde(with = "serde_bytes")] Vec<u8>),
    /// A variable for the callee to write. With no type it takes the parameter's.
    Out {
        ty: Option<String>,
        /// Its first value, if it has one.
        #[serde(deserialize_with = "limited")]
        first: Vec<Value<O>>,
    },
    Object(O),
}

/// Numbers of one type, row by row and little-endian.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Array {
    pub element: String,
    pub shape: Vec<u64>,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// The sender takes back what the callee writes to it.
    pub is_writable: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound(deserialize = "O: Deserialize<'de>"))]
pub struct Arguments<O> {
    #[serde(deserialize_with = "limited")]
    pub values: Vec<Value<O>>,
    /// The names of the last values.
    #[serde(deserialize_with = "limited")]
    pub keywords: Vec<String>,
}

impl<O> From<Vec<Value<O>>> for Arguments<O> {
    fn from(values: Vec<Value<O>>) -> Self {
        Arguments { values, keywords: Vec::new() }
    }
}

/// The scalar of this name. `long double` is none here, since its bits differ between machines.
pub(crate) fn scalar_named(name: &str) -> Result<Scalar> {
    let found = Scalar::ALL.iter().find(|it| it.name() == name && **it != Scalar::LongDouble);
    found.copied().ok_or_else(|| error!(Mismatch, "a `{name}` cannot be sent as a number"))
}

impl<O> Value<O> {
    /// A number that keeps its type.
    pub fn typed(scalar: Scalar, number: Number) -> Value<O> {
        match number.to_bits(scalar).filter(|_| scalar != Scalar::LongDouble) {
            Some(bits) if scalar == Scalar::Bool => Value::Bool(bits != 0),
            Some(bits) => Value::Scalar { ty: scalar.name().to_owned(), bits },
            None => Value::Real(number.to_f64()),
        }
    }

    /// The type and the value of a [`Value::Scalar`].
    pub fn scalar(&self) -> Option<(Scalar, Number)> {
        let Value::Scalar { ty, bits } = self else { return None };
        scalar_named(ty).ok().map(|scalar| (scalar, Number::from_bits(scalar, *bits)))
    }

    /// The value of any number, truth value or enumerator.
    pub fn number(&self) -> Option<Number> {
        match *self {
            Value::Bool(value) => Some(Number::Integer(value.into())),
            Value::Integer(value) | Value::Enum { value, .. } => Some(Number::Integer(value)),
            Value::Real(value) => Some(Number::Float(value)),
            _ => self.scalar().map(|it| it.1),
        }
    }

    /// The items of a list, a tuple, a set or a map.
    pub fn items(&self) -> Option<&[Value<O>]> {
        match self {
            Value::List(it) | Value::Tuple(it) | Value::Set(it) | Value::Map(it) => Some(it),
            _ => None,
        }
    }

    /// The same value, with another in place of each reference to an object.
    pub fn map<P>(self, change: &mut impl FnMut(O) -> Result<Value<P>>) -> Result<Value<P>> {
        let mut all = |items: Vec<Value<O>>| -> Result<Vec<_>> {
            items.into_iter().map(|it| it.map(change)).collect()
        };
        Ok(match self {
            Value::Null => Value::Null,
            Value::Bool(it) => Value::Bool(it),
            Value::Integer(it) => Value::Integer(it),
            Value::Real(it) => Value::Real(it),
            Value::Scalar { ty, bits } => Value::Scalar { ty, bits },
            Value::Enum { ty, value } => Value::Enum { ty, value },
            Value::Text(it) => Value::Text(it),
            Value::Bytes(it) => Value::Bytes(it),
            Value::Path(it) => Value::Path(it),
            Value::List(it) => Value::List(all(it)?),
            Value::Tuple(it) => Value::Tuple(all(it)?),
            Value::Set(it) => Value::Set(all(it)?),
            Value::Map(it) => Value::Map(all(it)?),
            Value::Complex(real, imaginary) => Value::Complex(real, imaginary),
            Value::Duration(it) => Value::Duration(it),
            Value::Array(it) => Value::Array(it),
            Value::Stream(it) => Value::Stream(it),
            Value::Out { ty, first } => Value::Out { ty, first: all(first)? },
            Value::Object(it) => change(it)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoding::{MAX_DEPTH, decode, encode};

    fn nested(depth: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        encode(&(0..depth).fold(Value::<u64>::Null, |it, _| Value::List(vec![it])), &mut bytes);
        bytes
    }

    #[test]
    fn nesting_and_lengths_are_limited() {
        assert!(decode::<Value<u64>>(&nested(MAX_DEPTH)).is_ok());
        let error = decode::<Value<u64>>(&nested(1)[..2].repeat(1_000_000)).unwrap_err();
        assert!(error.message().contains("nested 64 deep"), "{error}");
        for variant in [6, 9] {
            let endless = [variant, 253, 255, 255, 255, 255, 255, 255, 255, 127];
            assert!(decode::<Value<u64>>(&endless).is_err());
        }
        assert!(decode::<Value<u64>>(&nested(MAX_DEPTH)).is_ok());
    }
}
