//! The errors here are the runtime's.

/// A [`metart::Error`] of a kind, with a formatted message.
macro_rules! error {
    ($kind:ident, $($message:tt)*) => {
        metart::Error::new(metart::ErrorKind::$kind, format!($($message)*))
    };
}
pub(crate) use error;
