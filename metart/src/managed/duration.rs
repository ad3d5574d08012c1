//! A front end's span of time as a `std::chrono::duration`.

use super::parameters::bare;
use super::{Handle, Permit};
use crate::error::error;
use crate::model::{CompositeFamily, Repr, Scalar};
use crate::standard::Adapter;
use crate::{Arg, Result, Type, container};

/// The duration that a parameter takes, and the type of its count.
fn duration_of(param: Type) -> Option<(Type, Scalar)> {
    match bare(param).adapter()? {
        Adapter::Composite(CompositeFamily::Duration, [count]) => {
            Some((bare(param), count.ty.ty.scalar()?))
        }
        _ => None,
    }
}

impl Handle {
    /// The first duration among `params` that holds this time exactly. `None` if none is a duration.
    pub fn duration(permit: Permit, microseconds: i128, params: &[Type]) -> Option<Result<Handle>> {
        let mut durations = params.iter().copied().filter_map(duration_of).peekable();
        let first = durations.peek()?.0;
        let count = |(ty, scalar): (Type, Scalar)| {
            let (numerator, denominator) = container::tick(ty);
            let scaled = microseconds.checked_mul(denominator as i128)?;
            let tick = numerator as i128 * 1_000_000;
            match scalar.repr() {
                Repr::Float => Some((ty, Arg::real(scaled as f64 / tick as f64))),
                _ => (scaled % tick == 0).then(|| (ty, Arg::integer(scaled / tick))),
            }
        };
        let Some((ty, count)) = durations.find_map(count) else {
            let seconds = microseconds as f64 / 1e6;
            let message = format!("{seconds} s is no whole number of ticks of a `{first}`");
            return Some(Err(error!(Range, "{message}: round it first")));
        };
        Some(Handle::blank(permit, ty).and_then(|it| it.assign(&count.into()).map(|()| it)))
    }
}
