//! Decides, once, what the header suggests that each raw pointer leads to.
//!
//! Invariant: a sign of an array outweighs every sign of one object, since a wrong "one" loses data
//! and a wrong "array" only asks a question.

use super::Builder;
use super::usage::Sign;
use crate::clang::{Cursor, Kind, TypeKind as Shape};
use metart::model::{Class, Field, Repr, Scalar, Target, TypeId, TypeKind, unqualified};
use metart::suggest::words;

const COUNT_WORDS: &[&str] = &[
    "count",
    "cnt",
    "size",
    "sz",
    "len",
    "length",
    "num",
    "number",
    "n",
    "nb",
    "nr",
    "used",
    "capacity",
    "cap",
    "max",
    "total",
    "allocated",
];
/// These count the room rather than the elements.
const ROOM_WORDS: &[&str] = &["capacity", "cap", "max", "allocated"];
/// As in `m_uDataLen`.
const INTEGER_PREFIXES: &[&str] = &["u", "i", "ui", "ul", "dw"];
/// A link by such a name leads up a tree, not along a list.
const UPWARD_WORDS: &[&str] = &["parent", "owner", "root", "up", "father", "mother"];
const ARRAY_WORDS: &[&str] =
    &["data", "array", "arr", "buffer", "buf", "pool", "table", "storage", "heap", "children"];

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

fn is_plural(word: &str) -> bool {
    const SINGULAR_ENDINGS: &[&str] =
        &["ss", "us", "sis", "xis", "pos", "alias", "bias", "canvas", "atlas", "series"];
    const SINGULARS: &[&str] = &[
        "this", "lens", "gas", "chaos", "species", "physics", "graphics", "dynamics", "lhs", "rhs",
        "cls", "sys", "res", "os", "fs", "ns", "is", "as", "s",
    ];
    let word = word.trim_end_matches(|it: char| it.is_ascii_digit());
    ["children", "people", "radii", "menus"].contains(&word)
        || (word.ends_with('s')
            && !SINGULARS.contains(&word)
            && !SINGULAR_ENDINGS.iter().any(|end| word.ends_with(end)))
}

fn names_many(identifier: &str) -> bool {
    words(identifier).last().is_some_and(|last| is_plural(last) || last == "array")
}

/// Whether two words are the same but for a plural's ending.
fn is_same_noun(a: &str, b: &str) -> bool {
    let endings = [
        ("", ""),
        ("s", ""),
        ("es", ""),
        ("ies", "y"),
        ("ices", "ex"),
        ("ices", "ix"),
        ("ren", ""),
        ("ves", "f"),
    ];
    let is_plural_of = |many: &str, one: &str| {
        endings.iter().any(|(plural, singular)| {
            many.strip_suffix(plural).is_some_and(|it| Some(it) == one.strip_suffix(singular))
        })
    };
    is_plural_of(a, b) || is_plural_of(b, a)
}

/// Of `integers`, the field that seems to count what `pointer` leads to.
fn counter<'a>(pointer: &str, integers: &[&'a str]) -> Option<&'a str> {
    let pointer = words(pointer);
    let (noun, last) = (pointer.concat(), pointer.last()?);
    let sounds_like_many = is_plural(last) || ARRAY_WORDS.contains(&last.as_str());
    let rank = |name: &&str| {
        let (counts, rest): (Vec<_>, Vec<_>) = words(name)
            .into_iter()
            .filter(|it| it != "of" && !INTEGER_PREFIXES.contains(&it.as_str()))
            .partition(|it| COUNT_WORDS.contains(&it.as_str()));
        let rest = rest.concat();
        // As in `nitems`, where no case or underscore parts the words.
        let is_run_together = COUNT_WORDS
            .iter()
            .filter_map(|word| rest.strip_prefix(word).or(rest.strip_suffix(word)))
            .any(|it| is_same_noun(it, &noun));
        let is_named = is_run_together || (!counts.is_empty() && is_same_noun(&rest, &noun));
        let is_room = counts.iter().any(|word| ROOM_WORDS.contains(&word.as_str()));
        (is_named || (rest.is_empty() && sounds_like_many)).then_some((!is_named, is_room))
    };
    integers
        .iter()
        .filter_map(|name| Some((rank(name)?, *name)))
        .min_by_key(|it| it.0)
        .map(|it| it.1)
}

