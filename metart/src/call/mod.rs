//! Calls: from an overload set and arguments to a [`CallPlan`], and from a plan to a result.
//!
//! Invariant: a call that C++ accepts picks the overload that C++ picks. Conversions that C++ lacks
//! are tried only where it would refuse the call, and no conversion loses a value.

mod arg_info;
mod arithmetic;
mod assign;
mod bind;
mod cache;
mod callable;
mod choose;
mod convert;
pub(crate) mod explain;
mod instance;
mod length;
mod list;
mod method;
mod plan;
mod pointer;
mod rank;
mod run;
mod standard;
mod standard_list;
mod step;
mod user;

pub(crate) use arg_info::ArgInfo;
pub use bind::{Parameter, Passing};
pub(crate) use convert::{ConversionSearch, related};
pub(crate) use length::is_length_of;
pub(crate) use list::ItemConverter;
pub use method::Method;
pub(crate) use method::{Candidate, Construct, Native};
pub use plan::{CallPlan, SelectedPlan};
pub(crate) use rank::{Conversion, Rank};
pub(crate) use step::ConversionStep;
