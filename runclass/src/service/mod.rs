//! The methods that `runclass serve` offers, over JSON-RPC 2.0.
//!
//! Invariant: whatever makes or changes an object becomes a statement, and so can be rebuilt,
//! logged and replayed.

pub mod envelope;
mod statements;

use crate::failure::Failure;
use crate::log::{Log, Strictness};
use crate::protocol::{Query, ResultFormat};
use crate::record;
use crate::session::{Session, Setup};
use crate::worker::Conditions;
use envelope::Fault;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The most that one message may hold.
pub const MAX_MESSAGE_BYTES: u64 = 64 << 20;

pub struct Service {
    session: Session,
    handles: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Eval {
    statement: String,
    /// Answer as the prompt would, and not with data.
    #[serde(default)]
    text: bool,
}

#[derive(Deserialize)]
struct Replay {
    #[serde(default)]
    log: Option<String>,
    #[serde(flatten)]
    strictness: Strictness,
}

impl Service {
    pub fn start(setup: Setup) -> Result<Service, Failure> {
        let session = Session::start(setup.pinned(), Conditions::default(), false)?;
        Ok(Service { session, handles: 0 })
    }

    /// The reply to a request or a batch. Notifications get none.
    pub fn reply(&mut self, message: &[u8]) -> Option<Vec<u8>> {
        envelope::reply(message, |method, params| self.call(method, params))
    }

    fn call(&mut self, method: &str, params: Value) -> Result<Value, Fault> {
        let statement = match method {
            "eval" => match parse(params)? {
                Eval { statement, text: true } => {
                    return self.execute(&statement, ResultFormat::Echo);
                }
                Eval { statement, .. } => statement,
            },
            "create" => statements::create(parse(params)?)?,
            "call" => statements::call(parse(params)?)?,
            "get" => statements::get(parse(params)?)?,
            "set" => statements::set(parse(params)?)?,
            "release" => statements::release(parse(params)?)?,
            "rebuild" => return self.execute("rebuild", ResultFormat::Echo),
            "history" => {
                return Ok(self.session.steps()?.iter().map(|it| &*it.statement).collect());
            }
            "log" => return Ok(json!({ "log": self.log()?.to_string() })),
            "replay" => return self.replay(parse(params)?),
            _ => {
                let query = parse_query(method, params)?;
                return self.session.query(query).map_err(|failure| self.fault(failure));
            }
        };
        let result = self
            .execute(&statement, ResultFormat::Data { handle: format!("${}", self.handles + 1) })?;
        self.handles += u64::from(result["value"].get("object").is_some());
        Ok(result)
    }

    fn execute(&mut self, statement: &str, format: ResultFormat) -> Result<Value, Fault> {
        let evaluated = self.session.execute(statement, format);
        if let Some(failure) = evaluated.failure {
            return Err(self.fault(failure).with("statement", statement));
        }
        let output = Some(self.session.output.take()).filter(|output| !output.is_empty());
        let texts = [("text", evaluated.text), ("output", output), ("note", evaluated.note)];
        let texts = texts.into_iter().filter_map(|(name, text)| Some((name, Value::from(text?))));
        Ok(texts.chain([("value", evaluated.data)]).collect())
    }

    fn fault(&mut self, failure: Failure) -> Fault {
        let fault = Fault::from(failure).with("output", self.session.output.take());
        fault.with("can_rebuild", self.session.can_rebuild())
    }

    fn log(&self) -> Result<Log, Failure> {
        record::record(&self.session.setup, self.session.steps()?)
    }

    fn replay(&self, Replay { log, strictness }: Replay) -> Result<Value, Fault> {
        let log = log.map_or_else(|| self.log().map(|log| log.to_string()), Ok)?;
        let log = Log::from_bytes(log.into()).map_err(|it| Failure::cannot("read the log", it))?;
        let replay = record::replay(&self.session.setup.unpinned(), &log, strictness)?;
        Ok(json!({ "statements": log.steps.len(), "difference": replay.first_difference() }))
    }
}

/// Runs the destructors, as nothing else would once the client has left.
impl Drop for Service {
    fn drop(&mut self) {
        _ = self.session.delete_objects();
    }
}

/// The question that a method stands for.
pub fn parse_query(method: &str, params: Value) -> Result<Query, Fault> {
    // Only from text does serde take a variant's fields by position too.
    match method {
        "modules" | "classes" | "globals" | "search" | "describe" | "objects" | "inspect"
        | "graph" | "complete" => serde_json::from_str(&json!({ method: params }).to_string())
            .map_err(Fault::invalid_params),
        _ => Err(Fault::unknown_method(method)),
    }
}

pub fn parse<T: DeserializeOwned>(params: Value) -> Result<T, Fault> {
    serde_json::from_value(params).map_err(Fault::invalid_params)
}
