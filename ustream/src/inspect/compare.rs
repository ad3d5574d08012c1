//! Tells whether two graphs are equal, and where they differ.

use super::digest::is_unordered;
use super::paths::{Context, Options, walk_paths};
use super::{Def, Graph, Leaf, StoredType};
use foldhash::{HashMap, HashSet};
use std::fmt;
use xxhash_rust::xxh3::xxh3_128_with_seed;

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

/// Stands for a path with its value.
fn line_hash(path: &str, leaf: &Leaf) -> u128 {
    let of_path = xxh3_128_with_seed(path.as_bytes(), matches!(leaf, Leaf::Unknown(_)).into());
    of_path ^ xxh3_128_with_seed(leaf.text().as_bytes(), of_path as u64)
}

fn fingerprint(graph: &Graph) -> u128 {
    let (options, mut sum) =
        (Options { unfolded: Some(&HashSet::default()), ..Options::default() }, 0u128);
    walk_paths(graph, &options, &mut |path: &str, leaf: Leaf, _: Context| {
        sum = sum.wrapping_add(line_hash(path, &leaf));
    });
    sum
}

/// Whether no other bytes could stand for an equal graph of the same types.
fn has_one_form(graph: &Graph) -> bool {
    let is_fixed = |ty: &StoredType| match &ty.def {
        Def::Record(fields) | Def::Choice(fields) => fields.iter().all(|field| field.is_compared),
        Def::Sequence(sequence) => !is_unordered(sequence.order),
        def => *def != Def::Span,
    };
    let positions = graph.entries().map(|it| it.1.position);
    !graph.has_locations() && graph.types().iter().all(is_fixed) && positions.is_sorted()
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
    if left.is_same_as(right) {
        return Vec::new();
    }
    // A block that is unfolded may show more blocks, in the rows that it holds.
    let mut unfolded = HashSet::default();
    loop {
        let (differences, blocks) = compare(left, right, &unfolded);
        if blocks.is_empty() {
            return differences;
        }
        unfolded.extend(blocks);
    }
}

/// The differences, and the paths of the folded blocks among them.
fn compare(
    left: &Graph,
    right: &Graph,
    unfolded: &HashSet<String>,
) -> (Vec<Difference>, HashSet<String>) {
    let options = Options { unfolded: Some(unfolded), folds_any: true, ..Options::default() };
    // Only hashes are kept of the lines that both sides have, which as a rule are nearly all.
    let mut only_left = HashSet::default();
    walk_paths(left, &options, &mut |path: &str, leaf, _: Context| {
        only_left.insert(line_hash(path, &leaf));
    });
    let mut only_right = Vec::new();
    walk_paths(right, &options, &mut |path: &str, leaf, context: Context| {
        if !only_left.remove(&line_hash(path, &leaf)) {
            only_right.push((path.to_owned(), leaf, context.is_block));
        }
    });
    let (mut found, mut blocks) = (Vec::new(), HashSet::default());
    if !only_left.is_empty() {
        walk_paths(left, &options, &mut |path: &str, leaf, context: Context| {
            if only_left.contains(&line_hash(path, &leaf)) {
                blocks.extend(context.is_block.then(|| path.to_owned()));
                found.push(Difference { path: path.into(), left: Some(leaf), right: None });
            }
        });
    }
    let ranks: HashMap<_, usize> = found.iter().map(|it| it.path.clone()).zip(0..).collect();
    for (path, leaf, is_block) in only_right {
        blocks.extend(is_block.then(|| path.clone()));
        match ranks.get(&path) {
            Some(&rank) => found[rank].right = Some(leaf),
            None => found.push(Difference { path, left: None, right: Some(leaf) }),
        }
    }
    (found, blocks)
}
