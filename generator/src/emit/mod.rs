//! The outputs. Each reads the model and nothing else.

pub mod dot;
pub mod json;
pub mod markdown;
pub mod pyi;
