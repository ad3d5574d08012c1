//! The forms that a value can have, and what its pointers may lead to.

use super::{Shape, leak};
use crate::Codec;
use crate::memory::pointer_at;
use metart::model::{self, BufferAllocator, Repr, Scalar};
use metart::number::BitField;
use metart::standard::{Bits, Choice, Container, Cursor, Erased, SharedPtr, Text, View};
use metart::{Entry, Number, Type};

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

impl Sibling {
    /// # Safety
    /// `from` is the field that this was counted from, in a live object.
    pub unsafe fn read(self, from: *const u8) -> i128 {
        // SAFETY: the sibling lies in the same object.
        unsafe {
            let at = from.offset(self.distance);
            match self.bits {
                Some(bits) => bits.read(at, self.scalar.repr() == Repr::Signed),
                None => Number::read(self.scalar, at).to_integer().unwrap_or(-1),
            }
        }
    }

    /// # Safety
    /// As for [`Sibling::read`], and the object may be written.
    pub unsafe fn write(self, from: *mut u8, value: i128) {
        // SAFETY: the sibling lies in the same object.
        unsafe {
            let at = from.offset(self.distance);
            match self.bits {
                Some(bits) => bits.write(at, value),
                None => metart::number::write_bits(at, self.scalar.size(), value as u128),
            }
        }
    }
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
    /// # Safety
    /// `at` is such a union in a live object.
    pub unsafe fn index(&self, at: *const u8) -> Option<usize> {
        // SAFETY: passed on from the caller.
        self.case(unsafe { self.tag.read(at) })?
    }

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

    /// How many elements lie between `data` and the pointer at `end`.
    unsafe fn distance(&self, data: *const u8, end: *const u8) -> Option<usize> {
        // SAFETY: the caller names a pointer field.
        let bytes = unsafe { pointer_at(end) }.addr().checked_sub(data.addr())?;
        bytes.is_multiple_of(self.element().size).then(|| bytes / self.element().size)
    }

    /// How many elements its fields say that it has, unless that is no possible number.
    ///
    /// # Safety
    /// `at` is such a field in a live object, and is not null.
    pub unsafe fn count(&self, at: *const u8) -> Option<usize> {
        let size = self.element().size;
        // SAFETY: the siblings lie in the same object, and a terminated buffer has its zero.
        let count = unsafe {
            let data = pointer_at(at.add(self.offset));
            match &self.length {
                Length::Product { constant, factors } => factors
                    .iter()
                    .try_fold(*constant, |all, it| all.checked_mul(it.read(at).try_into().ok()?)),
                &Length::End(distance) => self.distance(data, at.offset(distance)),
                Length::Terminated => Some(terminated_len(data, size)),
            }
        };
        count.filter(|count| count.checked_mul(size).is_some_and(|bytes| bytes < 1 << 47))
    }

    /// How many elements its fields say that it has room for.
    ///
    /// # Safety
    /// As for [`Buffer::count`].
    pub unsafe fn room(&self, at: *const u8) -> Option<usize> {
        // SAFETY: the siblings lie in the same object.
        unsafe {
            match self.capacity? {
                Bound::Count(sibling) => sibling.read(at).try_into().ok(),
                Bound::End(end) => self.distance(pointer_at(at.add(self.offset)), at.offset(end)),
            }
        }
    }
}

/// How many characters of `width` bytes come before the first that is zero.
///
/// # Safety
/// There is such a zero.
pub unsafe fn terminated_len(text: *const u8, width: usize) -> usize {
    // SAFETY: the search stops at the zero.
    unsafe {
        match width {
            1 => std::ffi::CStr::from_ptr(text.cast()).count_bytes(),
            _ => (0..).take_while(|i| !crate::memory::is_zero(text.add(i * width), width)).count(),
        }
    }
}
