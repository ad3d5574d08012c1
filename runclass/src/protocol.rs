//! What a session and its worker say to each other, as one line of JSON each.
//!
//! Invariant: every request gets one reply, a `Result` of what its variant names.

use crate::failure::Failure;
use crate::log::Fact;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Gives an [`Evaluated`].
    Evaluate {
        statement: String,
        answer: Answer,
    },
    Query(Query),
}

/// How a statement's value is wanted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    /// As a script prints it, which leaves out what is assigned.
    #[default]
    Text,
    /// As the prompt prints it.
    Echo,
    /// As JSON. An object is kept in the variable `handle`.
    Data { handle: String },
    /// Not at all, because the statement has run before. Nor is a file written again.
    Rerun,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Evaluated {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "serde_json::Value::is_null")]
    pub data: serde_json::Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// It belongs in the log: it is no mere look-up, and did not fail before it had done anything.
    pub is_step: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<Fact>,
}

impl From<Failure> for Evaluated {
    fn from(failure: Failure) -> Evaluated {
        Evaluated { failure: Some(failure), ..Evaluated::default() }
    }
}

/// A question that changes nothing. Remote clients ask these by the same names.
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
    },
    Describe {
        name: String,
    },
    Objects {},
    Inspect {
        expression: String,
        #[serde(default)]
        start: usize,
        count: Option<usize>,
    },
    Graph {
        expression: Option<String>,
    },
    /// Gives a [`Completion`] for the end of `line`.
    Complete {
        line: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModuleName {
    pub name: String,
    pub version: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Completion {
    /// The start of the word that a candidate replaces.
    pub word: String,
    pub candidates: Vec<String>,
    /// The overloads of the call that is open.
    pub signatures: Vec<String>,
}
