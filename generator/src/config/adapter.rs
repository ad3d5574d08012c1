//! The keys of a `[class]` table that make an adapter.

use super::written::{Pattern, Written};
use crate::error::{Error, Result};
use metart_model::{ContainerKind, PointerKind};

/// What `as` says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AdapterKind {
    Container(ContainerKind),
    Optional,
    Variant,
    Pointer(PointerKind),
    StandIn,
    /// No adapter: it turns a shipped one off.
    Fields,
}

pub const KINDS: &[(&str, AdapterKind)] = &[
    ("sequence", AdapterKind::Container(ContainerKind::Sequence)),
    ("string", AdapterKind::Container(ContainerKind::String)),
    ("set", AdapterKind::Container(ContainerKind::Set)),
    ("map", AdapterKind::Container(ContainerKind::Map)),
    ("optional", AdapterKind::Optional),
    ("variant", AdapterKind::Variant),
    ("unique pointer", AdapterKind::Pointer(PointerKind::Unique)),
    ("shared pointer", AdapterKind::Pointer(PointerKind::Shared)),
    ("intrusive pointer", AdapterKind::Pointer(PointerKind::Intrusive)),
    ("weak pointer", AdapterKind::Pointer(PointerKind::Weak)),
    ("stand-in", AdapterKind::StandIn),
    ("fields", AdapterKind::Fields),
];

/// The keys whose values are C++, and that suit every kind.
const COMMON_KEYS: &[&str] = &["when", "code"];
/// The keys that say how calls see an array. They are independent of the kind, and need none.
const ARRAY_KEYS: &[&str] =
    &["data", "shape", "strides", "element_types", "element_index", "reshape", "view", "refers_to"];
const CONTAINER_KEYS: &[&str] = &[
    "begin",
    "end",
    "value",
    "element",
    "state",
    "default_state",
    "construct",
    "reserve",
    "add",
    "load",
    "detach",
];

impl AdapterKind {
    fn name(self) -> &'static str {
        KINDS.iter().find(|it| it.1 == self).map_or("", |it| it.0)
    }

    /// The keys whose values are C++.
    fn keys(self) -> Vec<&'static str> {
        let (shared, own): (&[&str], &[&str]) = match self {
            AdapterKind::Container(ContainerKind::Set) => (CONTAINER_KEYS, &["find"]),
            AdapterKind::Container(ContainerKind::Map) => (CONTAINER_KEYS, &["find", "key"]),
            AdapterKind::Container(_) => (CONTAINER_KEYS, &["resize"]),
            AdapterKind::Optional => (&[], &["has_value", "value", "construct", "add"]),
            AdapterKind::Variant => (&[], &["index", "value", "construct", "add"]),
            AdapterKind::Pointer(PointerKind::Weak) => (&[], &["lock", "get"]),
            AdapterKind::Pointer(PointerKind::Shared) => {
                (&[], &["get", "construct", "alias", "use_count", "check"])
            }
            AdapterKind::Pointer(_) => (&[], &["get", "construct", "check"]),
            AdapterKind::StandIn => (&[], &["save", "construct", "load"]),
            AdapterKind::Fields => (&[], &[]),
        };
        [shared, own, COMMON_KEYS].concat()
    }
}

/// Every key of any kind whose value is C++.
pub fn cpp_keys() -> Vec<&'static str> {
    let mut keys: Vec<_> = KINDS.iter().flat_map(|it| it.1.keys()).collect();
    keys.extend(ARRAY_KEYS);
    keys.sort_unstable();
    keys.dedup();
    keys
}

#[derive(Clone, Default)]
pub struct AdapterTable {
    /// With the value of `as`, or of `save` if that stands alone.
    pub kind: Option<(AdapterKind, Written)>,
    /// Each key with its C++. Of two with one name, the later counts.
    pub cpp: Vec<(Written, Written)>,
    pub include: Vec<Written>,
    /// More classes that the table covers.
    pub also: Vec<Pattern>,
    /// The table also covers the classes that derive from the one that it names.
    pub derived: bool,
    pub hashed: Option<bool>,
    pub multi: Option<bool>,
}

impl AdapterTable {
    pub fn get(&self, key: &str) -> Option<&Written> {
        self.cpp.iter().rfind(|it| it.0.text == key).map(|it| &it.1)
    }

    pub fn cpp_texts(&self) -> impl Iterator<Item = &Written> {
        self.cpp.iter().map(|it| &it.1)
    }

    /// Whether it has a key that concerns the class's kind.
    pub fn has_kind_keys(&self) -> bool {
        let is_array_table = self.has_array_keys()
            && self.keys().all(|it| ARRAY_KEYS.contains(&it) || COMMON_KEYS.contains(&it));
        self.kind.is_some()
            || self.hashed.or(self.multi).is_some()
            || !(self.cpp.is_empty() || is_array_table)
    }

    pub fn has_array_keys(&self) -> bool {
        self.keys().any(|it| ARRAY_KEYS.contains(&it))
    }

    /// Whether it makes no array of the class, and only says what that refers to.
    pub fn has_only_reference_key(&self) -> bool {
        self.keys().all(|it| it == "refers_to" || !ARRAY_KEYS.contains(&it))
    }

    fn keys(&self) -> impl Iterator<Item = &str> {
        self.cpp.iter().map(|it| it.0.text.as_str())
    }

    /// Applies a later table for the same class. One that says `as` or `save` starts afresh.
    pub fn merge(&mut self, later: &AdapterTable) {
        if later.kind.is_some() {
            return self.clone_from(later);
        }
        self.add_keys(later);
    }

    pub fn add_keys(&mut self, later: &AdapterTable) {
        self.cpp.extend(later.cpp.iter().cloned());
        self.include.extend(later.include.iter().cloned());
        self.hashed = later.hashed.or(self.hashed);
        self.multi = later.multi.or(self.multi);
    }

    /// Fails for each key that does not belong to its kind.
    pub fn check_keys(&self) -> Result<()> {
        let misfit = |(key, _): &(Written, Written)| match &self.kind {
            _ if ARRAY_KEYS.contains(&key.text.as_str()) || !self.has_kind_keys() => None,
            None => Some(key.error(format!("`{}` needs `as` or `save` beside it", key.text))),
            Some((kind, _)) if kind.keys().contains(&key.text.as_str()) => None,
            Some((kind, _)) => Some(
                key.error(format!("`{}` does not fit `as = \"{}\"`", key.text, kind.name()))
                    .help(format!("the keys that do are {}", kind.keys().join(", "))),
            ),
        };
        Error::gather(self.cpp.iter().filter_map(misfit))
    }
}

/// A `[class]` table of a file in `adapters/`.
pub struct ShippedTable {
    pub file: &'static str,
    pub pattern: Pattern,
    pub table: AdapterTable,
}

impl ShippedTable {
    /// The words of its C++ that may be meant as macros. A plain one such as `size` never is, and a
    /// header that defines it must not reach the code of a module that has no use for this table.
    pub(super) fn macros(&self) -> impl Iterator<Item = &str> {
        let words = self.table.cpp_texts().flat_map(|it| super::words(&it.text));
        words.filter(|word| word.contains('_'))
    }
}
