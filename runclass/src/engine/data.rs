//! Plain values as JSON, with nothing lost.

use crate::syntax::quote;
use metart::managed::Permit;
use metart::model::{Scalar, TypeKind};
use metart::{Arg, Form, Number, container};
use serde_json::{Value, json};

/// `None` for an object, which a client gets by a handle.
pub fn plain(permit: Permit, value: Arg) -> Option<Value> {
    let value = value.loaded();
    if value.form() == Form::Void || value.is_null() {
        return Some(Value::Null);
    }
    if let Some(found) = value.number() {
        return Some(number(value, found));
    }
    if let Some(text) = container::text(permit, value) {
        let text = text.ok()?;
        return Some(str::from_utf8(&text).map_or_else(|_| expression(quote(&text)), Value::from));
    }
    if let Some(held) = container::optional(value) {
        return held.map_or(Some(Value::Null), |it| plain(permit, it));
    }
    let element = |it| element(permit, it);
    let items = match (value.items(), value.ty().kind()) {
        (Some(items), _) => items.to_vec(),
        (_, TypeKind::Standard(_) | TypeKind::Array { .. }) if value.shape().is_place() => {
            match container::elements(value) {
                Ok(elements) => return elements.map(element).collect(),
                Err(_) => container::parts(value)?.collect(),
            }
        }
        _ => return None,
    };
    items.into_iter().map(element).collect()
}

/// Nothing says that a pointer in a container is valid.
fn element(permit: Permit, value: Arg) -> Option<Value> {
    value.shape().pointed().is_none().then(|| plain(permit, value))?
}

fn expression(text: String) -> Value {
    json!({ "expression": text })
}

fn number(value: Arg, number: Number) -> Value {
    match (value.ty().scalar(), value.ty().enumeration(), number) {
        (_, Some(def), Number::Integer(integer)) => expression(match def.name_of(integer) {
            Some(name) if !value.ty().name().contains('(') => format!("{}::{name}", value.ty()),
            _ => integer.to_string(),
        }),
        (Some(Scalar::Bool), _, Number::Integer(integer)) => (integer != 0).into(),
        (Some(Scalar::Char), ..) => expression(metart::print::number(value.ty(), number)),
        (_, _, Number::Float(real)) if real.is_finite() => real.into(),
        (_, _, Number::Float(real)) if real.is_nan() => expression("NAN".to_owned()),
        (_, _, Number::Float(real)) => {
            expression(format!("{}INFINITY", if real < 0.0 { "-" } else { "" }))
        }
        (_, _, Number::Integer(integer)) => serde_json::Number::from_i128(integer)
            .map_or_else(|| expression(integer.to_string()), Value::Number),
        _ => expression(number.to_string()),
    }
}
