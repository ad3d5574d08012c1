//! `list`, a ring through a sentinel, and `forward_list`, a chain that ends in null.

use super::{Container, RawContainer};
use crate::memory::WORD;
use crate::model::{ListShape, StandardLibrary, StorageKind};
use crate::standard::raw::{pointer, put};
use std::iter::successors;
use std::ptr::null_mut;

impl Container {
    /// The offset of a list node's pointer to the next.
    #[inline]
    pub(super) fn list_next(&self) -> usize {
        match (self.storage.shape, self.library) {
            (StorageKind::List(_), StandardLibrary::Llvm) => WORD,
            _ => 0,
        }
    }

    fn list_previous(&self) -> usize {
        WORD - self.list_next()
    }
}

impl RawContainer<'_> {
    pub(super) fn list_len(&self) -> usize {
        let end = match self.storage.shape {
            StorageKind::List(ListShape { len: Some(len), .. }) => return self.members.word(len),
            StorageKind::List(shape) => self.members.address(shape.sentinel),
            _ => null_mut(),
        };
        // SAFETY: each node before the end is live, and so is the start.
        let next = |&node: &*mut u8| Some(unsafe { pointer(node, self.list_next()) });
        successors(next(&self.node_before(0, 0)), |it| (*it != end).then(|| next(it))?).count() - 1
    }

    /// The node before the one at `index`, which is at most `len`, the list's length. The sentinel
    /// or the head counts as the node before the first.
    pub(super) fn node_before(&self, index: usize, len: usize) -> *mut u8 {
        let (start, link, steps) = match self.storage.shape {
            StorageKind::List(shape) if index > len / 2 => {
                (shape.sentinel, self.list_previous(), len - index + 1)
            }
            StorageKind::List(ListShape { sentinel: start, .. })
            | StorageKind::ForwardList { head: start } => (start, self.list_next(), index),
            _ => (0, 0, 0),
        };
        // SAFETY: the list has at least `steps` nodes.
        (0..steps).fold(self.members.address(start), |node, _| unsafe { pointer(node, link) })
    }

    /// `before` is a node of the list, or its sentinel or head, and `node` is a new one.
    #[inline]
    pub(super) unsafe fn link_after(&self, before: *mut u8, node: *mut u8) {
        // SAFETY: both have the links of a node, and in a ring so has the one after them.
        unsafe {
            let after = pointer(before, self.list_next());
            put(node, self.list_next(), after);
            put(before, self.list_next(), node);
            if let StorageKind::List(shape) = self.storage.shape {
                put(node, self.list_previous(), before);
                put(after, self.list_previous(), node);
                shape.len.inspect(|&len| self.members.add(len, 1));
            }
        }
    }

    /// Takes out the node after `before`, which must be an element's, and returns it.
    pub(super) unsafe fn unlink_after(&self, before: *mut u8) -> *mut u8 {
        // SAFETY: both have the links of a node, and in a ring so has the one after them.
        unsafe {
            let node = pointer(before, self.list_next());
            let after = pointer(node, self.list_next());
            put(before, self.list_next(), after);
            if let StorageKind::List(shape) = self.storage.shape {
                put(after, self.list_previous(), before);
                shape.len.inspect(|&len| self.members.add(len, -1));
            }
            node
        }
    }

    pub(super) fn list_release(&self) {
        for _ in 0..self.len() {
            // SAFETY: a node is left, and it is unlinked before it is freed.
            unsafe { self.items().free(self.unlink_after(self.node_before(0, 0)), 1) };
        }
    }
}
