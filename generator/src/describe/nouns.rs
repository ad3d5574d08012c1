//! What the English of a field's name suggests: many or one, a count, a link to a parent.

use metart::model::{unqualified, without_template_arguments};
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

pub fn leads_up(identifier: &str) -> bool {
    words(identifier).iter().any(|word| UPWARD_WORDS.contains(&word.as_str()))
}

pub fn names_many(identifier: &str) -> bool {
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

/// How an integer's name relates to a pointer's, if it could be a count of what that leads to.
struct Count {
    /// It has the pointer's noun, and not just words that count.
    is_named: bool,
    words: Vec<String>,
}

impl Count {
    fn of(pointer: &str, name: &str) -> Option<Count> {
        let (counts, rest): (Vec<_>, Vec<_>) = words(name)
            .into_iter()
            .filter(|it| it != "of" && !INTEGER_PREFIXES.contains(&it.as_str()))
            .partition(|it| COUNT_WORDS.contains(&it.as_str()));
        let (noun, rest) = (words(pointer).concat(), rest.concat());
        // As in `nitems`, where no case or underscore parts the words.
        let is_run_together = COUNT_WORDS
            .iter()
            .filter_map(|word| rest.strip_prefix(word).or(rest.strip_suffix(word)))
            .any(|it| is_same_noun(it, &noun));
        let is_named = is_run_together || (!counts.is_empty() && is_same_noun(&rest, &noun));
        (is_named || rest.is_empty()).then_some(Count { is_named, words: counts })
    }

    fn is_room(&self) -> bool {
        self.words.iter().any(|word| ROOM_WORDS.contains(&word.as_str()))
    }
}

/// Of `integers`, the field that seems to count what `pointer` leads to, and whether it counts the
/// room rather than the elements.
pub fn counter<'a>(pointer: &str, integers: &[&'a str]) -> Option<(&'a str, bool)> {
    let last = words(pointer).pop()?;
    let sounds_like_many = is_plural(&last) || ARRAY_WORDS.contains(&last.as_str());
    let counts = integers.iter().filter_map(|&name| Some((Count::of(pointer, name)?, name)));
    let counts = counts.filter(|(count, _)| count.is_named || sounds_like_many);
    let (count, name) = counts.min_by_key(|(count, _)| (!count.is_named, count.is_room()))?;
    Some((name, count.is_room()))
}

/// Of `integers`, the one field that says how many elements `pointer` has room for. Unless it is its
/// class's only pointer, that must be named for it. A `max` may be a mere limit, and does not count.
pub fn capacity<'a>(pointer: &str, is_only: bool, integers: &[&'a str]) -> Option<&'a str> {
    let tells = |count: Count| {
        (count.is_named || is_only) && count.is_room() && count.words.iter().all(|it| it != "max")
    };
    let mut found = integers.iter().filter(|name| Count::of(pointer, name).is_some_and(tells));
    found.next().copied().filter(|_| found.next().is_none())
}

/// As in `Engine* engine_`, `b2World* m_world`, `Engine* spare_engine` and `Settings* settings`.
pub fn is_named_for(pointer: &str, class: &str) -> bool {
    let class = without_template_arguments(unqualified(class));
    let (pointer, class) = (words(pointer), words(&class));
    let ends_alike = |last: &String| Some(last) == class.last() && !ARRAY_WORDS.contains(&&**last);
    pointer.last().is_some_and(ends_alike) || pointer.concat() == class.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_named_after_its_array() {
        let counter = |pointer, integers| super::counter(pointer, integers).map(|it| it.0);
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
    fn a_capacity_is_beyond_doubt() {
        let integers = ["mNumProperties", "mNumAllocated"];
        assert_eq!(capacity("mProperties", true, &integers), Some("mNumAllocated"));
        assert_eq!(capacity("mProperties", false, &integers), None);
        assert_eq!(capacity("m_nodes", false, &["m_nodeCapacity"]), Some("m_nodeCapacity"));
        assert_eq!(capacity("items", true, &["size", "max_size"]), None);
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
}
