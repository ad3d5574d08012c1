//! Types, and the operations that begin and end the life of their values.

use super::{Class, Links, Protocols, Source, Standard, Stored};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicBool, Ordering};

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

macro_rules! scalars {
    ($($variant:ident $name:literal $size:literal $repr:expr;)*) => {
        /// The arithmetic types, and `std::nullptr_t`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Scalar { $($variant),* }

        impl Scalar {
            pub const ALL: &[Scalar] = &[$(Scalar::$variant),*];

            /// The [`TypeDef::name`] of this type.
            pub const fn name(self) -> &'static str {
                match self { $(Scalar::$variant => $name),* }
            }

            /// Also its alignment.
            pub const fn size(self) -> usize {
                match self { $(Scalar::$variant => $size),* }
            }

            #[inline]
            pub fn repr(self) -> Repr {
                match self { $(Scalar::$variant => $repr),* }
            }
        }
    };
}

/// How a scalar's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repr {
    Bool,
    Signed,
    Unsigned,
    Float,
    Null,
}

/// The platform's ABI fixes it. A module lists the `wchar_t` of `-fshort-wchar` as `char16_t`.
const WCHAR_REPR: Repr = if cfg!(target_arch = "aarch64") { Repr::Unsigned } else { Repr::Signed };

/// A process has one `char`: the platform's, until a module says how it was compiled.
static CHAR_IS_SIGNED: AtomicBool = AtomicBool::new(std::ffi::c_char::MIN != 0);

impl Scalar {
    pub(crate) fn set_char_is_signed(is_signed: bool) {
        CHAR_IS_SIGNED.store(is_signed, Ordering::Relaxed);
    }
}

scalars! {
    Bool "bool" 1 Repr::Bool;
    Char "char" 1 if CHAR_IS_SIGNED.load(Ordering::Relaxed) { Repr::Signed } else { Repr::Unsigned };
    SignedChar "signed char" 1 Repr::Signed;
    UnsignedChar "unsigned char" 1 Repr::Unsigned;
    Short "short" 2 Repr::Signed;
    UnsignedShort "unsigned short" 2 Repr::Unsigned;
    Int "int" 4 Repr::Signed;
    UnsignedInt "unsigned int" 4 Repr::Unsigned;
    Long "long" 8 Repr::Signed;
    UnsignedLong "unsigned long" 8 Repr::Unsigned;
    LongLong "long long" 8 Repr::Signed;
    UnsignedLongLong "unsigned long long" 8 Repr::Unsigned;
    Int128 "__int128" 16 Repr::Signed;
    UnsignedInt128 "unsigned __int128" 16 Repr::Unsigned;
    Wchar "wchar_t" 4 WCHAR_REPR;
    Char8 "char8_t" 1 Repr::Unsigned;
    Char16 "char16_t" 2 Repr::Unsigned;
    Char32 "char32_t" 4 Repr::Unsigned;
    Float "float" 4 Repr::Float;
    Double "double" 8 Repr::Float;
    LongDouble "long double" 16 Repr::Float;
    Nullptr "std::nullptr_t" 8 Repr::Null;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enum {
    pub underlying: Scalar,
    pub is_scoped: bool,
    /// The underlying type is fixed, so the enum can hold each of its values.
    pub is_fixed: bool,
    /// Declared by the library itself, rather than described because something refers to it.
    pub is_own: bool,
    pub enumerators: Vec<Enumerator>,
    pub source: Source,
}

impl Enum {
    pub fn names(&self) -> Vec<&str> {
        self.enumerators.iter().map(|it| it.name.as_str()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enumerator {
    pub name: String,
    pub value: i128,
    pub doc: String,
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

impl<L: Links> Lifecycle<L> {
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
