//! Rust's values as the arguments and the results of remote calls.

use super::Proxy;
use crate::error::error;
use crate::value::{Arguments, Value};
use metart::model::Scalar;
use metart::{Error, Number, Result};
use std::collections::BTreeMap;

/// A tuple of values, a vector of them, or [`Arguments`] with keywords.
pub trait IntoArguments {
    fn into_arguments(self) -> Arguments<Proxy>;
}

impl IntoArguments for Arguments<Proxy> {
    fn into_arguments(self) -> Arguments<Proxy> {
        self
    }
}

impl IntoArguments for Vec<Value<Proxy>> {
    fn into_arguments(self) -> Arguments<Proxy> {
        self.into()
    }
}

macro_rules! tuples {
    ($($name:ident)*) => {
        impl<$($name: Into<Value<Proxy>>),*> IntoArguments for ($($name,)*) {
            #[allow(non_snake_case)]
            fn into_arguments(self) -> Arguments<Proxy> {
                let ($($name,)*) = self;
                vec![$($name.into()),*].into()
            }
        }
        tuples!(@shorter $($name)*);
    };
    (@shorter) => {};
    (@shorter $first:ident $($name:ident)*) => { tuples!($($name)*); };
}
tuples!(A B C D E F G H I J K L);

/// What a result converts to, if nothing is lost.
pub trait FromValue: Sized {
    fn from_value(value: Value<Proxy>) -> Result<Self>;
}

impl Value<Proxy> {
    pub fn get<T: FromValue>(self) -> Result<T> {
        T::from_value(self)
    }

    /// Those of a text or a stream.
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        match self {
            Value::Text(it) | Value::Bytes(it) | Value::Path(it) | Value::Stream(it) => Ok(it),
            other => Err(other.is_not("text")),
        }
    }

    /// The error for a result that is not what was wanted.
    pub fn is_not(&self, wanted: &str) -> Error {
        let found = match self {
            Value::Null => "nothing, or null".to_owned(),
            Value::Object(proxy) => format!("a `{}`", proxy.type_name()),
            Value::Text(_) | Value::Path(_) => "a text".to_owned(),
            _ if self.items().is_some() => "a container".to_owned(),
            _ => self.number().map_or_else(|| "another value".to_owned(), |it| it.to_string()),
        };
        let kind = if matches!(self, Value::Null) {
            metart::ErrorKind::Null
        } else {
            metart::ErrorKind::Mismatch
        };
        Error::new(kind, format!("the result is {found}, which is no {wanted}"))
    }

    /// The bits of the `scalar` that has this value. A real may round.
    pub fn to_bits(&self, scalar: Scalar) -> Result<u128> {
        let number = self.number().ok_or_else(|| self.is_not("number"))?;
        let bits = match number {
            Number::Float(_) => number.to_bits_rounding(scalar),
            _ => number.to_bits(scalar),
        };
        bits.ok_or_else(|| error!(Range, "{number} does not fit in a `{}`", scalar.name()))
    }
}

macro_rules! numbers {
    ($($rust:ty: $scalar:ident, $into:expr, $from:expr;)*) => {$(
        impl From<$rust> for Value<Proxy> {
            fn from(number: $rust) -> Self {
                Value::typed(Scalar::$scalar, $into(number))
            }
        }

        impl FromValue for $rust {
            fn from_value(value: Value<Proxy>) -> Result<Self> {
                value.to_bits(Scalar::$scalar).map($from)
            }
        }
    )*};
    ($($rust:ty: $scalar:ident),*) => {
        numbers!($($rust: $scalar, |it| Number::Integer(it as i128), |bits| bits as $rust;)*);
    };
}
numbers!(i8: SignedChar, i16: Short, i32: Int, i64: Long, isize: Long);
numbers!(u8: UnsignedChar, u16: UnsignedShort, u32: UnsignedInt, u64: UnsignedLong, usize: UnsignedLong);
numbers! {
    bool: Bool, |it| Number::Integer(i128::from(it)), |bits| bits != 0;
    f32: Float, |it| Number::Float(f64::from(it)), |bits| f32::from_bits(bits as u32);
    f64: Double, Number::Float, |bits| f64::from_bits(bits as u64);
}

impl From<&str> for Value<Proxy> {
    fn from(text: &str) -> Self {
        Value::Text(text.into())
    }
}

impl From<String> for Value<Proxy> {
    fn from(text: String) -> Self {
        Value::Text(text.into())
    }
}

impl From<&String> for Value<Proxy> {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<Proxy> for Value<Proxy> {
    fn from(proxy: Proxy) -> Self {
        Value::Object(proxy)
    }
}

impl From<&Proxy> for Value<Proxy> {
    fn from(proxy: &Proxy) -> Self {
        Value::Object(proxy.clone())
    }
}

impl<T: Into<Value<Proxy>>> From<Option<T>> for Value<Proxy> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Null, Into::into)
    }
}

impl<T: Into<Value<Proxy>>> From<Vec<T>> for Value<Proxy> {
    fn from(items: Vec<T>) -> Self {
        Value::List(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Value<Proxy>>, const N: usize> From<[T; N]> for Value<Proxy> {
    fn from(items: [T; N]) -> Self {
        Vec::from(items).into()
    }
}

impl<A: Into<Value<Proxy>>, B: Into<Value<Proxy>>> From<(A, B)> for Value<Proxy> {
    fn from((first, second): (A, B)) -> Self {
        Value::Tuple(vec![first.into(), second.into()])
    }
}

impl FromValue for Value<Proxy> {
    fn from_value(value: Value<Proxy>) -> Result<Self> {
        Ok(value)
    }
}

impl FromValue for String {
    fn from_value(value: Value<Proxy>) -> Result<Self> {
        let unfit = |_| error!(Mismatch, "the text is not UTF-8: `into_bytes` gives it as it is");
        String::from_utf8(value.into_bytes()?).map_err(unfit)
    }
}

impl FromValue for Proxy {
    fn from_value(value: Value<Proxy>) -> Result<Self> {
        if let Value::Object(proxy) = value { Ok(proxy) } else { Err(value.is_not("object")) }
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value<Proxy>) -> Result<Self> {
        (value != Value::Null).then(|| value.get()).transpose()
    }
}

/// A container that has stayed on the server is fetched.
impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value<Proxy>) -> Result<Self> {
        let items = match value {
            Value::List(it) | Value::Tuple(it) | Value::Set(it) | Value::Map(it) => it,
            Value::Object(proxy) => proxy.elements()?,
            other => return Err(other.is_not("container")),
        };
        items.into_iter().map(Value::get).collect()
    }
}

impl<A: FromValue, B: FromValue> FromValue for (A, B) {
    fn from_value(value: Value<Proxy>) -> Result<Self> {
        let parts = <[Value<Proxy>; 2]>::try_from(value.get::<Vec<_>>()?);
        let [first, second] =
            parts.map_err(|it| error!(Mismatch, "{} values are no pair", it.len()))?;
        Ok((first.get()?, second.get()?))
    }
}

impl<K: FromValue + Ord, V: FromValue> FromValue for BTreeMap<K, V> {
    fn from_value(value: Value<Proxy>) -> Result<Self> {
        Ok(value.get::<Vec<(K, V)>>()?.into_iter().collect())
    }
}
