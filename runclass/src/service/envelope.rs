//! JSON-RPC 2.0 itself: requests, notifications, batches and error codes.

use crate::failure::Failure;
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::fmt::Display;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;

/// The request was understood, and `data` tells why it failed.
const FAILED: i32 = -32000;

#[derive(Debug, Serialize)]
pub struct Fault {
    code: i32,
    message: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    data: Value,
}

impl Fault {
    fn new(code: i32, message: impl Display) -> Fault {
        Fault { code, message: message.to_string(), data: Value::Null }
    }

    pub fn unknown_method(method: &str) -> Fault {
        Fault::new(METHOD_NOT_FOUND, format_args!("there is no method `{method}`"))
    }

    pub fn invalid_params(cause: impl Display) -> Fault {
        Fault::new(INVALID_PARAMS, cause)
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Fault {
        self.data[name] = value.into();
        self
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Fault {
        Fault { data: json!(failure), ..Fault::new(FAILED, &failure) }
    }
}

#[derive(Serialize)]
struct Response {
    jsonrpc: &'static str,
    id: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Fault>,
}

impl Response {
    fn new(id: Value, outcome: Result<Value, Fault>) -> Response {
        let (result, error) = outcome.map_or_else(|it| (None, Some(it)), |it| (Some(it), None));
        Response { jsonrpc: "2.0", id, result, error }
    }
}

/// Has `call` answer each request in `message`, and gives the reply as one line.
pub fn reply(
    message: &[u8],
    mut call: impl FnMut(&str, Value) -> Result<Value, Fault>,
) -> Option<Vec<u8>> {
    let encoded = match serde_json::from_slice(message) {
        Ok(Value::Array(batch)) if !batch.is_empty() => {
            let responses: Vec<_> =
                batch.into_iter().filter_map(|it| respond(it, &mut call)).collect();
            serde_json::to_vec(&Some(responses).filter(|it| !it.is_empty())?)
        }
        Ok(request) => serde_json::to_vec(&respond(request, &mut call)?),
        Err(cause) => {
            let message = match message.len() as u64 >= super::MAX_MESSAGE_BYTES {
                true => format!("a message holds less than {} bytes", super::MAX_MESSAGE_BYTES),
                false => format!("this is no JSON: {cause}"),
            };
            serde_json::to_vec(&Response::new(Value::Null, Err(Fault::new(PARSE_ERROR, message))))
        }
    };
    let mut line = encoded.ok()?;
    line.push(b'\n');
    Some(line)
}

fn respond(
    mut request: Value,
    call: &mut impl FnMut(&str, Value) -> Result<Value, Fault>,
) -> Option<Response> {
    let (id, params) =
        (request.get_mut("id").map(Value::take), request.get_mut("params").map(Value::take));
    let invalid = |id, cause| Some(Response::new(id, Err(Fault::new(INVALID_REQUEST, cause))));
    if matches!(id, Some(Value::Bool(_) | Value::Array(_) | Value::Object(_))) {
        return invalid(Value::Null, r#"an "id" is a string, a number or null"#);
    }
    let Some(method) = request["method"].as_str().filter(|_| request["jsonrpc"] == "2.0") else {
        return invalid(id.unwrap_or_default(), r#"a request has "jsonrpc": "2.0" and a "method""#);
    };
    if params.as_ref().is_some_and(|it| !it.is_object() && !it.is_array()) {
        return invalid(id.unwrap_or_default(), r#""params" is an object or an array"#);
    }
    let params = params.filter(|it| it.as_array().is_none_or(|it| !it.is_empty()));
    let outcome = call(method, params.unwrap_or_else(|| Map::new().into()));
    Some(Response::new(id?, outcome))
}
