//! A stretch of the graph's memory, and the location of a target in it.

use super::member_path::PathSearch;
use crate::format::tables::{Location, Parent};
use crate::format::wire::Cursor;
use crate::write::state::{SaveState, SpanInfo};
use crate::write::targets::{Target, flag};
use metart::layout::{Layout, Role};
use metart::standard::Container;

/// `count` adjacent values of one layout, which can be read, and which pointers may point into.
#[derive(Clone, Copy)]
pub struct Region {
    start: *mut u8,
    count: usize,
    /// In bytes, with any spare room.
    extent: usize,
    element: &'static Layout,
    kind: RegionKind,
}

/// A position is that of a sequence's head in the body.
#[derive(Clone, Copy)]
pub enum RegionKind {
    /// `is_owned`: it is a root, or a smart pointer owns it.
    Object {
        id: u32,
        is_owned: bool,
    },
    Buffer(u32),
    /// All the elements of a vector or a string.
    Array {
        position: usize,
    },
    /// One element of a node-based container, or none at the address of its `end()`.
    Node {
        position: usize,
        index: usize,
        /// `None` for one that has an adapter.
        container: Option<&'static Container>,
    },
}

/// How a target lies in a region. The end of one array may be the start of something else.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Match {
    Exact,
    PastTheEnd,
}

impl Region {
    /// # Safety
    /// `count` values of `element` at `start` can be read for as long as the region is in use.
    pub unsafe fn new(
        element: &'static Layout,
        start: *mut u8,
        count: usize,
        capacity: usize,
        kind: RegionKind,
    ) -> Region {
        Region { start, count, extent: capacity * element.size, element, kind }
    }

    /// The memory of a target, if that is an entry.
    #[inline(always)]
    pub fn of_entry(state: &SaveState, id: u32) -> Option<Region> {
        let entry = Some(state.targets[id]).filter(|it| it.is(flag::WRITTEN))?;
        let (start, element) = (entry.address, entry.pointee().layout);
        if entry.is_object() {
            let kind = RegionKind::Object { id, is_owned: entry.is(flag::ROOT | flag::OWNED) };
            return Some(Region { start, count: 1, extent: element.size, element, kind });
        }
        let (span, kind) = (state.span(id), RegionKind::Buffer(id));
        Some(Region { start, count: span.count, extent: span.extent_of(entry), element, kind })
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    pub fn extent(&self) -> usize {
        self.extent
    }

    /// The entry that it is.
    #[inline(always)]
    pub fn id(&self) -> Option<u32> {
        match self.kind {
            RegionKind::Object { id, .. } | RegionKind::Buffer(id) => Some(id),
            _ => None,
        }
    }

    /// Where in the region a target lies. The location's steps are kept in `steps`.
    pub fn locate<'a>(
        &self,
        target: Target,
        span: SpanInfo,
        steps: &'a mut Vec<u8>,
    ) -> Option<(Match, Location<'a>)> {
        let (Region { start, element, kind, .. }, layout) = (*self, target.pointee().layout);
        let is_excluded = match (&target.pointee().role, kind) {
            (Role::Iterator(cursor), RegionKind::Node { position, index, container }) => {
                let parent = Parent::Element { position, index };
                return (target.address == start && container.is_some_and(|it| cursor.fits(it)))
                    .then_some((Match::Exact, Location::Within { parent, steps: &[], base: 0 }));
            }
            (Role::Iterator(_), _) => true,
            (_, RegionKind::Node { .. }) => self.count == 0,
            // A buffer of one element and that element have the same bytes. The entry is the one whose
            // pointer says how it was allocated.
            (Role::Elements(_), RegionKind::Object { is_owned, .. }) => {
                !is_owned && layout.ty == element.ty
            }
            (Role::Object { .. }, RegionKind::Buffer(_)) => {
                target.is(flag::OWNED) && layout.size == self.extent
            }
            _ => false,
        };
        if is_excluded {
            return None;
        }
        let (found, end) = [Match::Exact, Match::PastTheEnd].into_iter().find_map(|found| {
            steps.clear();
            let (address, allows_end) = (target.address.addr(), found == Match::PastTheEnd);
            let mut search = PathSearch { address, ty: layout.ty, allows_end, steps };
            // SAFETY: a region's values can be read, and an object or a node here has one.
            let end = unsafe {
                match kind {
                    RegionKind::Object { .. } | RegionKind::Node { .. } => {
                        search.in_value(element, start)
                    }
                    _ => search.in_array(element, start, self.count),
                }
            };
            end.filter(|end| end.count >= span.count + span.stated_spare).map(|end| (found, end))
        })?;
        let mut steps = Cursor(steps);
        let parent = match kind {
            RegionKind::Object { id, .. } | RegionKind::Buffer(id) => Parent::Entry(id),
            RegionKind::Array { position } => {
                Parent::Element { position, index: steps.varint().ok()? }
            }
            RegionKind::Node { position, index, .. } => Parent::Element { position, index },
        };
        Some((found, Location::Within { parent, steps: steps.0, base: end.base }))
    }
}
