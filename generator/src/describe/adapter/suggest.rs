//! Finds the adapter that a class's interface would allow. It is only ever offered, in a refusal.

use crate::ast::written_members;
use crate::clang::Type;
use foldhash::HashSet;
use metart_model::Access;

/// Each kind with the members that point to it: one name from each group. The first match counts.
const INTERFACES: &[(&str, &[&[&str]])] = &[
    ("string", &[&["c_str"], &["size", "length"]]),
    ("map", &[&["begin"], &["end"], &["mapped_type", "insert_or_assign", "try_emplace"]]),
    ("sequence", &[&["begin", "operator[]"], &["end", "size"], &["push_back", "emplace_back"]]),
    ("set", &[&["begin"], &["end"], &["insert", "emplace"], &["key_type", "find", "contains"]]),
    ("optional", &[&["has_value"], &["operator*", "value"]]),
    ("weak pointer", &[&["lock"], &["expired"]]),
    ("shared pointer", &[&["operator->"], &["use_count"]]),
    ("unique pointer", &[&["operator->"], &["get"], &["release"]]),
];

fn add_public_names(class: Type, names: &mut HashSet<String>) {
    let members = class.canonical().declaration().into_iter().flat_map(|it| written_members(it).0);
    names.extend(members.filter(|it| it.access() == Access::Public).map(|it| it.name()));
    let bases = class.bases().into_iter().filter(|base| base.access() == Access::Public);
    bases.for_each(|base| add_public_names(base.ty(), names));
}

/// The value for `as`.
pub fn suggested_kind(class: Type) -> Option<&'static str> {
    let mut names = HashSet::default();
    add_public_names(class, &mut names);
    let has_one_of = |group: &&[&str]| group.iter().any(|&name| names.contains(name));
    INTERFACES.iter().find(|(_, groups)| groups.iter().all(has_one_of)).map(|it| it.0)
}
