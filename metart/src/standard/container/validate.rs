//! Checks that a container can be walked, for bytes that may never have been one.

use super::tree::Links;
use super::{Container, RawContainer};
use crate::heap::Heap;
use crate::memory::WORD;
use crate::model::{DequeShape, Extent, StandardLibrary, StorageKind};

/// No balanced tree that fits in memory is this deep.
const MOST_DEPTH: usize = 128;

impl Container {
    /// Whether a walk of its elements reads only memory that can be read, and ends. The container's
    /// own bytes can be read.
    pub unsafe fn is_sound(&self, heap: &mut Heap, object: *const u8) -> bool {
        // SAFETY: its own members can be read, and no pointer in them is followed unchecked.
        unsafe { self.open(object) }.can_be_walked(heap)
    }
}

impl RawContainer<'_> {
    fn can_be_walked(&self, heap: &mut Heap) -> bool {
        let (start, field) = (self.members.address(0).addr(), |offset| self.members.word(offset));
        match &self.storage.shape {
            StorageKind::Array { slice, .. } => {
                let len = match slice.extent {
                    Extent::End(end) => field(end).wrapping_sub(field(slice.data)),
                    Extent::Count(count) => field(count).saturating_mul(self.stride),
                    Extent::Fixed(count) => count * self.stride,
                };
                len.is_multiple_of(self.stride) && self.can_hold(heap, field(slice.data), len)
            }
            StorageKind::Deque(shape) => self.is_sound_deque(heap, shape),
            StorageKind::List(shape) => {
                let (end, next) = (start + shape.sentinel, self.list_next());
                let len = self.chain_len(heap, field(shape.sentinel + next), next, end);
                len.is_some_and(|len| shape.len.is_none_or(|at| field(at) == len))
            }
            &StorageKind::ForwardList { head } => self.chain_len(heap, field(head), 0, 0).is_some(),
            StorageKind::Tree(shape) if field(shape.len) == 0 => true,
            StorageKind::Tree(shape) => {
                let found = self.tree_len(heap, start + shape.sentinel);
                found == Some((field(shape.len), field(shape.first)))
            }
            StorageKind::Hash(shape) => {
                let len = match shape.head {
                    Some(head) => self.chain_len(heap, field(head), shape.next, 0),
                    None => (0..field(shape.bucket_count)).try_fold(0, |len, bucket| {
                        let first =
                            heap.read_word(field(shape.buckets).wrapping_add(bucket * WORD))?;
                        Some(len + self.chain_len(heap, first, shape.next, 0)?)
                    }),
                };
                len == Some(field(shape.len))
            }
        }
    }

    fn can_hold(&self, heap: &mut Heap, start: usize, len: usize) -> bool {
        len == 0 || (start.is_multiple_of(self.storage.item_align) && heap.can_read(start, len))
    }

    /// How many nodes lie from `node` up to `end`, unless one is unreadable or they form a cycle.
    fn chain_len(
        &self,
        heap: &mut Heap,
        mut node: usize,
        next: usize,
        end: usize,
    ) -> Option<usize> {
        let (mut len, mut seen) = (0usize, end);
        while node != end {
            (node != seen && self.can_hold(heap, node, self.storage.item_size)).then_some(())?;
            len += 1;
            seen = if len.is_power_of_two() { node } else { seen };
            node = heap.read_word(node + next)?;
        }
        Some(len)
    }

    /// How many nodes a tree has and which is its first, if each points back to its parent.
    fn tree_len(&self, heap: &mut Heap, sentinel: usize) -> Option<(usize, usize)> {
        let links = Links::of(self.library);
        let root = heap.read_word(sentinel + links.root)?;
        let mut work = smallvec::SmallVec::<[_; 32]>::from_slice(&[(root, sentinel)]);
        let (mut len, mut first) = (0, root);
        while let Some((node, parent)) = work.pop() {
            (work.len() < MOST_DEPTH && self.can_hold(heap, node, self.storage.item_size))
                .then_some(())?;
            let [up, left, right] =
                [links.parent, links.left, links.right].map(|at| heap.read_word(node + at));
            let (left, right) = (left?, right?);
            (up? == parent && (left != right || left == 0) && left != root && right != root)
                .then_some(())?;
            first = if node == first && left != 0 { left } else { first };
            work.extend([right, left].into_iter().filter(|&it| it != 0).map(|it| (it, node)));
            len += 1;
        }
        Some((len, first))
    }

    fn is_sound_deque(&self, heap: &mut Heap, shape: &DequeShape) -> bool {
        let field = |offset| self.members.word(offset);
        let block_size = shape.block_len * self.stride;
        // Reading it subtracts these, so they must be in order first.
        let is_ordered = match self.library {
            StandardLibrary::Gnu => {
                let index = |at| {
                    Some(field(at).checked_sub(field(at + WORD))?).filter(|&it| it < block_size)
                };
                let place = |at| Some((field(at + 3 * WORD), index(at)?));
                place(shape.start).zip(place(shape.finish)).is_some_and(|(start, end)| {
                    start <= end
                        && heap.can_read(start.0, (end.0 - start.0).saturating_add(WORD))
                        && (end.0 - start.0).is_multiple_of(WORD)
                })
            }
            StandardLibrary::Llvm => {
                [0, 1, 2, 3].map(|nth| field(shape.map + nth * WORD)).is_sorted()
            }
        };
        if !is_ordered {
            return false;
        }
        let (deque, block_len) = (self.deque(shape), shape.block_len);
        let end = deque.start.saturating_add(deque.len);
        let is_sound_block = |block: usize| {
            let used = (block * block_len).max(deque.start)..((block + 1) * block_len).min(end);
            let (skipped, size) = (used.start % block_len * self.stride, used.len() * self.stride);
            let start = (block < deque.blocks).then(|| deque.first.addr() + block * WORD);
            let start = start.and_then(|slot| heap.read_word(slot));
            start.is_some_and(|start| self.can_hold(heap, start.wrapping_add(skipped), size))
        };
        (deque.len == 0 && deque.blocks == 0)
            || (deque.start / block_len..=end / block_len).all(is_sound_block)
    }
}
