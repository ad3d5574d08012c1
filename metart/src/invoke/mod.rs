//! Enters a function of the library, once its overload has been chosen.
//!
//! | Path | The parameters' types are checked | File |
//! |---|---|---|
//! | General | One by one, at each call | `callee.rs` |
//! | Cached | By comparing the arguments' shapes with those of an earlier call | `cached.rs` |
//! | Bound | Once, against the types that the caller declares | `binding.rs` |

mod binding;
mod cached;
mod callee;
mod conversion;

pub use binding::Binding;
pub(crate) use cached::MatchedCall;
pub use cached::{ArgStorage, CachedArg, CachedCall, MAX_CACHED_PARAMETERS};
pub(crate) use callee::{Callee, result_shape};
pub use conversion::{ArgConversion, ConvertedArg};
