//! Reads, builds and edits the standard library's classes, at raw addresses.
//!
//! Invariant: what is built here is what the library itself would have built, down to the size of
//! each allocation, so C++ code can go on to change and free it.
//!
//! To support another standard class:
//! 1. Give it a [`StandardKind`] in the model, and have metagen's `describe/standard` find its offsets.
//! 2. Give it an [`Adapter`] here. A sequence, a set or a map needs none: it is a new
//!    [`crate::model::StorageKind`] of `container/`, and then calls, streams and printing all work.
//! 3. For a new adapter, say in `layout/standard.rs` what it holds, in `call/standard.rs` what
//!    converts to it, and in `crate::container` which methods it has.
//!
//! # Safety
//! One contract covers every public unsafe function in this module. An `object` is a live value of
//! the adapter's type, which may be written if the function changes it. A `place` is aligned, unused
//! memory for one. A `key` or `value` is a live value of the type that the adapter names for it, and
//! is no part of a container that the function changes. Where a function hands out uninitialised
//! memory, the caller constructs a value there before anything reads or destroys it.

#![expect(clippy::missing_safety_doc, reason = "the module's contract covers each function")]

mod bits;
mod choice;
mod container;
mod iterator;
mod owned;
mod raw;
mod shared;
mod text;
mod unique;
mod view;

pub use bits::{Bits, RawBits};
pub use choice::Choice;
pub use container::{BuildOptions, Builder, Container, Elements, RawContainer, Vector};
pub use iterator::Cursor;
pub use owned::{BlockContent, Owned};
pub use shared::{ControlBlock, ControlBlockType, SharedPtr};
pub use text::Text;
pub use unique::UniquePtr;
pub use view::View;

use crate::model::{CompositeFamily, Part, StandardKind};
use crate::sync::SideTable;
use crate::{Live, Type};
use bits::{BitStorage, BitVector};
use std::sync::OnceLock;

/// How to read, build and change the objects of one standard class.
#[derive(Clone, Copy, Debug)]
pub enum Adapter {
    /// A string or a path.
    Text(Text),
    /// A `string_view`, `span` or `initializer_list`.
    View(View),
    /// A sequence, set or map.
    Container(Container),
    /// `vector<bool>` or `bitset`.
    Bits(Bits),
    /// Zeroed memory and these parts make a valid value.
    Composite(CompositeFamily, &'static [Part<Live>]),
    /// `optional` or `variant`.
    Choice(Choice),
    Unique(UniquePtr),
    /// `shared_ptr` or `weak_ptr`.
    Shared(SharedPtr),
    Iterator(Cursor),
    /// `function`, `any`, `exception_ptr` or `thread`, which is empty if the word at this offset is
    /// zero. Zeroed memory is an empty one.
    Erased(usize),
    /// A copy gets a fresh one, from [`Type::default_construct`].
    Lock,
    /// Its bytes are its value, to the same [`crate::model::StandardLibrary`] alone. With the
    /// start and the end of each run of padding.
    Bytes(&'static [(usize, usize)]),
    /// With the reason, worded to follow "because".
    Unsupported(&'static str),
}

/// The seconds in one tick of a `std::chrono::duration`, as a numerator and a denominator.
pub fn tick(duration: Type) -> (usize, usize) {
    duration.standard().and_then(|it| it.period).unwrap_or((1, 1))
}

pub fn is_expected(ty: Type) -> bool {
    ty.standard().is_some() && ty.name().starts_with("std::expected<")
}

impl Type {
    /// `None` unless this is a class of the standard library.
    #[inline]
    pub fn adapter(self) -> Option<Adapter> {
        self.kept_adapter().copied()
    }

    #[inline(always)]
    pub(crate) fn kept_adapter(self) -> Option<&'static Adapter> {
        static ADAPTERS: SideTable<OnceLock<Option<Box<Adapter>>>> = SideTable::new();
        ADAPTERS.at(self.index()).get_or_init(|| self.new_adapter().map(Box::new)).as_deref()
    }

    fn new_adapter(self) -> Option<Adapter> {
        let standard = self.standard()?;
        let (library, heap) = (standard.library, self.allocating_module().ok()?);
        let container = |element, keys, storage| {
            Adapter::Container(Container::new(self, library, heap, element, keys, storage))
        };
        let bits = |storage| Adapter::Bits(Bits { ty: self, storage });
        Some(match &standard.kind {
            &StandardKind::String { character, ref layout, .. } => {
                Adapter::Text(Text::new(self, library, heap, character, layout))
            }
            &StandardKind::View { family, element, layout } => {
                Adapter::View(View { ty: self, family, element, layout })
            }
            StandardKind::Sequence { element, storage, .. } => container(*element, None, storage),
            StandardKind::Associative { element, keys, storage } => {
                container(*element, Some(keys), storage)
            }
            &StandardKind::BitVector { words, end, capacity, ref upkeep } => {
                let vector = BitVector { library, heap, words, end, capacity, upkeep };
                bits(BitStorage::Vector(vector))
            }
            &StandardKind::Bitset { bits: len } => bits(BitStorage::Bitset(len)),
            StandardKind::Composite { family, parts } => Adapter::Composite(*family, parts),
            &StandardKind::Optional { ref value, flag: tag } => {
                let alternatives = std::slice::from_ref(value);
                Adapter::Choice(Choice { alternatives, value: 0, tag, index_size: None })
            }
            &StandardKind::Variant { ref alternatives, value, index: tag, index_size: size } => {
                Adapter::Choice(Choice { alternatives, value, tag, index_size: Some(size) })
            }
            &StandardKind::UniquePtr { target, is_array, pointer, deleter } => {
                Adapter::Unique(UniquePtr { target, is_array, pointer, deleter })
            }
            &StandardKind::SharedPtr { target, is_array, is_weak, ref make_block } => {
                Adapter::Shared(SharedPtr { library, target, is_array, is_weak, make_block })
            }
            &StandardKind::Iterator { element, ref layout } => {
                Adapter::Iterator(Cursor { ty: self, library, element, layout })
            }
            &StandardKind::Erased { flag } => Adapter::Erased(flag),
            StandardKind::Lock => Adapter::Lock,
            StandardKind::Bytes { padding } => Adapter::Bytes(padding),
            StandardKind::Unsupported { reason } => Adapter::Unsupported(reason),
        })
    }
}
