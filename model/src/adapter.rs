//! Adapters: how a class is read and built through its own interface, instead of its fields.
//!
//! metagen compiles the C++ of a `[class]` table into the entries here. `docs/adapters.md` has the keys.

use super::{Links, Qualified, Stored};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "", rename_all = "snake_case")]
pub enum ClassAdapter<L: Links = Stored> {
    Container(ContainerAdapter<L>),
    Choice(ChoiceAdapter<L>),
    Pointer(PointerAdapter<L>),
    StandIn(StandInAdapter<L>),
}

/// A sequence, a string, a set or a map.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ContainerAdapter<L: Links = Stored> {
    pub kind: ContainerKind,
    /// The order of its elements means nothing.
    pub is_hashed: bool,
    /// Its keys may repeat.
    pub is_multi: bool,
    /// Those of a map are `std::pair`s.
    pub elements: ElementAccess<L>,
    pub state: Option<ContainerState<L>>,
    /// Makes `this` stop sharing its elements with its copies.
    pub detach: Option<L::Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ContainerKind {
    Sequence,
    String,
    Set,
    Map,
}

/// What a container holds beyond its elements, such as a ring's capacity.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ContainerState<L: Links = Stored> {
    pub ty: L::Type,
    /// Constructs that of `this` in `result`.
    pub get: L::Entry,
    /// Constructs one in `result` that suits as many elements as the `size_t` at `argv[0]` says.
    pub default: Option<L::Entry>,
}

/// The entries that read the elements of an object, and that make an object out of elements.
///
/// `fill` and `resize` construct the object in `result`. `argv[0]` is the number of elements, as a
/// `size_t`, and `argv[1]` the state, if the class has any. At least one of the two exists.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ElementAccess<L: Links = Stored> {
    pub element: L::Type,
    /// Otherwise `fill` gives each element, or each value of a map, its default value.
    pub is_movable: bool,
    /// Reports the elements of `this` to the [`crate::abi::Listing`] at `argv[0]`.
    pub list: L::Entry,
    /// Moves from the array of elements at `argv[2]`. Stores in `argv[0]` how many the object has kept.
    pub fill: Option<L::Entry>,
    /// Makes elements that are there to be overwritten, and reports them to the listing at `argv[2]`.
    pub resize: Option<L::Entry>,
    /// Adds one element to `this`, with the same two arguments first. It is moved from `argv[2]`, or for
    /// a map from the key there and the value at `argv[3]`.
    pub add: Option<L::Entry>,
    /// Stores in `result` the address of the first element of `this` that has the key at `argv[0]`, or null.
    /// For an entry of a map that is not laid out as a pair, it stores [`crate::abi::NO_PAIR`].
    pub find: Option<L::Entry>,
}

/// An optional or a variant. Each alternative is handled as a container of one element.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ChoiceAdapter<L: Links = Stored> {
    pub is_optional: bool,
    /// Stores the index of the alternative of `this` in `result`, as a `size_t`. One that is out of
    /// range means none.
    pub index: L::Entry,
    pub alternatives: Vec<ElementAccess<L>>,
}

/// A smart pointer. Its default constructor makes a null one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct PointerAdapter<L: Links = Stored> {
    pub kind: PointerKind,
    pub target: Qualified<L>,
    /// Stores the raw pointer of `this` in `result`. That of an expired weak pointer is null.
    pub get: L::Entry,
    /// Constructs an owner in `result`, for the raw pointer at `argv[0]`. A weak pointer has none, nor
    /// has a pointer to an incomplete class.
    pub adopt: Option<L::Entry>,
    /// Constructs in `result` a pointer to the raw pointer at `argv[1]`, which shares the ownership of
    /// the pointer at `argv[0]`. That may be of any instantiation of the same template.
    pub alias: Option<L::Entry>,
    /// For a shared pointer: stores how many own the object of `this` in `result`, as a `size_t`. It
    /// stores zero if the class does not tell.
    pub use_count: Option<L::Entry>,
    /// Throws if `adopt` could not make an owner like `this`, as when that has a custom deleter.
    pub check: Option<L::Entry>,
    /// The pointers that convert to this one: those to its nearest derived classes or, for a weak
    /// pointer, the one that locking it gives. Each entry constructs `result` from `argv[0]`.
    pub sources: Vec<(L::Type, L::Entry)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PointerKind {
    Unique,
    Shared,
    /// The object counts its own owners, so any number of them can be made from a raw pointer.
    Intrusive,
    Weak,
}

/// A class that is saved as a value of another type.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct StandInAdapter<L: Links = Stored> {
    pub stand_in: L::Type,
    /// Constructs the stand-in for `this` in `result`.
    pub save: L::Entry,
    /// Constructs the object in `result`, from the stand-in at `argv[0]`.
    pub load: L::Entry,
}

/// A class whose elements lie in memory as a strided array, such as a matrix or an image.
///
/// Each entry takes an [`crate::abi::ArrayLayout`] at `argv[0]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ArrayAdapter<L: Links = Stored> {
    /// The type of its elements, or the types that an object chooses from at run time.
    pub elements: Vec<L::Type>,
    /// Not even an object that may be written lets its elements be.
    pub is_const: bool,
    /// Fills the layout in from `this`.
    pub describe: L::Entry,
    /// Gives `this`, which is new, the layout's shape and element type. It may give it another, or throw.
    pub reshape: Option<L::Entry>,
    /// Constructs an object in `result` over the layout's memory. It may do otherwise, or throw.
    pub view: Option<L::Entry>,
}

/// A class that a parameter uses to refer to an object of another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ReferenceAdapter<L: Links = Stored> {
    pub target: Qualified<L>,
    /// Constructs `result` from the target at `argv[0]`.
    pub construct: L::Entry,
}

/// What a refusal can tell of a class that has no adapter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AdapterHint {
    /// It has the interface for this value of `as`.
    Kind(String),
    /// Why its shipped adapter does not apply, worded to follow "because".
    Withdrawn(String),
}
