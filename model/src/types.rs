//! Types, and the operations that begin and end the life of their values.

use super::{
    CallbackType, Class, Derivation, Enum, Links, Protocols, Scalar, Standard, Stored,
    VirtualMethod,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct TypeDef<L: Links = Stored> {
    /// The type's identity across modules, streams and standard libraries: fully qualified, with no
    /// typedef, inline namespace or defaulted argument of a standard template. For example
    /// `unsigned long`, `const char*`, `int[3]`, `std::map<std::string, geo::Point>`.
    pub name: String,
    /// For a class, enum or standard type, what `typeid(T).name()` gives. Otherwise empty.
    pub mangled: String,
    /// The name means nothing in another module, as in an unnamed namespace.
    pub is_local: bool,
    /// Zero for `void`, functions and incomplete types. A reference has the size of a pointer.
    pub size: usize,
    pub align: usize,
    pub kind: TypeKind<L>,
    pub lifecycle: Lifecycle<L>,
    pub protocols: Option<Box<Protocols<L>>>,
    pub callback: Option<Box<CallbackType<L>>>,
    /// Listed for a class that has a `derivation`, and for its bases.
    pub virtuals: Vec<VirtualMethod<L>>,
    pub derivation: Option<Box<Derivation<L>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "", rename_all = "snake_case")]
pub enum TypeKind<L: Links = Stored> {
    Void,
    Scalar(Scalar),
    Enum(Enum),
    Pointer(Qualified<L>),
    LvalueReference(Qualified<L>),
    RvalueReference(Qualified<L>),
    /// `len` is `None` for `T[]`. The element's qualifiers stand on the array.
    Array {
        element: L::Type,
        len: Option<usize>,
    },
    Class(Box<Class<L>>),
    /// A class of the standard library, reached through its adapter and never through its fields.
    Standard(Box<Standard<L>>),
    /// What a function pointer points to.
    Function,
    /// A pointer to a data member, which is an offset, or to a member function.
    MemberPointer {
        is_function: bool,
    },
    /// Bytes that hold no pointer, such as a SIMD vector or a `_Complex`.
    Bytes,
    /// Declared and never defined in the headers.
    Incomplete,
    /// Anything else.
    Opaque,
}

/// A type with its top-level `const` and `volatile`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Qualified<L: Links = Stored> {
    pub ty: L::Type,
    pub is_const: bool,
    pub is_volatile: bool,
}

impl<L: Links> Qualified<L> {
    pub fn plain(ty: L::Type) -> Self {
        Qualified { ty, is_const: false, is_volatile: false }
    }
}

/// A special member function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "", rename_all = "snake_case")]
pub enum Special<L: Links = Stored> {
    /// Zeroing the storage, copying the bytes, or doing nothing, as the case may be.
    Trivial,
    Entry(L::Entry),
    /// With the reason, worded to follow "because", such as "it is deleted".
    Unavailable(String),
}

/// How values of a type are made, copied and destroyed. An array's members say only whether its
/// element's are trivial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Lifecycle<L: Links = Stored> {
    /// Value-initialises `result`.
    pub default_construct: Special<L>,
    /// Constructs `result` from `argv[0]`.
    pub copy_construct: Special<L>,
    pub move_construct: Special<L>,
    /// Assigns `argv[0]` to `this`. `result` has room for a pointer.
    pub copy_assign: Special<L>,
    pub move_assign: Special<L>,
    /// Runs the destructor of `this`.
    pub destroy: Special<L>,
    /// `delete this`, for a class with a virtual destructor or a destroying `operator delete`.
    pub delete: Option<L::Entry>,
    pub allocator: Allocator<L>,
}

/// Why a class has no special members in a module whose library neither holds nor passes it.
pub const NOT_HELD: &str = "the library only refers to it: name it in `instantiate`";

impl<L: Links> Lifecycle<L> {
    /// Whether the module has the code to make and destroy it, as far as C++ allows.
    pub fn is_held(&self) -> bool {
        [&self.default_construct, &self.copy_construct, &self.destroy]
            .iter()
            .all(|it| !matches!(it, Special::Unavailable(reason) if reason == NOT_HELD))
    }

    pub fn trivial() -> Self {
        Self::all(Special::Trivial)
    }

    pub fn unavailable(reason: &str) -> Self {
        Self::all(Special::Unavailable(reason.to_owned()))
    }

    fn all(special: Special<L>) -> Self {
        Lifecycle {
            default_construct: special.clone(),
            copy_construct: special.clone(),
            move_construct: special.clone(),
            copy_assign: special.clone(),
            move_assign: special.clone(),
            destroy: special,
            delete: None,
            allocator: Allocator::Global,
        }
    }
}

/// Where the library would get the memory for an object of a type.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "", rename_all = "snake_case")]
pub enum Allocator<L: Links = Stored> {
    /// The global `operator new`.
    Global,
    /// `malloc`, for the structs of a C header.
    Malloc,
    /// The class's own operators; the global ones stand in for `new[]` where it has none.
    /// `is_array_sized`: its `operator delete[]` takes a size, so `new[]` always writes a cookie.
    Own { single: Operators<L>, array: Option<Operators<L>>, is_array_sized: bool },
    /// The class has its own `operator delete`, and an `operator new` that needs more than a size.
    Placement,
}

/// A class's `operator new` and `operator delete`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Operators<L: Links = Stored> {
    /// Takes a `size_t` and returns a `void*`.
    pub allocate: L::Entry,
    /// Takes the `void*` and the `size_t`.
    pub deallocate: L::Entry,
}
