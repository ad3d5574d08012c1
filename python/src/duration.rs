//! A `datetime.timedelta` as a `std::chrono::duration`.

use crate::cpython::PERMIT;
use crate::errors::{OrRaise, raised};
use metart::managed::Handle;
use metart::managed::parameters::bare;
use metart::model::{CompositeFamily, Repr};
use metart::standard::Adapter;
use metart::{Arg, Type, container};
use pyo3::prelude::*;

/// The first duration among `types` that holds `value` exactly, if it is a `timedelta` for one.
pub fn convert(value: &Bound<PyAny>, types: &[Type]) -> PyResult<Option<Handle>> {
    let duration = |&param: &Type| match bare(param).adapter()? {
        Adapter::Composite(CompositeFamily::Duration, [count]) => {
            Some((bare(param), count.ty.ty.scalar()?))
        }
        _ => None,
    };
    let durations: Vec<_> = types.iter().filter_map(duration).collect();
    let Some(&(first, _)) = durations.first() else { return Ok(None) };
    let timedelta = value.py().import("datetime")?.getattr("timedelta")?;
    if !value.is_instance(&timedelta)? {
        return Ok(None);
    }
    let microseconds = value.floor_div(timedelta.getattr("resolution")?)?;
    for (ty, scalar) in durations {
        let (numerator, denominator) = container::tick(ty);
        let (scaled, tick) = (microseconds.mul(denominator)?, numerator as u128 * 1_000_000);
        let count = match scalar.repr() {
            Repr::Float => Arg::real(scaled.div(tick)?.extract()?),
            _ if scaled.rem(tick)?.is_truthy()? => continue,
            _ => Arg::integer(scaled.floor_div(tick)?.extract()?),
        };
        let made = Handle::blank(PERMIT, ty).or_raise()?;
        made.assign(&count.into()).or_raise()?;
        return Ok(Some(made));
    }
    Err(raised!(Range, "{value} is no whole number of ticks of a `{first}`: round it first"))
}
