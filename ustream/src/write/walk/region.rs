//! Finds the place of a target in a stretch of the graph's memory.

use super::member_path::{Goal, route, route_among};
use crate::format::tables::{Location, Parent};
use crate::format::wire::Cursor;
use crate::write::state::SpanInfo;
use crate::write::targets::{Target, flag};
use metart::layout::{Layout, Role};
use metart::standard::Container;

/// Values of one layout in a row, which pointers may lead into.
#[derive(Clone, Copy)]
pub struct Region {
    pub start: *mut u8,
    pub count: usize,
    /// In bytes, with any room to spare.
    pub extent: usize,
    pub element: &'static Layout,
    pub kind: RegionKind,
}

/// A position is that of a sequence's head in the body.
#[derive(Clone, Copy)]
pub enum RegionKind {
    /// `is_vouched_for`: it is a root, or a smart pointer owns it.
    Object {
        id: u32,
        is_vouched_for: bool,
    },
    Buffer(u32),
    /// All the elements of a vector or a string.
    Array {
        position: usize,
    },
    /// One element of a container whose elements lie apart, or none where its `end()` points.
    Node {
        position: usize,
        index: usize,
        container: &'static Container,
    },
}

/// How a target lies in a region. The end of one array may be the start of something else.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Exact,
    End,
}

impl Region {
    #[inline(always)]
    pub fn of_entry(id: u32, entry: Target, span: SpanInfo) -> Region {
        let (start, element) = (entry.address, entry.pointee().layout);
        let (kind, count, spare) = match entry.pointee().role {
            Role::Elements(_) => (RegionKind::Buffer(id), span.count, span.spare),
            _ => (
                RegionKind::Object { id, is_vouched_for: entry.is(flag::ROOT | flag::OWNED) },
                1,
                0,
            ),
        };
        Region { start, count, extent: (count + spare) * element.size, element, kind }
    }

    /// The entry that it is.
    #[inline(always)]
    pub fn id(&self) -> Option<u32> {
        if let RegionKind::Object { id, .. } | RegionKind::Buffer(id) = self.kind {
            Some(id)
        } else {
            None
        }
    }

    /// # Safety
    /// The region's values can be read.
    pub unsafe fn place<'a>(
        &self,
        target: Target,
        span: SpanInfo,
        steps: &'a mut Vec<u8>,
    ) -> Option<(Fit, Location<'a>)> {
        let (Region { start, element, .. }, pointee) = (*self, target.pointee());
        match (&pointee.role, self.kind) {
            (Role::Iterator(cursor), RegionKind::Node { position, index, container }) => {
                let place = Location::Within {
                    parent: Parent::Element { position, index },
                    route: &[],
                    base: 0,
                };
                return (target.address == start && cursor.fits(container))
                    .then_some((Fit::Exact, place));
            }
            (_, RegionKind::Node { .. }) if self.count == 0 => return None,
            (Role::Iterator(_), _) => return None,
            // A buffer of one element and that element are each all of the other. The one that
            // says how it is allocated is the entry.
            (Role::Elements(_), RegionKind::Object { is_vouched_for: false, .. })
                if pointee.layout.ty == element.ty =>
            {
                return None;
            }
            (Role::Object { .. }, RegionKind::Buffer(_))
                if target.is(flag::OWNED) && pointee.layout.size == self.extent =>
            {
                return None;
            }
            _ => {}
        }
        let (fit, spot) = [Fit::Exact, Fit::End].into_iter().find_map(|fit| {
            let goal = Goal {
                address: target.address.addr(),
                ty: pointee.layout.ty,
                allows_end: fit == Fit::End,
            };
            steps.clear();
            // SAFETY: the caller has found the values readable.
            let spot = unsafe {
                match self.kind {
                    RegionKind::Object { .. } | RegionKind::Node { .. } => {
                        route(element, start, goal, steps)
                    }
                    RegionKind::Buffer(_) | RegionKind::Array { .. } => {
                        route_among(element, start, self.count, goal, steps)
                    }
                }
            };
            spot.filter(|spot| spot.room >= span.count + span.stated_spare).map(|spot| (fit, spot))
        })?;
        let mut route = Cursor(steps);
        let holder = match self.kind {
            RegionKind::Object { id, .. } | RegionKind::Buffer(id) => Parent::Entry(id),
            RegionKind::Array { position } => {
                Parent::Element { position, index: route.varint().ok()? }
            }
            RegionKind::Node { position, index, .. } => Parent::Element { position, index },
        };
        Some((fit, Location::Within { parent: holder, route: route.0, base: spot.base }))
    }
}
