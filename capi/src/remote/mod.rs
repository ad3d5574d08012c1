//! What only `libmetart_remote.so` has, from which cbindgen writes `metart_remote_c.h`.

pub mod proxy;
pub mod value;
