//! The forms that a value can have, and what its pointers may lead to.

use super::{Shape, leak};
use crate::Codec;
use metart::model::{self, BufferAllocator, Scalar};
use metart::number::BitField;
use metart::standard::{Bits, Choice, Container, Cursor, Erased, SharedPtr, Text, View};
use metart::{Entry, Type};

pub enum Form {
    Number(Scalar),
    Enum(&'static model::Enum),
    Duration {
        count: Scalar,
        ratio: (usize, usize),
    },
    /// Its bytes are its value, while these facts about its layout hold.
    Bytes(Vec<String>),
    Record(Record),
    /// A lock, which a copy gets afresh.
    Fresh,
    Array {
        element: &'static Shape,
        len: usize,
    },
    Text {
        text: Text,
        character: &'static Shape,
    },
    Bits(Bits),
    Container(Collection),
    Choice {
        choice: Choice,
        alternatives: Vec<&'static Shape>,
    },
    Union(Union),
    /// A raw pointer, a reference or a `unique_ptr`.
    Pointer(Pointer),
    Shared {
        shared: SharedPtr,
        pointee: &'static Shape,
        alias: &'static Aim,
    },
    View {
        view: View,
        aim: &'static Aim,
    },
    Iterator {
        cursor: Cursor,
        aim: &'static Aim,
    },
    Buffer(Buffer),
    /// The elements that a buffer leads to.
    Run {
        element: &'static Shape,
    },
    Codec {
        codec: &'static dyn Codec,
        stand_in: &'static Shape,
    },
    Opaque(Opaque),
}

impl Form {
    pub(super) fn refused(cause: impl Into<String>) -> Form {
        Form::Opaque(Opaque { emptiness: Emptiness::Never, refusal: Refusal::skip(cause.into()) })
    }
}

/// Why something cannot be saved, and the `class.cfg` lines that would settle it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Refusal {
    /// Worded to follow "because".
    pub cause: String,
    /// One choice to a line.
    pub cure: String,
}

impl Refusal {
    const ALLOCATOR: &str =
        "allocator = \"malloc\"  # with one of those, if the library frees it with free";
    pub const SKIP: &str = "skip = true  # it is not saved, and loads with its default value";

    pub fn new(cause: String, cures: &[&str]) -> Refusal {
        let is_buffer = cures.iter().any(|it| it.starts_with("length"));
        let allocator = if is_buffer { &[Refusal::ALLOCATOR][..] } else { &[] };
        Refusal { cause, cure: [cures, allocator, &[Refusal::SKIP]].concat().join("\n") }
    }

    pub fn skip(cause: String) -> Refusal {
        Refusal::new(cause, &[])
    }
}

/// A value that can be saved only while it is empty.
pub struct Opaque {
    pub emptiness: Emptiness,
    pub refusal: Refusal,
}

pub enum Emptiness {
    Never,
    FirstWordIsZero,
    Erased(Erased),
}

/// A class with the fields of all its bases, or a standard class that is nothing but its parts.
#[derive(Default)]
pub struct Record {
    pub members: Vec<Member>,
    /// The offset and the value of each vtable pointer.
    pub vtables: Vec<(usize, usize)>,
    /// The `after_load` methods of the class and its bases, with their offsets. Bases come last.
    pub hooks: Vec<(usize, Entry)>,
    pub selves: Vec<SharedFromThis>,
}

impl Record {
    /// The members that a stream holds. Their order gives the indices of a route.
    pub fn stored(&self) -> impl Iterator<Item = &Member> + Clone {
        self.members.iter().filter(|member| !member.is_skipped)
    }
}

/// An `enable_shared_from_this` base, which is not stored: it learns of its owner on loading.
pub struct SharedFromThis {
    pub offset: usize,
    pub weak: SharedPtr,
    /// The offset of what it points to.
    pub target: usize,
}

