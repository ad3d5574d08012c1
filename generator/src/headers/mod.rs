//! Finds the user's headers, parses them, and tells which library each belongs to.

mod errors;
mod inputs;
mod origin;
mod parse;
mod style;

pub use inputs::find;
pub use origin::{Header, Headers, Origin};
pub use parse::{ParsedHeaders, SavedHeaders};
pub use style::has_stray_declarations;
