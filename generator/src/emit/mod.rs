//! The outputs. Each reads the model and nothing else.

pub mod pyi;
