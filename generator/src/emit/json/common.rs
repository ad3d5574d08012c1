//! The JSON records and values that several others hold.

use metart_model::{self as model, Library};
use serde::Serialize;
use serde_json::Value;

/// A type's name with its top-level qualifiers.
#[derive(Serialize)]
pub struct Qualified<'a> {
    r#type: &'a str,
    r#const: bool,
    volatile: bool,
}

impl<'a> Qualified<'a> {
    pub fn of(library: &'a Library, ty: model::Qualified) -> Self {
        Self { r#type: &library[ty.ty].name, r#const: ty.is_const, volatile: ty.is_volatile }
    }
}

#[derive(Serialize)]
pub struct Source<'a> {
    doc: &'a str,
    file: &'a str,
    line: u32,
    column: u32,
}

impl<'a> Source<'a> {
    pub fn of(source: &'a model::Source) -> Self {
        Self { doc: &source.doc, file: &source.file, line: source.line, column: source.column }
    }
}

/// A number, or its decimal digits if it needs more than 64 bits.
pub fn integer(value: i128) -> Value {
    serde_json::to_value(value).unwrap_or_else(|_| value.to_string().into())
}

/// A number, or its name if JSON has no such number.
pub fn constant(constant: &model::Constant) -> Value {
    match constant {
        model::Constant::Integer(value) => integer(*value),
        model::Constant::Float(value) if value.is_finite() => (*value).into(),
        model::Constant::Float(value) => value.to_string().into(),
        model::Constant::Text(text) => text.as_str().into(),
        model::Constant::Null => Value::Null,
    }
}
