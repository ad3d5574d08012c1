//! Groups the variables that have appeared together in a statement, directly or through others.
//!
//! Objects of different groups can point to each other only through the library's own globals. So a
//! snapshot of one group can leave the others out, and a session does not slow down with each variable.

use foldhash::HashMap;
use ustream::Watcher;

#[derive(Default)]
pub struct VariableGroups {
    index_of: HashMap<String, usize>,
    /// One that was merged into another is left empty.
    groups: Vec<Group>,
}

#[derive(Default)]
struct Group {
    members: Vec<String>,
    /// Takes every snapshot of the members, and so knows which of their values the log has already.
    watcher: Watcher,
}

impl VariableGroups {
    /// Merges the groups of these variables.
    pub fn join<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        let related: Vec<_> = names.map(|name| self.group_of(name)).collect();
        let size = |&&index: &&usize| self.groups[index].members.len();
        // Of two of equal size, the older is likelier to have a graph that is being watched.
        let Some(&largest) = related.iter().rev().max_by_key(size) else { return };
        for other in related.into_iter().filter(|&it| it != largest) {
            for name in std::mem::take(&mut self.groups[other]).members {
                self.index_of.insert(name.clone(), largest);
                self.groups[largest].members.push(name);
            }
        }
    }

    pub fn watcher(&mut self, name: &str) -> &mut Watcher {
        let index = self.group_of(name);
        &mut self.groups[index].watcher
    }

    /// The members of a variable's group. Those that no longer exist are removed first.
    pub fn members(&mut self, name: &str, exists: impl Fn(&str) -> bool) -> &[String] {
        let index = self.group_of(name);
        let members = &mut self.groups[index].members;
        for gone in members.extract_if(.., |name| !exists(name)) {
            self.index_of.remove(&gone);
        }
        members
    }

    fn group_of(&mut self, name: &str) -> usize {
        *self.index_of.entry(name.to_owned()).or_insert_with(|| {
            self.groups.push(Group { members: vec![name.to_owned()], ..Group::default() });
            self.groups.len() - 1
        })
    }
}
