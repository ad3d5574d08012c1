//! The kinds of layout, and what their pointers may lead to.

use super::{Codec, Layout, Proof};
use crate::bits::BitField;
use crate::model::{self, BufferAllocator, Scalar};
use crate::standard::{Bits, Choice, Container, Cursor, SharedPtr, Text, View};
use crate::sync::leak;
use crate::{Entry, Live, Static, Type};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

pub enum LayoutKind {
    Number(Scalar),
    Enum(&'static model::Enum),
    Duration {
        count: Scalar,
        ratio: (usize, usize),
    },
    Bytes(Bytes),
    Record(Record),
    /// A lock, which a copy gets new.
    Lock,
    Array {
        element: &'static Layout,
        len: usize,
    },
    Text {
        text: Text,
        character: &'static Layout,
    },
    LiveArray(LiveArray),
    Bits(Bits),
    Container(Collection),
    Choice {
        choice: Choice,
        alternatives: Vec<&'static Layout>,
    },
    Union(Union),
    /// A raw pointer, a reference or a `unique_ptr`.
    Pointer(Pointer),
    Shared {
        shared: SharedPtr,
        element: &'static Layout,
        alias: &'static Pointee,
    },
    View {
        view: View,
        pointee: &'static Pointee,
    },
    Iterator {
        cursor: Cursor,
        pointee: &'static Pointee,
    },
    Buffer(Buffer),
    /// The elements that a buffer leads to.
    BufferElements {
        element: &'static Layout,
    },
    Codec {
        codec: &'static dyn Codec,
        stand_in: &'static Layout,
    },
    Adapted(super::Adapted),
    Opaque(Opaque),
}

impl LayoutKind {
    pub(super) fn refused(cause: impl Into<String>) -> LayoutKind {
        LayoutKind::Opaque(Opaque { content_word: None, cause: cause.into() })
    }
}

/// A value that is its bytes, such as a union of numbers or a random engine.
#[derive(Default)]
pub struct Bytes {
    /// Where each number lies and what it means. Two types with equal facts share their bytes.
    pub facts: Vec<String>,
    /// The start and the end of each run of padding.
    pub padding: Vec<(usize, usize)>,
    /// Whether an address may hide in it.
    pub storage: Option<HiddenAddress>,
}

/// How likely it is that numbers or bytes hold an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HiddenAddress {
    /// Their type says so, so any address counts.
    Declared,
    /// They may be data, so only an address that could hardly be a coincidence counts.
    Possible,
    /// Likewise, and they may be a text with anything after its end.
    PossibleText,
}

/// A value that can be saved only while it is empty.
pub struct Opaque {
    /// The offset of a word that is zero while it is empty. `None` if it never is.
    pub content_word: Option<usize>,
    /// Why not otherwise, worded to follow "because".
    pub cause: String,
}

/// A class with the fields of all its bases, or a standard class that is nothing but its parts.
#[derive(Default)]
pub struct Record {
    pub members: Vec<Member>,
    /// The offset and the value of each vtable pointer.
    pub vtables: Vec<(usize, usize)>,
    /// The `after_load` methods of the class and its bases, with their offsets. Bases come last.
    pub hooks: Vec<(usize, Entry)>,
    pub shared_from_this: Vec<SharedFromThis>,
}

impl Record {
    /// The members that a stream holds. Their order gives the indices by which a stream locates a member.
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
    /// `None` for a part of a standard class.
    pub field: Option<&'static model::Field<Live>>,
    pub name: String,
    pub was: &'static [String],
    pub offset: usize,
    pub layout: &'static Layout,
    pub bits: Option<BitField>,
    pub is_public: bool,
    pub is_compared: bool,
    pub is_skipped: bool,
}

impl Member {
    /// If it is a number or an enum, the means to read and write it, counted from itself.
    pub fn as_integer(&self) -> Option<SiblingField> {
        Some(SiblingField {
            distance: 0,
            scalar: self.layout.ty.storage_scalar()?,
            bits: self.bits,
            expression: None,
        })
    }

    /// How many bytes it touches.
    pub fn size(&self) -> usize {
        self.bits.map_or(self.layout.size, BitField::len)
    }
}

