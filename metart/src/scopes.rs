//! A module's qualified names as a tree, for front ends that list or shorten them.

use crate::model::{enclosing, unqualified};
use crate::sync::{Memo, leak};
use crate::{Module, SymbolKind};
use foldhash::HashMap;

#[derive(Default)]
struct Index {
    /// The qualified names that each namespace or class holds.
    members: HashMap<&'static str, Vec<&'static str>>,
    by_last_part: HashMap<&'static str, Vec<(&'static str, SymbolKind)>>,
}

impl Index {
    /// A namespace is listed when its first member is.
    fn list(&mut self, mut name: &'static str) {
        while !name.is_empty() {
            let siblings = self.members.entry(enclosing(name)).or_default();
            siblings.push(name);
            name = if siblings.len() == 1 { enclosing(name) } else { "" };
        }
    }
}

impl Module {
    fn index(self) -> &'static Index {
        static KNOWN: Memo<usize, &'static Index> = Memo::new();
        KNOWN.get(std::ptr::from_ref(self.directory()).addr(), || {
            let mut index = Index::default();
            for (name, kind) in self.names() {
                index.by_last_part.entry(unqualified(name)).or_default().push((name, kind));
                index.list(name);
            }
            for &(user, used) in &self.directory().used_namespaces {
                if index.members.contains_key(used) && !index.members.contains_key(user) {
                    index.members.insert(user, Vec::new());
                    index.list(user);
                }
            }
            leak(index)
        })
    }

    /// The module's own copy of `name`, if that is a namespace or a class with [`Module::names`] in it.
    pub fn scope(self, name: &str) -> Option<&'static str> {
        self.index().members.get_key_value(name).map(|it| *it.0)
    }

    /// The qualified names, of namespaces too, that lie directly in a scope. One may be repeated.
    pub fn names_in(self, scope: &str) -> &'static [&'static str] {
        self.index().members.get(scope).map_or(&[], Vec::as_slice)
    }

    /// The same, and then those of the namespaces that it uses.
    pub fn names_visible_in(self, scope: &str) -> Vec<&'static str> {
        let inside = if scope.is_empty() { String::new() } else { format!("{scope}::") };
        let used = self.other_names(&inside).into_iter();
        let used = used.flat_map(|it| self.names_in(it.trim_end_matches("::")));
        self.names_in(scope).iter().chain(used).copied().collect()
    }

    /// Those of [`Module::names`] that are `name` in some namespace or class.
    pub fn names_ending_in(self, name: &str) -> impl Iterator<Item = (&'static str, SymbolKind)> {
        let is_match =
            move |full: &str| full.strip_suffix(name).is_some_and(|it| it.ends_with("::"));
        let candidates = self.index().by_last_part.get(unqualified(name));
        candidates.into_iter().flatten().copied().filter(move |it| is_match(it.0))
    }
}
