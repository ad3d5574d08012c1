//! Records what the header itself shows of each field: how its code uses a pointer, and which
//! types are meant to hold objects or addresses. No identifier's meaning counts.

use super::Builder;
use super::usage::Sign;
use crate::clang::{Cursor, Kind, Type, TypeKind as Shape};
use metart_model::{Field, Scalar, Target, TypeId, TypeKind};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

/// Whether a type, or an element or an argument of it, is one of the standard's integers for addresses.
pub fn is_address(ty: Type) -> bool {
    // libclang gives no declaration for a name that `using` brought in, as `std::uintptr_t`.
    let spelling = ty.spelling();
    match ty.declaration().filter(|it| it.kind() == Kind::Alias) {
        _ if matches!(spelling.rsplit([' ', ':']).next(), Some("uintptr_t" | "intptr_t")) => true,
        Some(alias) if is_address(alias.aliased()) => true,
        _ => ty
            .element()
            .into_iter()
            .chain(ty.template_arguments().into_iter().flatten())
            .any(is_address),
    }
}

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
                self.class_mut(id).fields[at].target = match sign {
                    Some(Sign::Array(sign)) => Target::Array { sign: sign.to_owned() },
                    Some(Sign::One) => Target::One,
                    None => Target::Unknown,
                };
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
