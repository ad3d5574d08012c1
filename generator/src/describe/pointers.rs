//! Records what each pointer field points to, and which allocator that comes from, as far as the
//! headers' own code shows it.
//!
//! Invariant: no decision rests on what an identifier means in English.

use super::table::TypeTable;
use super::usage::{PointerUse, Usage};
use crate::clang::Cursor;
use crate::headers::Headers;
use foldhash::{HashMap, HashSet};
use metart_model::{
    Allocator, BufferAllocator, Library, StandardKind, Target, TypeDef, TypeId, TypeKind,
};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

/// Sets `target` of each pointer field.
pub fn infer_targets<'tu>(
    mut table: TypeTable<'tu>,
    usage: &Usage,
    headers: &Headers,
) -> TypeTable<'tu> {
    for (class, at, field) in pointer_fields(&table) {
        table.class_mut(class).fields[at].target = match usage.of(field, headers) {
            Some(PointerUse::Array(evidence)) => Target::Array { sign: evidence.to_owned() },
            Some(PointerUse::One) => Target::One,
            None => Target::Unknown,
        };
    }
    table
}

/// Each field that is a pointer or an array of them: its class, its index there, and its declaration.
fn pointer_fields<'tu>(table: &TypeTable<'tu>) -> Vec<(TypeId, usize, Cursor<'tu>)> {
    let mut found = Vec::new();
    for id in table.library.ids() {
        let Some(class) = table.library.class(id) else { continue };
        let cursors = table[id].ty.fields();
        for (at, field) in class.fields.iter().enumerate() {
            if matches!(table.library[table.leaf(field.ty.ty)].kind, TypeKind::Pointer(_)) {
                let cursor = cursors.iter().find(|cursor| cursor.name() == field.name);
                found.extend(cursor.map(|&cursor| (id, at, cursor)));
            }
        }
    }
    found
}

/// Chooses between `malloc` and `new` for each class and pointer field, by which of them the headers
/// use on it. `ruled` holds the allocators that `class.cfg` sets for classes, which win.
pub fn infer_allocators<'tu>(
    mut table: TypeTable<'tu>,
    ruled: &HashMap<TypeId, BufferAllocator>,
    usage: &Usage,
    headers: &Headers,
) -> TypeTable<'tu> {
    let (is_recursive, deleted) =
        (recursive_types(&table), deleted_by_smart_pointers(&table.library));
    for id in table.library.ids() {
        let Some((class, declaration)) = table.library.class(id).zip(table[id].ty.declaration())
        else {
            continue;
        };
        let is_from_malloc = usage.is_from_malloc(declaration, headers);
        let is_seen_with_new = deleted.contains(&id) || is_from_malloc == Some(false);
        // A node of a linked structure may be reached through any of several fields, so its
        // allocator is recorded for the class.
        let is_node = is_recursive[id.0 as usize] && !class.is_polymorphic;
        let shown = match table.library[id].lifecycle.allocator {
            Allocator::Malloc if is_seen_with_new => Allocator::Global,
            Allocator::Global if is_node && !is_seen_with_new && is_from_malloc == Some(true) => {
                Allocator::Malloc
            }
            allocator => allocator,
        };
        table.def_mut(id).lifecycle.allocator = match ruled.get(&id) {
            Some(BufferAllocator::Malloc) => Allocator::Malloc,
            Some(_) if shown == Allocator::Malloc => Allocator::Global,
            _ => shown,
        };
    }
    for (owner, at, declaration) in pointer_fields(&table) {
        if usage.is_from_malloc(declaration, headers) != Some(true) {
            continue;
        }
        let field = &table.library.class(owner).expect("it has fields").fields[at];
        let TypeKind::Pointer(target) = table.library[field.ty.ty].kind else { continue };
        let rules = &field.rules;
        let has_extent = rules.length.is_some() || rules.end.is_some() || rules.string;
        let class_decides = table.library[target.ty].lifecycle.allocator == Allocator::Malloc
            || table.library.class(target.ty).is_some_and(|it| it.is_polymorphic);
        if rules.allocator.is_none() && (has_extent || !class_decides) {
            let rules = &mut table.class_mut(owner).fields[at].rules;
            (rules.allocator, rules.operators) = (Some(BufferAllocator::Malloc), None);
        }
    }
    table
}

/// The types that a `unique_ptr` frees with `delete`.
fn deleted_by_smart_pointers(library: &Library) -> HashSet<TypeId> {
    let target = |def: &TypeDef| match &def.kind {
        TypeKind::Standard(it) => match it.kind {
            StandardKind::UniquePtr { target, deleter: None, .. } => Some(target.ty),
            _ => None,
        },
        _ => None,
    };
    library.types.iter().filter_map(target).collect()
}

/// By id, whether a value of the type can lead to another of its kind, or of a base's.
fn recursive_types(table: &TypeTable) -> Vec<bool> {
    let parts = |id: TypeId| table[id].parts.iter().map(move |part| (id.0, part.0));
    let graph = DiGraph::<(), ()>::from_edges(table.library.ids().flat_map(parts));
    let mut is_recursive = vec![false; table.len()];
    for group in kosaraju_scc(&graph) {
        let is_cycle = group.len() > 1 || graph.contains_edge(group[0], group[0]);
        group.iter().for_each(|node| is_recursive[node.index()] = is_cycle);
    }
    fn inherits(library: &Library, id: TypeId, is_recursive: &[bool]) -> bool {
        let mut bases = library.class(id).into_iter().flat_map(|class| &class.bases);
        is_recursive[id.0 as usize] || bases.any(|base| inherits(library, base.ty, is_recursive))
    }
    for id in table.library.ids() {
        is_recursive[id.0 as usize] = inherits(&table.library, id, &is_recursive);
    }
    is_recursive
}
