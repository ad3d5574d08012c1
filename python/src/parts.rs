//! Picks the C++ object for one base of a Python class that has several. See `metart._parts`.

use crate::cpython::{Arguments, class_of, own_class};
use metart::Type;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

/// A C++ base of the value's class that passes `is_wanted`, where its first C++ base does not.
fn further_base<'py>(
    value: &Bound<'py, PyAny>,
    is_wanted: &dyn Fn(Type) -> bool,
) -> Option<Bound<'py, PyAny>> {
    let class = Some(value.get_type()).filter(|it| own_class(it).is_none())?;
    let first = class_of(&class)?.ty();
    let is_further = |it: &Bound<PyAny>| {
        own_class(it).is_some_and(|it| !first.is_a(it.ty()) && is_wanted(it.ty()))
    };
    class.mro().into_iter().find(is_further).filter(|_| !is_wanted(first))
}

/// The part of `value` that is wanted, unless that is the value's own object or there is none.
#[inline]
pub fn find<'py>(
    value: &Bound<'py, PyAny>,
    is_wanted: &dyn Fn(Type) -> bool,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let part = |base| value.py().import("metart._parts")?.call_method1("part", (value, base));
    further_base(value, is_wanted).map(part).transpose()
}

/// Constructs the part for `base`. Returns `false` if that is the value's own object.
pub fn construct(value: &Bound<PyAny>, base: Type, arguments: Arguments) -> PyResult<bool> {
    let Some(base) = further_base(value, &|it| it.is_a(base)) else { return Ok(false) };
    let (py, keywords) = (value.py(), PyDict::new(value.py()));
    let (positional, named) =
        arguments.values.split_at(arguments.values.len() - arguments.keywords.len());
    arguments
        .keywords
        .iter()
        .zip(named)
        .try_for_each(|(name, value)| keywords.set_item(name, value))?;
    let all = PyTuple::new(py, Vec::from_iter([value, &base].into_iter().chain(positional)))?;
    py.import("metart._parts")?.call_method("part", all, Some(&keywords)).map(|_| true)
}
