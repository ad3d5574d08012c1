//! Sequences, sets and maps.
//!
//! [`Container`] describes a type, and [`RawContainer`] is one live object of it. Each way to store
//! elements is a [`StorageKind`] of the model and has a file here: `array`, `deque`, `list`, `tree` and
//! `hash`. The other files each implement one operation, with a `match` on the kind.

mod array;
mod associative;
mod build;
mod deque;
mod elements;
mod hash;
mod list;
mod sequence;
mod tree;
mod validate;

pub use array::Vector;
pub use build::{BuildOptions, Builder};
pub use elements::Elements;

use super::raw::{Members, Pool, out_of_range};
use crate::abi::Descriptor;
use crate::error::error;
use crate::memory::WORD;
use crate::model::{Keys, Part, Special, StandardLibrary, Storage, StorageKind, Walks};
use crate::{Live, Result, Type};
use std::ops::Deref;
use std::ptr::null_mut;

/// The type of a sequence, a set or a map. Its first three members are C's `metart_vector_info`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Container {
    pub(super) ty: Type,
    pub(super) element: Type,
    pub(super) stride: usize,
    pub(super) library: StandardLibrary,
    pub(super) heap: &'static Descriptor,
    pub(super) keys: Option<&'static Keys<Live>>,
    pub(super) storage: &'static Storage<Live>,
    /// Its keys are `std::string`s under `std::less`, so they compare as bytes, with no thunk.
    has_byte_order: bool,
    /// It is a [`Vector`], and its elements can be moved and destroyed.
    is_vector: bool,
    /// Its elements are copied as bytes, and need no destructor.
    pub(crate) has_trivial_elements: bool,
}

impl Container {
    pub(super) fn new(
        ty: Type,
        library: StandardLibrary,
        heap: &'static Descriptor,
        element: Type,
        keys: Option<&'static Keys<Live>>,
        storage: &'static Storage<Live>,
    ) -> Container {
        Container {
            ty,
            element,
            stride: element.size(),
            library,
            heap,
            keys,
            storage,
            has_byte_order: keys.is_some_and(|keys| tree::has_byte_order(ty, keys)),
            is_vector: storage.is_vector() && element.check_movable().is_ok(),
            has_trivial_elements: element.is_trivial(),
        }
    }

    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Its `value_type`: a pair, for a map.
    pub fn element(&self) -> Type {
        self.element
    }

    /// The size of an element.
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// `None` for a sequence. A key lies at its element's own address.
    pub fn keys(&self) -> Option<&'static Keys<Live>> {
        self.keys
    }

    /// The comparator, hash and equality that have state.
    pub fn functors(&self) -> &'static [Part<Live>] {
        self.keys.map_or(&[], |keys| &keys.functors)
    }

    pub fn is_hashed(&self) -> bool {
        matches!(self.storage.shape, StorageKind::Hash(_))
    }

    /// The kind of its iterators.
    pub fn walks(&self) -> Walks {
        match self.storage.shape {
            StorageKind::Array { .. } => Walks::Array,
            StorageKind::Deque(_) => Walks::Deque,
            StorageKind::List(_) => Walks::List,
            StorageKind::ForwardList { .. } => Walks::ForwardList,
            StorageKind::Tree(_) => Walks::Tree,
            StorageKind::Hash(shape) if shape.head.is_some() => Walks::Hash,
            StorageKind::Hash(_) => Walks::Buckets,
        }
    }

    /// Fails, with the reason, unless [`Container::build`] can make one.
    pub fn check_buildable(&self) -> Result<()> {
        let ty = self.ty;
        let has_default = !matches!(ty.lifecycle().default_construct, Special::Unavailable(_));
        if self.storage.upkeep.has_stateful_allocator() && !has_default {
            return Err(error!(Unavailable, "the allocator of `{ty}` has no default constructor"));
        }
        self.keys.map_or(Ok(()), |_| self.lookup().map(drop))
    }

    /// The container at `object`, which is live for as long as the result is used. Its methods that
    /// take `&mut self` may be called only if the object may be written.
    #[inline(always)]
    pub unsafe fn open(&self, object: *const u8) -> RawContainer<'_> {
        // SAFETY: every offset that is used with these members comes from `self.storage`.
        RawContainer { class: self, members: unsafe { Members::new(object) } }
    }

    #[inline]
    fn value_of(&self, node: *mut u8) -> *mut u8 {
        node.wrapping_add(self.storage.value)
    }

    #[inline]
    fn node_of(&self, element: *mut u8) -> *mut u8 {
        element.wrapping_sub(self.storage.value)
    }
}

/// One live container. It gives and takes its elements as addresses.
///
/// Invariant: a public method that fails leaves a valid container.
pub struct RawContainer<'a> {
    class: &'a Container,
    pub(super) members: Members,
}

impl Deref for RawContainer<'_> {
    type Target = Container;

    #[inline(always)]
    fn deref(&self) -> &Container {
        self.class
    }
}

