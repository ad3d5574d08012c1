//! What a thread has learnt of the process: dynamic types, control blocks and mapped images.

use crate::shape::Shape;
use foldhash::HashMap;
use metart::standard::Ownership;
use metart::{Segment, Type};

/// The complete object behind a pointer to a polymorphic class.
#[derive(Clone, Copy)]
pub struct Whole {
    pub shape: &'static Shape,
    /// Of the pointer's target within it.
    pub offset: usize,
    /// The target is the first of its subobjects of that type.
    pub is_first: bool,
}

#[derive(Default)]
pub struct Known {
    /// By the vtable pointer and the index of the base's shape.
    pub wholes: HashMap<(usize, usize), Whole>,
    /// By the block's vtable pointer.
    pub ownerships: HashMap<usize, Ownership>,
    shapes: HashMap<Type, &'static Shape>,
    last_shape: Option<&'static Shape>,
    images: Images,
}

impl Known {
    #[inline]
    pub fn shape(&mut self, ty: Type) -> &'static Shape {
        match self.last_shape {
            Some(shape) if shape.ty == ty => shape,
            _ => self.last_shape.insert(self.shapes.entry(ty).or_insert_with(|| Shape::of(ty))),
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
