//! A client for `runclass serve`.

use crate::failure::{Failure, Result};
use metart_remote::poll::Polled;
use serde::Deserialize;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

/// A connection to `runclass serve`. Its objects are destroyed when it is dropped.
///
/// Arguments and results are JSON. An object comes as a handle, which later calls take as it is.
///
/// ```no_run
/// let mut client = runclass::Client::connect("bstree.sock")?;
/// let tree = client.create("BSTree", &[])?;
/// client.call(&tree, "insert", &["pear".into()])?;
/// assert_eq!(client.get(&tree, "count_")?, 1);
/// # Ok::<(), runclass::Failure>(())
/// ```
#[derive(Debug)]
pub struct Client {
    socket: BufReader<Polled>,
    line: Vec<u8>,
}

#[derive(Deserialize)]
struct Response {
    #[serde(default)]
    result: Value,
    error: Option<Value>,
}

impl Client {
    pub fn connect(path: impl AsRef<Path>) -> Result<Client> {
        let path = path.as_ref();
        let socket = UnixStream::connect(path).map_err(|cause| {
            Failure::cannot(format_args!("connect to {}", path.display()), cause)
        })?;
        Ok(Client { socket: BufReader::new(Polled(socket)), line: Vec::new() })
    }

    /// The value of a statement.
    pub fn eval(&mut self, statement: &str) -> Result<Value> {
        self.value("eval", json!({ "statement": statement }))
    }

    pub fn create(&mut self, class: &str, args: &[Value]) -> Result<Value> {
        self.value("create", json!({ "class": class, "args": args }))
    }

    /// Calls a method or, if `object` is null, a static or free function by its qualified name.
    pub fn call(&mut self, object: &Value, method: &str, args: &[Value]) -> Result<Value> {
        self.value("call", json!({ "object": object, "method": method, "args": args }))
    }

    pub fn get(&mut self, object: &Value, field: &str) -> Result<Value> {
        self.value("get", json!({ "object": object, "field": field }))
    }

    pub fn set(&mut self, object: &Value, field: &str, value: &Value) -> Result<()> {
        self.value("set", json!({ "object": object, "field": field, "value": value })).map(drop)
    }

    /// Gives a handle up. Its object goes once nothing else needs it.
    pub fn release(&mut self, object: &Value) -> Result<()> {
        self.value("release", json!({ "object": object })).map(drop)
    }

    fn value(&mut self, method: &str, params: Value) -> Result<Value> {
        Ok(self.request(method, params)?["value"].take())
    }

    /// The whole result of any method of the protocol.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        let response = self.exchange(method, params);
        let Response { result, error } =
            response.map_err(|it| Failure::cannot("reach the server", it))?;
        let Some(mut error) = error else { return Ok(result) };
        Err(serde_json::from_value(error["data"].take())
            .unwrap_or_else(|_| Failure::refused(error["message"].as_str().unwrap_or_default())))
    }

    fn exchange(&mut self, method: &str, params: Value) -> std::io::Result<Response> {
        #[derive(serde::Serialize)]
        struct Request<'a> {
            jsonrpc: &'a str,
            id: u8,
            method: &'a str,
            params: Value,
        }
        self.line.clear();
        serde_json::to_writer(&mut self.line, &Request { jsonrpc: "2.0", id: 1, method, params })?;
        self.line.push(b'\n');
        self.socket.get_mut().0.write_all(&self.line)?;
        self.line.clear();
        self.socket.read_until(b'\n', &mut self.line)?;
        Ok(serde_json::from_slice(&self.line)?)
    }
}
