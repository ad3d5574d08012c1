//! Run-time reflection for C++ libraries that you cannot edit.

pub mod abi;
pub mod model;
