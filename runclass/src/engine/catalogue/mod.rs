//! What the libraries declare: listed, searched and described.

mod description;
mod listing;
mod text;

pub use description::{Description, describe};
pub use listing::{Listing, classes, globals, search};
pub use text::{overview, table};