pub struct Collection {
    pub container: Container,
    pub element: &'static Layout,
    /// With their offsets in the container.
    pub functors: Vec<(usize, &'static Layout)>,
}

impl Collection {
    /// Whether the order of the keys may depend on what pointers hold or lead to.
    pub fn has_pointer_keys(&self) -> bool {
        let key = self.container.keys().map(|keys| Layout::of(keys.key));
        let functors = self.functors.iter().map(|&(_, functor)| functor);
        key.into_iter().chain(functors).any(|layout| layout.reachable().has_pointers)
    }
}

/// An integer field, by its distance from another field of the same object, or a rule's C++ over that object.
#[derive(Clone, Copy)]
pub struct SiblingField {
    pub distance: isize,
    pub scalar: Scalar,
    pub bits: Option<BitField>,
    /// It computes the value from the object that begins at `distance`.
    pub expression: Option<Entry>,
}

impl From<model::Expression<Live>> for SiblingField {
    fn from(it: model::Expression<Live>) -> SiblingField {
        let distance = -(it.field_offset as isize);
        SiblingField { distance, scalar: Scalar::LongLong, bits: None, expression: Some(it.entry) }
    }
}

/// An array of which only the first elements are in use.
pub struct LiveArray {
    pub element: &'static Layout,
    pub capacity: usize,
    /// The number in use is `constant` times each of these.
    pub factors: Vec<SiblingField>,
    pub constant: usize,
    /// The other elements are objects too, and no mere storage.
    pub is_constructed: bool,
}

/// A union with a `tag`.
pub struct Union {
    pub tag: SiblingField,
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

#[derive(Clone, Copy)]
pub struct Pointer {
    /// Of the raw pointer within the value.
    pub offset: usize,
    pub pointee: &'static Pointee,
    pub proof: Proof,
    pub is_unique: bool,
    pub is_reference: bool,
}

/// What a pointer may lead to. Pointers with one address and one pointee lead to one thing.
pub struct Pointee {
    pub layout: &'static Layout,
    pub role: Role,
    /// Counts up from zero.
    pub index: u32,
    pub(super) statics: OnceLock<Vec<&'static Static>>,
}

pub enum Role {
    /// An object of its own, if the evidence shows one, or else a part of something.
    Object { is_polymorphic: bool },
    /// A buffer of its own, if the evidence shows one, or else a part of something.
    Elements(Allocation),
    /// Only something that the graph holds or the program names. `cause` follows "because".
    Borrowed { cause: String, may_be_literal: bool },
    /// An element of a container that the graph holds, or its end.
    Iterator(Cursor),
    /// An object that a `shared_ptr` of the graph owns, or else nothing.
    Weak,
    /// Something that the graph holds, or else nothing.
    Optional,
}

impl Pointee {
    pub(super) fn new(layout: &'static Layout, role: Role) -> Pointee {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let index = COUNT.fetch_add(1, Ordering::Relaxed);
        Pointee { layout, role, index, statics: OnceLock::new() }
    }

    pub(super) fn borrowed(ty: Type, cause: String, may_be_literal: bool) -> &'static Pointee {
        leak(Pointee::new(Layout::of(ty), Role::Borrowed { cause, may_be_literal }))
    }
}

/// How the elements of a buffer are allocated.
#[derive(Clone, Copy)]
pub struct Allocation {
    /// A [`LayoutKind::BufferElements`] of them.
    pub elements: &'static Layout,
    pub allocator: BufferAllocator,
    /// Those of the class's own allocator object, which overrule `allocator`.
    pub operators: Option<model::Operators<Live>>,
    /// For one object that is a buffer only because it has an `allocator`: the evidence that it is one.
    pub single: Option<Proof>,
    /// Its rules give the block's capacity, or allow it any.
    pub may_be_larger: bool,
}

/// A pointer with a `length`, an `end`, an `allocator` or `string = true`.
pub struct Buffer {
    /// Of the raw pointer within the value.
    pub offset: usize,
    pub pointee: &'static Pointee,
    pub allocation: Allocation,
    pub length: Length,
    pub capacity: Option<Capacity>,
    /// With no `capacity`, the integers beside it, of which one may be its capacity.
    pub integers: Vec<SiblingField>,
    pub is_unique: bool,
    /// What it would be with no rule, as older streams may hold it.
    pub plain: Option<Pointer>,
}

pub enum Length {
    Product {
        constant: usize,
        factors: Vec<SiblingField>,
    },
    /// The distance to a pointer past the last element.
    End(isize),
    /// A zero follows the elements, in spare capacity.
    Terminated,
}

#[derive(Clone, Copy)]
pub enum Capacity {
    Count(SiblingField),
    End(isize),
}

impl Buffer {
    pub fn element(&self) -> &'static Layout {
        self.pointee.layout
    }
}
