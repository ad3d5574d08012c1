//! Which variables have had to do with each other.
//!
//! The objects of variables that never met in a statement can point to each other only through the
//! library's own globals. So a snapshot of one can leave the others out, and a long session does not
//! slow down with each variable.

use foldhash::HashMap;

#[derive(Default)]
pub struct Circles {
    index_of: HashMap<String, usize>,
    /// One that was merged into another is left empty.
    members: Vec<Vec<String>>,
}

impl Circles {
    /// Makes one circle of those of `names`.
    pub fn join<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        let met: Vec<_> = names.map(|name| self.circle_of(name)).collect();
        let Some(&largest) = met.iter().max_by_key(|&&it| self.members[it].len()) else { return };
        for other in met.into_iter().filter(|&it| it != largest) {
            for name in std::mem::take(&mut self.members[other]) {
                self.index_of.insert(name.clone(), largest);
                self.members[largest].push(name);
            }
        }
    }

    /// The circle of a variable. Those that `exists` denies leave it.
    pub fn around(&mut self, name: &str, exists: impl Fn(&str) -> bool) -> &[String] {
        let circle = self.circle_of(name);
        for gone in self.members[circle].extract_if(.., |name| !exists(name)) {
            self.index_of.remove(&gone);
        }
        &self.members[circle]
    }

    fn circle_of(&mut self, name: &str) -> usize {
        *self.index_of.entry(name.to_owned()).or_insert_with(|| {
            self.members.push(vec![name.to_owned()]);
            self.members.len() - 1
        })
    }
}
