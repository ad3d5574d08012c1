//! Which variables have had to do with each other.
//!
//! The objects of variables that never met in a statement can point to each other only through the
//! library's own globals. So a snapshot of one can leave the others out, and a long session does not
//! slow down with each variable.

use foldhash::HashMap;
use ustream::Watcher;

#[derive(Default)]
pub struct Circles {
    index_of: HashMap<String, usize>,
    /// One that was merged into another is left empty.
    circles: Vec<Circle>,
}

#[derive(Default)]
struct Circle {
    members: Vec<String>,
    /// It takes every snapshot that is reported of the members, and so knows what the log has of them.
    watcher: Watcher,
}

impl Circles {
    /// Makes one circle of those of `names`.
    pub fn join<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        let met: Vec<_> = names.map(|name| self.circle_of(name)).collect();
        let size = |&&index: &&usize| self.circles[index].members.len();
        // Of two alike, the older is likelier to have a graph that is being watched.
        let Some(&largest) = met.iter().rev().max_by_key(size) else { return };
        for other in met.into_iter().filter(|&it| it != largest) {
            for name in std::mem::take(&mut self.circles[other]).members {
                self.index_of.insert(name.clone(), largest);
                self.circles[largest].members.push(name);
            }
        }
    }

    pub fn watcher(&mut self, name: &str) -> &mut Watcher {
        let index = self.circle_of(name);
        &mut self.circles[index].watcher
    }

    /// The members of a variable's circle. Those that `exists` denies leave it.
    pub fn around(&mut self, name: &str, exists: impl Fn(&str) -> bool) -> &[String] {
        let index = self.circle_of(name);
        let members = &mut self.circles[index].members;
        for gone in members.extract_if(.., |name| !exists(name)) {
            self.index_of.remove(&gone);
        }
        members
    }

    fn circle_of(&mut self, name: &str) -> usize {
        *self.index_of.entry(name.to_owned()).or_insert_with(|| {
            self.circles.push(Circle { members: vec![name.to_owned()], ..Circle::default() });
            self.circles.len() - 1
        })
    }
}
