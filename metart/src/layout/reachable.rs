//! Summarises the types that a graph can hold, from the type of its root.

use super::{Adapted, Layout, LayoutKind, Role};
use crate::Type;
use crate::model::Scalar;
use fixedbitset::FixedBitSet;

/// A set of layouts, as one bit for each.
#[derive(Clone, Default)]
pub struct LayoutSet(FixedBitSet);

impl LayoutSet {
    #[inline]
    pub fn contains(&self, layout: &Layout) -> bool {
        self.0.contains(layout.index)
    }

    /// Returns whether the layout is new.
    pub fn insert(&mut self, layout: &Layout) -> bool {
        self.0.grow(layout.index + 1);
        !self.0.put(layout.index)
    }

    /// Adds a type and its bases, and returns whether any is new.
    pub fn insert_with_bases(&mut self, layout: &Layout) -> bool {
        let bases = layout.ty.subobjects().iter();
        bases.fold(false, |is_new, base| self.insert(Layout::of(base.ty)) | is_new)
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn intersects(&self, other: &LayoutSet) -> bool {
        !self.0.is_disjoint(&other.0)
    }
}

/// What a layout can reach. It follows pointers to their declared types, so a derived class may add to it.
#[derive(Default)]
pub struct Reachable {
    /// Some type has a pointer. Otherwise no identity needs tracking.
    pub has_pointers: bool,
    /// The types that lie by value inside other things, and their bases.
    pub embedded: LayoutSet,
    /// Those of them that lie in the memory of a container.
    pub contained: LayoutSet,
    /// It has a vector of bytes, in which anything may have been constructed.
    pub has_byte_vector: bool,
    /// It has a container with an adapter, whose nodes may look like objects of their own.
    pub has_adapted_container: bool,
    /// The classes of which a pointer may lead to one object.
    pub pointed: LayoutSet,
}

impl Layout {
    #[inline]
    pub fn reachable(&'static self) -> &'static Reachable {
        self.reachable.get_or_init(|| {
            let (mut reachable, mut seen, mut work) =
                (Reachable::default(), LayoutSet::default(), vec![self]);
            while let Some(layout) = work.pop() {
                if seen.insert(layout) {
                    reachable.add(layout, &mut work);
                }
            }
            reachable
        })
    }

    /// The layouts of what a value holds by value or in its containers.
    pub fn parts(&'static self) -> Vec<&'static Layout> {
        match self.kind() {
            LayoutKind::Record(record) => record.stored().map(|member| member.layout).collect(),
            LayoutKind::Union(union) => union.members.iter().map(|member| member.layout).collect(),
            LayoutKind::Choice { alternatives, .. } => alternatives.clone(),
            LayoutKind::Container(it) => {
                it.functors.iter().map(|it| it.1).chain([it.element]).collect()
            }
            &(LayoutKind::Array { element, .. }
            | LayoutKind::BufferElements { element }
            | LayoutKind::Text { character: element, .. }
            | LayoutKind::Codec { stand_in: element, .. }) => vec![element],
            LayoutKind::Bits(_) => {
                vec![Layout::of(Type::of_scalar(Scalar::Bool))]
            }
            LayoutKind::Adapted(it) => it.parts(),
            LayoutKind::LiveArray(it) => vec![it.element],
            _ => Vec::new(),
        }
    }
}

impl Reachable {
    fn add(&mut self, layout: &'static Layout, work: &mut Vec<&'static Layout>) {
        for part in layout.parts() {
            self.embedded.insert_with_bases(part);
            work.push(part);
        }
        match layout.kind() {
            LayoutKind::Container(_)
            | LayoutKind::Text { .. }
            | LayoutKind::LiveArray(_)
            | LayoutKind::Codec { .. }
            | LayoutKind::Adapted(Adapted::Container(_) | Adapted::Choice(_)) => {
                self.has_adapted_container |=
                    matches!(layout.kind(), LayoutKind::Adapted(Adapted::Container(_)));
                let (mut inside, mut seen) = (layout.parts(), LayoutSet::default());
                let is_byte = |it: &&Layout| it.size == 1 && it.ty.storage_scalar().is_some();
                self.has_byte_vector |=
                    matches!(layout.kind(), LayoutKind::Container(_)) && inside.iter().any(is_byte);
                while let Some(part) = inside.pop() {
                    self.contained.insert_with_bases(part);
                    inside.extend(part.parts().into_iter().filter(|it| seen.insert(it)));
                }
                return;
            }
            LayoutKind::Pointer(pointer) if matches!(pointer.pointee.role, Role::Object { .. }) => {
                self.pointed.insert(pointer.pointee.layout);
                work.push(pointer.pointee.layout);
            }
            LayoutKind::Shared { element, .. } => work.push(element),
            LayoutKind::Adapted(Adapted::Pointer(it)) => work.extend(
                matches!(it.pointee.role, Role::Object { .. }).then_some(it.pointee.layout),
            ),
            LayoutKind::Buffer(buffer) => work.push(buffer.allocation.elements),
            LayoutKind::Pointer(_) | LayoutKind::View { .. } | LayoutKind::Iterator { .. } => {}
            _ => return,
        }
        self.has_pointers = true;
    }
}
