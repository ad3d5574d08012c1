//! Sequences, sets and maps.
//!
//! This file tells what a container is, and passes each operation to the module for its shape.

mod array;
mod build;
mod deque;
mod edit;
mod elements;
mod hash;
mod keys;
mod list;
mod sound;
mod tree;

pub use array::Vector;
pub use build::{BuildOptions, Builder};
pub(super) use edit::out_of_range;
pub use elements::Elements;

use super::memory::{Pool, WORD, read_slice, word};
use crate::abi::Descriptor;
use crate::error::error;
use crate::model::{Keys, Part, Shape, StandardLibrary, Storage, Walks};
use crate::{Live, Result, Type};
use std::ptr::null_mut;

/// A sequence, a set or a map. Its elements are given by their addresses.
#[derive(Clone, Copy, Debug)]
pub struct Container {
    ty: Type,
    element: Type,
    stride: usize,
    library: StandardLibrary,
    heap: &'static Descriptor,
    keys: Option<&'static Keys<Live>>,
    storage: &'static Storage<Live>,
    /// Its keys are plain strings in their natural order, which needs no thunk to tell.
    orders_bytes: bool,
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
        let is_string = |key: Type| {
            key.name() == "std::string"
                && matches!(key.adapter(), Some(super::Adapter::Text(it)) if it.is_plain())
        };
        // A name leaves out the default comparator.
        let orders_bytes =
            keys.filter(|it| is_string(it.key)).is_some_and(|keys| match keys.mapped {
                Some(mapped) => ty.name() == format!("std::map<std::string, {}>", mapped.ty.ty),
                None => ty.name() == "std::set<std::string>",
            });
        Container {
            ty,
            element,
            stride: element.size(),
            library,
            heap,
            keys,
            storage,
            orders_bytes,
        }
    }

    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Its `value_type`: a pair, for a map.
    pub fn element(&self) -> Type {
        self.element
    }

    /// For a set or a map. The key lies at the element's own address.
    pub fn keys(&self) -> Option<&'static Keys<Live>> {
        self.keys
    }

    /// The comparator, hash and equality that have state.
    pub fn functors(&self) -> &'static [Part<Live>] {
        self.keys.map_or(&[], |keys| &keys.functors)
    }

    /// The element with this key, if the keys are strings in their natural order.
    #[inline]
    pub unsafe fn find_text(&self, object: *const u8, key: &[u8]) -> Option<Option<*mut u8>> {
        let Ok(edit::Keyed::Tree(tree)) = self.orders_bytes.then(|| self.keyed(object))? else {
            return None;
        };
        // SAFETY: passed on from the caller.
        Some(unsafe { tree.find_text(key) }.map(|node| self.value_of(node)))
    }

    pub fn is_hashed(&self) -> bool {
        matches!(self.storage.shape, Shape::Hash(_))
    }

    /// The kind of its iterators.
    pub fn walks(&self) -> Walks {
        match self.storage.shape {
            Shape::Array { .. } => Walks::Array,
            Shape::Deque(_) => Walks::Deque,
            Shape::List(_) => Walks::List,
            Shape::ForwardList { .. } => Walks::ForwardList,
            Shape::Tree(_) => Walks::Tree,
            Shape::Hash(shape) if shape.head.is_some() => Walks::Hash,
            Shape::Hash(_) => Walks::Buckets,
        }
    }

    /// Fails, with the reason, unless [`Container::build`] can make one.
    pub fn check_buildable(&self) -> Result<()> {
        if self.storage.upkeep.has_stateful_allocator()
            && matches!(
                self.ty.def().lifecycle.default_construct,
                crate::model::Special::Unavailable(_)
            )
        {
            return Err(error!(
                Unavailable,
                "the allocator of `{}` has no default constructor", self.ty
            ));
        }
        self.keys.map_or(Ok(()), |_| self.lookup().map(drop))
    }

    /// It walks a `forward_list`, and a `list` of the old libstdc++ ABI.
    #[inline]
    pub unsafe fn len(&self, object: *const u8) -> usize {
        // SAFETY: the offsets are those of the object's members.
        unsafe {
            match &self.storage.shape {
                Shape::Array { slice, .. } => read_slice(*slice, object, self.stride).1,
                Shape::Deque(shape) => self.deque(shape, object).len,
                Shape::List(shape) => self.list_len(shape, object),
                &Shape::ForwardList { head } => list::chain_len(object.add(head), null_mut(), 0),
                Shape::Tree(shape) => word(object, shape.len),
                Shape::Hash(shape) => word(object, shape.len),
            }
        }
    }

    /// The address and the number of the elements of a vector or a valarray.
    #[inline]
    pub unsafe fn contiguous(&self, object: *const u8) -> Option<(*mut u8, usize)> {
        match self.storage.shape {
            // SAFETY: passed on from the caller.
            Shape::Array { slice, .. } => Some(unsafe { read_slice(slice, object, self.stride) }),
            _ => None,
        }
    }

    /// What [`super::Cursor::position`] gives for `end()`. For a list or an ordered container it is
    /// near the container itself, and may be the address of something else.
    pub unsafe fn end_position(&self, object: *const u8) -> *mut u8 {
        let past = |sentinel| object.cast_mut().wrapping_add(sentinel + self.storage.value);
        // SAFETY: passed on from the caller.
        unsafe {
            match &self.storage.shape {
                Shape::Array { slice, .. } => {
                    let (data, len) = read_slice(*slice, object, self.stride);
                    data.wrapping_add(len * self.stride)
                }
                Shape::Deque(shape) => self.deque(shape, object).end(),
                Shape::List(shape) => past(shape.sentinel),
                Shape::Tree(shape) => past(shape.sentinel),
                Shape::ForwardList { .. } | Shape::Hash(_) => {
                    let list = self.debug_list().map(|list| object.cast_mut().wrapping_add(list));
                    list.map_or(null_mut(), super::iterator::checked_end)
                }
            }
        }
    }

    pub(super) fn debug_list(&self) -> Option<usize> {
        self.storage.upkeep.debug
    }

    /// For nodes, or elements where there are no nodes.
    #[inline]
    fn items(&self) -> Pool {
        let custom = self.storage.upkeep.allocator.as_ref().map(|allocator| &allocator.items);
        Pool {
            heap: self.heap,
            custom,
            size: self.storage.item_size,
            align: self.storage.item_align,
        }
    }

    /// For buckets, or a deque's map.
    fn table(&self) -> Pool {
        let custom = self.storage.upkeep.allocator.as_ref().and_then(|it| it.table.as_ref());
        Pool { heap: self.heap, custom, size: WORD, align: WORD }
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
