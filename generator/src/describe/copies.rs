//! Finds the classes whose implicit copy would share a pointer that a destructor may free.

use super::table::TypeTable;
use crate::clang::{Cursor, CursorKind, Type};
use foldhash::HashMap;
use metart_model::{Special, StandardKind, TypeId, TypeKind};

/// What a memberwise copy of a value does.
#[derive(Clone, Default)]
struct Sharing {
    /// It shares a raw pointer: the path to that, which is empty for the value itself.
    pointer: Option<String>,
    /// A destructor may free what it shares: the path to that.
    hazard: Option<String>,
}

fn is_written(method: &Cursor) -> bool {
    !method.is_defaulted() && !method.is_deleted()
}

pub fn has_destructor_body(class: Type) -> bool {
    let is_empty = |definition: Cursor| {
        let body = definition.children().into_iter().find(|child| child.is_statement());
        body.is_none_or(|body| body.children().is_empty())
    };
    let has_body = |destructor: &Cursor| {
        let definition = destructor.definition().or_else(|| destructor.pattern()?.definition());
        is_written(destructor) && !definition.is_some_and(is_empty)
    };
    class.methods().iter().any(|method| method.kind() == CursorKind::Destructor && has_body(method))
}

pub fn has_written_copy(class: Type) -> bool {
    let copies = |it: &Cursor| it.is_copy_constructor() || it.is_move_constructor();
    class.methods().iter().any(|method| copies(method) && is_written(method))
}

/// Whether the library wrote the constructor that a copy, or else a move, would use.
fn copies_itself(class: Type) -> bool {
    let methods = class.methods();
    let copy = methods.iter().find(|it| it.is_copy_constructor() && !it.is_deleted());
    copy.or(methods.iter().find(|it| it.is_move_constructor())).is_some_and(is_written)
}

/// Sets `shallow_copy` of each class. It needs their lifecycles.
pub fn mark_shallow_copies(mut table: TypeTable) -> TypeTable {
    let mut known = HashMap::default();
    for id in table.library.ids() {
        let hazard = sharing(&table, id, &mut known).hazard;
        let def = table.def_mut(id);
        let can_move = !matches!(def.lifecycle.move_construct, Special::Unavailable(_));
        if let TypeKind::Class(class) = &mut def.kind {
            class.shallow_copy = hazard.filter(|_| can_move);
        }
    }
    table
}

fn sharing(table: &TypeTable, id: TypeId, known: &mut HashMap<TypeId, Sharing>) -> Sharing {
    use StandardKind::*;
    if let Some(sharing) = known.get(&id) {
        return sharing.clone();
    }
    // A class may hold a container of its own kind.
    known.insert(id, Sharing::default());
    let (def, info) = (&table.library[id], &table[id]);
    let unnamed = || info.parts.iter().map(|&part| ("", part)).collect();
    let parts: Vec<(&str, TypeId)> = match &def.kind {
        TypeKind::Class(class) if !copies_itself(info.ty) => {
            let fields = class.fields.iter().map(|field| (field.name.as_str(), field.ty.ty));
            class.bases.iter().map(|base| ("", base.ty)).chain(fields).collect()
        }
        TypeKind::Array { .. } => unnamed(),
        TypeKind::Standard(it) => match it.kind {
            Sequence { .. }
            | Associative { .. }
            | Composite { .. }
            | Optional { .. }
            | Variant { .. } => unnamed(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    };
    let mut sharing = Sharing::default();
    if let TypeKind::Pointer(target) = &def.kind {
        sharing.pointer =
            (table.library[target.ty].kind != TypeKind::Function).then(std::string::String::new);
    }
    for (name, part) in parts {
        let inner = self::sharing(table, part, known);
        let path = |path: std::string::String| match path.is_empty() && !name.is_empty() {
            true => format!("{}::{name}", def.name),
            false => path,
        };
        sharing.pointer = sharing.pointer.or(inner.pointer.map(path));
        sharing.hazard = sharing.hazard.or(inner.hazard);
    }
    if matches!(def.kind, TypeKind::Class(_))
        && sharing.pointer.is_some()
        && has_destructor_body(info.ty)
    {
        sharing.hazard = sharing.hazard.or(sharing.pointer.clone());
    }
    known.insert(id, sharing.clone());
    sharing
}
