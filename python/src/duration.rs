//! A `datetime.timedelta` as a `std::chrono::duration`.

use crate::cpython::PERMIT;
use crate::errors::OrRaise;
use metart::Type;
use metart::managed::Handle;
use pyo3::prelude::*;

/// The length of a `timedelta`. `None` for any other value.
pub fn microseconds(value: &Bound<PyAny>) -> PyResult<Option<i128>> {
    let timedelta = value.py().import("datetime")?.getattr("timedelta")?;
    let length = || value.floor_div(timedelta.getattr("resolution")?)?.extract();
    value.is_instance(&timedelta)?.then(length).transpose()
}

/// The first duration among `types` that holds `value` exactly, if it is a `timedelta` for one.
pub fn convert(value: &Bound<PyAny>, types: &[Type]) -> PyResult<Option<Handle>> {
    microseconds(value)?.and_then(|it| Handle::duration(PERMIT, it, types)).transpose().or_raise()
}
