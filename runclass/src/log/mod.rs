//! The log as data: its text, and how two runs are compared and merged. `record` makes the runs.
//!
//! Invariant: a step holds only the state that it changed, so the expected value of a field is the
//! last one in the log.

mod compare;
mod format;
mod latest;
mod stability;
mod steps;

pub use compare::{Comparison, Difference, Strictness, non_negative};
pub use latest::parents;
pub use stability::{keep_marks, merge};
pub use steps::{
    CALL, ERROR, Fact, FactKind, Input, Log, ModuleName, RESULT, STOPPED, Step, UNSTABLE,
};

#[cfg(test)]
mod tests;
