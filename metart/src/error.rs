//! The one error type of the runtime, whatever language it is reached from.

use std::any::Any;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, Mutex};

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
    /// A callback failed in its own language: see [`Error::downcast_ref`].
    Callback,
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
    /// No answer came in time. What was asked for may or may not have happened.
    Timeout,
    /// A server or a broker cannot be reached, or has lost the objects.
    Disconnected,
    /// A server does not allow it, or a broker does not accept the credentials.
    Denied,
    /// A replica no longer equals the others, and has stopped.
    Diverged,
    /// Another replica has broken the lock of one that was idle for too long.
    LockLost,
}

/// A C++ exception that was caught on its way out of the library.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exception {
    pub type_name: String,
    /// The names of all of its bases, nearest first.
    pub bases: Vec<String>,
    /// Its `what()`, or else whatever its class offers as a message.
    pub what: Option<String>,
}

type Shared = Arc<dyn Any + Send + Sync>;

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    exception: Option<Exception>,
    /// The C++ exception itself, which only `guard` understands.
    held: Option<Shared>,
    /// What the error is in a callback's own language.
    payload: Option<Shared>,
    was_thrown: bool,
}

impl PartialEq for Details {
    fn eq(&self, other: &Details) -> bool {
        (self.kind, &self.message, &self.exception)
            == (other.kind, &other.message, &other.exception)
    }
}

impl Eq for Details {}

// Nothing changes what an error shares, but for taking a panic out under its lock.
impl UnwindSafe for Details {}
impl RefUnwindSafe for Details {}

struct Panic(Mutex<Option<Box<dyn Any + Send>>>);

/// A failure, with a message that names the cause and the cure.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        let (message, exception, held, payload) = (message.into(), None, None, None);
        Error(Box::new(Details { kind, message, exception, held, payload, was_thrown: false }))
    }

    /// A callback's own error, which [`Error::downcast_ref`] gives back.
    pub fn foreign(error: impl std::error::Error + Send + Sync + 'static) -> Error {
        Error::new(ErrorKind::Callback, error.to_string()).with_payload(error)
    }

    /// A callback's panic, which [`Error::take_panic`] gives back.
    pub fn from_panic(panic: Box<dyn Any + Send>) -> Error {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Error::new(ErrorKind::Callback, format!("a callback panicked: {text}"))
            .with_payload(Panic(Mutex::new(Some(panic))))
    }

    /// The same error, which now carries `payload` for [`Error::downcast_ref`].
    pub fn with_payload(mut self, payload: impl Any + Send + Sync) -> Error {
        self.0.payload = Some(Arc::new(payload));
        self
    }

    /// The same exception, with a message that does not blame the library.
    pub fn thrown_by_callback(mut self) -> Error {
        self.0.message = self.0.message.replacen("the library", "the callback", 1);
        self
    }

    pub fn downcast_ref<T: Any>(&self) -> Option<&T> {
        self.0.payload.as_ref()?.downcast_ref()
    }

    /// The argument for `std::panic::resume_unwind`. Only the first call gets it.
    pub fn take_panic(&self) -> Option<Box<dyn Any + Send>> {
        self.downcast_ref::<Panic>()?.0.lock().ok()?.take()
    }

    /// Whether it came out of the library's code, which has therefore run. A callback's error keeps
    /// its own kind, so the kind does not tell.
    pub fn was_thrown(&self) -> bool {
        self.0.was_thrown
    }

    pub(crate) fn thrown_out(mut self) -> Error {
        self.0.was_thrown = true;
        self
    }

    pub(crate) fn holding(mut self, exception: Shared) -> Error {
        self.0.held = Some(exception);
        self
    }

    pub(crate) fn held_exception(&self) -> Option<&Shared> {
        self.0.held.as_ref()
    }

    pub(crate) fn followed_by(mut self, detail: &str) -> Error {
        self.0.message = format!("{}: {detail}", self.0.message);
        self
    }

    pub(crate) fn with_what(self, what: String) -> Error {
        let Some(exception) = self.0.exception.clone() else { return self };
        let renamed = Error::from(Exception { what: Some(what), ..exception }).0;
        Error(Box::new(Details {
            message: renamed.message,
            exception: renamed.exception,
            ..*self.0
        }))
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
        let mut error = Error::new(ErrorKind::Exception, message).thrown_out();
        error.0.exception = Some(exception);
        error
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
