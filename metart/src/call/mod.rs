//! Calls: from an overload set and arguments to a [`Plan`], and from a plan to a result.
//!
//! Invariant: a call that C++ accepts picks the overload that C++ picks. Conversions that C++ lacks
//! are tried only where it would refuse the call, and no conversion loses a value.

mod arithmetic;
mod assign;
mod choose;
mod convert;
pub(crate) mod explain;
mod given;
mod length;
mod list;
mod method;
mod plan;
mod pointer;
mod rank;
mod run;
mod step;
mod user;

pub(crate) use arithmetic::bits_for;
pub(crate) use convert::{Condition, Search, related};
pub(crate) use given::Given;
pub(crate) use list::Items;
pub use method::Method;
pub(crate) use method::{Candidate, Construct, Native};
pub(crate) use plan::Source;
pub use plan::{Plan, Selected};
pub(crate) use pointer::is_same;
pub(crate) use rank::{Conversion, Rank};
pub(crate) use step::{Maker, Step};
