//! `list`, a ring through a sentinel, and `forward_list`, a chain that ends in null.

use super::Container;
use crate::model::{ListShape, Shape, StandardLibrary};
use crate::standard::memory::{WORD, pointer, put, word};

/// How many nodes follow `from` before `end`, by the pointer at `next` in each.
pub(super) unsafe fn chain_len(from: *const u8, end: *const u8, next: usize) -> usize {
    let (mut node, mut len) = (from, 0);
    loop {
        // SAFETY: each node before the end is live.
        node = unsafe { pointer(node, next) };
        if node == end {
            return len;
        }
        len += 1;
    }
}

impl Container {
    /// The offset of a list node's pointer to the next.
    #[inline]
    pub(super) fn list_next(&self) -> usize {
        match (self.storage.shape, self.library) {
            (Shape::List(_), StandardLibrary::Llvm) => WORD,
            _ => 0,
        }
    }

    fn list_previous(&self) -> usize {
        WORD - self.list_next()
    }

    pub(super) unsafe fn list_len(&self, shape: &ListShape, object: *const u8) -> usize {
        let sentinel = object.wrapping_add(shape.sentinel);
        // SAFETY: the offsets are those of the object's members.
        unsafe {
            shape.len.map_or_else(
                || chain_len(sentinel, sentinel, self.list_next()),
                |len| word(object, len),
            )
        }
    }

    /// The node before the one at `index`, which may be the length. The container stands before the
    /// first.
    pub(super) unsafe fn node_before(&self, object: *mut u8, index: usize, len: usize) -> *mut u8 {
        let (start, link, steps) = match self.storage.shape {
            Shape::List(shape) if index > len / 2 => {
                (shape.sentinel, self.list_previous(), len - index + 1)
            }
            Shape::List(ListShape { sentinel: start, .. }) | Shape::ForwardList { head: start } => {
                (start, self.list_next(), index)
            }
            _ => (0, 0, 0),
        };
        // SAFETY: the list has that many nodes.
        (0..steps).fold(object.wrapping_add(start), |node, _| unsafe { pointer(node, link) })
    }

    #[inline]
    pub(super) unsafe fn link_after(&self, object: *mut u8, before: *mut u8, node: *mut u8) {
        let next = self.list_next();
        // SAFETY: `before` is a node of the list, or its sentinel or head.
        unsafe {
            let after = pointer(before, next);
            put(node, next, after);
            put(before, next, node);
            if let Shape::List(shape) = self.storage.shape {
                put(node, self.list_previous(), before);
                put(after, self.list_previous(), node);
                if let Some(len) = shape.len {
                    put(object, len, word(object, len) + 1);
                }
            }
        }
    }

    /// Takes the next node out of the list, and returns it.
    pub(super) unsafe fn unlink_after(&self, object: *mut u8, before: *mut u8) -> *mut u8 {
        let next = self.list_next();
        // SAFETY: an element's node follows `before`.
        unsafe {
            let node = pointer(before, next);
            let after = pointer(node, next);
            put(before, next, after);
            if let Shape::List(shape) = self.storage.shape {
                put(after, self.list_previous(), before);
                if let Some(len) = shape.len {
                    put(object, len, word(object, len) - 1);
                }
            }
            node
        }
    }
}
