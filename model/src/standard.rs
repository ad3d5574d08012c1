//! The standard library's classes: what each holds, and where.
//!
//! Invariant: a layout is given in offsets from the start of the object, so one description serves
//! libstdc++, its debug mode and libc++. Thunks appear only where the user's code must run.

use super::{Links, Operators, Qualified, Stored};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Standard<L: Links = Stored> {
    pub library: StandardLibrary,
    pub kind: StandardKind<L>,
    /// Puts `this` in order once it is loaded. A priority queue needs it, since its comparator may
    /// look at addresses.
    pub after_load: Option<L::Entry>,
    /// The seconds in one tick of a `chrono::duration`, as a numerator and a denominator.
    pub period: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StandardLibrary {
    /// libstdc++.
    Gnu,
    /// libc++.
    Llvm,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "", rename_all = "snake_case")]
pub enum StandardKind<L: Links = Stored> {
    /// A `basic_string`, or a `filesystem::path`.
    String {
        character: L::Type,
        is_path: bool,
        layout: StringLayout<L>,
    },
    /// Elements that something else owns.
    View {
        family: ViewFamily,
        element: Qualified<L>,
        layout: Slice,
    },
    Sequence {
        family: SequenceFamily,
        element: L::Type,
        storage: Storage<L>,
    },
    /// A set, or a map, whose `element` is then a pair.
    Associative {
        element: L::Type,
        keys: Keys<L>,
        storage: Storage<L>,
    },
    /// `vector<bool>`: the offsets of its words, its end (libstdc++) or length, and its capacity.
    BitVector {
        words: usize,
        end: usize,
        capacity: usize,
        upkeep: Upkeep<L>,
    },
    Bitset {
        bits: usize,
    },
    /// A class that is nothing but its parts. Its other bytes may be zero.
    Composite {
        family: CompositeFamily,
        parts: Vec<Part<L>>,
    },
    /// The value lies at offset 0, and `flag` is the offset of a `bool`.
    Optional {
        value: Qualified<L>,
        flag: usize,
    },
    /// The offsets of its value and its index, which is all ones if there is no value. An `expected`
    /// is a variant of its error and its value, in that order.
    Variant {
        alternatives: Vec<Qualified<L>>,
        value: usize,
        index: usize,
        index_size: usize,
    },
    /// Also `auto_ptr`. `deleter` is `None` for `std::default_delete`.
    UniquePtr {
        target: Qualified<L>,
        is_array: bool,
        pointer: usize,
        deleter: Option<Part<L>>,
    },
    /// A `shared_ptr` or a `weak_ptr`: a pointer, then a control block. `make_block` constructs the
    /// module's own kind of control block at `result`.
    SharedPtr {
        target: Qualified<L>,
        is_array: bool,
        is_weak: bool,
        make_block: L::Entry,
    },
    Iterator {
        element: Qualified<L>,
        layout: IteratorLayout,
    },
    /// `function`, `any`, `exception_ptr` or `thread`, whose content cannot be seen. It is empty if
    /// the word at `flag` is zero.
    Erased {
        flag: usize,
    },
    /// A mutex, a condition variable or the like, which a copy gets afresh.
    Lock,
    /// One that holds no pointer, such as a random engine. Its bytes are its value, to this library.
    /// Each range of `padding` is a start and an end.
    Bytes {
        padding: Vec<(usize, usize)>,
    },
    /// One with no adapter. The reason is worded to follow "because".
    Unsupported {
        reason: String,
    },
}

/// A member of a standard class.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Part<L: Links = Stored> {
    pub ty: Qualified<L>,
    pub offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ViewFamily {
    StringView,
    Span,
    InitializerList,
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
    /// Its one part is a `T[N]`. It has none if `N` is 0.
    Array,
    Complex,
    Atomic,
    Duration,
    TimePoint,
    /// Its one part is a `T*` that is never null.
    ReferenceWrapper,
    /// A stack or a queue: the container, then a priority queue's comparator.
    Adaptor,
    /// `reverse_iterator` or `move_iterator`. Its one part is the iterator beneath.
    IteratorAdaptor,
    /// `enable_shared_from_this`. Its one part is a `weak_ptr`.
    SharedFromThis,
    /// Its one part is the error of an `expected`.
    Unexpected,
    /// `monostate`, `less<T>`, `hash<T>` and the like, which have no parts.
    Empty,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "", rename_all = "snake_case")]
pub enum StringLayout<L: Links = Stored> {
    /// The library's usual short-string layout, with the global allocator.
    InPlace,
    /// `read` stores the address and the length of `this` in `result`. `make` constructs `result`
    /// from the characters at `argv[0]` and the `size_t` at `argv[1]`.
    Thunks { read: L::Entry, make: L::Entry },
}

/// The offset of a pointer to elements, and how their number is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slice {
    pub data: usize,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extent {
    /// The offset of a count.
    Count(usize),
    /// The offset of a pointer past the last element.
    End(usize),
    /// The count itself.
    Fixed(usize),
}

