//! The runtime's errors as the exceptions of `metart._errors`.

use metart::{Error, ErrorKind, Exception};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use std::sync::OnceLock;

/// For C++ exceptions, which need the classes that a higher layer makes.
pub struct Conversions {
    pub from_cpp: for<'py> fn(Python<'py>, &Error, &Exception) -> PyResult<Bound<'py, PyAny>>,
    pub to_cpp: fn(Python, &PyErr) -> Option<Error>,
}

static CONVERSIONS: OnceLock<Conversions> = OnceLock::new();

pub fn set_conversions(conversions: Conversions) {
    CONVERSIONS.get_or_init(|| conversions);
    metart::set_error_reporter(report);
}

/// What a callback has raised, to travel through the library. [`exception`] gives it back as itself.
/// An object of a library's exception class travels as that C++ class.
#[cold]
pub fn to_error(py: Python, raised: PyErr) -> Error {
    // The exception has to hold its traceback, which some versions of CPython keep beside it.
    let raised = PyErr::from_value(raised.into_value(py).into_bound(py).into_any());
    let thrown = CONVERSIONS.get().and_then(|it| (it.to_cpp)(py, &raised));
    thrown.unwrap_or_else(|| Error::foreign(raised))
}

/// Passes an error that no call can deliver to `sys.unraisablehook`, while there is one.
fn report(error: Error) {
    let message = error.to_string();
    let reported = Python::try_attach(|py| {
        // A destructor may run while another exception is on its way.
        let current = PyErr::take(py);
        exception(error).write_unraisable(py, None);
        current.into_iter().for_each(|it| it.restore(py));
    });
    if reported.is_none() {
        eprintln!("metart: a callback failed: {message}");
    }
}

fn instantiate<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    if let Some(raised) = error.downcast_ref::<PyErr>() {
        return Err(raised.clone_ref(py));
    }
    if let Some((thrown, conversions)) = error.exception().zip(CONVERSIONS.get()) {
        return (conversions.from_cpp)(py, error, thrown);
    }
    let classes = py.import("metart._errors")?;
    let class = match error.kind() {
        ErrorKind::NotFound => "NotFoundError",
        ErrorKind::Mismatch | ErrorKind::Const | ErrorKind::Unavailable => "MismatchError",
        ErrorKind::Range => "RangeError",
        ErrorKind::Index => "BoundsError",
        ErrorKind::Null => "GoneError",
        ErrorKind::Pinned => "PinnedError",
        ErrorKind::Module => "ModuleError",
        ErrorKind::Refused | ErrorKind::Damaged | ErrorKind::Truncated => "StreamError",
        ErrorKind::Timeout => "TimedOutError",
        ErrorKind::Disconnected => "DisconnectedError",
        ErrorKind::Diverged => "DivergedError",
        ErrorKind::LockLost => "LockLostError",
        ErrorKind::Denied => "DeniedError",
        ErrorKind::OutOfMemory => return Err(PyMemoryError::new_err(error.to_string())),
        _ => "Error",
    };
    classes.call_method1(class, (error.message(),))
}

#[cold]
pub fn exception(error: Error) -> PyErr {
    Python::attach(move |py| {
        instantiate(py, &{ error }).map_or_else(|failure| failure, PyErr::from_value)
    })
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
