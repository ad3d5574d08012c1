//! What `metagen`, `runclass` and `ustream` promise as commands.

mod conventions;
mod failures;
mod outputs;
mod overwriting;
mod windows_files;
