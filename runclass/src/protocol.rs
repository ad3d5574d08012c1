//! What a session and its worker say to each other, as JSON. A stream may follow it.
//!
//! Invariant: every request gets one reply, a `Result` of what its variant names.

use crate::failure::Failure;
use crate::log::Fact;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A message begins with the lengths of its JSON and of its stream.
const HEADER_LEN: usize = 16;

pub fn encode(
    json: &impl Serialize,
    stream: &[u8],
    message: &mut Vec<u8>,
) -> serde_json::Result<()> {
    message.clear();
    message.resize(HEADER_LEN, 0);
    serde_json::to_writer(&mut *message, json)?;
    let lengths = [message.len() - HEADER_LEN, stream.len()].map(|it| (it as u64).to_le_bytes());
    message[..HEADER_LEN].copy_from_slice(lengths.as_flattened());
    message.extend_from_slice(stream);
    Ok(())
}

fn lengths(message: &[u8]) -> Option<[usize; 2]> {
    let (words, _) = message.get(..HEADER_LEN)?.as_chunks();
    Some([0, 1].map(|at| u64::from_le_bytes(words[at]) as usize))
}

/// How many more bytes the start of a message needs, at least.
pub fn missing(start: &[u8]) -> usize {
    let [json, stream] = lengths(start).unwrap_or_default();
    HEADER_LEN.saturating_add(json).saturating_add(stream).saturating_sub(start.len())
}

/// For a message of which nothing is [`missing`].
pub fn decode<T: DeserializeOwned>(message: &[u8]) -> serde_json::Result<(T, &[u8])> {
    let [json, _] = lengths(message).unwrap_or_default();
    let (json, stream) = message[HEADER_LEN..].split_at(json);
    Ok((serde_json::from_slice(json)?, stream))
}

/// A reply of a server's worker, with what the library printed meanwhile.
#[derive(Serialize, Deserialize)]
pub struct Printed {
    #[serde(with = "serde_bytes")]
    pub printed: Vec<u8>,
    #[serde(with = "serde_bytes")]
    pub reply: Vec<u8>,
}

/// The variable for the object that is published under this name.
pub fn variable_for(name: &str) -> String {
    let word = name.replace(|it| !crate::syntax::is_word_character(it), "_");
    let is_reserved = word.starts_with(char::is_numeric) || crate::syntax::is_keyword(&word);
    if is_reserved { format!("_{word}") } else { word }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Gives an [`Evaluated`]. The stream of a `load` comes with it, and that of a `save` with the
    /// reply.
    Evaluate {
        statement: String,
        format: ResultFormat,
    },
    Query(Query),
    /// Gives a [`Changed`], since this was last asked. Rows are marked by it from then on.
    Changes,
    /// Applies what has arrived for the replicas. Gives whether anything has.
    Follow,
}

/// The form in which a statement's value is returned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum ResultFormat {
    /// As a script prints it, which leaves out what is assigned.
    #[default]
    Text,
    /// As the prompt prints it.
    Echo,
    /// As JSON. An object is kept in the variable `handle`.
    Data { handle: String },
    /// Not returned, because the statement has run before. Nor is a file written again.
    Rerun,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Evaluated {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// A remark of RunClass's own, which is no part of the result.
    #[serde(skip)]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "serde_json::Value::is_null")]
    pub data: serde_json::Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// It belongs in the log: it is more than a look-up, and did not fail before it had any effect.
    pub is_step: bool,
    /// It has deleted every variable.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_reset: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<Fact>,
}

impl From<Failure> for Evaluated {
    fn from(failure: Failure) -> Evaluated {
        Evaluated { failure: Some(failure), ..Evaluated::default() }
    }
}

/// A question that changes nothing. Remote clients ask most of these by the same names.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Query {
    /// Gives a list of [`ModuleName`].
    Modules {},
    Classes {},
    /// The enums, free functions and global variables.
    Globals {},
    Search {
        text: String,
        /// Of the best matches. The default is all.
        #[serde(default)]
        count: Option<usize>,
    },
    Describe {
        name: String,
    },
    Objects {},
    Inspect {
        expression: String,
        #[serde(default)]
        start: usize,
        #[serde(default)]
        count: Option<usize>,
        /// The rows that it is shown under. A change that is reached only through those does not
        /// count as its own.
        #[serde(default)]
        above: Vec<String>,
    },
    Graph {
        #[serde(default)]
        expression: Option<String>,
        /// Of the nearest objects.
        #[serde(default)]
        count: Option<usize>,
    },
    /// Gives a [`Completion`] for the end of `line`.
    Complete {
        line: String,
    },
    /// Gives a name like `stem` that a new variable can have, and that is not among `taken`.
    UnusedName {
        stem: String,
        taken: Vec<String>,
    },
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Changed {
    /// Each with whether something in it, or that it leads to, has changed.
    pub variables: Vec<(String, bool)>,
    /// Some values were not compared.
    pub is_cut: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Completion {
    /// The start of the word that a candidate replaces.
    pub word: String,
    pub candidates: Vec<String>,
    /// The overloads of the call that is open.
    pub signatures: Vec<String>,
}
