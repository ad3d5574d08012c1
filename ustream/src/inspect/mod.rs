//! Reads streams by their own schema, with no module: their values, their paths and their differences.
//!
//! Invariant: nothing here touches a live object, and nothing here is `unsafe`.

#![forbid(unsafe_code)]

pub(crate) mod compare;
mod digest;
mod graph;
pub(crate) mod labels;
pub(crate) mod leaf;
pub(crate) mod paths;
mod refine;
mod tree;

pub use crate::format::schema::{Def, Field, Order, Sequence, StoredType};
pub use crate::format::tables::{Location, Parent};
pub use compare::{Difference, diff};
pub use graph::{Graph, Graphs, Node, Nodes, Target, Value};
pub use leaf::Leaf;
pub use tree::{Part, Position};

use metart::Result;
use paths::{Context, Options, walk_paths};

/// A path, or a name for the root's, which is empty.
pub(crate) fn shown(path: &str) -> &str {
    if path.is_empty() { "(root)" } else { path }
}

impl Graph<'_> {
    /// Calls `each` with every path and its value. The order depends on no address.
    pub fn leaves(&self, mut each: impl FnMut(&str, Leaf)) {
        let options = Options { shows_all: true, ..Options::default() };
        walk_paths(self, &options, &mut |path: &str, leaf, _: Context| each(path, leaf));
    }
}

/// One value of a [`snapshot`](crate::snapshot).
#[derive(Clone, Debug, PartialEq)]
pub struct PathValue {
    /// Such as `tree.root_.left.key`, `list.head.next{500}.value` or `world.data[0..4096]`.
    pub path: String,
    pub value: Leaf,
    /// Only public fields, and no raw pointer, lie on the way to it.
    pub is_public: bool,
}

/// The values that lie under named roots. An entry in `names` goes by its name.
pub(crate) fn entries(
    graph: &Graph,
    roots: &[(u32, &str)],
    names: &[(u32, &str)],
) -> Vec<PathValue> {
    let options =
        Options { unfolded: Some(&Default::default()), roots, names, ..Options::default() };
    let mut entries = Vec::new();
    walk_paths(graph, &options, &mut |path: &str, value, context: Context| {
        entries.push(PathValue { path: path.into(), value, is_public: context.is_public });
    });
    entries
}

/// Runs `action` on the one graph that this crate has just written.
pub(crate) fn with_graph<T>(bytes: &[u8], action: impl FnOnce(&Graph) -> Result<T>) -> Result<T> {
    action(&Graphs::from_bytes(bytes).read()?.expect("it was written with one graph"))
}
