//! The outputs. Each reads the model and nothing else, less the C++, which reads its fragments too.

pub(crate) mod cpp;
pub(crate) mod depfile;
pub(crate) mod dot;
pub(crate) mod json;
pub(crate) mod markdown;
pub mod pyi;
pub(crate) mod starter;
