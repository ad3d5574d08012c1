//! What a thread has learnt of the process: dynamic types, control blocks, routes and mapped images.

use foldhash::HashMap;
use metart::layout::{Layout, Pointee};
use metart::standard::BlockContent;
use metart::{Segment, Type};

/// The complete object behind a pointer to a polymorphic class.
#[derive(Clone, Copy)]
pub struct CompleteObject {
    pub layout: &'static Layout,
    /// Of the pointer's target within it.
    pub offset: usize,
    /// Which of its subobjects of that type the target is.
    pub nth: usize,
    /// For the index, which knows an entry by its complete class.
    pub pointee: &'static Pointee,
}

/// The steps to a member, and which of its bases is meant.
type Route = (Box<[u8]>, usize);

#[derive(Default)]
pub struct TypeCache {
    /// By the vtable pointer and the index of the base's layout.
    pub complete_objects: HashMap<(usize, usize), CompleteObject>,
    /// By the block's vtable pointer.
    pub ownerships: HashMap<usize, BlockContent>,
    /// By the index of the holder's layout, the offset in it and the index of the pointee.
    pub routes: HashMap<(usize, usize, u32), Route>,
    layouts: HashMap<Type, &'static Layout>,
    last_layout: Option<&'static Layout>,
    images: Images,
}

impl TypeCache {
    #[inline]
    pub fn layout(&mut self, ty: Type) -> &'static Layout {
        match self.last_layout {
            Some(layout) if layout.ty == ty => layout,
            _ => self.last_layout.insert(self.layouts.entry(ty).or_insert_with(|| Layout::of(ty))),
        }
    }

    /// Has the next question about images first look for a library that was loaded since.
    #[inline]
    pub fn doubt_images(&mut self) {
        (self.images.is_current, self.images.gap) = (false, 0..0);
    }

    /// The segment of the program or of a library that holds `address`.
    #[inline(always)]
    pub fn segment(&mut self, address: usize) -> Option<Segment> {
        if self.images.gap.contains(&address) { None } else { self.images.search(address) }
    }
}

#[derive(Default)]
struct Images {
    /// Sorted.
    segments: Vec<Segment>,
    epoch: u64,
    is_current: bool,
    /// Where the last address that lay in none did lie.
    gap: std::ops::Range<usize>,
}

impl Images {
    #[inline(never)]
    fn search(&mut self, address: usize) -> Option<Segment> {
        if !std::mem::replace(&mut self.is_current, true) {
            let epoch = metart::segments_epoch();
            if std::mem::replace(&mut self.epoch, epoch) != epoch {
                self.segments = metart::segments();
                self.segments.sort_by_key(|segment| segment.start);
            }
        }
        let (below, above) =
            self.segments.split_at(self.segments.partition_point(|it| it.start <= address));
        let found = below.last().filter(|segment| address < segment.end);
        if found.is_none() {
            self.gap = below.last().map_or(0, |it| it.end)
                ..above.first().map_or(usize::MAX, |it| it.start);
        }
        found.copied()
    }
}