#[expect(clippy::len_without_is_empty, reason = "no caller needs it")]
impl RawContainer<'_> {
    /// It takes linear time for a `forward_list`, and for a `list` of the old libstdc++ ABI.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.storage.shape {
            StorageKind::Array { slice, .. } => self.members.slice(*slice, self.stride).1,
            StorageKind::Deque(shape) => self.deque(shape).len,
            StorageKind::List(_) | StorageKind::ForwardList { .. } => self.list_len(),
            StorageKind::Tree(shape) => self.members.word(shape.len),
            StorageKind::Hash(shape) => self.members.word(shape.len),
        }
    }

    /// The address and the number of the elements of a vector or a valarray.
    #[inline(always)]
    pub fn contiguous(&self) -> Option<(*mut u8, usize)> {
        let StorageKind::Array { slice, .. } = self.storage.shape else { return None };
        Some(self.members.slice(slice, self.stride))
    }

    /// The element at `index`. It takes linear time, except in an array or a deque.
    pub fn element_at(&self, index: usize) -> Result<*mut u8> {
        let len = self.len();
        let found = match &self.storage.shape {
            _ if index >= len => None,
            StorageKind::Array { slice, .. } => {
                Some(self.members.pointer(slice.data).wrapping_add(index * self.stride))
            }
            StorageKind::Deque(shape) => Some(self.deque(shape).at(index)),
            StorageKind::List(_) => Some(self.value_of(self.node_before(index + 1, len))),
            _ => self.elements().nth(index),
        };
        found.ok_or_else(|| out_of_range(self.ty, index, len))
    }

    /// What [`super::Cursor::position`] gives for `end()`. For a list or an ordered container it is
    /// near the container itself, and may be the address of something else.
    pub fn end_position(&self) -> *mut u8 {
        match &self.storage.shape {
            StorageKind::Array { slice, .. } => {
                self.members.pointer(slice.data).wrapping_add(self.len() * self.stride)
            }
            StorageKind::Deque(shape) => self.deque(shape).at(self.len()),
            StorageKind::List(shape) => self.value_of(self.members.address(shape.sentinel)),
            StorageKind::Tree(shape) => self.value_of(self.members.address(shape.sentinel)),
            StorageKind::ForwardList { .. } | StorageKind::Hash(_) => {
                self.debug_list().map_or(null_mut(), super::raw::debug_end)
            }
        }
    }

    /// The list in which `_GLIBCXX_DEBUG` registers the container's iterators.
    pub(super) fn debug_list(&self) -> Option<*mut u8> {
        self.storage.upkeep.debug.map(|list| self.members.address(list))
    }

    /// Removes the element at `index`.
    pub fn erase(&mut self, index: usize) -> Result<()> {
        self.element.check_destructible()?;
        let element = self.element_at(index)?;
        match self.keys {
            // SAFETY: the node is that of one of its elements.
            Some(_) => unsafe { self.erase_node(self.node_of(element)) },
            None => self.erase_from_sequence(index),
        }
    }

    pub fn clear(&mut self) -> Result<()> {
        if self.keys.is_none() {
            return self.resize(0);
        }
        self.element.check_destructible()?;
        // SAFETY: each element is destroyed once and then freed, and a table gets new buckets.
        unsafe {
            self.destroy_each(self.elements());
            self.release();
        }
        let StorageKind::Hash(shape) = &self.storage.shape else { return Ok(()) };
        self.hash_prepare(shape, 0, self.hash_options(shape))
    }

    /// Frees its memory, and destroys no element. It then needs no destructor but those of its
    /// functors, and is not used again.
    pub unsafe fn release(&mut self) {
        match &self.storage.shape {
            &StorageKind::Array { slice, capacity } => self.array_release(slice, capacity),
            StorageKind::Deque(shape) => self.deque_release(shape),
            StorageKind::List(_) | StorageKind::ForwardList { .. } => self.list_release(),
            StorageKind::Tree(shape) => self.tree_release(shape),
            StorageKind::Hash(shape) => self.hash_release(shape),
        }
    }

    /// `elements` are live and distinct. A destructor that throws has still ended its object.
    #[inline]
    unsafe fn destroy_each(&self, elements: impl Iterator<Item = *mut u8>) {
        if !self.has_trivial_elements {
            // SAFETY: each is live, and comes up once.
            elements.for_each(|element| drop(unsafe { self.element.destroy(element) }));
        }
    }

    /// A new, unlinked node, whose element `construct` makes.
    fn new_node(&self, construct: impl FnOnce(*mut u8) -> Result<()>) -> Result<*mut u8> {
        let node = self.items().allocate(1)?;
        // SAFETY: the node is from this pool, and holds no element after a failure.
        construct(self.value_of(node)).inspect_err(|_| unsafe { self.items().free(node, 1) })?;
        Ok(node)
    }

    /// `node` holds an element, and has been unlinked from this container.
    unsafe fn delete_node(&self, node: *mut u8) {
        // SAFETY: nothing else leads to the node, which is from this pool.
        unsafe {
            self.destroy_each(std::iter::once(self.value_of(node)));
            self.items().free(node, 1);
        }
    }

    /// Allocates nodes, or elements where there are no nodes.
    #[inline]
    fn items(&self) -> Pool {
        let Storage { item_size, item_align, upkeep, .. } = self.storage;
        let custom = upkeep.allocator.as_ref().map(|it| &it.items);
        Pool::global(self.heap, *item_size, *item_align).or_custom(custom, self.members)
    }

    /// Allocates buckets, or a deque's map.
    fn table(&self) -> Pool {
        let custom = self.storage.upkeep.allocator.as_ref().and_then(|it| it.table.as_ref());
        Pool::global(self.heap, WORD, WORD).or_custom(custom, self.members)
    }
}
