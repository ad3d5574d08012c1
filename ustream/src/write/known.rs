//! What a thread has learnt of the process: dynamic types, control blocks and mapped images.

use crate::shape::{Aim, Refusal, Shape};
use foldhash::HashMap;
use metart::itanium::{TypeInfo, dynamic_type};
use metart::standard::{Block, Ownership, SharedPtr};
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
    wholes: HashMap<(usize, usize), Whole>,
    ownerships: HashMap<usize, Ownership>,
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

    /// # Safety
    /// `address` is a live object of the aim's polymorphic class.
    #[inline(always)]
    pub unsafe fn whole(
        &mut self,
        address: *mut u8,
        aim: &'static Aim,
    ) -> Result<Whole, Box<Refusal>> {
        // SAFETY: a polymorphic object begins with its vtable pointer.
        let key = (unsafe { crate::memory::pointer_at(address) }.addr(), aim.pointee.index);
        match self.wholes.get(&key) {
            Some(&whole) => Ok(whole),
            // SAFETY: passed on from the caller.
            None => unsafe { find_whole(address, aim.pointee.ty) }
                .inspect(|&it| _ = self.wholes.insert(key, it)),
        }
    }

    /// # Safety
    /// `object` is a live smart pointer of this kind, and `block` is its block, which has an owner.
    #[inline(always)]
    pub unsafe fn ownership(
        &mut self,
        shared: &SharedPtr,
        object: *const u8,
        block: Block,
    ) -> metart::Result<Ownership> {
        // SAFETY: passed on from the caller.
        unsafe {
            match self.ownerships.get(&block.vtable()) {
                Some(&ownership) => Ok(ownership),
                None => shared
                    .ownership(object)
                    .inspect(|&it| _ = self.ownerships.insert(block.vtable(), it)),
            }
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

#[cold]
unsafe fn find_whole(address: *mut u8, pointee: Type) -> Result<Whole, Box<Refusal>> {
    // SAFETY: the caller vouches for the object.
    let found = unsafe { dynamic_type(pointee, address) };
    if !found.is_exact {
        // SAFETY: as above.
        let name = unsafe { TypeInfo::of_object(address) }.map(TypeInfo::readable_name);
        return Err(Box::new(Refusal::skip(match name {
            Some(name) => format!(
                "it is a `{name}`, which has no meta object: give metagen the header that defines it, \
                 or add `--instantiate '{name}'`"
            ),
            None => format!("it is of an unknown class that derives from `{pointee}`"),
        })));
    }
    let (shape, offset) = (Shape::of(found.ty), address.addr() - found.address.addr());
    Ok(Whole { shape, offset, is_first: shape.base_at(offset, pointee) == Some(0) })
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
