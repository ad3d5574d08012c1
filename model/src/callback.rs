//! How C++ calls code of another language: through a virtual method, or through a callable.

use super::{Function, Links, Special, Stored};
use serde::{Deserialize, Serialize};

/// What a function pointer points to, or a `std::function`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct CallbackType<L: Links = Stored> {
    /// Its `operator()`. For a function type, the entry's target is left for the pointer.
    pub function: Function<L>,
    /// For a function type, the address of an [`crate::abi::Callback`]'s entry function. For a
    /// `std::function`, a thunk that constructs one at `result` around the `Callback` at `this`.
    pub enter: Result<L::Entry, String>,
}

/// A virtual method that a class declares, other than its destructor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct VirtualMethod<L: Links = Stored> {
    /// Whatever its access, it has an entry, whose target is left for the pointer to member.
    pub function: Function<L>,
    /// Its index in the class's primary vtable.
    pub slot: usize,
    /// The address of the entry function for an override, or the reason why there can be none.
    pub enter: Result<L::Entry, String>,
}

/// What it takes to make an object of a class that derives from this one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Derivation<L: Links = Stored> {
    /// Those that only a derived class may call: the protected ones, or all of an abstract class.
    pub constructors: Vec<Function<L>>,
    /// Runs a protected destructor. For a virtual one, the entry's target is left for its code.
    pub destroy: Special<L>,
    /// The final overrider of each virtual method.
    pub overriders: Vec<Overrider<L>>,
    /// A virtual base may share its vtable pointer with another of these, which is then the longer.
    pub vtables: Vec<Vtable<L>>,
}

/// Where a base lies in an object.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct BaseLocation<L: Links = Stored> {
    /// Casts `this` to the virtual base that `offset` counts from.
    pub virtual_base: Option<L::Entry>,
    pub offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Overrider<L: Links = Stored> {
    pub class: L::Type,
    /// Into that class's [`crate::TypeDef::virtuals`].
    pub index: usize,
    pub location: BaseLocation<L>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Vtable<L: Links = Stored> {
    pub location: BaseLocation<L>,
    pub slots: Vec<VtableSlot<L>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub enum VtableSlot<L: Links = Stored> {
    Destructor,
    /// The destructor that also frees the object.
    DeletingDestructor,
    Method {
        /// Into [`Derivation::overriders`].
        overrider: usize,
        /// The class that its callers expect, where the overrider's result is covariant.
        result_base: Option<L::Type>,
    },
}
