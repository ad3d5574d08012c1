//! Makes the errors of streams.

use metart::{Error, ErrorKind};
use std::fmt::Display;

/// An [`Error`] of a kind, with a formatted message.
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        metart::Error::new(metart::ErrorKind::$kind, format!($($message)*))
    };
}
pub(crate) use error;

#[cold]
#[inline(never)]
pub(crate) fn damaged(cause: &str) -> Error {
    error!(Damaged, "the stream is damaged: {cause}")
}

#[cold]
pub(crate) fn io(action: impl Display, cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot {action}: {cause}"))
}

/// Says which field or pointer could not be loaded. Damage belongs to the stream, and not to that.
#[cold]
pub(crate) fn blame(error: Error, what: impl Display) -> Error {
    if error.kind() == ErrorKind::Damaged { error } else { error.context(what) }
}
