//! Finds the modules that are linked in, loads others, and registers their names.
//!
//! Invariant: a module that has been registered is never unloaded, so no object outlives its code.

// Trusted to map a file that nothing changes meanwhile.
#[allow(unsafe_code)]
mod file;
// Trusted with what the dynamic loader says of the images in memory.
#[allow(unsafe_code)]
mod images;
// Trusted with the dynamic tables of the libraries in memory, and with their slots for functions.
#[allow(unsafe_code)]
pub(crate) mod libraries;
// Trusted to run the static constructors only of a file that the user has asked for.
#[allow(unsafe_code)]
mod load;
pub(crate) mod registry;
mod statics;
mod synthetic;

pub(crate) use images::read_unwatched;
pub use images::{Segment, segment_of, segments, segments_epoch};
pub use load::{Requirement, load, load_matching};
pub use registry::{derived_classes, modules};
pub use statics::{Static, static_at, static_named, static_pointers};
