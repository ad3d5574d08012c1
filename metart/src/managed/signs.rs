//! What the name of a function suggests. A sign only ever makes a rule more careful.

use crate::model::unqualified;

const FREEING: &[&str] = &[
    "adopt",
    "consume",
    "dealloc",
    "deallocate",
    "del",
    "delete",
    "destroy",
    "discard",
    "dispose",
    "drop",
    "free",
    "give",
    "kill",
    "own",
    "ownership",
    "release",
    "take",
    "unref",
];
const CLEANING: &[&str] = &["cleanup", "clear", "close", "deinit", "finalize", "reset", "shutdown"];
const KEEPING: &[&str] = &[
    "add",
    "append",
    "attach",
    "bind",
    "connect",
    "enqueue",
    "hold",
    "insert",
    "install",
    "keep",
    "link",
    "push",
    "put",
    "register",
    "remember",
    "retain",
    "set",
    "store",
    "subscribe",
    "use",
];
const REFERRING: &[&str] =
    &["attach", "bind", "borrow", "link", "ref", "reference", "register", "view", "wrap"];

/// Whether a word of `name`, in camel case or snake case, is among `wanted`.
fn has_word(name: &str, wanted: &[&str]) -> bool {
    let name = unqualified(name).as_bytes();
    let is_one_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic()
            && (b.is_ascii_lowercase() || a.is_ascii_uppercase() && b.is_ascii_uppercase())
    };
    let is_wanted = |word: &[u8]| wanted.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()));
    name.chunk_by(is_one_word).any(is_wanted)
}

/// It may delete its argument, now or later.
pub(super) fn frees(name: &str) -> bool {
    has_word(name, FREEING)
}

/// It may delete what its object points to.
pub(super) fn cleans_up(name: &str) -> bool {
    frees(name) || has_word(name, CLEANING)
}

/// It may store its argument.
pub(super) fn keeps(name: &str) -> bool {
    has_word(name, KEEPING)
}

/// It may store the address of its argument, rather than a copy.
pub(super) fn refers(name: &str) -> bool {
    has_word(name, REFERRING)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_are_whole_words_in_any_style() {
        for name in ["DeleteNode", "ns::point_free", "b2Free", "takeOwnership", "DESTROY_ALL"] {
            assert!(frees(name), "{name}");
        }
        for name in ["freeze", "download", "release::size", "mistake"] {
            assert!(!frees(name), "{name}");
        }
    }
}
