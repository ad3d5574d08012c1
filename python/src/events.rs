//! Observers, and the descriptor that signals their events.

use crate::cpython::{self, AnyResult, PERMIT, UnderGil};
use crate::errors::{OrRaise, raised, to_error};
use crate::results;
use metart_remote::events::{self, UpdateArgument};
use metart_remote::wait;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use std::cell::RefCell;
use std::os::fd::AsRawFd;
use std::time::Duration;

/// A change that has been applied to an object.
#[pyclass(frozen, module = "metart")]
struct Update(events::Update);

fn argument<'py>(py: Python<'py>, value: &UpdateArgument) -> AnyResult<'py> {
    match value {
        UpdateArgument::Null => py.None().into_bound_py_any(py),
        UpdateArgument::Bool(value) => value.into_bound_py_any(py),
        UpdateArgument::Integer(value) => value.into_bound_py_any(py),
        UpdateArgument::Real(value) => value.into_bound_py_any(py),
        UpdateArgument::Text(bytes) => cpython::text(py, bytes),
        UpdateArgument::List(items) => arguments(py, items)?.into_bound_py_any(py),
        UpdateArgument::Stream(bytes) => {
            results::to_python(py, ustream::handles::load(PERMIT, bytes).or_raise()?)
        }
        UpdateArgument::Other(text) => text.into_bound_py_any(py),
    }
}

fn arguments<'py>(py: Python<'py>, values: &[UpdateArgument]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    values.iter().map(|it| argument(py, it)).collect()
}

#[pymethods]
impl Update {
    /// Counts the object's updates from 1. It is the same in every process.
    #[getter]
    fn number(&self) -> u64 {
        self.0.number
    }

    /// `call`, `set`, `assign`, `set_item`, `insert`, `erase`, `clear` or `reload`.
    #[getter]
    fn kind(&self) -> &str {
        &self.0.kind
    }

    /// The method or the field, if there is one.
    #[getter]
    fn name(&self) -> &str {
        &self.0.name
    }

    /// The part that it was applied to, such as `items[3]`. It is empty for the whole object.
    #[getter]
    fn target(&self) -> &str {
        &self.0.target
    }

    #[getter]
    fn args<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, arguments(py, &self.0.args)?)
    }

    /// Whether it was made through the observed replica or connection.
    #[getter]
    fn is_local(&self) -> bool {
        self.0.is_local
    }

    /// What the library threw, or why it could not be applied.
    #[getter]
    fn error(&self) -> Option<&str> {
        self.0.error.as_deref()
    }

    fn __repr__(&self) -> String {
        format!("<Update {}>", self.0)
    }
}

/// An observer, until it is cancelled or dropped.
#[pyclass(frozen, module = "metart._native")]
pub struct Observer(UnderGil<RefCell<Option<events::Subscription>>>);

#[pymethods]
impl Observer {
    fn cancel(&self, py: Python) {
        drop(self.0.get(py).take());
    }
}

pub type Callback = Box<dyn FnMut(&events::Update) -> metart::Result<()>>;

/// An observer that calls `callback`. `subscribe` attaches it to a replica or a connection.
pub fn observer(
    callback: &Bound<PyAny>,
    subscribe: impl FnOnce(Callback) -> metart::Result<events::Subscription>,
) -> PyResult<Observer> {
    if !callback.is_callable() {
        return Err(raised!(Mismatch, "an observer is a callable that takes the update"));
    }
    let (py, callback) = (callback.py(), callback.clone().unbind());
    let call = move |update: &events::Update| {
        Python::attach(|py| {
            callback.call1(py, (Update(update.clone()),)).map(drop).map_err(|it| to_error(py, it))
        })
    };
    Ok(Observer(UnderGil::new(py, Some(subscribe(Box::new(call)).or_raise()?).into())))
}

pub fn duration(seconds: f64) -> PyResult<Duration> {
    // A year stands for any longer time, which a clock could not add.
    let limited = if seconds > 3e7 { 3e7 } else { seconds };
    Duration::try_from_secs_f64(limited)
        .map_err(|_| raised!(Range, "{seconds} is no number of seconds"))
}

#[pyfunction]
fn poll(timeout: Option<f64>) -> PyResult<usize> {
    events::poll(timeout.map(duration).transpose()?).or_raise()
}

#[pyfunction]
fn fileno() -> PyResult<i32> {
    events::descriptor().map(|it| it.as_raw_fd()).or_raise()
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    cpython::share_observers(module.py());
    wait::set_hooks(wait::Hooks {
        unlocked: |action| {
            // The interpreter may be ending, and then there is no lock to release.
            if Python::try_attach(|py| py.detach(&mut *action)).is_none() {
                action()
            }
        },
        check_interrupt: || {
            Python::try_attach(|py| py.check_signals().map_err(|it| to_error(py, it)))
                .unwrap_or(Ok(()))
        },
    });
    module.add_class::<Update>()?;
    module.add_class::<Observer>()?;
    add_functions!(module: poll, fileno)
}
