//! The standard library's classes, by what they hold and not by how.

use super::{Links, Qualified, Stored};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Standard<L: Links = Stored> {
    pub kind: StandardKind<L>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "", rename_all = "snake_case")]
pub enum StandardKind<L: Links = Stored> {
    String {
        character: L::Type,
    },
    StringView {
        character: L::Type,
    },
    Path,
    Span {
        element: Qualified<L>,
        extent: Option<usize>,
    },
    InitializerList {
        element: L::Type,
    },
    Sequence {
        family: SequenceFamily,
        element: L::Type,
    },
    /// `vector<bool>`.
    BitVector,
    Bitset {
        bits: usize,
    },
    /// A set, or a map if `mapped` is given. `element` is its `value_type`, and `functors` are its
    /// comparator, or its hash and its equality.
    Associative {
        is_hashed: bool,
        is_multi: bool,
        key: L::Type,
        mapped: Option<L::Type>,
        element: L::Type,
        functors: Vec<L::Type>,
    },
    /// A class that is nothing but its parts, each at a fixed offset.
    Composite {
        family: CompositeFamily,
        parts: Vec<Qualified<L>>,
    },
    Optional {
        value: L::Type,
    },
    Variant {
        alternatives: Vec<L::Type>,
    },
    /// `deleter` is `None` for `std::default_delete`.
    UniquePtr {
        target: Qualified<L>,
        is_array: bool,
        deleter: Option<L::Type>,
    },
    SharedPtr {
        target: Qualified<L>,
        is_array: bool,
    },
    WeakPtr {
        target: Qualified<L>,
    },
    EnableSharedFromThis {
        target: L::Type,
    },
    Iterator {
        element: Qualified<L>,
    },
    Function,
    /// A mutex, a condition variable or the like, which a copy gets afresh.
    Lock,
    /// One with no adapter. If it holds no pointer, its bytes are its value.
    Other {
        holds_pointer: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SequenceFamily {
    Vector,
    Deque,
    List,
    ForwardList,
    Valarray,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CompositeFamily {
    Pair,
    Tuple,
    /// Its one part is a `T[N]`.
    Array,
    Complex,
    Atomic,
    Duration,
    TimePoint,
    /// Its one part is a `T&`.
    ReferenceWrapper,
    /// A stack or a queue: the container, then a priority queue's comparator.
    Adaptor,
    /// `monostate`, `less<T>`, `hash<T>` and the like, which have no parts.
    Empty,
}
