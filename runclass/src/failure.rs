//! Why a statement or a request failed, in a form that crosses processes.

use crate::span::Span;
use serde::{Deserialize, Serialize};
use std::fmt;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// The cause of a [`FailureKind::Stopped`] that a person asked for.
pub const INTERRUPT: &str = "interrupt";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureKind {
    /// The line cannot be parsed.
    Syntax,
    /// No variable, class or member has that name.
    NotFound,
    /// The runtime refused: the arguments fit no overload, an object is const, and so on.
    Refused,
    Assertion,
    /// The library threw.
    Exception,
    /// The worker died, and its objects with it.
    Crash,
    /// The worker was ended, by Ctrl-C or at the time limit, and its objects with it.
    Stopped,
    /// A file, a module or a socket cannot be used.
    System,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// The part of the statement that is at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub span: Option<Span>,
    /// The exception's type and `what()`, or the name of the signal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// What came out of the library, in the process that runs that.
    #[serde(skip)]
    pub(crate) thrown: Option<metart::Error>,
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, message: impl Into<String>) -> Failure {
        Failure { kind, message: message.into(), span: None, cause: None, thrown: None }
    }

    pub(crate) fn syntax(message: impl Into<String>) -> Failure {
        Failure::new(FailureKind::Syntax, message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Failure {
        Failure::new(FailureKind::NotFound, message)
    }

    pub(crate) fn refused(message: impl Into<String>) -> Failure {
        Failure::new(FailureKind::Refused, message)
    }

    /// "cannot `action`: `cause`".
    pub(crate) fn cannot(action: impl fmt::Display, cause: impl fmt::Display) -> Failure {
        Failure::new(FailureKind::System, format!("cannot {action}: {cause}"))
    }

    /// Blames `span`, unless something within it is blamed already.
    pub(crate) fn at(mut self, span: Span) -> Failure {
        self.span.get_or_insert(span);
        self
    }

    /// Whether a person or another program ended the worker, so that the library is not at fault.
    pub(crate) fn is_interruption(&self) -> bool {
        let is_asked = |cause| matches!(cause, INTERRUPT | "SIGINT" | "SIGTERM" | "SIGHUP");
        self.lost_objects() && self.cause.as_deref().is_some_and(is_asked)
    }

    /// Whether the worker is gone.
    pub fn lost_objects(&self) -> bool {
        matches!(self.kind, FailureKind::Crash | FailureKind::Stopped)
    }
}

impl From<metart::Error> for Failure {
    fn from(error: metart::Error) -> Failure {
        if let Some(of_lambda) = error.downcast_ref::<Failure>() {
            return Failure { thrown: Some(error.clone()), ..of_lambda.clone() };
        }
        let kind = match error.kind() {
            metart::ErrorKind::NotFound => FailureKind::NotFound,
            metart::ErrorKind::Exception => FailureKind::Exception,
            metart::ErrorKind::Module => FailureKind::System,
            _ => FailureKind::Refused,
        };
        let cause = error.exception().map(|thrown| match &thrown.what {
            Some(what) => format!("{}: {what}", thrown.type_name),
            None => thrown.type_name.clone(),
        });
        let failure = Failure::new(kind, error.message());
        Failure { cause, thrown: error.was_thrown().then_some(error), ..failure }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

/// Blames a part of the statement for an error.
pub(crate) trait At<T> {
    fn at(self, span: Span) -> Result<T>;
}

impl<T, E: Into<Failure>> At<T> for Result<T, E> {
    fn at(self, span: Span) -> Result<T> {
        self.map_err(|error| error.into().at(span))
    }
}

/// "1 statement", "2 statements".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