/// As in `Engine* engine_`, `b2World* m_world`, `Engine* spare_engine` and `Settings* settings`.
fn is_named_for(pointer: &str, class: &str) -> bool {
    let class = crate::config::without_template_arguments(unqualified(class));
    let (pointer, class) = (words(pointer), words(&class));
    let ends_alike = |last: &String| Some(last) == class.last() && !ARRAY_WORDS.contains(&&**last);
    pointer.last().is_some_and(ends_alike) || pointer.concat() == class.concat()
}

impl Builder<'_, '_> {
    pub(super) fn read_signs(&mut self) {
        let is_recursive = self.recursive_types();
        let mut from_malloc = Vec::new();
        for id in self.type_ids() {
            let TypeKind::Class(class) = &self.library[id].kind else { continue };
            let pointers =
                class.fields.iter().enumerate().filter(|(_, field)| self.pointee(field).is_some());
            let pointers: Vec<_> = pointers.map(|(at, field)| (at, field.name.clone())).collect();
            let cursors = if pointers.is_empty() { Vec::new() } else { self.slot(id).ty.fields() };
            for (at, name) in pointers {
                let cursor = cursors.iter().find(|cursor| cursor.name() == name);
                let sign = cursor.and_then(|&it| self.context.usage.of(self.header(it)?, it));
                let target = self.target(id, at, sign, &is_recursive);
                if let TypeKind::Class(class) = &mut self.def_mut(id).kind {
                    class.fields[at].target = target;
                }
                if cursor.is_some_and(|&it| self.is_seen_with_malloc(it)) {
                    from_malloc.push((id, at));
                }
            }
        }
        self.adopt_malloc(&from_malloc, &is_recursive);
    }

    pub(super) fn class_of(&self, id: TypeId) -> Option<&Class> {
        match &self.library[id].kind {
            TypeKind::Class(class) => Some(class),
            _ => None,
        }
    }

    /// What a pointer field, or each of an array of them, points to.
    fn pointee(&self, field: &Field) -> Option<TypeId> {
        match self.library[self.ids[&self.slot(field.ty.ty).ty.leaf()]].kind {
            TypeKind::Pointer(target) => Some(target.ty),
            _ => None,
        }
    }

    /// The fields that code in the class can name: its own, its bases' and its anonymous members'.
    pub(super) fn visible_fields(&self, id: TypeId) -> Vec<&Field> {
        fn within<'a>(builder: &'a Builder, id: TypeId, found: &mut Vec<&'a Field>) {
            let Some(class) = builder.class_of(id) else { return };
            for field in &class.fields {
                if field.name.is_empty() {
                    within(builder, field.ty.ty, found)
                } else {
                    found.push(field)
                }
            }
            class.bases.iter().for_each(|base| within(builder, base.ty, found));
        }
        let mut found = Vec::new();
        within(self, self.named_owner(id), &mut found);
        found
    }

    /// The class itself or, for an anonymous member, the class around it.
    pub(super) fn named_owner(&self, id: TypeId) -> TypeId {
        let anonymous = self.slot(id).ty.declaration().filter(|it| it.is_anonymous_record());
        let outer = anonymous.and_then(|it| self.ids.get(&it.parent()?.ty().unqualified()));
        outer.map_or(id, |&outer| self.named_owner(outer))
    }

    pub(super) fn is_integer(&self, field: &Field) -> bool {
        matches!(self.library[field.ty.ty].kind, TypeKind::Scalar(it) if matches!(it.repr(), Repr::Signed | Repr::Unsigned))
    }

    fn target(
        &self,
        owner: TypeId,
        at: usize,
        sign: Option<Sign>,
        is_recursive: &[bool],
    ) -> Target {
        let field = &self.class_of(owner).expect("it has fields").fields[at];
        let pointee = self.pointee(field).expect("it is a pointer");
        let siblings = self.visible_fields(owner);
        let integers = siblings.iter().filter(|it| self.is_integer(it)).map(|it| it.name.as_str());
        let integers: Vec<_> = integers.collect();
        // A count beside an array of pointers counts the pointers.
        let is_plain = matches!(self.library[field.ty.ty].kind, TypeKind::Pointer(_));
        let length = counter(&field.name, &integers).filter(|_| is_plain).map(str::to_owned);
        match (sign, &length) {
            (Some(Sign::Array(sign)), _) => return Target::Array { sign: sign.to_owned(), length },
            (None, Some(count)) => {
                return Target::Array { sign: format!("`{count}` seems to count it"), length };
            }
            _ => {}
        }
        let is_class =
            matches!(self.library[pointee].kind, TypeKind::Class(_) | TypeKind::Standard(_));
        let is_surely_one = sign.is_some()
            || self.class_of(pointee).is_some_and(|class| class.is_polymorphic)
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
                && !words(&field.name).iter().any(|it| UPWARD_WORDS.contains(&it.as_str()))
        };
        self.visible_fields(id).iter().any(leads_on)
    }

    pub(super) fn is_a(&self, id: TypeId, base: TypeId) -> bool {
        let mut bases = self.class_of(id).into_iter().flat_map(|class| &class.bases);
        id == base || bases.any(|it| self.is_a(it.ty, base))
    }

    /// By id, whether a value of the type can lead to another of its kind, or of a base's.
    fn recursive_types(&self) -> Vec<bool> {
        let parts: Vec<Vec<usize>> = self
            .slots
            .iter()
            .map(|slot| slot.parts.iter().map(|id| id.0 as usize).collect())
            .collect();
        let mut is_recursive = on_cycles(&parts);
        fn inherits(builder: &Builder, id: TypeId, is_recursive: &[bool]) -> bool {
            let mut bases = builder.class_of(id).into_iter().flat_map(|class| &class.bases);
            is_recursive[id.0 as usize]
                || bases.any(|base| inherits(builder, base.ty, is_recursive))
        }
        for id in self.type_ids() {
            is_recursive[id.0 as usize] = inherits(self, id, &is_recursive);
        }
        is_recursive
    }
}

