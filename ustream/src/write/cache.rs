//! What a thread has learnt of the process while saving. It is valid until a module or a codec is added.

use foldhash::HashMap;
use metart::layout::{Layout, Pointee};
use metart::standard::BlockContent;
use metart::{Segment, Type};
use std::ops::Range;

/// The complete object that a pointer's target is, or is a base of.
#[derive(Clone, Copy)]
pub struct CompleteObject {
    /// Its class.
    pub pointee: &'static Pointee,
    /// Of the pointer's target within it.
    pub offset: usize,
    /// Which of its subobjects of the pointer's type the target is, from 0.
    pub base: usize,
}

/// The steps to a member, and which of its bases is meant.
type MemberPath = (std::rc::Rc<[u8]>, usize);

#[derive(Default)]
pub struct TypeCache {
    /// The [`metart::layout::stamp`] that it is valid for.
    pub stamp: usize,
    /// By the vtable pointer and the index of the base's layout.
    pub complete_objects: HashMap<(usize, usize), CompleteObject>,
    /// What control blocks own, by their vtable pointer.
    pub block_contents: HashMap<usize, BlockContent>,
    /// By the index of an object's layout, an offset in it and the index of a pointee.
    pub member_paths: HashMap<(usize, usize, u32), MemberPath>,
    layouts: HashMap<Type, &'static Layout>,
    last_layout: Option<&'static Layout>,
}

impl TypeCache {
    #[cold]
    pub fn reset(&mut self, stamp: usize) {
        *self = TypeCache { stamp, ..TypeCache::default() };
    }

    /// [`Layout::of`], without its lock.
    #[inline]
    pub fn layout(&mut self, ty: Type) -> &'static Layout {
        match self.last_layout {
            Some(layout) if layout.ty == ty => layout,
            _ => self.last_layout.insert(self.layouts.entry(ty).or_insert_with(|| Layout::of(ty))),
        }
    }
}

/// The mapped segments of the program and its libraries.
#[derive(Default)]
pub struct Segments {
    sorted: Vec<Segment>,
    epoch: u64,
    is_current: bool,
    /// The gap between two segments that the last miss fell into. Usually it holds the heap.
    gap: Range<usize>,
}

impl Segments {
    /// Makes the next lookup check for libraries that were loaded since the last.
    #[inline]
    pub fn invalidate(&mut self) {
        (self.is_current, self.gap) = (false, 0..0);
    }

    pub fn find(&mut self, address: usize) -> Option<Segment> {
        if self.gap.contains(&address) {
            return None;
        }
        if !std::mem::replace(&mut self.is_current, true) {
            let epoch = metart::segments_epoch();
            if std::mem::replace(&mut self.epoch, epoch) != epoch {
                self.sorted = metart::segments();
                self.sorted.sort_by_key(|segment| segment.start);
            }
        }
        let (below, above) =
            self.sorted.split_at(self.sorted.partition_point(|it| it.start <= address));
        let found = below.last().filter(|segment| address < segment.end);
        if found.is_none() {
            self.gap = below.last().map_or(0, |it| it.end)
                ..above.first().map_or(usize::MAX, |it| it.start);
        }
        found.copied()
    }

    /// Like [`Segments::find`], but also finds the pool that holds loaded string literals.
    pub fn find_constant(&mut self, address: usize) -> Option<Segment> {
        self.find(address).or_else(|| metart::literals::segment_of(address))
    }
}
