//! Lists within lists of numbers, as an array.

use super::handle_in;
use metart::Type;
use metart::container::{Array, Dimensions, RawArray};
use metart::model::abi::MAX_RANK;
use metart::model::{Qualified, Scalar};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyTuple};

pub struct NestedNumbers {
    shape: Dimensions,
    /// In row-major order. Each is an `i64`, or each is an `f64`.
    bits: Vec<u64>,
    scalar: Scalar,
}

/// The items of a list or a tuple.
fn items<'py>(value: &Bound<'py, PyAny>) -> Option<Bound<'py, PyTuple>> {
    let list = value.cast::<PyList>().map(|it| it.to_tuple());
    list.ok().or_else(|| value.cast::<PyTuple>().ok().cloned())
}

fn is_integer(value: &Bound<PyAny>) -> bool {
    value.is_instance_of::<PyInt>()
        || (!value.is_instance_of::<PyFloat>() && value.hasattr("__index__").unwrap_or(false))
}

impl NestedNumbers {
    /// `None` if it has no number, or anything else, or lists of different lengths at one depth.
    pub fn of(value: &Bound<PyAny>) -> Option<NestedNumbers> {
        let (mut shape, mut level) = (Dimensions::new(), vec![value.clone()]);
        while let Some(first) = items(level.first()?).filter(|_| shape.len() < MAX_RANK) {
            let rows = level.iter().map(|it| items(it).filter(|row| row.len() == first.len()));
            level = rows.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
            shape.push(first.len() as isize);
        }
        let scalar = if level.iter().all(is_integer) { Scalar::Long } else { Scalar::Double };
        let bits = level.iter().map(|it| match scalar {
            _ if handle_in(it).is_some() => None,
            Scalar::Long => it.extract().ok().map(i64::cast_unsigned),
            _ => it.extract().ok().map(f64::to_bits),
        });
        Some(NestedNumbers { shape, bits: bits.collect::<Option<_>>()?, scalar })
    }

    pub fn array(&self) -> Array<'_> {
        let element =
            Qualified { is_const: true, ..Qualified::plain(Type::of_scalar(self.scalar)) };
        let first = self.bits.as_ptr().cast_mut().cast();
        // SAFETY: `of` has stored a number of that type for each element of the shape.
        unsafe { Array::new(RawArray::packed(element, first, self.shape.clone())) }
    }
}
