//! The runtime's errors as the exceptions of `metart._errors`.

use metart::{Error, ErrorKind};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

fn instantiate<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let classes = py.import("metart._errors")?;
    if let Some(thrown) = error.exception() {
        return classes.call_method1("thrown", (&thrown.type_name, &thrown.bases, &thrown.what));
    }
    let class = match error.kind() {
        ErrorKind::NotFound => "NotFoundError",
        ErrorKind::Mismatch | ErrorKind::Const | ErrorKind::Unavailable => "MismatchError",
        ErrorKind::Range => "RangeError",
        ErrorKind::Index => "BoundsError",
        ErrorKind::Null => "GoneError",
        ErrorKind::Pinned => "PinnedError",
        ErrorKind::Module => "ModuleError",
        ErrorKind::Refused | ErrorKind::Damaged | ErrorKind::Truncated => "StreamError",
        ErrorKind::OutOfMemory => return Err(PyMemoryError::new_err(error.to_string())),
        _ => "Error",
    };
    classes.call_method1(class, (error.message(),))
}

#[cold]
pub fn exception(error: Error) -> PyErr {
    Python::attach(|py| instantiate(py, &error).map_or_else(|failure| failure, PyErr::from_value))
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for metart::Result<T> {
    #[inline(always)]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(exception)
    }
}

/// The exception for an [`ErrorKind`], with a formatted message.
macro_rules! raised {
    ($kind:ident, $($message:tt)*) => {
        $crate::errors::exception(metart::Error::new(metart::ErrorKind::$kind, format!($($message)*)))
    };
}
pub(crate) use raised;

/// The name of a value's type, for a message.
pub fn type_name(value: &Bound<PyAny>) -> String {
    value.get_type().qualname().map_or_else(|_| "object".to_owned(), |name| name.to_string())
}