/// How a container keeps its elements.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Storage<L: Links = Stored> {
    pub shape: StorageKind,
    /// The size and alignment of a node, or of an element where there are no nodes.
    pub item_size: usize,
    pub item_align: usize,
    /// The element's offset in a node.
    pub value: usize,
    pub upkeep: Upkeep<L>,
}

impl<L: Links> Storage<L> {
    /// Whether it is the usual vector, which uses the global allocator and is three pointers: to its
    /// first element, past its last, and past its memory.
    pub fn is_vector(&self) -> bool {
        let slice = Slice { data: 0, extent: Extent::End(size_of::<usize>()) };
        self.shape == StorageKind::Array { slice, capacity: Some(2 * size_of::<usize>()) }
            && self.upkeep.allocator.is_none()
    }
}

/// What a container needs beyond its pointers and counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Upkeep<L: Links = Stored> {
    /// `None` for `std::allocator`.
    pub allocator: Option<CustomAllocator<L>>,
    /// The offset of the list of iterators that `_GLIBCXX_DEBUG` adds.
    pub debug: Option<usize>,
}

impl<L: Links> Upkeep<L> {
    pub fn has_stateful_allocator(&self) -> bool {
        self.allocator.is_some_and(|allocator| allocator.is_stateful)
    }
}

/// A container's own allocator. `this` is the container, and sizes count items, not bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct CustomAllocator<L: Links = Stored> {
    /// For nodes, or elements where there are no nodes.
    pub items: Operators<L>,
    /// For a hash table's buckets or a deque's map, which are pointers.
    pub table: Option<Operators<L>>,
    /// It has state, so only the container's constructor can make one.
    pub is_stateful: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StorageKind {
    /// A vector, or a valarray, which has no spare `capacity`.
    Array {
        slice: Slice,
        capacity: Option<usize>,
    },
    Deque(DequeShape),
    List(ListShape),
    /// `head` is the pointer to the first node.
    ForwardList {
        head: usize,
    },
    Tree(TreeShape),
    Hash(HashShape),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DequeShape {
    /// The first pointer of the map of blocks.
    pub map: usize,
    /// In libstdc++, two iterators. In libc++, the first element's index and the length.
    pub start: usize,
    pub finish: usize,
    /// Elements to a block.
    pub block_len: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListShape {
    pub sentinel: usize,
    /// The old libstdc++ ABI keeps none.
    pub len: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TreeShape {
    /// The node that `end()` points to.
    pub sentinel: usize,
    /// The pointer to the first node.
    pub first: usize,
    pub len: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HashShape {
    pub buckets: usize,
    pub bucket_count: usize,
    /// The pointer to the first node of all. `tr1` has none: each bucket is a list of its own.
    pub head: Option<usize>,
    pub len: usize,
    pub max_load_factor: usize,
    /// libstdc++'s length at which to grow.
    pub next_resize: Option<usize>,
    /// libstdc++'s room for a table of one bucket.
    pub single_bucket: Option<usize>,
    /// In a node: the pointer to the next, and the key's hash if it is kept.
    pub next: usize,
    pub hash: Option<usize>,
}

/// What makes a container a set or a map. The key lies at the start of each element.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Keys<L: Links = Stored> {
    pub key: L::Type,
    /// A map's value, within the element.
    pub mapped: Option<Part<L>>,
    pub is_multi: bool,
    /// The comparator, or the hash and the equality, less those that are empty classes.
    pub functors: Vec<Part<L>>,
    /// Otherwise the reason why keys cannot be compared, worded to follow "because".
    pub lookup: Result<Lookup<L>, String>,
}

/// The thunks that find a key's place. A functor's `this` is the container, and `argv` are keys.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "", rename_all = "snake_case")]
pub enum Lookup<L: Links = Stored> {
    /// `attach` and `detach` are the library's own balancing, with the sentinel for `this`. `argv`
    /// is the node itself, then for `attach` its parent and, if it is a left child, any address.
    Ordered {
        less: L::Entry,
        attach: L::Entry,
        detach: L::Entry,
    },
    Hashed {
        hash: L::Entry,
        equal: L::Entry,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IteratorLayout {
    pub walks: Walks,
    /// The pointer to the element or its node.
    pub pointer: usize,
    /// The element's offset from that.
    pub value: usize,
    pub debug: Option<DebugIterator>,
}

/// The containers that an iterator can point into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Walks {
    /// A vector, a string or a span.
    Array,
    Deque,
    List,
    ForwardList,
    Tree,
    Hash,
    /// A `tr1` table, whose iterators also point to a bucket.
    Buckets,
}

/// What `_GLIBCXX_DEBUG` adds to an iterator: its container's address, and links to its fellows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DebugIterator {
    pub offset: usize,
    pub is_const: bool,
}
