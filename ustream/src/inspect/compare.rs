//! Tells whether two graphs are equal, and where they differ.

use super::digest::is_unordered;
use super::outline::{Context, Options, outline};
use super::{Def, Graph, Leaf, StoredType};
use foldhash::{HashMap, HashSet};
use std::fmt;
use xxhash_rust::xxh3::Xxh3;

/// A path at which two graphs differ. A side that has nothing there is `None`.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// Such as `items[3].name`. It is empty for the root itself.
    pub path: String,
    pub left: Option<Leaf>,
    pub right: Option<Leaf>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [left, right] = [&self.left, &self.right]
            .map(|it| it.as_ref().map_or("(absent)".into(), Leaf::to_string));
        write!(f, "{}: {left} -> {right}", super::shown(&self.path))
    }
}

fn fingerprint(graph: &Graph) -> u128 {
    let mut hasher = Xxh3::new();
    let options = Options { unfolded: Some(&HashSet::default()), ..Options::default() };
    outline(graph, &options, &mut |path: &str, leaf: Leaf, _: Context| {
        [path.as_bytes(), &[0xff], leaf.text().as_bytes(), &[0xff]]
            .iter()
            .for_each(|it| hasher.update(it));
    });
    hasher.digest128()
}

/// Whether no other bytes could stand for an equal graph of the same types.
fn has_one_form(graph: &Graph) -> bool {
    let is_fixed = |ty: &StoredType| match &ty.def {
        Def::Record(fields) | Def::Choice(fields) => fields.iter().all(|field| field.is_compared),
        Def::Sequence(sequence) => !is_unordered(sequence.order),
        def => *def != Def::Span,
    };
    !graph.has_places() && graph.types().iter().all(is_fixed)
}

/// For graphs that one program has written, and whose bytes differ.
pub fn equal(left: &Graph, right: &Graph) -> bool {
    let is_plainly_unequal = left.root().ty().name == right.root().ty().name
        && has_one_form(left)
        && has_one_form(right);
    !is_plainly_unequal && fingerprint(left) == fingerprint(right)
}

/// In the order of the left graph's outline, then of the right one's.
pub fn diff(left: &Graph, right: &Graph) -> Vec<Difference> {
    let (differences, blocks) = compare(left, right, &HashSet::default());
    if blocks.is_empty() { differences } else { compare(left, right, &blocks).0 }
}

/// The differences, and the paths of the folded blocks among them.
fn compare(
    left: &Graph,
    right: &Graph,
    unfolded: &HashSet<String>,
) -> (Vec<Difference>, HashSet<String>) {
    let options = Options { unfolded: Some(unfolded), ..Options::default() };
    let mut unmatched = HashMap::<String, (usize, Leaf, bool)>::default();
    outline(left, &options, &mut |path: &str, leaf, context: Context| {
        unmatched.insert(path.to_owned(), (unmatched.len(), leaf, context.is_block));
    });
    let mut found = Vec::new();
    outline(right, &options, &mut |path: &str, leaf, context: Context| {
        let (rank, left) =
            unmatched.remove(path).map_or((usize::MAX, None), |it| (it.0, Some(it.1)));
        if left.as_ref() != Some(&leaf) {
            found.push((
                rank,
                context.is_block,
                Difference { path: path.into(), left, right: Some(leaf) },
            ));
        }
    });
    let only_left = |(path, (rank, leaf, is_block))| {
        (rank, is_block, Difference { path, left: Some(leaf), right: None })
    };
    found.extend(unmatched.into_iter().map(only_left));
    found.sort_by_key(|it| it.0);
    let blocks = found.iter().filter(|it| it.1).map(|it| it.2.path.clone()).collect();
    (found.into_iter().map(|it| it.2).collect(), blocks)
}
