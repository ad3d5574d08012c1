//! Tells whether two graphs are equal, and where they differ.

use super::paths::{Context, Folding, Options, walk_paths};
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
        write!(f, "{}: {left} -> {right}", super::labels::shown(&self.path))
    }
}

/// A hash of a path with its value.
fn line_hash(path: &str, leaf: &Leaf) -> u128 {
    let of_path = xxh3_128_with_seed(path.as_bytes(), matches!(leaf, Leaf::Unknown(_)).into());
    of_path ^ xxh3_128_with_seed(leaf.text().as_bytes(), of_path as u64)
}

/// A hash of all paths and values, in any order.
fn fingerprint(graph: &Graph) -> u128 {
    let (options, mut sum) = (Options { folding: Folding::Plain, ..Options::default() }, 0u128);
    walk_paths(graph, &options, &mut |path: &str, leaf: Leaf, _: Context| {
        sum = sum.wrapping_add(line_hash(path, &leaf));
    });
    sum
}

/// Whether no other bytes could stand for an equal graph of the same types.
fn has_one_encoding(graph: &Graph) -> bool {
    let is_fixed = |ty: &StoredType| match &ty.def {
        Def::Record(fields) | Def::Choice(fields) => fields.iter().all(|field| field.is_compared),
        Def::Sequence(sequence) => !sequence.order.is_arbitrary(),
        def => *def != Def::Span,
    };
    let positions = graph.entries().map(|it| it.1.position);
    !graph.has_locations() && graph.types().iter().all(is_fixed) && positions.is_sorted()
}

/// For graphs that one program has written, and whose bytes differ.
pub fn equal(left: &Graph, right: &Graph) -> bool {
    let is_plainly_unequal = left.root().ty().name == right.root().ty().name
        && has_one_encoding(left)
        && has_one_encoding(right);
    !is_plainly_unequal && fingerprint(left) == fingerprint(right)
}

/// In the order of the left graph's paths, then of the right one's.
pub fn diff(left: &Graph, right: &Graph) -> Vec<Difference> {
    let has_same_types = left.has_same_types(right);
    if has_same_types && left.payload == right.payload {
        return Vec::new();
    }
    // Long arrays are compared by blocks. One that differs is unfolded, and may show more blocks.
    let folds_any_type = has_same_types && !left.has_locations() && !right.has_locations();
    let mut unfolded = HashSet::default();
    loop {
        let folding = Folding::Except { unfolded: &unfolded, folds_any_type };
        let (differences, blocks) = compare(left, right, Options { folding, ..Options::default() });
        if blocks.is_empty() {
            return differences;
        }
        unfolded.extend(blocks);
    }
}

/// The differences, and the paths of the folded blocks among them.
fn compare(left: &Graph, right: &Graph, options: Options) -> (Vec<Difference>, HashSet<String>) {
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
