//! Decides, once, what the header suggests that each raw pointer leads to.
//!
//! Invariant: a sign of an array outweighs every sign of one object, since a wrong "one" loses data
//! and a wrong "array" only asks a question.

use super::Builder;
use super::nouns::{counter, is_named_for, leads_up, names_many};
use super::usage::Sign;
use crate::clang::{Cursor, Kind, TypeKind as Shape};
use metart::model::{Field, Scalar, Special, Target, TypeId, TypeKind};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

/// Bytes that look like room for objects.
pub fn is_storage(field: Cursor) -> bool {
    let (ty, leaf) = (field.ty().canonical(), field.ty().leaf());
    let is_byte = matches!(
        leaf.kind(),
        Shape::Scalar(Scalar::Char | Scalar::UnsignedChar | Scalar::SignedChar)
    ) || (leaf.kind() == Shape::Enum && leaf.spelling() == "std::byte");
    let is_aligned = || field.children().iter().any(|child| child.kind() == Kind::Aligned);
    let is_made_for_it = || {
        let mut scopes = leaf.declaration().into_iter().flat_map(|it| it.ancestors().chain([it]));
        scopes.any(|it| ["aligned_storage", "aligned_union"].contains(&it.name().as_str()))
    };
    (ty.kind() == Shape::Array && is_byte && is_aligned())
        || (leaf.kind() == Shape::Record && is_made_for_it())
}

impl Builder<'_, '_> {
    pub(super) fn read_signs(&mut self) {
        let is_recursive = self.recursive_types();
        let mut from_malloc = Vec::new();
        for id in self.library.ids() {
            let Some(class) = self.library.class(id) else { continue };
            let pointers =
                class.fields.iter().enumerate().filter(|(_, field)| self.pointee(field).is_some());
            let pointers: Vec<_> = pointers.map(|(at, field)| (at, field.name.clone())).collect();
            let cursors = if pointers.is_empty() { Vec::new() } else { self.slot(id).ty.fields() };
            for (at, name) in pointers {
                let cursor = cursors.iter().find(|cursor| cursor.name() == name);
                let sign = cursor.and_then(|&it| self.context.usage.of(self.header(it)?, it));
                let target = self.target(id, at, sign, &is_recursive);
                self.class_mut(id).fields[at].target = target;
                if cursor.is_some_and(|&it| self.is_seen_with_malloc(it)) {
                    from_malloc.push((id, at));
                }
            }
        }
        self.adopt_malloc(&from_malloc, &is_recursive);
    }

    /// What a pointer field, or each of an array of them, points to.
    fn pointee(&self, field: &Field) -> Option<TypeId> {
        match self.library[self.ids[&self.slot(field.ty.ty).ty.leaf()]].kind {
            TypeKind::Pointer(target) => Some(target.ty),
            _ => None,
        }
    }

    fn target(
        &self,
        owner: TypeId,
        at: usize,
        sign: Option<Sign>,
        is_recursive: &[bool],
    ) -> Target {
        let field = &self.library.class(owner).expect("it has fields").fields[at];
        let pointee = self.pointee(field).expect("it is a pointer");
        let siblings = self.visible_fields(owner);
        let integers = self.integer_names(owner);
        // A count beside an array of pointers counts the pointers.
        let is_plain = matches!(self.library[field.ty.ty].kind, TypeKind::Pointer(_));
        let count = counter(&field.name, &integers).filter(|_| is_plain);
        // Room that is not in use may hold no object, and only numbers can be read regardless.
        let is_safe = |&(_, is_room): &(&str, bool)| {
            !is_room || self.library[pointee].lifecycle.destroy == Special::Trivial
        };
        let length = count.filter(is_safe).map(|(name, _)| name.to_owned());
        match (sign, count) {
            (Some(Sign::Array(sign)), _) => return Target::Array { sign: sign.to_owned(), length },
            (None, Some((count, _))) => {
                return Target::Array { sign: format!("`{count}` seems to count it"), length };
            }
            _ => {}
        }
        let is_class =
            matches!(self.library[pointee].kind, TypeKind::Class(_) | TypeKind::Standard(_));
        let is_surely_one = sign.is_some()
            || self.library.class(pointee).is_some_and(|class| class.is_polymorphic)
            || is_named_for(&field.name, &self.library[pointee].name);
        if is_class
            && is_plain
            && !is_surely_one
            && names_many(&field.name)
            && !self.is_link(pointee)
        {
            return Target::Array { sign: "its name is plural".to_owned(), length };
        }
        let twins = siblings.iter().filter(|it| self.pointee(it) == Some(pointee)).count();
        let is_one = is_surely_one
            || is_recursive[pointee.0 as usize]
            || (integers.is_empty() && twins == 1);
        if is_class && is_one { Target::One } else { Target::Unknown }
    }

    /// Whether the class points to one more of its kind, as the nodes of a list do.
    fn is_link(&self, id: TypeId) -> bool {
        let leads_on = |field: &&Field| {
            matches!(self.library[field.ty.ty].kind, TypeKind::Pointer(to) if self.is_a(id, to.ty))
                && !names_many(&field.name)
                && !leads_up(&field.name)
        };
        self.visible_fields(id).iter().any(leads_on)
    }

    /// By id, whether a value of the type can lead to another of its kind, or of a base's.
    fn recursive_types(&self) -> Vec<bool> {
        let parts = |id: TypeId| self.slot(id).parts.iter().map(move |part| (id.0, part.0));
        let graph = DiGraph::<(), ()>::from_edges(self.library.ids().flat_map(parts));
        let mut is_recursive = vec![false; self.slots.len()];
        for group in kosaraju_scc(&graph) {
            let is_cycle = group.len() > 1 || graph.contains_edge(group[0], group[0]);
            group.iter().for_each(|node| is_recursive[node.index()] = is_cycle);
        }
        fn inherits(builder: &Builder, id: TypeId, is_recursive: &[bool]) -> bool {
            let mut bases = builder.library.class(id).into_iter().flat_map(|class| &class.bases);
            is_recursive[id.0 as usize]
                || bases.any(|base| inherits(builder, base.ty, is_recursive))
        }
        for id in self.library.ids() {
            is_recursive[id.0 as usize] = inherits(self, id, &is_recursive);
        }
        is_recursive
    }
}
