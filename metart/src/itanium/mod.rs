//! What the runtime takes from the Itanium C++ ABI: type information and vtables.

mod derived;
mod dynamic;
mod type_info;
mod vtable;

pub use crate::model::demangle_type;
pub use derived::is_subclass_vtable;
pub(crate) use derived::{DerivedClass, member_pointer, slot_of};
pub(crate) use dynamic::described_part;
pub use dynamic::{Dynamic, described_base, dynamic_type};
pub use type_info::TypeInfo;
pub(crate) use vtable::{primary_address_point, vtable_pointer};
