//! Writes a remote call as the statement that a person would type.
//!
//! Invariant: a string stays a string, and a name is nothing but a name.

use super::envelope::Fault;
use crate::syntax::{ExprKind, is_word_character, parse_expression, quote};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Create {
    class: String,
    #[serde(default)]
    args: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    object: Option<Object>,
    #[serde(alias = "function")]
    method: String,
    #[serde(default)]
    args: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Get {
    object: Object,
    field: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Set {
    object: Object,
    field: String,
    value: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    object: Object,
}

/// A handle's name, or the whole value that a call gave.
#[derive(Deserialize)]
struct Object(Value);

impl Object {
    fn name(&self) -> Result<&str, Fault> {
        let object = self.0.get("object").unwrap_or(&self.0).as_str();
        name(object.ok_or_else(|| Fault::invalid_params("`object` is a handle, such as \"$1\""))?)
    }
}

pub fn create(Create { class, args }: Create) -> Result<String, Fault> {
    Ok(format!("{}({})", name(&class)?, list(&args)?))
}

pub fn call(Call { object, method, args }: Call) -> Result<String, Fault> {
    let (method, args) = (callable_name(&method)?, list(&args)?);
    Ok(match object {
        Some(object) => format!("{}.{method}({args})", object.name()?),
        None => format!("{method}({args})"),
    })
}

pub fn get(Get { object, field }: Get) -> Result<String, Fault> {
    Ok(format!("{}.{}", object.name()?, name(&field)?))
}

pub fn set(Set { object, field, value }: Set) -> Result<String, Fault> {
    Ok(format!("{}.{} = {}", object.name()?, name(&field)?, literal(&value)?))
}

pub fn release(Release { object }: Release) -> Result<String, Fault> {
    Ok(format!("delete {}", object.name()?))
}

fn name(text: &str) -> Result<&str, Fault> {
    if text.starts_with(|it: char| it.is_alphabetic() || it == '$')
        && text.chars().all(is_word_character)
    {
        return Ok(text);
    }
    match parse_expression(text) {
        Ok(it) if matches!(it.kind, ExprKind::Name(_)) && it.span.end == text.len() => Ok(text),
        _ => Err(Fault::invalid_params(format_args!("`{text}` is no name"))),
    }
}

fn callable_name(text: &str) -> Result<&str, Fault> {
    let is_operator = text.strip_prefix("operator").is_some_and(|rest| {
        rest == "()"
            || rest.chars().all(|it| it.is_alphanumeric() || "+-*/%&|^~!<>=[]:_ ".contains(it))
    });
    if is_operator { Ok(text) } else { name(text) }
}

fn list(values: &[Value]) -> Result<String, Fault> {
    Ok(values.iter().map(literal).collect::<Result<Vec<_>, _>>()?.join(", "))
}

fn literal(value: &Value) -> Result<String, Fault> {
    Ok(match (value, value["object"].as_str(), value["expression"].as_str()) {
        (Value::Null, ..) => "nullptr".to_owned(),
        (Value::Bool(_) | Value::Number(_), ..) => value.to_string(),
        (Value::String(text), ..) => quote(text.as_bytes()),
        (Value::Array(items), ..) => format!("{{{}}}", list(items)?),
        (_, Some(object), _) => name(object)?.to_owned(),
        (_, _, Some(text)) => {
            let span = parse_expression(text).map_err(Fault::invalid_params)?.span;
            text[span.start..span.end].to_owned()
        }
        _ => {
            return Err(Fault::invalid_params(
                r#"an argument in braces has "object" or "expression""#,
            ));
        }
    })
}