/// Whether each node lies on a cycle, by Kosaraju's two searches.
fn on_cycles(edges: &[Vec<usize>]) -> Vec<bool> {
    let mut reversed = vec![Vec::new(); edges.len()];
    let (mut finished, mut is_seen) = (Vec::new(), vec![false; edges.len()]);
    let mut pending: Vec<_> = (0..edges.len()).map(|node| (node, false)).collect();
    while let Some((node, is_leaving)) = pending.pop() {
        if is_leaving {
            finished.push(node);
        } else if !std::mem::replace(&mut is_seen[node], true) {
            pending.push((node, true));
            pending.extend(edges[node].iter().map(|&next| (next, false)));
            edges[node].iter().for_each(|&next| reversed[next].push(node));
        }
    }
    let mut component = vec![None; edges.len()];
    for &root in finished.iter().rev() {
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            if component[node].is_none() {
                component[node] = Some(root);
                pending.extend(&reversed[node]);
            }
        }
    }
    (0..edges.len())
        .map(|node| edges[node].iter().any(|&next| component[next] == component[node]))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_named_after_its_array() {
        assert_eq!(
            counter("m_nodes", &["m_root", "m_nodeCapacity", "m_nodeCount"]),
            Some("m_nodeCount")
        );
        assert_eq!(counter("vertices", &["id", "num_vertex"]), Some("num_vertex"));
        assert_eq!(counter("items", &["nitems"]), Some("nitems"));
        assert_eq!(counter("children_", &["size_"]), Some("size_"));
        assert_eq!(counter("m_pData", &["m_nOrder", "m_uDataLen"]), Some("m_uDataLen"));
        assert_eq!(counter("root_", &["count_"]), None);
        assert_eq!(counter("m_bodyList", &["m_bodyCount"]), None);
    }

    #[test]
    fn a_singular_name_means_one() {
        assert!(is_named_for("engine_", "car::Engine") && is_named_for("m_world", "b2World"));
        assert!(!is_named_for("engines_", "Engine") && !is_named_for("px", "Pixel"));
    }

    #[test]
    fn not_every_final_s_is_a_plural() {
        for many in ["corners", "m_children", "tris_", "cameras", "itemArray"] {
            assert!(names_many(many), "{many}");
        }
        for one in ["status", "address", "radius", "axis", "alias", "startPos", "bias", "lhs"] {
            assert!(!names_many(one), "{one}");
        }
    }

    #[test]
    fn only_nodes_on_a_cycle_count() {
        let edges = [vec![1], vec![2], vec![1, 3], vec![], vec![4]];
        assert_eq!(on_cycles(&edges), [false, true, true, false, true]);
    }
}
