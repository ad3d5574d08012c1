//! The table of code fragments, with the dependencies and the status of each.
//!
//! Invariant: equal text is the same fragment in every round, so a later round knows what was dropped.
//! A fragment depends on the earlier ones whose names it mentions, and is dropped with them.

use foldhash::HashMap;

/// A value, or the reason for having none, worded to follow "because".
pub type Attempt<T> = Result<T, String>;

/// Fragments to drop, each with the reason.
pub type Rejections = Vec<(FragmentId, String)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FragmentId(usize);

pub struct Fragment {
    pub name: String,
    pub text: String,
    pub kind: FragmentKind,
    pub status: Status,
    needs: Vec<FragmentId>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FragmentKind {
    /// A declaration that other fragments use, or an assertion.
    Declaration,
    /// A function of the type `abi::Thunk`.
    Thunk,
    /// An entry of the module's table.
    Entry(Vec<EntryField>),
    /// A declaration that only libclang parses, to learn something from it.
    Question,
    /// A question that declares an alias, whose mangled name is wanted.
    MangledName,
}

/// One member of an entry.
#[derive(Clone, Debug, PartialEq)]
pub struct EntryField {
    /// With `@` for the name.
    pub declaration: String,
    pub value: String,
}

impl EntryField {
    pub fn new(declaration: impl Into<String>, value: impl Into<String>) -> EntryField {
        EntryField { declaration: declaration.into(), value: value.into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Unchecked,
    Accepted,
    /// With the reason, worded to follow "because".
    Dropped(String),
}

#[derive(Default)]
pub struct Fragments {
    /// The headers that adapters need, in the order in which they were first asked for.
    headers: Vec<String>,
    fragments: Vec<Fragment>,
    by_text: HashMap<String, FragmentId>,
    by_name: HashMap<String, FragmentId>,
    /// A question has been asked that libclang has not seen.
    pub has_open_questions: bool,
}

impl std::ops::Index<FragmentId> for Fragments {
    type Output = Fragment;

    fn index(&self, id: FragmentId) -> &Fragment {
        &self.fragments[id.0]
    }
}

impl Fragments {
    /// The fragment for `text`, in which `@` stands for a name that is made from `stem`.
    pub fn define(&mut self, stem: &str, text: &str, kind: FragmentKind) -> Attempt<FragmentId> {
        let id = match self.by_text.get(text) {
            Some(&known) => known,
            None => {
                let name = format!("{stem}_{}", self.fragments.len());
                self.add(text, text.replace('@', &name), name, kind)
            }
        };
        self.unless_dropped(id)
    }

    /// The fragment that declares `name`. The first text given for a name stays.
    pub fn define_named(&mut self, name: &str, text: &str) {
        if !self.by_name.contains_key(name) {
            self.add(text, text.to_owned(), name.to_owned(), FragmentKind::Declaration);
        }
    }

    /// An entry, whose fields fill an `abi::Entry` exactly.
    pub fn define_entry(&mut self, fields: Vec<EntryField>) -> Attempt<FragmentId> {
        let constant = |(at, field): (usize, &EntryField)| {
            let declaration = field.declaration.replace('@', &format!("@_{at}"));
            format!("constexpr {declaration} = {};", field.value)
        };
        let text = fields.iter().enumerate().map(constant).collect::<Vec<_>>().join(" ");
        self.define("entry", &text, FragmentKind::Entry(fields))
    }

    fn add(&mut self, key: &str, text: String, name: String, kind: FragmentKind) -> FragmentId {
        let mut needs: Vec<_> = crate::config::words(&text)
            .filter_map(|word| self.by_name.get(word).copied())
            .collect();
        needs.sort_unstable();
        needs.dedup();
        let status = self.first_dropped(&needs).unwrap_or(Status::Unchecked);
        let id = FragmentId(self.fragments.len());
        self.has_open_questions |= status == Status::Unchecked
            && matches!(kind, FragmentKind::Question | FragmentKind::MangledName);
        self.by_text.insert(key.to_owned(), id);
        self.by_name.insert(name.clone(), id);
        self.fragments.push(Fragment { name, text, kind, status, needs });
        id
    }

    fn first_dropped(&self, fragments: &[FragmentId]) -> Option<Status> {
        fragments.iter().find_map(|&id| self.unless_dropped(id).err()).map(Status::Dropped)
    }

    /// The fragment, or the reason why it was dropped.
    pub fn unless_dropped(&self, id: FragmentId) -> Attempt<FragmentId> {
        match &self[id].status {
            Status::Dropped(reason) => Err(reason.clone()),
            _ => Ok(id),
        }
    }

    /// The questions that have not been dropped.
    pub fn questions(&self) -> Vec<FragmentId> {
        let is_question = |&id: &FragmentId| {
            matches!(self[id].kind, FragmentKind::Question | FragmentKind::MangledName)
                && self.unless_dropped(id).is_ok()
        };
        (0..self.fragments.len()).map(FragmentId).filter(is_question).collect()
    }

    /// Those of `fragments` that libclang has not checked yet.
    pub fn unchecked(&self, fragments: &[FragmentId]) -> Vec<FragmentId> {
        fragments.iter().copied().filter(|&id| self[id].status == Status::Unchecked).collect()
    }

    pub fn accept(&mut self, fragments: &[FragmentId]) {
        for id in self.unchecked(fragments) {
            self.fragments[id.0].status = Status::Accepted;
        }
    }

    /// Marks the accepted ones among `fragments` to be checked again.
    pub fn reopen(&mut self, fragments: &[FragmentId]) {
        for id in fragments {
            if self.fragments[id.0].status == Status::Accepted {
                self.fragments[id.0].status = Status::Unchecked;
            }
        }
    }

    /// Drops each fragment, and all that depend on it. The first reason given for one is kept.
    pub fn drop_all(&mut self, rejections: Rejections) {
        for (id, reason) in rejections {
            if self.unless_dropped(id).is_ok() {
                self.fragments[id.0].status = Status::Dropped(reason);
            }
        }
        for at in 0..self.fragments.len() {
            if let (Ok(_), Some(dropped)) =
                (self.unless_dropped(FragmentId(at)), self.first_dropped(&self.fragments[at].needs))
            {
                self.fragments[at].status = dropped;
            }
        }
    }

    /// Has all generated code include a header such as `<vector>`, if that exists. Any fragment may
    /// come to mention a type from it.
    pub fn include(&mut self, header: &str) {
        if !self.headers.iter().any(|it| it == header) {
            self.headers.push(header.to_owned());
        }
    }

    /// The `#include` lines that these fragments need. They are put ahead of every namespace.
    pub fn includes(&self, fragments: &[FragmentId]) -> String {
        let lines = fragments
            .iter()
            .flat_map(|&id| self[id].text.lines().take_while(|it| it.starts_with("#include")));
        let guarded = |it| format!("#if __has_include({it})\n#include {it}\n#endif\n");
        lines.map(|line| format!("{line}\n")).chain(self.headers.iter().map(guarded)).collect()
    }

    /// `roots` and all that they depend on, dependencies first.
    pub fn closure(&self, roots: &[FragmentId]) -> Vec<FragmentId> {
        let mut is_needed = vec![false; self.fragments.len()];
        roots.iter().for_each(|id| is_needed[id.0] = true);
        for (at, fragment) in self.fragments.iter().enumerate().rev() {
            if is_needed[at] {
                fragment.needs.iter().for_each(|id| is_needed[id.0] = true);
            }
        }
        (0..self.fragments.len()).filter(|&at| is_needed[at]).map(FragmentId).collect()
    }

    /// The fragment to blame for an error whose notes lie in several: the one that depends on the
    /// others, since those may be fine for other uses. A thunk is blamed before the entries that
    /// share it.
    pub fn culprit(&self, locations: impl IntoIterator<Item = FragmentId>) -> Option<FragmentId> {
        locations.into_iter().max_by_key(|&id| (self[id].kind == FragmentKind::Thunk, id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fragment_is_dropped_with_what_it_mentions() {
        let mut code = Fragments::default();
        let alias = code.define("T", "using @ = ::A;", FragmentKind::Declaration).unwrap();
        let user = code.define("f", "void @(T_0*);", FragmentKind::Declaration).unwrap();
        let other = code.define("g", "void @(T_00*);", FragmentKind::Declaration).unwrap();
        assert_eq!(code.closure(&[user]), [alias, user]);

        code.drop_all(vec![(alias, "it is broken".to_owned())]);
        assert_eq!(
            code.define("f", "void @(T_0*);", FragmentKind::Declaration),
            Err("it is broken".into())
        );
        assert_eq!(
            code.define("h", "T_0 @;", FragmentKind::Declaration),
            Err("it is broken".into())
        );
        assert_eq!(code.unless_dropped(other), Ok(other));
    }
}
