//! Decides how loaded elements can get into an adapted container.
//!
//! They are either loaded aside and moved in, or loaded in place over placeholders that the container
//! was given first. Only the second way keeps pointers to them, and runs none of their constructors.

use super::{Adapted, Elements};
use crate::layout::{Layout, LayoutKind, LayoutSet, has_default_constructor};
use crate::model::ContainerKind;

/// An element, or the key or the value of a map's.
#[derive(Clone, Copy)]
pub struct ElementPart {
    pub offset: usize,
    pub layout: &'static Layout,
    pub is_key: bool,
    /// An empty value of it can be made and destroyed with no data to go by.
    pub has_blank: bool,
    /// It can be loaded twice, the first time as its own placeholder.
    pub is_self_contained: bool,
}

pub struct Placement {
    pub parts: Vec<ElementPart>,
    /// They can be loaded in place.
    pub is_possible: bool,
    /// A move would run constructors that may change them, or is not possible at all.
    pub is_preferred: bool,
    /// Their keys, or those of a container in them, can be compared only once the graph is whole.
    pub has_pointer_keys: bool,
    /// They hold pointers, and have a hand-written copy, move or destructor.
    pub may_own: bool,
    /// Why neither way gives a right copy, worded to follow "because".
    pub obstacle: Option<String>,
}

/// Whether `test` holds for one of `roots`, or for anything in one or in its containers.
fn any_inside(mut roots: Vec<&'static Layout>, test: impl Fn(&'static Layout) -> bool) -> bool {
    let mut seen = LayoutSet::default();
    while let Some(layout) = roots.pop() {
        if test(layout) {
            return true;
        }
        roots.extend(layout.parts().into_iter().filter(|it| seen.insert(it)));
    }
    false
}

fn has_hooks(layout: &'static Layout) -> bool {
    matches!(layout.kind(), LayoutKind::Record(record) if !record.hooks.is_empty())
}

fn has_pointer_keys(layout: &'static Layout) -> bool {
    match layout.kind() {
        LayoutKind::Container(it) => it.has_pointer_keys(),
        LayoutKind::Adapted(Adapted::Container(it)) => it.elements.own_keys_have_pointers(),
        _ => false,
    }
}

/// Whether the library wrote code that runs when one is moved, and its source destroyed.
fn has_written_move(layout: &'static Layout) -> bool {
    let mut classes = layout.ty.subobjects().iter().filter_map(|it| it.ty.class());
    matches!(layout.kind(), LayoutKind::Record(_))
        && classes.any(|class| class.has_written_copy || class.has_destructor_body)
}

fn has_blank(layout: &'static Layout) -> bool {
    match layout.kind() {
        _ if has_default_constructor(layout.ty) => true,
        LayoutKind::Record(record) => {
            !has_written_move(layout) && record.members.iter().all(|it| has_blank(it.layout))
        }
        LayoutKind::Array { element, .. } => has_blank(element),
        LayoutKind::Choice { alternatives, .. } => has_blank(alternatives[0]),
        _ => layout.ty.class().is_none(),
    }
}

fn is_self_contained(layout: &'static Layout) -> bool {
    !layout.reachable().has_pointers && !any_inside(layout.parts(), |it| it == layout)
}

impl Elements {
    pub fn placement(&self) -> &Placement {
        self.placement.get_or_init(|| {
            let parts = self.parts();
            let has_placeholder =
                |it: &ElementPart| (it.has_blank && !it.is_key) || it.is_self_contained;
            let is_possible = self.can_resize()
                || (parts.iter().all(has_placeholder)
                    && (!self.has_keys() || self.access.find.is_some()));
            let is_risky = |it: &ElementPart| any_inside(vec![it.layout], has_written_move);
            let must_stay = !self.access.is_movable || any_inside(vec![self.layout], has_hooks);
            let may_lose = |it: &ElementPart| is_risky(it) && it.layout.reachable().has_pointers;
            let may_own = parts.iter().any(may_lose);
            let obstacle = (!is_possible && (must_stay || may_own)).then(|| {
                format!(
                    "a `{}` would have to be moved into the `{}`, which may change it, and to load it \
                     in place takes a default constructor, and keys that hold no pointer",
                    self.layout.ty, self.owner
                )
            });
            let is_preferred = self.can_resize() || must_stay || parts.iter().any(is_risky);
            let has_pointer_keys =
                self.own_keys_have_pointers() || any_inside(vec![self.layout], has_pointer_keys);
            Placement { parts, is_possible, is_preferred, has_pointer_keys, may_own, obstacle }
        })
    }

    pub fn own_keys_have_pointers(&self) -> bool {
        self.has_keys() && self.parts()[0].layout.reachable().has_pointers
    }

    /// The types of an element, or of a map's key and value.
    pub fn part_types(&self) -> Vec<crate::Type> {
        self.placement().parts.iter().map(|it| it.layout.ty).collect()
    }

    fn parts(&self) -> Vec<ElementPart> {
        let part = |offset, layout, is_key| ElementPart {
            offset,
            layout,
            is_key,
            has_blank: has_blank(layout),
            is_self_contained: is_self_contained(layout),
        };
        match (self.kind, self.layout.kind()) {
            (ContainerKind::Map, LayoutKind::Record(pair)) => {
                let members = pair.members.iter().zip([true, false]);
                members.map(|(it, is_key)| part(it.offset, it.layout, is_key)).collect()
            }
            _ => vec![part(0, self.layout, self.has_keys())],
        }
    }
}
