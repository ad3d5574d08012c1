//! What only `libmetart_remote.so` has, from which cbindgen writes `metart_remote_c.h`.

pub mod events;
pub mod proxy;
pub mod replica;
pub mod value;
