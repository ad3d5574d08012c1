//! Runs the user's compiler: to check the generated code, to mangle names, and to make a `.so`.

mod job;
mod link;
mod mangle;
mod precompile;
mod trial;
mod undefined;

pub use job::{Job, Outcome};
pub use link::{is_output, share_statics};
pub use mangle::mangle;
pub use precompile::precompile;
pub use trial::{Goal, Trial};
