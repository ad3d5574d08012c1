//! The handles of meta objects, each a pointer that may be null. `cbindgen.toml` declares them for C.

use metart::{Field, Method, Module, Type};

/// cbindgen:ignore
pub type metart_type = Option<Type>;

/// cbindgen:ignore
pub type metart_method = Option<Method>;

/// cbindgen:ignore
pub type metart_field = Option<Field>;

/// cbindgen:ignore
pub type metart_module = Option<Module>;
