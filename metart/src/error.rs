//! The one error type of the runtime, whatever language it is reached from.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for callers that act on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No class, member or function has that name.
    NotFound,
    /// The arguments or the object have the wrong type, or fit more than one overload.
    Mismatch,
    /// A value does not fit the type that it is meant for.
    Range,
    /// An index or a key that a container does not have.
    Index,
    /// A write through a const view.
    Const,
    /// A null pointer where an object is needed.
    Null,
    /// Described, but not possible: a deleted method, an abstract class.
    Unavailable,
    /// The library threw: see [`Error::exception`].
    Exception,
    /// A module cannot be loaded or used.
    Module,
    OutOfMemory,
    /// A container cannot change while its memory is lent out.
    Pinned,
    /// A fault in metart itself.
    Internal,
    /// An object that would not come back right, and so is not saved.
    Refused,
    /// Stored data that is not what was written.
    Damaged,
    /// Stored data that stops before its end.
    Truncated,
    /// A file, pipe or stream failed.
    Io,
}

/// A C++ exception that was caught on its way out of the library.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exception {
    pub type_name: String,
    /// The names of all of its bases, nearest first.
    pub bases: Vec<String>,
    /// `what()`, if it is a `std::exception`.
    pub what: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    exception: Option<Exception>,
}

/// A failure, with a message that names the cause and the cure.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Box::new(Details { kind, message: message.into(), exception: None }))
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn exception(&self) -> Option<&Exception> {
        self.0.exception.as_ref()
    }

    /// Puts `context` and a colon before the message.
    #[cold]
    pub fn context(mut self, context: impl fmt::Display) -> Error {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }
}

impl From<Exception> for Error {
    fn from(exception: Exception) -> Error {
        let message = match &exception.what {
            Some(what) => format!("the library threw {}: {what}", exception.type_name),
            None => format!("the library threw {}", exception.type_name),
        };
        Error(Box::new(Details { kind: ErrorKind::Exception, message, exception: Some(exception) }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

/// The message as it is, since `main` and `unwrap` show this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind(), self.message())
    }
}

impl std::error::Error for Error {}

/// An [`Error`] of a kind, with a formatted message.
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($message)*))
    };
}
pub(crate) use error;

/// Enough to choose from, and few enough to read.
const MAX_LISTED: usize = 24;

/// The first of `items`, and how many more there are.
pub(crate) fn some_of(items: impl Iterator<Item = String>, separator: &str) -> String {
    let mut items: Vec<_> = items.collect();
    if items.len() > MAX_LISTED {
        let more = items.drain(MAX_LISTED..).count();
        items.push(format!("and {more} more"));
    }
    items.join(separator)
}