#[derive(Clone)]
pub struct Member {
    /// The class that declares it, and that class's offset.
    pub owner: (Type, usize),
    pub name: String,
    pub was: &'static [String],
    pub offset: usize,
    pub shape: &'static Shape,
    pub bits: Option<BitField>,
    pub is_public: bool,
    pub is_compared: bool,
    pub is_skipped: bool,
}

impl Member {
    /// How many bytes it touches.
    pub fn len(&self) -> usize {
        self.bits.map_or(self.shape.size, BitField::len)
    }
}

pub struct Collection {
    pub container: Container,
    pub element: &'static Shape,
    /// With their offsets in the container.
    pub functors: Vec<(usize, &'static Shape)>,
}

impl Collection {
    /// Whether the order of the keys may depend on what pointers hold or lead to.
    pub fn has_linked_keys(&self) -> bool {
        let key = self.container.keys().map(|keys| Shape::of(keys.key));
        let functors = self.functors.iter().map(|&(_, functor)| functor);
        key.into_iter().chain(functors).any(|shape| shape.closure().has_links)
    }
}

/// An integer field, counted from another field of the same object.
#[derive(Clone, Copy)]
pub struct Sibling {
    pub distance: isize,
    pub scalar: Scalar,
    pub bits: Option<BitField>,
}

/// A union with a `tag`.
pub struct Union {
    pub tag: Sibling,
    /// The members that the cases name.
    pub members: Vec<Member>,
    /// The tag's values, each with an index into `members` unless it says that none is in use.
    pub cases: Vec<(i128, Option<usize>)>,
    /// The cases name every member, so any other tag means that none is in use.
    pub is_complete: bool,
}

impl Union {
    pub fn case(&self, tag: i128) -> Option<Option<usize>> {
        let found = self.cases.iter().find(|case| case.0 == tag).map(|case| case.1);
        found.or(self.is_complete.then_some(None))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    Raw,
    /// A raw pointer that `class.cfg` says leads to one object of its own type.
    Settled,
    Unique,
}

#[derive(Clone, Copy)]
pub struct Pointer {
    /// Of the raw pointer within the value.
    pub offset: usize,
    pub aim: &'static Aim,
    pub hold: Hold,
    pub is_reference: bool,
}

/// What a pointer may lead to. Pointers with one address and one aim have one id.
pub struct Aim {
    pub pointee: &'static Shape,
    pub role: Role,
}

pub enum Role {
    /// An object of its own, unless it turns out to lie inside something else.
    Object { is_polymorphic: bool },
    /// Likewise for elements, which as an entry have this shape.
    Elements(&'static Shape),
    /// Something that the graph holds or the program names. Otherwise it is refused.
    Borrowed { refusal: Refusal, may_be_literal: bool },
    /// An element of a container that the graph holds, or its end.
    Iterator(Cursor),
}

impl Aim {
    pub(super) fn borrowed(pointee: Type, refusal: Refusal, may_be_literal: bool) -> &'static Aim {
        leak(Aim { pointee: Shape::of(pointee), role: Role::Borrowed { refusal, may_be_literal } })
    }
}

/// A pointer with a `length`, an `end` or `string = true`.
pub struct Buffer {
    /// Of the raw pointer within the value.
    pub offset: usize,
    pub aim: &'static Aim,
    /// A [`Form::Run`].
    pub run: &'static Shape,
    pub length: Length,
    pub capacity: Option<Bound>,
    pub allocator: BufferAllocator,
    /// Those of the class's own allocator object, which overrule `allocator`.
    pub operators: Option<model::Operators<metart::Live>>,
    pub is_unique: bool,
}

pub enum Length {
    Product {
        constant: usize,
        factors: Vec<Sibling>,
    },
    /// The distance to a pointer past the last element.
    End(isize),
    /// A zero follows the elements, in room to spare.
    Terminated,
}

#[derive(Clone, Copy)]
pub enum Bound {
    Count(Sibling),
    End(isize),
}

impl Buffer {
    pub fn element(&self) -> &'static Shape {
        self.aim.pointee
    }
}
