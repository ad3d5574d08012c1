//! Calls: from an overload set and arguments to a [`Plan`], and from a plan to a result.
//!
//! Invariant: a call that C++ accepts picks the overload that C++ picks. Conversions that C++ lacks
//! are tried only where it would refuse the call, and no conversion loses a value.

mod arithmetic;
mod assign;
mod bind;
mod choose;
mod convert;
mod explain;
mod list;
mod method;
mod outline;
mod plan;
mod pointer;
mod rank;
mod run;
mod step;
mod temporaries;
mod user;

pub(crate) use arithmetic::bits_for;
pub use bind::{Binding, Bound, Parameter, Passing, Scalars};
pub(crate) use convert::{Search, related};
pub(crate) use explain::some_of;
pub(crate) use list::Items;
pub use method::Method;
pub(crate) use method::{Candidate, Native};
pub use outline::{Filling, Outline, Way};
pub use plan::{Plan, Selected, Shortcut};
pub(crate) use rank::{Conversion, Rank};
pub(crate) use step::{Maker, Step};
pub(crate) use temporaries::{Temporaries, is_view};
