//! What the types that a layout can reach say about the graphs that begin with it.

use super::{Layout, LayoutKind, Role};

/// A set of layouts, as one bit for each.
#[derive(Clone, Default)]
pub struct LayoutSet(Vec<u64>);

impl LayoutSet {
    #[inline]
    pub fn contains(&self, layout: &Layout) -> bool {
        self.0.get(layout.index / 64).is_some_and(|word| word >> (layout.index % 64) & 1 == 1)
    }

    /// Returns whether the layout is new.
    pub fn insert(&mut self, layout: &Layout) -> bool {
        let is_new = !self.contains(layout);
        self.0.resize(self.0.len().max(layout.index / 64 + 1), 0);
        self.0[layout.index / 64] |= 1 << (layout.index % 64);
        is_new
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn add_all(&mut self, other: &LayoutSet) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(word, more)| *word |= more);
    }

    pub fn intersects(&self, other: &LayoutSet) -> bool {
        self.0.iter().zip(&other.0).any(|(a, b)| a & b != 0)
    }
}

/// It follows pointers to their declared types, so a derived class may add to it.
#[derive(Default)]
pub struct Reachable {
    /// Something in it points. Otherwise no identity needs tracking.
    pub has_pointers: bool,
    /// The types that lie by value inside other things, and their bases.
    pub embedded: LayoutSet,
    /// Those of them that lie in the memory of a container.
    pub contained: LayoutSet,
    /// It has a vector of bytes, in which anything may have been constructed.
    pub has_byte_vector: bool,
    /// The classes that its pointers may lead to one of.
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
                vec![Layout::of(crate::Type::of_scalar(crate::model::Scalar::Bool))]
            }
            _ => Vec::new(),
        }
    }
}

impl LayoutSet {
    /// Adds a type and its bases.
    pub fn insert_with_bases(&mut self, layout: &Layout) -> bool {
        let insert = |is_new, base: &crate::Subobject| self.insert(Layout::of(base.ty)) | is_new;
        layout.ty.subobjects().iter().fold(false, insert)
    }
}

impl Reachable {
    fn add(&mut self, layout: &'static Layout, work: &mut Vec<&'static Layout>) {
        for part in layout.parts() {
            self.embedded.insert_with_bases(part);
            work.push(part);
        }
        match layout.kind() {
            LayoutKind::Container(_) | LayoutKind::Text { .. } | LayoutKind::Codec { .. } => {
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
            LayoutKind::Buffer(buffer) => work.push(buffer.allocation.elements),
            LayoutKind::Pointer(_) | LayoutKind::View { .. } | LayoutKind::Iterator { .. } => {}
            _ => return,
        }
        self.has_pointers = true;
    }
}
